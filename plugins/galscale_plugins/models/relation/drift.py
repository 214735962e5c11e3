"""How a population's true x moves with redshift.

Errors pull each x towards its population's mean. If that mean changes with redshift and the model
does not know, the changing pull reads as evolution of the relation.

A fixed shift, the least that the data demand, takes out most of the change. A fitted tilt of the
comb's weights carries the rest, and its uncertainty.
"""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from galscale import Floats
from galscale_plugins.models.relation.data import Galaxies

_MOST_GALAXIES = 400
_TOLERATED = 1.0
"""The trend, in standard deviations, that is left to the tilt."""


@dataclass(frozen=True)
class Drift:
    centre: float
    spread: float
    """The mean and sd of the epochs."""
    rate: float
    """The shift in x for one `spread`."""

    @classmethod
    def of(cls, galaxies: Galaxies) -> Self:
        if not np.ptp(galaxies.epoch):
            return cls(0, math.inf, 0)
        still = cls(float(galaxies.epoch.mean()), float(galaxies.epoch.std()), 0)
        order = np.lexsort((galaxies.x, galaxies.epoch))
        some = galaxies[order[:: 1 + len(order) // _MOST_GALAXIES]]
        trend = _trend(some)
        if abs(trend) <= _TOLERATED:
            return still
        low, high = 0.0, math.copysign(galaxies.x.std(), trend)
        for _ in range(7):
            trial = replace(still, rate=(low + high) / 2)
            if _trend(trial.removed(some)) * math.copysign(1, trend) > _TOLERATED:
                low = trial.rate
            else:
                high = trial.rate
        return replace(still, rate=low)

    def age(self, galaxies: Galaxies) -> Floats:
        """The epoch in standard deviations from the mean."""
        return (galaxies.epoch - self.centre) / self.spread

    def removed(self, galaxies: Galaxies) -> Galaxies:
        """The galaxies and their limits, moved to the mean epoch."""
        if not self.rate:
            return galaxies
        shift = self.rate * self.age(galaxies)
        x, x_min, x_max = galaxies.x - shift, galaxies.x_min - shift, galaxies.x_max - shift
        return replace(galaxies, x=x, x_min=x_min, x_max=x_max)


def _trend(galaxies: Galaxies) -> float:
    """Kendall's statistic of x against epoch, in sd, over pairs that could have swapped their x.

    Limits that change with redshift therefore give no trend (Efron & Petrosian 1992).
    """
    x, epoch = galaxies.x, galaxies.epoch
    within = (x[:, None] >= galaxies.x_min) & (x[:, None] <= galaxies.x_max)
    signs = np.sign((x[:, None] - x) * (epoch[:, None] - epoch)) * (within & within.T)
    each = signs.sum(axis=1)
    return float(each.sum() / math.sqrt(4 * len(x) * each.var() + 2 * np.abs(signs).sum() + 1))
