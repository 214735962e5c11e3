"""Particles drawn from a Dehnen model with gamma = 1.5 and r* = 1."""

import numpy as np


def dehnen(count, seed=0, truncation=np.inf):
    """Positions. The density is also multiplied by exp(-(r / truncation)^2)."""
    rng = np.random.default_rng(seed)
    within = rng.random(count) ** (2 / 3)
    radius = within / (1 - within)
    radius = radius[rng.random(count) < np.exp(-((radius / truncation) ** 2))]
    directions = rng.normal(size=(len(radius), 3))
    return directions * (radius / np.linalg.norm(directions, axis=1))[:, None]


def table(positions, velocities=None):
    columns = dict(zip("xyz", positions.T, strict=True))
    if velocities is not None:
        columns |= dict(zip(("vx", "vy", "vz"), velocities.T, strict=True))
    return columns
