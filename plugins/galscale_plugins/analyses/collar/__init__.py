"""The relation between the mass and slope within 10 kpc (Liu et al. 2025)."""
