"""The analysis that a registered model gets without writing one."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import xarray as xr

from galscale.arrays import effective_weights
from galscale.config import FitConfig
from galscale.cuts import Cuts
from galscale.errors import InputError
from galscale.fitting import fit_model
from galscale.interfaces import Analysis, Plan, PopulationModel, Sampler
from galscale.mocks import Like, MockRecipe, in_rounds
from galscale.registry import Registry
from galscale.reporting.parts import Plot, Section, new_figure
from galscale.results import Findings, Fit, Result
from galscale.sample import Sample, losses
from galscale.selection import Curve, Flag, Weight, carried_terms
from galscale.surveys.standard import measured_by
from galscale.tables.columns import find_column, numeric_sample, require_column, source_of
from galscale.target import Target
from galscale.tasks import TaskContext, TaskRunner

_REPLICAS, _BINS = 100, 20


class ModelAnalysis(Analysis[FitConfig]):
    config_type = FitConfig

    def __init__(self, name: str, model: type[PopulationModel]) -> None:
        self.name, self.model, self.citations = name, model, model.citations

    def columns(self, config: FitConfig) -> Iterable[str] | None:
        return None  # a cut on any other column may bear on the model's

    def plan(self, config: FitConfig, catalogs: Sequence[xr.Dataset], registry: Registry) -> Plan:
        if len(catalogs) != 1:
            raise InputError(f"The model {self.name!r} fits one table. Give it with --catalog.")
        sample = self._sample(catalogs[0])
        model = self.model(sample.catalog.drop_attrs())
        target = Target(model, config.priors)
        middle = target.with_fixed(target.from_normal(np.zeros((1, target.dimension))))[0]
        self._check_cuts(catalogs[0], model.data, model.simulate(middle, TaskContext().rng()))
        return _Plan(self.name, config, sample, model, registry.load("sampler", config.sampler)())

    def _sample(self, catalog: xr.Dataset) -> Sample:
        wanted = {*self.model.columns, *["weight"] * bool(find_column(catalog, "weight"))}
        names = {require_column(catalog, name): name for name in sorted(wanted)}
        sample = numeric_sample(catalog, names)
        sample = replace(sample, catalog=sample.catalog.rename(names))
        if "weight" in wanted:
            sample = Cuts(Weight("weight")).apply(sample)
        if not len(sample):
            raise InputError(
                f"{source_of(catalog)} has no usable rows. Left out: {losses(sample.left_out)}."
            )
        if "weight" not in wanted:
            return sample
        return sample.assign(weight=effective_weights(sample.catalog["weight"].values))

    def _check_cuts(self, catalog: xr.Dataset, data: xr.Dataset, again: xr.Dataset) -> None:
        """A likelihood allows for a cut only if `simulate` keeps to it."""
        drawn = {measured_by(name) for name in _redrawn(data, again)}
        for term in carried_terms(catalog):
            if isinstance(term, Flag | Weight) or measured_by(term.column) not in drawn:
                continue
            known = {term.column, *term.modelled} <= set(map(str, again))
            if isinstance(term, Curve) or not (known and term.passes(again).all()):
                raise InputError(
                    f"{source_of(catalog)} is cut at {term}, but the model {self.name!r} simulates "
                    "galaxies beyond that. Allow for the cut in the model, or remove it."
                )

    def mock_like(self, like: Like) -> MockRecipe:
        if like.deeper:
            raise InputError(f"The model {self.name!r} has no limit that a forecast could lower.")
        data = like.fit.observed_data.drop_vars(["id", "row"], errors="ignore")
        data = data.assign({k: v * like.errors for k, v in data.items() if "_err" in str(k)})
        population = partial(_simulated, self.model, data, like.truth)
        size = data.sizes["galaxy"]
        return MockRecipe(population, None, Cuts(), size, settings=like.settings())

    def sections(self, result: Result) -> Iterator[Section]:
        check = result.fit.groups["predictive_check"]
        figure = new_figure(1 + 3 * check.sizes["column"], 3.2)
        for index, name in enumerate(check["column"].values):
            axes, own = (
                figure.add_subplot(1, check.sizes["column"], index + 1),
                check.sel(column=name),
            )
            axes.stairs(own["high"], own["edges"], baseline=own["low"], fill=True, color="0.85")
            axes.stairs(own["counts"], own["edges"], linewidth=1.6)
            axes.set(xlabel=name, ylabel="galaxies")
        caption = f"The data, and the central 95% of {_REPLICAS} mocks from the posterior."
        yield Section("Predictive check", [Plot("predictive_check", figure, caption)])


def _redrawn(data: xr.Dataset, again: xr.Dataset) -> list[str]:
    return [str(name) for name, each in data.items() if not each.equals(again[name])]


def _simulated(
    kind: type[PopulationModel], data: xr.Dataset, truth: dict[str, float], n: int,
    rng: np.random.Generator,
) -> xr.Dataset:  # fmt: skip
    model = kind(data.isel(galaxy=in_rounds(data.sizes["galaxy"], n, rng)))
    return model.simulate(np.array([truth[name] for name in model.priors]), rng)


@dataclass(frozen=True)
class _Plan(Plan):
    name: str
    config: FitConfig
    sample: Sample
    model: PopulationModel
    sampler: Sampler

    def describe(self) -> Iterator[str]:
        yield (self.model.__doc__ or self.name).strip().partition("\n")[0]
        yield f"{len(self.sample):,} galaxies, with the sampler {self.config.sampler!r}."

    def primary(self, runner: TaskRunner) -> Fit:
        task = partial(fit_model, self.model, self.sampler, self.config)
        posterior = runner.run({self.name: task})[self.name]
        return Fit(posterior, self.model.data, next(self.describe()), self.sample.left_out)

    def execute(self, runner: TaskRunner) -> Findings:
        fit = self.primary(runner)
        return Findings({self.name: replace(fit, groups={"predictive_check": self._check(fit)})})

    def _check(self, fit: Fit) -> xr.Dataset:
        data, rng = self.model.data, TaskContext("check", self.config.seed).rng()
        theta = np.column_stack([fit.posterior[name].values.ravel() for name in self.model.priors])
        names = _redrawn(data, self.model.simulate(theta[0], rng))
        edges = [np.histogram_bin_edges(data[name], _BINS) for name in names]

        def counts(table: xr.Dataset) -> list[np.ndarray]:
            return [np.histogram(table[k], each)[0] for k, each in zip(names, edges, strict=True)]

        mocks = [counts(self.model.simulate(each, rng)) for each in rng.choice(theta, _REPLICAS)]
        low, high = np.quantile(mocks, [0.025, 0.975], axis=0)
        rows = {"counts": counts(data), "low": low, "high": high}
        check = {key: (("column", "bin"), each) for key, each in rows.items()}
        return xr.Dataset({**check, "edges": (("column", "edge"), edges)}, {"column": names})
