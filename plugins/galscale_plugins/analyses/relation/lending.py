"""A simulation's table of true values, and the real galaxy that lends each its errors."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import xarray as xr

from galscale import (
    Floats,
    InputError,
    Sample,
    find_column,
    numeric_sample,
    optional_column,
    require_column,
    source_of,
)

_FAR = 6
"""A simulation whose median is this many sd from the real one's is in other units."""
_Z_REACH = 0.06
"""In log10(1 + z): how far beyond a survey's redshifts a snapshot can stand for it."""


def true_columns(
    table: Sample, names: Sequence[str], logged: Sequence[bool], real: Floats, z_name: str
) -> Sample:
    """The usable rows, with any `z`, and with `true` on the scale of the `real` values."""
    catalog, columns, takes_log = table.catalog, [], []
    for name, log in zip(names, logged, strict=True):
        ready = log and not find_column(catalog, name) and find_column(catalog, f"log_{name}")
        columns.append(ready or require_column(catalog, name))
        takes_log.append(log and not ready)
    sample = numeric_sample(catalog, columns)
    sample = replace(sample, left_out=table.left_out | sample.left_out, notes=table.notes)
    for column in np.compress(takes_log, columns).tolist():
        sample = sample.keep(sample.catalog[column].values > 0, f"{column} not positive")
    true = np.column_stack([sample.catalog[column] for column in columns])
    true[:, takes_log] = np.log10(true[:, takes_log])
    low, high = (
        real.min(axis=0) - _FAR * real.std(axis=0),
        real.max(axis=0) + _FAR * real.std(axis=0),
    )
    for index in np.flatnonzero(
        ((true > low) & (true < high)).sum(axis=0) < 0.01 * len(true)
    ).tolist():
        middle = np.median(real[:, index])
        raise InputError(
            f"{source_of(catalog)}: {columns[index]} is typically "
            f"{float(sample.catalog[columns[index]].median()):.4g}, far from the real galaxies' "
            f"{10**middle if takes_log[index] else middle:.4g}. Convert it in the setting "
            f"columns.{names[index]}, with scale, log or power_of_ten."
        )
    z = optional_column(catalog, find_column(catalog, z_name) or "z")
    z = z[np.searchsorted(catalog["row"], sample.catalog["row"])]
    found = xr.Dataset({"true": (("galaxy", "variable"), true), "z": ("galaxy", z)})
    return replace(sample, catalog=found)


def with_lenders(table: Sample, real: xr.Dataset, rng: np.random.Generator) -> Sample:
    """With the row of each galaxy's `lender`: one of the nearest tenth of a survey in redshift."""
    count, z = real.sizes["galaxy"], table.catalog["z"].values
    known = z[z >= 0]
    if "z" not in real and len(known) and np.ptp(np.log10(1 + known)) > 2 * _Z_REACH:
        raise InputError(
            f"The table spans z = {known.min():g} to {known.max():g}, but the real fit has no "
            'redshifts. Choose those of its survey, as in --set where="z < 0.2".'
        )
    if "z" not in real or not np.isfinite(z).any():
        rows = rng.integers(count, size=len(table))
        if "z" not in real:
            return table.assign(lender=rows)
        return table.assign(lender=rows, z=real["z"].values[rows]).noted(
            "The table has no redshifts, so its galaxies were given the survey's redshifts, and "
            "their relation does not evolve."
        )
    order = np.argsort(theirs := real["z"].values)
    middles = (theirs[order][1:] + theirs[order][:-1]) / 2
    nearest = order[np.searchsorted(middles, z)]
    near = np.abs(np.log10((1 + z.clip(0)) / (1 + theirs[nearest]))) < _Z_REACH
    table = table.assign(lender=nearest).keep(near & (z >= 0), "outside the survey's redshifts")
    surveys = real["table"].values if "table" in real.coords else np.zeros(count)
    rows = table.catalog["lender"].values.copy()
    for survey in np.unique(surveys):
        members, own = order[surveys[order] == survey], np.flatnonzero(surveys[rows] == survey)
        width = min(len(members), max(len(members) // 10, 20))
        place = np.searchsorted(theirs[members], theirs[rows[own]]) - width // 2
        rows[own] = members[
            place.clip(0, len(members) - width) + rng.integers(width, size=len(own))
        ]
    table = table.assign(lender=rows)
    if len(table) and not np.ptp(table.catalog["z"].values):
        return table.assign(z=theirs[rows]).noted(
            "The table has one redshift, so its galaxies were given those of the real ones nearest "
            "to it, and their relation does not evolve."
        )
    return table
