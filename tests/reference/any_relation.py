"""Any relation's likelihood and true values by brute force, straight from their definitions."""

import numpy as np
from scipy import stats
from scipy.special import ndtr, ndtri

from reference.features import PIVOT


def split_normal(miss, lo, hi):
    return np.exp(-0.5 * (miss / np.where(miss > 0, hi, lo)) ** 2) * np.sqrt(2 / np.pi) / (lo + hi)


def split_normal_below(miss, lo, hi):
    sides = lo * ndtr(np.minimum(miss, 0) / lo) + hi * (ndtr(np.maximum(miss, 0) / hi) - 0.5)
    return 2 * sides / (lo + hi)


def split_normal_quantile(level, lo, hi):
    left, right = level * (lo + hi) / (2 * lo), (1 - level) * (lo + hi) / (2 * hi)
    return np.where(left < 0.5, lo * ndtri(left.clip(0, 0.5)), -hi * ndtri(right.clip(0, 0.5)))


class Brute:
    """One galaxy of a `Case`. True x follows `density`, and true x2 is N(`x2_line`, `x2_sd`)."""

    def __init__(self, case, galaxy, density, x2_line, x2_sd, linear_y=False):
        self.case, self.galaxy, self.density = case, galaxy, density
        self.x2_line, self.x2_sd, self.linear_y = x2_line, x2_sd, linear_y
        self.t = np.log10((1 + galaxy["z"]) / 1.5) * ("zeta" in case.truth)
        self.several = "slope_x2" in case.truth

    def components(self, x, x2):
        true = self.case.truth
        mean, share = self.case.mean(x, x2, self.t), true.get("outlier_fraction", 0)
        sd = true["scatter"] * np.exp(true.get("scatter_slope", 0) * (x - PIVOT))
        yield 1 - share, mean, sd
        if "outlier_mean" in true:
            yield share, true["outlier_mean"], true["outlier_scatter"]
        elif share:
            yield share, mean, np.hypot(sd, true["outlier_scatter"])

    def joint(self, with_y=True):
        """The true values on a grid, and each component's probability of them and of the data."""
        g, rho = self.galaxy, self.case.correlation * with_y
        steps = np.linspace(-7, 7, 71 if self.several else 401)
        seen_y = np.log10(g["y"]) if self.linear_y else g["y"]
        wide = g["limit"] or not with_y or self.linear_y
        axes = [
            g["x"] + steps * max(g["x_lo"], g["x_hi"]),
            g["x2"] + steps * g["x2_err"] if self.several else np.array([0.0, 1.0]),
            seen_y + (np.linspace(-4, 4, 2001) if wide else steps * max(g["y_lo"], g["y_hi"])),
        ]
        cell = np.prod([each[1] - each[0] for each in axes])
        x, x2, y = np.meshgrid(
            axes[0], axes[1][: None if self.several else 1], axes[2], indexing="ij", sparse=True
        )
        chance = cell * self.density(x) * split_normal(x - g["x"], g["x_lo"], g["x_hi"])
        last = (x - g["x"]) / g["x_err"]
        if self.several:
            last = (x2 - g["x2"]) / g["x2_err"]
            chance = chance * stats.norm.pdf(x2, self.x2_line(x), self.x2_sd)
            chance = chance * stats.norm.pdf(last) / g["x2_err"]
        miss = (10**y if self.linear_y else y) - g["y"] - rho * last * g["y_err"]
        if with_y:
            measured = split_normal_below if g["limit"] else split_normal
            sides = np.array([g["y_lo"], g["y_hi"]]) * np.sqrt(1 - rho**2)
            chance = chance * (1 - measured(miss, *sides) if g["limit"] else measured(miss, *sides))
        parts = [chance * w * stats.norm.pdf(y, *rest) for w, *rest in self.components(x, x2)]
        return (x, x2, y), parts

    def selected(self, completeness):
        """The share of the population that is selected, by quasi-random sampling."""
        g, rho, grid = self.galaxy, self.case.correlation, np.linspace(8, 14, 6001)
        u = stats.qmc.Sobol(6, seed=0).random(2**19).T.clip(1e-12, 1 - 1e-12)
        density = self.density(grid)
        x = np.interp(u[0], (np.cumsum(density) - density / 2) / density.sum(), grid)
        x2 = self.x2_line(x) + self.x2_sd * ndtri(u[3])
        level = ndtr(rho * ndtri(u[4 if self.several else 1]) + np.sqrt(1 - rho**2) * ndtri(u[5]))
        seen = {"x": x - split_normal_quantile(u[1], g["x_lo"], g["x_hi"])}
        seen["x2"], total = x2 - g["x2_err"] * ndtri(u[4]), 0
        for share, mean, sd in self.components(x, x2):
            y = mean + sd * ndtri(u[2])
            seen["y"] = (10**y if self.linear_y else y) - split_normal_quantile(
                level, g["y_lo"], g["y_hi"]
            )
            total += share * np.mean(completeness(seen | {"mass": seen["x2"] + 2 * seen["y"]}))
        return total
