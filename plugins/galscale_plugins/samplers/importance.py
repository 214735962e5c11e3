"""Adaptive importance sampling: learn a proposal, freeze it, and draw until there is enough."""

import math
from dataclasses import asdict

import numpy as np
from scipy.special import logsumexp

from galscale import Draws, Floats, Goal, Target, TaskContext, effective_size, weighted_ess
from galscale_plugins.samplers.pareto import TRUSTED_K, pareto_k
from galscale_plugins.samplers.peaks import find_peaks
from galscale_plugins.samplers.proposal import Proposal

_BATCH = 1024
_ROUNDS = 12
_MOST_COMPONENTS = 8
_GOOD_EFFICIENCY = 0.6
_HOPELESS_EFFICIENCY = 0.02


def _relative(log_weights: Floats) -> Floats:
    if not np.isfinite(log_weights).any():
        return np.ones(len(log_weights)) * (np.arange(len(log_weights)) == 0)
    return np.asarray(np.exp(log_weights - log_weights.max()))


def learn_proposal(target: Target, goal: Goal, context: TaskContext) -> Proposal:
    """Start from the peaks, and refit to the weighted draws for as long as that pays."""
    if stored := context.checkpoint.load("proposal"):
        target.calls = int(stored.pop("calls"))
        return Proposal(**stored)
    proposal = Proposal.around(find_peaks(target, context))
    tried: list[Proposal] = []
    z, heights = np.empty((0, target.dimension)), np.empty(0)
    for number in range(_ROUNDS):
        context.advance("learning the posterior's shape", number / _ROUNDS)
        new = proposal.draw(_BATCH, context.rng("learn", number))
        new_heights = target.log_posterior(new)
        efficiency = effective_size(_relative(new_heights - proposal.log_density(new))) / _BATCH
        tried.append(proposal)
        z, heights = np.concatenate([z, new]), np.concatenate([heights, new_heights])
        # Every draw so far counts, weighted against the average of the proposals tried.
        weights = _relative(heights - logsumexp([each.log_density(z) for each in tried], axis=0))
        # Flattening the largest weights steadies the fit while the proposal is still poor.
        weights = np.minimum(weights, weights.mean() * math.sqrt(len(weights)))
        affordable = int(effective_size(weights) / (30 * target.dimension))
        components = 1 if efficiency > _GOOD_EFFICIENCY else min(affordable, _MOST_COMPONENTS)
        proposal = proposal.refitted(z, weights, components)
        # Stop once learning has cost a good part of what the draws themselves will.
        enough = len(z) > 0.3 * goal.ess / efficiency and number >= 1
        if efficiency > _GOOD_EFFICIENCY or enough or target.calls >= goal.max_calls:
            break
    context.checkpoint.offer("proposal", lambda: asdict(proposal) | {"calls": target.calls})
    return proposal


def importance_sample(target: Target, proposal: Proposal, goal: Goal, context: TaskContext) -> Draws:
    """Weighted draws from a fixed proposal, which keeps the evidence unbiased."""
    state = context.checkpoint.load("importance") or {
        "values": np.empty((0, target.dimension)),
        "log_weights": np.empty(0),
        "calls": target.calls,
    }
    target.calls = int(state["calls"])
    while True:
        drawn = len(state["log_weights"])
        size = _BATCH
        if drawn:
            draws = _assess(state["values"], state["log_weights"], target, goal)
            reached = draws.ess[target.primary].min()
            context.advance("importance sampling", reached / goal.ess)
            patience = drawn > 8 * _BATCH and reached < _HOPELESS_EFFICIENCY * drawn
            # A large k can be chance, but not once there are three times the draws needed.
            if draws.converged or patience or reached > 3 * goal.ess or target.calls >= goal.max_calls:
                return draws
            size *= 1 + drawn // (16 * _BATCH)
        z = proposal.draw(size, context.rng("draw", drawn))
        log_weights = target.log_posterior(z) - proposal.log_density(z)
        state = {
            "values": np.concatenate([state["values"], target.from_normal(z)]),
            "log_weights": np.concatenate([state["log_weights"], log_weights]),
            "calls": target.calls,
        }
        context.checkpoint.offer("importance", state.copy)


def _assess(values: Floats, log_weights: Floats, target: Target, goal: Goal) -> Draws:
    weights = _relative(log_weights)
    ess, k = weighted_ess(values, weights), pareto_k(weights)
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
    error = math.sqrt(max(1 / effective_size(weights) - 1 / len(weights), 0))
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
