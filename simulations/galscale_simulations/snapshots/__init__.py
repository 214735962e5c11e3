"""Reading N-body snapshots, and measuring the galaxies in them."""
