"""zeta_mu and zeta_beta, and the limits on them."""

import math
from collections.abc import Iterator, Mapping

import numpy as np

from galscale import Fit
from galscale_plugins.analyses.collar.config import CollarConfig

_NAMES = (("mu", "intercept", "zeta"), ("beta", "slope", "eta"))
_SDS = 3
"""The band and the limits are this many sd."""


def evolution(
    fits: Mapping[str, Fit], span: tuple[float, float], config: CollarConfig
) -> Iterator[tuple[str, dict[str, float]]]:
    """`span` has the redshifts between which the band bounds the change."""
    epochs = math.log10((1 + span[1]) / (1 + span[0]))
    for (symbol, level, rate), floor in zip(_NAMES, config.floor, strict=True):
        if "unbinned" in fits:
            found = fits["unbinned"].parameters
            centre, sd = found[level][:2]
            zeta, doubt = found[rate].median, math.hypot(found[rate].sd, floor / epochs)
        else:  # section 3.2: the bins differ only by their errors
            medians = [fit.parameters[level].median for fit in fits.values()]
            centre, sd = float(np.median(medians)), float(np.std(medians))
            zeta, doubt = 0.0, sd / epochs
        limit = abs(zeta) + _SDS * doubt
        yield symbol, {"value": centre, "sd": sd}
        yield f"{symbol}_band", {"value": limit * epochs, "sd": 0.0}
        for suffix, base in (("", 1.0), ("_ln", math.log(10))):
            yield f"zeta_{symbol}{suffix}", {"value": zeta / base, "sd": doubt / base}
            yield f"zeta_{symbol}{suffix}_limit", {"value": limit / base, "sd": 0.0}
