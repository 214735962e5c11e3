"""Samplers, and the numerical pieces that they share."""
