"""Each feature of the relation, as Markdown tables. Name features to run only those. Linux only.

python tests/benchmarks/features.py coverage [--mocks 100]
python tests/benchmarks/features.py peers --galaxies 500 --peer-python PYTHON
"""

import argparse
import json
import os
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import xarray as xr
from astropy.table import Table
from speed import PROGRAM, timed

import galscale

TESTS = Path(__file__).parents[1]
sys.path.insert(0, str(TESTS))
from reference import calibration  # noqa: E402
from reference.features import CASES, FEATURES, PEERS  # noqa: E402

IN_HYPERFIT = ("two predictors", "correlated errors", "long line", "wide plane")
SCRIPT = """
import sys, galscale
from reference.features import PEERS
galscale.fit(sys.argv[1], out=sys.argv[2], report=False, **PEERS[sys.argv[3]].options())
"""


def one_round(name, seed, context):
    scores = calibration.feature_round(CASES[name], seed)
    return xr.Dataset({"scores": (("kind", "parameter"), scores)})


def coverage(options):
    print("| Mock | Error if ignored | Worst mean error | Coverage |\n|---|---|---|---|")
    with galscale.TaskRunner(jobs=options.jobs) as runner:
        for name in options.names or CASES:
            tasks = {str(seed): partial(one_round, name, seed) for seed in range(options.mocks)}
            bias, inside = np.mean([each["scores"] for each in runner.run(tasks).values()], axis=0)
            worst = np.abs(bias).argmax()
            print(
                f"| {name} | {calibration.ignoring(CASES[name]):.0f} "
                f"| {bias[worst]:+.2f} ({list(CASES[name].truth)[worst]}) "
                f"| {inside.min():.0%} to {inside.max():.0%} |",
                flush=True,
            )


def ours(name, galaxies):
    """Seconds and the summary. A user's function needs Python, and the rest use the command."""
    with tempfile.TemporaryDirectory() as folder:
        table, out, settings = f"{folder}/mock.fits", f"{folder}/run", PEERS[name].options()
        Table(PEERS[name].table(galaxies, 0)).write(table)
        command = [sys.executable, "-c", SCRIPT, table, out, name]
        if not callable(settings.get("mean")):
            command = [PROGRAM, "fit", table, "--out", out, "--no-report"]
            command += [f"--set={key}={json.dumps(value)}" for key, value in settings.items()]
        seconds = timed(command, PYTHONPATH=str(TESTS))[0]
        return seconds, json.loads(Path(out, "summary.json").read_text())["fits"]["relation"]


def peers(options):
    os.sched_setaffinity(0, {options.core})
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    print("| Feature | galscale | Peer | Its ESS/s | Ratio | Medians apart | Ratio of sd |")
    small = options.galaxies < 5000  # beyond that, hyperfit is far behind NumPyro
    for name in options.names or (PEERS if small else FEATURES):
        ours(name, 100)  # compiles, if it must
        seconds, fit = ours(name, options.galaxies)
        found = {key: fit["parameters"][key] for key in PEERS[name].truth}
        rate = min(each["ess"] for each in found.values()) / seconds
        for peer in ["numpyro"] * (name in CASES) + ["hyperfit"] * (small and name in IN_HYPERFIT):
            words = [
                peer,
                name,
                str(options.galaxies),
                "4000" if small else "300",
            ]
            output = timed([options.peer_python, TESTS / "benchmarks/peer_fits.py", *words])[2]
            rival = json.loads(output.splitlines()[-1])
            median, sd = np.array([[each["median"], each["sd"]] for each in found.values()]).T
            other, spread = np.array([rival["parameters"][key] for key in found]).T
            print(
                f"| {name} | {seconds:.1f} s | {peer} | {rival['rate']:.0f} "
                f"| {rate / rival['rate']:.1f} | {np.abs((other - median) / sd).max():.2f} "
                f"| {(spread / sd).min():.2f} to {(spread / sd).max():.2f} |",
                flush=True,
            )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", choices=["coverage", "peers"])
    parser.add_argument("names", nargs="*")
    parser.add_argument("--mocks", type=int, default=100)
    parser.add_argument("--jobs", type=int)
    parser.add_argument("--galaxies", type=int, default=500)
    parser.add_argument("--core", type=int, default=min(os.sched_getaffinity(0)))
    parser.add_argument("--peer-python", default=sys.executable)
    options = parser.parse_intermixed_args()
    globals()[options.table](options)
