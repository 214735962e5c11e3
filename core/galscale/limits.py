"""How large an input may be."""

from galscale.errors import InputError

MOST_GALAXIES = 20_000_000
"""In a catalogue that is fitted, or a mock."""


def require_memory(needed: float, what: str, remedy: str) -> None:
    """Refuse, before it starts, a job that needs more bytes than the machine has."""
    if needed < 1e9:
        return
    import psutil

    if needed > (total := psutil.virtual_memory().total):
        raise InputError(
            f"{what} would need about {needed / 1e9:,.0f} GB of memory, and this machine has "
            f"{total / 1e9:,.0f} GB. {remedy}."
        )
