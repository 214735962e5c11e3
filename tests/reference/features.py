"""A mock for each feature of the relation, drawn without any of galscale's own code."""

from dataclasses import dataclass, field, replace

import numpy as np
from scipy.special import ndtr

PIVOT = 11.0


def saturating(x, top, drop, rate):
    return top - drop * np.exp(-rate * (x - PIVOT))


@dataclass(frozen=True)
class Case:
    truth: dict
    settings: dict = field(default_factory=dict)
    """What a fit needs in order to allow for the feature."""
    ignoring: dict = field(default_factory=dict)
    """The settings of a fit that does not."""
    x_err: tuple = (0.1, 0.1)
    y_err: tuple = (0.05, 0.05)
    correlation: float = 0.0
    """Of the errors on y and on the last predictor."""
    detected_above: float = -np.inf
    uneven_weights: bool = False
    spread: float = 1.0
    """Multiplies that of each predictor."""

    def __post_init__(self):
        several = "slope_x2" in self.truth
        line = {"intercept": 2.3, "slope_x" if several else "slope": 0.5}
        object.__setattr__(
            self, "truth", {**({} if "top" in self.truth else line), "scatter": 0.1, **self.truth}
        )

    def options(self, ignore=False):
        found = {"pivot": PIVOT, **(self.ignoring if ignore else self.settings)}
        if len(found.get("x", "x")) > 1:
            found["pivot"] = [PIVOT, 0.5]
        return found | ({"z_pivot": 0.5} if "z" in found else {})

    def mean(self, x, x2, t):
        true, u = self.truth, x - PIVOT
        if "top" in true:
            return saturating(x, true["top"], true["drop"], true["rate"])
        slope = true.get("slope", true.get("slope_x"))
        y = true["intercept"] + slope * u + true.get("curvature", 0) * u**2
        if "x_break" in true:
            y += (true["slope_above"] - slope) * (x - true["x_break"]).clip(0)
        return y + true.get("slope_x2", 0) * (x2 - 0.5) + true.get("zeta", 0) * t

    def everyone(self, n, rng):
        true, z = self.truth, rng.uniform(0, 1.2, n)
        t = np.log10((1 + z) / 1.5) * ("zeta" in true)
        x = rng.normal(PIVOT + 0.5 * t, 0.3 * self.spread)
        x2 = rng.normal(0.5 + 0.4 * (x - PIVOT), 0.2 * self.spread)
        sd = true["scatter"] * np.exp(true.get("scatter_slope", 0) * (x - PIVOT))
        y, stray = (
            rng.normal(self.mean(x, x2, t), sd),
            rng.random(n) < true.get("outlier_fraction", 0),
        )
        wide = rng.normal(true.get("outlier_mean", y), true.get("outlier_scatter", 0), n)
        table = {
            "true_x": x,
            "true_x2": x2,
            "true_y": np.where(stray, wide, y),
            "stray": stray,
            "z": z,
        }
        noise = dict(zip(("x", "x2", "y"), rng.normal(size=(3, n)), strict=True))
        last, rho = "x2" if "slope_x2" in true else "x", self.correlation
        noise["y"] = rho * noise[last] + np.sqrt(1 - rho**2) * noise["y"]
        for name, (lo, hi) in (("x", self.x_err), ("x2", (0.1, 0.1)), ("y", self.y_err)):
            scale = rng.uniform(0.7, 1.3, n)
            sides = np.where(rng.random(n) < hi / (lo + hi), hi, -lo)
            miss = noise[name] * lo if lo == hi else np.abs(noise[name]) * sides
            table[name], table[f"{name}_err"] = (
                table[f"true_{name}"] - miss * scale,
                scale * (lo + hi) / 2,
            )
            table[f"{name}_lo"], table[f"{name}_hi"] = scale * lo, scale * hi
        table["limit"] = table["y"] < self.detected_above
        table["y"] = np.maximum(table["y"], self.detected_above)
        table["w"] = 1 + 2.0 * (table["y"] > 2.4) * self.uneven_weights
        return table | {"mass": table["x2"] + 2 * table["y"]}

    def completeness(self, table):
        cuts = self.settings
        chance = 1.0 * (table["mass"] >= (5 if "where" in cuts else -np.inf))
        for name in "xy":
            low, high = cuts.get(f"{name}_min", -np.inf), cuts.get(f"{name}_max", np.inf)
            chance *= (table[name] >= low) & (table[name] <= high)
            if curve := cuts.get(f"{name}_completeness"):
                middle, sd = map(float, curve[4:-1].split(","))
                chance *= ndtr((table[name] - middle) / sd)
        return chance

    def table(self, n, seed):
        rng = np.random.default_rng(seed)
        table = self.everyone(12 * n, rng)
        rows = np.flatnonzero(rng.random(12 * n) * table["w"] < self.completeness(table))[:n]
        return {name: values[rows] for name, values in table.items()}


TWO = {"x": ["x", "x2"]}
X_SIDES = {"x_err_lo": "x_lo", "x_err_hi": "x_hi"}
Y_SIDES = {"y_err_lo": "y_lo", "y_err_hi": "y_hi"}
TAILS = {"outlier_fraction": 0.1, "outlier_scatter": 0.6}
OWN_PRIORS = {"top": [1, 5], "drop": [0, 2], "rate": [0.1, 5]}

FEATURES = {
    "two predictors": Case({"slope_x2": -0.7}, TWO),
    "correlated errors": Case(
        {}, {"corr": -0.8}, x_err=(0.15, 0.15), y_err=(0.1, 0.1), correlation=-0.8
    ),
    "asymmetric errors": Case({}, X_SIDES | Y_SIDES, x_err=(0.06, 0.18), y_err=(0.08, 0.03)),
    "censored y": Case({}, {"y_upper": "limit"}, {"y_min": "none"}, detected_above=2.25),
    "cut on y": Case({}, {"y_min": 2.25}, {"y_min": "none"}),
    "upper limit on x": Case({}, {"x_max": 11.1}, {"x_max": "none"}, x_err=(0.15, 0.15)),
    "completeness in x": Case(
        {}, {"x_completeness": "erf(11.1, 0.08)"}, {"x_min": "none"}, x_err=(0.15, 0.15)
    ),
    "completeness in y": Case({}, {"y_completeness": "erf(2.3, 0.1)"}, {"y_min": "none"}),
    "heavy tails": Case(TAILS, {"outliers": "tails"}),
    "background": Case({**TAILS, "outlier_mean": 1.9}, {"outliers": "background"}),
    "quadratic": Case({"curvature": -0.5}, {"mean": "quadratic"}),
    "broken line": Case({"slope": 1.0, "x_break": 11.1, "slope_above": 0.1}, {"mean": "broken"}),
    "scatter trend": Case({"scatter_slope": -1.5}, {"scatter_trend": True}),
    "own function": Case(
        {"top": 2.6, "drop": 0.3, "rate": 1.8}, {"mean": saturating, "priors": OWN_PRIORS}
    ),
}
COMBINATIONS = {
    "plane, correlated errors, cuts on x and on a sum": Case(
        {"slope_x2": -0.2},
        {**TWO, "corr": "x2,y=-0.7", "x_min": 10.8, "where": "mass >= 5"},
        correlation=-0.7,
    ),
    "quadratic, censoring, heavy tails, cut on x": Case(
        {"curvature": -0.4, **TAILS},
        {"mean": "quadratic", "y_upper": "limit", "outliers": "tails", "x_min": 10.6},
        {"y_min": "none"},
        detected_above=2.15,
    ),
    "evolution, weights, scatter trend, asymmetric x, cut on y": Case(
        {"zeta": 0.4, "eta": 0, "xi": 0, "scatter_slope": -0.8},
        {"z": "z", "weight": "w", "scatter_trend": True, **X_SIDES, "y_min": 2.15},
        {"x_min": "none", "y_min": "none"},
        x_err=(0.06, 0.12),
        uneven_weights=True,
    ),
}
CASES = FEATURES | COMBINATIONS
PEERS = FEATURES | {
    "long line": replace(FEATURES["correlated errors"], spread=100),
    "wide plane": replace(FEATURES["two predictors"], spread=100),
}
"""With two that are as good as endless, which is what hyperfit assumes."""
