"""A mixture that imitates a posterior, is easy to draw from, and has heavier tails."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Self

import numpy as np
from scipy.special import softmax

from galscale import Floats, effective_size
from galscale_plugins.samplers.peaks import Peak

# Each component is a near-Gaussian core and a wide guard. Both are products of Student's t along
# the principal axes, since a posterior's long tails tend to run along one of them at a time.
_SHARES, _FREEDOM = np.array([0.9, 0.1]), np.array([30.0, 3.0])
_POINTS_FOR_A_SPLIT = 2000


@dataclass(frozen=True)
class Proposal:
    shares: Floats
    means: Floats
    axes: Floats
    """The scale matrix of component k is `axes[k] @ axes[k].T`."""

    @classmethod
    def around(cls, peaks: Sequence[Peak]) -> Self:
        # A Gaussian can misjudge a peak's mass, so none starts with a negligible share.
        shares = 0.8 * softmax([peak.log_mass for peak in peaks]) + 0.2 / len(peaks)
        return cls(shares, np.array([p.position for p in peaks]), np.array([p.axes for p in peaks]))

    def state(self, tag: str = "") -> dict[str, Floats]:
        """For a checkpoint."""
        return {name + tag: each for name, each in vars(self).items()}

    @classmethod
    def restored(cls, state: Mapping[str, Floats], tag: str = "") -> Self:
        return cls(*(state[each.name + tag] for each in fields(cls)))

    def draw(self, size: int, rng: np.random.Generator) -> Floats:
        component = rng.choice(len(self.shares), size, p=self.shares)
        part = rng.choice(2, size, p=_SHARES)
        z = rng.standard_t(_FREEDOM[part, None], (size, self.means.shape[1]))
        for k, (mean, axes) in enumerate(zip(self.means, self.axes, strict=True)):
            z[component == k] = mean + z[component == k] @ axes.T
        return z

    def log_density(self, z: Floats) -> Floats:
        parts = []
        for white, scale in zip(self._whitened(z), self._log_scales(), strict=True):
            squares = np.square(white, out=white)
            for share, nu in zip(_SHARES, _FREEDOM, strict=True):
                peak = math.lgamma((nu + 1) / 2) - math.lgamma(nu / 2) + nu / 2 * math.log(nu)
                fall = (nu + 1) / 2 * np.log(squares + nu).sum(axis=0)
                height = math.log(share) + len(white) * (peak - math.log(math.pi) / 2)
                parts.append(height + scale - fall)
        highest = np.max(parts, axis=0)
        return np.asarray(highest + np.log(np.exp(parts - highest).sum(axis=0)))

    def _whitened(self, z: Floats) -> Iterator[Floats]:
        """For each component, the offsets along its axes, with a column for each point."""
        columns = np.ascontiguousarray(z.T)
        for mean, inverse in zip(self.means, np.linalg.inv(self.axes), strict=True):
            yield inverse @ (columns - mean[:, None])

    def _log_scales(self) -> Floats:
        return np.asarray(np.log(self.shares) - np.linalg.slogdet(self.axes)[1])

    def refitted(self, z: Floats, weights: Floats, components: int) -> "Proposal":
        """The mixture that fits weighted points, by expectation-maximisation from this one."""
        count = effective_size(weights)
        weights = weights / weights.sum()
        matter = weights > 1e-3 / len(weights)
        z, weights = np.asfortranarray(z[matter]), weights[matter]
        mixture = self._updated(z, weights, count)
        while len(mixture.shares) < components:
            before = len(mixture.shares)
            mixture = mixture._split(z, weights)
            for _ in range(6):
                mixture = mixture._updated(z, weights, count)
            if len(mixture.shares) <= before:
                break
        return mixture

    def guarded(self) -> "Proposal":
        """With a faint component that spans all the others, to find what lies beyond them."""
        if len(self.shares) == 1:
            return self
        centre = self.shares @ self.means
        spans = np.concatenate([self.axes, (self.means - centre)[:, :, None]], axis=2)
        axes = _principal_axes(np.einsum("k,kij,klj->il", self.shares, spans, spans))
        return Proposal(
            np.append(0.88 * self.shares, 0.12),
            np.vstack([self.means, centre]),
            np.concatenate([self.axes, [axes * (1 + 2 / len(centre))]]),
        )

    def _memberships(self, z: Floats, weights: Floats) -> Floats:
        squares = np.array([np.einsum("ij,ij->j", white, white) for white in self._whitened(z)])
        return np.asarray(softmax(self._log_scales()[:, None] - squares / 2, axis=0) * weights)

    def _updated(self, z: Floats, weights: Floats, count: float) -> "Proposal":
        memberships = self._memberships(z, weights)
        alive = memberships.sum(axis=1) > 1e-4
        shares = memberships[alive].sum(axis=1)
        means = memberships[alive] @ z / shares[:, None]
        axes = []
        for member, mean, old in zip(memberships[alive], means, self.axes[alive], strict=True):
            # A few points cannot fix a covariance, so the old one counts as some more.
            rows, inertia = (z - mean) * np.sqrt(member)[:, None], (z.shape[1] + 2) / count
            spread = rows.T @ rows + inertia * old @ old.T
            axes.append(_principal_axes(spread / (member.sum() + inertia)))
        return Proposal(shares / shares.sum(), means, np.array(axes))

    def _split(self, z: Floats, weights: Floats) -> "Proposal":
        """Halve the most lopsided component, along the direction in which it is lopsided."""
        memberships = self._memberships(z, weights)
        leans = []
        for member, white in zip(memberships, self._whitened(z), strict=True):
            heaviest = np.argsort(member)[-_POINTS_FOR_A_SPLIT:]
            share, near = member[heaviest], white[:, heaviest]
            third = np.hstack([(near * (share * row)) @ near.T for row in near])
            directions, sizes, _ = np.linalg.svd(third, full_matrices=False)
            leans.append((sizes[0], directions[:, 0]))
        k = max(range(len(leans)), key=lambda index: leans[index][0])
        direction = leans[k][1]
        offset = 0.7 * self.axes[k] @ direction
        narrower = self.axes[k] - 0.3 * np.outer(self.axes[k] @ direction, direction)
        return Proposal(
            np.append(np.delete(self.shares, k), [self.shares[k] / 2] * 2),
            np.vstack(
                [np.delete(self.means, k, 0), self.means[k] + offset, self.means[k] - offset]
            ),
            np.concatenate([np.delete(self.axes, k, 0), [narrower, narrower]]),
        )


def _principal_axes(covariance: Floats) -> Floats:
    variances, directions = np.linalg.eigh(covariance)
    return np.asarray(directions * np.sqrt(np.maximum(variances, 1e-15 * variances[-1])))
