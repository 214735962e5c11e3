"""Reports, drawn from a stored result alone."""
