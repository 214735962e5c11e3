"""The built-in components, registered exactly as an outside package would register its own."""

from collections.abc import Mapping

from galscale import Command, Components, hookimpl


@hookimpl
def galscale_surveys() -> Components:
    return {
        "boss": "galscale_plugins.surveys.boss:Boss",
        "gama-kids": "galscale_plugins.surveys.gama_kids:GamaKids",
        "high-z": "galscale_plugins.surveys.high_z:HighZ",
        "legac": "galscale_plugins.surveys.legac:Legac",
        "sdss": "galscale_plugins.surveys.sdss:Sdss",
        "table": "galscale_plugins.surveys.table:AnyTable",
    }


@hookimpl
def galscale_observables() -> Components:
    return {
        "aperture-correction": "galscale_plugins.observables.aperture:ApertureCorrection",
        "collar": "galscale_plugins.observables.collar:SersicCollar",
        "logarithm": "galscale_plugins.observables.logarithm:Logarithm",
        "sizes": "galscale_plugins.observables.sizes:Sizes",
    }


@hookimpl
def galscale_selections() -> Components:
    return {
        "cmass": "galscale_plugins.selections.cmass:CmassColours",
        "completeness": "galscale_plugins.selections.completeness:Completeness",
        "cuts": "galscale.cuts:Cuts",
    }


@hookimpl
def galscale_models() -> Components:
    return {
        "deconvolution": "galscale_plugins.models.deconvolution.model:Deconvolution",
        "relation": "galscale_plugins.models.relation.model:Relation",
    }


@hookimpl
def galscale_samplers() -> Components:
    return {
        "auto": "galscale_plugins.samplers.auto:Auto",
        "emcee": "galscale_plugins.samplers.ensemble:Ensemble",
        "nested": "galscale_plugins.samplers.nested:Nested",
    }


@hookimpl
def galscale_analyses() -> Components:
    return {
        "collar": "galscale_plugins.analyses.collar.analysis:Collar",
        "luminosity-sigma": "galscale_plugins.analyses.luminosity_sigma.analysis:LuminositySigma",
        "mass-sigma": "galscale_plugins.analyses.mass_sigma.analysis:MassSigma",
        "relation": "galscale_plugins.analyses.relation.analysis:RelationAnalysis",
    }


@hookimpl
def galscale_commands() -> Mapping[str, Command]:
    return {
        "fit": Command(
            cli="galscale_plugins.analyses.relation.command:fit_command",
            function="galscale_plugins.analyses.relation.command:fit",
        ),
        "photometry": Command(
            cli="galscale_plugins.photometry.command:photometry_command",
            function="galscale_plugins.photometry.command:photometry",
        ),
        "predict": Command(
            cli="galscale_plugins.analyses.relation.command:predict_command",
            function="galscale_plugins.analyses.relation.command:predict",
        ),
    }
