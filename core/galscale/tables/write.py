"""A catalogue into a file."""

import os
from pathlib import Path

import xarray as xr
from astropy.table import Table

from galscale.errors import InputError
from galscale.files import atomic

_FORMATS = {".csv": "ascii.csv", ".ecsv": "ascii.ecsv", ".fits": "fits", ".nc": "netcdf"}


def write_catalog(
    catalog: xr.Dataset, path: str | os.PathLike[str], overwrite: bool = False
) -> None:
    """Write CSV, ECSV, FITS or netCDF, by suffix. All but CSV carry the selection."""
    path = Path(path).expanduser()
    if (kind := _FORMATS.get(path.suffix.lower())) is None:
        raise InputError(f"{path}: end the name with one of {', '.join(_FORMATS)}.")
    if path.exists() and not overwrite:
        raise InputError(f"{path} exists. Choose another name, or add --overwrite.")
    meta = {"selection": catalog.attrs["selection"]} if "selection" in catalog.attrs else {}
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with atomic(path) as scratch:
            if kind == "netcdf":
                catalog.drop_attrs(deep=False).assign_attrs(meta).to_netcdf(
                    scratch, engine="h5netcdf"
                )
            else:
                columns = {str(name): column.values for name, column in catalog.items()}
                # A FITS keyword longer than eight characters has to say so.
                prefix = "HIERARCH " if kind == "fits" else ""
                header = {prefix + key: value for key, value in meta.items()}
                Table(columns, meta=header, copy=False).write(scratch, format=kind)
    except OSError as error:
        raise InputError(f"{path} cannot be written: {error.strerror or error}.") from error
