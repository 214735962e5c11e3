"""What every reader gives."""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from galscale import Floats, InputError

_MOST_OTHERS = 200_000
_FEWEST_STARS = 100
_LIGHT, _STARS = ("2", "3"), ("4", "star", "stars", "bulge", "disc", "disk")


@dataclass(frozen=True)
class Particles:
    positions: Floats
    velocities: Floats
    """With no rows if they are unknown."""
    masses: Floats

    @classmethod
    def of(cls, positions: Any, velocities: Any = None, masses: Any = 1.0) -> Self:
        known = velocities is not None and np.asarray(velocities)[:1000].any()
        return cls(
            np.ascontiguousarray(positions, float),
            np.ascontiguousarray(velocities, float) if known else np.empty((0, 3)),
            np.ascontiguousarray(
                masses if np.ndim(masses) else np.full(len(positions), masses), float
            ),
        )

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        if len(parts) == 1:
            return parts[0]
        parts = [cls.of(np.empty((0, 3))), *parts]
        return cls(*(np.concatenate([vars(p)[name] for p in parts]) for name in vars(parts[0])))

    def __len__(self) -> int:
        return len(self.masses)

    def __getitem__(self, rows: Any) -> Self:
        velocities = self.velocities[rows] if len(self.velocities) else self.velocities
        return type(self)(self.positions[rows], velocities, self.masses[rows])

    def thinned(self, most: int) -> Self:
        """At most that many, with the same total mass."""
        if len(self) <= most:
            return self
        some = self[self.some_rows(most)]
        return type(self)(some.positions, some.velocities, some.masses * len(self) / most)

    def some_rows(self, most: int) -> np.ndarray:
        """At an irregular stride, since particles may be laid out in a regular pattern."""
        steps = np.arange(min(most, len(self)))
        return np.asarray(((steps + steps * math.e % 1) * len(self) / len(steps)).astype(int))


class Units(NamedTuple):
    """The physical size of a snapshot's units, where it is known."""

    kpc: float | None = None
    msun: float | None = None
    kms: float | None = None


@dataclass(frozen=True)
class Snapshot:
    name: str
    stars: Particles
    others: Particles
    """All else that gravitates, thinned."""
    star_types: tuple[str, ...]
    units: Units

    @classmethod
    def of(
        cls, name: str, types: Mapping[str, Particles], units: Units, stars: Collection[str] = ()
    ) -> Self:
        types = {key: each for key, each in types.items() if len(each)}
        chosen = tuple(stars) or _star_types(types)
        held = ", ".join(f"{len(each):,} of type {key}" for key, each in types.items()) or "nothing"
        if not chosen or not set(chosen) <= types.keys():
            raise InputError(
                f"{name} has no stars{' of those types' * bool(stars)}: it holds {held}. "
                "Name the types to measure with --stars."
            )
        found = Particles.joined([types[key] for key in chosen])
        if len(found) < _FEWEST_STARS:
            raise InputError(f"{name} has too few stars to measure: it holds {held}.")
        if not np.isfinite([each.sum() for each in vars(found).values()]).all():
            raise InputError(f"{name}: some stars have a blank position, velocity or mass.")
        if found.masses.min() < 0 or not found.masses.max():
            raise InputError(f"{name}: the stars' masses are not positive.")
        rest = [each.thinned(_MOST_OTHERS) for key, each in types.items() if key not in chosen]
        still = [Particles.of(each.positions, None, each.masses) for each in rest]
        return cls(name, found, Particles.joined(still), chosen, units)


def _star_types(types: Mapping[str, Particles]) -> tuple[str, ...]:
    """Gadget's types 2 and 3 are disc and bulge, except where they are a zoom's heavy boundary."""
    named = [key for key in _STARS if key in types]
    heaviest = types["1"].masses.mean() if named and "1" in types else math.inf
    light = [key for key in _LIGHT if key in types and types[key].masses.mean() <= heaviest]
    return (*light, *named)
