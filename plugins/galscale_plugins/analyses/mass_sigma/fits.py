"""Which fits are made, each with its galaxies, model and priors."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

import numpy as np
import xarray as xr

from galscale import Fixed, Floats, InputError, Prior, resolve_priors, suggestion
from galscale_plugins.analyses.mass_sigma import paper
from galscale_plugins.analyses.mass_sigma.anchor import Anchor
from galscale_plugins.analyses.mass_sigma.config import MassSigmaConfig
from galscale_plugins.analyses.mass_sigma.samples import check_names, under_cut
from galscale_plugins.analyses.relation.adjustments import RelationSample
from galscale_plugins.analyses.relation.surveys import combined, with_z_pivot
from galscale_plugins.models.relation.line import LINE
from galscale_plugins.models.relation.model import Relation

EVOLVING = {
    "local": (),
    "const": ("zeta", "xi"),
    "evo": ("zeta", "eta", "xi"),
    "const_nes": ("zeta",),
    "evo_nes": ("zeta", "eta"),
    "local_ns": (),
    "const_ns": ("zeta",),
    "evo_ns": ("zeta", "eta"),
}
_WORDS = {"zeta": "intercept", "eta": "slope", "xi": "scatter"}


class AnchoredRelation(Relation):
    """A relation whose normal priors on intercept and slope, from an earlier fit, may correlate."""

    anchor: Anchor

    def log_likelihood(self, theta: Floats) -> Floats:
        total = super().log_likelihood(theta)
        if not (rho := self.anchor.correlation):
            return total
        a, b = (self.anchor.priors[name].to_normal(theta[:, i]) for i, name in enumerate(LINE[:2]))
        misfit = (rho**2 * (a**2 + b**2) - 2 * rho * a * b) / (1 - rho**2)
        return np.asarray(total - (misfit + math.log(1 - rho**2)) / 2)

    def basis(self) -> dict[str, str]:
        return super().basis() | {"z_pivot": f"{self.anchor.z_pivot:g}"}


@dataclass(frozen=True)
class Group:
    """The galaxies of one sample, ready for any of the models."""

    name: str
    surveys: tuple[str, ...]
    sample: RelationSample
    model: AnchoredRelation


@dataclass(frozen=True)
class Spec:
    name: str
    kind: str
    """A key of `EVOLVING`."""
    group: Group
    model: Relation
    priors: Mapping[str, Prior]
    frozen_from: str | None
    """The fit at whose medians the local relation is held."""

    @property
    def caption(self) -> str:
        changing = [_WORDS[name] for name in EVOLVING[self.kind]]
        what = f"Evolving: {', '.join(changing)}" if changing else "The local relation"
        return (
            f"{what}{', with no intrinsic scatter' * self.kind.endswith('_ns')}. "
            f"The {self.group.name} sample: {', '.join(self.group.surveys)}."
        )


def pooled(parts: Mapping[str, RelationSample], anchor: Anchor) -> RelationSample:
    marked = {
        name: replace(part, data=part.data.assign(anchored=xr.ones_like(part.data["x"], bool)))
        if name == anchor.survey
        else part
        for name, part in parts.items()
    }
    return with_z_pivot(combined(marked), anchor.z_pivot)


def fiducial_surveys(
    config: MassSigmaConfig, parts: Mapping[str, RelationSample], anchor: Anchor
) -> list[str]:
    others = [name for name in parts if name != anchor.survey]
    if config.extended is None:
        late = [name for name in others if name.removeprefix("mock-") == "high-z"]
        return [name for name in parts if name not in late or late == others]
    check_names("extended", config.extended, dict.fromkeys(others))
    if config.extended and set(config.extended) == set(others):
        raise InputError("Setting extended: leave the fiducial sample a survey besides the anchor.")
    return [name for name in parts if name not in config.extended]


@dataclass(frozen=True)
class Planner:
    config: MassSigmaConfig
    catalogs: Mapping[str, xr.Dataset]
    parts: Mapping[str, RelationSample]
    anchor: Anchor

    def specs(self) -> list[Spec]:
        """The primary fit first."""
        specs = list(self._specs())
        known = {name: None for spec in specs for name in spec.model.priors}
        for name in self.config.priors.keys() - known:
            raise InputError(f"priors.{name}: no such parameter. {suggestion(name, known)}")
        names = [spec.name for spec in specs]
        if repeated := {name for name in names if names.count(name) > 1}:
            raise InputError(f"Two fits would be called {repeated.pop()}. Rename the refit.")
        for spec in specs:
            resolve_priors(spec.model, spec.priors)
        return specs

    def _specs(self) -> Iterator[Spec]:
        config, parts, anchor = self.config, self.parts, self.anchor.survey
        fiducial = {name: parts[name] for name in fiducial_surveys(config, parts, self.anchor)}
        if list(parts) != [anchor]:
            yield from self._evolving(fiducial)
        if anchor:
            local = self._group("local", {anchor: parts[anchor]})
            yield from (
                self._spec(k, local) for k in ["local", *["local_ns"] * config.zero_scatter]
            )

    def _evolving(self, fiducial: Mapping[str, RelationSample]) -> Iterator[Spec]:
        config = self.config
        kinds = [*dict.fromkeys(config.models), *["const_ns", "evo_ns"] * config.zero_scatter]
        group = self._group("fiducial", fiducial)
        yield from (self._spec(kind, group) for kind in kinds)
        if len(fiducial) < len(self.parts):
            extended = self._group("extended", self.parts)
            yield from (self._spec(kind, extended, "ext") for kind in kinds)
        if config.mass_offset is not None:
            yield self._spec(kinds[0], group, "offset", config.mass_offset)
        for refit in config.refit:
            cut = under_cut(config, refit, {name: self.catalogs[name] for name in fiducial})
            if config.published and self.anchor.survey in cut:
                raise InputError(
                    f"Refit {refit.name}: the published preset freezes the anchor, so cannot cut "
                    "it. Name the other surveys, with `surveys`."
                )
            yield self._spec(kinds[0], self._group(refit.name, {**fiducial, **cut}), refit.name)

    def _group(self, name: str, parts: Mapping[str, RelationSample]) -> Group:
        published = self.config.published
        if published and name != "local":
            parts = {key: part for key, part in parts.items() if key != self.anchor.survey}
        sample = pooled(parts, self.anchor)
        model = AnchoredRelation(sample.data, self.anchor.pivot, treatment=self.config.treatment)
        model.anchor = self.anchor
        if name != "local" and "zeta" not in model.priors:
            raise InputError(f"The {name} sample is all at one redshift, so nothing can evolve.")
        return Group(name, tuple(parts), sample, model)

    def _spec(self, kind: str, group: Group, suffix: str = "", offset: Prior | None = None) -> Spec:
        config = self.config
        model = group.model.variant(EVOLVING[kind], offsets=offset is not None)
        priors = {**paper.PRIORS, **self.anchor.priors}
        if config.published and "x_location" in model.priors:
            table = paper.mass_priors(kind, extended=group.name == "extended")
            priors |= table if _suits(table, model) else {}
        if offset is not None:
            if not (self.anchor.survey or self.anchor.priors):
                raise InputError("mass_offset is measured from the anchor, so it needs one.")
            priors |= {name: offset for name in model.priors if name.startswith("x_offset")}
        priors |= config.priors
        if kind.endswith("_ns"):
            priors["scatter"] = Fixed(0)
        frozen = config.published and self.anchor.survey and group.name != "local"
        return Spec(
            f"{kind}_{suffix}".removesuffix("_"),
            kind,
            group,
            model,
            {name: prior for name, prior in priors.items() if name in model.priors},
            ("local_ns" if kind.endswith("_ns") else "local") if frozen else None,
        )


def _suits(table: dict[str, Prior], model: AnchoredRelation) -> bool:
    """The paper's priors on the masses are for its own surveys, and would bias unlike ones."""
    low, high = table["x_location_z"].bounds
    return bool(low < model.guesses()[0, list(model.priors).index("x_location_z")] < high)
