"""The core's commands: each a thin layer over one function of `galscale.api`."""

from pathlib import Path
from typing import Annotated

import typer

import galscale
from galscale.cli import options
from galscale.cli.options import AnalysisName, CatalogFile, ConfigFile


def run(
    analysis: AnalysisName,
    config: ConfigFile = None,
    catalog: Annotated[
        list[Path] | None, typer.Option(metavar="FILE", help="A table to analyse.")
    ] = None,
    demo: Annotated[bool, typer.Option("--demo", help="Use mock or example input.")] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Check the input, and stop.")] = False,
    out: options.Out = None,
    assignments: options.Set = None,
    seed: options.Seed = None,
    jobs: options.Jobs = None,
    scheduler: options.Scheduler = None,
    no_report: options.NoReport = False,
    resume: options.Resume = False,
    overwrite: options.Overwrite = False,
) -> None:
    """Run an analysis."""
    settings = options.settings_from(assignments, seed=seed, catalog=catalog or None)
    if dry_run:
        typer.echo(galscale.dry_run(analysis, [config, settings], demo=demo))
        return
    result = galscale.run(
        analysis,
        [config, settings],
        demo=demo,
        out=options.out_directory(out, analysis),
        jobs=jobs,
        scheduler=scheduler,
        report=not no_report,
        resume=resume,
        overwrite=overwrite,
    )
    options.show(result)


def catalog(
    survey: Annotated[
        str, typer.Argument(metavar="SURVEY", help="One of the surveys in `galscale list`.")
    ],
    files: Annotated[list[Path], typer.Argument(metavar="FILE...", help="In any order.")],
    out: CatalogFile,
    config: Annotated[
        Path | None, typer.Option(metavar="TOML", help="Settings; see `galscale init SURVEY`.")
    ] = None,
    assignments: options.Set = None,
    no_cuts: Annotated[bool, typer.Option("--no-cuts", help="Keep every row.")] = False,
    overwrite: options.Overwrite = False,
) -> None:
    """Turn a survey's own files into a catalogue in the standard columns."""
    settings = [config, options.settings_from(assignments)]
    made = galscale.catalog(survey, files, settings, cuts=not no_cuts, out=out, overwrite=overwrite)
    typer.echo(f"{made}\n\nWrote {len(made):,} galaxies to {out}")


def init(
    name: Annotated[str, typer.Argument(metavar="ANALYSIS|SURVEY", help="See `galscale list`.")],
) -> None:
    """Print a config that explains every setting of an analysis or survey."""
    typer.echo(galscale.init(name), nl=False)


def report(
    directory: Annotated[Path, typer.Argument(metavar="DIR", help="A finished run.")],
) -> None:
    """Draw the report of a finished run again."""
    typer.echo(f"Wrote {galscale.report(directory)}")


def compare(
    directories: Annotated[list[Path], typer.Argument(metavar="DIR...", help="Finished runs.")],
) -> None:
    """Compare runs on the same data by their evidence."""
    typer.echo(galscale.compare(*directories))


def cite(
    directory: Annotated[Path, typer.Argument(metavar="DIR", help="A finished run.")],
) -> None:
    """Print the references for the components that a run used."""
    typer.echo(galscale.cite(directory))


def new_plugin(
    name: Annotated[str, typer.Argument(metavar="NAME", help="The survey's, as in my-survey.")],
    out: Annotated[Path | None, options.option("DIR", "Its folder.", "galscale-NAME")] = None,
) -> None:
    """Write a package with a working survey and its tests, for you to edit."""
    folder = galscale.new_plugin(name, out)
    typer.echo(f"Wrote {folder}. Its README.md says how to install and test it.")


def list_components() -> None:
    """List the installed analyses, surveys, models and samplers."""
    registry = galscale.load_registry()
    rows = [
        [each.kind, each.name, each.package, registry.describe(each)] for each in registry.entries
    ]
    rows += [["plugin", "", name, f"FAILED: {why}"] for name, why in registry.failures.items()]
    typer.echo(galscale.Table("components", ["kind", "name", "package", "about"], sorted(rows)))
