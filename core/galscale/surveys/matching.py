"""Finding the same galaxy in two tables, by key or by position."""

from collections.abc import Iterator, Sequence
from itertools import combinations
from typing import TypeAlias

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import NDArray

from galscale.errors import InputError
from galscale.tables.columns import find_column, number_column, source_of, text_column
from galscale.tables.values import Column

Rows: TypeAlias = NDArray[np.intp]
"""For each galaxy, its row in another table, or -1 if it has none."""

_SAME_GALAXY_ARCSEC = 1.0


def _is_key(keys: Column) -> NDArray[np.bool_]:
    return np.asarray(keys != "" if keys.dtype.kind == "U" else keys > 0)


def require_unique(keys: Column, what: str, source: str) -> None:
    """Blank keys, and numeric ones that are not positive, may repeat."""
    keys = keys[_is_key(keys)]
    codes = keys
    if keys.dtype.kind == "U" and len(keys):  # sorting a hash is ten times quicker than the text
        letters = keys.view(np.uint32).reshape(len(keys), -1)
        mixing = np.random.default_rng(0).integers(2**63, size=letters.shape[1], dtype=np.uint64)
        codes = np.einsum("ij,j->i", letters, mixing)
    if (np.diff(np.sort(codes)) == 0).any() and (again := pd.Index(keys).duplicated()).any():
        others = f" (and {again.sum() - 1:,} more repeats)" if again.sum() > 1 else ""
        raise InputError(
            f"{source}: the {what} {keys[again][0]} appears more than once{others}. Remove the "
            "duplicate rows, or check that no file was given twice."
        )


def match_keys(keys: Column, theirs: Column, what: str, source: str) -> Rows:
    """Each key's row among `theirs`, which come from `source` and must not repeat."""
    require_unique(theirs, what, source)
    if np.array_equal(keys, theirs):
        return np.where(_is_key(keys), np.arange(len(keys)), -1)
    usable = np.flatnonzero(_is_key(theirs))
    return np.asarray(np.append(usable, -1)[pd.Index(theirs[usable]).get_indexer(keys)])


def take_rows(table: xr.Dataset, rows: Rows) -> dict[str, Column]:
    """The table's columns at those rows, blank where there is none."""
    taken = {}
    for name, column in table.items():
        blank = "" if column.dtype.kind == "U" else np.nan
        if column.ndim == 1:
            taken[str(name)] = np.where(rows >= 0, column.values[rows], blank)
    return taken


def pairs_on_sky(first: xr.Dataset, second: xr.Dataset, arcsec: float) -> tuple[Rows, Rows]:
    """The rows of every pair within that distance, the closest first."""
    from astropy import units
    from astropy.coordinates import SkyCoord

    rows, places = [], []
    for table in (first, second):
        names = [find_column(table, name) for name in ("ra", "dec")]
        if None in names:
            raise InputError(f"{source_of(table)} needs ra and dec for a match on the sky.")
        ra, dec = (number_column(table, str(name)) for name in names)
        rows.append(np.flatnonzero(np.isfinite(ra) & (np.abs(dec) <= 90)))
        places.append(SkyCoord(ra[rows[-1]], dec[rows[-1]], unit="deg"))
    if not all(map(len, rows)):
        return rows[0][:0], rows[1][:0]
    ours, theirs, separation, _ = places[1].search_around_sky(places[0], arcsec * units.arcsec)
    order = np.argsort(separation.arcsec, kind="stable")
    return rows[0][ours[order]], rows[1][theirs[order]]


def match_on_sky(catalog: xr.Dataset, table: xr.Dataset, arcsec: float) -> Rows:
    """Each galaxy's nearest row in `table`."""
    ours, theirs = pairs_on_sky(catalog, table, arcsec)
    galaxies, nearest = np.unique(ours, return_index=True)
    rows = np.full(catalog.sizes["galaxy"], -1)
    rows[galaxies] = theirs[nearest]
    return rows


def some_of(names: Sequence[object] | Column) -> str:
    return ", ".join(map(str, names[:5])) + (", ..." if len(names) > 5 else "")


def shared_galaxies(catalogs: Sequence[xr.Dataset]) -> Iterator[str]:
    """A note for each two catalogues that have galaxies in common."""
    for first, second in combinations(catalogs, 2):
        has = {
            key
            for key in ("id", "ra", "dec")
            if find_column(first, key) and find_column(second, key)
        }
        ids = [
            text_column(each, name) if (name := find_column(each, "id")) else None
            for each in (first, second)
        ]
        if {"ra", "dec"} <= has:
            rows, how = np.unique(pairs_on_sky(first, second, _SAME_GALAXY_ARCSEC)[0]), "position"
        elif ids[0] is not None and ids[1] is not None:
            rows, how = np.flatnonzero(pd.Index(ids[0]).isin(ids[1]) & (ids[0] != "")), "id"
        else:
            continue
        if len(rows):
            names = [f"row {row + 1}" for row in rows[:6]] if ids[0] is None else ids[0][rows]
            yield (
                f"{len(rows):,} galaxies of {source_of(first)} are also in {source_of(second)}, "
                f"by {how} ({some_of(names)}). Each counts twice unless you remove it from one."
            )
