"""Analyses, each with its config, mock and figures."""
