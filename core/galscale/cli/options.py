"""The options and the ending that every command with a result shares."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

if TYPE_CHECKING:
    from galscale.results import Result

NOT_CONVERGED = 3

AnalysisName = Annotated[
    str, typer.Argument(metavar="ANALYSIS", help="One of the analyses in `galscale list`.")
]
CatalogFile = Annotated[
    Path, typer.Option("--out", metavar="FILE", help="A .csv, .ecsv, .fits or .nc file.")
]
ConfigFile = Annotated[
    Path | None, typer.Argument(metavar="[CONFIG.toml]", help="Settings; see `galscale init`.")
]
Out = Annotated[
    Path | None,
    typer.Option(metavar="DIR", help="Where the outputs go.", show_default="runs/ANALYSIS"),
]
Set = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="Any setting listed by `galscale init`."),
]
Seed = Annotated[
    int | None,
    typer.Option(metavar="N", help="The same seed gives the same numbers.", show_default="0"),
]
Jobs = Annotated[int | None, typer.Option(metavar="N", help="Cores to use.", show_default="all")]
Scheduler = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="Run the tasks on this Dask cluster.")
]
NoReport = Annotated[bool, typer.Option("--no-report", help="Skip the report and figures.")]
Resume = Annotated[bool, typer.Option("--resume", help="Continue an interrupted run.")]
Overwrite = Annotated[
    bool, typer.Option("--overwrite", help="Replace the --out file, or galscale's files in DIR.")
]


def option(metavar: str, text: str, default: str | bool = False) -> Any:
    """An option whose help shows `default`, since the real one lives in the settings."""
    return typer.Option(metavar=metavar, help=text, show_default=default)


def out_directory(out: Path | None, analysis: str) -> Path:
    return out or Path("runs", analysis)


def settings_from(assignments: Sequence[str] | None, **options: Any) -> dict[str, Any]:
    """The options that were given, with each `--set` on top."""
    from galscale.config import merged, parse_assignment

    given = {key: value for key, value in options.items() if value is not None}
    return merged(given, *map(parse_assignment, assignments or ()))


def show(result: "Result") -> None:
    """Print a result, and exit with status 3 if it did not converge or failed its calibration."""
    typer.echo(f"{result}\n\nOutputs are in {result.directory}")
    if not result.converged or result.details.get("passed") is False:
        raise typer.Exit(NOT_CONVERGED)
