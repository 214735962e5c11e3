"""Kick-drift-kick, with each particle's step a power-of-two share of the longest."""

import numpy as np

from galscale import Floats
from galscale_simulations.nbody.gravity import Gravity

_TICKS = 1024


def advance(
    positions: Floats, velocities: Floats, softening: Floats, gravity: Gravity, longest: float,
    steps: int, accuracy: float,
) -> Floats:  # fmt: skip
    """Move the particles in place by `steps` of the `longest`, and return their potentials.

    A particle's step is at most `accuracy` sqrt(softening / acceleration).
    """
    count, tick, now = len(positions), longest / _TICKS, 0
    forces, active = np.empty((count, 4)), np.ones(count, bool)
    spans, due = np.zeros((2, count), np.int64)
    while True:
        gravity(positions, active, forces)
        rows = np.flatnonzero(active)
        pull, before = forces[rows, :3], spans[rows]
        wanted = accuracy * np.sqrt(softening[rows] / np.linalg.norm(pull, axis=1).clip(1e-30))
        # A step must end on a multiple of itself, so that all meet again.
        fits = now & -now if now % _TICKS else _TICKS
        span = 2 ** np.log2((wanted / tick).clip(1, fits)).astype(np.int64) * (now < steps * _TICKS)
        velocities[rows] += pull * (tick / 2 * (before + span))[:, None]
        if now == steps * _TICKS:
            return forces[:, 3]
        spans[rows], due[rows] = span, now + span
        positions += velocities * (tick * ((soonest := int(due.min())) - now))
        now, active = soonest, due == soonest


def energy(masses: Floats, velocities: Floats, potentials: Floats) -> float:
    return float(masses @ (np.square(velocities).sum(axis=1) + potentials) / 2)
