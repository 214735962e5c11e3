"""The six interfaces that a plugin can implement.

files -> Survey -> catalogue -> Observable -> SelectionFunction -> PopulationModel -> Sampler,
composed by an Analysis. A catalogue is an `xarray.Dataset` along `galaxy`.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, ClassVar, Generic, TypeVar

import numpy as np
import xarray as xr

from galscale.arrays import Floats, Mask, digest
from galscale.config import AnalysisConfig
from galscale.errors import InputError
from galscale.priors import Prior
from galscale.sample import Sample
from galscale.selection import Term
from galscale.surveys.config import SurveyConfig

if TYPE_CHECKING:
    from galscale.mocks import Like, MockRecipe
    from galscale.registry import Registry
    from galscale.reporting.parts import Plot, Section
    from galscale.results import Findings, Fit, Result
    from galscale.sampling import Draws, Goal
    from galscale.target import Target
    from galscale.tasks import TaskContext, TaskRunner


SurveyConfigT = TypeVar("SurveyConfigT", bound=SurveyConfig)


class Survey(ABC, Generic[SurveyConfigT]):
    """Turns a survey's own files into a catalogue in the standard columns.

    `galscale catalog` calls `read`, joins the user's tables, calls `derive`, applies the
    `selection` and the user's filters, and ends with `finish`.
    """

    config_type: type[SurveyConfigT]
    citations: ClassVar[tuple[str, ...]] = ()
    """What `galscale cite` prints. Models, samplers and analyses have these too."""
    maps_own_columns: ClassVar[bool] = False
    """Whether `read` applies `config.columns` to the files, rather than leaving it for after."""

    def __init__(self, config: SurveyConfigT | None = None) -> None:
        self.config = config or self.config_type()

    @abstractmethod
    def read(self, files: Sequence[Path]) -> Sample:
        """Every row in the files, with NaN for whatever is not a measurement."""

    @abstractmethod
    def selection(self) -> SelectionFunction:
        """The cuts and weights of the usual sample. Those on absent columns are skipped."""

    def derive(self, sample: Sample) -> Sample:
        """Add the columns that may depend on a joined table."""
        return sample

    def finish(self, sample: Sample) -> Sample:
        """Do what depends on the selected sample as a whole, such as merging repeats."""
        return sample

    def figures(self, catalog: xr.Dataset) -> Iterable[Plot]:
        """Diagnostic plots of the finished catalogue."""
        return ()

    def native(self, mock: xr.Dataset, rng: np.random.Generator) -> Mapping[str, xr.Dataset]:
        """A mock in the standard columns as the tables that `read` takes, by file name."""
        raise InputError(f"The survey {type(self).__name__} cannot write its own layout.")


class Observable(ABC):
    """Derives columns, with their errors, from other columns."""

    needs: Mapping[str, str]
    """Column name to unit; the empty string means no particular unit."""
    gives: Mapping[str, str]

    @abstractmethod
    def derive(self, catalog: xr.Dataset) -> xr.Dataset:
        """A copy of the catalogue with the columns in `gives` added."""


class SelectionFunction(ABC):
    """Says who is in a sample. One object cuts data, cuts mocks and informs the likelihood."""

    @property
    @abstractmethod
    def terms(self) -> tuple[Term, ...]:
        """The limits and weights. A model refuses any that it cannot normalise."""

    def apply(self, sample: Sample) -> Sample:
        return sample.cut((str(term), term.passes(sample.catalog)) for term in self.terms)


class PopulationModel(ABC):
    """The probability of one catalogue, given named parameters.

    In `theta`, each row is a parameter vector in the order of `priors`. The likelihood may be
    called from several threads at once.
    """

    data: xr.Dataset
    """The galaxies being fitted. An `id` column names them in errors; `weight` weights them."""
    priors: Mapping[str, Prior]
    nuisance: tuple[str, ...] = ()
    """Parameters that are integrated over but not reported, and have no ESS target."""
    support: Mapping[str, tuple[float, float]] = MappingProxyType({})
    """The range of each parameter that has one; it bounds the priors that users set."""
    columns: ClassVar[tuple[str, ...]] = ()
    """A model that names these, and is made from `data` alone, can be run as an analysis."""
    citations: ClassVar[tuple[str, ...]] = ()

    def __init__(self, data: xr.Dataset) -> None:
        self.data = data

    @abstractmethod
    def pointwise(self, theta: Floats) -> Floats:
        """ln P of each galaxy, unweighted, with shape (len(theta), galaxies)."""

    @abstractmethod
    def simulate(self, theta: Floats, rng: np.random.Generator) -> xr.Dataset:
        """`data` observed again, with the same errors and limits, for one parameter vector."""

    def log_likelihood(self, theta: Floats) -> Floats:
        """The weighted sum of `pointwise` over galaxies. Override it to go faster."""
        values = self.pointwise(theta)
        if "weight" in self.data:
            values = values * self.data["weight"].values
        return np.asarray(values.sum(axis=1))

    def allowed(self, theta: Floats) -> Mask:
        """Which vectors make sense. The prior is zero at the others, and is normalised again."""
        return np.ones(len(theta), bool)

    def basis(self) -> dict[str, str]:
        """What two fits must share for their evidences to be compared."""
        columns = {str(name): each.values for name, each in self.data.items() if name != "id"}
        weights = columns.pop("weight", np.ones(1))
        uneven = digest({**columns, "weight": weights}) if np.ptp(weights) else "none"
        return {"data": digest(columns), "weights": uneven}

    def guesses(self) -> Floats | None:
        """A parameter vector near each peak of the posterior, or None to search the prior."""
        return None

    def parts(self) -> Mapping[tuple[str, ...], PopulationModel]:
        """Sets of nuisance parameters that are independent once the others are given.

        Each has a model with the same parameters, which may omit the terms that lack that set.
        """
        return {}

    def approximation(self) -> PopulationModel | None:
        """A much cheaper model with the same parameters. A sampler must check it before use."""
        return None


class Sampler(ABC):
    """Draws from a posterior, and says whether the draws can be trusted."""

    citations: ClassVar[tuple[str, ...]] = ()

    @abstractmethod
    def sample(self, target: Target, goal: Goal, context: TaskContext) -> Draws:
        """Take all randomness from `context`, and resume from its checkpoint if it has one."""


ConfigT = TypeVar("ConfigT", bound=AnalysisConfig)


class Reporter(ABC):
    """Presents a stored result."""

    @abstractmethod
    def sections(self, result: Result) -> Iterable[Section]:
        """Its part of the report, drawn from the stored result alone."""

    def export(self, result: Result, folder: Path) -> None:
        """Write any further files that belong in the run's directory."""
        return


class Analysis(Reporter, Generic[ConfigT]):
    """A typed config, the steps from catalogues to findings, and the report on them."""

    config_type: type[ConfigT]
    citations: tuple[str, ...] = ()

    @abstractmethod
    def plan(self, config: ConfigT, catalogs: Sequence[xr.Dataset], registry: Registry) -> Plan:
        """Check the input and prepare the work. Every `InputError` is raised here."""

    def columns(self, config: ConfigT) -> Iterable[str] | None:
        """The columns to read where they exist, or None for all."""
        return None

    def mock_recipe(self, config: ConfigT) -> MockRecipe | Sequence[MockRecipe] | None:
        """How to make a mock catalogue, or each survey in one, if the analysis fits one."""
        return None

    def mock_like(self, like: Like) -> MockRecipe:
        """A mock of a fit's own galaxies. Its `settings` are all that fitting it needs."""
        raise InputError(f"{type(self).__name__} cannot make mocks like a real sample.")

    def overlay(self, fits: Mapping[str, Fit]) -> Iterable[Plot]:
        """Primary fits to different galaxies, drawn over one another."""
        return ()

    def demo_settings(self, config: ConfigT) -> Mapping[str, Any]:
        """The settings of `--demo`, which also fits the analysis's own mock if it has one."""
        return {}


class Plan(ABC):
    """An analysis's checked input, ready to run."""

    @property
    def files(self) -> Sequence[Path]:
        """The inputs other than catalogues, which a run records and never replaces."""
        return ()

    @property
    def mock(self) -> bool:
        """Whether it makes up its own input. A mock catalogue is recognised without this."""
        return False

    @abstractmethod
    def describe(self) -> Iterable[str]:
        """What would be done, for `--dry-run`."""

    @abstractmethod
    def execute(self, runner: TaskRunner) -> Findings: ...

    def primary(self, runner: TaskRunner) -> Fit:
        """The primary fit, which is all that a calibration needs. Override it to skip the rest."""
        return next(iter(self.execute(runner).fits.values()))
