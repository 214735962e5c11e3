"""What a run was made from, and what has changed since."""

import hashlib
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from importlib import metadata
from pathlib import Path
from platform import python_version
from typing import Any

import xarray as xr

from galscale.config import AnalysisConfig
from galscale.registry import Registry


def record(
    analysis: str,
    config: AnalysisConfig,
    catalogs: Sequence[xr.Dataset],
    files: Sequence[Path],
    notes: Sequence[str],
    registry: Registry,
) -> dict[str, Any]:
    return {
        "analysis": analysis,
        "config": config.model_dump(mode="json"),
        "inputs": [
            *(entry for each in catalogs for entry in _inputs(each)),
            *map(_hashed, [*files, *registry.files]),
        ],
        "notes": list(notes),
        "mock": any(each.attrs.get("mock") for each in catalogs),
        "versions": _versions(registry),
    }


def _hashed(name: str | Path) -> dict[str, str]:
    with Path(name).open("rb") as file:
        return {"source": str(name), "sha256": hashlib.file_digest(file, "sha256").hexdigest()}


def _inputs(catalog: xr.Dataset) -> Iterator[dict[str, str]]:
    """The hash of each file behind a catalogue, or of its columns if it was in memory."""
    yield from map(_hashed, catalog.attrs["files"])
    if not catalog.attrs["files"]:
        digest = hashlib.sha256()
        for key in sorted(map(str, catalog.data_vars)):
            digest.update(key.encode() + catalog[key].values.tobytes())
        yield {"source": catalog.attrs["source"], "sha256": digest.hexdigest()}


def _versions(registry: Registry) -> dict[str, str]:
    """Those of Python, of galscale and its dependencies, and of every plugin."""
    needed = [line for line in metadata.requires("galscale") or [] if "extra" not in line]
    packages = [entry.package for entry in registry.entries]
    packages += [re.split(r"[^\w.-]", line)[0] for line in needed]
    versions = {"python": python_version()}
    for package in dict.fromkeys(packages):
        with suppress(metadata.PackageNotFoundError):
            versions[package] = metadata.version(package)
    return versions


def changes(before: Mapping[str, Any], now: Mapping[str, Any]) -> Iterator[str]:
    """Each difference that could alter the numbers. A file that has only moved is none."""
    if before["analysis"] != now["analysis"]:
        yield f"the analysis was {before['analysis']}"
        return
    old, new = ([each["sha256"] for each in run["inputs"]] for run in (before, now))
    if old != new:
        changed = [each["source"] for each in now["inputs"] if each["sha256"] not in old]
        yield f"the data changed ({', '.join(changed) or 'other files, or another order'})"
    old_config, new_config = (_without_paths(run["config"]) for run in (before, now))
    yield from differences(old_config, new_config, "the setting ")
    yield from differences(before["versions"], now["versions"], "the version of ")


def _without_paths(config: Mapping[str, Any]) -> dict[str, Any]:
    entries = (each for each in config["catalog"] if isinstance(each, dict))
    return {**config, "catalog": {i + 1: {**each, "files": None} for i, each in enumerate(entries)}}


def differences(old: Mapping[str, Any], new: Mapping[str, Any], prefix: str = "") -> Iterator[str]:
    """Each difference between two nested tables of settings, in words."""
    for key in {**old, **new}:
        was, now = old.get(key), new.get(key)
        if isinstance(was, Mapping) and isinstance(now, Mapping):
            yield from differences(was, now, f"{prefix}{key}.")
        elif was != now:
            yield f"{prefix}{key} changed from {was} to {now}"
