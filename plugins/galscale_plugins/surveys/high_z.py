"""Quiescent galaxies at 0.8 < z < 2.5, from the tables of several papers."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import xarray as xr
from pydantic import Field

from galscale import (
    Cuts,
    Flag,
    InputError,
    Layout,
    LowerLimit,
    Sample,
    SelectionFunction,
    Survey,
    SurveyConfig,
    mapped_columns,
    pairs_on_sky,
    read_layouts,
    stacked,
)
from galscale_plugins.observables.aperture import with_sigma_e
from galscale_plugins.observables.sizes import with_sizes

_BELLI_2017_SIGMA = "sigma_re sigma+- sigma_re_unc"
_POSITION = {"ra": "R.A.", "dec": "Decl.", "sersic_n": "n", "axis_ratio": "q"}
# In order of precedence: of two entries for one galaxy, the earlier is kept.
_LAYOUTS = (
    Layout(
        "B17",
        {"id": "ID", "z": "zspec", "sigma": _BELLI_2017_SIGMA, "log_mstar": "lmass"},
        {
            **_POSITION,
            "sigma_err": f"{_BELLI_2017_SIGMA}_err",
            "re_major_kpc": "r_maj r_maj+- r_maj_unc",
        },
    ),
    Layout(
        "B14",
        {"id": "Object ID", "z": "z", "sigma": "sigma_e", "log_mstar": "log M_*/M_sun"},
        {
            **_POSITION,
            "sigma_err": "sigma_e_err",
            "log_mstar_err": "log M_*/M_sun_err",
            "re_kpc": "R_e",
        },
    ),
    Layout(
        "vdS13",
        {"id": "ID", "z": "zsp", "sigma": "sigma", "log_mstar": "logM*"},
        {
            **_POSITION,
            "ra": "_RA",
            "dec": "_DE",
            "reference": "Ref",
            "sigma_err_hi": "E_sigma",
            "sigma_err_lo": "e_sigma",
            "re_kpc": "re",
        },
        text=("id", "reference"),
    ),
)
_KPC_KM2_PER_S2_PER_MSUN = 4.301e-6
_IMPLAUSIBLE_DEX = 0.8


class HighZConfig(SurveyConfig):
    log_mstar_min: float = Field(10.5, description="The lower limit on the observed mass.")
    log_mstar_err: float = Field(0.1, ge=0, description="Assumed where a table gives no errors.")
    radius: float = Field(1.5, gt=0, description="Entries this close, in arcsec, are one galaxy.")


class HighZ(Survey[HighZConfig]):
    """Belli et al. 2014 and 2017, van de Sande et al. 2013, and further tables by column map."""

    config_type = HighZConfig
    citations = ("Belli et al. 2014", "Belli et al. 2017", "van de Sande et al. 2013")
    maps_own_columns = True

    def read(self, files: Sequence[Path]) -> Sample:
        tables = read_layouts(files, _LAYOUTS, self.config, otherwise=self._further_table)
        order = [layout.name for layout in _LAYOUTS]
        names = sorted(tables, key=lambda name: order.index(name) if name in order else len(order))
        return Sample(stacked([self._standard(name, tables[name]) for name in names]))

    def _further_table(self, path: Path) -> xr.Dataset:
        table = mapped_columns(path, self.config)
        table = table.rename(
            {
                name: str(name).replace("sigma_e", "sigma", 1)
                for name in table
                if re.match("sigma_e(_|$)", str(name))
            }
        )
        for name in (
            "z",
            "log_mstar",
            "sigma",
            "sigma_err_lo" if "sigma_err_hi" in table else "sigma_err",
        ):
            if name not in table:
                raise InputError(
                    f"{path} is none of the tables that high-z knows, and has no column {name}. "
                    f"Check the survey, or map it with --set columns.{name}=NAME."
                )
        return table

    def _standard(self, paper: str, table: xr.Dataset) -> xr.Dataset:
        size = table.sizes["galaxy"]
        labels = table["id"].values if "id" in table else np.arange(1, size + 1).astype(str)
        labels = np.char.partition(labels, "^")[:, 0]  # a footnote mark
        if "reference" in table:  # whose ids repeat between the papers that it collects
            labels = table["reference"].values + "-" + labels
        blank = xr.DataArray(np.full(size, np.nan), dims="galaxy")
        errors = {
            key: table.get(key, table.get("sigma_err", blank))
            for key in ("sigma_err_lo", "sigma_err_hi")
        }
        columns = {
            **{name: table.get(name, blank) for name in ("ra", "dec")},
            **{name: abs(each) for name, each in errors.items()},
            "id": ("galaxy", f"{paper}-" + labels),
            "paper": ("galaxy", np.full(size, paper)),
            "log_mstar_err": table.get("log_mstar_err", blank).fillna(self.config.log_mstar_err),
        }
        table = table.assign(columns).drop_vars(["sigma_err", "reference"], errors="ignore")
        return with_sizes(table).drop_vars("re_major_kpc", errors="ignore")

    def derive(self, sample: Sample) -> Sample:
        # These dispersions are already those within the half-light radius.
        catalog = with_sigma_e(sample.catalog, 1)
        ids, measured = catalog["id"].values, np.isfinite(catalog["sigma"].values)
        original = np.arange(len(ids))
        for row, other in sorted(
            zip(*pairs_on_sky(catalog, catalog, self.config.radius), strict=True)
        ):
            if other < original[row] and measured[row] and measured[other]:
                original[row] = original[other]
        repeats = np.flatnonzero(original != np.arange(len(ids)))
        sample = replace(sample, catalog=catalog).assign(
            repeat=np.isin(range(len(ids)), repeats) * 1
        )
        if len(repeats):
            order = ", ".join(dict.fromkeys(catalog["paper"].values))
            listed = "; ".join(f"{ids[row]} = {ids[original[row]]}" for row in repeats)
            sample = sample.noted(f"Repeats, each giving way in the order {order}: {listed}.")
        if unplaced := int(np.isnan(catalog["ra"].values).sum()):
            sample = sample.noted(f"{unplaced} galaxies have no position, so may be repeats.")
        return sample

    def selection(self) -> SelectionFunction:
        return Cuts(
            Flag("sigma", "known"),
            Flag("repeat", "==", (0,)),
            LowerLimit("log_mstar", self.config.log_mstar_min),
        )

    def finish(self, sample: Sample) -> Sample:
        catalog = sample.catalog
        if "re_kpc" not in catalog:
            return sample
        dynamical = 5 * catalog["sigma"] ** 2 * catalog["re_kpc"] / _KPC_KM2_PER_S2_PER_MSUN
        odd = catalog["id"].values[catalog["log_mstar"] > np.log10(dynamical) + _IMPLAUSIBLE_DEX]
        note = "Stellar mass far above the dynamical mass, perhaps a misprint, but kept:"
        return sample.noted(f"{note} {', '.join(odd)}.") if len(odd) else sample

    def native(self, mock: xr.Dataset, rng: np.random.Generator) -> dict[str, xr.Dataset]:
        size = mock.sizes["galaxy"]
        fields = {name: mock[name] for name in ("z", "log_mstar", "log_mstar_err", "re_kpc")}
        fields |= {f"sigma{end}": mock[f"sigma_e{end}"] for end in ("", "_err")}
        sky = {"ra": 360 * np.arange(size) / size, "dec": rng.uniform(-60, 60, size)}
        return {"belli2014.csv": _LAYOUTS[1].table(id=np.arange(1, size + 1), **fields, **sky)}
