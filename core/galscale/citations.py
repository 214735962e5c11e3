"""The references for the components that a run used."""

import os
from collections.abc import Sequence

import numpy as np
import xarray as xr

from galscale import storage
from galscale.registry import Registry
from galscale.results import Result
from galscale.tables.columns import find_column


def gathered(registry: Registry, catalogs: Sequence[xr.Dataset]) -> dict[str, list[str]]:
    """A catalogue file names the survey that made it, in its `survey` column."""
    for catalog in catalogs:
        if (column := find_column(catalog, "survey")) and catalog[column].dtype.kind == "U":
            labels = catalog[column].values
            for name in registry.names("survey"):
                if np.any(labels == name):
                    registry.load("survey", name)
    found = {f"{e.kind} {e.name}": getattr(e.load(), "citations", ()) for e in registry.used}
    return {component: list(each) for component, each in found.items() if each}


def cite(run: str | os.PathLike[str] | Result) -> str:
    """What to cite for a finished run: its analysis, surveys and sampler."""
    provenance = (run if isinstance(run, Result) else storage.load(run)).provenance
    versions = provenance["versions"]
    software = (f"{k} {versions[k]}" for k in ("galscale", "numpy", "scipy", "astropy", "numba"))
    found = {**provenance.get("citations", {}), "software": list(software)}
    return "\n\n".join("\n  ".join([f"{name}:", *each]) for name, each in found.items())
