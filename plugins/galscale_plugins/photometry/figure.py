"""One galaxy's check: data, model, residuals, and the profile of Figure 1 of Liu et al. (2025)."""

import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from galscale import Floats, atomic, plot_style
from galscale_plugins.photometry.check import Check

_PINK = "#d6479a"


def save_check(checks: Sequence[Check], title: str, path: Path) -> None:
    with plot_style(), atomic(path) as scratch:
        figure = Figure(figsize=(13, height := 0.5 + 3.3 * len(checks)))
        figure.suptitle(title, y=1 - 0.08 / height)
        for index, check in enumerate(checks):
            bottom, tall = (3.3 * (len(checks) - 1 - index) + 0.5) / height, 2.65 / height
            panels = [figure.add_axes((0.01 + 0.215 * i, bottom, 0.205, tall)) for i in range(3)]
            _images(check, panels)
            upper = figure.add_axes((0.73, bottom + 0.3 * tall, 0.26, 0.7 * tall))
            _profile(check, upper, figure.add_axes((0.73, bottom, 0.26, 0.3 * tall)))
        figure.savefig(scratch, dpi=90, pil_kwargs={"compress_level": 1})


def _images(check: Check, panels: Sequence[Axes]) -> None:
    stretch = {"vmin": -1.5, "vmax": float(np.arcsinh(check.model.max())), "cmap": "gray_r"}
    residuals = np.where(check.used, check.residuals, np.nan)
    shown = {
        f"{check.cutout.listing.band}: data": (np.arcsinh(check.cutout.image - check.sky), stretch),
        "model": (np.arcsinh(check.cutout.image - check.sky - check.data + check.model), stretch),
        "residual, ±5 sd; grey is masked": (residuals, {"vmin": -5, "vmax": 5, "cmap": "RdBu_r"}),
    }
    for axes, (title, (pixels, scale)) in zip(panels, shown.items(), strict=True):
        axes.imshow(pixels, origin="lower", interpolation="nearest", **scale)  # type: ignore[arg-type]
        axes.set(xticks=[], yticks=[], facecolor="0.6")
        axes.set_title(title, y=1.0, fontsize=10)
    if check.radius.min() < check.aperture < check.radius.max():
        panels[0].contour(check.radius, [check.aperture], colors=_PINK, linestyles="--")


def _profile(check: Check, upper: Axes, lower: Axes) -> None:
    cutout, scale = check.cutout, check.cutout.listing.pixel_scale

    def brightness(flux: Floats | float) -> Floats:
        positive = np.where(np.greater(flux, 0), flux, np.nan) * cutout.unit / scale**2
        return np.asarray(cutout.listing.zero_point - 2.5 * np.log10(positive))

    end = np.fmax(
        check.radius[check.model > min(0.3, check.model.max() / 20)].max(), 1.3 * check.aperture
    )
    end = min(end, check.radius.max())
    radius, data, model, error = check.rings(np.linspace(0, 1, min(25, 3 + int(end))) ** 1.4 * end)
    upper.plot(radius * scale, brightness(model), label="model")
    upper.plot(radius * scale, brightness(data), "D", color="k", markersize=3, label="data")
    upper.axhline(sky := float(brightness(max(check.noise, 1))), color="0.5", label="sky noise")
    model = np.where(model > 0, model, np.nan)
    lower.errorbar(radius * scale, 1 - data / model, error / model, fmt="k.", linewidth=0.8)
    lower.axhline(0)
    for axes in (upper, lower):
        axes.set_xlim(0, end * scale)
        if not math.isnan(check.aperture):
            axes.axvline(check.aperture * scale, color=_PINK, linestyle="--", label="10 kpc")
    upper.set(ylabel="mag / arcsec²", xticks=[], ylim=(sky + 2.5, upper.get_ylim()[0]))
    lower.set(
        xlabel="circularised radius / arcsec",
        ylabel="1 - data\n/ model",
        ylim=(-0.45, 0.45),
        yticks=(-0.2, 0.2),
    )
    upper.legend(fontsize=8, loc="upper right")
    if found := check.at_aperture:
        text = "At 10 kpc {:+.1%}, within it {:+.1%}; {:.2g} x the noise".format(*found.values())
        upper.set_title(text, y=1.0, fontsize=9)
