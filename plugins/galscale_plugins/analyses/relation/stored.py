"""The model behind a stored fit, built again."""

from typing import Any

import numpy as np
import xarray as xr

import galscale
from galscale import Curve, Fit, Floats, InputError
from galscale_plugins.analyses.relation.settings import mean_name
from galscale_plugins.models.relation.form import Form
from galscale_plugins.models.relation.model import Relation
from galscale_plugins.models.relation.steps import Selection


def rebuilt(fit: Fit, function: Any, kind: type[Relation] = Relation) -> Relation:
    stored, cuts = dict(fit.details.get("form", {})), dict(fit.details.get("selection", {}))
    if stored.get("mean", "").startswith("function"):
        if not callable(function) or mean_name(function).split()[1] != stored["mean"].split()[1]:
            raise InputError(
                f"The fit's mean is the Python function {stored['mean'].split()[1]}. Pass it "
                "again, as in mean=function."
            )
        priors = {name: galscale.parse_prior(text) for name, text in fit.summary["priors"].items()}
        stored |= {"mean": function, "priors": priors}
    curves = {key: Curve(**cuts[key]) for key in ("x_curve", "cut_curve") if cuts.get(key)}
    selection = Selection(tuple(cuts.get("axis", ())), cuts.get("blur", 0.0), **curves)
    return kind(fit.observed_data, fit.details["pivot"], form=Form(**stored), selection=selection)


def draws(model: Relation, posterior: xr.Dataset, same_version: bool = True) -> Floats:
    """Coefficients of the comb of true x hold only for the comb that they were fitted with. For any
    other they are zero, which is the outline that the data give.
    """
    comb = {name for name in model.nuisance if name.rpartition("_")[2].isdigit()}
    usable = same_version and comb <= posterior.keys()
    zero = np.zeros(posterior["scatter"].size)
    kept = {name for name in posterior if usable or name not in comb}
    return np.column_stack(
        [posterior[n].values.ravel() if n in kept else zero for n in model.priors]
    )
