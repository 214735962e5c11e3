"""A fitted relation in words."""

from collections.abc import Iterator

from galscale_plugins.analyses.relation.adjustments import RelationSample
from galscale_plugins.analyses.relation.config import RelationConfig
from galscale_plugins.analyses.relation.settings import mean_name
from galscale_plugins.models.relation.model import Relation


def labels(config: RelationConfig, sample: RelationSample) -> list[str]:
    """Of each predictor, and then of y."""
    columns = ((sample.sources[each.part], each.logged) for each in config.variables)
    return [f"log10({column})" if logged else str(column) for column, logged in columns]


def caption(
    config: RelationConfig, sample: RelationSample, model: Relation, z_pivot: float | None
) -> str:
    (*names, y), form, evolves = labels(config, sample), model.form, z_pivot is not None
    offsets = [
        f"({name} {'+' if pivot < 0 else '-'} {abs(pivot):.12g})"
        for name, pivot in zip(names, (model.pivot, *form.pivots), strict=True)
    ]
    pairs = zip(form.named("slope"), form.named("eta"), offsets, strict=True)
    terms = [f"({s} + {e} t) * {u}" if evolves else f"{s} * {u}" for s, e, u in pairs]
    terms.insert(0, "intercept + zeta t" if evolves else "intercept")
    if callable(form.mean):
        own = f"{mean_name(form.mean).split()[1]}({', '.join([names[0], *form.mean_parameters])})"
        terms[:2] = [own, *[f"(zeta + {form.named('eta')[0]} * {offsets[0]}) t"] * evolves]
    terms += [f"curvature * {offsets[0]}^2"] * (form.mean == "quadratic")
    text = f"{y} = {' + '.join(terms)}"
    text += " up to x_break, and with slope_above beyond it" * (form.mean == "broken")
    scatter = "scatter + xi t" if evolves else "scatter"
    if form.scatter_trend:
        scatter = f"{f'({scatter})' if evolves else scatter} * exp(scatter_slope * {offsets[0]})"
    text += f", with intrinsic {scatter}"
    if z_pivot is not None:
        text += f", where t = log10((1 + {sample.sources['z']}) / {1 + z_pivot:g})"
    return "; ".join([text, *_clauses(config, sample, model)]) + "."


def _clauses(config: RelationConfig, sample: RelationSample, model: Relation) -> Iterator[str]:
    sources, galaxies = sample.sources, model.galaxies
    if config.outliers != "none":
        yield "outliers " + ("in wide tails" if config.outliers == "tails" else "in a background")
    limits = [
        f"{sources[part]} {sign} "
        + (f"the column {bound}" if isinstance(bound, str) else f"{bound:.6g}")
        for part in ("x", "cut")
        for end, sign in (("min", ">="), ("max", "<="))
        if (bound := sources.get(f"{part}_{end}")) is not None
    ]
    curves = [
        each.column for each in (sample.selection.x_curve, sample.selection.cut_curve) if each
    ]
    if limits or not curves:
        yield f"observed {' and '.join(limits)}" if limits else "no limit on x"
    yield from (f"a completeness curve in {column}" for column in curves)
    for side, word in ((-1, "upper"), (1, "lower")):
        if count := int((galaxies.censored == side).sum()):
            yield f"{count:,} {word} limit{'s' * (count > 1)} on {sources['y']}"
    yield from (each for each in galaxies.extras() if "errors" in each)
    if "weight" in sources:
        yield f"weighted by {sources['weight']}"
    yield f"{config.treatment} treatment"
