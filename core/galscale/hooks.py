"""The hooks through which a plugin registers its components.

Each returns a mapping from a name to a class, or to `"package.module:Class"`, which is imported
only when it is used.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TypeAlias

import pluggy

hookimpl = pluggy.HookimplMarker("galscale")
_hookspec = pluggy.HookspecMarker("galscale")

Components: TypeAlias = Mapping[str, type | str]


@dataclass(frozen=True)
class Command:
    """A subcommand and the Python function behind it, each as `"package.module:function"`."""

    cli: str
    """A typer command or group. `--help` imports its module, so that must be quick to import."""
    function: str
    """Becomes `galscale.<name>`."""


@_hookspec
def galscale_surveys() -> Components:
    """Subclasses of `Survey`."""
    return {}


@_hookspec
def galscale_observables() -> Components:
    """Subclasses of `Observable`."""
    return {}


@_hookspec
def galscale_selections() -> Components:
    """Subclasses of `SelectionFunction`."""
    return {}


@_hookspec
def galscale_models() -> Components:
    """Subclasses of `PopulationModel`."""
    return {}


@_hookspec
def galscale_samplers() -> Components:
    """Subclasses of `Sampler`."""
    return {}


@_hookspec
def galscale_analyses() -> Components:
    """Subclasses of `Analysis`."""
    return {}


@_hookspec
def galscale_commands() -> Mapping[str, Command]:
    """Subcommands of `galscale`."""
    return {}
