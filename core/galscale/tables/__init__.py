"""Catalogues in and out of files."""
