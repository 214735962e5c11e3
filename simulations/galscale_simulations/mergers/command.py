"""`galscale merger`."""

import json
from pathlib import Path
from typing import Annotated

import typer

import galscale
from galscale import cli

app = typer.Typer(
    help="Simulate and measure dry mergers.", no_args_is_help=True, rich_markup_mode=None
)


@app.command()
def measure(
    initial: Annotated[
        str | None, typer.Argument(metavar="INITIAL", help="The main galaxy, or the separate pair.")
    ] = None,
    remnant: Annotated[str | None, typer.Argument(metavar="REMNANT")] = None,
    re_kpc: Annotated[list[float] | None, cli.option("N", "Rescale to this initial size.")] = None,
    log_mstar: Annotated[float | None, cli.option("N", "Rescale to this initial mass.")] = None,
    length_kpc: Annotated[float | None, cli.option("N", "The files' unit of length.")] = None,
    mass_msun: Annotated[float | None, cli.option("N", "The files' unit of mass.")] = None,
    control: Annotated[
        str | None, cli.option("FILE", "The galaxy left alone, to subtract.")
    ] = None,
    manifest: Annotated[str | None, cli.option("FILE", "A table of many runs.")] = None,
    stars: Annotated[str | None, cli.option("TYPES", "The stars' types, as in 2,4.")] = None,
    line_of_sight: Annotated[
        str | None, cli.option("AXIS", "x, y, z or a vector. Default: z.")
    ] = None,
    views: Annotated[int | None, cli.option("N", "Average over this many directions.")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
    out: Annotated[Path | None, cli.option("DIR", "Write the report, figures and tables.")] = None,
    assignments: cli.Set = None,
    jobs: cli.Jobs = None,
    resume: cli.Resume = False,
    overwrite: cli.Overwrite = False,
) -> None:
    """Measure what a merger did to the mass and slope within 10 kpc."""
    from galscale_simulations.mergers import report

    settings = cli.settings_from(
        assignments,
        initial=initial,
        remnant=remnant,
        control=control,
        manifest=manifest,
        re_kpc=re_kpc or None,
        log_mstar=log_mstar,
        length_kpc=length_kpc,
        mass_msun=mass_msun,
        stars=stars,
        line_of_sight=line_of_sight,
        views=views,
    )
    result = galscale.run(
        "merger-measure", settings, out=out, jobs=jobs, resume=resume, overwrite=overwrite
    )
    rows = result.details["runs"]
    if as_json:
        typer.echo(json.dumps(rows[0] if len(rows) == 1 else {"runs": rows}, indent=2))
        for note in result.notes:
            typer.echo(f"Warning: {note}", err=True)
    else:
        tables = [report.snapshot_table(rows), *[report.brief_table(rows)] * (len(rows) > 1)]
        ending = [f"Outputs are in {result.directory}"] * bool(out)
        typer.echo("\n\n".join(map(str, [*tables, result, *ending])))
    if not all(row["merged"] for row in rows):
        raise typer.Exit(cli.NOT_CONVERGED)


@app.command()
def simulate(
    xi: Annotated[float, cli.option("N", "The satellite's stellar mass over the main galaxy's.")],
    orbit: Annotated[str | None, cli.option("KIND", "head-on, the default, or off-axis.")] = None,
    preset: Annotated[str | None, cli.option("NAME", "quick: about a minute, and coarse.")] = None,
    initial_conditions: Annotated[
        str | None, cli.option("CODE", "Only write them, for gadget4 or swift.")
    ] = None,
    out: cli.Out = None,
    assignments: cli.Set = None,
    seed: cli.Seed = None,
    jobs: cli.Jobs = None,
    no_report: cli.NoReport = False,
    resume: cli.Resume = False,
    overwrite: cli.Overwrite = False,
) -> None:
    """Simulate a dry merger, and measure it."""
    settings = cli.settings_from(
        assignments,
        xi=xi,
        orbit=orbit,
        preset=preset,
        initial_conditions=initial_conditions,
        seed=seed,
    )
    result = galscale.run(
        "merger-simulate",
        settings,
        out=cli.out_directory(out, "merger"),
        jobs=jobs,
        report=not no_report,
        resume=resume,
        overwrite=overwrite,
    )
    cli.show(result)
    if not result.details.get("settled", True):
        raise typer.Exit(cli.NOT_CONVERGED)


@app.command()
def library(
    out: cli.Out = None,
    assignments: cli.Set = None,
    seed: cli.Seed = None,
    jobs: cli.Jobs = None,
    scheduler: cli.Scheduler = None,
    no_report: cli.NoReport = False,
    resume: cli.Resume = False,
    overwrite: cli.Overwrite = False,
) -> None:
    """Run the suite of mergers behind merger-growth. It takes hours."""
    settings, out = cli.settings_from(assignments, seed=seed), cli.out_directory(out, "library")
    cli.show(
        galscale.run(
            "merger-library",
            settings,
            out=out,
            jobs=jobs,
            scheduler=scheduler,
            report=not no_report,
            resume=resume,
            overwrite=overwrite,
        )
    )


@app.command()
def responses(
    re_kpc: Annotated[float, cli.option("N", "The galaxy's size before the merger.")],
    aperture_kpc: Annotated[float | None, cli.option("N", "Where to measure.", "10")] = None,
    view: Annotated[str | None, cli.option("KIND", "random or face-on.", "random")] = None,
    library: Annotated[Path | None, cli.option("DIR", "A run of `merger library`.")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
) -> None:
    """Read off the library what each merger does to a galaxy."""
    from galscale_simulations.responses.report import brief_table

    given = {"aperture_kpc": aperture_kpc, "view": view, "library": library}
    rows = galscale.merger.responses(**cli.settings_from(None, re_kpc=re_kpc, **given))
    typer.echo(json.dumps({"runs": rows}, indent=2) if as_json else brief_table(rows))
