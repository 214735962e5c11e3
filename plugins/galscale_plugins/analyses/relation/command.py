"""`galscale fit` and `galscale predict`, and the same things as Python calls."""

import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import galscale
from galscale import cli

if TYPE_CHECKING:
    import xarray as xr

    from galscale import Result


def fit(catalog: Any, **options: Any) -> "Result":
    """Fit a relation, by default y = intercept + slope (x - pivot), with intrinsic scatter.

    `catalog` is a path, an astropy Table, a DataFrame or a Dataset. The options are the settings
    of the `relation` analysis (`x`, `x_err`, `y`, `y_err`, `log_y`, `x_min`, `pivot` and so on)
    and those of `galscale.run` (`out`, `jobs`, `report`, `resume`, `overwrite`).
    """
    return galscale.run("relation", catalog=catalog, **options)


def fit_command(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A table: text, FITS and more.")],
    x: Annotated[
        list[str] | None, cli.option("COL", "The predictor; repeat for more.", "x")
    ] = None,
    x_err: Annotated[
        list[str] | None, cli.option("COL|N", "Its error; one for each.", "X_err")
    ] = None,
    x_err_lo: Annotated[
        str | None, cli.option("COL|N", "Or the first one's lower error...")
    ] = None,
    x_err_hi: Annotated[str | None, cli.option("COL|N", "...and its upper error.")] = None,
    y: Annotated[str | None, cli.option("COL", "The response.", "y")] = None,
    y_err: Annotated[str | None, cli.option("COL|N", "Its error.", "Y_err")] = None,
    y_err_lo: Annotated[str | None, cli.option("COL|N", "Or its lower error...")] = None,
    y_err_hi: Annotated[str | None, cli.option("COL|N", "...and its upper error.")] = None,
    corr: Annotated[
        list[str] | None, cli.option("[A,B=]COL|N", "The correlation of two errors.")
    ] = None,
    cov: Annotated[list[str] | None, cli.option("[A,B=]COL|N", "Or their covariance.")] = None,
    y_upper: Annotated[
        str | None, cli.option("COL", "Flags the rows where y is an upper limit.")
    ] = None,
    y_lower: Annotated[
        str | None, cli.option("COL", "Flags the rows where y is a lower limit.")
    ] = None,
    log_x: Annotated[bool, typer.Option("--log-x", help="Fit log10 of a linear x.")] = False,
    log_y: Annotated[bool, typer.Option("--log-y", help="Fit log10 of a linear y.")] = False,
    x_min: Annotated[
        list[str] | None, cli.option("COL|N", "The sample's lower cut in observed x, in its units.")
    ] = None,
    x_max: Annotated[list[str] | None, cli.option("COL|N", "Its upper cut in observed x.")] = None,
    y_min: Annotated[str | None, cli.option("COL|N", "Its lower cut in observed y.")] = None,
    y_max: Annotated[str | None, cli.option("COL|N", "Its upper cut in observed y.")] = None,
    x_completeness: Annotated[
        str | None, cli.option("CURVE", "A file, or 'erf(MIDDLE, SD)'.")
    ] = None,
    y_completeness: Annotated[str | None, cli.option("CURVE", "Likewise, in observed y.")] = None,
    where: Annotated[
        list[str] | None, cli.option("FILTER", "A cut, as in 'log_mstar >= 10.5'.")
    ] = None,
    mean: Annotated[str | None, cli.option("FORM", "line, quadratic or broken.", "line")] = None,
    scatter_trend: Annotated[
        bool, typer.Option("--scatter-trend", help="Let the scatter vary with x.")
    ] = False,
    outliers: Annotated[
        str | None, cli.option("KIND", "none, tails or background.", "none")
    ] = None,
    pivot: Annotated[
        list[float] | None, cli.option("N", "Where the intercept holds.", "median x")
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
    scheduler: cli.Scheduler = None,
    no_report: cli.NoReport = False,
    resume: cli.Resume = False,
    overwrite: cli.Overwrite = False,
) -> None:
    """Fit a scaling relation to a table, allowing for errors and limits."""
    settings = cli.settings_from(
        assignments,
        x=x,
        x_err=x_err,
        x_err_lo=x_err_lo,
        x_err_hi=x_err_hi,
        y=y,
        y_err=y_err,
        y_err_lo=y_err_lo,
        y_err_hi=y_err_hi,
        corr=corr,
        cov=cov,
        y_upper=y_upper,
        y_lower=y_lower,
        log_x=log_x,
        log_y=log_y,
        x_min=x_min,
        x_max=x_max,
        y_min=y_min,
        y_max=y_max,
        x_completeness=x_completeness,
        y_completeness=y_completeness,
        where=where,
        mean=mean,
        scatter_trend=scatter_trend,
        outliers=outliers,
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
        scheduler=scheduler,
        report=not no_report,
        resume=resume,
        overwrite=overwrite,
    )
    cli.show(result)


def predict(
    run: "Result | str | os.PathLike[str]",
    catalog: Any = None,
    *,
    fit: str | None = None,
    mean: Any = None,
    out: str | os.PathLike[str] | None = None,
    overwrite: bool = False,
    **columns: Any,
) -> "xr.Dataset":
    """The y of each galaxy in `catalog`; or without one, the fitted galaxies' true values.

    `run` is a result or its directory, and `fit` names one of its fits. `columns` are settings such
    as `x`, `x_err` and `z`, where they differ from the fit's. A fit of your own `mean` function
    needs that again.
    """
    from galscale_plugins.analyses.relation.prediction import table_for

    table = table_for(run, catalog, fit, mean, columns)
    if out is not None:
        galscale.write_catalog(table, out, overwrite)
    return table


def predict_command(
    directory: Annotated[Path, typer.Argument(metavar="DIR", help="A finished fit.")],
    file: Annotated[Path | None, typer.Argument(metavar="[FILE]", help="New galaxies.")] = None,
    x: Annotated[list[str] | None, cli.option("COL", "Each predictor.", "as fitted")] = None,
    x_err: Annotated[
        list[str] | None, cli.option("COL|N", "Each one's error.", "as fitted")
    ] = None,
    corr: Annotated[
        list[str] | None, cli.option("A,B=COL|N", "Their correlation.", "as fitted")
    ] = None,
    z: Annotated[str | None, cli.option("COL", "Redshifts.", "as fitted")] = None,
    fit: Annotated[str | None, cli.option("NAME", "Which of the run's fits.", "the first")] = None,
    out: Annotated[
        Path | None, cli.option("FILE", "A .csv, .ecsv, .fits or .nc.", "print CSV")
    ] = None,
    overwrite: cli.Overwrite = False,
) -> None:
    """Predict y for new galaxies, or give the fitted galaxies' true values."""
    columns = cli.settings_from(None, x=x, x_err=x_err, corr=corr, z=z)
    table = predict(directory, file, fit=fit, out=out, overwrite=overwrite, **columns)
    if out is None:
        galscale.write_text(table, sys.stdout)
    else:
        typer.echo(f"Wrote {table.sizes['galaxy']:,} galaxies to {out}")
    if "extrapolated" in table:
        blank = int(
            next(table[name] for name in table if str(name).endswith("_pred")).isnull().sum()
        )
        counts = {
            "lie beyond the fitted ones": int(table["extrapolated"].sum()),
            "lack a usable value, and are blank": blank,
        }
        for what in filter(counts.get, counts):
            typer.echo(f"Warning: {counts[what]:,} of the galaxies {what}.", err=True)
