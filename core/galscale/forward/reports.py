"""The reports of `calibrate` and `observe`."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr
from scipy.special import bdtrik

from galscale.interfaces import Analysis, Reporter
from galscale.reporting.parts import Plot, Section, new_figure
from galscale.reporting.posterior import corner_plot
from galscale.results import Result
from galscale.tables.write import write_catalog


class CalibrationReport(Reporter):
    def sections(self, result: Result) -> Iterator[Section]:
        meaning = (
            "sd is the typical posterior sd, and so the error to expect of such a sample. The bias "
            "is the mean of (median - truth) / sd."
        )
        plot = _rank_histograms(result.groups["scores"])
        yield Section("Ranks", [meaning, plot])


def _rank_histograms(scores: xr.Dataset) -> Plot:
    names, count = scores["parameter"].values, scores.sizes["mock"]
    bins, across = int(np.clip(count // 20, 4, 20)), min(len(names), 3)
    figure = new_figure(1 + 2.4 * across, 2.3 * (down := math.ceil(len(names) / across)))
    band = bdtrik([0.005, 0.995], count, 1 / bins)
    for index, name in enumerate(names):
        axes = figure.add_subplot(down, across, index + 1)
        axes.axhspan(*band, color="0.88", linewidth=0)
        axes.hist(
            scores["rank"].sel(parameter=name), bins, range=(0, 1), histtype="step", linewidth=1.6
        )
        axes.set(xlabel=f"rank of the true {name}", xlim=(0, 1))
    figure.axes[0].set_ylabel("mocks")
    caption = (
        "The share of each posterior that lies below the truth. For a calibrated fit this is flat, "
        "and 99% of bins lie in the grey band. A slope means a bias; a U, errors that are too "
        "small; a hump, errors that are too large."
    )
    return Plot("ranks", figure, caption)


@dataclass(frozen=True)
class ObservationReport(Reporter):
    analysis: Analysis[Any]

    def sections(self, result: Result) -> Iterator[Section]:
        simulated, real = (fit.parameters for fit in result.fits.values())
        shared = [name for name in simulated if name in real]
        plots = [*self.analysis.overlay(result.fits), *corner_plot("both", result.fits, shared)]
        yield Section("Simulated against real", plots)

    def export(self, result: Result, folder: Path) -> None:
        write_catalog(result.groups["observed"], folder / "observed.ecsv")
