"""Input that would give the relation a meaningless answer, each with its one message."""

import math
import re
from collections.abc import Mapping

import numpy as np
import xarray as xr

from galscale import InputError, Sample, losses, per_galaxy, source_of
from galscale_plugins.analyses.relation.config import RelationConfig
from galscale_plugins.analyses.relation.sources import Sources
from galscale_plugins.models.relation.data import Galaxies, variables_in

FEWEST_GALAXIES = 5
_ROUNDING = 0.01
"""By how much a table's correlations may exceed what is possible."""
_LOGARITHM = re.compile(r"(?<![a-z])log|^lg|^lm(ass|star)", re.IGNORECASE)
_MASS = re.compile(r"mass|m_?star|m\*|mchab|m_?dyn|^m10$", re.IGNORECASE)
_DISPERSION = re.compile(
    r"^sig(ma)?(_?(e|re|0|ap|stars?|stars_prime))?$|v(el)?_?disp|dispersion", re.IGNORECASE
)


def check_columns(catalog: xr.Dataset, sources: Sources, config: RelationConfig) -> None:
    """Before any cut, since a wrong scale would make the cuts wrong too."""
    if not catalog.sizes["galaxy"]:
        return
    for part, source in sources.items():
        _check_range(catalog, part, source)
    for each in config.variables:
        if each.part in sources and not config.any_scale:
            pivot = config.pivot[0] if config.pivot and each.part == "x" else 0
            _check_scale(catalog, str(sources[each.part]), each.part[0], each.logged, pivot)
    if "z" in sources:
        _check_redshifts(catalog, str(sources["z"]))
    if config.log_x[0]:
        _check_linear_limits(catalog, sources)
    for each in config.variables:
        low, high, axis = each.low, each.high, each.part[0]
        if isinstance(low, float) and isinstance(high, float) and low >= high:
            raise InputError(f"{axis}_min = {low:g} is not below {axis}_max = {high:g}. Swap them.")


def _check_range(catalog: xr.Dataset, part: str, source: str | float) -> None:
    values = per_galaxy(catalog, source)
    signed = "_err" not in part and part != "weight"
    rows = np.flatnonzero((np.abs(values) > 1e70) | (values < 0) * (not signed))
    if not len(rows):
        return
    value, what = values[rows[0]], "A weight" if part == "weight" else "An error"
    why = "That is too large to fit" if abs(value) > 1e70 else f"{what} cannot be negative"
    if not isinstance(source, str):
        raise InputError(f"{part} is {value:g}. {why}.")
    others = f", one of {len(rows):,} such rows" if len(rows) > 1 else ""
    raise InputError(
        f"{source_of(catalog)}, row {catalog['row'].values[rows[0]]}: {source} is {value:g}"
        f"{others}. {why}: correct it, or leave it blank to skip the galaxy."
    )


def _check_redshifts(catalog: xr.Dataset, column: str) -> None:
    z = catalog[column].values
    if (rows := np.flatnonzero((z < -0.01) | (z > 20))).size:
        raise InputError(
            f"{source_of(catalog)}, row {catalog['row'].values[rows[0]]}: {column} is "
            f"{z[rows[0]]:g}, which is not a redshift. Check the column; cz needs dividing by c."
        )


def _check_scale(catalog: xr.Dataset, column: str, axis: str, logged: bool, pivot: float) -> None:
    """Masses and dispersions are fitted in logarithms, taken exactly once."""
    values = catalog[column].values
    typical, named_log = float(np.median(values)), bool(_LOGARITHM.search(column))
    mass, dispersion = bool(_MASS.search(column)), bool(_DISPERSION.search(column))
    unless = "or add --set any_scale=true if you mean it"
    where = f"{source_of(catalog)}: {column} is typically {typical:.4g}"
    if logged and named_log and typical < 60:
        raise InputError(
            f"{where}, and seems to be a logarithm already. Drop --log-{axis}, {unless}."
        )
    if logged:
        return
    pivot_is_log = typical > 1e6 and 0 < pivot < 60
    if pivot_is_log or typical > (
        1e4 if mass else 20 if dispersion else 60 if named_log else math.inf
    ):
        raise InputError(f"{where}, so it is linear, not a logarithm. Add --log-{axis}, {unless}.")
    if (named_log or mass) and typical < 20 and (rows := np.flatnonzero(values > 100)).size:
        raise InputError(
            f"{where}, but {values[rows[0]]:.4g} in row {catalog['row'].values[rows[0]]}: a "
            f"linear value among logarithms. Correct it, {unless}."
        )


def _check_linear_limits(catalog: xr.Dataset, sources: Sources) -> None:
    x = per_galaxy(catalog, sources["x"])
    if not len(logs := np.log10(x[x > 0])):
        return
    for part in sorted(sources.keys() & {"x_min", "x_max"}):
        limit = float(np.median(per_galaxy(catalog, sources[part])))
        if 0 != limit < 10 ** logs.min() / 5 and logs.min() - 1 <= limit <= logs.max() + 1:
            raise InputError(
                f"{part} = {limit:g} looks like a logarithm, but with log_x a limit is in the "
                f"units of the column {sources['x']}. Write {10**limit:.6g}."
            )


def check_count(source: str, count: int, left_out: Mapping[str, int], fewest: int) -> None:
    if count < fewest:
        reasons = losses(left_out)
        raise InputError(
            f"{source}: too few rows. A fit needs {FEWEST_GALAXIES}, and {count} are "
            f"usable{f' (left out: {reasons})' if reasons else ''}."
        )


def check_sample(sample: Sample, sources: Sources, data: xr.Dataset, limited: bool) -> None:
    """After the cuts: is there anything to fit?"""
    source = source_of(sample.catalog)
    for axis in (variables := variables_in(data)):
        values = data[axis].values
        if np.ptp(values) <= 1e-12 * np.abs(values).max():
            raise InputError(
                f"{source}: {sources[axis]} is constant ({values[0]:g}), so there is no relation "
                f"to fit. Check the choice of {axis}."
            )
    for axis in variables[:-1]:
        x, error = data[axis].values, np.median(data[f"{axis}_err"].values)
        # The lowest variance that the errors alone could plausibly give; a cut can leave less.
        least = error**2 * math.exp(-2.5 * math.sqrt(2 / (len(x) - 3)))
        if x.var(ddof=1) < least / (16 if limited else 1):
            raise InputError(
                f"{source}: the errors on {sources[axis]} (typically {error:.3g}) exceed its whole "
                f"spread (sd {x.std():.3g}). Check their units, or declare the sample's limits."
            )


def check_correlations(data: xr.Dataset, sources: Sources, source: str) -> None:
    pairs = [str(name).split("_")[1:] for name in data if str(name).startswith("corr_")]
    for part in {part for pair in pairs for part in pair}:
        if f"{part}_err_lo" in data or (part == "y" and "log_y" in data):
            raise InputError(
                f"Correlated errors must be Gaussian on the fitted scale, and those on "
                f"{sources[part]} are {'asymmetric' if f'{part}_err_lo' in data else 'linear'}. "
                "Give the column as it is to be fitted, with one error."
            )
    if not pairs:
        return
    unit = {name: xr.ones_like(data["x"]) for name in data if str(name).endswith("_err")}
    ones = np.ones(data.sizes["galaxy"])
    matrices = Galaxies.of(data.assign({**unit, "y": data["x"]})).covariance(ones).clip(-9, 9)
    if (rows := np.flatnonzero(np.linalg.eigvalsh(matrices)[:, 0] < -_ROUNDING)).size:
        found = ", ".join(f"{data['corr_' + '_'.join(p)].values[rows[0]]:.3g}" for p in pairs)
        raise InputError(
            f"{source}, row {data['row'].values[rows[0]]}: no errors can be correlated by {found}. "
            "A correlation lies between -1 and 1; a covariance is that times the two errors."
        )


def check_model(galaxies: Galaxies, config: RelationConfig) -> None:
    """Can these galaxies, from all tables together, fix the relation that is asked for?"""
    fewest = FEWEST_GALAXIES + 3 * (len(config.x) - 1) + 2 * (config.mean != "line")
    if (detected := np.count_nonzero(galaxies.censored == 0)) < fewest:
        raise InputError(f"This fit needs {fewest} galaxies with a measured y, and has {detected}.")
    if not np.ptp(galaxies.y[galaxies.censored == 0]) and galaxies.censored.any():
        raise InputError(
            f"Every {config.y} that is not marked as a limit has the same value. Is the flag the "
            'wrong way round? For a column in which 1 means detected, give "COLUMN == 0".'
        )
    predictors = galaxies.values()[:, :-1] if len(config.x) > 1 else None
    if predictors is not None and np.linalg.eigvalsh(np.corrcoef(predictors.T))[0] < 1e-6:
        raise InputError(
            f"One of {', '.join(config.x)} follows from the others, so their slopes cannot be told "
            "apart. Leave it out."
        )
    _check_exactness(galaxies, config)


def _check_exactness(galaxies: Galaxies, config: RelationConfig) -> None:
    """Without errors, a line with no scatter has an infinite likelihood or none."""
    errors = galaxies.x_err + galaxies.others_err.sum(axis=1)
    exact = errors + galaxies.y_err_lo + galaxies.y_err_hi == 0
    if not np.any(exact):
        return
    if "scatter" in config.priors and config.priors["scatter"].bounds[1] == 0:
        raise InputError("priors.scatter: zero scatter needs an error on x or y for every galaxy.")
    values = galaxies[exact].values()
    enough = len(values) > values.shape[1] and np.ptp(values, axis=0).all()
    if enough and np.linalg.eigvalsh(np.corrcoef(values.T))[0] < 5e-13:
        raise InputError(
            "The galaxies lie exactly on a line and have no errors, so there is nothing to "
            "infer. Check that y was not computed from x, or give the errors."
        )


def check_pivot(pivot: float, x: np.ndarray, log_x: bool) -> None:
    linear = log_x and pivot > max(x.max() + 5 * np.ptp(x), 0)
    if linear and x.min() - 1 < math.log10(pivot) < x.max() + 1:
        raise InputError(
            f"pivot = {pivot:g} looks linear, but with log_x it is a logarithm. "
            f"Write {math.log10(pivot):.6g}."
        )
    if abs(pivot - x.mean()) > 1e4 * x.std():
        raise InputError(
            f"pivot = {pivot:g} is too far from the data, near {x.mean():.4g}. Move it."
        )
