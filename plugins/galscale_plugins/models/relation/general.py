"""The parent treatment for any form of relation, any errors and any selection.

P(x, y) = S(x, y) int P(x, y | true values) p(true values) / P(selected)

where S is the completeness at the observed values.
"""

from copy import copy
from dataclasses import replace

import numpy as np

from galscale import Floats, Mask
from galscale_plugins.models.relation.atoms import Population
from galscale_plugins.models.relation.comb import CombTreatment
from galscale_plugins.models.relation.data import Galaxies
from galscale_plugins.models.relation.densities import add_densities
from galscale_plugins.models.relation.form import Form
from galscale_plugins.models.relation.measurements import GAUSSIAN, SKEWED, Measurements
from galscale_plugins.models.relation.others import Others
from galscale_plugins.models.relation.plain import add_plain_densities
from galscale_plugins.models.relation.selected import Conditions, subtract_selected
from galscale_plugins.models.relation.steps import Selection
from galscale_plugins.models.relation.tangents import Tangents, divided
from galscale_plugins.models.relation.treatment import Treatment, observe_y, split_normal

_GROUPS = 64
_TRIES = 100
"""For each galaxy, on average, at passing the cuts."""


class GeneralTreatment(CombTreatment):
    def __init__(self, galaxies: Galaxies, pivot: float, form: Form, selection: Selection) -> None:
        super().__init__(galaxies, pivot, selection.thinning(galaxies))
        self.form, self._selection = form, selection
        self.pivots = np.array([pivot, *form.pivots])
        self._others = Others.of(galaxies, self.drift.age(galaxies), self.pivots)
        self.priors |= self._others.priors
        self.guesses = np.hstack([self.guesses, [self._others.guesses]])
        self.atoms, self._spread = divided(self._grid, len(self.shape.means), form, galaxies)
        self.tangents = Tangents.of(form, pivot, self.atoms, galaxies)
        times = self.times(galaxies)
        self.measurements, self._stand_in = Measurements.of(galaxies, self.pivots, times)
        beyond = form.pivots or galaxies.extras() or galaxies.epoch.any()
        self._plain = form.is_straight and not beyond
        self._constant = np.log(selection.completeness(galaxies).clip(1e-300))
        self.offset = self._constant + self._stand_in * (self.measurements.kind != SKEWED)
        on_x, on_cut, shared = selection.steps(galaxies)
        self._axis = selection.coefficients(galaxies)
        on_cut = on_cut._replace(at=on_cut.at - self._axis[:-1] @ self.pivots)
        self._conditions = Conditions(
            on_x._replace(at=on_x.at - pivot), on_cut, shared.copy(), times
        )
        scales = np.array([galaxies.x.std(), selection.quantity(galaxies)[0].std()]) + 1e-30
        fewer, weight, self._grouped = self._conditions.grouped(galaxies.weight, scales, _GROUPS)
        self._groups = fewer, weight

    def times(self, galaxies: Galaxies) -> Floats:
        """As `Measurements.times`."""
        age = self.drift.age(galaxies)
        return np.column_stack([galaxies.line_epoch, self.drift.rate * age, age])

    @property
    def costly(self) -> int:
        if not self._grouped and (self._selection.cuts(self.galaxies) or self._selection.x_curve):
            return len(self.galaxies)
        return int(np.count_nonzero(self.measurements.kind == SKEWED))

    def approximation(self) -> Treatment:
        """With Gaussian stand-ins for y, and the chance of selection found for groups."""
        cheap, kind = copy(self), self.measurements.kind
        cheap.measurements = self.measurements._replace(
            kind=np.where(kind == SKEWED, GAUSSIAN, kind)
        )
        cheap.offset, cheap._grouped = self._constant + self._stand_in, True
        return cheap

    def population(self, line: Floats, shape: Floats, tangents: Tangents) -> Population:
        form, (teeth, tilt) = self.form, self._weights_and_tilt(shape)
        offsets, slopes = tangents.lines(line)
        own = [line[3], line[4], line[2], line[5], form.row(line, "scatter_slope")]
        others = np.vstack([form.others(line, "slope"), form.others(line, "eta")])
        components = list(form.components(line))
        rows = [
            np.vstack([c.share, np.multiply(own, c.follows), c.variance, others * c.follows])
            for c in components
        ]
        return Population(
            self.atoms,
            self._spread @ teeth.T,
            np.ascontiguousarray(teeth.T),
            self._spread,
            tilt[: len(tilt) * (self._own > self._count)],
            tangents.origin,
            np.array([offsets * each.follows + each.level for each in components]),
            np.array([slopes * each.follows for each in components]),
            np.array(rows),
            self._others.table(shape[:, self._own :]),
        )

    def add(self, line: Floats, shape: Floats, weight: Floats, out: Floats) -> None:
        population = self.population(line, shape, self.tangents)
        plain = self._plain and (self.measurements.kind == GAUSSIAN).all()
        add = add_plain_densities if plain else add_densities
        add(self.measurements, population, weight, out)
        if not self._selection.cuts(self.galaxies):  # then the teeth give the same, and sooner
            teeth = population.teeth
            population = population._replace(
                grid=self._grid, weights=teeth, spread=np.eye(len(teeth))
            )
        grouped = self._grouped and weight is self.galaxies.weight
        conditions, weight = self._groups if grouped else (self._conditions, weight)
        subtract_selected(conditions, population, self._axis, weight, out)
        # The kernels' exp and log would hide a mean function's NaN.
        out += 0 * population.offsets.sum(axis=(0, 1))

    def draw(
        self, line: Floats, shape: Floats, galaxies: Galaxies, rng: np.random.Generator
    ) -> dict[str, Floats]:
        """Each galaxy is drawn again until it is selected, and is NaN if it never is."""
        drawn: dict[str, Floats] = {}
        waiting, copies, tries = np.arange(len(galaxies)), 1, 0
        while len(waiting) and tries < _TRIES * (len(galaxies) + 1000):
            rows = np.repeat(waiting, copies)
            tries += len(rows)
            columns, kept = self._try(line, shape, galaxies[rows], rng)
            for name, values in columns.items():
                drawn.setdefault(name, np.full(len(galaxies), np.nan))[rows[kept]] = values[kept]
            waiting = np.setdiff1d(waiting, rows[kept], assume_unique=copies == 1)
            copies = min(3 * copies, 1 + 100_000 // (1 + len(waiting)))
        return drawn

    def _try(
        self, line: Floats, shape: Floats, galaxies: Galaxies, rng: np.random.Generator
    ) -> tuple[dict[str, Floats], Mask]:
        size, (x, noise) = len(galaxies), self._x_and_its_noise(shape, galaxies, rng)
        others = self._others.draw(
            shape[self._own :], x - self.pivot, self.drift.age(galaxies), rng
        )
        mean, sd = self.form.expected(line, x, others, galaxies.line_epoch, self.pivot)
        for each in list(self.form.components(line))[1:]:
            stray = rng.random(size) < each.share
            mean = np.where(stray, mean * each.follows + each.level, mean)
            sd = np.where(stray, np.sqrt(sd**2 * each.follows + each.variance), sd)
        true = np.column_stack([x, others, rng.normal(mean, sd)])
        seen = observed_values(true, noise, galaxies, rng)
        again = replace(galaxies, x=seen[:, 0], others=seen[:, 1:-1], y=seen[:, -1])
        kept = np.isfinite(mean) & (rng.random(size) < self._selection.completeness(again))
        names = galaxies.variables
        return dict(
            zip([*names, *(f"true_{n}" for n in names)], [*seen.T, *true.T], strict=True)
        ), kept

    def _x_and_its_noise(
        self, shape: Floats, galaxies: Galaxies, rng: np.random.Generator
    ) -> tuple[Floats, Floats]:
        """Within the limits on x if its errors are Gaussian, and otherwise within reach of them."""
        low, high = galaxies.x_min, galaxies.x_max
        if curve := self._selection.x_curve:
            knots = [-np.inf, *curve.values, np.inf]
            first, last = np.flatnonzero(curve.fractions)[[0, -1]]
            low, high = np.maximum(low, knots[first]), np.minimum(high, knots[last + 2])
        if not galaxies.x_is_lopsided:
            true, seen = self.draw_x(shape, replace(galaxies, x_min=low, x_max=high), rng)
            return true, seen - true
        lo, hi, none = galaxies.x_err_lo, galaxies.x_err_hi, np.zeros(len(galaxies))
        exact = replace(galaxies, x_err=none, x_limit_err=none)
        reachable = replace(exact, x_min=low - 5 * lo, x_max=high + 5 * hi)
        return self.draw_x(shape, reachable, rng)[0], -split_normal(lo, hi, rng)


def observed_values(
    true: Floats, on_x: Floats, galaxies: Galaxies, rng: np.random.Generator
) -> Floats:
    """Only Gaussian errors can be correlated, so the others are drawn on their own."""
    if galaxies.correlations.any():
        covariance = galaxies.covariance(galaxies.y_err_lo)
        variances, axes = np.linalg.eigh(covariance)
        noise = np.einsum(
            "gij,gj->gi", axes, np.sqrt(variances.clip(0)) * rng.normal(size=true.shape)
        )
        follows = covariance[:, 0] / (covariance[:, 0, :1] + 1e-300)
        noise += follows * (on_x - noise[:, 0])[:, None]
    else:
        errors = np.column_stack([galaxies.x_err, galaxies.others_err, galaxies.y_err_lo])
        noise = errors * rng.normal(size=true.shape)
    seen = true + noise
    seen[:, 0] = true[:, 0] + on_x
    own = galaxies.log_y | ~galaxies.y_is_gaussian
    errors_on_y = galaxies.y_err_lo[own], galaxies.y_err_hi[own]
    seen[own, -1] = observe_y(true[own, -1], *errors_on_y, galaxies.log_y[own], rng)
    return np.asarray(seen)
