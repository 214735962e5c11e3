"""The papers that the built-in components ask to have cited."""

CANNAROZZO = (
    'Cannarozzo, Sonnenfeld & Nipoti 2020, "The cosmic evolution of the stellar mass-velocity '
    'dispersion relation of early-type galaxies", arXiv:1910.06987'
)
MONTERO_DORTA = (
    'Montero-Dorta et al. 2016, "A Steep Slope and Small Scatter for the High-Mass End of the '
    'L-sigma Relation at z ~ 0.55"'
)
LIU = "Liu et al. 2025"
EMCEE = "Foreman-Mackey, Hogg, Lang & Goodman 2013, PASP 125, 306, doi:10.1086/670067"
NAUTILUS = "Lange 2023, MNRAS 525, 3181"
PSIS = 'Vehtari et al. 2024, "Pareto Smoothed Importance Sampling", JMLR 25(72), arXiv:1507.02646'
