"""The evolution of the stellar mass-velocity dispersion relation (Cannarozzo et al. 2020)."""
