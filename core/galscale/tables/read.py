"""Any table, in a file or in memory, as a catalogue."""

import gzip
import json
import os
import warnings
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import xarray as xr
from astropy.table import Table

from galscale.errors import InputError
from galscale.limits import require_memory
from galscale.selection import carried_terms
from galscale.tables import binary
from galscale.tables.text import EVERY_COLUMN, read_text
from galscale.tables.values import plain, split_errors
from galscale.tables.write import to_table

_READERS = {
    **dict.fromkeys((".fits", ".fit", ".fts"), binary.read_fits),
    **dict.fromkeys((".vot", ".votable", ".xml"), binary.read_votable),
    **dict.fromkeys((".h5", ".hdf5"), binary.read_hdf5),
    **dict.fromkeys((".parquet", ".pq"), binary.read_parquet),
}


def read_catalog(
    source: Any, columns: Iterable[str] | binary.Wanted | None = None, text: Iterable[str] = ()
) -> xr.Dataset:
    """A catalogue from a path, an astropy Table, a DataFrame, a Dataset or a dict of columns.

    Only `id` and those of `columns` that exist are kept, matched without regard to case or
    padding; a function is asked about each name in lower case. `id` and the columns in `text` are
    never parsed as numbers; `"*"` there stands for all, in a table that need hold no numbers.
    Blank numbers become NaN. The attributes give the `source` and the
    names of all its `columns`.
    """
    as_text = {_folded(name) for name in [*text, "id"]}
    names = as_text | {_folded(name) for name in (() if callable(columns) else columns or ())}
    names |= {name.removesuffix("_err") for name in names}  # which may hold `value +or- error`

    def wanted(name: str) -> bool:
        chosen = columns is None or (callable(columns) and columns(_folded(name)))
        return chosen or _folded(name) in names

    def is_text(name: str) -> bool:
        return EVERY_COLUMN in as_text or _folded(name) in as_text

    catalog = _read(source, wanted, is_text)
    # The likelihood needs the limits and weights that the file's own selection refers to.
    needed = {_folded(name) for term in carried_terms(catalog) for name in term.modelled}
    if columns is not None and not needed <= names:
        names |= needed
        return _read(source, wanted, is_text)
    return catalog


def _folded(name: str) -> str:
    return name.strip().casefold()


def _read(source: Any, wanted: binary.Wanted, is_text: binary.Wanted) -> xr.Dataset:
    if not isinstance(source, str | os.PathLike):
        return _as_catalog(_in_memory(source), wanted).assign_attrs(source="the table")
    path = Path(source).expanduser()
    try:
        with warnings.catch_warnings(action="ignore"):
            catalog = _as_catalog(_from_file(path, wanted, is_text), wanted)
    except InputError as error:
        raise InputError(f"{path}: {str(error).rstrip('.')}.".replace("?.", "?")) from None
    except UnicodeDecodeError:
        raise InputError(
            f"{path} is not UTF-8 text. Save it as UTF-8 CSV, or give it the suffix of its "
            f"format: {', '.join(_READERS)} or .nc."
        ) from None
    except Exception as error:  # each format's library has its own errors for a damaged file
        reason = getattr(error, "strerror", None) or str(error).partition("\n")[0].rstrip(".")
        raise InputError(f"{path} cannot be read: {reason}.") from error
    return catalog.assign_attrs(source=str(path))


def _from_file(path: Path, wanted: binary.Wanted, is_text: binary.Wanted) -> Table | xr.Dataset:
    zipped = path.suffix.lower() == ".gz"
    suffix = Path(path.stem if zipped else path.name).suffix.lower()
    if suffix == ".nc":
        return xr.load_dataset(path, engine="h5netcdf")
    if suffix in _READERS:
        return _READERS[suffix](path, wanted)
    require_memory(8 * path.stat().st_size, "reading it as text", "Convert it to FITS or Parquet")
    with (gzip.open if zipped else open)(path, "rt", encoding="utf-8-sig") as file:
        return read_text(file.read(), wanted, is_text)


def _in_memory(source: Any) -> Table | xr.Dataset:
    if isinstance(source, Table | xr.Dataset):
        return source
    try:
        if hasattr(source, "columns") and not isinstance(source, Mapping):
            return Table.from_pandas(source.rename(columns=str))
        return Table(source, copy=False)
    except (TypeError, ValueError, AttributeError) as error:
        raise InputError(f"This {type(source).__name__} is not a table: {error}.") from error


def _as_catalog(table: Table | xr.Dataset, wanted: binary.Wanted) -> xr.Dataset:
    if isinstance(table, xr.Dataset):
        table = _as_table(table)
    meta = {str(key).lower(): value for key, value in table.meta.items()}
    grids = json.loads(meta.get("grids", "{}"))
    selection = str(meta.get("selection", ""))
    columns = {name.strip(): plain(each) for name, each in table.columns.items() if wanted(name)}
    names = [name.strip() for name in meta.get("columns", table.colnames) if name]
    for name, values in list(columns.items()):
        if f"{name}_err" not in names and (parts := split_errors(values)):
            columns[name], columns[f"{name}_err"] = parts
            names.append(f"{name}_err")
    variables, coords = {}, {}
    for name, values in columns.items():
        axes = [f"{name}_axis{axis}" for axis in range(1, values.ndim)]
        if name in grids:
            axes[0], coords[grids[name]["name"]] = grids[name]["name"], grids[name]["values"]
        variables[name] = (["galaxy", *axes], values)
    attrs = {"columns": names, "decimal_comma": int(meta.get("decimal_comma", 0))}
    if selection.startswith('[{"kind"'):
        attrs["selection"] = selection
    return xr.Dataset(variables, coords, attrs)


def _as_table(dataset: xr.Dataset) -> Table:
    if "galaxy" not in dataset.dims:
        if len(dataset.dims) != 1:
            raise InputError("a Dataset needs one dimension, or one called 'galaxy'")
        dataset = dataset.swap_dims({next(iter(dataset.dims)): "galaxy"})
    return to_table(dataset)
