"""The corner plot of a posterior."""

from collections.abc import Mapping, Sequence

import numpy as np

from galscale.reporting.parts import Plot
from galscale.results import Fit

_MOST_DRAWS = 40_000


def corner_plot(name: str, fits: Mapping[str, Fit], parameters: Sequence[str] = ()) -> list[Plot]:
    """The fits over one another; no plot where too few distinct draws exist to draw contours."""
    import corner
    from matplotlib.figure import Figure
    from matplotlib.patches import Patch

    varied = [
        key
        for key in parameters or next(iter(fits.values())).parameters
        if all(len(np.unique(fit.posterior[key])) > 20 for fit in fits.values())
    ]
    if not varied:
        return []
    sets = [np.column_stack([f.posterior[k].values.ravel() for k in varied]) for f in fits.values()]
    sets = [draws[:: 1 + len(draws) // _MOST_DRAWS] for draws in sets]
    side = 1.6 + 1.6 * min(len(varied), 3) + 1.0 * max(len(varied) - 3, 0)
    figure = Figure(figsize=(side, side))
    for index, draws in enumerate(sets):
        corner.corner(
            draws,
            fig=figure,
            labels=varied,
            range=[(each.min(), each.max()) for each in np.vstack(sets).T],
            color=f"C{index}",
            bins=28,
            smooth=1.0,
            levels=(0.683, 0.954),
            quantiles=(0.159, 0.5, 0.841),
            fill_contours=True,
            no_fill_contours=True,
            plot_datapoints=False,
            hist_kwargs={"density": True},
            max_n_ticks=4,
            labelpad=0.08,
            quiet=True,
        )
    if len(fits) > 1:
        for axes in figure.axes[:: len(varied) + 1]:  # corner scales them to the last fit alone
            axes.set_ylim(0, 1.1 * axes.dataLim.ymax)
        figure.legend(
            [Patch(color=f"C{i}") for i in range(len(fits))], list(fits), loc="upper right"
        )
    caption = (
        f"The posterior of {' and '.join(fits)}. Contours hold 68% and 95% of it; dashed lines "
        f"mark the 16th, 50th and 84th percentiles."
    )
    return [Plot(f"{name}_corner", figure, caption)]
