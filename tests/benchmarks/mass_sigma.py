"""Speed, evidence and coverage of the mass-sigma analysis, on mocks.

python tests/benchmarks/mass_sigma.py speed       needs `pip install dynesty`
python tests/benchmarks/mass_sigma.py evidence [PRESET]
python tests/benchmarks/mass_sigma.py coverage [PRESET [MOCKS]]
"""

import sys
import tempfile
import time
import warnings
from functools import partial
from pathlib import Path

import numpy as np
import xarray as xr
from scipy.special import log_ndtr

import galscale
from galscale_plugins.analyses.mass_sigma import paper

sys.path.insert(0, str(Path(__file__).parents[1]))
from benchmarks.speed import PROGRAM, timed
from reference.calibration import evolution_round


def papers_recipe(legac):
    """The model const_nes by emcee and then nested sampling. Returns zeta and ln Z."""
    import dynesty
    import emcee

    x, x_err, x_min, y, y_err, z, weight = (
        legac[name].values[:, None]
        for name in (
            *("log_mstar", "log_mstar_err", "log_mstar_min", "log_sigma_e", "log_sigma_e_err"),
            *("z", "weight"),
        )
    )
    t, m = np.log10((1 + z) / (1 + paper.Z_PIVOT)), x + x_err * np.linspace(-10, 5, 61)
    intercept, slope, scatter = (value for value, _ in paper.LOCAL.values())
    variance = scatter**2 + y_err**2
    of_x = -0.5 * ((x - m) / x_err) ** 2 - log_ndtr((m - x_min) / x_err)
    of_x -= np.log((2 * np.pi) ** 1.5 * x_err * np.sqrt(variance) / 2)
    priors = [paper.PRIORS["zeta"], *paper.mass_priors("const_nes", False).values()]
    low, high = np.array([prior.bounds for prior in priors]).T

    def log_likelihood(theta):
        zeta, location, location_z, scale, scale_z, shape = theta
        scale = scale + scale_z * t
        if (theta < low).any() or (theta > high).any() or (scale <= 0).any():
            return -1e100
        u = (m - location - location_z * t) / scale
        of_y = (y - intercept - slope * (m - paper.PIVOT) - zeta * t) ** 2 / variance
        each = np.exp(of_x + log_ndtr(shape * u) - 0.5 * (u**2 + of_y)) / scale
        return weight.ravel() @ np.log(np.trapezoid(each, m) + 1e-300) / weight.mean()

    rng = np.random.default_rng(0)
    walkers = emcee.EnsembleSampler(50, 6, log_likelihood)
    walkers.run_mcmc(rng.normal([0.4, 9.9, 5.5, 0.4, -0.6, 3], 0.01, (50, 6)), 1000)
    nested = dynesty.NestedSampler(
        log_likelihood, lambda u: low + (high - low) * u, 6, nlive=400, rstate=rng
    )
    with warnings.catch_warnings(action="ignore"):  # of its own efficiency, hundreds of times
        nested.run_nested(print_progress=False)
    trials = low + (high - low) * rng.random((20_000, 6))
    allowed = np.mean((trials[:, 3] + trials[:, 4] * t).min(axis=0) > 0)
    zeta = np.median(walkers.get_chain(discard=500)[..., 0])
    return zeta, nested.results.logz[-1] - np.log(allowed), nested.results.logzerr[-1]


def nine_fits():
    with tempfile.TemporaryDirectory() as folder:
        demo = [PROGRAM, "run", "mass-sigma", "--demo", "--out", folder, "--overwrite"]
        timed([*demo, "--no-report"])
        for options in (["--no-report"], ["--no-report", "--set", "preset=published"], []):
            seconds = [timed([*demo, *options, "--seed", str(seed)])[0] for seed in range(3)]
            print(f"Nine fits, {' '.join(options) or 'with the report'}: {np.round(seconds, 1)} s")


def speed():
    nine_fits()
    mock = galscale.mock("mass-sigma")
    legac = mock.isel(galaxy=mock["survey"].values == "mock-legac")
    legac = legac.assign(
        log_sigma_e=np.log10(legac["sigma_e"]),
        log_sigma_e_err=legac["sigma_e_err"] / legac["sigma_e"] / np.log(10),
    ).drop_vars(["sigma_e", "sigma_e_err"])
    settings = {"preset": "published", "local": {"paper": True}, "models": "const_nes"}
    ours = partial(galscale.run, "mass-sigma", catalog=legac, jobs=1, progress=False, **settings)
    ours()
    start, result, middle = time.perf_counter(), ours(), time.perf_counter()
    zeta, ln_z, error = papers_recipe(legac)
    quick, slow = middle - start, time.perf_counter() - middle
    found = result.parameters["zeta"].median, result.fit.summary["log_evidence"]["value"]
    print(f"galscale: {quick:.2f} s, zeta {found[0]:.3f}, ln Z {found[1]:.2f}")
    print(f"The recipe: {slow:.0f} s, zeta {zeta:.3f}, ln Z {ln_z:.2f} +- {error:.2f}")
    print(f"Ratio: {slow / quick:.0f}")


def evidence(preset="default"):
    settings = {"demo": True, "preset": preset, "size_evolution": [-0.8, 0.1]}
    auto = galscale.run("mass-sigma", **settings)
    nested = galscale.run("mass-sigma", sampler="nested", ess=200, **settings)
    for name in auto.fits:
        (one, a), (two, b) = (r.fits[name].summary["log_evidence"].values() for r in (auto, nested))
        apart = (one - two) / np.hypot(a, b)
        print(f"{name}: auto {one:.2f} +- {a:.2f}, nested {two:.2f} +- {b:.2f}, {apart:+.1f} sd")


def _round(preset, context):
    seed = int(context.rng().integers(2**31))
    scores = evolution_round({"zeta": 0.39, "eta": 0.16}, seed, preset=preset)
    return xr.Dataset({"scores": (("kind", "parameter"), scores)})


def coverage(preset="default", mocks=200):
    with galscale.TaskRunner() as runner:
        rounds = runner.run({f"mock {i}": partial(_round, preset) for i in range(int(mocks))})
    means = np.mean([each["scores"] for each in rounds.values()], axis=0)
    for label, pair in zip(("Mean error / sd", "Coverage of 68%", "sd"), means, strict=True):
        print(f"{label}: zeta {pair[0]:.3f}, eta {pair[1]:.3f}")


if __name__ == "__main__":
    {"speed": speed, "evidence": evidence, "coverage": coverage}[sys.argv[1]](*sys.argv[2:])
