"""The one mock loop: population, then noise, then selection."""

from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
import xarray as xr

from galscale.config import FitConfig
from galscale.errors import InputError
from galscale.interfaces import SelectionFunction
from galscale.limits import MOST_GALAXIES, require_memory
from galscale.results import Fit
from galscale.sample import Sample
from galscale.selection import Curve, Weight, carried_terms, terms_to_json
from galscale.tables.columns import find_column
from galscale.tasks import available_cores

_LARGEST_BATCH, _MOST_BATCHES, _PATIENCE = 100_000, 16, 2_000_000
_RAREST_SELECTION = 1e-4


@dataclass(frozen=True)
class MockRecipe:
    population: Callable[[int, np.random.Generator], xr.Dataset]
    """That many galaxies, with their true values."""
    noise: Callable[[xr.Dataset, np.random.Generator], xr.Dataset] | None
    """The same galaxies, with observed values and errors added. None if the `population` comes
    observed and selected, as it does from a fitted model."""
    selection: SelectionFunction
    size: int
    """Galaxies in a mock unless another number is asked for."""
    truth: Mapping[str, float] = field(default_factory=dict)
    survey: str = ""
    """Which survey this imitates."""
    settings: Mapping[str, Any] = field(default_factory=dict)
    """Those with which a fit to the mock measures the `truth`, such as its pivots."""
    observe: Callable[[Sample, np.random.Generator], Sample] | None = None
    """Gives a user's table of true values the noise and the selection."""

    @property
    def label(self) -> str:
        return f"mock-{self.survey}".removesuffix("-")


@dataclass(frozen=True)
class Like:
    """A fit to real galaxies, for a mock to imitate."""

    config: Any
    fit: Fit
    """By the time that an analysis sees it, its posterior is down to one draw."""
    deeper: float = 0.0
    """How much lower the sample's limit is to be."""
    errors: float = 1.0
    """What multiplies the measurement errors."""

    @property
    def truth(self) -> dict[str, float]:
        return {str(name): each.values.item(0) for name, each in self.fit.posterior.items()}

    def settings(self, *names: str) -> dict[str, Any]:
        """The real run's settings of the sampler and priors, and these, where not the default."""
        kept = {*FitConfig.model_fields, *names} - {"catalog", "seed"}
        return dict(self.config.model_dump(mode="json", include=kept, exclude_defaults=True))


def in_rounds(size: int, n: int, rng: np.random.Generator) -> np.ndarray:
    """`n` of `size` rows at random, none of them again until all have had a turn."""
    return rng.permuted(np.tile(np.arange(size), (-(-n // size), 1)), axis=1).ravel()[:n]


def is_mock(catalog: xr.Dataset) -> bool:
    survey = find_column(catalog, "survey")
    if survey is None or (labels := catalog[survey].values).dtype.kind != "U":
        return False
    return bool(((labels == "mock") | np.strings.startswith(labels, "mock-")).any())


def shares(recipes: Sequence[MockRecipe], n: int | None) -> list[int]:
    """`n` galaxies, shared out in proportion to the recipes' own sizes."""
    if n is not None and not 1 <= n <= MOST_GALAXIES:
        raise InputError(
            f"A mock needs at least one galaxy, and at most {MOST_GALAXIES:,}, not {n:,}."
        )
    ends = np.cumsum([0, *(recipe.size for recipe in recipes)])
    return list(np.diff(ends * (n or ends[-1]) // ends[-1]).tolist())


def draw_surveys(
    recipes: Sequence[MockRecipe], n: int | None, rng: np.random.Generator
) -> xr.Dataset:
    """One table of `n` galaxies from all the recipes."""
    sizes = shares(recipes, n)
    mocks = [draw_mock(r, size, rng) for r, size in zip(recipes, sizes, strict=True) if size]
    if len(mocks) == 1:
        return mocks[0]
    terms = [set(carried_terms(mock)) for mock in mocks]
    shared = [term for term in carried_terms(mocks[0]) if all(term in each for each in terms)]
    return xr.concat(mocks, "galaxy", data_vars="all").assign_attrs(selection=terms_to_json(shared))


def draw_mock(recipe: MockRecipe, n: int, rng: np.random.Generator) -> xr.Dataset:
    """Exactly `n` galaxies that pass the selection, labelled as a mock."""
    batches: list[xr.Dataset] = []
    drawn = kept = 0
    while kept < n:
        wanted = (
            int((1.05 if drawn >= _LARGEST_BATCH else 1.2) * (n - kept) * (drawn + 1) / (kept + 1))
            + 100
        )
        size, count = min(wanted, _LARGEST_BATCH), min(wanted // _LARGEST_BATCH, _MOST_BATCHES)
        if batches and count > 1:
            with ThreadPoolExecutor(available_cores()) as pool:
                new = list(pool.map(partial(_batch, recipe, size), rng.spawn(count)))
        else:
            new = [_batch(recipe, size, rng)]
        batches += new
        drawn, kept = drawn + size * len(new), kept + sum(each.sizes["galaxy"] for each in new)
        each = 2 * sum(batch.nbytes for batch in batches) / (kept + 1) + 200
        require_memory(n * each, f"A mock of {n:,} galaxies", "Ask for fewer")
        if drawn > _PATIENCE and kept < _RAREST_SELECTION * drawn:
            raise InputError(
                f"The mock's selection kept {kept:,} of {drawn:,} galaxies. Loosen its limits."
            )
    mock = xr.concat(batches, "galaxy", data_vars="minimal") if batches[1:] else batches[0]
    return labelled(mock.isel(galaxy=slice(n)), recipe)


def _batch(recipe: MockRecipe, size: int, rng: np.random.Generator) -> xr.Dataset:
    true = recipe.population(size, rng)
    if recipe.noise is None:
        return true
    return select(Sample(recipe.noise(true, rng)), recipe.selection, rng).catalog


def labelled(mock: xr.Dataset, recipe: MockRecipe) -> xr.Dataset:
    """With ids, a survey name that marks it as a mock, and its selection."""
    n = mock.sizes["galaxy"]
    ids = np.strings.add(f"{recipe.label}-", np.arange(1, n + 1).astype(f"U{len(str(n))}"))
    labels = xr.Dataset({"id": ("galaxy", ids), "survey": ("galaxy", np.full(n, recipe.label))})
    return labels.assign(mock).assign_attrs(selection=terms_to_json(recipe.selection.terms))


def select(sample: Sample, selection: SelectionFunction, rng: np.random.Generator) -> Sample:
    """The galaxies that pass the cuts, and are lucky with any targeting and completeness."""
    sample = selection.apply(sample)
    for term in selection.terms:
        if isinstance(term, Weight):
            targeted = rng.random(len(sample)) * sample.catalog[term.column].values < 1
            sample = sample.keep(targeted, otherwise="not targeted")
        elif isinstance(term, Curve):
            found = rng.random(len(sample)) < term.at(sample.catalog[term.column].values)
            sample = sample.keep(found, otherwise="missed")
    return sample
