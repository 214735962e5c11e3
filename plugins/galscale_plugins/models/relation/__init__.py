"""A relation with intrinsic scatter, errors on every axis, and selection."""
