"""The commands that make and fit mocks."""

import json
import shlex
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Annotated, Any

import typer

import galscale
from galscale.cli import options
from galscale.cli.options import AnalysisName, ConfigFile, option

Like = Annotated[Path | None, option("DIR", "Imitate this finished run.")]
FitName = Annotated[str | None, option("NAME", "Which of its fits.", "the first")]
Size = Annotated[int | None, typer.Option("--n", metavar="N", help="Galaxies in a mock.")]


def mock(
    analysis: AnalysisName,
    out: Annotated[Path, option("FILE", "A .csv, .ecsv, .fits or .nc file.")],
    config: ConfigFile = None,
    n: Size = None,
    like: Like = None,
    fit: FitName = None,
    native: Annotated[
        bool, typer.Option("--native", help="Write each survey's own files, in the folder --out.")
    ] = False,
    assignments: options.Set = None,
    seed: options.Seed = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Write a mock catalogue for an analysis."""
    settings = [config, options.settings_from(assignments, seed=seed)]
    made = galscale.mock(
        analysis, settings, n=n, like=like, fit=fit, native=native, out=out, overwrite=overwrite
    )
    typer.echo(f"Wrote {made.sizes['galaxy']:,} mock galaxies to {out}")
    for file in made.attrs.get("files", ()):
        typer.echo(f"  {file}")
    if like:
        truth = ", ".join(f"{name} = {value:.5g}" for name, value in made.attrs["truth"].items())
        plugins = [f"--plugin={each}" for each in galscale.load_registry().files]
        words = ["galscale", *plugins, "run", analysis, "--catalog", str(out)]
        words += [word for each in _assigned(made.attrs["settings"]) for word in ("--set", each)]
        typer.echo(f"Its truth is a draw from the posterior: {truth}.\nFit it with:")
        typer.echo(f"  {shlex.join(words)}")


def _assigned(settings: Mapping[str, Any], prefix: str = "") -> Iterator[str]:
    for key, value in settings.items():
        if isinstance(value, Mapping):
            yield from _assigned(value, f"{prefix}{key}.")
        elif value is not None:
            value = value[0] if isinstance(value, list) and len(value) == 1 else value
            plain = isinstance(value, str) and value.isidentifier()
            yield f"{prefix}{key}={value if plain else json.dumps(value, ensure_ascii=False)}"


def calibrate(
    analysis: AnalysisName,
    config: ConfigFile = None,
    mocks: Annotated[int, option("N", "How many mocks to fit.", "200")] = 200,
    catalog: Annotated[list[Path] | None, option("FILE", "Fit this table, and imitate it.")] = None,
    like: Like = None,
    fit: FitName = None,
    n: Size = None,
    deeper: Annotated[float, option("DEX", "Forecast for a limit this much lower.")] = 0.0,
    errors: Annotated[float, option("FACTOR", "Forecast for errors this many times as large.")] = 1,
    out: Annotated[Path | None, option("DIR", "Where the outputs go.", "runs/calibrate")] = None,
    assignments: options.Set = None,
    seed: options.Seed = None,
    jobs: options.Jobs = None,
    scheduler: options.Scheduler = None,
    no_report: options.NoReport = False,
    resume: options.Resume = False,
    overwrite: options.Overwrite = False,
) -> None:
    """Fit many mocks, to test for bias and coverage or to forecast errors."""
    result = galscale.calibrate(
        analysis, [config, options.settings_from(assignments, seed=seed)], catalog=catalog or None,
        mocks=mocks, like=like, fit=fit, n=n, deeper=deeper, errors=errors,
        out=options.out_directory(out, "calibrate"), jobs=jobs, scheduler=scheduler,
        report=not no_report, resume=resume, overwrite=overwrite,
    )  # fmt: skip
    options.show(result)


def observe(
    table: Annotated[Path, typer.Argument(metavar="TABLE", help="A simulation's true values.")],
    like: Annotated[Path, option("DIR", "The run whose errors and selection it is to have.")],
    config: ConfigFile = None,
    fit: FitName = None,
    out: Annotated[Path | None, option("DIR", "Where the outputs go.", "runs/observe")] = None,
    assignments: options.Set = None,
    seed: options.Seed = None,
    jobs: options.Jobs = None,
    no_report: options.NoReport = False,
    resume: options.Resume = False,
    overwrite: options.Overwrite = False,
) -> None:
    """Observe a simulation as a survey would, fit it, and compare it with the real fit."""
    result = galscale.observe(
        table, like, [config, options.settings_from(assignments, seed=seed)], fit=fit,
        out=options.out_directory(out, "observe"), jobs=jobs, report=not no_report, resume=resume,
        overwrite=overwrite,
    )  # fmt: skip
    options.show(result)
