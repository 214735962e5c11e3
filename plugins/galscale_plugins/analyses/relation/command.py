"""`galscale fit`, and the same thing as a Python call."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import galscale
from galscale import cli

if TYPE_CHECKING:
    from galscale import Result


def fit(catalog: Any, **options: Any) -> "Result":
    """Fit y = intercept + slope (x - pivot), with intrinsic scatter, to a table.

    `catalog` is a path, an astropy Table, a DataFrame or a Dataset. The options are the settings
    of the `relation` analysis (`x`, `x_err`, `y`, `y_err`, `log_y`, `x_min`, `pivot` and so on)
    and those of `galscale.run` (`out`, `jobs`, `report`, `resume`, `overwrite`).
    """
    return galscale.run("relation", catalog=catalog, **options)


def fit_command(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A table: text, FITS and more.")],
    x: Annotated[str | None, cli.option("COL", "The predictor.", "x")] = None,
    x_err: Annotated[str | None, cli.option("COL|N", "Its error.", "X_err")] = None,
    y: Annotated[str | None, cli.option("COL", "The response.", "y")] = None,
    y_err: Annotated[str | None, cli.option("COL|N", "Its error.", "Y_err")] = None,
    y_err_lo: Annotated[str | None, cli.option("COL|N", "Or its lower error...")] = None,
    y_err_hi: Annotated[str | None, cli.option("COL|N", "...and its upper error.")] = None,
    log_x: Annotated[bool, typer.Option("--log-x", help="Fit log10 of a linear x.")] = False,
    log_y: Annotated[bool, typer.Option("--log-y", help="Fit log10 of a linear y.")] = False,
    x_min: Annotated[
        str | None, cli.option("COL|N", "Lower limit on observed x, in its units.")
    ] = None,
    x_max: Annotated[str | None, cli.option("COL|N", "Upper limit on observed x.")] = None,
    pivot: Annotated[
        float | None, cli.option("N", "Where the intercept holds.", "median x")
    ] = None,
    weight: Annotated[str | None, cli.option("COL", "Weights, such as 1 / P(targeted).")] = None,
    z: Annotated[
        str | None, cli.option("COL", "Redshifts, to fit the relation's evolution.")
    ] = None,
    sampler: Annotated[str | None, cli.option("NAME", "auto, emcee or nested.", "auto")] = None,
    out: cli.Out = None,
    assignments: cli.Set = None,
    seed: cli.Seed = None,
    jobs: cli.Jobs = None,
    no_report: cli.NoReport = False,
    resume: cli.Resume = False,
    overwrite: cli.Overwrite = False,
) -> None:
    """Fit a scaling relation to a table, allowing for errors and limits."""
    settings = cli.settings_from(
        assignments,
        x=x,
        x_err=x_err,
        y=y,
        y_err=y_err,
        y_err_lo=y_err_lo,
        y_err_hi=y_err_hi,
        log_x=log_x,
        log_y=log_y,
        x_min=x_min,
        x_max=x_max,
        pivot=pivot,
        weight=weight,
        z=z,
        sampler=sampler,
        seed=seed,
    )
    result = fit(
        file,
        config=settings,
        out=cli.out_directory(out, "relation"),
        jobs=jobs,
        report=not no_report,
        resume=resume,
        overwrite=overwrite,
    )
    cli.show(result)
