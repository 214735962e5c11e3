"""Selection beyond the limits on x: completeness curves, and a cut on one more quantity.

That quantity is y, another predictor, or a column that is a sum of them, as mass is on the
Fundamental Plane.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import xarray as xr
from scipy.special import ndtr

from galscale import Curve, Floats, InputError, find_column, optional_column, per_galaxy
from galscale_plugins.analyses.relation.adjustments import RelationSample, edge_note
from galscale_plugins.analyses.relation.config import RelationConfig, Variable
from galscale_plugins.analyses.relation.edges import has_sharp_lower_edge, rounding_step
from galscale_plugins.analyses.relation.limits import Limit, bounds_on
from galscale_plugins.analyses.relation.sources import Sources
from galscale_plugins.models.relation.data import Galaxies
from galscale_plugins.models.relation.steps import Selection
from galscale_plugins.models.relation.truncated import truncated_regression

_EXACT = 0.05
"""A column is a sum of others if they give it to within this share of its sd."""
_NEARLY = 0.4
"""Within this share it is nearly one, and a cut on it is a gradual cut on the sum."""
_FEWEST_FOR_AN_EDGE = 30
_NO_LIMITS = {"min": -math.inf, "max": math.inf}


@dataclass(frozen=True)
class _Quantity:
    column: str
    given: Floats
    axis: Floats
    """As a sum over the predictors and y."""
    variable: Variable | None
    blur: float = 0.0
    level: float | None = None
    """If it is only nearly a sum, the sd of the difference; and then its mean."""

    @classmethod
    def of(
        cls, column: str, given: Floats, values: Floats, fitted: dict[str, Variable]
    ) -> Self | None:
        if column in fitted:
            return cls(
                column, given, np.eye(len(fitted))[list(fitted).index(column)], fitted[column]
            )
        if not (np.isfinite(given).all() and np.ptp(given)) or len(given) < 2 * len(fitted) + 2:
            return None
        centred = values - values.mean(axis=0)
        axis = np.linalg.lstsq(centred, given - given.mean())[0]
        if (blur := float((given - centred @ axis).std())) > _NEARLY * given.std():
            return None
        if blur > _EXACT * given.std():
            return cls(column, given, axis, None, blur)
        axis *= np.abs(axis) * centred.std(axis=0) > 0.01 * given.std()
        return cls(column, given, axis, None)

    @property
    def part(self) -> str:
        return self.variable.part if self.variable else ""

    def allowing_for(self, low: Floats, high: Floats, values: Floats) -> Self:
        """The sum for all galaxies, by a regression that allows for these limits on the column."""

        def chance(mean: Floats, blur: float) -> Floats:
            return np.asarray(ndtr((mean - low) / blur) - ndtr((mean - high) / blur)).clip(1e-100)

        level, axis, blur = truncated_regression(self.given, values, self.axis, self.blur, chance)
        return replace(self, axis=axis, blur=blur, level=level)

    def scaled(self, numbers: Floats, values: Floats) -> Floats:
        """Numbers in the column's units, on the scale of the fitted `values`."""
        if self.level is not None:
            return numbers - self.level
        own = self.given
        if self.variable and self.variable.logged:
            own, numbers = (np.log10(np.maximum(each, 1e-300)) for each in (own, numbers))
        return np.asarray(numbers + np.median(values @ self.axis - own))

    def curve(self, terms: list[Limit], values: Floats) -> Curve | None:
        for term in terms:
            if isinstance(term, Curve) and term.column == self.column:
                at = np.array(term.values)
                if self.variable and self.variable.logged:
                    low = max(at[0], 1e-3 * np.median(self.given))
                    at = np.union1d(at[at > low], np.geomspace(low, max(at[-1], 2 * low), 100))
                scaled = self.scaled(at, values).round(12)
                return Curve(self.column, tuple(scaled.tolist()), tuple(term.at(at).tolist()))
        return None


def added(
    sample: RelationSample, kept: xr.Dataset, catalog: xr.Dataset, terms: list[Limit],
    config: RelationConfig,
) -> RelationSample:  # fmt: skip
    """`kept` has the sample's rows of `catalog`, in the columns that it and the `terms` use."""
    galaxies = Galaxies.of(sample.data)
    values, fitted = galaxies.values(), {str(sample.sources[v.part]): v for v in config.variables}
    columns = {name: kept[name].values for name in (*fitted, *(term.column for term in terms))}
    if len(config.x) > 1 and (mass := find_column(catalog, "log_mstar")):
        rows = catalog["row"].values if "row" in catalog.coords else None
        index = kept["row"].values - 1 if rows is None else np.searchsorted(rows, kept["row"])
        columns[mass] = optional_column(catalog, mass)[index]
    found = (_Quantity.of(name, given, values, fitted) for name, given in columns.items())
    x, *quantities = filter(None, found)
    selection = Selection(x_curve=x.curve(terms, values))
    cut = [each for each in quantities if any(term.column == each.column for term in terms)]
    if len(cut) > 1:
        raise InputError(
            f"The sample is cut on both {cut[0].column} and {cut[1].column}. Only the first "
            "predictor and one more quantity can be cut. Put a cut predictor first."
        )
    bounds = bounds_on(cut[0].column, "cut", terms) if cut else {}
    notes = list(sample.notes)
    if config.treatment == "parent" and not galaxies.censored.any():
        for each in cut or sorted(quantities, key=lambda q: (not q.axis[-1], bool(q.variable))):
            for end, edge, note in _edges(each, galaxies, values, terms, config):
                cut, bounds[f"cut_{end}"] = [each], edge
                notes.append(note)
            if cut:
                break
    if not cut:
        return replace(sample, selection=selection)
    _check(cut[0], galaxies, bounds, kept)
    if cut[0].blur:
        ends = (per_galaxy(kept, bounds.get(f"cut_{end}", far)) for end, far in _NO_LIMITS.items())
        cut = [cut[0].allowing_for(next(ends), next(ends), values)]
        notes.append(
            f"{cut[0].column} follows from the fitted columns to within {cut[0].blur:.2g}, so its "
            "cut is allowed for. The relation is that of galaxies on both sides of it."
        )
    zero = 0.0 if cut[0].variable else float(cut[0].scaled(np.zeros(1), values)[0])
    axis = () if cut[0].part == "y" else tuple(cut[0].axis.round(9).tolist())
    return replace(
        sample,
        data=sample.data.assign(_limits(cut[0], bounds, kept, galaxies, values)),
        sources=sample.sources | bounds | {"cut": cut[0].column, "cut_zero": zero},
        notes=notes,
        selection=replace(
            selection, axis=axis, blur=cut[0].blur, cut_curve=cut[0].curve(terms, values)
        ),
    )


def _limits(
    quantity: _Quantity, bounds: Sources, kept: xr.Dataset, galaxies: Galaxies, values: Floats
) -> dict[str, tuple[str, Floats]]:
    linear, found = quantity.part == "y" and galaxies.log_y.any(), {}
    own = galaxies.y if linear else values @ quantity.axis
    for name, source in bounds.items():
        limit = per_galaxy(kept, source)
        limit = limit if linear else quantity.scaled(limit, values)
        if not quantity.blur:  # rounding must not put a galaxy outside its own limit
            limit = (np.minimum if name == "cut_min" else np.maximum)(limit, own)
        found[name] = ("galaxy", limit)
    return found


def _edges(
    quantity: _Quantity, galaxies: Galaxies, values: Floats, terms: list[Limit],
    config: RelationConfig,
) -> Iterator[tuple[str, float, str]]:  # fmt: skip
    """Each end at which a quantity stops more abruptly than its errors and scatter allow."""
    if len(galaxies) < _FEWEST_FOR_AN_EDGE:
        return
    variable = quantity.variable
    value = quantity.given if quantity.blur else values @ quantity.axis
    errors = np.column_stack([galaxies.x_err, galaxies.others_err, galaxies.rough_y()[1]])
    blur = np.sqrt(errors**2 @ quantity.axis**2)
    if quantity.axis[-1]:
        x, some = (each[:: 1 + len(value) // 5000] for each in (galaxies.x, value))
        design = np.vander((x - x.mean()) / x.std(), 4)
        scatter = 1.4826 * np.median(np.abs(some - design @ np.linalg.lstsq(design, some)[0]))
        if scatter < 0.25 * value.std() and galaxies.limited:
            return  # the limit on x is enough to make an edge
        blur = np.maximum(blur * bool(variable), 0.6 * scatter)
    elif np.median(blur) < 0.1 * value.std():
        return  # a cut on a predictor matters only through its errors
    if rounding_step(quantity.given) > 0.1 * quantity.given.std():
        return
    declared = bounds_on(quantity.column, "cut", terms)
    for end, side, sign in (("min", 1, ">="), ("max", -1, "<=")):
        off = variable and (variable.low if side > 0 else variable.high) == "none"
        edge = side * float((side * quantity.given).min())
        usable = edge > 0 or not (variable and variable.logged)
        if (
            usable
            and not (off or f"cut_{end}" in declared)
            and has_sharp_lower_edge(side * value, blur)
        ):
            if count := _piled(side * quantity.given):
                if quantity.part != "y":
                    continue
                name, flag = quantity.column, "upper" if side > 0 else "lower"
                raise InputError(
                    f"{count} rows have {name} = {edge:g} and none lies beyond, so these look like "
                    f'{flag} limits. If they are, give --y-{flag} "{name} == {edge!r}". If they '
                    f"were measured, give --y-{end} none."
                )
            advice = f'Declare the real limit, as in --where "{quantity.column} {sign} {edge:.4g}".'
            advice = config.limit_advice(f"{variable.part[0]}_{end}") if variable else advice
            yield end, edge, edge_note(quantity.column, side, edge, advice)


def _piled(values: Floats) -> int:
    """How many share the least value, if that is far more than share each of the next."""
    least, *others = np.unique(values, return_counts=True)[1][:6]
    return int(least) * bool(least > 3 * max(others, default=0) + 1)


def _check(quantity: _Quantity, galaxies: Galaxies, bounds: Sources, kept: xr.Dataset) -> None:
    name, (on_x, *_, on_y) = quantity.column, quantity.axis
    if on_y and galaxies.censored.any():
        raise InputError(
            f"A cut on {name} cannot be combined with censored values of y. Either keep every "
            "limit and drop the cut, or leave the limits out."
        )
    skewed = (on_x and galaxies.x_is_lopsided) or (on_y and not galaxies.y_is_gaussian.all())
    if skewed and not quantity.variable:
        raise InputError(
            f"A cut on {name}, which is a sum of the fitted columns, cannot be combined with "
            "asymmetric or linear errors on them. Give each one error, on the fitted scale."
        )
    if quantity.variable and quantity.variable.logged:
        least = min((per_galaxy(kept, each).min() for each in bounds.values()), default=math.inf)
        if least <= 0 or least < quantity.given.min() / 20:
            raise InputError(
                f"The limit {least:g} on {name} must be positive and in that column's own units, "
                f"in which the least value is {quantity.given.min():g}."
            )
