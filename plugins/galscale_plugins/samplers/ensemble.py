"""emcee's ensemble of walkers, run until it has converged."""

import math
from collections.abc import Mapping
from typing import Any

import emcee
import numpy as np
from arviz_stats.base import array_stats

from galscale import Draws, Floats, Goal, Sampler, Target, TaskContext
from galscale_plugins import references
from galscale_plugins.samplers.peaks import find_peaks
from galscale_plugins.samplers.product import Product
from galscale_plugins.samplers.proposal import Proposal

_THIN = 10
_STEPS_PER_LEG = 200
_PRIMARY_RHAT, _NUISANCE_RHAT = 1.01, 1.05


class Ensemble(Sampler):
    """Markov chains by differential evolution (emcee). Gives no evidence."""

    citations = (references.EMCEE,)

    def sample(self, target: Target, goal: Goal, context: TaskContext) -> Draws:
        return run_walkers(target, Proposal.around(find_peaks(target, context)), goal, context)


def run_walkers(
    target: Target, start: Proposal | Product, goal: Goal, context: TaskContext
) -> Draws:
    """Walk in legs, each seeded by its number, so that a resumed run repeats an unbroken one."""
    walkers = 64 * math.ceil(target.dimension / 16)
    # A jump by the whole difference between two walkers can cross from one peak to another.
    moves = [(emcee.moves.DEMove(), 0.9), (emcee.moves.DEMove(gamma0=1.0), 0.1)]
    sampler = emcee.EnsembleSampler(
        walkers, target.dimension, target.log_posterior, moves=moves, vectorize=True
    )
    saved = context.checkpoint.load("emcee") or _first_state(target, start, walkers, context)
    chain, heights = list(saved["chain"]), saved["heights"]
    next_check, target.calls = int(saved["next_check"]), int(saved["calls"])
    reached = 0.0

    def snapshot() -> Mapping[str, Any]:
        return {"chain": chain, "heights": heights, "next_check": next_check, "calls": target.calls}

    while True:
        seeded = np.random.RandomState(context.rng("leg", len(chain)).integers(2**32))
        state = emcee.State(chain[-1], log_prob=heights, random_state=seeded.get_state())
        steps = sampler.sample(
            state, iterations=_STEPS_PER_LEG, store=False, skip_initial_state_check=True
        )
        for step, state in enumerate(steps, 1):
            if step % _THIN == 0:
                chain.append(state.coords.copy())
        heights = state.log_prob
        exhausted = target.calls >= goal.max_calls
        if len(chain) >= next_check or exhausted:
            draws = _assess(np.array(chain), target, goal)
            if draws.converged or exhausted:
                return draws
            reached = draws.ess[target.primary].min()
            next_check = int(len(chain) * np.clip(goal.ess / reached, 1.2, 2))
        context.advance("running emcee", min(reached / goal.ess, 0.99))
        context.checkpoint.offer("emcee", snapshot)


def _first_state(
    target: Target, start: Proposal | Product, walkers: int, context: TaskContext
) -> dict[str, Any]:
    """Walkers spread like the posterior itself, so that none begins stranded."""
    rng = context.rng("walkers")
    z = start.draw(16 * walkers, rng)
    heights = target.log_posterior(z)
    order = np.argsort(start.log_density(z) - heights - rng.gumbel(size=len(z)))[:walkers]
    first = {"chain": z[order][None], "heights": heights[order]}
    return first | {"next_check": 100, "calls": target.calls}


def _assess(chain: Floats, target: Target, goal: Goal) -> Draws:
    values = target.from_normal(chain[len(chain) // 4 :]).transpose(1, 0, 2)
    series = values.transpose(2, 0, 1)
    with np.errstate(all="ignore"):  # walkers that never move have no variance
        ess = np.nan_to_num(array_stats.ess(series, method="bulk"), nan=1.0)
        rhat = np.nan_to_num(array_stats.rhat(series), nan=math.inf, posinf=math.inf)
    reached, worst = ess[target.primary].min(), rhat[target.primary].max()
    agree = worst <= _PRIMARY_RHAT and rhat.max() <= _NUISANCE_RHAT
    verdict = (
        f"{len(values)} walkers took {_THIN * (len(chain) - 1):,} steps each, worth "
        f"{reached:,.0f} independent draws of the {goal.ess:,} wanted. They "
        f"{'agree' if agree else 'still disagree'} with each other (R-hat = {worst:.3f}, and "
        f"{rhat.max():.3f} with nuisance parameters; up to {_PRIMARY_RHAT} and {_NUISANCE_RHAT} "
        "is sound)."
    )
    converged = bool(agree and reached >= goal.ess)
    return Draws(values, ess, converged, "emcee", verdict, diagnostics={"rhat": float(worst)})
