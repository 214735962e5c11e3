"""Relations that were fitted to different galaxies, in one figure."""

from collections.abc import Iterator, Mapping

import numpy as np

from galscale import Fit, Plot, new_figure
from galscale_plugins.analyses.relation import stored
from galscale_plugins.analyses.relation.curves import fitted_curve
from galscale_plugins.models.relation.data import Galaxies

_MOST_POINTS = 3000


def overlay(fits: Mapping[str, Fit]) -> Iterator[Plot]:
    figure = new_figure()
    axes, moved = figure.add_subplot(), False
    for index, (name, fit) in enumerate(fits.items()):
        curve, colour = fit.groups.get("curve"), f"C{index}"
        if curve is None:
            model = stored.rebuilt(fit, None)
            curve = fitted_curve(model, stored.draws(model, fit.posterior))
        galaxies = Galaxies.of(fit.observed_data)
        y = galaxies.rough_y()[0] + (curve["shift"].values if "shift" in curve else 0)
        some, moved = slice(None, None, 1 + len(y) // _MOST_POINTS), moved or "shift" in curve
        low, middle, high = curve["band"].values
        axes.scatter(
            galaxies.x[some], y[some], 5, colour, alpha=0.25, linewidths=0, rasterized=True
        )
        axes.fill_between(curve["x"], low, high, color=colour, alpha=0.4, linewidth=0, zorder=3)
        label = name + (f", z = {fit.details['z_pivot']:g}" if "z_pivot" in fit.details else "")
        axes.plot(curve["x"], middle, color=colour, label=label, zorder=4)
        edges = middle + np.array([[-1], [1]]) * curve["scatter"].values
        axes.plot(curve["x"], edges.T, "--", color=colour, linewidth=1, zorder=4)
        axes.set(xlabel=fit.details["x_label"], ylabel=fit.details["y_label"])
    axes.legend()
    caption = "Observed galaxies, and each relation with its 95% band and intrinsic scatter."
    yield Plot("overlay", figure, caption + " Points are moved to the pivots of all but x." * moved)
