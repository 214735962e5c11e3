"""The one mock loop: population, then noise, then selection."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import xarray as xr

from galscale.errors import InputError
from galscale.interfaces import SelectionFunction
from galscale.sample import Sample
from galscale.selection import Curve, Weight, carried_terms, terms_to_json
from galscale.tables.columns import find_column

_LARGEST_BATCH = 2_000_000
_RAREST_SELECTION = 1e-4


@dataclass(frozen=True)
class MockRecipe:
    population: Callable[[int, np.random.Generator], xr.Dataset]
    """That many galaxies, with their true values."""
    noise: Callable[[xr.Dataset, np.random.Generator], xr.Dataset]
    """The same galaxies, with observed values and errors added."""
    selection: SelectionFunction
    size: int
    """Galaxies in a mock unless another number is asked for."""
    truth: Mapping[str, float] = field(default_factory=dict)
    survey: str = ""
    """Which survey of several this imitates."""

    @property
    def label(self) -> str:
        return f"mock-{self.survey}".removesuffix("-")


def is_mock(catalog: xr.Dataset) -> bool:
    survey = find_column(catalog, "survey")
    if survey is None or (labels := catalog[survey].values).dtype.kind != "U":
        return False
    return bool(((labels == "mock") | np.strings.startswith(labels, "mock-")).any())


def draw_surveys(
    recipes: Sequence[MockRecipe], n: int | None, rng: np.random.Generator
) -> xr.Dataset:
    """One table of `n` galaxies, shared out in proportion to the recipes' own sizes."""
    ends = np.cumsum([0, *(recipe.size for recipe in recipes)])
    sizes = np.diff(ends * (n or ends[-1]) // ends[-1])
    mocks = [draw_mock(r, size, rng) for r, size in zip(recipes, sizes, strict=True) if size]
    if len(mocks) == 1:
        return mocks[0]
    terms = [set(carried_terms(mock)) for mock in mocks]
    shared = [term for term in carried_terms(mocks[0]) if all(term in each for each in terms)]
    return xr.concat(mocks, "galaxy", data_vars="all").assign_attrs(selection=terms_to_json(shared))


def draw_mock(recipe: MockRecipe, n: int, rng: np.random.Generator) -> xr.Dataset:
    """Exactly `n` galaxies that pass the selection, labelled as a mock."""
    batches, drawn, kept = [], 0, 0
    while kept < n:
        size = min(int(1.2 * (n - kept) * (drawn + 1) / (kept + 1)) + 100, _LARGEST_BATCH)
        observed = recipe.noise(recipe.population(size, rng), rng)
        batches.append(_select(observed, recipe.selection, rng))
        drawn, kept = drawn + size, kept + batches[-1].sizes["galaxy"]
        if drawn > _LARGEST_BATCH and kept < _RAREST_SELECTION * drawn:
            raise InputError(
                f"The mock's selection kept {kept:,} of {drawn:,} galaxies. Loosen its limits."
            )
    mock = xr.concat(batches, "galaxy", data_vars="minimal").isel(galaxy=slice(n))
    ids = np.strings.add(f"{recipe.label}-", np.arange(1, n + 1).astype(f"U{len(str(n))}"))
    labelled = xr.Dataset({"id": ("galaxy", ids), "survey": ("galaxy", np.full(n, recipe.label))})
    return labelled.assign(mock).assign_attrs(selection=terms_to_json(recipe.selection.terms))


def _select(
    catalog: xr.Dataset, selection: SelectionFunction, rng: np.random.Generator
) -> xr.Dataset:
    sample = selection.apply(Sample(catalog))
    for term in selection.terms:
        if isinstance(term, Weight):
            targeted = rng.random(len(sample)) * sample.catalog[term.column].values < 1
            sample = sample.keep(targeted, otherwise="not targeted")
        elif isinstance(term, Curve):
            found = rng.random(len(sample)) < term.at(sample.catalog[term.column].values)
            sample = sample.keep(found, otherwise="missed")
    return sample.catalog
