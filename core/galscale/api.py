"""The Python function behind each command."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

from galscale import storage
from galscale.comparison import Comparison
from galscale.config import template
from galscale.directory import locked
from galscale.errors import InputError
from galscale.interfaces import Reporter
from galscale.job import ConfigSource, PathLike, gather_settings, load_analysis, prepare
from galscale.publishing import carry_out, write_report
from galscale.registry import Registry, load_registry
from galscale.results import Result
from galscale.sample import Sample
from galscale.surveys.build import Build


def run(
    analysis: str,
    config: ConfigSource = None,
    *,
    catalog: Any = None,
    demo: bool = False,
    out: PathLike | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    report: bool = True,
    resume: bool = False,
    overwrite: bool = False,
    progress: bool = True,
    registry: Registry | None = None,
    **settings: Any,
) -> Result:
    """Run an analysis, and write its outputs to the directory `out` if one is given.

    `config` is a TOML file, a dict, or a list of them in rising priority; further keywords are
    settings too. `catalog` is a path, an astropy Table, a DataFrame or a Dataset, or a list of
    them. `jobs` is the number of cores, all by default; with `scheduler`, the address of a Dask
    scheduler, its workers take the tasks instead.

    Check `Result.converged` before you use the numbers.
    """
    job = prepare(analysis, config, catalog, demo, settings, registry or load_registry())
    return carry_out(job, out, jobs, scheduler, report, resume, overwrite, progress)


def dry_run(
    analysis: str,
    config: ConfigSource = None,
    *,
    catalog: Any = None,
    demo: bool = False,
    registry: Registry | None = None,
    **settings: Any,
) -> str:
    """Check the settings and the input as `run` would, and say what it would do."""
    job = prepare(analysis, config, catalog, demo, settings, registry or load_registry())
    return "\n".join([*job.plan.describe(), *(f"Note: {n}" for n in job.provenance["notes"])])


def catalog(
    survey: str,
    files: PathLike | Sequence[PathLike],
    config: ConfigSource = None,
    *,
    cuts: bool = True,
    out: PathLike | None = None,
    overwrite: bool = False,
    registry: Registry | None = None,
    **settings: Any,
) -> Sample:
    """A survey's own files as a catalogue in the standard columns.

    The Dataset is the result's `catalog`, and printing the result gives the selection table.
    With `out`, the survey's diagnostic plots are written beside the catalogue.
    """
    build = Build.of(survey, files, gather_settings(config, settings), registry or load_registry())
    if out is None:
        return build.run(cuts)
    return build.write(Path(out).expanduser(), cuts, overwrite)


def init(name: str, *, registry: Registry | None = None) -> str:
    """The text of a TOML config that explains every setting of an analysis or a survey."""
    registry = registry or load_registry()
    if name in registry.names("survey"):
        component, usage = registry.load("survey", name), f"catalog {name} FILE... --config"
    else:
        component, usage = load_analysis(name, registry), f"run {name}"
    settings = template(component.config_type)
    return f"## Use with: galscale {usage} THIS_FILE\n\n{settings}"


def compare(*runs: PathLike | Result) -> Comparison:
    """Bayes factors between runs, given as directories or results. Print it for the table.

    Runs on different data or weights, or with different priors on a shared parameter, are refused.
    """
    if not runs:
        raise InputError("Give the runs to compare.")
    named = (
        (f"run {number}", run) if isinstance(run, Result) else (str(run), storage.load(run))
        for number, run in enumerate(runs, 1)
    )
    return Comparison.of(dict(named))


def report(directory: PathLike | Result, *, registry: Registry | None = None) -> Path:
    """Draw the report, figures and tables of a finished run again. Returns the page's path."""
    result = storage.load(file := storage.result_file(directory))
    analysis = _reporter(result, registry or load_registry())
    with locked(file.parent) as held:
        held.publish(partial(write_report, result, analysis), supersede=False)
    return file.with_name("report.html")


def _reporter(result: Result, registry: Registry) -> Reporter:
    from galscale.forward.reports import CalibrationReport, ObservationReport

    if result.analysis == "calibrate":
        return CalibrationReport()
    if result.analysis == "observe":
        return ObservationReport(load_analysis(result.details["observed_as"], registry))
    return load_analysis(result.analysis, registry)
