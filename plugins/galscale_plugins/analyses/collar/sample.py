"""From a table of Sersic fits to the galaxies that the relation model fits."""

import json
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import xarray as xr

from galscale import (
    Cuts,
    InputError,
    LowerLimit,
    Sample,
    UpperLimit,
    carried_terms,
    find_column,
    losses,
    number_column,
    numeric_sample,
    optional_column,
    require_column,
    source_of,
    terms_to_json,
)
from galscale_plugins.analyses.collar import limits
from galscale_plugins.analyses.collar.config import Z_RANGE, CollarConfig
from galscale_plugins.analyses.relation.adjustments import RelationSample
from galscale_plugins.analyses.relation.config import RelationConfig
from galscale_plugins.analyses.relation.sample import select
from galscale_plugins.observables.collar import SersicCollar
from galscale_plugins.observables.sizes import with_sizes

_SERSIC = ("log_mstar", "log_mstar_err", "re_kpc", "sersic_n")
_MEASURED = ("log_m10", "log_m10_err", "gamma10")
_RADII = ("re_kpc", "re_arcsec", "re_major_kpc", "re_major_arcsec")
_OPTIONAL = ("re_kpc_err", "sersic_n_err", "sersic_corr", "log_m10_min", "log_mstar_min", "weight")
_TYPICAL = {"log_mstar": (6, 13), "re_kpc": (0.8, 100), "sersic_n": (0.3, 12), "gamma10": (0, 2)}
ILLUSTRATIVE_GRADIENT = -0.1


class _StandardColumns(RelationConfig):
    general = False

    def limit_advice(self, part: str) -> str:
        return "Give the real limit as the column, or the setting, log_m10_min."


def columns(config: CollarConfig) -> Iterator[str]:
    yield from (
        "z",
        "axis_ratio",
        "gamma10_err",
        config.magnitude,
        *_SERSIC,
        *_MEASURED,
        *_OPTIONAL,
    )
    yield from (name + end for name in _RADII for end in ("", "_err"))
    yield from filter(None, config.other.model_dump().values())


def collar_sample(config: CollarConfig, catalog: xr.Dataset) -> tuple[RelationSample, xr.Dataset]:
    """The galaxies to fit, and every usable one for the report."""
    terms, sample = carried_terms(catalog), _with_collar(config, catalog)
    limit, notes = limits.collar_limits(sample.catalog, terms, config)
    table = sample.catalog.assign(log_m10_min=("galaxy", limit))
    low, high = config.z_range or (Z_RANGE if config.published else (0, 20))
    sample = Cuts(LowerLimit("z", low), UpperLimit("z", high)).apply(replace(sample, catalog=table))
    if not len(sample):
        raise InputError(f"{source_of(catalog)}: no galaxy lies within z = {low:g} to {high:g}.")
    settings = _StandardColumns(
        x=("log_m10",),
        y="gamma10",
        z="z",
        x_min=("log_m10_min",) if np.isfinite(table["log_m10_min"]).any() else (),
        weight="weight" if "weight" in table else None,
        treatment="published" if config.published else "parent",
    )
    # The lower limits are all in log_m10_min by now.
    kept = [
        t
        for t in terms
        if (t.column == "log_m10" and not isinstance(t, LowerLimit)) or t.column == "gamma10"
    ]
    fitted = sample.catalog if settings.x_min else sample.catalog.drop_vars("log_m10_min")
    fitted = fitted.assign_attrs(
        selection=terms_to_json(kept), left_out=json.dumps(sample.left_out)
    )
    chosen = select(settings, fitted.reset_coords("id") if "id" in fitted.coords else fitted)
    if "x_min" not in chosen.data:
        notes.append(
            "No limit was given or found, so the table was taken to be complete. An unknown flux "
            "or mass cut would fake evolution: set magnitude, log_mstar_min or log_m10_min."
        )
    shown = [str(name) for name in table if str(name).startswith(("log_m10", "other"))]
    shown += [name for name in ("z", "log_mstar", "gamma10", "magnitude") if name in table]
    overview = table[shown].assign(used=table["row"].isin(chosen.data["row"].values))
    attrs = {"faintest": limits.faintest(table, terms, config)} if "magnitude" in table else {}
    overview = overview.drop_vars("id", errors="ignore").drop_attrs().assign_attrs(attrs)
    return replace(chosen, notes=[*notes, *chosen.notes]), overview


def _with_collar(config: CollarConfig, catalog: xr.Dataset) -> Sample:
    """The usable rows, under their standard names."""
    sersic = bool(find_column(catalog, "sersic_n")) or not find_column(catalog, "gamma10")
    if not sersic and (config.aperture_kpc != 10 or config.ml_gradient):
        raise InputError("aperture_kpc and ml_gradient need the columns re_kpc and sersic_n.")
    if "magnitude" in config.model_fields_set:
        require_column(catalog, config.magnitude)
    known = [name for name in dict.fromkeys(columns(config)) if find_column(catalog, name)]
    numbers = xr.Dataset({name: ("galaxy", optional_column(catalog, name)) for name in known})
    if "z" in numbers:
        sizes = with_sizes(numbers)
        catalog = catalog.assign({n: sizes[n] for n in ("re_kpc", "re_kpc_err") if n in sizes})
    needed = ["z", *(_SERSIC if sersic else _MEASURED)]
    needed += [n for n in _OPTIONAL[3:] if n in numbers and np.isfinite(numbers[n]).any()]
    names = {require_column(catalog, name): name for name in needed}
    sample = numeric_sample(catalog, names)
    mass = sample.catalog[require_column(catalog, "log_mstar" if sersic else "log_m10")].values
    sample = sample.keep(mass > 0, "placeholder for the mass")
    if not len(sample):
        raise InputError(
            f"{source_of(catalog)} has no usable rows. Left out: {losses(sample.left_out)}."
        )
    table, rows = sample.catalog.rename(names), sample.catalog["row"].values - 1
    extra = {name: name for name in (*_OPTIONAL[:3], "gamma10_err", "log_mstar")}
    for name, column in (extra | {"magnitude": config.magnitude}).items():
        if (
            name not in table
            and np.isfinite(values := optional_column(catalog, column)[rows]).any()
        ):
            table[name] = "galaxy", values
    for name, (low, high) in _TYPICAL.items():
        if name in table and not low < (typical := float(table[name].median())) < high:
            raise InputError(
                f"{source_of(catalog)}: {name} is typically {typical:.3g}, not {low} to {high}. "
                "Check its unit, and whether it should be a logarithm."
            )
    if "magnitude" in table:
        table["magnitude"] = table["magnitude"].where(table["magnitude"] > 0)
    if not sersic:
        table = table.assign(gamma10_err=table.get("gamma10_err", 0 * table["z"]))
        return replace(sample, catalog=table.assign(standard=table["log_m10"]))
    derived = SersicCollar(config.aperture_kpc, config.ml_gradient).derive(table)
    plain = config.aperture_kpc == 10 and not config.ml_gradient
    derived["standard"] = (derived if plain else SersicCollar().derive(table))["log_m10"]
    sample = replace(sample, catalog=derived.assign(_other(config, catalog, table, rows)))
    return sample.keep(np.isfinite(derived["gamma10"].values), "sersic_n not positive")


def with_true_collar(table: Sample, config: CollarConfig) -> Sample:
    """A simulation may give Sersic profiles, in place of the collar's mass and slope."""
    if find_column(table.catalog, "gamma10") or not find_column(table.catalog, "sersic_n"):
        return table
    names = [name for name in _SERSIC if name != "log_mstar_err"]
    given = {k: number_column(table.catalog, require_column(table.catalog, k)) for k in names}
    profiles = Sample(xr.Dataset()).assign(**given, log_mstar_err=np.zeros(len(table))).catalog
    derived = SersicCollar(config.aperture_kpc, config.ml_gradient).derive(profiles)
    return table.assign(log_m10=derived["log_m10"].values, gamma10=derived["gamma10"].values)


def _other(
    config: CollarConfig, catalog: xr.Dataset, table: xr.Dataset, rows: np.ndarray
) -> dict[str, xr.Variable]:
    """A second measurement: the user's, or else this one under another mass-to-light gradient."""
    given = {k: require_column(catalog, v) for k, v in config.other.model_dump().items() if v}
    second = table.assign(
        {k: ("galaxy", optional_column(catalog, v)[rows]) for k, v in given.items()}
    )
    if config.other.log_m10:
        return {"other_log_m10": second["log_m10"].variable}
    gradient = config.ml_gradient
    if not config.other.re_kpc:
        gradient = 0 if gradient else ILLUSTRATIVE_GRADIENT
    second = SersicCollar(config.aperture_kpc, gradient).derive(second[list(_SERSIC)])
    return {f"other_{name}": second[name].variable for name in ("log_m10", "gamma10")}
