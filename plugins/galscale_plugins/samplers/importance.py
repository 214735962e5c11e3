"""Adaptive importance sampling: learn a proposal, freeze it, and draw until there is enough."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.special import logsumexp

from galscale import (
    Checkpoint,
    Draws,
    Floats,
    Goal,
    Target,
    TaskContext,
    effective_size,
    weighted_ess,
)
from galscale_plugins.samplers.pareto import TRUSTED_K, pareto_smoothed
from galscale_plugins.samplers.peaks import Peak, find_peaks
from galscale_plugins.samplers.product import Product, blocks_of, slices_through
from galscale_plugins.samplers.proposal import Proposal

_BATCH = 1024
_PILOT = 128
_ROUNDS = 12
_MOST_COMPONENTS = 16
_GOOD_EFFICIENCY = 0.45
_POOR_EFFICIENCY = (0.25, 0.15, 0.08, 0.04, 0.005)
"""Effective draws per draw below which each attempt is given up."""


def _relative(log_weights: Floats) -> Floats:
    if not np.isfinite(log_weights).any():
        return np.eye(1, len(log_weights)).ravel()
    return np.asarray(np.exp(log_weights - log_weights.max()))


def _improved(proposal: Proposal, z: Floats, heights: Floats, drawn_from: Floats) -> Proposal:
    """A mixture fitted to a flattened posterior, so that it reaches further than the real one."""
    flattening = 1 / (1 + 1.5 / z.shape[1])
    weights = _relative(flattening * heights - drawn_from)
    # Capping the largest weights steadies the fit while the proposal is still poor.
    weights = np.minimum(weights, weights.mean() * math.sqrt(len(weights)))
    affordable = int(effective_size(weights) / (30 * z.shape[1]))
    return proposal.refitted(z, weights, min(affordable, _MOST_COMPONENTS))


def learn_proposal(target: Target, goal: Goal, context: TaskContext) -> Proposal | Product:
    if stored := context.checkpoint.load("proposal"):
        target.calls = int(stored["calls"])
        return Proposal.restored(stored)
    peaks = find_peaks(target, context)
    if len(peaks) > 1 or len(blocks_of(target)) < 2:
        return _learn_mixture(target, peaks, goal, context)
    slices, factors = slices_through(peaks[0], target, context.threads), []
    for number, each in enumerate(slices):
        own = replace(context, name=f"{context.name} block {number}", checkpoint=Checkpoint())
        factors.append(_learn_mixture(each, [each.peak], goal, own))
    return Product(peaks[0], slices, factors)


def _good_as_it_is(proposal: Proposal, target: Target, rng: np.random.Generator) -> bool:
    z = proposal.draw(_PILOT, rng)
    weights = _relative(target.log_posterior(z) - proposal.log_density(z))
    return effective_size(weights) > 0.65 * _PILOT


def _learn_mixture(
    target: Target, peaks: Sequence[Peak], goal: Goal, context: TaskContext
) -> Proposal:
    """Start from the peaks, and refit to the weighted draws for as long as that pays."""
    proposal = Proposal.around(peaks)
    if goal.ess <= _BATCH and _good_as_it_is(proposal.guarded(), target, context.rng("pilot")):
        return proposal  # learning would cost as much as the draws
    tried: list[Proposal] = []
    z, heights, worst = np.empty((0, target.dimension)), np.empty(0), 1.0
    drawn_from = np.empty(0)
    for number in range(_ROUNDS):
        context.advance("learning the posterior's shape", number / _ROUNDS)
        tried.append(proposal.guarded())
        new = tried[-1].draw(_BATCH, context.rng("learn", number))
        new_heights = target.log_posterior(new)
        densities = [each.log_density(new) for each in tried]
        weights, _ = pareto_smoothed(_relative(new_heights - densities[-1]))
        worst = min(worst, effective_size(weights) / _BATCH)
        if worst > _GOOD_EFFICIENCY:
            proposal = proposal.refitted(new, weights, components=1)
            break
        # Every draw so far counts, weighted against the average of the proposals tried.
        earlier = np.logaddexp(drawn_from, tried[-1].log_density(z))
        drawn_from = np.concatenate([earlier, np.logaddexp.reduce(densities)])
        z, heights = np.concatenate([z, new]), np.concatenate([heights, new_heights])
        proposal = _improved(proposal, z, heights, drawn_from)
        # The less the posterior resembles its peaks, the more rounds it takes to trace.
        if number + 1 >= 1.2 / worst or target.calls >= goal.max_calls:
            break
    context.checkpoint.offer("proposal", lambda: proposal.state() | {"calls": target.calls})
    return proposal


def importance_sample(
    target: Target, proposal: Proposal | Product, goal: Goal, context: TaskContext
) -> tuple[Draws, Proposal | Product]:
    """Draws from one frozen proposal, which keeps the evidence unbiased, and that proposal.

    Draws that reveal a tail which learning missed are spent on a better proposal.
    """
    empty = {"z": np.empty((0, target.dimension)), "log_weights": np.empty(0)}
    saved = context.checkpoint.load("importance")
    state = saved or {**empty, **proposal.state(), "attempt": 1, "calls": target.calls}
    target.calls = int(state["calls"])
    # The efficiencies of a product's factors multiply.
    leeway = 0.75 ** len(proposal.factors) if isinstance(proposal, Product) else 1
    while True:
        proposal = proposal.restored(state)
        guarded = proposal.guarded()
        drawn, attempt = len(state["z"]), int(state["attempt"])
        if drawn:
            draws = _assess(target.from_normal(state["z"]), state["log_weights"], target, goal)
            reached = draws.ess[target.primary].min()
            context.advance("importance sampling", reached / goal.ess)
            # Later attempts are more patient, since the alternative to the last is emcee.
            slow = (
                reached < _POOR_EFFICIENCY[attempt - 1] * leeway * drawn
                and reached < 0.6 * goal.ess
            )
            failed = drawn >= 4 * attempt * _BATCH and (slow or reached > 1.5 * goal.ess)
            last = attempt == len(_POOR_EFFICIENCY)
            if draws.converged or (failed and last) or target.calls >= goal.max_calls:
                return draws, proposal
            if failed:
                better = _after_failure(proposal, state["z"], state["log_weights"])
                state |= empty | better.state() | {"attempt": attempt + 1}
                continue
        size = _BATCH * (1 + drawn // (8 * _BATCH))
        if drawn and reached < goal.ess:  # no more than are still needed
            size = min(size, 128 * math.ceil(1 + drawn * (goal.ess / reached - 1) / 128))
        z = guarded.draw(size, context.rng("draw", attempt, drawn))
        new = {"z": z, "log_weights": target.log_posterior(z) - guarded.log_density(z)}
        state |= {key: np.concatenate([state[key], new[key]]) for key in new}
        state["calls"] = target.calls
        context.checkpoint.offer("importance", state.copy)


def _after_failure(
    proposal: Proposal | Product, z: Floats, log_weights: Floats
) -> Proposal | Product:
    if isinstance(proposal, Proposal):
        drawn_from = proposal.guarded().log_density(z)
        return _improved(proposal, z, log_weights + drawn_from, drawn_from)
    # Each block's own weights are free of the others' noise.
    factors = []
    for factor, each, u in zip(proposal.factors, proposal.slices, proposal.split(z), strict=True):
        heights, drawn_from = each.log_posterior(u), factor.guarded().log_density(u)
        good = effective_size(_relative(heights - drawn_from)) > _GOOD_EFFICIENCY * len(u)
        factors.append(factor if good else _improved(factor, u, heights, drawn_from))
    return replace(proposal, factors=factors)


def _assess(values: Floats, log_weights: Floats, target: Target, goal: Goal) -> Draws:
    raw = _relative(log_weights)
    weights, k = pareto_smoothed(raw)
    ess = weighted_ess(values, weights)
    reached = ess[target.primary].min()
    if k > TRUSTED_K:
        verdict = f"A few draws dominate the rest (Pareto k = {k:.2f}, above {TRUSTED_K})."
    elif reached < goal.ess:
        verdict = f"Only {reached:,.0f} of {goal.ess:,} effective draws were reached."
    else:
        verdict = (
            f"{len(weights):,} weighted draws are worth {reached:,.0f} independent ones, and "
            f"no few of them dominate (Pareto k = {k:.2f}; up to {TRUSTED_K} is sound)."
        )
    log_evidence = float(logsumexp(log_weights)) - math.log(len(weights))
    error = math.sqrt(max(1 / effective_size(raw) - 1 / len(weights), 0))
    return Draws(
        values[None],
        ess,
        converged=bool(k <= TRUSTED_K and reached >= goal.ess),
        method="importance sampling",
        verdict=verdict,
        weights=weights,
        log_evidence=(log_evidence, error),
        diagnostics={"pareto_k": k},
    )
