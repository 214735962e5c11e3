"""How much a model's evidence owes to the width of its priors on eta and xi."""

import math
from collections.abc import Mapping

import numpy as np
import xarray as xr
from scipy.special import ndtr

from galscale import Floats, Prior, Target
from galscale_plugins.models.relation.model import Relation

FACTORS = (0.25, 4.0)
_DRAWS = 20_000


def evidence_shifts(
    model: Relation, priors: Mapping[str, Prior], posterior: xr.Dataset, rng: np.random.Generator
) -> dict[str, float]:
    """The change in ln Z if those priors were stretched about zero by each of `FACTORS`.

    The posterior is reweighted, so what lies beyond the edges of its own prior is missed.
    """
    target = Target(model, priors)
    if not (names := [name for name in ("eta", "xi") if name in target.names]):
        return {}
    stretched = np.isin(list(target.priors), names)
    theta = target.with_fixed(target.from_normal(rng.normal(size=(_DRAWS, target.dimension))))

    def allowed(factor: float) -> float:
        return max(float(model.allowed(theta * np.where(stretched, factor, 1)).mean()), 1 / _DRAWS)

    shifts = {}
    for factor in FACTORS:
        ratio = np.ones(posterior["slope"].size)
        for name in names:
            prior, values = target.priors[name], posterior[name].values.ravel()
            ratio *= _density(prior, values / factor) / factor / (_density(prior, values) + 1e-300)
        mean = max(float(ratio.mean()), 1 / len(ratio))
        shifts[f"{factor:g}"] = math.log(mean * allowed(1) / allowed(factor))
    return shifts


def _density(prior: Prior, values: Floats) -> Floats:
    step = 1e-5 * float(np.ptp(prior.from_unit(np.array([0.2, 0.8]))))
    up, down = (ndtr(prior.to_normal(values + side)) for side in (step, -step))
    return np.asarray((up - down) / (2 * step))
