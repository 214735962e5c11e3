"""Every command and its Python call, with reports, on small, usual and tenfold mocks. Linux only.

python tests/benchmarks/commands.py [--small] [NAME...]
"""

import argparse
import os
import shutil
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
from astropy.table import Table
from speed import PROGRAM, timed

import galscale

sys.path.insert(0, str(Path(__file__).parents[1]))
from reference import images
from reference.dehnen import dehnen

ODD = {"parent": "two-humped", "x_err": 0.11, "x_min": 10.7, "slope": -0.4, "y_err": 0.05}
QUIET = {"out": "out", "progress": False}
TABLE = (130, 7300, 73_000)


def table(n, name="in.csv"):
    galscale.mock("relation", n=n, seed=n, mock=ODD, out=name)


def fitted(n):
    table(n)
    galscale.fit("in.csv", out="run", progress=False, report=False)


def fit(n):
    table(n)
    return "fit in.csv --out out", partial(galscale.fit, "in.csv", **QUIET)


def predict(n):
    fitted(n)
    call = partial(galscale.predict, "run", "in.csv", out="out.csv")
    return "predict run in.csv --out out.csv", call


def run(analysis, n):
    galscale.mock(analysis, n=n, seed=n, out="in.fits")
    call = partial(galscale.run, analysis, catalog="in.fits", **QUIET)
    return f"run {analysis} --catalog in.fits --out out", call


def mock(suffix, n):
    call = partial(galscale.mock, "relation", n=n, out=f"out.{suffix}")
    return f"mock relation --n {n} --out out.{suffix}", call


def catalog(n):
    galscale.mock("collar", n=n, seed=n, native=True, out="in")
    files = list(map(str, Path("in/gama-kids").iterdir()))
    call = partial(galscale.catalog, "gama-kids", files, out="out.ecsv")
    return f"catalog gama-kids {' '.join(files)} --out out.ecsv", call


def observe(n):
    fitted(n)
    return "observe in.csv --like run --out out", partial(
        galscale.observe, "in.csv", "run", **QUIET
    )


def calibrate(n):
    fitted(n)
    call = partial(galscale.calibrate, "relation", like="run", mocks=20, **QUIET)
    return "calibrate relation --like run --mocks 20 --out out", call


def photometry(n):
    rows = images.sample(Path.cwd(), np.linspace(1, 5, min(n, 20)), seed=n)[0]
    Table([rows[i % len(rows)] | {"id": i} for i in range(n)]).write("in.csv")
    call = partial(galscale.photometry, "in.csv", out="out.ecsv", progress=False)
    return "photometry in.csv --out out.ecsv", call


def measure(n):
    Table(dehnen(n), names=list("xyz")).write("in.fits")
    files = {"initial": "in.fits", "remnant": "in.fits", "re_kpc": 8.5}
    call = partial(galscale.run, "merger-measure", **files, **QUIET)
    return "merger measure in.fits in.fits --re-kpc 8.5 --out out", call


def on_a_run(name, n):
    fitted(n)
    return f"{name} run", partial(getattr(galscale, name), "run")


def compare(n):
    fitted(n)
    galscale.fit("in.csv", priors={"slope": 0}, out="flat", progress=False, report=False)
    return "compare run flat", partial(galscale.compare, "run", "flat")


def plain(words, call):
    return lambda n: (words, call)


CASES = {
    "fit": (fit, TABLE),
    "predict": (predict, TABLE),
    "run mass-sigma": (partial(run, "mass-sigma"), (260, 900, 9000)),
    "run collar": (partial(run, "collar"), (310, 6100, 61_000)),
    "run luminosity-sigma": (partial(run, "luminosity-sigma"), (2100, 47_000, 470_000)),
    "run merger-evolve": (partial(run, "merger-evolve"), (900, 11_000, 110_000)),
    "observe": (observe, TABLE),
    "calibrate, 20 mocks": (calibrate, (130, 2300, 23_000)),
    "catalog gama-kids": (catalog, (900, 31_000, 310_000)),
    "mock, to CSV": (partial(mock, "csv"), (130, 73_000, 730_000)),
    "mock, to ECSV": (partial(mock, "ecsv"), (130, 73_000, 730_000)),
    "photometry": (photometry, (3, 30, 300)),
    "merger measure": (measure, (7000, 700_000, 7_000_000)),
    "report": (partial(on_a_run, "report"), TABLE),
    "compare": (compare, TABLE[1:2]),
    "cite": (partial(on_a_run, "cite"), TABLE[1:2]),
    "run merger-growth": (
        plain("run merger-growth --out out", partial(galscale.run, "merger-growth", **QUIET)),
        [1],
    ),
    "merger responses": (
        plain("merger responses --re-kpc 7", partial(galscale.merger.responses, re_kpc=7)),
        [1],
    ),
    "init": (plain("init collar", partial(galscale.init, "collar")), [1]),
    "list": (plain("list", galscale.load_registry), [1]),
    "new-plugin": (plain("new-plugin a --out out", partial(galscale.new_plugin, "a", "out")), [1]),
}


def cell(case, n):
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        words, call = case(n)
        whole = timed([PROGRAM, *words.split()])[0]
        for each in Path().glob("out*"):
            shutil.rmtree(each) if each.is_dir() else each.unlink()
        begun = time.perf_counter()
        call()
        os.chdir("/")
        size = f"{n:,}: " * (n > 1)
        return f"{size}{whole:.1f} ({time.perf_counter() - begun:.1f}) s"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*")
    parser.add_argument("--small", action="store_true")
    options = parser.parse_args()
    for name, (case, sizes) in CASES.items():
        if not options.names or any(word in name for word in options.names):
            cells = [cell(case, n) for n in (sizes[:1] if options.small else sizes)]
            print("|", " | ".join([f"`{name}`", *cells, *[""] * (3 - len(cells))]), "|", flush=True)
