"""What a sampler is asked for, and what it gives back."""

from dataclasses import dataclass, field

import numpy as np

from galscale.arrays import Floats, effective_size


@dataclass(frozen=True)
class Goal:
    ess: int = 4000
    """Effective draws wanted of each primary parameter."""
    max_calls: int = 10_000_000
    """Likelihood evaluations after which the sampler gives up and reports no convergence."""


@dataclass(frozen=True)
class Draws:
    values: Floats
    """Shape (chain, draw, parameter). Independent draws form one chain."""
    ess: Floats
    """Effective draws of each parameter."""
    converged: bool
    method: str
    verdict: str
    """Why the draws can or cannot be trusted, in plain words."""
    weights: Floats | None = None
    """Importance weights of a single chain, or None for equal weights."""
    log_evidence: tuple[float, float] | None = None
    """ln Z and its standard error."""
    diagnostics: dict[str, float] = field(default_factory=dict)

    def flat(self) -> tuple[Floats, Floats]:
        """All draws as rows, and their weights."""
        rows = self.values.reshape(-1, self.values.shape[-1])
        return rows, np.ones(len(rows)) if self.weights is None else self.weights


def weighted_ess(values: Floats, weights: Floats) -> Floats:
    """Effective draws of each column of independent, weighted draws.

    This is the smaller of Kish's number and variance / (squared error of the weighted mean),
    which is lower for a parameter whose tails carry the large weights.
    """
    weights = weights / weights.sum()
    squares = (values - weights @ values) ** 2
    by_mean = (weights @ squares) / np.maximum(weights**2 @ squares, 1e-300)
    return np.asarray(np.clip(by_mean, 1, effective_size(weights)))
