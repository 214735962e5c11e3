"""Mock galaxies in the columns and units of the real table, and the settings that read them."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Any, Self

import numpy as np
import xarray as xr

from galscale import Curve, Floats, Like, LowerLimit, Term, UpperLimit, Weight
from galscale_plugins.analyses.relation.limits import KINDS
from galscale_plugins.models.relation.data import Galaxies
from galscale_plugins.models.relation.model import Relation

_LN10 = math.log(10)


@dataclass(frozen=True)
class MockTable:
    model: Relation
    real: Galaxies
    names: Sequence[str]
    logged: Sequence[bool]
    """For each predictor and y: whether its column is linear, and the relation's is its log."""
    z: str | None
    surveys: Sequence[str]
    cut: Mapping[str, Any]
    """The `column` of any second cut, and its value where the model's is `zero`."""

    @classmethod
    def of(
        cls, like: Like, model: Relation, real: Galaxies, y: str | None = None,
        surveys: Sequence[str] = (),
    ) -> Self:  # fmt: skip
        """`y` names a linear column to write in place of the fit's own."""
        given, data = like.fit.details["variables"], model.data
        x = [given["x"]] if isinstance(given["x"], str) else given["x"]
        log_x = np.resize(given.get("log_x", False), len(x)).tolist()
        logged = [*log_x, bool(y or given.get("log_y"))]
        tables = np.unique(data["table"]) if "table" in data.coords and "z" in data else ()
        names = [name.replace("/", "_") for name in (*x, y or given["y"])]
        surveys = surveys or [f"table{number}" for number in tables]
        z = (given["z"] or "z") if "z" in data else None
        return cls(model, real, names, logged, z, surveys, like.fit.details.get("cut", {}))

    @property
    def _cut_column(self) -> str:
        return str(self.cut.get("column", "")).replace("/", "_")

    def _linear(self, column: str, values: Floats) -> Floats:
        """Values of the relation's, in that column's units."""
        if column not in self.names:
            return np.asarray(values - self.cut["zero"])
        return np.asarray(10**values if self.logged[self.names.index(column)] else values)

    def _limits(self) -> Iterator[tuple[str, str, str]]:
        """Each limit's column, its end, and the model's name for it."""
        for column, part in ((self.names[0], "x"), (self._cut_column, "cut")):
            for end in KINDS:
                if np.isfinite(getattr(self.real, f"{part}_{end}")).any():
                    yield column, end, f"{part}_{end}"

    def terms(self) -> Iterator[Term]:
        for column, end, _ in self._limits():
            yield (LowerLimit if end == "min" else UpperLimit)(column, f"{column}_{end}")
        selection = self.model.selection
        curves = (self.names[0], selection.x_curve), (self._cut_column, selection.cut_curve)
        for column, curve in curves:
            if curve:
                values = self._linear(column, np.array(curve.values))
                yield Curve(column, tuple(values.tolist()), tuple(curve.fractions))
        if np.ptp(self.real.weight):
            yield Weight("weight")

    def settings(self) -> dict[str, Any]:
        """Those of the relation analysis. An end without a limit is not searched for an edge."""
        *x, y = self.names
        found: dict[str, Any] = {
            "x": x,
            "y": y,
            "log_x": self.logged[:-1],
            "log_y": self.logged[-1],
        }
        bounds = {(column, end): f"{column}_{end}" for column, end, _ in self._limits()}
        for end in KINDS:
            found[f"x_{end}"] = [bounds.get((column, end), "none") for column in x]
            found[f"y_{end}"] = bounds.get((y, end), "none")
        found["where"] = [
            f"{column} {KINDS[end].sign}= {float(self._linear(column, limit.min()))!r}"
            for column, end, part in self._limits()
            if column not in self.names and np.ptp(limit := getattr(self.real, part)) < 1e-3
        ]
        found["corr"] = [f"{a},{b}={name}" for name, a, b, _ in self._correlations(self.real)]
        found |= {"z": self.z, "pivot": [self.model.pivot, *self.model.form.pivots]}
        return {key: each for key, each in found.items() if each}

    def _correlations(self, galaxies: Galaxies) -> Iterator[tuple[str, str, str, Floats]]:
        for index, (a, b) in enumerate(combinations(self.names, 2)):
            if self.real.correlations[:, index].any():
                yield f"corr_{a}_{b}", a, b, galaxies.correlations[:, index]

    def of_galaxies(
        self, seen: Galaxies, true: Floats, rows: np.ndarray, rng: np.random.Generator
    ) -> xr.Dataset:
        """`rows` are those of the real galaxies whose errors and limits they have."""
        columns: dict[str, Any] = {}
        if self.surveys:
            table = self.model.data["table"].values[rows] - 1 if self.surveys[1:] else 0 * rows
            columns["survey"] = np.array([mock_name(name) for name in self.surveys])[table]
        if self.z:
            columns[self.z] = self.model.data["z"].values[rows]
        columns |= dict(self._predictors(seen)) | dict(self._response(seen))
        columns |= {name: values for name, *_, values in self._correlations(seen)}
        if self.cut and self._cut_column not in self.names:
            columns[self._cut_column] = self._linear("", self.model.selection.draw(seen, rng))
        columns |= {f"{c}_{end}": self._limit(c, part, seen) for c, end, part in self._limits()}
        if np.ptp(self.real.weight):
            columns["weight"] = seen.weight
        for name, values in zip(self.names, true.T, strict=True):
            columns[f"true_{name}"] = self._linear(name, values)
        return xr.Dataset({name: ("galaxy", each) for name, each in columns.items()})

    def _predictors(self, seen: Galaxies) -> Iterator[tuple[str, Floats]]:
        values, errors = [seen.x, *seen.others.T], [seen.x_err, *seen.others_err.T]
        for index, (name, logged) in enumerate(zip(self.names[:-1], self.logged, strict=False)):
            value, error = values[index], errors[index]
            if not index and self.real.x_is_lopsided:
                yield from _with_sides(name, value, seen.x_err_lo, seen.x_err_hi, logged)
                continue
            if logged:
                value = _unlogged(value, error)
                error = value * error * _LN10
            yield from ((name, value), (f"{name}_err", error))

    def _response(self, seen: Galaxies) -> Iterator[tuple[str, Any]]:
        name, real = self.names[-1], self.real
        in_dex = self.logged[-1] & ~seen.log_y
        if (self.logged[-1] and not real.log_y.all()) or (real.y_err_lo != real.y_err_hi).any():
            yield from _with_sides(name, seen.y, seen.y_err_lo, seen.y_err_hi, in_dex)
        else:
            yield from ((name, seen.y), (f"{name}_err", seen.y_err_lo))
        if real.censored.any():
            yield f"l_{name}", np.array(["", ">", "<"])[seen.censored.astype(int)]

    def _limit(self, column: str, part: str, seen: Galaxies) -> Floats:
        """A table with no such limit gets one that is out of reach."""
        limit = getattr(seen, part)
        if column == self.names[-1] and self.real.log_y.any():
            limit = np.log10(limit, out=np.array(limit), where=seen.log_y & np.isfinite(limit))
        values = (
            self.real.x if part.startswith("x") else self.model.selection.quantity(self.real)[0]
        )
        limit = limit.clip(values.min() - 4 * values.std(), values.max() + 4 * values.std())
        if part.startswith("x") and self.logged[0] and not self.real.x_is_lopsided:
            return _unlogged(limit, seen.x_err)
        return self._linear(column, limit)


def mock_name(survey: str) -> str:
    return f"mock-{survey.removeprefix('mock').removeprefix('-')}".removesuffix("-")


def _unlogged(value: Floats, error: Floats) -> Floats:
    """What `Logarithm` turns into this value, for errors that are a fixed fraction."""
    return np.asarray(10**value * np.exp(-(np.minimum(error * _LN10, 0.5) ** 2) / 2))


def _with_sides(
    name: str, value: Floats, lo: Floats, hi: Floats, in_dex: Any
) -> Iterator[tuple[str, Floats]]:
    """Error bars in dex become linear ones with the same ends."""
    low, middle, high = (
        np.power(10, each, out=np.array(each), where=in_dex)
        for each in (value - lo, value, value + hi)
    )
    yield name, middle
    yield f"{name}_err_lo", np.where(in_dex, middle - low, lo)
    yield f"{name}_err_hi", np.where(in_dex, high - middle, hi)
