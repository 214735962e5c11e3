"""A table of cut-outs, fitted in parallel."""

import hashlib
import json
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

import galscale
from galscale import InputError, TaskContext, TaskRunner
from galscale_plugins.photometry.config import FitSettings, PhotometryConfig
from galscale_plugins.photometry.cutouts import split_hdu
from galscale_plugins.photometry.galaxy import FLAGS, Target, measure
from galscale_plugins.photometry.listing import Listed
from galscale_plugins.photometry.masses import Masses

_MOST_IN_A_TASK = 16


class Batch:
    def __init__(self, table: Any, config: PhotometryConfig) -> None:
        self.listed, self.config = Listed.read(table, config), config
        self.masses = Masses.of(self.listed, config)

    def run(self, runner: TaskRunner, folder: Path | None) -> xr.Dataset:
        settings = FitSettings(**self.config.model_dump(include=set(FitSettings.model_fields)))
        targets = self.listed.targets(folder if settings.plots else None)
        size = int(np.clip(len(targets) // 8, 1, _MOST_IN_A_TASK))
        groups = [targets[start : start + size] for start in range(0, len(targets), size)]
        found = runner.run(
            {_name(each, settings): partial(_fit, each, settings) for each in groups}
        )
        rows = [row for each in found.values() for row in json.loads(each["rows"].item())]
        if all("failed" in row["flags"] for row in rows):
            raise InputError(
                f"No galaxy could be fitted. For {targets[0].title}, {rows[0]['flags']['failed']}."
            )
        return self._catalogue(rows)

    def _catalogue(self, rows: Sequence[dict[str, Any]]) -> xr.Dataset:
        flags = [row.pop("flags") for row in rows]
        listed, fullest = self.listed, sorted(rows, key=len, reverse=True)
        columns = {"id": np.array(list(listed.rows))}
        columns |= {
            k: listed.numbers(k)
            for k in ("ra", "dec", "z")
            if galscale.find_column(listed.table, k)
        }
        for name in dict.fromkeys(key for row in fullest for key in row):
            columns[name] = np.array([row.get(name, np.nan) for row in rows])
        fits = xr.Dataset({name: ("galaxy", each) for name, each in columns.items()})
        fits = self.masses.added_to(fits, listed.band) if self.masses else fits
        fits = _flagged(fits, flags)
        for name in (str(each) for each in fits):
            if name.startswith("mag_") and name.endswith("_err"):
                fits[name] = np.hypot(fits[name], self.config.mag_err_floor)
        # A blank column would displace a survey's own in a join.
        kept = [k for k, each in fits.items() if each.dtype.kind != "f" or each.notnull().any()]
        shown = [str(name) for name in kept if "log_share10" not in str(name)]
        return fits[sorted(shown, key=lambda name: name.startswith("cov_"))]


def _flagged(fits: xr.Dataset, flags: Sequence[dict[str, str]]) -> xr.Dataset:
    """With the flags of the fits, and those for what the table's own numbers left blank."""
    needs = {
        "no_redshift": ("z", "re_kpc", "z is blank, or not between 0 and 20"),
        "no_mass": ("log_m10", "log_m10", "an input to the mass is blank, or it is impossible"),
    }
    for flag, (given, column, reason) in needs.items():
        for row in np.flatnonzero(fits[column].isnull()).tolist() if given in fits else ():
            if "failed" not in flags[row]:
                flags[row][flag] = reason
    if "z" in fits:
        fits["z"] = fits["z"].where((fits["z"] > 0) & (fits["z"] < 20))
    return fits.assign(
        flag=("galaxy", [sum(1 << FLAGS.index(name) for name in each) for each in flags]),
        flags=("galaxy", [" ".join(each) or "ok" for each in flags]),
        reason=("galaxy", ["; ".join(each.values()) for each in flags]),
    )


def _name(targets: Sequence[Target], settings: FitSettings) -> str:
    """It changes with all that the result depends on, so a stored one is never out of date."""
    stamps = []
    for listing in (each for target in targets for each in target.listings):
        for file in filter(None, (listing.image, listing.psf, listing.mask, listing.noise)):
            with suppress(OSError, ValueError):
                found = split_hdu(file)[0].stat()
                stamps.append((found.st_size, found.st_mtime_ns))
    facts = repr((targets, settings, stamps, galscale.__version__))
    return f"{targets[0].title} ({hashlib.sha256(facts.encode()).hexdigest()[:12]})"


def _fit(targets: Sequence[Target], settings: FitSettings, context: TaskContext) -> xr.Dataset:
    rows = []
    for target in targets:
        rows.append(row := measure(target, settings))
        if (checks := row.pop("checks", None)) and target.plot:
            from galscale_plugins.photometry.figure import save_check  # slow to import

            reasons = "; ".join(row["flags"].values())
            save_check(checks, f"{target.title}: {reasons or 'no flags'}", target.plot)
    return xr.Dataset({"rows": json.dumps(rows)})
