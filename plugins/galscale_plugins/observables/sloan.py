"""What the SDSS and BOSS pipelines have in common."""

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from galscale import Floats, InputError

SPECTRUM_FIELDS = {"id": "SPECOBJID", "plate": "PLATE", "mjd": "MJD", "fiber": "FIBERID"}
LARGEST_SIGMA = 850
"""In km/s: the end of the pipeline's grid, and so not a measurement."""


def spectrum_keys(table: xr.Dataset) -> NDArray[np.int64]:
    """Plate, fibre and MJD as one integer, packed as in SPECOBJID; 0 where they are unknown."""
    if all(name in table for name in ("plate", "mjd", "fiber")):
        plate, mjd, fiber = (
            np.nan_to_num(table[name].values) for name in ("plate", "mjd", "fiber")
        )
        packed = plate * 2**26 + fiber * 2**14 + mjd - 50_000
        return np.where(plate > 0, packed, 0).astype(np.int64)
    if "id" not in table:
        return np.zeros(table.sizes["galaxy"], np.int64)
    ids = table["id"].values
    return (np.where(np.strings.isdigit(ids), ids, "0").astype(np.uint64) >> 24).astype(np.int64)


def spectrum_ids(table: xr.Dataset) -> NDArray[np.str_]:
    """SPECOBJID as text, or else plate-mjd-fibre."""
    if "id" in table:
        return table["id"].values
    if not all(name in table for name in ("plate", "mjd", "fiber")):
        raise InputError(f"{table.attrs['source']} needs specObjID, or plate, mjd and fiberID.")
    plate, mjd, fiber = (
        np.nan_to_num(table[k].values).astype(int) for k in ("plate", "mjd", "fiber")
    )
    return np.asarray(plate.astype("U5") + "-" + mjd.astype("U5") + "-" + fiber.astype("U4"))


def measured_sigma(sigma: Floats, error: Floats) -> tuple[Floats, Floats]:
    """NaN where the error is a failure code, or sigma is at an end of the grid."""
    good = (error > 0) & (sigma > 0) & (sigma < LARGEST_SIGMA)
    return np.where(good, sigma, np.nan), np.where(good, error, np.nan)
