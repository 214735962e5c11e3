"""A cheap likelihood in place of a costly one, where the two can be shown to agree."""

import numpy as np

from galscale import Floats, PopulationModel, Target, effective_size
from galscale_plugins.samplers.product import Product
from galscale_plugins.samplers.proposal import Proposal

_FITTED, _HELD_OUT = 192, 192
TOLERANCE = 0.01
"""An rms error in ln L that shifts no mean by more than this many posterior sd."""


class Surrogate(Target):
    """A model's `approximation`, plus a polynomial that takes up what it misses."""

    def __init__(self, exact: Target, approximation: PopulationModel, threads: int) -> None:
        super().__init__(approximation, exact.priors, threads)
        self._exact = exact
        self._centre, self._scale = np.zeros(self.dimension), np.ones(self.dimension)
        self._coefficients: Floats | None = None

    def log_posterior(self, z: Floats) -> Floats:
        rough = super().log_posterior(z)
        return rough if self._coefficients is None else rough + self._terms(z) @ self._coefficients

    def _terms(self, z: Floats) -> Floats:
        """Linear in every parameter, and up to cubic in the primary ones."""
        u = ((z - self._centre) / self._scale).clip(-8, 8)
        main = u[:, self.primary]
        first, second = np.triu_indices(main.shape[1])
        return np.column_stack([np.ones(len(z)), u, main[:, first] * main[:, second], main**3])

    def calibrate(self, proposal: Proposal | Product, rng: np.random.Generator) -> float:
        """Fit the polynomial, and return the rms error in ln L at draws that it has not seen."""
        z = proposal.draw(_FITTED + _HELD_OUT, rng)
        rough, exact = super().log_posterior(z), self._exact.log_posterior(z)
        self.calls += len(z)
        if not np.isfinite([rough, exact]).all():
            return np.inf
        log_weights = exact - proposal.log_density(z)
        weights = np.exp(log_weights - log_weights.max())
        fitted, held_out = slice(_FITTED), slice(_FITTED, None)
        if effective_size(weights[held_out] + 1e-100) < 20:
            return np.inf
        self._centre, self._scale = z.mean(axis=0), z.std(axis=0)
        terms, missed, root = self._terms(z), exact - rough, np.sqrt(weights[fitted])
        solution = np.linalg.lstsq(terms[fitted] * root[:, None], missed[fitted] * root)[0]
        self._coefficients = solution
        left = (missed - terms @ solution)[held_out]
        return float(np.sqrt(np.average(left**2, weights=weights[held_out] + 1e-100)))
