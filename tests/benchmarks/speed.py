"""Whole-process speed of `galscale fit` on one core, beside its peers. Linux only.

    python tests/benchmarks/speed.py [--peers FOLDER --peer-python PYTHON]

FOLDER holds run_hyperfit.py and run_numpyro.py. Each reads a CSV of x, xerr, y, yerr and prints
a JSON line with `ess_per_s`: the least ESS of the line's parameters over its own wall time.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

import galscale

PROGRAM = Path(sys.executable).with_name("galscale")
APPENDIX_C = {"log_y": True, "y_err": 8.7, "x_min": 10.5}
COLUMNS = ["--x-err", "xerr", "--y-err", "yerr", "--x-min", "10.5", "--pivot", "11.321"]
REPEATS = 5


def timed(command, **environment):
    """Seconds, peak memory in MB, and standard output."""
    with tempfile.TemporaryFile("w+") as output:
        start = time.perf_counter()
        process = subprocess.Popen(
            command, stdout=output, stderr=subprocess.DEVNULL, env=os.environ | environment
        )
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        assert status == 0, command
        output.seek(0)
        return seconds, usage.ru_maxrss / 1024, output.read()


def write_mock(folder, n, seed, linear=False):
    """The Appendix C mock; the peers need y and its error in dex."""
    mock = galscale.mock("relation", n=n, seed=seed, mock=APPENDIX_C)
    x, x_err, y, y_err = (mock[name].values for name in ("x", "x_err", "y", "y_err"))
    if not linear:
        y, y_err = np.log10(y), y_err / y / np.log(10)
    path = folder / "mock.csv"
    np.savetxt(path, np.c_[x, x_err, y, y_err], "%.6f", ",", header="x,xerr,y,yerr", comments="")
    return path


def ours(table, *options, **environment):
    """Seconds, peak memory and effective draws per second of one fit."""
    out = table.with_name("run")
    command = [PROGRAM, "fit", table, *COLUMNS, "--out", out, "--overwrite", *options]
    seconds, memory, _ = timed(command, **environment)
    found = json.loads((out / "summary.json").read_text())["fits"]["relation"]["parameters"]
    return seconds, memory, min(each["ess"] for each in found.values()) / seconds


def peers(options, table, n):
    runs = {
        "hyperfit": ["run_hyperfit.py", table],
        "NumPyro, closed form": ["run_numpyro.py", table, "marginal", "2000", "10.5"],
    }
    if n < 10_000:
        runs["NumPyro, published model"] = ["run_numpyro.py", table, "paper", "2000", "10.5"]
    for name, (script, *words) in runs.items():
        output = timed([options.peer_python, options.peers / script, *words], TUNED="1")[2]
        yield name, json.loads(output)["ess_per_s"]


def compare(options, folder, n):
    rival = dict(peers(options, write_mock(folder, n, 0), n)) if options.peers else {}
    print(f"\n{n:,} galaxies. Peers, ESS/s: {rival}")
    for label, extra in (("y in dex", []), ("--log-y", ["--log-y"])):
        tables = (write_mock(folder, n, seed, linear=bool(extra)) for seed in range(REPEATS))
        seconds, _, rates = np.array([ours(each, "--no-report", *extra) for each in tables]).T
        ratios = np.quantile(rates, [0, 0.5, 1]) / max(rival.values(), default=np.nan)
        print(
            f"  {label}: {np.median(seconds):.2f} s, {np.median(rates):.0f} ESS/s, "
            f"{ratios[1]:.1f}x the best peer (range {ratios[0]:.1f} to {ratios[2]:.1f})"
        )
    mock = galscale.read_catalog(write_mock(folder, n, 0))
    calls = []
    for _ in range(3):
        start = time.perf_counter()
        galscale.fit(mock, x_err="xerr", y_err="yerr", x_min=10.5, progress=False)
        calls.append(time.perf_counter() - start)
    print(f"  in a running Python: {min(calls):.2f} s", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peers", type=Path)
    parser.add_argument("--peer-python", default=sys.executable)
    options = parser.parse_args()
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        table = write_mock(folder, 2000, 0, linear=True)
        warm = [ours(table, "--log-y")[0] for _ in range(2)][-1]
        cold = ours(table, "--log-y", NUMBA_CACHE_DIR=f"{name}/numba", MPLCONFIGDIR=f"{name}/mpl")[
            0
        ]
        print(f"2,000 galaxies with --log-y and the report: {warm:.1f} s; first ever: {cold:.1f} s")
        print(f"--help: {np.median([timed([PROGRAM, '--help'])[0] for _ in range(9)]):.2f} s")
        for n in (400, 5690, 60_000):
            compare(options, folder, n)
        for n in (100_000, 1_000_000):
            seconds, memory, _ = ours(write_mock(folder, n, 0), "--no-report")
            print(f"\n{n:,} galaxies: {seconds:.1f} s, {memory:.0f} MB")


if __name__ == "__main__":
    main()
