"""Speed, memory and recovery of luminosity-sigma on a mock of 600,000 galaxies. Linux only.

python tests/benchmarks/luminosity_sigma.py [likelihood] [slices] [whole] [bootstrap]
"""

import json
import re
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
from scipy.interpolate import CubicSpline

import galscale
from galscale.job import prepare

PROGRAM = Path(sys.executable).with_name("galscale")
OPTIONS = {
    "slices": ["--set", "unbinned=false"],
    "whole": [],
    "bootstrap": ["--set", "unbinned=false", "--set", "bootstrap=200"],
}


def memory_of(pid):
    """In MB, of a process and all its descendants."""
    total = 0
    with suppress(OSError, TypeError):
        total = (
            int(re.search(r"Pss: +(\d+)", Path(f"/proc/{pid}/smaps_rollup").read_text())[1]) / 1024
        )
        for children in Path(f"/proc/{pid}/task").glob("*/children"):
            total += sum(map(memory_of, children.read_text().split()))
    return total


def run(folder, name):
    words = ["run", "luminosity-sigma", "--catalog", "mock.fits", "--out", name, "--no-report"]
    start, peak = time.perf_counter(), 0
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen([PROGRAM, *words, *OPTIONS[name]], cwd=folder, **quiet) as process:
        while process.poll() is None:
            peak = max(peak, memory_of(process.pid))
            time.sleep(0.5)
    assert process.returncode == 0
    print(f"{name}: {time.perf_counter() - start:.0f} s, {peak:.0f} MB")
    derived = json.loads((folder / name / "summary.json").read_text())["derived"]
    for key in ("c2_rs", "scatter_rs", "beta_raw", "beta"):
        print(f"  {key} = {galscale.with_error(*derived[key].values())}")
    table = galscale.load(folder / name).groups["slices"]
    print("  scatter by methods 2 to 4:", table["simpler"].values[..., 2].mean(axis=0).round(3))


def quadrature(data, x_nodes, m_nodes):
    """Eq. 21 in NumPy, with all that does not depend on the parameters done beforehand."""
    x, (u, weights) = np.linspace(1.5, 2.95, x_nodes), np.polynomial.hermite_e.hermegauss(m_nodes)
    curves = CubicSpline(data["grid"], data["curve"].values, axis=1)((10**x).clip(max=850))
    curves = np.exp(curves) * (x[1] - x[0]) / np.sqrt(2 * np.pi)
    m = data["photometry"].values + np.sqrt(data["covariance"].values[:, 0]) * u
    dz, parts = data["z"].values[:, None] - 0.55, []
    blue = 0.381 + 0.89 * dz.mean()
    for m_star, share in ((20.37 + 4.425 * dz, 1 - blue), (20.73 + 4.011 * dz, blue)):
        of_m = weights * np.exp(-(10 ** (0.4 * (m_star - m))))
        parts.append(share * of_m / of_m.sum(axis=1, keepdims=True))

    def evaluate(theta):
        total = 0
        for of_m, (c1, c2, scatter) in zip(parts, theta.reshape(2, 3), strict=True):
            of_x = np.exp(-0.5 * ((x - (2.5 + c1 + c2 * (m - 19))[..., None]) / scatter) ** 2)
            total += np.einsum("imx,ix,im->i", of_x, curves, of_m, optimize=True) / scatter
        return np.log(total)

    return evaluate


def best_time(function, *arguments):
    times = []
    for _ in range(4):
        start = time.perf_counter()
        function(*arguments)
        times.append(time.perf_counter() - start)
    return min(times)


def likelihood(folder):
    settings = {"preset": "published", "z_range": [0.6, 0.61]}
    job = prepare(
        "luminosity-sigma", None, folder / "mock.fits", False, settings, galscale.load_registry()
    )
    [work] = job.plan.works.values()
    model, theta = work.model(), np.array([-0.03, -0.07, 0.047, -0.14, -0.07, 0.12])
    ours = model.pointwise(theta[None])[0]
    # The cheapest rule that agrees to 1e-4 for all but one galaxy in a thousand.
    rules = sorted(((x, m) for x in range(30, 200, 10) for m in (2, 3, 4, 6)), key=np.prod)
    for rule in rules:
        if np.quantile(np.abs((plain := quadrature(work.data, *rule))(theta) - ours), 0.999) < 1e-4:
            break
    slow = best_time(plain, theta)
    print(f"{len(ours):,} galaxies. NumPy, {rule[0]} x {rule[1]} nodes: {1e3 * slow:.0f} ms")
    batch = theta + np.random.default_rng(0).normal(0, 0.003, (128, 6))
    for size in (128, 1):
        quick = best_time(model.log_likelihood, batch[:size]) / size
        print(f"  in batches of {size}: {1e3 * quick:.2f} ms each, {slow / quick:.0f}x")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        galscale.mock("luminosity-sigma", n=600_000, out=Path(name, "mock.fits"))
        for part in sys.argv[1:] or ["likelihood", *OPTIONS]:
            likelihood(Path(name)) if part == "likelihood" else run(Path(name), part)
