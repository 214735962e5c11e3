"""Any table, in a file or in memory, as a catalogue."""

import gzip
import hashlib
import os
import warnings
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr
from astropy.table import Table

from galscale.errors import InputError
from galscale.tables.text import read_text

_FORMATS = {
    **dict.fromkeys((".fits", ".fit", ".fts"), "fits"),
    **dict.fromkeys((".vot", ".votable", ".xml"), "votable"),
    **dict.fromkeys((".h5", ".hdf5"), "hdf5"),
    **dict.fromkeys((".parquet", ".pq"), "parquet"),
}


def read_catalog(source: Any, columns: Iterable[str] | None = None) -> xr.Dataset:
    """A catalogue from a path, an astropy Table, a DataFrame, a Dataset or a dict of columns.

    Only `id` and those of `columns` that exist are kept, matched without regard to case or
    padding. Blank numbers become NaN. The attributes give the `source`, its `sha256` and the
    names of all its `columns`.
    """
    folded = None if columns is None else {name.strip().casefold() for name in [*columns, "id"]}

    def wanted(name: str) -> bool:
        return folded is None or name.strip().casefold() in folded

    if not isinstance(source, str | os.PathLike):
        catalog = _as_catalog(_in_memory(source), wanted)
        return catalog.assign_attrs(source="the table", sha256=_digest(catalog))
    path = Path(source).expanduser()
    try:
        with path.open("rb") as file:
            sha256 = hashlib.file_digest(file, "sha256").hexdigest()
        with warnings.catch_warnings(action="ignore"):
            catalog = _as_catalog(_from_file(path, wanted), wanted)
    except InputError as error:
        raise InputError(f"{path}: {error}.") from None
    except UnicodeDecodeError:
        raise InputError(
            f"{path} is not UTF-8 text. Save it as UTF-8 CSV, or give it the suffix of its "
            f"format: {', '.join(_FORMATS)} or .nc."
        ) from None
    except Exception as error:  # each format's library has its own errors for a damaged file
        reason = getattr(error, "strerror", None) or str(error).partition("\n")[0].rstrip(".")
        raise InputError(f"{path} cannot be read: {reason}.") from error
    return catalog.assign_attrs(source=str(path), sha256=sha256)


def _from_file(path: Path, wanted: Callable[[str], bool]) -> Table | xr.Dataset:
    zipped = path.suffix.lower() == ".gz"
    suffix = Path(path.stem if zipped else path.name).suffix.lower()
    if suffix == ".nc":
        return xr.load_dataset(path, engine="h5netcdf")
    if suffix in _FORMATS:
        return Table.read(path, format=_FORMATS[suffix])
    with (gzip.open if zipped else open)(path, "rt", encoding="utf-8-sig") as file:
        return read_text(file.read(), wanted)


def _in_memory(source: Any) -> Table | xr.Dataset:
    if isinstance(source, Table | xr.Dataset):
        return source
    try:
        if hasattr(source, "columns") and not isinstance(source, Mapping):
            return Table.from_pandas(source.rename(columns=str))
        return Table(source, copy=False)
    except (TypeError, ValueError, AttributeError) as error:
        raise InputError(f"This {type(source).__name__} is not a table: {error}.") from error


def _as_catalog(table: Table | xr.Dataset, wanted: Callable[[str], bool]) -> xr.Dataset:
    if isinstance(table, xr.Dataset):
        if "galaxy" not in table.dims and len(table.dims) != 1:
            raise InputError("a Dataset needs one dimension, or one called 'galaxy'")
        along = "galaxy" if "galaxy" in table.dims else next(iter(table.dims))
        meta = table.attrs
        columns = {
            str(name): variable.transpose(along, ...).values
            for name, variable in table.variables.items()
            if along in variable.dims and name != "galaxy"
        }
    else:
        meta = {str(key).lower(): value for key, value in table.meta.items()}
        columns = dict(table.columns)
    selection = str(meta.get("selection", ""))
    carried = selection.startswith('[{"kind"')
    variables = {}
    for name, column in columns.items():
        if wanted(name) or (carried and f'"{name}"' in selection):
            values = _plain(column)
            extra = [f"{name}_axis{axis}" for axis in range(1, values.ndim)]
            variables[name.strip()] = (["galaxy", *extra], values)
    attrs = {
        "columns": [name.strip() for name in meta.get("columns", columns) if name],
        "decimal_comma": int(meta.get("decimal_comma", 0)),
    }
    return xr.Dataset(variables, attrs=attrs | ({"selection": selection} if carried else {}))


def _plain(column: Any) -> np.ndarray[Any, Any]:
    """A native-order array without a mask."""
    blank = np.ma.getmaskarray(column) if np.ma.isMaskedArray(column) else None
    values = np.asarray(column)
    if values.dtype.kind in "SO":
        values = np.strings.decode(values) if values.dtype.kind == "S" else values.astype(str)
    values = values.astype(values.dtype.newbyteorder("="), copy=False)
    if values.dtype == np.float32:
        values = _as_written(values)
    if blank is None or not blank.any():
        return values
    if values.dtype.kind == "f":
        return np.where(blank, np.nan, values)
    return np.where(blank, "", values.astype(str))  # as text, since a long id is no float


def _as_written(values: np.ndarray[Any, Any]) -> np.ndarray[Any, Any]:
    """float32 as the short decimals that it stands for, so that 11.2 passes a limit of 11.2."""
    wide = values.astype(float)
    with np.errstate(all="ignore"):
        scale = 10.0 ** (6 - np.floor(np.log10(np.abs(wide))))
        short = np.rint(wide * scale) / scale
        return np.where(short.astype(np.float32) == values, short, wide)


def _digest(catalog: xr.Dataset) -> str:
    digest = hashlib.sha256()
    for name in sorted(map(str, catalog.data_vars)):
        digest.update(name.encode() + catalog[name].values.tobytes())
    return digest.hexdigest()
