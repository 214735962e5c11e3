"""One module per survey. No survey imports another."""
