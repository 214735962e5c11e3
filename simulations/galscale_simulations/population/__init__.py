"""A population of galaxies, evolved by mergers and then observed and fitted."""
