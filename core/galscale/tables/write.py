"""A catalogue into a file."""

import csv
import json
import os
from pathlib import Path
from typing import Any, TextIO

import numpy as np
import xarray as xr
from astropy.table import Table

from galscale.errors import InputError
from galscale.files import atomic, through_memory
from galscale.tables.formulas import each_of, escaped

_ROWS = 50_000
_FORMATS = {".csv": "ascii.csv", ".ecsv": "ascii.ecsv", ".fits": "fits", ".nc": "netcdf"}


def to_table(catalog: xr.Dataset) -> Table:
    """The columns, with the selection and the grid of each curve as JSON in `meta`."""
    along = {
        str(k): v for k, v in catalog.variables.items() if "galaxy" in v.dims and k != "galaxy"
    }
    columns = {name: each.transpose("galaxy", ...).values for name, each in along.items()}
    grids = {
        name: {"name": axis, "values": catalog[axis].values.tolist()}
        for name, each in along.items()
        for axis in each.dims
        if axis != "galaxy" and axis in catalog.coords
    }
    meta = {"selection": catalog.attrs.get("selection"), "grids": grids and json.dumps(grids)}
    return Table(columns, meta={key: text for key, text in meta.items() if text}, copy=False)


def check_destination(path: Path, overwrite: bool) -> None:
    """Refuse, before any work is done, a path that `write_catalog` would refuse."""
    if path.suffix.lower() not in _FORMATS:
        raise InputError(f"{path}: end the name with one of {', '.join(_FORMATS)}.")
    if path.exists() and not overwrite:
        raise InputError(f"{path} exists. Choose another name, or add --overwrite.")


def write_catalog(catalog: Any, path: str | os.PathLike[str], overwrite: bool = False) -> None:
    """Write CSV, ECSV, FITS or netCDF, by suffix. All but CSV carry the selection."""
    path = Path(path).expanduser()
    check_destination(path, overwrite)
    if not (isinstance(catalog, xr.Dataset) and "galaxy" in catalog.dims):
        from galscale.tables.read import read_catalog  # which imports this module

        catalog = read_catalog(catalog)
    kind, table = _FORMATS[path.suffix.lower()], to_table(catalog)
    if kind == "ascii.csv" and (curves := [c.name for c in table.itercols() if c.ndim > 1]):
        raise InputError(
            f"{path}: CSV cannot hold the curve {curves[0]}. Write ECSV instead "
            f"({path.with_suffix('.ecsv').name}), or FITS or netCDF."
        )
    if kind == "fits":  # whose keywords have eight characters
        table.meta = {key[:8].upper(): text for key, text in table.meta.items()}
        for name in (each.name for each in list(table.itercols()) if each.dtype.kind == "U"):
            table.replace_column(name, _as_bytes(np.asarray(table[name])), copy=False)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with atomic(path) as scratch:
            if kind == "netcdf":
                kept = {key: catalog.attrs[key] for key in catalog.attrs.keys() & {"selection"}}
                bare = catalog.drop_attrs(deep=False).assign_attrs(kept)
                with through_memory(scratch) as buffer:
                    with_packed_text(bare).to_netcdf(buffer, engine="h5netcdf")
            elif kind == "fits" or any(each.ndim > 1 for each in table.itercols()):
                table.write(scratch, format=kind)
            else:
                with scratch.open("w", encoding="utf-8", newline="") as file:
                    write_text(catalog, file, enhanced=kind == "ascii.ecsv")
    except (OSError, UnicodeError) as error:
        reason = getattr(error, "strerror", None) or error
        raise InputError(f"{path} cannot be written: {reason}.") from error


def _as_bytes(text: np.ndarray) -> np.ndarray:
    """ASCII text narrowed all at once, which astropy would do a cell at a time."""
    codes = np.ascontiguousarray(text).view(np.uint32)
    return (
        codes.astype(np.uint8).view(f"S{text.itemsize // 4}")
        if codes.max(initial=0) < 128
        else text
    )


def write_text(catalog: xr.Dataset, file: TextIO, enhanced: bool = False) -> None:
    """As CSV or ECSV. The standard library writes rows up to three times as fast as astropy."""
    table = to_table(catalog)
    columns = [np.asarray(each) for each in table.itercols()]
    # Unquoted, a row that starts with # would be read back as a comment.
    hashed = columns[0].dtype.kind == "U" and (np.char.lstrip(columns[0]).astype("U1") == "#").any()
    quoting: Any = csv.QUOTE_NONNUMERIC if hashed else csv.QUOTE_MINIMAL
    rows = csv.writer(file, lineterminator="\n", quoting=quoting)
    if enhanced:
        table[:0].write(file, format="ascii.ecsv", delimiter=",")
    else:
        rows.writerow(map(escaped, table.colnames))
        columns = [each_of(each, escaped) for each in columns]
    for start in range(0, len(table), _ROWS):
        rows.writerows(
            zip(*(each[start : start + _ROWS].tolist() for each in columns), strict=True)
        )


def with_packed_text(arrays: xr.Dataset) -> xr.Dataset:
    """Text as fixed-width characters, which is far quicker than one HDF5 string a galaxy."""
    packed = arrays.copy()
    for variable in packed.variables.values():
        variable.encoding = {"dtype": "S1"} if variable.dtype.kind in "UO" else {}
    return packed
