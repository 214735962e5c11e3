"""One peer's fit of one mock, for `features.py`. It needs numpyro, hyperfit and arviz-stats.

python tests/benchmarks/peer_fits.py numpyro|hyperfit FEATURE GALAXIES DRAWS
"""

import time

START = time.perf_counter()

import json  # noqa: E402
import sys  # noqa: E402
from pathlib import Path  # noqa: E402

import numpy as np  # noqa: E402

sys.path.insert(0, str(Path(__file__).parents[1]))
from reference.features import PEERS, PIVOT  # noqa: E402

WARM_UP, BLOCK, WANTED = 200, 100, 4000


def log_likelihood(case, table, p):
    """With a Gaussian parent: in closed form where there is one, and otherwise on 12 nodes."""
    import jax.numpy as jnp
    from jax.scipy.special import erfc

    def cdf(value, variance):
        return erfc(-value / jnp.sqrt(2 * variance)) / 2

    def normal(value, variance):
        return jnp.exp(-0.5 * value**2 / variance) / jnp.sqrt(variance)

    def log_normal(value, variance):
        return -0.5 * (value**2 / variance + jnp.log(variance))

    def mean(u):
        if "top" in p:
            return p["top"] - p["drop"] * jnp.exp(-p["rate"] * u)
        found = p["intercept"] + p["slope"] * u + p.get("curvature", 0) * u**2
        if "x_break" in p:
            found += (p["slope_above"] - p["slope"]) * jnp.maximum(u + PIVOT - p["x_break"], 0)
            found -= (p["slope_above"] - p["slope"]) * jnp.maximum(PIVOT - p["x_break"], 0)
        return found

    x, y, vx, vy = table["x"] - PIVOT, table["y"], table["x_err"] ** 2, table["y_err"] ** 2
    cuts, mu, parent, scatter = case.settings, p["mu"], p["width"] ** 2, p["scatter"] ** 2
    if "x_err_lo" in cuts:
        nodes, weights = np.polynomial.legendre.leggauss(6)
        nodes = 2 * (nodes + 1)
        steps = np.vstack([-nodes[:, None] * table["x_lo"], nodes[:, None] * table["x_hi"]])
        weights = np.tile(weights * np.exp(-(nodes**2) / 2) / nodes, 2)[:, None] * np.abs(steps)
        r, total = mean(x + steps) - y, 0
        for sign, side in ((-1, table["y_lo"] ** 2), (1, table["y_hi"] ** 2)):
            both = side + scatter
            total += np.sqrt(side) * normal(r, both) * cdf(sign * r, scatter * both / side)
        return jnp.log((weights * normal(x + steps - mu, parent) * total).sum(axis=0))

    # Each measurement in turn, given those before it.
    gain = parent / (parent + vx)
    first, m, v = log_normal(x - mu, parent + vx), mu + gain * (x - mu), gain * vx
    if "x2" in cuts.get("x", ()):
        rise, own, level = p["rise"], p["width2"] ** 2, p["mu2"] + p["rise"] * m
        miss, seen = table["x2"] - 0.5 - level, rise**2 * v + own + table["x2_err"] ** 2
        steep = p["slope_x"] + p["slope_x2"] * rise
        shared = steep * rise * v + p["slope_x2"] * own
        r = y - p["intercept"] - p["slope_x"] * m - p["slope_x2"] * level - shared / seen * miss
        total = steep**2 * v + p["slope_x2"] ** 2 * own + scatter + vy - shared**2 / seen
        return first + log_normal(miss, seen) + log_normal(r, total)
    if cuts.keys() & {"mean", "scatter_trend"}:
        nodes, weights = np.polynomial.hermite_e.hermegauss(12)
        true = m + jnp.sqrt(v) * nodes[:, None]
        if "scatter_slope" in p:
            scatter *= jnp.exp(2 * p["scatter_slope"] * true)
        return first + jnp.log(weights @ normal(y - mean(true), scatter + vy))
    r, total = y - mean(m), scatter + vy + p["slope"] ** 2 * v
    if case.correlation:
        shared = case.correlation * table["x_err"] * table["y_err"]
        r -= shared / (parent + vx) * (x - mu)
        total -= shared * (2 * p["slope"] * parent + shared) / (parent + vx)
    if "y_upper" in cuts:
        limit = table["limit"]
        second = log_normal(r[~limit], total[~limit]), jnp.log(cdf(r[limit], total[limit]))
        return jnp.concatenate([first, *second])
    if "outliers" in cuts:
        wide, share = p["outlier_scatter"] ** 2, p["outlier_fraction"]
        stray = (y - p["outlier_mean"], wide + vy) if "outlier_mean" in p else (r, total + wide)
        return first + jnp.log((1 - share) * normal(r, total) + share * normal(*stray))
    found = first + log_normal(r, total)
    spreads = {
        "x": (mu + PIVOT, parent + vx),
        "y": (mean(mu), p["slope"] ** 2 * parent + scatter + vy),
    }
    for name, (centre, variance) in spreads.items():
        if curve := cuts.get(f"{name}_completeness"):
            middle, sd = map(float, curve[4:-1].split(","))
            found -= jnp.log(cdf(centre - middle, variance + sd**2))
        for end, sign in (("min", 1), ("max", -1)):
            if f"{name}_{end}" in cuts:
                found -= jnp.log(cdf(sign * (centre - cuts[f"{name}_{end}"]), variance))
    return found


def numpyro_fit(case, table, draws):
    """NUTS with flat priors, started at the truth."""
    import jax
    import numpyro
    from numpyro.distributions import Uniform

    numpyro.enable_x64()
    start = case.truth | {"mu": 0.0, "width": 0.3}
    if "slope_x2" in start:
        start |= {"mu2": 0.0, "rise": 0.4, "width2": 0.2}
    ranges = {name: (value - 2, value + 2) for name, value in start.items()}
    ranges |= {name: (0, 2) for name in start if name.endswith("scatter") or "width" in name}
    ranges |= {"outlier_fraction": (0, 0.5), **case.settings.get("priors", {})}
    low, high = np.array([ranges[name] for name in start], float).T

    def model():
        theta = numpyro.sample("theta", Uniform(low, high))
        numpyro.factor(
            "data", log_likelihood(case, table, dict(zip(start, theta, strict=True))).sum()
        )

    share = (np.array(list(start.values())) - low) / (high - low)
    scale = (0.3 / (share * (1 - share) * (high - low))) ** 2 / len(table["x"])
    kernel = numpyro.infer.NUTS(
        model,
        dense_mass=True,
        regularize_mass_matrix=False,
        inverse_mass_matrix=np.diag(scale),
        init_strategy=numpyro.infer.init_to_value(values={"theta": low + share * (high - low)}),
    )
    state = kernel.init(jax.random.PRNGKey(0), WARM_UP, model_args=(), model_kwargs={})

    def step(state, _):
        state = kernel.sample(state, (), {})
        return state, state.z["theta"]

    run, chain = jax.jit(lambda state: jax.lax.scan(step, state, length=BLOCK)), []
    for block in range((WARM_UP + draws) // BLOCK):
        if block == WARM_UP // BLOCK:
            warm, chain = time.perf_counter(), []
        state, positions = run(state)
        chain.append(low + (high - low) / (1 + np.exp(-np.asarray(positions))))
    return dict(zip(start, np.vstack(chain).T[:, None], strict=True)), warm


def hyperfit_fit(case, table, draws):
    """With its own stopping rule."""
    from hyperfit.linfit import LinFit

    names = ["x", *["x2"] * ("slope_x2" in case.truth), "y"]
    values = np.array([table[n] - {"x": PIVOT, "x2": 0.5, "y": 0}[n] for n in names])
    errors = np.array([table[f"{name}_err"] for name in names])
    correlation = np.eye(len(names))
    correlation[-1, -2] = correlation[-2, -1] = case.correlation
    fitter = LinFit(values, correlation[..., None] * errors * errors[:, None])
    np.random.seed(0)  # noqa: NPY002
    chain, _ = fitter.emcee([*[(-2, 2)] * (len(names) - 1), (0, 5), (1e-5, 1)])
    order = [*(name for name in case.truth if "slope" in name), "intercept", "scatter"]
    walkers = chain.reshape(len(order), -1, 4 * len(order)).transpose(0, 2, 1)
    return dict(zip(order, walkers, strict=True)), None


def main(peer, feature, galaxies, draws):
    case = PEERS[feature]
    chains, warm = globals()[f"{peer}_fit"](case, case.table(int(galaxies), 0), int(draws))
    end = time.perf_counter()
    from arviz_stats.base import array_stats

    ess = min(float(array_stats.ess(chains[name], method="bulk")) for name in case.truth)
    rate = ess / (end - START)
    if warm:  # as if it had gone on to galscale's default ESS, which spreads its start-up costs
        rate = max(rate, WANTED / (warm - START + (end - warm) * WANTED / ess))
    found = {name: [np.median(chains[name]), chains[name].std()] for name in case.truth}
    print(json.dumps({"rate": rate, "ess": ess, "parameters": found}))


if __name__ == "__main__":
    main(*sys.argv[1:])
