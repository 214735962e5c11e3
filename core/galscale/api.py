"""The Python function behind each command."""

import json
import sys
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import xarray as xr

from galscale import storage
from galscale.comparison import Comparison
from galscale.config import template, validate
from galscale.directory import RunDirectory, locked
from galscale.errors import InputError
from galscale.interfaces import Analysis
from galscale.job import ConfigSource, Job, PathLike, gather_settings, make_mock, prepare
from galscale.registry import Registry, load_registry
from galscale.results import Result
from galscale.sample import Sample
from galscale.surveys.build import Build
from galscale.tables.write import write_catalog


def run(
    analysis: str,
    config: ConfigSource = None,
    *,
    catalog: Any = None,
    demo: bool = False,
    out: PathLike | None = None,
    jobs: int | None = None,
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
    them. `jobs` is the number of cores, all by default.

    Check `Result.converged` before you use the numbers.
    """
    if jobs is not None and jobs < 1:
        raise InputError(f"jobs must be at least 1, not {jobs}.")
    job = prepare(analysis, config, catalog, demo, settings, registry or load_registry())
    if out is None:
        if resume:
            raise InputError("Only a run with an output directory can be resumed. Give `out`.")
        return job.execute(jobs, None, progress)
    with locked(Path(out).expanduser()) as directory:
        if resume and directory.finished and not (directory.unfinished or overwrite):
            result = storage.load(directory.path)
            directory.check_unchanged(result.provenance, job.provenance)
            if report and not (directory.path / "report.html").exists():
                directory.publish(partial(_write_report, result, job.analysis), supersede=False)
            return result
        directory.begin(job.provenance, job.input_files, resume, overwrite)
        try:
            return _publish(job.execute(jobs, directory.work, progress), job, directory, report)
        except KeyboardInterrupt:
            print(f"Interrupted. Add --resume to continue in {out}.", file=sys.stderr)
            raise


def _publish(result: Result, job: Job, directory: RunDirectory, report: bool) -> Result:
    # A failed fit never displaces a good one.
    aside = not result.converged and directory.finished and _holds_good_result(directory)
    place = "unconverged" if aside else ""

    def write(staging: Path) -> None:
        folder = staging / place
        folder.mkdir(exist_ok=True)
        storage.save(result, folder / storage.RESULT_FILE)
        summary = json.dumps(result.summary, indent=2, allow_nan=False)
        (folder / "summary.json").write_text(summary + "\n")
        job.analysis.export(result, folder)
        if report:
            _write_report(result, job.analysis, folder)

    directory.publish(write, supersede=not aside)
    directory.discard_work()
    return replace(result, directory=directory.path / place)


def _holds_good_result(directory: RunDirectory) -> bool:
    try:
        return storage.load(directory.path).converged
    except InputError:
        return False


def _write_report(result: Result, analysis: Analysis[Any], folder: Path) -> None:
    from galscale.reporting.page import write_report  # matplotlib is slow to import

    write_report(result, analysis, folder)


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


def mock(
    analysis: str,
    config: ConfigSource = None,
    *,
    n: int | None = None,
    out: PathLike | None = None,
    overwrite: bool = False,
    registry: Registry | None = None,
    **settings: Any,
) -> xr.Dataset:
    """A mock catalogue of `n` galaxies for an analysis, with true values beside observed ones."""
    loaded: Analysis[Any] = (registry or load_registry()).load("analysis", analysis)()
    checked = validate(loaded.config_type, gather_settings(config, settings))
    catalog = make_mock(analysis, loaded, checked, n)
    if out is not None:
        write_catalog(catalog, out, overwrite)
    return catalog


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
        kind, usage = "survey", f"catalog {name} FILE... --config"
    else:
        kind, usage = "analysis", f"run {name}"
    settings = template(registry.load(kind, name).config_type)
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


def report(directory: PathLike, *, registry: Registry | None = None) -> Path:
    """Draw the report, figures and tables of a finished run again. Returns the page's path."""
    result = storage.load(directory)
    analysis = (registry or load_registry()).load("analysis", result.analysis)()
    assert result.directory is not None
    with locked(result.directory) as held:
        held.publish(partial(_write_report, result, analysis), supersede=False)
    return result.directory / "report.html"
