"""The sum over a comb's teeth, where the logarithm of tooth k's term is a parabola in k.

That parabola is `climb` k - `curve` k^2 / 2. The innermost loops run over parameter vectors.
"""

from galscale import Floats, inline
from galscale_plugins.models.vector_math import exp

TOOTH_ROWS = 6
CLIMB, CURVE, PEAK, _TERM, _RATIO, _DECAY = range(TOOTH_ROWS)
"""The rows of `work`. The caller fills the first three."""


@inline
def highest(climb: float, curve: float, teeth: int) -> float:
    """The place of the parabola's peak within the comb."""
    return min(max(climb / curve, 0.0), teeth - 1.0)


@inline
def sum_teeth(weights: Floats, work: Floats, terms: Floats, total: Floats) -> None:
    """The weighted `terms` and their `total`, over the peak's height so that not all underflow."""
    climb, curve, peak = work[CLIMB], work[CURVE], work[PEAK]
    term, ratio, decay = work[_TERM], work[_RATIO], work[_DECAY]
    for b in range(len(total)):
        total[b], decay[b] = 0.0, exp(-curve[b])
    for k in range(len(weights)):
        # Each term follows from the last; a fresh start now and then bounds their range.
        if k % 16 == 0:
            for b in range(len(total)):
                depth = (k - peak[b]) * (climb[b] - 0.5 * (k + peak[b]) * curve[b])
                term[b] = exp(min(depth, 0.0)) if depth > -700 else 0.0
                ratio[b] = exp(climb[b] - (k + 0.5) * curve[b])
        for b in range(len(total)):
            weighted = weights[k, b] * term[b]
            terms[k, b] = weighted
            total[b] += weighted
            term[b] *= ratio[b]
            ratio[b] *= decay[b]
