"""Forward models from N-body simulations, registered as an outside package would be."""

from collections.abc import Mapping
from typing import Any

from galscale import Command, Components, hookimpl


def __getattr__(name: str) -> Any:
    """`accelerations` is imported on first use, since every command loads this module."""
    if name != "accelerations":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from galscale_simulations.nbody.gravity import accelerations

    return accelerations


@hookimpl
def galscale_analyses() -> Components:
    return {
        "merger-evolve": "galscale_simulations.population.analysis:MergerEvolve",
        "merger-growth": "galscale_simulations.growth.analysis:MergerGrowth",
        "merger-library": "galscale_simulations.responses.analysis:MergerLibrary",
        "merger-measure": "galscale_simulations.mergers.analysis:MergerMeasure",
        "merger-simulate": "galscale_simulations.mergers.simulation:MergerSimulate",
    }


@hookimpl
def galscale_commands() -> Mapping[str, Command]:
    return {
        "merger": Command(
            cli="galscale_simulations.mergers.command:app", function="galscale_simulations.mergers"
        )
    }
