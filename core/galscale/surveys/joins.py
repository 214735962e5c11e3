"""Joining a user's own table to a survey's catalogue."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import xarray as xr

from galscale.arrays import Mask
from galscale.errors import InputError
from galscale.sample import Sample
from galscale.surveys import matching
from galscale.surveys.config import Join
from galscale.surveys.mapping import mapped_columns, user_terms
from galscale.surveys.standard import quantity_of
from galscale.tables.values import Column


def values_of(catalog: xr.Dataset) -> dict[str, Column]:
    return {str(name): column.values for name, column in catalog.items()}


def require_someone(sample: Sample, source: str) -> Sample:
    if len(sample):
        return sample
    index = [count for _, count in sample.steps].index(0)
    raise InputError(
        f"No galaxy of {source} passes the selection: the cut '{sample.steps[index][0]}' removes "
        f"the last {sample.steps[index - 1][1]:,}. Change it, or use --no-cuts to see every row."
    )


def joined(sample: Sample, join: Join) -> tuple[Sample, Mask]:
    """The sample with the user's columns, which replace the survey's, and who was found."""
    path = Path(join.file).expanduser()
    table = mapped_columns(path, join)
    cuts = [(str(term), term.passes(table)) for term in user_terms(table, join.where)]
    table = require_someone(
        Sample(table, steps=(("", table.sizes["galaxy"]),)).cut(cuts), str(path)
    ).catalog
    if join.on == "sky":
        rows = matching.match_on_sky(sample.catalog, table, join.radius)
    elif "id" in table and "id" in sample.catalog:
        rows = matching.match_keys(sample.catalog["id"].values, table["id"].values, "id", str(path))
    else:
        raise InputError(f"{path}: a join by id needs ids. Map columns.id, or use on = 'sky'.")
    if not (found := rows >= 0).any():
        raise InputError(f"No row of {path} matches a galaxy by {join.on}. Check its columns.")
    unused = np.setdiff1d(np.arange(table.sizes["galaxy"]), rows)
    names = table["id"].values[unused] if "id" in table else [f"row {i + 1}" for i in unused[:6]]
    note = (
        f"{path.name}, joined by {join.on}: {(~found).sum():,} of the survey's rows have no match"
    )
    note += f", and {len(unused):,} of its own were not used"
    note += f" ({matching.some_of(names)})." if len(unused) else "."
    added = matching.take_rows(table[[k for k in table if k not in ("id", "ra", "dec")]], rows)
    own = values_of(sample.catalog)
    if "sersic_n" in added:  # a survey's flux limit is on its own magnitudes, not on a fit's
        for name in [each for each in added if each.startswith("mag_")]:
            if (stem := quantity_of(name)) in own and stem not in join.columns:
                added[name.replace(stem, f"{stem}_sersic")] = added.pop(name)
    # A value from one source with an error from another would describe neither.
    stale = {key for name in added for key in own if key.startswith(f"{name}_err")} - added.keys()
    if join.keep_unmatched:
        added |= {key: np.full(len(rows), np.nan) for key in stale}
        added |= {key: np.where(found, added[key], own[key]) for key in added.keys() & own.keys()}
    sample = replace(sample, catalog=sample.catalog.drop_vars(stale))
    return sample.assign(**added).noted(note), found
