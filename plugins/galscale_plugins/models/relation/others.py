"""The further predictors' true values: normal, with a mean that is linear in true x and in age."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from galscale import Floats, Normal, Prior, Uniform
from galscale_plugins.models.relation.data import Galaxies
from galscale_plugins.models.relation.line import round_up


@dataclass(frozen=True)
class Others:
    priors: dict[str, Prior]
    guesses: list[float]
    slots: list[tuple[int, int]]
    """Where each parameter goes: a predictor, and one of its three terms or Cholesky factors."""
    centre: float
    """The x, from the pivot, at which the parameters give the means."""
    pivots: Floats

    @classmethod
    def of(cls, galaxies: Galaxies, age: Floats, pivots: Floats) -> Self:
        """The priors are broad, and centred on a regression of the observed values."""
        centre = float(galaxies.x.mean())
        design = np.column_stack([np.ones(len(age)), galaxies.x - centre, age])
        terms = np.linalg.lstsq(design, galaxies.others)[0]
        residuals = galaxies.others - design @ terms
        observed = residuals.T @ residuals / len(age)
        observed += 1e-4 * np.diag(galaxies.others.var(axis=0))
        errors = np.diag(np.median(galaxies.others_err, axis=0) ** 2)
        share = np.linalg.eigvals(np.linalg.solve(observed, errors)).real.max(initial=0)
        root = np.linalg.cholesky(observed - errors * min(1, 0.75 / (share + 1e-12)))
        entries: list[tuple[str, Prior, float, tuple[int, int]]] = []
        for j, sd in enumerate(galaxies.others.std(axis=0).tolist()):
            free = [
                ("mean", terms[0, j], 3 * sd, 0),
                ("slope", terms[1, j], 2 * sd / galaxies.spread(), 1),
            ]
            free += [("drift", terms[2, j], sd, 2)] * bool(np.ptp(age))
            free += [(f"with_x{k + 2}", root[j, k], sd, 3 + k) for k in range(j)]
            for name, value, width, slot in free:
                prior = Normal(float(f"{value:.6g}"), round_up(width))
                entries.append((f"parent_x{j + 2}_{name}", prior, value, (j, slot)))
            entries.append(
                (f"parent_x{j + 2}_sd", Uniform(0, round_up(4 * sd)), root[j, j], (j, 3 + j))
            )
        return cls(
            {name: prior for name, prior, _, _ in entries},
            [each[2] for each in entries],
            [each[3] for each in entries],
            centre - pivots[0],
            pivots[1:],
        )

    def terms(self, values: Floats) -> Floats:
        """By predictor: its mean at the pivots, slopes on x and on age, and Cholesky factors."""
        count = len(self.pivots)
        terms = np.zeros((count, 3 + count, len(values)))
        for slot, column in zip(self.slots, values.T, strict=True):
            terms[slot] = column
        terms[:, 0] -= self.pivots[:, None] + self.centre * terms[:, 1]
        return terms

    def table(self, values: Floats) -> Floats:
        """As `Population.others`."""
        terms = self.terms(values)
        terms[:, 3:] = np.einsum("jkb,lkb->jlb", terms[:, 3:], terms[:, 3:])
        return terms

    def draw(self, values: Floats, x: Floats, age: Floats, rng: np.random.Generator) -> Floats:
        """For one parameter vector, at these true x from the pivot."""
        factors = np.column_stack([x**0, x, age, rng.normal(size=(len(x), len(self.pivots)))])
        return np.asarray(factors @ self.terms(values[None])[..., 0].T + self.pivots)
