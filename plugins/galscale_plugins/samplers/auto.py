"""The default sampler."""

import math
from dataclasses import replace

from galscale import Checkpoint, Draws, Goal, Sampler, Target, TaskContext
from galscale_plugins import references
from galscale_plugins.samplers.importance import importance_sample, learn_proposal
from galscale_plugins.samplers.product import Product
from galscale_plugins.samplers.proposal import Proposal
from galscale_plugins.samplers.surrogate import TOLERANCE, Surrogate

_MISLEADING = 0.1
"""An error in an approximation's ln L beyond which even its shape is no guide."""


class Auto(Sampler):
    """Importance sampling around the peaks, with evidence; emcee if its checks fail."""

    citations = (references.PSIS, references.EMCEE + ", if it took over")

    def sample(self, target: Target, goal: Goal, context: TaskContext) -> Draws:
        quick, proposal = _quick_draws(target, goal, context)
        if quick.converged or target.calls >= goal.max_calls:
            return quick
        # emcee and arviz-stats take most of a second to import, and most fits never get here.
        from galscale_plugins.samplers.bridge import bridge_evidence
        from galscale_plugins.samplers.ensemble import run_walkers

        walked = run_walkers(target, proposal, goal, context)
        return replace(
            walked,
            verdict=f"Importance sampling was not trusted, so emcee took over. {walked.verdict}",
            log_evidence=bridge_evidence(target, walked, proposal, context),
        )


def _quick_draws(
    target: Target, goal: Goal, context: TaskContext
) -> tuple[Draws, Proposal | Product]:
    """Importance sampling, through the model's approximation if that proves close enough."""
    if (approximation := target.model.approximation()) is None:
        return importance_sample(target, learn_proposal(target, goal, context), goal, context)
    cheap = Surrogate(target, approximation, context.threads)
    proposal = learn_proposal(cheap, goal, context)
    error = cheap.calibrate(proposal.guarded(), context.rng("surrogate"))
    target.calls = cheap.calls
    if error > _MISLEADING:
        proposal = learn_proposal(target, goal, replace(context, checkpoint=Checkpoint()))
    if error > TOLERANCE:
        return importance_sample(target, proposal, goal, context)
    draws, proposal = importance_sample(cheap, proposal, goal, context)
    target.calls = cheap.calls
    assert draws.log_evidence is not None
    checked = replace(
        draws,
        verdict=f"{draws.verdict} They came from a faster form of the likelihood, which matched "
        f"the exact one to {error:.1g} in ln L.",
        log_evidence=(draws.log_evidence[0], math.hypot(draws.log_evidence[1], error)),
        diagnostics=draws.diagnostics | {"surrogate_error": error},
    )
    return checked, proposal
