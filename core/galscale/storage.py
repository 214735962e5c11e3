"""The layout of result.nc."""

import json
import os
from pathlib import Path

import xarray as xr

from galscale.errors import InputError
from galscale.files import through_memory
from galscale.results import Fit, Result
from galscale.tables.write import with_packed_text

FORMAT_VERSION = 1
RESULT_FILE = "result.nc"
_PLAIN = ("provenance", "derived", "caption", "details")


def _group(index: int, name: str) -> str:
    """The primary fit sits at the root, where ArviZ looks for it."""
    return f"/fits/{name}" if index else ""


def save(result: Result, path: Path) -> None:
    groups = {f"/analysis/{key}": with_packed_text(each) for key, each in result.groups.items()}
    fits = {}
    for index, (name, fit) in enumerate(result.fits.items()):
        arrays = {"posterior": fit.posterior, "observed_data": fit.observed_data, **fit.groups}
        owner = next(
            k for k, each in result.fits.items() if each.observed_data is fit.observed_data
        )
        if owner != name:
            del arrays["observed_data"]
        groups |= {
            f"{_group(index, name)}/{key}": with_packed_text(each) for key, each in arrays.items()
        }
        fits[name] = {
            "caption": fit.caption,
            "left_out": fit.left_out,
            "notes": fit.notes,
            "details": fit.details,
            "groups": list(fit.groups),
            "data_of": owner,
        }
    as_json = {"fits": fits, "groups": list(result.groups)}
    as_json |= {key: getattr(result, key) for key in (*_PLAIN, "notes")}
    attrs = {key: json.dumps(value) for key, value in as_json.items()}
    root = xr.Dataset(
        attrs={"format_version": FORMAT_VERSION, "analysis": result.analysis, **attrs}
    )
    with through_memory(path) as file:
        xr.DataTree.from_dict({"/": root, **groups}).to_netcdf(file, engine="h5netcdf")


def result_file(source: str | os.PathLike[str] | Result) -> Path:
    """The file that holds a run, which `load` reads."""
    if isinstance(source, Result):
        if source.directory is None:
            raise InputError("That run was not stored. Run it with out=DIR.")
        source = source.directory
    path = Path(source).expanduser()
    return path / RESULT_FILE if path.is_dir() else path


def load(source: str | os.PathLike[str]) -> Result:
    """The result in a run's directory, or in a result.nc file."""
    if not (path := result_file(source)).exists():
        raise InputError(f"{path} does not exist. Give the --out directory of a finished run.")
    try:
        with xr.open_datatree(path, engine="h5netcdf") as stored:
            tree = stored.load()
        version = tree.attrs["format_version"]
    except (OSError, KeyError, ValueError) as error:
        raise InputError(f"{path} is damaged, or is not a galscale result.") from error
    if version > FORMAT_VERSION:
        raise InputError(f"{path} has format {version}, from a newer galscale. Upgrade to read it.")
    fits: dict[str, Fit] = {}
    for index, (name, facts) in enumerate(json.loads(tree.attrs["fits"]).items()):
        owner = facts.pop("data_of")
        keys = ["posterior", *["observed_data"] * (owner == name), *facts.pop("groups")]
        arrays = {key: tree[f"{_group(index, name)}/{key}"].to_dataset() for key in keys}
        facts["notes"] = tuple(facts["notes"])
        data = arrays.pop("observed_data") if owner == name else fits[owner].observed_data
        fits[name] = Fit(arrays.pop("posterior"), data, groups=arrays, **facts)
    plain = {key: json.loads(tree.attrs[key]) for key in _PLAIN}
    return Result(
        fits,
        **plain,
        notes=tuple(json.loads(tree.attrs["notes"])),
        groups={k: tree[f"/analysis/{k}"].to_dataset() for k in json.loads(tree.attrs["groups"])},
        analysis=tree.attrs["analysis"],
        directory=path.parent,
    )
