"""Galaxy scaling relations from noisy, truncated catalogues.

Every public name is imported on first use, which keeps `galscale --help` quick.
"""

import re
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from galscale.api import catalog as catalog
    from galscale.api import compare as compare
    from galscale.api import dry_run as dry_run
    from galscale.api import init as init
    from galscale.api import report as report
    from galscale.api import run as run
    from galscale.arrays import Floats as Floats
    from galscale.arrays import Mask as Mask
    from galscale.arrays import effective_size as effective_size
    from galscale.arrays import effective_weights as effective_weights
    from galscale.arrays import resample as resample
    from galscale.arrays import weighted_quantiles as weighted_quantiles
    from galscale.arrays import weighted_sd as weighted_sd
    from galscale.checkpoints import Checkpoint as Checkpoint
    from galscale.citations import cite as cite
    from galscale.comparison import strength as strength
    from galscale.compiled import inline as inline
    from galscale.compiled import kernel as kernel
    from galscale.config import AnalysisConfig as AnalysisConfig
    from galscale.config import Config as Config
    from galscale.config import FitConfig as FitConfig
    from galscale.config import PriorSetting as PriorSetting
    from galscale.config import validate as validate
    from galscale.cuts import Cuts as Cuts
    from galscale.directory import locked as locked
    from galscale.errors import GalscaleError as GalscaleError
    from galscale.errors import InputError as InputError
    from galscale.errors import LikelihoodError as LikelihoodError
    from galscale.errors import suggestion as suggestion
    from galscale.files import atomic as atomic
    from galscale.files import through_memory as through_memory
    from galscale.fitting import fit_model as fit_model
    from galscale.forward.api import calibrate as calibrate
    from galscale.forward.api import mock as mock
    from galscale.forward.api import observe as observe
    from galscale.forward.truth import true_values as true_values
    from galscale.hooks import Command as Command
    from galscale.hooks import Components as Components
    from galscale.hooks import hookimpl as hookimpl
    from galscale.interfaces import Analysis as Analysis
    from galscale.interfaces import Observable as Observable
    from galscale.interfaces import Plan as Plan
    from galscale.interfaces import PopulationModel as PopulationModel
    from galscale.interfaces import Sampler as Sampler
    from galscale.interfaces import SelectionFunction as SelectionFunction
    from galscale.interfaces import Survey as Survey
    from galscale.limits import require_memory as require_memory
    from galscale.mocks import Like as Like
    from galscale.mocks import MockRecipe as MockRecipe
    from galscale.mocks import draw_mock as draw_mock
    from galscale.mocks import in_rounds as in_rounds
    from galscale.mocks import select as select
    from galscale.priors import Fixed as Fixed
    from galscale.priors import LogUniform as LogUniform
    from galscale.priors import Normal as Normal
    from galscale.priors import Prior as Prior
    from galscale.priors import Uniform as Uniform
    from galscale.priors import parse_prior as parse_prior
    from galscale.provenance import differences as differences
    from galscale.registry import Registry as Registry
    from galscale.registry import load_registry as load_registry
    from galscale.reporting.page import plot_style as plot_style
    from galscale.reporting.parts import Plot as Plot
    from galscale.reporting.parts import Section as Section
    from galscale.reporting.parts import Table as Table
    from galscale.reporting.parts import new_figure as new_figure
    from galscale.reporting.parts import with_error as with_error
    from galscale.reporting.posterior import corner_plot as corner_plot
    from galscale.results import Estimate as Estimate
    from galscale.results import Findings as Findings
    from galscale.results import Fit as Fit
    from galscale.results import Result as Result
    from galscale.results import derived_from as derived_from
    from galscale.sample import Sample as Sample
    from galscale.sample import all_losses as all_losses
    from galscale.sample import losses as losses
    from galscale.sampling import Draws as Draws
    from galscale.sampling import Goal as Goal
    from galscale.sampling import weighted_ess as weighted_ess
    from galscale.scaffold import new_plugin as new_plugin
    from galscale.selection import Curve as Curve
    from galscale.selection import Flag as Flag
    from galscale.selection import LowerLimit as LowerLimit
    from galscale.selection import Term as Term
    from galscale.selection import UpperLimit as UpperLimit
    from galscale.selection import Weight as Weight
    from galscale.selection import carried_terms as carried_terms
    from galscale.selection import parse_filter as parse_filter
    from galscale.selection import per_galaxy as per_galaxy
    from galscale.selection import terms_to_json as terms_to_json
    from galscale.storage import load as load
    from galscale.storage import result_file as result_file
    from galscale.surveys.build import MappedTable as MappedTable
    from galscale.surveys.config import Filters as Filters
    from galscale.surveys.config import SurveyConfig as SurveyConfig
    from galscale.surveys.config import listed as listed
    from galscale.surveys.layouts import Layout as Layout
    from galscale.surveys.layouts import read_layouts as read_layouts
    from galscale.surveys.layouts import stacked as stacked
    from galscale.surveys.mapping import mapped_columns as mapped_columns
    from galscale.surveys.mapping import user_terms as user_terms
    from galscale.surveys.matching import match_keys as match_keys
    from galscale.surveys.matching import match_on_sky as match_on_sky
    from galscale.surveys.matching import pairs_on_sky as pairs_on_sky
    from galscale.surveys.matching import take_rows as take_rows
    from galscale.surveys.standard import IMF_OFFSETS as IMF_OFFSETS
    from galscale.surveys.standard import measured_by as measured_by
    from galscale.tables.columns import find_column as find_column
    from galscale.tables.columns import number_column as number_column
    from galscale.tables.columns import numeric_sample as numeric_sample
    from galscale.tables.columns import optional_column as optional_column
    from galscale.tables.columns import require_column as require_column
    from galscale.tables.columns import source_of as source_of
    from galscale.tables.columns import text_column as text_column
    from galscale.tables.read import read_catalog as read_catalog
    from galscale.tables.write import check_destination as check_destination
    from galscale.tables.write import write_catalog as write_catalog
    from galscale.tables.write import write_text as write_text
    from galscale.target import Target as Target
    from galscale.target import resolve_priors as resolve_priors
    from galscale.tasks import TaskContext as TaskContext
    from galscale.tasks import TaskRunner as TaskRunner
    from galscale.tasks import available_cores as available_cores

# The imports above, read as text, are the one list of public names.
_HOMES = {
    name: module
    for module, name in re.findall(
        r"from (galscale\S+) import (\w+) as", Path(__file__).read_text()
    )
}


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(import_module(_HOMES[name]), name)
    if name == "__version__":
        return import_module("importlib.metadata").version("galscale")
    if not name.startswith("_") and not _is_submodule(name):
        # A plugin's command, such as `fit`, brings its Python function with it.
        registry = __getattr__("load_registry")()
        if name in registry.names("command"):
            return import_module("pkgutil").resolve_name(registry.load("command", name).function)
    raise AttributeError(f"module 'galscale' has no attribute {name!r}")


def _is_submodule(name: str) -> bool:
    return import_module("importlib.util").find_spec(f"galscale.{name}") is not None


def __dir__() -> list[str]:
    return sorted([*_HOMES, *__getattr__("load_registry")().names("command")])
