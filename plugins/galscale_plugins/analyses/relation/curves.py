"""What follows from the draws of a relation's mean, whatever its form."""

import numpy as np
import xarray as xr

from galscale import Floats
from galscale_plugins.models.relation.model import Relation


def fitted_curve(model: Relation, theta: Floats) -> xr.Dataset:
    """The relation at the pivot of everything but x, and how far each y is moved to get there."""
    form, galaxies, pivot = model.form, model.galaxies, model.pivot
    x = np.linspace(galaxies.x.min(), galaxies.x.max(), 200)
    means = form.curve(model.lines(theta[:: 1 + len(theta) // 2000]), x[:, None], pivot)
    line = model.lines(np.median(theta, axis=0)[None])
    curve = xr.Dataset(
        {
            "x": ("grid", x),
            "band": (("level", "grid"), np.quantile(means, [0.025, 0.5, 0.975], axis=1)),
            "scatter": ("grid", form.expected(line, x, np.array([form.pivots]), 0 * x, pivot)[1]),
        }
    )
    if not (form.pivots or galaxies.line_epoch.any()):
        return curve
    own = form.expected(line, galaxies.x, galaxies.others, galaxies.line_epoch, pivot)[0]
    return curve.assign(shift=("galaxy", form.curve(line, galaxies.x, pivot) - own))


def orthogonal_scatter(model: Relation, theta: Floats) -> Floats:
    """The scatter at right angles to the relation, at the pivot, in the columns' own units."""
    line, step = model.lines(theta), 1e-4 * model.galaxies.x.std()
    below, above = model.form.curve(line, model.pivot + np.array([[-step], [step]]), model.pivot)
    slopes = np.vstack([(above - below) / (2 * step), model.form.others(line, "slope")])
    return np.asarray(line[2] / np.sqrt(1 + np.square(slopes).sum(axis=0)))
