"""The corner plot of a fit."""

import corner
import numpy as np
from matplotlib.figure import Figure

from galscale.reporting.parts import Plot
from galscale.results import Fit

_MOST_DRAWS = 40_000


def corner_plot(name: str, fit: Fit) -> Plot | None:
    """None where too few distinct draws exist to draw contours through."""
    varied = [key for key in fit.parameters if len(np.unique(fit.posterior[key])) > 20]
    if not varied:
        return None
    draws = np.column_stack([fit.posterior[key].values.ravel() for key in varied])
    side = 1.6 + 1.6 * len(varied)
    figure = Figure(figsize=(side, side))
    corner.corner(
        draws[:: 1 + len(draws) // _MOST_DRAWS],
        fig=figure,
        labels=varied,
        color="C0",
        bins=28,
        smooth=1.0,
        levels=(0.683, 0.954),
        quantiles=(0.159, 0.5, 0.841),
        fill_contours=True,
        plot_datapoints=False,
        max_n_ticks=4,
        labelpad=0.08,
        quiet=True,
    )
    caption = (
        "The posterior. Contours hold 68% and 95% of it; dashed lines mark the 16th, 50th and "
        "84th percentiles."
    )
    return Plot(f"{name}_corner", figure, caption)
