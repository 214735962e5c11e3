"""The analysis behind `galscale fit`: one scaling relation from one table."""
