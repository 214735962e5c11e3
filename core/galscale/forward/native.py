"""A mock as a survey's own downloads."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from galscale.cuts import Cuts
from galscale.errors import InputError
from galscale.interfaces import Survey
from galscale.mocks import MockRecipe, draw_mock, shares
from galscale.registry import Registry
from galscale.surveys.config import MOCK_MARK
from galscale.tables.write import check_destination, write_catalog


def write_native(
    recipes: Sequence[MockRecipe], n: int | None, rng: np.random.Generator, folder: Path,
    overwrite: bool, registry: Registry,
) -> xr.Dataset:  # fmt: skip
    """Each survey's files in a folder of its name, and the mock itself as truth.fits."""
    mocks, files = [], {}
    for recipe, size in zip(recipes, shares(recipes, n), strict=True):
        if recipe.survey not in registry.names("survey"):
            raise InputError("This mock imitates no one survey, so it has no native layout.")
        survey: Survey[Any] = registry.load("survey", recipe.survey)()
        if size:
            mocks.append(draw_mock(_as_surveyed(recipe, survey, rng), size, rng))
            for name, table in survey.native(mocks[-1], rng).items():
                marked = table.assign({MOCK_MARK: ("galaxy", np.ones(table.sizes["galaxy"], int))})
                files[folder / recipe.survey / f"mock_{name}"] = marked
    whole = xr.concat(mocks, "galaxy", data_vars="all").drop_attrs()
    files[folder / "truth.fits"] = whole
    for path in files:
        check_destination(path, overwrite)
    for path, table in files.items():
        write_catalog(table, path, overwrite)
    return whole.assign_attrs(files=list(files))


def _as_surveyed(recipe: MockRecipe, survey: Survey[Any], rng: np.random.Generator) -> MockRecipe:
    """Under the survey's own cuts, so that its reader has to find the mass limit for itself."""
    assert recipe.noise is not None
    columns = set(map(str, recipe.noise(recipe.population(10, rng), rng)))
    terms = (t for t in survey.selection().terms if {t.column, *t.modelled} <= columns)
    return replace(recipe, selection=Cuts(*terms))
