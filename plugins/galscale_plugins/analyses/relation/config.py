"""Settings of the relation analysis."""

from typing import Annotated, ClassVar, Literal, NamedTuple, Self

from pydantic import BeforeValidator, Field, model_validator

from galscale import Config, Filters, FitConfig
from galscale_plugins.analyses.relation.settings import (
    ColumnOrNumber,
    ForEach,
    MeanSetting,
    Pairs,
    Points,
    one_or_more,
)


class MockConfig(Config):
    parent: Literal["gaussian", "schechter", "two-humped"] = Field(
        "gaussian", description='The distribution of true x: "gaussian", "schechter", "two-humped".'
    )
    intercept: float = Field(2.287, description="The true intercept, at the pivot.")
    slope: float = Field(0.176, description="The true slope.")
    scatter: float = Field(0.075, ge=0, description="The true intrinsic scatter.")
    pivot: float = Field(11.321, description="Where the intercept holds.")
    x_err: float = Field(0.076, ge=0, description="The typical error on x.")
    y_err: float = Field(0.02, ge=0, description="The typical error on y; linear under log_y.")
    y_err_ratio: float = Field(1.0, gt=0, description="The upper error on y over the lower one.")
    log_y: bool = Field(False, description="Write y as 10^y, with Gaussian errors on that.")
    x_min: float = Field(11.0, description="The lower limit on observed x.")
    x_min_spread: float = Field(0.0, ge=0, description="Limits vary uniformly by +- this much.")


class Variable(NamedTuple):
    """The settings of one predictor, or of y."""

    part: str
    """What the model calls it: x, x2, x3 and so on, or y."""
    column: str
    logged: bool
    error: str | float | None
    sides: tuple[str | float | None, str | float | None]
    low: str | float | None
    high: str | float | None


class RelationConfig(FitConfig):
    general: ClassVar[bool] = True
    """Whether censoring, and selection on more than x, can be allowed for."""

    x: Annotated[tuple[str, ...], BeforeValidator(one_or_more)] = Field(
        ("x",), min_length=1, description="The column of each predictor."
    )
    y: str = Field("y", description="The column of the response.")
    x_err: ForEach = Field(
        (), description="The error on each x: a column or a number. Default: X_err.", examples=[0.1]
    )
    x_err_lo: ColumnOrNumber = Field(
        None, description="How far the first true x may lie below.", examples=["x_err_lo"]
    )
    x_err_hi: ColumnOrNumber = Field(
        None, description="How far the first true x may lie above.", examples=["x_err_hi"]
    )
    y_err: ColumnOrNumber = Field(
        None,
        description="The error on y. Default: Y_err, or else Y_err_lo and Y_err_hi.",
        examples=["y_err"],
    )
    y_err_lo: ColumnOrNumber = Field(
        None, description="How far true y may lie below the measured one.", examples=["y_err_lo"]
    )
    y_err_hi: ColumnOrNumber = Field(
        None, description="How far true y may lie above the measured one.", examples=["y_err_hi"]
    )
    corr: Pairs = Field(
        (),
        description='Correlations of errors: a column or a number, or several as "A,B=VALUE".',
        examples=[-0.5],
    )
    cov: Pairs = Field((), description="Or their covariances, likewise.", examples=["cov_xy"])
    y_upper: str | None = Field(
        None,
        description='Where y is only an upper limit: a column of flags, or as in "delta == 0".',
        examples=["is_limit"],
    )
    y_lower: str | None = Field(
        None, description="Where y is only a lower limit, likewise.", examples=["saturated"]
    )
    log_x: Annotated[tuple[bool, ...], BeforeValidator(one_or_more)] = Field(
        (False,), description="Fit log10 of every x, or of each. Errors and limits are linear."
    )
    log_y: bool = Field(False, description="Fit log10 of y. Its errors are linear.")
    x_min: ForEach = Field(
        (),
        description='The lower limit on observed x: a column, a number or "none". '
        "Default: the file's own, or a visible edge.",
        examples=[11.0],
    )
    x_max: ForEach = Field(
        (), description="The upper limit on observed x, in the same way.", examples=["none"]
    )
    y_min: ColumnOrNumber = Field(
        None, description="The sample has no galaxy with observed y below this.", examples=[2.0]
    )
    y_max: ColumnOrNumber = Field(None, description="Nor any above this.", examples=["none"])
    x_completeness: Points = Field(
        (),
        description='Against the first observed x: pairs, {file = "FILE"}, or "erf(MIDDLE, SD)".',
        examples=[[[10.8, 0.0], [11.0, 0.5], [11.3, 1.0]]],
    )
    y_completeness: Points = Field(
        (), description="Against observed y, likewise.", examples=["erf(2.1, 0.05)"]
    )
    where: Filters = Field(
        (),
        description="Keep only these rows. A cut on a sum of the fitted columns is modelled.",
        examples=[["z < 0.3"]],
    )
    mean: MeanSetting = Field("line", description='In the first x: "line", "quadratic", "broken".')
    scatter_trend: bool = Field(False, description="Let the scatter vary with the first x.")
    outliers: Literal["none", "tails", "background"] = Field(
        "none", description='"tails" scatter widely about the relation; "background" ignore it.'
    )
    pivot: Annotated[tuple[float, ...], BeforeValidator(one_or_more)] = Field(
        (),
        description="The x, after any log10, at which the intercept holds. Default: the median.",
        examples=[11.321],
    )
    weight: str | None = Field(
        None, description="A column of weights, such as 1 / P(targeted).", examples=["weight"]
    )
    z: str | None = Field(
        None, description="A column of redshifts, to fit zeta, eta and xi as well.", examples=["z"]
    )
    z_pivot: float | None = Field(
        None,
        ge=0,
        description="The redshift at which intercept, slope and scatter hold. Default: the median.",
        examples=[0.1],
    )
    any_scale: bool = Field(
        False, description="Allow masses and dispersions that seem linear, or logged twice."
    )
    treatment: Literal["parent", "published"] = Field(
        "parent", description='Of limits and weights: "parent", or "published" (Cannarozzo 2020).'
    )
    mock: MockConfig = Field(MockConfig(), description="The truth behind `mock` and `--demo`.")

    @property
    def variables(self) -> list[Variable]:
        """Each predictor, and then y."""
        count, sides = len(self.x), (self.x_err_lo, self.x_err_hi)
        errors = (None,) * (self.x_err_lo is not None) + self.x_err
        logged = self.log_x * count if len(self.log_x) == 1 else self.log_x
        errors, lows, highs = (
            (*each, *[None] * count) for each in (errors, self.x_min, self.x_max)
        )
        found = [
            Variable(f"x{j + 1}", name, logged[j], errors[j], (None, None), lows[j], highs[j])
            for j, name in enumerate(self.x)
        ]
        y_sides = self.y_err_lo, self.y_err_hi
        y = Variable("y", self.y, self.log_y, self.y_err, y_sides, self.y_min, self.y_max)
        return [found[0]._replace(part="x", sides=sides), *found[1:], y]

    def limit_advice(self, part: str) -> str:
        """How to declare a limit that was not."""
        option = f"--{part.replace('_', '-')}"
        return f"Declare the real limit with {option}, or give {option} none."

    @model_validator(mode="after")
    def _pivot_needs_redshifts(self) -> Self:
        if self.z_pivot is not None and self.z is None:
            raise ValueError("z_pivot needs a column of redshifts. Name it with z")
        return self

    @model_validator(mode="after")
    def _one_kind_of_error(self) -> Self:
        for axis, whole in (("x", len(self.x_err) >= len(self.x)), ("y", self.y_err is not None)):
            sides = [getattr(self, f"{axis}_err_{side}") is not None for side in ("lo", "hi")]
            if any(sides) and (not all(sides) or whole):
                raise ValueError(f"Give either {axis}_err, or both {axis}_err_lo and {axis}_err_hi")
        return self

    @model_validator(mode="after")
    def _one_for_each_predictor(self) -> Self:
        count = len(self.x)
        allowed = {"x_err": (0, count - (self.x_err_lo is not None)), "pivot": (0, count)}
        allowed |= {"log_x": (1, count)}
        for name in ("x_err", "pivot", "log_x", "x_min", "x_max"):
            if (given := len(getattr(self, name))) not in allowed.get(name, (0, 1, count)):
                raise ValueError(
                    f"{name} has {given} value{'s' * (given != 1)} for {count} "
                    f"predictor{'s' * (count > 1)}. Give one for each x, in the same order"
                )
        return self
