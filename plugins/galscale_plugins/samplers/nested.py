"""Nested sampling with nautilus."""

import math
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import nautilus
import numpy as np

from galscale import Draws, Floats, Goal, Sampler, Target, TaskContext, effective_size, weighted_ess
from galscale_plugins import references

_LIVE_POINTS = 1000
_BATCH = 256


class Nested(Sampler):
    """Nested sampling (nautilus): searches the whole prior, and gives the evidence. Slow."""

    citations = (references.NAUTILUS,)

    def sample(self, target: Target, goal: Goal, context: TaskContext) -> Draws:
        with TemporaryDirectory() as folder:
            file = Path(folder) / "nautilus.h5"
            sampler = _start(target, context, file)
            wanted = float(goal.ess)
            while True:
                finished = sampler.run(
                    n_eff=wanted,
                    n_like_max=sampler.n_like + 8 * sampler.n_batch,
                    discard_exploration=True,
                )
                if finished or target.calls >= goal.max_calls:
                    draws = _assess(sampler, target, goal)
                    if draws.converged or target.calls >= goal.max_calls:
                        return draws
                    wanted = 1.05 * sampler.n_eff
                if sampler.explored:
                    context.advance("nested sampling", sampler.n_eff / wanted)
                else:
                    context.advance("exploring the prior", 1 - sampler.f_live)
                context.checkpoint.offer("nested", partial(_snapshot, sampler, file))


def _start(target: Target, context: TaskContext, file: Path) -> Any:
    saved = context.checkpoint.load("nested")
    if saved:
        file.write_bytes(saved["hdf5"].tobytes())
    sampler = nautilus.Sampler(
        np.copy,
        lambda unit: target.log_likelihood(_values(target, unit)),
        n_dim=max(target.dimension, 2),  # nautilus needs two; the likelihood ignores a spare one
        n_live=_LIVE_POINTS,
        n_networks=0,
        # In many dimensions the defaults spend their time on bookkeeping and on empty margins.
        n_batch=_BATCH * math.ceil(target.dimension / 8),
        n_like_new_bound=30 * _LIVE_POINTS,
        enlarge_per_dim=1.1 ** min(8 / target.dimension, 1),
        vectorized=True,
        seed=int(context.rng("nested").integers(2**32)),
        filepath=file if saved else None,
    )
    sampler.filepath = None  # its own checkpoints are written in place, and a kill can tear them
    target.calls = int(sampler.n_like)
    return sampler


def _values(target: Target, unit: Floats) -> Floats:
    return target.from_unit(unit[:, : target.dimension].clip(1e-16, 1 - 1e-16))


def _snapshot(sampler: Any, file: Path) -> Mapping[str, Any]:
    sampler.write(file, overwrite=True)
    return {"hdf5": np.fromfile(file, np.uint8)}


def _assess(sampler: Any, target: Target, goal: Goal) -> Draws:
    if sampler.explored and not sampler.shell_n.all():  # stopped before every shell was redrawn
        sampler.discard_exploration = False
    unit, log_weights, _ = sampler.posterior()
    values, weights = _values(target, unit), np.exp(log_weights - log_weights.max())
    ess = weighted_ess(values, weights)
    reached = ess[target.primary].min()
    verdict = (
        f"The search of the prior {'finished' if sampler.explored else 'did not finish'}, and "
        f"its draws are worth {reached:,.0f} independent ones of the {goal.ess:,} wanted."
    )
    return Draws(
        values[None],
        ess,
        converged=bool(sampler.explored and reached >= goal.ess),
        method="nested sampling",
        verdict=verdict,
        weights=weights,
        log_evidence=(float(sampler.log_z), 1 / math.sqrt(effective_size(weights))),
    )
