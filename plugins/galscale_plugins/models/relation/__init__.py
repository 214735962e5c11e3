"""A straight line with intrinsic scatter, errors on both axes and limits on observed x."""
