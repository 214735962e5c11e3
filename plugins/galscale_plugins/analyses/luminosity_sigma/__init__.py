"""The luminosity-velocity dispersion relation of a red sequence (Montero-Dorta et al. 2016)."""
