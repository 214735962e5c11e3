"""From tables in the standard columns to each survey's galaxies."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np
import xarray as xr

from galscale import (
    InputError,
    carried_terms,
    find_column,
    number_column,
    optional_column,
    parse_filter,
    require_column,
    source_of,
    suggestion,
    terms_to_json,
    user_terms,
)
from galscale_plugins.analyses.mass_sigma import paper
from galscale_plugins.analyses.mass_sigma.config import MassSigmaConfig, Refit
from galscale_plugins.analyses.relation.adjustments import RelationSample
from galscale_plugins.analyses.relation.config import RelationConfig
from galscale_plugins.analyses.relation.sample import select
from galscale_plugins.analyses.relation.surveys import rows_of

_DISPERSIONS = ("sigma_e", "log_sigma_e")
_MAGNITUDES = ("mag_r", "mag_ks", "mag_i")
_ERRORS = (("_err",), ("_err_lo", "_err_hi"))


class _StandardColumns(RelationConfig):
    general = False

    def limit_advice(self, part: str) -> str:
        return "Give the real limit as the column, or the setting, log_mstar_min."


def columns(config: MassSigmaConfig) -> Iterator[str]:
    yield from ("z", "weight", "log_mstar", "log_mstar_err", "log_mstar_min", "re_kpc")
    yield from ("log_mstar_err_lo", "log_mstar_err_hi", *_MAGNITUDES, *config.other_masses)
    yield from (name + end for name in _DISPERSIONS for end in ("", *_ERRORS[0], *_ERRORS[1]))
    for refit in config.refit:
        yield from (*(refit.uvj or ()), *(parse_filter(text).column for text in refit.where))


def _has(catalog: xr.Dataset, name: str) -> bool:
    if not (found := find_column(catalog, name)):
        return False
    values = catalog[found].values
    return bool((values != "").any() if values.dtype.kind == "U" else (values == values).any())


def survey_sample(config: MassSigmaConfig, catalog: xr.Dataset) -> RelationSample:
    if not catalog.sizes.get("galaxy"):
        require_column(catalog, "log_mstar")
        raise InputError(f"{source_of(catalog)}: the table has no rows of data.")
    # In a table of several surveys, each leaves blank the columns that it lacks.
    catalog = catalog.drop_vars([name for name in catalog if not _has(catalog, str(name))])
    y, errors = _dispersion(catalog)
    if y == "log_sigma_e" and np.nanmedian(optional_column(catalog, y + errors[0])) > 1:
        raise InputError(f"{source_of(catalog)}: {y + errors[0]} is too large to be in dex.")
    if not _has(catalog, "log_mstar_err"):
        require_column(catalog, "log_mstar")
        sides = [optional_column(catalog, f"log_mstar{end}") for end in _ERRORS[1]]
        if np.isnan(sides[0] + sides[1]).all():
            raise InputError(
                f"{source_of(catalog)} has no log_mstar_err. Add it, or map it in a [[catalog]], "
                "as in columns.log_mstar_err = 0.1."
            )
        catalog = catalog.assign(log_mstar_err=("galaxy", np.mean(sides, axis=0)))
    settings = _StandardColumns.model_validate(
        {
            "x": "log_mstar",
            "y": y,
            "z": "z",
            **{f"y{end}": y + end for end in errors},
            "log_y": y == "sigma_e",
            "weight": find_column(catalog, "weight"),
            "treatment": config.treatment,
        }
    )
    return select(settings, _with_floor(config, catalog), alone=False)


def _with_floor(config: MassSigmaConfig, catalog: xr.Dataset) -> xr.Dataset:
    floor = config.log_mstar_min or (paper.LOWEST_MASS if config.published else None)
    if floor is None:
        return catalog
    own = find_column(catalog, "log_mstar_min") or "log_mstar_min"
    limit = np.maximum(optional_column(catalog, own), floor) if _has(catalog, own) else floor
    return catalog.assign({own: ("galaxy", np.broadcast_to(limit, catalog.sizes["galaxy"]))})


def _dispersion(catalog: xr.Dataset) -> tuple[str, tuple[str, ...]]:
    """km/s where the table has them, since turning errors into dex biases a fit."""
    for name in _DISPERSIONS:
        for ends in _ERRORS:
            if all(_has(catalog, name + end) for end in ("", *ends)):
                return name, ends
    raise InputError(
        f"{source_of(catalog)} needs the dispersion within the half-light radius: sigma_e and "
        "sigma_e_err in km/s, or log_sigma_e and log_sigma_e_err. `galscale catalog` corrects a "
        "survey's sigma for its aperture, and a [[catalog]] can map other names."
    )


def overview(catalog: xr.Dataset, sample: RelationSample, config: MassSigmaConfig) -> xr.Dataset:
    """Every row of a survey, in the columns that the report draws."""
    catalog = _with_floor(config, catalog)
    band = next((name for name in _MAGNITUDES if _has(catalog, name)), "")
    names = {name: name for name in ("z", "log_mstar", "log_mstar_min")} | {"magnitude": band}
    names |= {f"other_{i}": name for i, name in enumerate(config.other_masses)}
    table = {key: ("galaxy", optional_column(catalog, name)) for key, name in names.items()}
    used = np.isin(row_numbers(catalog), sample.data["row"].values)
    return xr.Dataset({**table, "used": ("galaxy", used)}, attrs={"band": band})


def check_other_masses(config: MassSigmaConfig, catalogs: Sequence[xr.Dataset]) -> None:
    for name in config.other_masses:
        values = np.concatenate([optional_column(catalog, name) for catalog in catalogs])
        if len(values := values[np.isfinite(values)]) < 3:
            require_column(catalogs[0], name)
            raise InputError(f"other_masses: the column {name} is nearly empty.")
        if not 4 < np.median(values) < 14:
            raise InputError(f"other_masses: {name} is not log10 of a mass in solar masses.")


def row_numbers(catalog: xr.Dataset) -> np.ndarray:
    numbered = "row" in catalog.coords
    return catalog["row"].values if numbered else np.arange(1, catalog.sizes["galaxy"] + 1)


def check_names(setting: str, names: tuple[str, ...], surveys: Mapping[str, object]) -> None:
    for name in names:
        if name not in surveys:
            raise InputError(f"Setting {setting}: no survey {name!r}. {suggestion(name, surveys)}")


def under_cut(
    config: MassSigmaConfig, refit: Refit, catalogs: Mapping[str, xr.Dataset]
) -> dict[str, RelationSample]:
    """The samples of the surveys that a refit cuts."""
    check_names("refit.surveys", refit.surveys, catalogs)
    needed = [*(refit.uvj or ()), *(parse_filter(text).column for text in refit.where)]
    chosen = refit.surveys or [k for k, c in catalogs.items() if all(_has(c, n) for n in needed)]
    if not chosen:
        raise InputError(f"Refit {refit.name}: no fiducial survey has {' and '.join(needed)}.")
    samples = {}
    for name in chosen:
        catalog = catalogs[name]
        terms = user_terms(catalog, refit.where)
        kept = np.all([term.passes(catalog) for term in terms], axis=0) & _passive(catalog, refit)
        if not kept.any():
            raise InputError(f"Refit {refit.name}: its cut leaves no galaxy of {name}.")
        # As part of the selection, a cut in mass becomes a limit and one in sigma is refused.
        selection = terms_to_json([*carried_terms(catalog), *terms])
        sample = survey_sample(config, rows_of(catalog, kept).assign_attrs(selection=selection))
        lost = {**sample.left_out, f"cut by the refit {refit.name}": int((~kept).sum())}
        samples[name] = replace(sample, left_out=lost)
    return samples


def _passive(catalog: xr.Dataset, refit: Refit) -> np.ndarray:
    """The quiescent corner of the UVJ diagram, as drawn by Muzzin et al. (2013)."""
    if refit.uvj is None:
        return np.ones(catalog.sizes["galaxy"], bool)
    u_v, v_j = (number_column(catalog, require_column(catalog, name)) for name in refit.uvj)
    diagonal = 0.88 * v_j + np.where(optional_column(catalog, "z") < 1, 0.69, 0.59)
    return np.asarray((u_v > 1.3) & (v_j < 1.5) & (u_v > diagonal))
