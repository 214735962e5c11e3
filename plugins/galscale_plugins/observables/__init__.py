"""Columns derived from other columns."""
