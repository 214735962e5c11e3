"""Forward models from N-body simulations, registered as an outside package would be."""

from collections.abc import Mapping

from galscale import Command, Components, hookimpl


@hookimpl
def galscale_analyses() -> Components:
    return {"merger-measure": "galscale_simulations.mergers.analysis:MergerMeasure"}


@hookimpl
def galscale_commands() -> Mapping[str, Command]:
    return {
        "merger": Command(
            cli="galscale_simulations.mergers.command:app", function="galscale_simulations.mergers"
        )
    }
