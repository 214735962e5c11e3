"""The Python functions behind `mock`, `calibrate` and `observe`."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypeAlias

import xarray as xr

from galscale import storage
from galscale.config import validate
from galscale.errors import InputError
from galscale.forward.sources import FromFit, FromSettings, mock_rng
from galscale.forward.truth import true_values
from galscale.job import (
    ConfigSource,
    Job,
    PathLike,
    config_files,
    gather_settings,
    load_analysis,
    prepare,
    read,
)
from galscale.provenance import record
from galscale.publishing import carry_out
from galscale.registry import Registry, load_registry
from galscale.results import Result
from galscale.selection import Curve, carried_terms
from galscale.tables.write import check_destination, write_catalog

Run: TypeAlias = PathLike | Result


def _source(
    name: str, like: Run | None, fit: str | None, settings: Mapping[str, Any], registry: Registry
) -> tuple[FromSettings | FromFit, Any, dict[str, Any]]:
    """With its config, and the provenance of the run that it imitates."""
    analysis = load_analysis(name, registry)
    if like is None:
        if fit is not None:
            raise InputError("--fit picks one of a run's fits. Name the run, with --like.")
        config = validate(analysis.config_type, settings)
        return FromSettings(name, analysis, config, settings), config, {}
    result = like if isinstance(like, Result) else storage.load(like)
    if result.analysis != name:
        raise InputError(f"That is a run of {result.analysis}, not of {name}.")
    for key in settings.keys() & {"mock", "catalog"}:
        raise InputError(f"With --like, the run sets the truth and the errors. Leave out {key}.")
    source = FromFit.of(analysis, result, fit, settings)
    config = source.like.config.model_copy(update={"seed": settings.get("seed", 0), "catalog": ()})
    return source, config, {**result.provenance, "file": _file_of(like)}


def _file_of(run: Run) -> list[Path]:
    return [] if isinstance(run, Result) and not run.directory else [storage.result_file(run)]


def mock(
    analysis: str,
    config: ConfigSource = None,
    *,
    n: int | None = None,
    like: Run | None = None,
    fit: str | None = None,
    native: bool = False,
    out: PathLike | None = None,
    overwrite: bool = False,
    registry: Registry | None = None,
    **settings: Any,
) -> xr.Dataset:
    """A mock catalogue of `n` galaxies for an analysis, with true values beside observed ones.

    The truth is the config's, or with `like` one draw from a finished run's posterior. The
    attributes give that `truth`, and the `settings` with which to fit the mock. With `native`,
    `out` is a folder for each survey's own kinds of file.
    """
    registry = registry or load_registry()
    source, checked, _ = _source(analysis, like, fit, gather_settings(config, settings), registry)
    path = None if out is None else Path(out).expanduser()
    if native:
        from galscale.forward.native import write_native

        if path is None or isinstance(source, FromFit):
            raise InputError("A native mock needs a folder as --out, and takes no --like.")
        return write_native(source.recipes(), n, mock_rng(checked), path, overwrite, registry)
    if path:
        check_destination(path, overwrite)
    catalog = source.draw(n, mock_rng(checked))
    if path:
        if path.suffix.lower() == ".csv" and Curve in map(type, carried_terms(catalog)):
            raise InputError(f"{path}: CSV cannot hold the completeness curve. Write ECSV.")
        write_catalog(catalog, path, overwrite)
    return catalog


def calibrate(
    analysis: str,
    config: ConfigSource = None,
    *,
    mocks: int = 200,
    n: int | None = None,
    catalog: Any = None,
    like: Run | None = None,
    fit: str | None = None,
    deeper: float = 0.0,
    errors: float = 1.0,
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
    """Fit `mocks` mocks, and judge the bias and coverage. See `Result.summary["passed"]`.

    The mocks imitate a fit to `catalog`, or the finished run `like`; without either, they are the
    analysis's own. For a forecast, they can have `n` galaxies, a limit that is `deeper` by so many
    dex, and `errors` times the measurement errors. The other arguments are those of `run`.
    """
    from galscale.forward.reports import CalibrationReport
    from galscale.forward.rounds import Calibration, Trial, Unfitted

    registry, given = (registry or load_registry()).afresh(), gather_settings(config, settings)
    trial = validate(Trial, {"mocks": mocks, "n": n, "deeper": deeper, "errors": errors})
    given |= {} if catalog is None else {"catalog": catalog}
    source: FromSettings | FromFit | Unfitted
    if like is None and fit is None and (catalog is not None or given.get("catalog")):
        job = prepare(analysis, config, catalog, False, settings, registry)
        checked, files = job.config, job.input_files
        source = Unfitted(load_analysis(analysis, registry), checked, job.plan)
        provenance = dict(job.provenance)
    else:
        source, checked, earlier = _source(analysis, like, fit, given, registry)
        if trial.forecasts and like is None:
            raise InputError("deeper and errors change a real sample. Give --catalog or --like.")
        files = [*earlier.get("file", []), *config_files(config)]
        provenance = record(analysis, checked, [], earlier.get("file", []), [], registry)
        provenance["citations"] = earlier.get("citations", {})
    extra = {"calibrate": {"analysis": analysis, "fit": fit, **trial.model_dump()}}
    provenance |= {"analysis": "calibrate", "config": provenance["config"] | extra, "mock": True}
    plan = Calibration(analysis, source, trial, given.get("ess"), checked.seed, registry)
    job = Job("calibrate", CalibrationReport(), plan, provenance, files)
    return carry_out(job, out, jobs, scheduler, report, resume, overwrite, progress)


def observe(
    table: Any,
    like: Run,
    config: ConfigSource = None,
    *,
    fit: str | None = None,
    out: PathLike | None = None,
    jobs: int | None = None,
    report: bool = True,
    resume: bool = False,
    overwrite: bool = False,
    progress: bool = True,
    registry: Registry | None = None,
    **settings: Any,
) -> Result:
    """Give a `table` of true values the errors and selection of the run `like`, and fit it.

    The settings `columns` and `where` map and filter the table. Any others change the fit's.
    """
    from galscale.forward.observation import Observation
    from galscale.forward.reports import ObservationReport

    registry, given = (registry or load_registry()).afresh(), gather_settings(config, settings)
    mapping: dict[str, Any] = {key: given.pop(key) for key in ("columns", "where") if key in given}
    real = like if isinstance(like, Result) else storage.load(like)
    source, checked, earlier = _source(real.analysis, real, fit, given, registry)
    assert isinstance(source, FromFit)
    true, stored = read(table, None, registry), _file_of(like)
    plan = Observation.of(real.analysis, source, true_values(true, mapping), checked.seed, registry)
    provenance = record("observe", checked, [true], stored, [], registry)
    provenance["config"] |= {"observe": {"fit": fit, **mapping}}
    provenance |= {"mock": True, "citations": earlier.get("citations", {})}
    files = [*map(Path, true.attrs["files"]), *stored, *config_files(config)]
    job = Job("observe", ObservationReport(source.analysis), plan, provenance, files)
    return carry_out(job, out, jobs, None, report, resume, overwrite, progress)
