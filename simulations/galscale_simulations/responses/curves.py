"""A simulated galaxy's projected profile, as one row of numbers that can be averaged over time."""

from typing import Any

import numpy as np
import xarray as xr

from galscale import Floats
from galscale_simulations.mergers.equilibrium import HALF_LIGHT
from galscale_simulations.mergers.snapshot_files import as_snapshot
from galscale_simulations.responses.library import APERTURES, VIEWS
from galscale_simulations.snapshots.binding import main_galaxy
from galscale_simulations.snapshots.profiles import Profile, even_directions

_DIRECTIONS = 8


def observe(particles: xr.Dataset) -> Floats:
    """A row for each of the `VIEWS` and each jackknife sample."""
    galaxy = main_galaxy(as_snapshot("the galaxy", particles, (1, 1, 1)))
    directions = [np.array([0.0, 0, 1]), *even_directions(_DIRECTIONS)]
    face_on, *others = (_row(Profile.of(galaxy, each)) for each in directions)
    return np.array([np.mean(others, axis=0), face_on])


def _row(profile: Profile) -> Floats:
    half = profile.half_mass_radius
    radii = [np.full(len(half), each * HALF_LIGHT) for each in APERTURES]
    whole = [profile.mass, half / HALF_LIGHT, profile.dispersion(half)]
    logs = np.log10([*whole, *map(profile.within, radii)])
    return np.column_stack([*logs, *map(profile.slope, radii)])


def labelled(rows: Floats) -> dict[str, dict[str, Any]]:
    """A row for each view, as the library stores them."""
    return {
        view: {
            **dict(zip(("log_mstar", "log_re", "log_sigma_e"), row, strict=False)),
            "log_m10": row[3 : 3 + len(APERTURES)],
            "gamma10": row[3 + len(APERTURES) :],
        }
        for view, row in zip(VIEWS, rows.round(4).tolist(), strict=True)
    }
