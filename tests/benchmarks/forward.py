"""Mocks and calibration, through the installed command.

python tests/benchmarks/forward.py speed
python tests/benchmarks/forward.py table [MOCKS]   calibrates each analysis on its own mock
"""

import subprocess
import sys
import tempfile
import time
import timeit
from functools import partial

from speed import PROGRAM

import galscale

SIZES = {"relation": None, "mass-sigma": None, "collar": 2000, "luminosity-sigma": 10_000}


def command(*words):
    with tempfile.TemporaryDirectory() as folder:
        begun = time.perf_counter()
        subprocess.run([PROGRAM, *map(str, words)], cwd=folder, check=True, capture_output=True)
        return time.perf_counter() - begun


def speed():
    for name in SIZES:
        inside = min(timeit.repeat(partial(galscale.mock, name, n=10**6), number=1, repeat=2))
        whole = command("mock", name, "--n", 10**6, "--out", "mock.fits")
        print(f"A million of {name}: {inside:.1f} s in Python, {whole:.1f} s to FITS", flush=True)
    seconds = command("calibrate", "relation", "--mocks", 200, "--n", 1000)
    print(f"200 rounds of 1,000 galaxies, with the report: {seconds:.0f} s")


def table(mocks=200):
    for name, n in SIZES.items():
        print(galscale.calibrate(name, mocks=int(mocks), n=n, progress=False), flush=True)


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
