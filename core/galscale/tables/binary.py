"""Chosen columns of the binary formats, without holding the rest of the file in memory."""

import gzip
import shutil
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from astropy.table import Table

from galscale.errors import InputError

Wanted = Callable[[str], bool]
_CHUNK_BYTES = 96 * 2**20


def read_fits(path: Path, wanted: Wanted) -> Table:
    """From the table that has the most wanted columns: in a spec-*.fits file that is the second."""
    from astropy.io import fits

    if path.suffix.lower() == ".gz":  # only a plain file can be read in parts
        with TemporaryDirectory() as folder, gzip.open(path) as zipped:
            with (plain := Path(folder, "table.fits")).open("wb") as file:
                shutil.copyfileobj(zipped, file)
            return read_fits(plain, wanted)
    with fits.open(path) as hdus:
        tables = [hdu for hdu in hdus if isinstance(hdu, fits.BinTableHDU | fits.TableHDU)]
        if not tables:
            raise InputError("this FITS file holds no table. Is it an image, or cut short?")
        hdu = max(tables, key=lambda each: sum(map(wanted, each.columns.names)))
        index, header, names = hdus.index(hdu), hdu.header, hdu.columns.names
        nulls = {column.name: column.null for column in hdu.columns if wanted(column.name)}
        start = hdu.fileinfo()["datLoc"]
    width, size = header["NAXIS1"], header["NAXIS2"]
    if (present := (path.stat().st_size - start) // width) < size:
        raise InputError(f"the file is truncated, at row {present:,} of {size:,}. Fetch it again")
    columns: dict[str, Any] = {}
    step = max(_CHUNK_BYTES // width, 1)
    for first in range(0, max(size, 1), step):
        # Each opening maps the file afresh, which lets go of the pages read so far.
        with fits.open(path, memmap=True) as hdus:
            rows = hdus[index].data[first : first + step]
            for name in nulls:
                # astropy would decode text one cell at a time.
                stored = rows.view(np.ndarray)[name]
                is_text = stored.dtype.kind == "S" and header["XTENSION"] == "BINTABLE"
                values = np.strings.strip(stored, b" ") if is_text else np.asarray(rows[name])
                if name not in columns:
                    kind = values.dtype.newbyteorder("=")
                    columns[name] = np.empty((size, *values.shape[1:]), kind)
                columns[name][first : first + step] = values
    for name, null in nulls.items():
        if null is not None and columns[name].dtype.kind in "iu":
            columns[name] = np.ma.masked_where(columns[name] == null, columns[name], copy=False)
    meta = {key: header[key.upper()[:8]] for key in ("selection", "grids") if key[:8] in header}
    return Table(columns, meta=meta | {"columns": names}, copy=False)


def read_hdf5(path: Path, wanted: Wanted) -> Table:
    """The first table in the file, or else the first group of equally long arrays."""
    import h5py

    with h5py.File(path) as file:
        nodes = [file]
        file.visititems(lambda _, node: nodes.append(node))
        for node in nodes:
            if isinstance(node, h5py.Dataset) and (names := node.dtype.names):
                columns = {name: node[name] for name in names if wanted(name)}
                return Table(columns, meta={"columns": names}, copy=False)
        for group in (node for node in nodes if isinstance(node, h5py.Group)):
            arrays = {key: each for key, each in group.items() if getattr(each, "ndim", 0)}
            if len(arrays) > 1:
                columns = {name: each[...] for name, each in arrays.items() if wanted(name)}
                return Table(columns, meta={"columns": list(arrays)}, copy=False)
    raise InputError("this HDF5 file holds no table, and no group of columns")


def read_parquet(path: Path, wanted: Wanted) -> Table:
    try:
        from pyarrow import parquet
    except ImportError:
        raise InputError("Parquet needs pyarrow. Install galscale's extra 'parquet'") from None
    names = parquet.read_schema(path).names
    stored = parquet.read_table(path, columns=[name for name in names if wanted(name)])
    # astropy writes a masked column as two, and only it knows how to put them together.
    if any(name.endswith(".mask") for name in names):
        return Table.read(path, format="parquet")
    table = Table.from_pandas(stored.to_pandas(integer_object_nulls=True, ignore_metadata=True))
    table.meta["columns"] = names
    return table


def read_votable(path: Path, wanted: Wanted) -> Table:
    return Table.read(path, format="votable", use_names_over_ids=True)
