"""The diagnostic plot of a mass limit."""

import numpy as np

from galscale import Plot, new_figure
from galscale_plugins.selections.completeness import Completeness

_MOST_POINTS = 20_000


def completeness_plot(found: Completeness) -> Plot:
    figure = new_figure(8, 6.5)
    axes = figure.subplot_mosaic("AAA;012", height_ratios=(2, 1))
    some = slice(None, None, 1 + len(found.z) // _MOST_POINTS)
    z, mass = found.z[some], found.log_mass[some]
    above = mass >= found.limits(z)
    for rows, colour, label in ((~above, "0.7", "below the limit"), (above, "C0", "complete")):
        axes["A"].plot(z[rows], mass[rows], ".", ms=2, color=colour, label=label, rasterized=True)
    grid = np.linspace(np.quantile(z, 0.002), z.max(), 200)
    axes["A"].plot(grid, found.limits(grid), color="C1", label=f"{100 * found.level:g}% limit")
    axes["A"].set(xlabel="z", ylabel=found.mass)
    axes["A"].legend(markerscale=5, loc="lower right")
    for panel, levels in zip("012", ((0.1, 0.2), (0.45, 0.55), (0.8, 0.9)), strict=True):
        low, high = np.quantile(found.z, levels)
        rows = (found.z >= low) & (found.z <= high)
        axes[panel].hist(found.mass_at_limit[rows], bins="sturges", color="0.6")
        axes[panel].axvline(float(np.median(found.limits(found.z[rows]))), color="C1")
        axes[panel].set_title(f"{low:.3f} < z < {high:.3f}", fontsize=9)
    axes["0"].set_ylabel("galaxies")
    axes["1"].set_xlabel("log(mass-to-flux ratio \N{MULTIPLICATION SIGN} limiting flux)")
    caption = "the mass limit against redshift, and the mass-to-flux ratios in three bins."
    return Plot("completeness", figure, caption)
