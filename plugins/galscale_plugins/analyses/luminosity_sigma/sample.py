"""From tables in the standard columns to the galaxies that the deconvolution fits."""

from collections.abc import Iterator, Sequence

import numpy as np
import xarray as xr

from galscale import (
    Cuts,
    Floats,
    InputError,
    LowerLimit,
    Sample,
    Term,
    UpperLimit,
    Weight,
    all_losses,
    carried_terms,
    find_column,
    numeric_sample,
    optional_column,
    require_column,
    source_of,
)
from galscale_plugins.analyses.luminosity_sigma.config import LuminositySigmaConfig
from galscale_plugins.models.deconvolution.curves import Curves, gaussian_curves
from galscale_plugins.models.deconvolution.model import check_selection
from galscale_plugins.surveys.boss import SIGMA_GRID

_DISPERSIONS = ("sigma", "sigma_e", "log_sigma_e", "sigma_lnl")
_FEWEST = 30
WIDE_GRID = np.concatenate([SIGMA_GRID[::2], [1000, 1500, 3000]])
"""For Gaussian errors, which any grid holds exactly."""
_LEAST_ERROR = 1e-4


def bands_of(config: LuminositySigmaConfig) -> tuple[list[str], Floats]:
    """The magnitudes' columns, and the matrix from them to the magnitude and colours."""
    pairs = [[band.strip() for band in colour.split("-")] for colour in config.colours]
    if any(len(pair) != 2 for pair in pairs):
        raise InputError('Setting colours: write each as two bands, as in "g-r".')
    bands = list(dict.fromkeys([config.band or "i", *(band for pair in pairs for band in pair)]))
    unit = np.eye(len(bands))
    matrix = np.array([unit[0], *(unit[bands.index(a)] - unit[bands.index(b)] for a, b in pairs)])
    if np.linalg.matrix_rank(matrix) < len(matrix):
        raise InputError("Setting colours: one of them follows from the others. Leave it out.")
    return [f"mag_{band}" for band in bands], matrix


def columns(config: LuminositySigmaConfig) -> Iterator[str]:
    yield from ("z", "weight", "sigma", "sigma_err", "sigma_lnl", "re_arcsec")
    yield from ("mag_g", "mag_i", "mag_i_model")
    yield from (name + end for name in bands_of(config)[0] for end in ("", "_err"))


def select(config: LuminositySigmaConfig, catalogs: Sequence[xr.Dataset]) -> Sample:
    """In order of redshift. Besides the model's names, it has what the report needs."""
    parts = [_one_table(config, each) for each in catalogs]
    if any(not part.catalog["grid"].equals(parts[0].catalog["grid"]) for part in parts):
        raise InputError("The tables' curves are on different grids. Fit them one at a time.")
    data = parts[0].catalog
    if len(parts) > 1:
        tables = [part.catalog.drop_vars("id", errors="ignore") for part in parts]
        data = xr.concat(tables, "galaxy", data_vars="all")
    left_out = all_losses(part.left_out for part in parts)
    if (count := data.sizes["galaxy"]) < _FEWEST:
        reasons = "".join(f"; {lost:,} {reason}" for reason, lost in left_out.items())
        raise InputError(f"A fit needs {_FEWEST} galaxies, and {count} are usable{reasons}.")
    data = data.isel(galaxy=np.argsort(data["z"].values, kind="stable")).drop_attrs()
    return Sample(data, left_out, notes=tuple(note for part in parts for note in part.notes))


def _one_table(config: LuminositySigmaConfig, catalog: xr.Dataset) -> Sample:
    check_selection(Cuts(*carried_terms(catalog)), _DISPERSIONS)
    bands, matrix = bands_of(config)
    z, *names = (require_column(catalog, n) for n in ["z", *bands, *(f"{b}_err" for b in bands)])
    weight = find_column(catalog, "weight")
    sample = numeric_sample(catalog, [z, *names, *filter(None, [weight])])
    low, high = config.z_range or (0, 20)
    cuts: list[Term] = [
        LowerLimit(z, low),
        UpperLimit(z, high),
        *(LowerLimit(n, 0) for n in names[len(bands) :]),
    ]
    sample = Cuts(*cuts, *([Weight(weight)] if weight else [])).apply(sample)
    rows = sample.catalog["row"].values - 1
    curves, sigma, error, notes = _dispersions(config, catalog, rows)
    magnitudes, errors = np.split(np.column_stack([sample.catalog[n] for n in names]), 2, axis=1)
    _check_magnitudes(config, catalog, magnitudes[:, 0], sample.catalog[z].values)
    scaled = matrix * np.maximum(errors, _LEAST_ERROR)[:, None]
    blue_band, red_band, model_band = (
        optional_column(catalog, name)[rows] for name in ("mag_g", "mag_i", "mag_i_model")
    )
    colour = blue_band - np.where(np.isnan(model_band), red_band, model_band)
    data = xr.Dataset(
        {
            "z": sample.catalog[z].variable,
            "photometry": (("galaxy", "axis"), magnitudes @ matrix.T),
            "covariance": (("galaxy", "axis", "other_axis"), scaled @ scaled.swapaxes(1, 2)),
            "curve": curves,
            "weight": sample.catalog[weight].variable if weight else ("galaxy", np.ones(len(rows))),
            "sigma": ("galaxy", sigma),
            "sigma_err": ("galaxy", error),
            "re_arcsec": ("galaxy", optional_column(catalog, "re_arcsec")[rows]),
            "g_minus_i": ("galaxy", colour if config.population == "cmass" else colour * np.nan),
        },
        sample.catalog.coords,
    )
    usable = np.isfinite(curves.values[:, 0])
    return Sample(data, sample.left_out, notes=notes).keep(
        usable, "no curve, nor sigma with an error"
    )


def _check_magnitudes(
    config: LuminositySigmaConfig, catalog: xr.Dataset, magnitude: Floats, z: Floats
) -> None:
    for name, component in config.component.items() if len(z) else ():
        assert component.m_star is not None
        m_star = component.m_star[0] + component.m_star[1] * (z - config.z_ref)
        if abs(gap := np.median(magnitude - m_star)) > 4:
            raise InputError(
                f"{source_of(catalog)}: mag_{config.band} is typically {abs(gap):.3g} from the "
                f"m_star of {name}. Both must be apparent magnitudes, with m_star at z_ref = "
                f"{config.z_ref:g}."
            )
        if (wild := (magnitude < m_star - 7) | (magnitude > np.median(magnitude) + 4)).any():
            raise InputError(
                f"{source_of(catalog)}: mag_{config.band} = {magnitude[wild][0]:g} is far from "
                "the rest of the sample. Correct that value, or leave it blank."
            )


def _dispersions(
    config: LuminositySigmaConfig, catalog: xr.Dataset, rows: np.ndarray
) -> tuple[xr.DataArray, Floats, Floats, tuple[str, ...]]:
    """Curves, which are NaN where there is no measurement; best fits and errors; and notes."""
    sigma, error = (optional_column(catalog, name)[rows] for name in ("sigma", "sigma_err"))
    measured = (sigma + 4 * error >= 0) & (error > 0)
    if measured.any() and not 20 < (typical := np.median(sigma[measured])) < 1000:
        raise InputError(
            f"{source_of(catalog)}: sigma is typically {typical:.3g}. Give it in km/s."
        )
    if measured.any() and (typical := np.median(error[measured])) < 0.5:
        raise InputError(
            f"{source_of(catalog)}: sigma_err is typically {typical:.2g}, not in km/s."
        )
    if config.population == "cmass":  # the pipeline's ceiling marks a failure
        measured &= sigma != SIGMA_GRID[-1]
    notes: tuple[str, ...] = ()
    if name := find_column(catalog, "sigma_lnl"):
        grid, notes = _grid(config, catalog, name)
        curves = _tidied(catalog[name].values.astype(np.float32)[rows], catalog)
    else:
        require_column(catalog, "sigma"), require_column(catalog, "sigma_err")
        grid = WIDE_GRID
        curves = np.full((len(rows), len(grid)), np.nan, np.float32)
    lacking = np.isnan(curves[:, 0]) & measured
    curves[lacking] = gaussian_curves(sigma[lacking], error[lacking], grid)
    if (rest := ~measured & ~np.isnan(curves[:, 0])).any():
        found = Curves.of(grid, curves[rest], log=True)
        sigma[rest], error[rest] = found.best, found.error
    return xr.DataArray(curves, {"grid": grid}, ("galaxy", "grid")), sigma, error, notes


def _grid(
    config: LuminositySigmaConfig, catalog: xr.Dataset, name: str
) -> tuple[Floats, tuple[str, ...]]:
    column, notes = catalog[name], list[str]()
    if column.ndim != 2 or column.shape[1] < 4 or column.dtype.kind not in "fi":
        raise InputError(f"{source_of(catalog)}: {name} must hold 4 or more numbers a galaxy.")
    count = column.shape[1]
    if config.sigma_grid:
        given = config.sigma_grid
        grid = np.linspace(given[0], given[1], count) if len(given) == 2 else np.array(given)
    elif column.dims[1] in catalog.coords:
        grid = catalog[column.dims[1]].values
    elif count == len(SIGMA_GRID):
        grid, notes = SIGMA_GRID, [f"{name} was taken to be on BOSS's grid, 0 to 850 km/s."]
    else:
        raise InputError(
            f"{source_of(catalog)}: give the km/s of {name} as the setting sigma_grid."
        )
    if len(grid) != count or grid[0] < 0 or grid[-1] < 20 or (np.diff(grid) <= 0).any():
        raise InputError(
            f"The grid of {name} needs {count} rising values in km/s, from 0 or above."
        )
    return grid.astype(float), tuple(notes)


def _tidied(curves: Floats, catalog: xr.Dataset) -> Floats:
    """With peaks at 0, a floor for minus infinity, and NaN throughout if flat or incomplete."""
    linear = not (curves < 0).any() and 2 * (curves[:, -1] < 1e-3).sum() > len(curves)  # L itself
    with np.errstate(invalid="ignore"):
        curves -= curves.max(axis=1, keepdims=True)
    lowest = curves.min(axis=1)
    for row in np.flatnonzero(np.isneginf(lowest)):
        curves[row] = np.maximum(
            curves[row], curves[row][np.isfinite(curves[row])].min(initial=-50)
        )
    curves[~(lowest < 0)] = np.nan
    known = curves[np.flatnonzero(lowest < 0)[:5000]]
    ends = (0, curves.shape[1] - 1)
    if len(known) and (linear or np.median(known.argmax(axis=1)) in ends):
        raise InputError(
            f"{source_of(catalog)}: sigma_lnl does not look like ln L, which is -chi2 / 2."
        )
    return np.asarray(curves)
