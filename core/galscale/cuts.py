"""A selection that is just a list of limits and weights."""

from galscale.interfaces import SelectionFunction
from galscale.selection import Term


class Cuts(SelectionFunction):
    """Any limits, flags and weights, applied in order."""

    def __init__(self, *terms: Term) -> None:
        self._terms = terms

    @property
    def terms(self) -> tuple[Term, ...]:
        return self._terms
