"""The fitted relations: the counterparts of Figures 10 to 12 of Cannarozzo et al. (2020)."""

import math
from collections.abc import Mapping

import numpy as np

from galscale import Fit, Plot, new_figure
from galscale_plugins.analyses.mass_sigma import paper
from galscale_plugins.analyses.mass_sigma.derived import REFERENCE_MASS, Evolution
from galscale_plugins.analyses.relation.report import band
from galscale_plugins.models.relation.data import Galaxies

MASS_LABEL = "log stellar mass"
_SIGMA_LABEL = "log \N{GREEK SMALL LETTER SIGMA}, km/s"
_MOST_POINTS = 3000


def redshifts(fit: Fit) -> list[float]:
    """Round redshifts that span a fit's galaxies."""
    highest = float(np.sort(fit.observed_data["z"].values)[-5:][0])
    step = 0.5 if highest > 0.7 else 0.2
    return [round(step * i, 1) for i in range(max(math.floor(highest / step + 0.3), 1) + 1)]


def history(fits: Mapping[str, Fit]) -> Plot:
    figure = new_figure(7.5, 6)
    upper, lower = figure.subplots(2, sharex=True)
    for index, (name, fit) in enumerate(fits.items()):
        relation, z = Evolution.of(fit), np.linspace(0, float(fit.observed_data["z"].max()), 40)
        style = {"ls": ":" if "eta" in fit.parameters else "--"}
        band(
            upper, z, 10 ** relation.log_sigma(REFERENCE_MASS, z), f"C{index}", label=name, **style
        )
        band(lower, z, relation.slope_at(z), f"C{index}", **style)
    upper.set(ylabel="\N{GREEK SMALL LETTER SIGMA} at 1e11 solar masses, km/s")
    upper.legend()
    lower.set(xlabel="redshift", ylabel="slope")
    return Plot("evolution", figure, "The dispersion at fixed mass, and the slope, with 68% bands.")


def relations(fits: Mapping[str, Fit]) -> Plot:
    from matplotlib import colormaps, colors

    columns = min(len(fits), 2)
    figure = new_figure(4 + 2.5 * columns, 1 + 3.3 * math.ceil(len(fits) / columns))
    grid = figure.subplots(
        math.ceil(len(fits) / columns), columns, squeeze=False, sharex=True, sharey=True
    )
    scale = colors.Normalize(0, max(float(f.observed_data["z"].max()) for f in fits.values()))
    palette = colormaps["turbo"]
    for axes, (name, fit) in zip(grid.flat, fits.items(), strict=False):
        galaxies, z = Galaxies.of(fit.observed_data), fit.observed_data["z"].values
        # Each survey is thinned alone, so that a large one does not hide the others.
        sizes = np.bincount(galaxies.population)[galaxies.population]
        some = np.arange(len(z)) % (1 + sizes // _MOST_POINTS) == 0
        y = galaxies.rough_y()[0][some]
        points = axes.scatter(
            galaxies.x[some],
            y,
            6,
            z[some],
            cmap=palette,
            norm=scale,
            alpha=0.55,
            lw=0,
            rasterized=True,
        )
        mass, relation = np.linspace(galaxies.x.min(), galaxies.x.max(), 30), Evolution.of(fit)
        for each in redshifts(fit) if "zeta" in fit.parameters else [relation.z_pivot]:
            band(
                axes,
                mass,
                relation.log_sigma(mass, each),
                palette(scale(each)),
                label=f"z = {each:g}",
            )
        scatter = fit.parameters["scatter"].median
        axes.errorbar(mass[-1], np.quantile(y, 0.01) + scatter, scatter, color="0.4", capsize=2)
        axes.set(title=name, xlabel=MASS_LABEL, ylabel=_SIGMA_LABEL)
        axes.label_outer()
        axes.legend(fontsize=7.5, loc="upper left")
    figure.colorbar(points, ax=grid, label="redshift", aspect=35)
    caption = (
        "The galaxies, and the relation at several redshifts. The grey bar is the intrinsic "
        "scatter."
    )
    return Plot("relations", figure, caption)


def literature(fits: Mapping[str, Fit]) -> Plot:
    figure = new_figure(9, 7.5)
    panels = figure.subplots(2, 2, sharex=True, sharey=True).flat
    mass = np.linspace(10.5, 12, 30)
    for axes, z in zip(panels, dict.fromkeys(each.z for each in paper.LITERATURE), strict=True):
        # The fiducial fits as far as their galaxies reach, and then the extended ones.
        reach = {name: float(fit.observed_data["z"].max()) for name, fit in fits.items()}
        needed = min((each for each in reach.values() if each >= z), default=max(reach.values()))
        for name, fit in fits.items():
            if reach[name] == needed:
                style = {"ls": ":" if "eta" in fit.parameters else "--", "label": name}
                colour = "0.6" if name.endswith("_ns") else "k"
                band(axes, mass, Evolution.of(fit).log_sigma(mass, z), colour, **style)
        for index, each in enumerate(each for each in paper.LITERATURE if each.z == z):
            above = np.linspace(*each.masses) - paper.PIVOT
            line = each.mu + each.beta * above + each.gamma * above**2
            axes.plot(above + paper.PIVOT, line, color=f"C{index}", label=each.reference)
        title = f"z = {z:g}" + " (extrapolated)" * (z > needed)
        axes.set(title=title, xlabel=MASS_LABEL, ylabel=_SIGMA_LABEL)
        axes.label_outer()
        axes.legend(fontsize=7.5, loc="lower right")
    caption = (
        "The fits beside earlier relations, as Cannarozzo et al. (2020) give them: log sigma = mu "
        f"+ beta m + gamma m^2, with m = log M* - {paper.PIVOT}."
    )
    return Plot("literature", figure, caption)
