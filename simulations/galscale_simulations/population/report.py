"""The figure of `merger-evolve`."""

from collections.abc import Iterator

import numpy as np

from galscale import Plot, Result, Section, new_figure
from galscale_simulations.population.relations import RELATIONS, STATES


def sections(result: Result) -> Iterator[Section]:
    shown = {k: each for k, each in RELATIONS.items() if f"{k}_before" in result.fits}
    figure = new_figure(1 + 3 * len(shown), 5.4)
    grid = figure.subplots(2, len(shown), sharex="col", squeeze=False)
    for (name, (x_name, y_name)), upper, lower in zip(shown.items(), *grid, strict=True):
        fits = [result.fits[f"{name}_{state}"] for state in STATES]
        data = fits[0].observed_data.thin(1 + fits[0].summary["n_used"] // 3000)
        x = np.linspace(data["x"].values.min(), data["x"].values.max())
        offset = x - fits[0].details["pivot"]
        lines = [
            fit.parameters["intercept"].median + fit.parameters["slope"].median * offset
            for fit in fits
        ]
        upper.scatter(data["x"], data["y"], 3, "0.65", linewidths=0, rasterized=True)
        for state, line in zip(STATES, lines, strict=True):
            upper.plot(x, line, label=state, linewidth=1.2)
            lower.plot(x, line - lines[0])
        upper.set(ylabel=y_name)
        lower.set(xlabel=x_name, ylabel=f"change in {y_name}")
    grid[0, 0].legend()
    caption = (
        "Above: the observed galaxies before the mergers, and the three fitted lines. Below: how "
        "far each line has moved. evolved.fits has every galaxy's true values in each state."
    )
    yield Section("The relations", [Plot("evolved_relations", figure, caption)])
