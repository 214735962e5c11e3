"""What is known of a sample beforehand: CMASS's description, or the user's."""

from collections.abc import Sequence

import numpy as np
import xarray as xr

from galscale import Flag, InputError, carried_terms, find_column, optional_column, text_column
from galscale_plugins.analyses.luminosity_sigma import cmass
from galscale_plugins.analyses.luminosity_sigma.config import ComponentConfig, LuminositySigmaConfig
from galscale_plugins.models.deconvolution.components import Component, Linear


def _is_cmass(catalog: xr.Dataset) -> bool:
    if not (column := find_column(catalog, "survey")):
        return False
    targets = [t for t in carried_terms(catalog) if isinstance(t, Flag) and t.column == "target"]
    boss = np.isin(text_column(catalog, column), ["boss", "mock-boss"]).all()
    return bool(boss) and all(term.values == (2,) for term in targets)


def completed(
    config: LuminositySigmaConfig, catalogs: Sequence[xr.Dataset]
) -> LuminositySigmaConfig:
    """The settings, with CMASS's values wherever they apply and the user gave none."""
    population = config.population or ("cmass" if all(map(_is_cmass, catalogs)) else "own")
    if population == "own":
        if not config.component:
            raise InputError(
                "This table is not from the boss survey, so its populations are unknown. If it is "
                "CMASS, add --set population=cmass. If not, state `band`, `fibre_radius` and each "
                "[component.NAME] with its m_star; see `galscale init luminosity-sigma`."
            )
        return config.model_copy(update={"population": "own", **_centred(config, catalogs)})
    for name, value in (("band", "i"), ("z_ref", cmass.Z_REF), ("mag_pivot", 19)):
        if getattr(config, name) not in (None, value):
            raise InputError(
                f"CMASS is described for {name} = {value}. Leave out {name}, or set population = "
                '"own" and state the components.'
            )
    for name in (each for each in config.component if each not in cmass.COMPONENTS):
        raise InputError(
            f"CMASS has the components rs and bc, and no {name}. For others, set population = "
            '"own" and state them all.'
        )
    unset = {k: v for k, v in cmass.SETTINGS.items() if getattr(config, k) is None}
    given = {name: each.model_dump(exclude_unset=True) for name, each in config.component.items()}
    components = {
        name: ComponentConfig(**cmass.COMPONENTS[name] | given.get(name, {}))
        for name in cmass.COMPONENTS
    }
    return config.model_copy(update={**unset, "population": "cmass", "component": components})


def _centred(config: LuminositySigmaConfig, catalogs: Sequence[xr.Dataset]) -> dict[str, object]:
    """The band, and any pivots that were not set, for a sample that is not CMASS."""
    found: dict[str, object] = {"band": config.band or "i"}
    changing = any(c.m_star and c.m_star[1] for c in config.component.values())
    if changing and "z_ref" not in config.model_fields_set:
        raise InputError("m_star changes with redshift, so give z_ref, where its value holds.")
    for name, column, places in (("z_ref", "z", 2), ("mag_pivot", f"mag_{found['band']}", 1)):
        values = np.concatenate([optional_column(each, column) for each in catalogs])
        if name not in config.model_fields_set and len(values := values[values > 0]):
            found[name] = round(float(np.median(values)), places)
    return found


def components_of(config: LuminositySigmaConfig) -> dict[str, Component]:
    found = {name: _component(name, each, config) for name, each in config.component.items()}
    first, *others = config.component.values()
    fractions = [each.fraction[0] for each in others if each.fraction]
    if first.fraction or min(fractions, default=1) <= 0 or sum(fractions) >= 1:
        raise InputError(
            "component: give fractions above 0, and only after the first component, which is the "
            "red sequence and has the rest."
        )
    return found


def _component(name: str, given: ComponentConfig, config: LuminositySigmaConfig) -> Component:
    count = len(config.colours)
    if given.m_star is None:
        raise InputError(f"component.{name} needs m_star, its characteristic apparent magnitude.")
    if len(given.colours) != count or len(given.colour_slopes or given.colours) != count:
        raise InputError(
            f"component.{name}: give one of its colours, and of any colour_slopes, for each of "
            f"the {count} in the setting `colours`."
        )
    covariance = None
    if rows := given.colour_covariance:
        square = [len(rows), *map(len, rows)] == [count] * (count + 1)
        covariance = np.array(rows if square else [[-1.0]])
        if (covariance != covariance.T).any() or np.linalg.eigvalsh(covariance)[0] < 0:
            raise InputError(
                f"component.{name}.colour_covariance is not a covariance matrix of {count} colours."
            )
    return Component(
        Linear(*given.m_star),
        given.alpha,
        None if config.fit_fractions or not given.fraction else Linear(*given.fraction),
        tuple(Linear(*each) for each in given.colours),
        given.colour_slopes,
        covariance,
    )
