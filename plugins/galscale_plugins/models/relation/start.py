"""Default priors for any form of relation, and the rough fit from which a sampler starts."""

import math
from collections.abc import Iterator, Mapping

import numpy as np

from galscale import Floats, InputError, LogUniform, Prior, Uniform, weighted_sd
from galscale_plugins.models.relation.data import Galaxies
from galscale_plugins.models.relation.form import Form
from galscale_plugins.models.relation.line import default_priors, rough_lines, round_up

_MOST_GALAXIES = 2000
_PRIOR_DRAWS = 300
_RIVAL = 12
"""Rough fits within this much in ln L of the best may be peaks too."""


def priors_and_guesses(
    form: Form, galaxies: Galaxies, pivot: float
) -> tuple[dict[str, Prior], list[dict[str, float]]]:
    """What a guess leaves out is zero."""
    line = default_priors(galaxies, pivot)
    if not form.extras():
        return line, rough_lines(galaxies, pivot)
    priors = _mean_priors(form, galaxies, line)
    some = galaxies[np.argsort(galaxies.x)[:: 1 + len(galaxies) // _MOST_GALAXIES]]
    fits = _rough_fits(form, priors | {k: line[k] for k in line.keys() & {"zeta"}}, some, pivot)
    y, y_err = galaxies.rough_y()
    height, noise = weighted_sd(y, galaxies.weight), fits[0][1]
    priors["scatter"] = line["scatter"]
    guess = {"scatter": math.sqrt(max(noise**2 - float(np.median(y_err)) ** 2, noise**2 / 9))}
    if form.scatter_trend:
        priors["scatter_slope"] = _within(1.5 / galaxies.spread())
    if form.outliers != "none":
        # Any narrower, and the outliers could pass for the scatter.
        least = 2 * noise if form.outliers == "tails" else max(2 * noise, height / 2)
        most = max(10 * least, float(np.ptp(y)))
        priors["outlier_fraction"] = Uniform(0, 0.5)
        priors["outlier_scatter"] = LogUniform(round_up(least), round_up(most))
        guess |= {"outlier_fraction": 0.05, "outlier_scatter": 2 * least}
    if form.outliers == "background":
        low, high = (float(f"{each:.6g}") for each in (y.min() - height, y.max() + height))
        priors["outlier_mean"], guess["outlier_mean"] = Uniform(low, high), float(y.mean())
    if "zeta" in line:
        rates = (line["eta"].bounds[1] * ratio for ratio in _steepness(galaxies))
        etas = dict(zip(form.named("eta"), map(_within, rates), strict=True))
        priors |= {"zeta": line["zeta"], **etas, "xi": line["xi"]}
    return priors, [values | guess for values, _ in fits]


def _within(reach: float) -> Uniform:
    return Uniform(-round_up(reach), round_up(reach))


def _steepness(galaxies: Galaxies) -> Floats:
    """How much steeper each predictor's slope may be than that of x alone."""
    covariance = np.atleast_2d(np.cov(galaxies.values()[:, :-1].T))
    return np.asarray(np.sqrt(covariance[0, 0] * np.diag(np.linalg.inv(covariance))))


def _mean_priors(form: Form, galaxies: Galaxies, line: Mapping[str, Prior]) -> dict[str, Prior]:
    steepest = line["slope"].bounds[1] * _steepness(galaxies)
    slopes = dict(zip(form.named("slope"), map(_within, steepest), strict=True))
    first, *others = slopes
    if callable(form.mean):
        if missing := [name for name in form.mean_parameters if name not in form.priors]:
            raise InputError(
                f"Each parameter of the mean function needs a prior, and {missing[0]!r} has "
                f"none. Add it, as in priors={{{missing[0]!r}: 'uniform(0, 1)'}}."
            )
        own = {name: form.priors[name] for name in form.mean_parameters}
        return own | {name: slopes[name] for name in others}
    priors: dict[str, Prior] = {"intercept": line["intercept"], **slopes}
    if others:
        low, high = line["intercept"].bounds
        more = round_up(
            steepest[1:] @ np.abs(galaxies.others.mean(axis=0) - form.pivots) + high - low
        )
        priors["intercept"] = Uniform(
            *(float(f"{each:.12g}") for each in (low - more, high + more))
        )
    if form.mean == "quadratic":
        priors["curvature"] = _within(steepest[0] / galaxies.spread() / 2)
    if form.mean == "broken":
        # A break needs galaxies on both sides of it.
        end = min(max(0.03, 4 / len(galaxies)), 0.3)
        low, high = (float(f"{each:.6g}") for each in np.quantile(galaxies.x, [end, 1 - end]))
        priors |= {"x_break": Uniform(low, high), "slope_above": slopes[first]}
    return priors


def _rough_fits(
    form: Form, priors: Mapping[str, Prior], galaxies: Galaxies, pivot: float
) -> list[tuple[dict[str, float], float]]:
    """Robust least squares on the observed values, with the sd about each fit; the best first."""
    from scipy.optimize import least_squares  # slow to import, and a straight line does without

    y, rows = galaxies.rough_y()[0], [form.rows.index(name) for name in priors]

    def residuals(z: Floats) -> Floats:
        line = np.zeros((len(form.rows), 1))
        line[rows, 0] = [each.from_normal(v) for each, v in zip(priors.values(), z, strict=True)]
        mean = form.expected(line, galaxies.x, galaxies.others, galaxies.line_epoch, pivot)[0]
        return np.asarray(np.nan_to_num((y - mean) / y.std(), nan=1e3).clip(-1e6, 1e6))

    def robust_sd(z: Floats) -> float:
        return max(1.4826 * float(np.median(np.abs(residuals(z)))), 1e-6)

    if callable(form.mean):
        _check_function(form, priors, galaxies.x, pivot)
        z = np.random.default_rng(0).normal(size=(_PRIOR_DRAWS, len(priors)))
        starts = z[np.argsort(list(map(robust_sd, z)))[:5]]
    else:
        starts = np.array(list(_flat_starts(list(priors))))
    found = []
    for z in starts:
        for _ in range(2):  # the second time, at the scale of the real residuals
            z = least_squares(residuals, z, bounds=(-5, 5), loss="soft_l1", f_scale=robust_sd(z)).x
        found.append((len(y) * math.log(np.abs(residuals(z)).mean() + 1e-12), z))
    found.sort(key=lambda each: each[0])
    kept: list[Floats] = []
    for misfit, z in found:
        if misfit < found[0][0] + _RIVAL and all(np.abs(z - each).max() > 0.3 for each in kept):
            kept.append(z)
    values = (zip(priors.items(), z, strict=True) for z in kept)
    guesses = [{name: float(p.from_normal(v)) for (name, p), v in each} for each in values]
    return [(guess, robust_sd(z) * float(y.std())) for guess, z in zip(guesses, kept, strict=True)]


def _flat_starts(names: list[str]) -> Iterator[list[float]]:
    for place in (-1.3, -0.5, 0.2, 1.0) if "x_break" in names else (0.0,):
        yield [place * (name == "x_break") for name in names]


def _check_function(form: Form, priors: Mapping[str, Prior], x: Floats, pivot: float) -> None:
    line = np.zeros((len(form.rows), 2))
    for name, prior in priors.items():
        line[form.rows.index(name)] = prior.from_normal(np.zeros(2))
    try:
        finite = np.isfinite(form.curve(line, x[:, None], pivot)).all(axis=1)
    except (TypeError, ValueError) as error:
        raise InputError(
            f"The mean function failed ({error}). It must take NumPy arrays that broadcast "
            "against each other: use np.where in place of if, and np.log in place of math.log."
        ) from error
    if not finite.all():
        raise InputError(
            f"The mean function is not finite at x = {x[finite.argmin()]:g}, with each parameter "
            "in the middle of its prior."
        )
