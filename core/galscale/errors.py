"""The errors that a user is meant to read."""

from collections.abc import Iterable
from difflib import get_close_matches


class GalscaleError(Exception):
    """A failure with a complete message; the command line shows it without a traceback."""


class InputError(GalscaleError, ValueError):
    """A file, row, key or option is unusable. The message names it, and the remedy."""


class LikelihoodError(GalscaleError, ArithmeticError):
    """A model returned NaN. The message names the galaxy and the parameters."""


def suggestion(name: str, known: Iterable[str]) -> str:
    """A sentence that offers the nearest known names, or lists them if none is near."""
    names = list(known)
    folded = {each.casefold(): each for each in names}
    near = get_close_matches(name.casefold(), folded, n=3, cutoff=0.6)
    if near:
        return f"Did you mean {' or '.join(repr(folded[each]) for each in near)}?"
    more = f" and {len(names) - 30} more" if len(names) > 30 else ""
    return f"Available: {', '.join(names[:30]) or 'none'}{more}."
