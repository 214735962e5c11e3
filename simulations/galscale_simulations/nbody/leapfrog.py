"""Kick-drift-kick, with each particle's step a power-of-two share of the longest."""

import numpy as np

from galscale import Floats, Mask, kernel
from galscale_simulations.nbody.gravity import Gravity

_TICKS = 1024
_TIDE = 0.6
"""Enough that steps shorten all the way to the centre of a softened cusp."""


def advance(
    positions: Floats, velocities: Floats, softening: Floats, gravity: Gravity, longest: float,
    steps: int, accuracy: float, shortest: Floats,
) -> Floats:  # fmt: skip
    """Move the particles in place by `steps` of the `longest`, and return their potentials.

    A particle's step is at most `accuracy` sqrt(softening / acceleration). The tide sets a
    floor under that acceleration, which vanishes at a galaxy's centre, where orbits are fastest.
    It is never under `shortest`: a change of step within a core, on each of hundreds of orbits,
    does far more harm than a longer step that stays the same.
    """
    count, tick, now, end = len(positions), longest / _TICKS, 0, steps * _TICKS
    forces, active, wanted = np.empty((count, 5)), np.ones(count, bool), np.empty(count)
    spans, due = np.zeros((2, count), np.int64)
    while True:
        gravity(positions, active, forces)
        # A step must end on a multiple of itself, so that all meet again.
        fits = 0 if now == end else now & -now if now % _TICKS else _TICKS
        _kick(velocities, forces, active, spans, wanted, fits, tick, accuracy, softening, shortest)
        if now == end:
            return forces[:, 3]
        np.add(spans, now, due, where=active)
        soonest = int(due.min())
        _drift(positions.ravel(), velocities.ravel(), tick * (soonest - now))
        now, active = soonest, due == soonest


@kernel
def _kick(
    velocities: Floats, forces: Floats, active: Mask, spans: np.ndarray, wanted: Floats, fits: int,
    tick: float, accuracy: float, softening: Floats, shortest: Floats,
) -> None:  # fmt: skip
    """End the last step of each active particle, and begin one of at most `fits` ticks."""
    for i in np.flatnonzero(active):
        square = forces[i, 0] ** 2 + forces[i, 1] ** 2 + forces[i, 2] ** 2
        rate = (square / softening[i] ** 2 + (_TIDE * forces[i, 4]) ** 2 + 1e-60) ** 0.25
        here, before, span = accuracy / tick / rate, spans[i], fits
        # Judging a step at its middle keeps it reversible. At its start, orbits would decay.
        trend = (here - wanted[i]) / before if before else 0.0
        while span > max(here + trend * span / 2, 2 * shortest[i] / tick, 1):
            span //= 2
        for axis in range(3):
            velocities[i, axis] += forces[i, axis] * tick * (before + span) / 2
        spans[i], wanted[i] = span, here


@kernel
def _drift(positions: Floats, velocities: Floats, time: float) -> None:
    for i in range(len(positions)):
        positions[i] += velocities[i] * time


def energy(masses: Floats, velocities: Floats, potentials: Floats) -> float:
    return float(masses @ (np.square(velocities).sum(axis=1) + potentials) / 2)
