"""The peak of a posterior under many resamples of its galaxies."""

from collections.abc import Callable, Iterator

import numpy as np

from galscale import Floats, PopulationModel, Target, TaskContext, per_galaxy
from galscale_plugins.samplers.peaks import climb, find_peaks

_PROBE = 0.1
_CLOSE = 0.5
"""In posterior sd. A step this short leaves an error about a tenth of its size."""


def resampled_peaks(
    target: Target,
    reweighted: Callable[[np.ndarray], PopulationModel],
    resamples: int,
    context: TaskContext,
) -> Iterator[Floats]:
    """`reweighted` gives the model with each galaxy counted that many times.

    Each search starts where the galaxies' own pulls on the peak would move it to.
    """
    peak, data = find_peaks(target, context)[0], target.model.data
    probes, size = _PROBE * np.vstack([peak.axes.T, -peak.axes.T]), data.sizes["galaxy"]

    def slopes(heights: Floats) -> Floats:
        return np.asarray(np.subtract(*np.split(heights, 2)) / (2 * _PROBE))

    pulls = slopes(
        target.model.pointwise(target.with_fixed(target.from_normal(peak.position + probes)))
    )
    pulls *= per_galaxy(data, "weight" if "weight" in data else 1)
    for number in range(resamples):
        counts = np.bincount(context.rng(number).integers(size, size=size), minlength=size)
        resampled = Target(reweighted(counts), target.priors)
        position: Floats = peak.position + peak.axes @ (pulls @ (counts - 1))
        for _ in range(3):
            step = slopes(resampled.log_posterior(position + probes).clip(-1e100))
            position = position + peak.axes @ step.clip(-3, 3)
            if 0 < step @ step < _CLOSE**2:
                break
        else:
            position = climb(resampled, peak.position, peak.axes).position
        yield target.from_normal(position)
