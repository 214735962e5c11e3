"""A collisionless N-body solver, in units with G = 1."""
