"""A proposal for a posterior that splits into independent blocks, as with several surveys.

One mixture would need a component for every combination of the blocks' own.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from galscale import Floats, PopulationModel, Target
from galscale_plugins.samplers.peaks import Peak
from galscale_plugins.samplers.proposal import Proposal


class Slice(Target):
    """The posterior at `peak.position + u @ directions`, as a function of u."""

    def __init__(self, whole: Target, part: Target, peak: Peak, directions: Floats) -> None:
        self._whole, self._part = whole, part
        self._origin, self.directions = peak.position, directions
        self.dimension, self.calls = len(directions), 0
        white = np.linalg.solve(peak.axes, directions.T)
        precisions, axes = np.linalg.eigh(white.T @ white)
        self.peak = Peak(np.zeros(self.dimension), axes / np.sqrt(precisions), peak.height)

    def log_posterior(self, z: Floats) -> Floats:
        self.calls += len(z)
        self._whole.calls += len(z) * (self._part is not self._whole)
        return self._part.log_posterior(self._origin + z @ self.directions)


def blocks_of(target: Target) -> list[tuple[list[int], PopulationModel]]:
    """The positions of each part's free parameters, and its model."""
    parts = target.model.parts().items()
    free = (([i for i, n in enumerate(target.names) if n in names], m) for names, m in parts)
    return [(columns, model) for columns, model in free if columns]


def slices_through(peak: Peak, target: Target, threads: int) -> list[Slice]:
    """One along each block, and one along the shared parameters, which the blocks follow."""
    blocks, unit = blocks_of(target), np.eye(target.dimension)
    slices = [
        Slice(target, Target(model, target.priors, threads), peak, unit[columns])
        for columns, model in blocks
    ]
    if shared := sorted(set(range(len(unit))).difference(*(columns for columns, _ in blocks))):
        covariance = (peak.axes @ peak.axes.T)[shared]
        slices.append(
            Slice(target, target, peak, np.linalg.solve(covariance[:, shared], covariance))
        )
    return slices


@dataclass(frozen=True)
class Product:
    peak: Peak
    slices: Sequence[Slice]
    factors: Sequence[Proposal]

    @property
    def _directions(self) -> Floats:
        """They only shear, so they leave a density as it is."""
        return np.vstack([each.directions for each in self.slices])

    def split(self, z: Floats) -> list[Floats]:
        """The points in the coordinates of each slice."""
        offsets = (z - self.peak.position) @ np.linalg.inv(self._directions)
        return np.split(offsets, np.cumsum([each.dimension for each in self.slices[:-1]]), axis=1)

    def draw(self, size: int, rng: np.random.Generator) -> Floats:
        offsets = np.hstack([factor.draw(size, rng) for factor in self.factors])
        return np.asarray(self.peak.position + offsets @ self._directions)

    def log_density(self, z: Floats) -> Floats:
        blocks = zip(self.factors, self.split(z), strict=True)
        return np.asarray(sum(factor.log_density(block) for factor, block in blocks))

    def guarded(self) -> "Product":
        return replace(self, factors=[factor.guarded() for factor in self.factors])

    def state(self) -> dict[str, Floats]:
        return {k: v for i, f in enumerate(self.factors) for k, v in f.state(str(i)).items()}

    def restored(self, state: Mapping[str, Floats]) -> "Product":
        factors = [each.restored(state, str(i)) for i, each in enumerate(self.factors)]
        return replace(self, factors=factors)

    def refitted(self, z: Floats, weights: Floats, components: int) -> Proposal:
        return Proposal.around([self.peak]).refitted(z, weights, components)
