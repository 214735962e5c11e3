"""Photometric deconvolution of a spectroscopic observable (Montero-Dorta et al. 2016)."""
