"""One galaxy, from its files to its row of the catalogue."""

import math
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from galscale import Floats, InputError
from galscale_plugins.observables.collar import enclosed
from galscale_plugins.photometry.check import Check
from galscale_plugins.photometry.config import FitSettings
from galscale_plugins.photometry.cutouts import Cutout, Listing
from galscale_plugins.photometry.neighbours import fit_among_neighbours
from galscale_plugins.photometry.scene import Solution

FLAGS = (
    "failed", "poor_fit", "not_converged", "at_limit", "faint_at_10kpc", "small_image",
    "centre_masked", "undersampled", "psf_sky", "crowded", "off_centre", "no_redshift", "no_mass",
)  # fmt: skip
"""From the lowest bit of `flag` up."""
_POOR, _CLEARLY = 0.05, 5
_MAG = 2.5 / math.log(10)


class Target(NamedTuple):
    listings: Sequence[Listing]
    """The first band is the one to which masses refer."""
    kpc_per_arcsec: float
    title: str
    plot: Path | None


def measure(target: Target, settings: FitSettings) -> dict[str, Any]:
    """`flags` has the reason for each. A galaxy that cannot be fitted gets nothing else."""
    try:
        return _measure(target, settings)
    except InputError as error:
        reason = str(error)
    except Exception as error:  # no one image may stop a batch of thousands
        reason = f"the fit broke down with {error!r}"
    if target.plot:
        target.plot.unlink(missing_ok=True)
    return {"flags": {"failed": reason}}


def _measure(target: Target, settings: FitSettings) -> dict[str, Any]:
    cutouts = [Cutout.read(each) for each in target.listings]
    if len({(each.image.shape, round(each.listing.pixel_scale, 5)) for each in cutouts}) > 1:
        raise InputError("its bands differ in size or pixel_scale; resample them to one grid")
    for each in cutouts:
        if not 0.15 < each.graininess < 5:
            raise InputError(
                f"the pixels scatter {each.graininess:.2g} times as much as the map says; noise is "
                "an sd, variance its square, and weight 1 / variance"
            )
    fit, masked, crowded = fit_among_neighbours(cutouts, settings)
    aperture = 10 / target.kpc_per_arcsec / cutouts[0].listing.pixel_scale
    checks = [Check.of(each, band, fit, masked, aperture) for band, each in enumerate(cutouts)]
    covariance = fit.covariance * np.mean([each.inflation for each in checks])
    if not (fit.sources[0].fluxes > 0).any():
        raise InputError("the fitted flux is not positive")
    chi2, share, _ = checks[0].misfit
    flags = dict([*_flags(fit, checks), *_company(fit, checks, crowded)])
    row: dict[str, Any] = _columns(fit, covariance, cutouts, aperture, target.kpc_per_arcsec)
    row |= {"chi2": chi2, "residual_rms": share, **checks[0].at_aperture}
    row |= {"neighbours": len(fit.sources) - 1, "masked": 1 - float(checks[0].used.mean())}
    return row | {"flags": flags, "checks": checks}


def _flags(fit: Solution, checks: Sequence[Check]) -> Iterator[tuple[str, str]]:
    first, size = checks[0], math.exp(fit.sources[0].shape.log_re)
    shares = [
        share for _, share, significance in (c.misfit for c in checks) if significance > _CLEARLY
    ]
    if (worst := max(shares, default=0)) > _POOR:
        yield "poor_fit", f"one Sersic profile is {worst:.0%} off, in rms"
    if not fit.converged:
        yield "not_converged", "the optimiser ran out of steps"
    if fit.at_limit:
        words = {"log_re": "the radius", "log_n": "sersic_n", "x": "the centre", "y": "the centre"}
        yield "at_limit", f"{words.get(fit.at_limit[0], 'the axis ratio')} is at a bound of the fit"
    if first.at_aperture.get("snr_at_10kpc", 1) < 1:
        yield "faint_at_10kpc", "at 10 kpc the galaxy is below a pixel's sky noise"
    if size > first.reach or first.aperture > first.reach:
        yield "small_image", f"{'R_e' if size > first.reach else '10 kpc'} lies beyond the image"
    if not first.used[first.radius < first.radius.min() + 1].all():
        yield "centre_masked", "the centre is masked or saturated"
    if min(each.cutout.fwhm for each in checks) < 2:
        yield "undersampled", "the PSF is under 2 pixels wide"
    if (floor := max(each.cutout.psf_pedestal for each in checks)) > 0.05:
        yield "psf_sky", f"{floor:.0%} of the PSF's flux looks like sky that was not subtracted"


def _company(fit: Solution, checks: Sequence[Check], crowded: bool) -> Iterator[tuple[str, str]]:
    first, shape = checks[0], fit.sources[0].shape
    inner = first.radius < max(math.exp(shape.log_re), first.cutout.fwhm)
    if crowded:
        yield "crowded", "a bright neighbour is only masked"
    elif fit.models[1:, 0, inner].sum() > 0.5 * first.model[inner].sum():
        yield "crowded", "neighbours give over a third of the light within R_e"
    elif any(each.noise > 3 * each.cutout.graininess for each in checks):
        yield "crowded", "the sky or a neighbour is badly fitted"
    if (offset := math.dist(shape[:2], first.cutout.position)) > 2 * first.cutout.fwhm:
        yield "off_centre", f"the fitted source is {offset:.0f} pixels from the expected place"


def _columns(
    fit: Solution, covariance: Floats, cutouts: Sequence[Cutout], aperture: float, kpc: float
) -> dict[str, float]:
    """Each quantity, with the error that the whole covariance gives it."""
    best = np.concatenate(fit.sources[0])
    steps = 1e-4 * np.sqrt(np.diag(covariance)).clip(max=np.abs(best) + 1)
    points = np.vstack([best, best + np.diag(steps)]).T
    (x, y, log_re, log_n, e1, e2), fluxes = points[:6], points[6:]
    share, slope, _ = enclosed(aperture / np.exp(log_re), np.exp(log_n))
    radius = np.exp(log_re) * cutouts[0].listing.pixel_scale
    found = {"re_arcsec": radius, "re_kpc": radius * kpc, "sersic_n": np.exp(log_n)}
    found |= {"axis_ratio": np.exp(-np.hypot(e1, e2)), "gamma10": 2 - slope}
    found |= {"angle": np.degrees(np.unwrap(np.arctan2(e2, e1))) / 2, "x": x, "y": y}
    found["log_share10"] = np.log10(share)
    bands = [f"mag_{each.listing.band}" for each in cutouts]
    for name, flux, cutout in zip(bands, fluxes, cutouts, strict=True):
        positive = np.where(flux > 0, flux * cutout.unit, np.nan)
        found[name] = cutout.listing.zero_point - _MAG * np.log(positive)
    found[f"{bands[0]}_10kpc"] = found[bands[0]] - 2.5 * found["log_share10"]
    rates = {name: (each[1:] - each[0]) / steps for name, each in found.items()}
    row: dict[str, float] = {}
    for name, each in found.items():
        row |= {
            name: each[0],
            f"{name}_err": math.sqrt(abs(rates[name] @ covariance @ rates[name])),
        }
    paired = [*bands, "re_arcsec", "sersic_n", "axis_ratio"]
    pairs = [(a, b) for i, a in enumerate(paired) for b in paired[i + 1 :]]
    for a, b in [*pairs, (f"{bands[0]}_10kpc", "gamma10"), ("log_share10", "gamma10")]:
        row[f"cov_{a}_{b}"] = rates[a] @ covariance @ rates[b]
    both = row["re_arcsec_err"] * row["sersic_n_err"]
    row["sersic_corr"] = row["cov_re_arcsec_sersic_n"] / both
    return row | {"sky": fit.frames[0, 0] * cutouts[0].unit}
