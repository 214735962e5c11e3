"""What a fitted relation says of each galaxy: its true values, or the y that it should have."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial

import numpy as np
from scipy.special import ndtri

from galscale import Floats, available_cores
from galscale_plugins.models.relation.atoms import Population
from galscale_plugins.models.relation.data import Galaxies
from galscale_plugins.models.relation.densities import add_densities
from galscale_plugins.models.relation.general import GeneralTreatment
from galscale_plugins.models.relation.measurements import CENSORED, UNKNOWN, Measurements
from galscale_plugins.models.relation.model import Relation
from galscale_plugins.models.relation.moments import true_values
from galscale_plugins.models.relation.tangents import Tangents

_CHUNK = 2048


class GeneralRelation(Relation):
    """Even a straight line in the form that the kernels for true values take."""

    def _treatment(self, galaxies: Galaxies) -> GeneralTreatment:
        return GeneralTreatment(galaxies, self.pivot, self.form, self.selection)


def _parts(model: Relation, theta: Floats) -> Iterator[tuple[GeneralTreatment, Floats, Floats]]:
    for treatment, line, shape in model.split(theta):
        assert isinstance(treatment, GeneralTreatment)
        yield treatment, line, shape


def _chunks(data: Measurements, rows: np.ndarray) -> Iterator[tuple[Measurements, np.ndarray]]:
    for start in range(0, len(rows), _CHUNK):
        some = slice(start, start + _CHUNK)
        yield Measurements(*(each[some] for each in data)), rows[some]


def _densities(data: Measurements, population: Population) -> Floats:
    out = np.zeros((len(data.x), population.weights.shape[1]))
    add_densities(data, population, np.ones(len(out)), out)
    return out


def _moments(data: Measurements, population: Population, densities: Floats) -> tuple[Floats, ...]:
    """The mean and sd of each true variable, and the probability of being an outlier."""
    moments = np.zeros((len(data.x), data.values.shape[1] + 1, 2))
    shares = np.zeros((len(data.x), len(population.components)))
    true_values(data, population, densities, moments, shares)
    mean, square = moments.transpose(2, 0, 1)
    return mean, np.sqrt((square - mean**2).clip(0)), shares[:, 1:].sum(axis=1) / shares.sum(axis=1)


def posterior_values(model: Relation, theta: Floats) -> tuple[Floats, Floats, Floats]:
    """Of the fitted galaxies, over these draws: the mean and sd of each true predictor and of true
    y, and the probability of being an outlier.
    """
    galaxies = model.galaxies
    (mean, sd), stray = (
        np.empty((2, len(galaxies), len(galaxies.variables))),
        np.empty(len(galaxies)),
    )
    for treatment, line, shape in _parts(model, theta):
        population = treatment.population(line, shape, treatment.tangents)
        members = np.flatnonzero(galaxies.population == treatment.galaxies.population[0])
        for data, rows in _chunks(treatment.measurements, members):
            mean[rows], sd[rows], stray[rows] = _moments(
                data, population, _densities(data, population)
            )
    return mean + np.array([model.pivot, *model.form.pivots, 0]), sd, stray


def predicted_quantiles(model: Relation, theta: Floats, new: Galaxies) -> Floats:
    """The true y of new galaxies at one sd below the median, at it, and above it.

    Each is taken to be from the fitted population that is nearest in redshift.
    """
    parts, quantiles = list(_parts(model, theta)), np.empty((len(new), 3))
    middles = np.array([treatment.galaxies.epoch.mean() for treatment, *_ in parts])
    nearest = np.abs(new.epoch[:, None] - middles).argmin(axis=1)
    # A normal distribution needs two points; outliers put the quantiles far inside one sd.
    steps = [1.0] if model.form.outliers == "none" else [0.03, 0.08, 0.16, 0.3, 0.5, 0.8, 1.3, 2.3]
    offsets = np.array([*-np.array(steps[::-1]), 0, *steps])
    for index, (treatment, line, shape) in enumerate(parts):
        if not len(members := np.flatnonzero(nearest == index)):
            continue
        some = new[members]
        tangents = Tangents.of(model.form, model.pivot, treatment.atoms, some)
        population = treatment.population(line, shape, tangents)
        chunks = [data for data, _ in _chunks(_unseen(treatment, some), members)]
        with ThreadPoolExecutor(available_cores()) as pool:
            found = pool.map(partial(_quantiles, population=population, offsets=offsets), chunks)
            quantiles[members] = np.concatenate(list(found))
    return quantiles


def _unseen(treatment: GeneralTreatment, new: Galaxies) -> Measurements:
    """Beyond the fitted galaxies, the population is taken to go on as it does at their edge."""
    fitted = treatment.galaxies
    times = treatment.times(
        replace(new, epoch=new.epoch.clip(fitted.epoch.min(), fitted.epoch.max()))
    )
    seen, x = treatment.drift.removed(fitted).x, new.x - times[:, 1]
    times[:, 0], times[:, 1] = new.epoch, new.x - x.clip(seen.min(), seen.max())
    none = np.zeros(len(new))
    exact = replace(new, y=none, y_err_lo=none, y_err_hi=none, log_y=none > 0, censored=none)
    data = Measurements.of(exact, treatment.pivots, times)[0]
    return data._replace(kind=np.full(len(new), UNKNOWN))


def _quantiles(data: Measurements, population: Population, offsets: Floats) -> Floats:
    """From the chance of y lying below each of some points, which a censored y has too."""
    densities = _densities(data, population)
    mean, sd = (each[:, -1:] for each in _moments(data, population, densities)[:2])
    points, levels = mean + sd * offsets, np.empty((len(mean), len(offsets)))
    below = data._replace(
        kind=np.full(len(mean), CENSORED), detail=np.tile([-1.0, 0, 0, 0], (len(mean), 1))
    )
    for column, point in enumerate(points.T):
        values = np.column_stack([data.values[:, :-1], point])
        chance = np.exp(_densities(below._replace(values=values), population) - densities)
        levels[:, column] = ndtri(chance.mean(axis=1).clip(1e-9, 1 - 1e-9))
    rows, found = np.arange(len(mean)), []
    for level in (-1, 0, 1):
        left = ((levels < level).sum(axis=1) - 1).clip(0, len(offsets) - 2)
        (x0, x1), (z0, z1) = ((each[rows, left], each[rows, left + 1]) for each in (points, levels))
        found.append(x0 + (x1 - x0) * (level - z0) / (z1 - z0).clip(1e-9))
    return np.column_stack(found)
