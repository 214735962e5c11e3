"""The user's table of cut-outs."""

import hashlib
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
import xarray as xr

import galscale
from galscale import Floats, InputError, find_column, optional_column, require_column, source_of
from galscale_plugins.observables.sizes import kpc_per_arcsec
from galscale_plugins.photometry.config import PhotometryConfig
from galscale_plugins.photometry.cutouts import NOISE_KINDS, Listing, is_number
from galscale_plugins.photometry.galaxy import Target

_TEXT = ("id", "band", "image", "psf", "mask", *NOISE_KINDS)


@dataclass(frozen=True)
class Listed:
    table: xr.Dataset
    rows: dict[str, list[int]]
    """Each galaxy's, with that of the main band first."""
    listings: list[Listing]
    band: str

    @classmethod
    def read(cls, source: Any, config: PhotometryConfig) -> Self:
        table = galscale.read_catalog(source, text=[*_TEXT, "*"])
        if not table.sizes.get("galaxy"):
            raise InputError(f"{source_of(table)}: the table has no rows of data.")
        folder = Path(source_of(table)).parent
        ids, listings = _text(table, require_column(table, "id")), _listings(table, folder, config)
        bands = list(dict.fromkeys(each.band for each in listings))
        if (band := config.band or bands[0]) not in bands:
            raise InputError(f"No row has the band {band!r}. {galscale.suggestion(band, bands)}")
        rows: dict[str, list[int]] = {}
        for row, (name, listing) in enumerate(zip(ids, listings, strict=True)):
            where, own = f"{source_of(table)}, row {row + 1}", rows.setdefault(name, [])
            if not (name and re.fullmatch(r"\w+", listing.band, re.ASCII)):
                raise InputError(f"{where} needs an id, and a band of letters and digits.")
            if any(listings[each].band == listing.band for each in own):
                raise InputError(
                    f"{where} repeats the id {name!r}. Several bands need a column `band`, with "
                    "one row for each."
                )
            own.insert(0 if listing.band == band else len(own), row)
        return cls(table, rows, listings, band)

    def numbers(self, name: str) -> Floats:
        """For each galaxy, from the first of its rows that has one."""
        values = optional_column(self.table, name)
        return np.array(
            [values[own][np.isfinite(values[own]).argmax()] for own in self.rows.values()]
        )

    def targets(self, plots: Path | None) -> list[Target]:
        scales = kpc_per_arcsec(self.numbers("z")).tolist()
        return [
            Target([self.listings[row] for row in own], scale, name, plots and plots / _file(name))
            for (name, own), scale in zip(self.rows.items(), scales, strict=True)
        ]


def _file(name: str) -> str:
    plain = re.sub(r"[^\w+.-]|^\.", "_", name, flags=re.ASCII)[:100]
    mark = "" if plain == name else f"-{hashlib.sha256(name.encode()).hexdigest()[:6]}"
    return f"{plain}{mark}.png"


def _text(table: xr.Dataset, name: str) -> list[str]:
    if not (found := find_column(table, name)):
        return [""] * table.sizes["galaxy"]
    values = (str(each).strip() for each in table[found].values)
    return ["" if each in ("nan", "None", "--", "-") else each for each in values]


def _listings(table: xr.Dataset, folder: Path, config: PhotometryConfig) -> list[Listing]:
    """File names are relative to the table."""
    kinds = [name for name in NOISE_KINDS if find_column(table, name)]
    if not kinds:
        raise InputError(
            f"{source_of(table)} needs a column noise (the sd of each pixel), variance, or weight "
            "(1 / variance): a file, or one number."
        )
    names = (require_column(table, "image"), require_column(table, "psf"), "mask", *kinds)
    files = [
        [
            each
            if not each or is_number(each)
            else str((folder / Path(each).expanduser()).absolute())
            for each in _text(table, name)
        ]
        for name in names
    ]
    numbers = []
    for name in ("pixel_scale", "zero_point", "saturation", "x", "y"):
        default = getattr(config, name, None)
        if (
            default is None
            and name in ("pixel_scale", "zero_point")
            and not find_column(table, name)
        ):
            raise InputError(f"{source_of(table)} has no {name}. Add it, or --set {name}=N.")
        values = optional_column(table, name)
        numbers.append(np.where(np.isnan(values), np.nan if default is None else default, values))
    bands = (
        _text(table, "band") if find_column(table, "band") else [config.band or "r"] * len(files[0])
    )
    return [
        Listing(
            band,
            image,
            psf,
            mask,
            *max(zip(kinds, maps, strict=True), key=lambda pair: bool(pair[1])),
            *rest,
        )
        for band, (image, psf, mask, *maps), rest in zip(
            bands, zip(*files, strict=True), np.transpose(numbers).tolist(), strict=True
        )
    ]
