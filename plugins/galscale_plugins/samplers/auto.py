"""The default sampler."""

from dataclasses import replace

from galscale import Draws, Goal, Sampler, Target, TaskContext
from galscale_plugins.samplers.importance import importance_sample, learn_proposal


class Auto(Sampler):
    """Importance sampling around the peaks, with evidence; emcee if its checks fail."""

    def sample(self, target: Target, goal: Goal, context: TaskContext) -> Draws:
        proposal = learn_proposal(target, goal, context)
        quick, proposal = importance_sample(target, proposal, goal, context)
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
