"""A million-row mock download through a survey plugin, beside astropy reading the whole file.

python tests/benchmarks/catalog.py
"""

import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from astropy.table import Table

import galscale

sys.path.insert(0, str(Path(__file__).parents[1]))
from reference import downloads

ROWS = 1_000_000
ROW_BYTES = [("sdss", 1068), ("boss", 4016), ("sdss", 0)]
"""The real specObj and spAll, whose other columns are filled in here, and a bare extract."""


def download(folder, survey, row_bytes):
    """The test galaxies over and over, with new ids and scattered values."""
    rng = np.random.default_rng(0)
    files = getattr(downloads, survey)(folder)
    table = Table.read(next(file for file in files if file.name.startswith("sp")))
    table = table[
        rng.choice(len(table), ROWS, p=[0.5, *[0.5 / (len(table) - 1)] * (len(table) - 1)])
    ]
    table["SPECOBJID"] = (10**18 + 1024 * np.arange(ROWS)).astype("S22")
    table["Z"] = rng.uniform(0.03, 0.22, ROWS).astype("f4")
    table["THETA_DEV"], table["AB_DEV"] = rng.uniform(0.3, 1, (2, ROWS, 5)).astype("f4")
    for name in table.colnames:
        if table[name].dtype.kind == "f" and "PLUG" not in name:
            table[name] = table[name].astype("f4")
    for index in range((row_bytes - table.dtype.itemsize) // 20):
        table[f"OTHER_{index}"] = np.ones((ROWS, 5), "f4")
    return downloads.write(folder, "large.fits", table)


def best_of_three(job):
    times = []
    for _ in range(3):
        start = time.perf_counter()
        job()
        times.append(time.perf_counter() - start)
    return min(times)


def compare(survey, row_bytes):
    with tempfile.TemporaryDirectory() as name:
        path = download(Path(name), survey, row_bytes)
        whole = best_of_three(lambda: Table.read(path))
        ours = best_of_three(lambda: galscale.catalog(survey, path))
        print(
            f"{survey}, {path.stat().st_size / 1e9:.1f} GB: astropy {whole:.2f} s, "
            f"galscale {ours:.2f} s, ratio {ours / whole:.2f}"
        )


if __name__ == "__main__":
    for each in ROW_BYTES:
        compare(*each)
