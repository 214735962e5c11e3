"""The command line, and the pieces from which a plugin builds a command of its own."""

from galscale.cli.app import main
from galscale.cli.options import (
    NOT_CONVERGED,
    Jobs,
    NoReport,
    Out,
    Overwrite,
    Resume,
    Scheduler,
    Seed,
    Set,
    option,
    out_directory,
    settings_from,
    show,
)

__all__ = [
    "NOT_CONVERGED",
    "Jobs",
    "NoReport",
    "Out",
    "Overwrite",
    "Resume",
    "Scheduler",
    "Seed",
    "Set",
    "main",
    "option",
    "out_directory",
    "settings_from",
    "show",
]
