"""One model through one sampler, to a summarised posterior."""

import json
import math
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import xarray as xr

from galscale.arrays import Floats, resample, weighted_quantiles, weighted_sd
from galscale.config import FitConfig
from galscale.interfaces import PopulationModel, Sampler
from galscale.limits import require_memory
from galscale.sampling import Draws, Goal
from galscale.target import Target
from galscale.tasks import TaskContext
from galscale.weighting import with_sandwich_widths

_QUANTILES = {"median": 0.5, "q16": 0.158655, "q84": 0.841345}


def fit_model(
    model: PopulationModel,
    sampler: Sampler,
    config: FitConfig,
    context: TaskContext,
    sandwich: bool = True,
) -> xr.Dataset:
    """Equally weighted draws of every parameter, with their summary as a JSON attribute.

    With `sandwich`, a fit with uneven weights gets errors that allow for them.
    """
    target = Target(model, config.priors, context.threads)
    needed = 50 * target.dimension * min(config.max_calls, 2 * config.ess)
    require_memory(needed, f"ess = {config.ess:,}", "Lower it")
    draws = sampler.sample(target, Goal(config.ess, config.max_calls), context)
    if draws.log_evidence is not None:
        value, error = draws.log_evidence
        share, doubt = target.allowed_share(context.rng("allowed"))
        draws = replace(draws, log_evidence=(value - share, math.hypot(error, doubt)))
    if sandwich and "weight" in model.data and np.ptp(model.data["weight"].values) > 0:
        draws = with_sandwich_widths(draws, target, model.data["weight"].values)
    values, weights = draws.flat()
    chains = draws.values
    if draws.weights is not None:
        size = min(len(values), max(3 * int(draws.ess.max()), 1000))
        chains = values[resample(weights, size, context.rng("resample"))][None]
    theta = target.with_fixed(chains.reshape(-1, target.dimension)).reshape(*chains.shape[:2], -1)
    return xr.Dataset(
        {name: (("chain", "draw"), theta[..., i]) for i, name in enumerate(target.priors)},
        coords={"chain": np.arange(len(theta)), "draw": np.arange(theta.shape[1])},
        attrs={"summary": json.dumps(_summary(draws, target), allow_nan=False)},
    )


def _summary(draws: Draws, target: Target) -> dict[str, Any]:
    values, weights = draws.flat()
    described = {
        name: dict.fromkeys(_QUANTILES, prior.bounds[0]) | {"sd": 0.0, "ess": 0}
        for name, prior in target.priors.items()
    }
    for name, column, ess in zip(target.names, values.T, draws.ess, strict=True):
        quantiles = weighted_quantiles(column, weights, list(_QUANTILES.values())).tolist()
        described[name] = dict(zip(_QUANTILES, quantiles, strict=True))
        described[name] |= {"sd": weighted_sd(column, weights), "ess": int(ess)}
    nuisance = target.model.nuisance
    evidence = draws.log_evidence
    known = evidence is not None and all(map(math.isfinite, evidence))
    return {
        "n_used": target.model.data.sizes["galaxy"],
        "converged": draws.converged,
        "parameters": {name: each for name, each in described.items() if name not in nuisance},
        "log_evidence": {"value": evidence[0], "error": evidence[1]}
        if evidence and known
        else None,
        "basis": target.model.basis(),
        "nuisance": {name: described[name] for name in nuisance},
        "priors": {name: str(prior) for name, prior in target.priors.items()},
        "prior_flags": dict(_prior_flags(values, weights, target)),
        "sampling": {
            "method": draws.method,
            "verdict": draws.verdict,
            "likelihood_calls": target.calls,
            **{key: value for key, value in draws.diagnostics.items() if math.isfinite(value)},
        },
    }


def _prior_flags(values: Floats, weights: Floats, target: Target) -> Iterator[tuple[str, str]]:
    """The primary parameters whose posterior is pressed against, or set by, their prior."""
    for index in target.primary:
        name, column = target.names[index], values[:, index]
        prior = target.priors[name]
        low, median, high = weighted_quantiles(column, weights, [0.05, 0.5, 0.95])
        # An edge matters if it is within about 2.5 sd of the median, on that side.
        edges = [
            (edge, side, limit)
            for edge, near, side, limit in (
                (prior.bounds[0], low, "below", high),
                (prior.bounds[1], high, "above", low),
            )
            if abs(edge - median) <= 1.5 * abs(near - median)
        ]
        z = prior.to_normal(column).clip(-8, 8)
        if edges and edges[-1][0] in target.model.support.get(name, ()):
            edge, side, limit = edges[-1]
            yield name, (
                f"{name} is pressed against {edge:g}, the edge of its prior and of what is "
                f"possible. Quote a limit: it is {side} {limit:.3g} with 95% probability."
            )  # fmt: skip
        elif edges:
            yield name, (
                f"{name} is pressed against the edge of its prior at {edges[-1][0]:g}, so the "
                f"result depends on that edge. Widen priors.{name}, now {prior}."
            )  # fmt: skip
        elif math.isinf(prior.bounds[1]) and abs(np.average(z, weights=weights)) > 3:
            yield name, f"{name} is pressed into the far tail of its prior, {prior}: they disagree."
        elif weighted_sd(z, weights) > 0.8:
            yield name, f"{name} is set mostly by its prior, {prior}, not by the data."
