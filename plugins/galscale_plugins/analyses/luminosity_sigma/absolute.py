"""From apparent to absolute magnitudes, in the band as it is seen at `z_ref`: eq. 32."""

import math
import re
from pathlib import Path

import numpy as np

from galscale import Floats, InputError, numeric_sample, read_catalog, require_column, suggestion
from galscale_plugins.analyses.luminosity_sigma import cmass
from galscale_plugins.analyses.luminosity_sigma.config import LuminositySigmaConfig

_PASSIVE = 3
"""Of kcorrect's five templates, the one with no recent star formation."""


def distance_modulus(z: Floats) -> Floats:
    from astropy.cosmology import FlatLambdaCDM  # slow to import

    return np.asarray(FlatLambdaCDM(H0=cmass.H0, Om0=cmass.OMEGA_M).distmod(z).value)


def k_correction(z: Floats, config: LuminositySigmaConfig) -> Floats | None:
    """None if there is neither a table nor a filter."""
    if file := config.k_correction.get("file"):
        return _from_table(z, file)
    return _from_template(z, config.filter, config.z_ref) if config.filter else None


def _from_table(z: Floats, file: str) -> Floats:
    table = read_catalog(file, ["z", "k"])
    names = [require_column(table, name) for name in "zk"]
    known_z, known_k = (
        numeric_sample(table, names).catalog.sortby(names[0])[names].to_array().values
    )
    if len(known_z) < 2 or z.min() < known_z[0] or z.max() > known_z[-1]:
        raise InputError(f"{file} must cover z = {z.min():.3f} to {z.max():.3f}.")
    return np.asarray(np.interp(z, known_z, known_k))


def _from_template(z: Floats, band: str, z_ref: float) -> Floats:
    import kcorrect  # slow to import
    from kcorrect.response import ResponseDict, all_responses
    from kcorrect.template import SED

    if band not in (known := all_responses()):
        usual = [name for name in known if not re.fullmatch(r"sdss_.[1-6]", name)]  # single CCDs
        raise InputError(f"Setting filter: kcorrect has no {band!r}. {suggestion(band, usual)}")
    spectra = SED(str(Path(kcorrect.KCORRECT_DIR, "data/templates/kcorrect-default-v4.fits")))
    (responses := ResponseDict()).load_response(band)

    def flux(redshift: float) -> float:
        spectra.set_redshift(redshift=redshift)
        return float(responses[band].project(sed=spectra)[_PASSIVE])

    dimming = np.array([flux(each) for each in z]) / flux(z_ref)
    return np.asarray(-2.5 * (np.log10(dimming) + math.log10(1 + z_ref)))
