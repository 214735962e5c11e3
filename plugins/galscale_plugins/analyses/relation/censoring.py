"""Finding the rows in which y is only a limit."""

import numpy as np
import xarray as xr

from galscale import (
    InputError,
    Mask,
    find_column,
    number_column,
    require_column,
    source_of,
    text_column,
    user_terms,
)
from galscale_plugins.analyses.relation.config import RelationConfig
from galscale_plugins.analyses.relation.sources import Sources, is_filter

_MARKS = {"y_upper": ("<", "\u2264"), "y_lower": (">", "\u2265")}
_YES, _NO = ("1", "true", "t", "yes", "y"), ("0", "false", "f", "no", "n", "", "-", "=")
_COLUMN = "limit on y"


def marked(
    config: RelationConfig, catalog: xr.Dataset, sources: Sources
) -> tuple[xr.Dataset, Sources]:
    """With the source `censored`, if a setting, a cell such as `<2.1` or VizieR's `l_Y` says so."""
    y, size = str(sources["y"]), catalog.sizes.get("galaxy", 0)
    written = [name for name in (y, find_column(catalog, f"l_{y}")) if name]
    cells = [np.strings.strip(catalog[n].values) for n in written if catalog[n].dtype.kind == "U"]
    upper, lower = found = np.zeros((2, size), bool)
    for rows, (setting, marks) in zip(found, _MARKS.items(), strict=True):
        if given := getattr(config, setting):
            rows |= _flagged(catalog, setting, given)
        for text in cells:
            rows |= np.isin(text.astype("U1"), marks)
    if (both := np.flatnonzero(upper & lower)).size:
        raise InputError(
            f"{source_of(catalog)}, row {_row(catalog, both[0])}: {y} is marked as both an upper "
            "and a lower limit. Correct it."
        )
    if not found.any():
        return catalog, sources
    columns = {_COLUMN: lower.astype(float) - upper}
    if catalog[y].dtype.kind == "U":
        columns[y] = np.strings.lstrip(cells[0], "<>\u2264\u2265= ")
    # Tables often give a limit no error. It is taken to have a detection's usual one.
    for name in (sources.get(part) for part in ("y_err", "y_err_lo", "y_err_hi")):
        if isinstance(name, str) and np.isfinite(error := number_column(catalog, name)).any():
            known = np.isfinite(error) & ~(upper | lower)
            usual = np.median(error[known]) if known.any() else np.nanmedian(error)
            columns[name] = np.where((upper | lower) & ~(error >= 0), usual, error)
    catalog = catalog.assign({name: ("galaxy", values) for name, values in columns.items()})
    return catalog, sources | {"censored": _COLUMN}


def _flagged(catalog: xr.Dataset, setting: str, given: str) -> Mask:
    if not find_column(catalog, given) and is_filter(given):
        return user_terms(catalog, [given])[0].passes(catalog)
    column = require_column(catalog, given)
    text = np.strings.lower(text_column(catalog, column))
    yes = np.isin(text, (*_YES, *_MARKS[setting]))
    if (odd := np.flatnonzero(~yes & ~np.isin(text, (*_NO, *sum(_MARKS.values(), ()))))).size:
        raise InputError(
            f"{source_of(catalog)}, row {_row(catalog, odd[0])}: {column} is neither yes nor no, "
            f'but "{text[odd[0]]}". Say which rows are limits, as in "{column} == 1".'
        )
    return yes


def _row(catalog: xr.Dataset, index: int) -> int:
    return int(catalog["row"].values[index]) if "row" in catalog.coords else index + 1
