"""The response library: what each kind of merger does to a galaxy's projected profile."""
