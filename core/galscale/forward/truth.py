"""A simulation's table of true values."""

from collections.abc import Mapping
from typing import Any

import xarray as xr

from galscale.config import validate
from galscale.sample import Sample
from galscale.surveys.config import ColumnMap
from galscale.surveys.mapping import apply_rules, user_terms
from galscale.tables.columns import find_column


def true_values(table: xr.Dataset, mapping: Mapping[str, Any] | None = None) -> Sample:
    """A column `true_X`, or else the map's X, takes the place of any column X."""
    given = validate(ColumnMap, mapping or {})
    true = {str(k)[5:]: each for k, each in table.items() if str(k).lower().startswith("true_")}
    named = true | dict(apply_rules(table, given.columns).items())
    stale = filter(None, (find_column(table, str(name)) for name in named))
    table = table.drop_vars(list(stale)).assign(named)
    table = table.assign_coords(row=("galaxy", range(1, table.sizes.get("galaxy", 0) + 1)))
    return Sample(table).cut((str(t), t.passes(table)) for t in user_terms(table, given.where))
