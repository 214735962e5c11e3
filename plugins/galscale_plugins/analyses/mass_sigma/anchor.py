"""What sets the local relation: one of the surveys, a stored result, or published values."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from galscale import Fixed, Floats, InputError, Normal, Prior, load, result_file
from galscale_plugins.analyses.mass_sigma import paper
from galscale_plugins.analyses.mass_sigma.config import MassSigmaConfig
from galscale_plugins.analyses.mass_sigma.samples import check_names
from galscale_plugins.analyses.relation import refusals
from galscale_plugins.analyses.relation.adjustments import RelationSample
from galscale_plugins.analyses.relation.sample import choose_pivot
from galscale_plugins.analyses.relation.surveys import combined
from galscale_plugins.models.relation.line import LINE

_WIDEST_ANCHOR = 0.15
"""In log10(1 + z). Placing a wider survey at one redshift would discard real evolution."""
_AS_NEAR = 0.04
_MISPLACED = 0.004


@dataclass(frozen=True)
class Anchor:
    pivot: float
    z_pivot: float
    survey: str | None = None
    priors: Mapping[str, Prior] = field(default_factory=dict)
    """The local relation, where it comes from outside."""
    correlation: float = 0.0
    """Between its intercept and slope."""
    source: str = ""
    files: tuple[Path, ...] = ()
    highest_mass: float = paper.HIGHEST_MASS
    notes: tuple[str, ...] = ()


def choose_anchor(config: MassSigmaConfig, parts: Mapping[str, RelationSample]) -> Anchor:
    if config.local.file:
        return _stored(config, config.local.file)
    if config.local.given:
        return _from_values(config)
    pivot = config.pivot or (paper.PIVOT if config.published else None)
    z_pivot = paper.Z_PIVOT if config.z_pivot is None and config.published else config.z_pivot
    name = config.anchor or _nearest(parts)
    notes: tuple[str, ...] = ()
    if config.anchor is None and _span(parts[name].data["epoch"].values) > _WIDEST_ANCHOR:
        notes = (
            f"The nearest survey, {name}, spans too many redshifts to be an anchor, so every "
            f"galaxy is at its own. Label its parts in a `survey` column, or set `local`, to have "
            f"one.",
        )
    if name == "none" or notes:
        everyone = combined(parts)
        z_pivot = _mean_redshift(everyone) if z_pivot is None else z_pivot
        return Anchor(choose_pivot(pivot, everyone), z_pivot, notes=notes)
    check_names("anchor", (name,), parts)
    sample = parts[name]
    refusals.check_count(name, len(sample), sample.left_out, refusals.FEWEST_GALAXIES)
    own = _mean_redshift(sample)
    if z_pivot is not None and abs(np.log10((1 + own) / (1 + z_pivot))) > _MISPLACED:
        notes = (
            f"The anchor {name} lies at z = {own:g}, but is placed at z_pivot = {z_pivot:g}, which "
            f"biases zeta. Set z_pivot = {own:g}.",
        )
    return Anchor(
        choose_pivot(pivot, sample),
        own if z_pivot is None else z_pivot,
        name,
        source=f"the survey {name}",
        highest_mass=float(sample.data["x"].max()),
        notes=notes,
    )


def _nearest(parts: Mapping[str, RelationSample]) -> str:
    """The largest of those at about the lowest redshift."""
    epochs = {name: float(part.data["epoch"].median()) for name, part in parts.items()}
    near = (name for name, epoch in epochs.items() if epoch < min(epochs.values()) + _AS_NEAR)
    return max(near, key=lambda name: len(parts[name]))


def _span(values: Floats) -> float:
    return float(np.ptp(np.quantile(values, [0.05, 0.95])))


def _mean_redshift(sample: RelationSample) -> float:
    """The mean in log(1 + z), since that is where the sample's mean sigma belongs."""
    data = sample.data
    epoch = np.average(data["epoch"], weights=data.get("weight"))
    return max(round(float(10**epoch - 1), 4), 0.0)


def _from_values(config: MassSigmaConfig) -> Anchor:
    if config.local.paper:
        anchor = Anchor(paper.PIVOT, paper.Z_PIVOT, source="Cannarozzo et al. (2020)")
        return _with_values(anchor, paper.LOCAL, config)
    if config.pivot is None or config.z_pivot is None:
        raise InputError(
            "These local values need their mass and redshift: the top-level pivot and z_pivot."
        )
    anchor = Anchor(config.pivot, config.z_pivot, source="the values given")
    return _with_values(anchor, {name: getattr(config.local, name) for name in LINE}, config)


def _stored(config: MassSigmaConfig, file: str) -> Anchor:
    result = load(file)
    fit = result.fits.get("local", result.fits.get("relation"))
    if fit is None or not fit.converged:
        raise InputError(f"local: {file} holds no converged `local` or `relation` fit.")
    z_pivot = fit.details.get("z_pivot", config.z_pivot)
    if z_pivot is None:
        raise InputError(f"local: {file} has no redshifts. Give its sample's mean as z_pivot.")
    draws = np.array([fit.posterior[name].values.ravel() for name in LINE])
    varied = draws[:2].std(axis=1).all()
    anchor = Anchor(
        fit.details["pivot"],
        z_pivot,
        correlation=float(np.corrcoef(draws[:2])[0, 1]) if varied else 0.0,
        source=f"the run {file}",
        files=(result_file(file),),
        highest_mass=float(fit.observed_data["x"].max()),
        notes=("The local relation was fitted to a MOCK.",) * result.provenance["mock"],
    )
    return _with_values(anchor, {name: fit.parameters[name][:2] for name in LINE}, config)


def _with_values(
    anchor: Anchor, values: Mapping[str, tuple[float, float]], config: MassSigmaConfig
) -> Anchor:
    for name in ("pivot", "z_pivot"):
        if getattr(config, name) not in (None, getattr(anchor, name)):
            raise InputError(f"local: its {name} is {getattr(anchor, name):g}. Leave out {name}.")
    if not (8 < anchor.pivot < 13 and 1 < values["intercept"][0] < 3):
        raise InputError(
            f"local: an intercept of {values['intercept'][0]:.4g} at {anchor.pivot:.4g} is not "
            "log10 of a dispersion in km/s at log10 of a stellar mass."
        )
    priors = {
        name: Normal(round(value, 6), round(sd, 6)) if sd > 1e-6 and not config.published
        else Fixed(round(value, 6))
        for name, (value, sd) in values.items()
    }  # fmt: skip
    free = all(isinstance(priors[k], Normal) and k not in config.priors for k in LINE[:2])
    return replace(anchor, priors=priors, correlation=anchor.correlation * free)
