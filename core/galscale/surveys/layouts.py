"""Recognising a survey's files by their columns, and reading them under plain names."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from galscale.errors import InputError, suggestion
from galscale.surveys.config import SurveyConfig
from galscale.tables.columns import find_column, number_column, text_column
from galscale.tables.read import read_catalog


@dataclass(frozen=True)
class Layout:
    """One kind of file. Each field lists its names in the files, best first, separated by `|`.

    `NAME[2]` is one entry of a vector column. Numbers come with NaN for blanks and placeholders.
    """

    name: str
    required: Mapping[str, str]
    optional: Mapping[str, str] = field(default_factory=dict)
    text: tuple[str, ...] = ("id",)
    as_stored: tuple[str, ...] = ()
    """Fields to leave as they are, such as curves and 64-bit integers."""

    def table(self, **fields: Any) -> xr.Dataset:
        """These fields under their first names that are not entries of a vector.

        A single value is repeated in every row.
        """
        size = max(len(each) for each in fields.values() if np.ndim(each))
        columns = {}
        for key, values in fields.items():
            names = {**self.optional, **self.required}[key].split("|")
            name = next(each for each in names if _entry(each)[1] is None)
            filled = np.asarray(values) if np.ndim(values) else np.full(size, values)
            columns[name] = (("galaxy", f"{key}_axis")[: filled.ndim], filled)
        return xr.Dataset(columns)


def read_layouts(
    files: Sequence[Path],
    layouts: Sequence[Layout],
    config: SurveyConfig,
    otherwise: Callable[[Path], xr.Dataset] | None = None,
) -> dict[str, xr.Dataset]:
    """The files' fields, by the first layout that fits each. Files of one layout are stacked.

    The config adds names to try first, and other columns to read. A file that fits no layout is an
    error, unless `otherwise` can read it; it is then listed under its own stem.
    """
    names, layouts = config.names, [_widened(each, config.extra_columns) for each in layouts]
    fields = {key for layout in layouts for key in (*layout.required, *layout.optional)}
    for key in names.keys() - fields:
        raise InputError(
            f"names.{key}: the survey has no such field. {suggestion(key, sorted(fields))}"
        )

    def aliases(layout: Layout, key: str) -> list[str]:
        listed = {**layout.optional, **layout.required}.get(key, "")
        return ([names[key]] if key in names else []) + listed.split("|") if listed else []

    wanted = [_entry(name)[0] for each in layouts for key in fields for name in aliases(each, key)]
    text = [name for each in layouts for key in each.text for name in aliases(each, key)]
    found: dict[str, list[xr.Dataset]] = {}
    for path in files:
        raw = read_catalog(path, wanted, text)
        sources = [
            {key: _locate(raw, aliases(each, key)) for key in (*each.required, *each.optional)}
            for each in layouts
        ]
        lacking = [
            [key for key in each.required if not where[key]]
            for each, where in zip(layouts, sources, strict=True)
        ]
        if [] in lacking:
            layout = layouts[index := lacking.index([])]
            found.setdefault(layout.name, []).append(_fields(raw, layout, sources[index]))
        elif otherwise:
            found.setdefault(path.stem, []).append(otherwise(path))
        else:
            index = min(
                range(len(layouts)), key=lambda i: len(lacking[i]) / len(layouts[i].required)
            )
            missing = ", ".join(aliases(layouts[index], key)[0] for key in lacking[index])
            raise InputError(
                f"{path} is not a file of this survey: the nearest kind is {layouts[index].name}, "
                f"but it lacks {missing}. Check the survey, or give your column's name with "
                f"--set names.{lacking[index][0]}=NAME."
            )
    return {name: stacked(parts) for name, parts in found.items()}


def _widened(layout: Layout, extras: Mapping[str, bool]) -> Layout:
    optional = {name: name for name in extras if name not in layout.required} | dict(
        layout.optional
    )
    text = (*layout.text, *(name for name, is_text in extras.items() if is_text))
    return replace(layout, optional=optional, text=text)


def _entry(alias: str) -> tuple[str, int | None]:
    match = re.fullmatch(r"(.+)\[(\d+)\]", alias)
    return (match[1], int(match[2])) if match else (alias, None)


def _locate(raw: xr.Dataset, aliases: Sequence[str]) -> tuple[str, int | None] | None:
    for name, index in map(_entry, aliases):
        if (column := find_column(raw, name)) and (index is None or raw[column].ndim == 2):
            return column, index
    return None


def _fields(
    raw: xr.Dataset, layout: Layout, sources: Mapping[str, tuple[str, int | None] | None]
) -> xr.Dataset:
    if not raw.sizes["galaxy"]:
        raise InputError(f"{raw.attrs['source']}: the table has no rows.")
    fields: dict[str, Any] = {}
    for key, source in sources.items():
        if source:
            column, index = source
            one = (
                raw[[column]] if index is None else raw[[column]].isel({raw[column].dims[1]: index})
            )
            if key in layout.as_stored:
                fields[key] = (("galaxy", f"{key}_axis")[: one[column].ndim], one[column].values)
            else:
                read = text_column if key in layout.text else number_column
                fields[key] = ("galaxy", read(one, column))
    return xr.Dataset(fields, attrs={"source": raw.attrs["source"]})


def stacked(parts: Sequence[xr.Dataset]) -> xr.Dataset:
    """Catalogues end to end. A column that one of them lacks is blank there."""
    if len(parts) == 1:
        return parts[0]
    examples = {name: each[name] for each in parts for name in each.data_vars}
    columns = {}
    for name, example in examples.items():
        blank = "" if example.dtype.kind == "U" else np.nan
        pieces = [
            each[name].values
            if name in each
            else np.full((each.sizes["galaxy"], *example.shape[1:]), blank)
            for each in parts
        ]
        columns[name] = (example.dims, np.concatenate(pieces))
    coords = {name: values for each in parts for name, values in each.coords.items()}
    return xr.Dataset(columns, coords, {"source": ", ".join(p.attrs["source"] for p in parts[:3])})
