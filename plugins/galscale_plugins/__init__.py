"""The built-in components, registered exactly as an outside package would register its own."""

from collections.abc import Mapping

from galscale import Command, Components, hookimpl


@hookimpl
def galscale_observables() -> Components:
    return {"logarithm": "galscale_plugins.observables.logarithm:Logarithm"}


@hookimpl
def galscale_selections() -> Components:
    return {"cuts": "galscale_plugins.selections.cuts:Cuts"}


@hookimpl
def galscale_models() -> Components:
    return {"relation": "galscale_plugins.models.relation.model:Relation"}


@hookimpl
def galscale_samplers() -> Components:
    return {
        "auto": "galscale_plugins.samplers.auto:Auto",
        "emcee": "galscale_plugins.samplers.ensemble:Ensemble",
        "nested": "galscale_plugins.samplers.nested:Nested",
    }


@hookimpl
def galscale_analyses() -> Components:
    return {"relation": "galscale_plugins.analyses.relation.analysis:RelationAnalysis"}


@hookimpl
def galscale_commands() -> Mapping[str, Command]:
    return {
        "fit": Command(
            cli="galscale_plugins.analyses.relation.command:fit_command",
            function="galscale_plugins.analyses.relation.command:fit",
        )
    }
