"""Settings of the relation analysis."""

from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from galscale import Config, FitConfig


def _column_or_number(value: object) -> object:
    try:
        return float(value)  # type: ignore[arg-type]
    except (TypeError, ValueError):
        return value


ColumnOrNumber = Annotated[float | str | None, BeforeValidator(_column_or_number)]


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


class RelationConfig(FitConfig):
    x: str = Field("x", description="The column of the predictor.")
    y: str = Field("y", description="The column of the response.")
    x_err: ColumnOrNumber = Field(
        None, description="The error on x: a column or a number. Default: X_err.", examples=[0.1]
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
    log_x: bool = Field(False, description="Fit log10 of x. Its errors and limits are linear.")
    log_y: bool = Field(False, description="Fit log10 of y. Its errors are linear.")
    x_min: ColumnOrNumber = Field(
        None,
        description='The lower limit on observed x: a column, a number or "none". '
        "Default: the file's own, or a visible edge.",
        examples=[11.0],
    )
    x_max: ColumnOrNumber = Field(
        None, description="The upper limit on observed x, in the same way.", examples=["none"]
    )
    pivot: float | None = Field(
        None,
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
    def _one_kind_of_y_error(self) -> Self:
        sides = [self.y_err_lo is not None, self.y_err_hi is not None]
        if any(sides) and (not all(sides) or self.y_err is not None):
            raise ValueError("Give either y_err, or both y_err_lo and y_err_hi")
        return self
