"""The CMASS sample, as Montero-Dorta et al. (2016) describe it."""

from typing import Any

Z_REF = 0.55
SETTINGS: dict[str, Any] = {
    "band": "i",
    "z_range": (0.4, 0.7),
    "fibre_radius": 1.0,
    "aperture_factor": 0.98,
    "filter": "sdss_i0",
    "fading": 1.18,
    "size_a": (1.47 * Z_REF - 0.61, 1.47),  # eq. 28
    "size_b": (-0.57 * Z_REF - 0.08, -0.57),  # eq. 29
}
COMPONENTS: dict[str, dict[str, Any]] = {
    "rs": {"m_star": (20.370, 4.425)},  # eq. 3
    "bc": {"m_star": (20.730, 4.011), "fraction": (0.381, 0.890)},  # eqs. 4 and 5
}
SIZE_B_ERROR = 0.02
RED_CUT = 2.35
"""In g - i."""
MEASURED_RANGE = (0.52, 0.65)
"""Of the luminosity functions."""
QUOTED_RANGE = (0.5, 0.7)
"""The redshifts over which the paper quotes means and trends."""
OMEGA_M, H0 = 0.274, 70
