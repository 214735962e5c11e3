"""Several surveys in one fit, each with its own limits, weights and distribution of true x."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import xarray as xr

from galscale import InputError, all_losses, find_column, source_of, text_column
from galscale_plugins.analyses.relation import refusals
from galscale_plugins.analyses.relation.adjustments import RelationSample
from galscale_plugins.models.relation.data import Galaxies, epoch_of

_FEWEST_FOR_A_POPULATION = 10


def by_survey(catalogs: Sequence[xr.Dataset]) -> dict[str, xr.Dataset]:
    """Split by the `survey` column. A file's name serves where that is absent or not unique."""
    found: dict[tuple[object, ...], list[tuple[str, xr.Dataset]]] = {}
    for number, catalog in enumerate(catalogs):
        stem = Path(source_of(catalog).removesuffix(".gz")).stem
        for label, part in _labelled(catalog):
            # Files share a survey if they agree on its name, its cuts and its columns.
            layout = frozenset((name, each.dtype.kind == "U") for name, each in part.items())
            key = (label, part.attrs.get("selection"), layout)
            found.setdefault((stem, number) if label in ("", "table") else key, []).append(
                (stem, part)
            )
    counts = Counter(key[0] for key in found)
    names = [str(key[0]) if counts[key[0]] == 1 else parts[0][0] for key, parts in found.items()]
    names = [name if names.count(name) == 1 else f"{name} {i}" for i, name in enumerate(names, 1)]
    return {
        name: _joined([part for _, part in parts])
        for name, parts in zip(names, found.values(), strict=True)
    }


def _labelled(catalog: xr.Dataset) -> Iterator[tuple[str, xr.Dataset]]:
    if not (catalog.sizes.get("galaxy") and (column := find_column(catalog, "survey"))):
        yield "", catalog
        return
    labels = np.strings.strip(text_column(catalog, column))
    distinct, first = np.unique(labels, return_index=True)
    for name in distinct[np.argsort(first)].tolist():
        source = source_of(catalog) + f" (survey {name!r})" * (len(distinct) > 1)
        yield name, rows_of(catalog, labels == name).assign_attrs(source=source)


def _joined(parts: Sequence[xr.Dataset]) -> xr.Dataset:
    if len(parts) == 1:
        return parts[0]
    bare = [part.drop_vars("row", errors="ignore") for part in parts]
    source = f"{' and '.join(map(source_of, parts))}, counted as one table"
    return xr.concat(bare, "galaxy", data_vars="all").assign_attrs(source=source)


def rows_of(catalog: xr.Dataset, rows: np.ndarray) -> xr.Dataset:
    """Some rows of a catalogue, which remember their numbers in its file."""
    if rows.all():
        return catalog
    if "row" not in catalog.coords:
        catalog = catalog.assign_coords(row=("galaxy", np.arange(1, len(rows) + 1)))
    return catalog.isel(galaxy=rows)


def combined(parts: Mapping[str, RelationSample]) -> RelationSample:
    """One sample. With redshifts each part is its own population, unless it is very small."""
    samples = list(parts.values())
    left_out = all_losses(part.left_out for part in samples)
    count = sum(map(len, samples))
    refusals.check_count(", ".join(parts), count, left_out, refusals.FEWEST_GALAXIES)
    if len(samples) == 1:
        return samples[0]
    each = [Galaxies.of(part.data) for part in samples]
    columns = Galaxies.joined(each).columns()
    table = np.repeat(np.arange(len(samples)), list(map(len, samples)))
    if "z" in samples[0].data:
        columns["z"] = np.concatenate([part.data["z"].values for part in samples])
        columns["population"] = _populations(each)[table]
    labels = {
        name: np.concatenate([part.data[name].values for part in samples])
        for name in ("row", "id")
        if all(name in part.data.coords for part in samples)
    }
    data = xr.Dataset(
        {name: ("galaxy", values) for name, values in columns.items()},
        {name: ("galaxy", values) for name, values in {**labels, "table": table + 1}.items()},
    )
    sources = {key: value for part in samples for key, value in part.sources.items()}
    cut = [part for part, g in zip(samples, each, strict=True) if part.selection.cuts(g)] or samples
    selection = cut[0].selection
    curves = {(part.selection.x_curve, part.selection.cut_curve) for part in samples}
    if len(curves) > 1 or len({part.sources.get("cut") for part in cut}) > 1:
        raise InputError(
            f"{', '.join(parts)} differ in their completeness curves, or in which quantity beside "
            "x is cut, and one fit cannot allow for that. Fit them one at a time."
        )
    for key in sources.keys() & {"x_min", "x_max", "cut_min", "cut_max"}:
        if any(part.sources.get(key) != sources[key] for part in samples):
            sources[key] = "each table's limit"
    notes = [f"{name}: {note}" for name, part in parts.items() for note in part.notes]
    return RelationSample(data, sources, left_out, notes, selection)


def _populations(parts: Sequence[Galaxies]) -> np.ndarray:
    """Each part's own index, or that of the sizeable part nearest to it in redshift."""
    sizes = np.array(list(map(len, parts)))
    hosts = np.flatnonzero(sizes >= min(_FEWEST_FOR_A_POPULATION, sizes.max()))
    hosts = hosts if sizes.max() >= _FEWEST_FOR_A_POPULATION else hosts[:1]
    epochs = np.array([part.epoch.mean() for part in parts])
    nearest = hosts[np.abs(epochs[:, None] - epochs[hosts]).argmin(axis=1)]
    nearest[hosts] = hosts
    return np.asarray(nearest)


def with_z_pivot(sample: RelationSample, z_pivot: float) -> RelationSample:
    epoch = epoch_of(sample.data["z"].values, z_pivot)
    return replace(sample, data=sample.data.assign(epoch=("galaxy", epoch)))
