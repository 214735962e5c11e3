"""What a merger does to the collar: section 4.1 of Liu et al. (2025)."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from galscale import Floats, InputError
from galscale_simulations.mergers.config import MeasureConfig
from galscale_simulations.snapshots.binding import Galaxy, main_galaxy
from galscale_simulations.snapshots.particles import Units
from galscale_simulations.snapshots.profiles import (
    Profile,
    even_directions,
    jackknife_error,
    on_the_sky,
)
from galscale_simulations.snapshots.read import read_snapshot

G_KPC = 4.30091e-6
"""In kpc (km/s)^2 per solar mass."""
_USUAL_G = (1.0, G_KPC * 1e10, G_KPC)
_LEAST_GROWTH = 0.005
"""In dex. Derivatives by the mass mean nothing below it."""
FEWEST_INSIDE = 20
_GAMMA_DRIFT, _SIZE_DRIFT = 0.02, 0.05
IMAGE_REACH, _PIXELS = 4, 80
"""In half-mass radii."""


@dataclass(frozen=True)
class Seen:
    """A snapshot's main galaxy from each direction, without its particles."""

    profiles: Sequence[Profile]
    units: Units
    gravity: float | None
    facts: Mapping[str, Any]
    images: Floats
    """From the first direction: as it is, and circularised."""

    @classmethod
    def of(cls, source: Any, config: MeasureConfig) -> Self:
        galaxy = main_galaxy(snapshot := read_snapshot(source, config.stars))
        directions = even_directions(config.views) if config.views else [config.line_of_sight]
        profiles = [Profile.of(galaxy, np.array(each, float)) for each in directions]
        moving = bool(len(snapshot.stars.velocities))
        own = snapshot.stars.masses.sum() * (1 - galaxy.companions)
        facts = {
            "file": snapshot.name,
            "star_types": list(snapshot.star_types),
            "stars": profiles[0].count,
            "unbound": max(1 - float(profiles[0].mass[0] / own), 0) if moving else None,
            "companions": round(galaxy.companions, 4),
            "axis_ratio": float(np.mean([each.axis_ratio for each in profiles])),
        }
        return cls(profiles, snapshot.units, galaxy.gravity, facts, _images(galaxy, profiles[0]))


def _images(galaxy: Galaxy, profile: Profile) -> Floats:
    points, masses = on_the_sky(galaxy, profile.axes, 50_000)
    points = points / (IMAGE_REACH * profile.half_mass_radius[0])
    images = []
    for each in (points, profile.stretch @ points):
        x, y = np.floor((each + 1) * _PIXELS / 2).clip(-1, _PIXELS).astype(int) + 1
        counts = np.bincount(y * (_PIXELS + 2) + x, masses, (_PIXELS + 2) ** 2)
        images.append(counts.reshape(_PIXELS + 2, -1)[1:-1, 1:-1])
    return np.array(images)


def measure_run(
    sources: Mapping[str, Any], config: MeasureConfig
) -> tuple[list[dict[str, Any]], Floats]:
    """A row for each size, and images of the initial galaxy, the remnant and it circularised."""
    seen = {role: Seen.of(source, config) for role, source in sources.items()}
    silent = [each.facts["file"] for each in seen.values() if each.units.kpc is None]
    if 0 < len(silent) < len(seen) and not config.length_kpc:
        raise InputError(
            f"{silent[0]} does not state its units, but another snapshot does. If they all have "
            "the same ones, give the unit of length with --length-kpc."
        )
    rows = [_compare(seen, size, config) for size in config.re_kpc or [None]]
    return rows, np.concatenate([seen["initial"].images[:1], seen["remnant"].images])


def _compare(
    seen: Mapping[str, Seen], re_kpc: float | None, config: MeasureConfig
) -> dict[str, Any]:
    """Each snapshot's measurements, and the changes. The initial galaxy sets the scale of all."""
    first = seen["initial"]
    length, mass, speed = _scales(first, re_kpc, config)
    values = {}
    for role, each in seen.items():
        # Comoving units differ between snapshots.
        pairs = zip(each.units, first.units, strict=True)
        kpc, msun, kms = (own / base if own and base else 1 for own, base in pairs)
        values[role] = _quantities(
            each, length * kpc, (mass or 1) * msun, (speed or 1) * kms, config
        )
    for role in values.keys() - {"initial"}:
        if (
            not -0.5
            < (gain := values[role]["log_mstar"][0] - values["initial"]["log_mstar"][0])
            < 1
        ):
            raise InputError(
                f"{seen[role].facts['file']} has {10**gain:.3g} times the stellar mass of "
                f"{first.facts['file']}. Check that they share their units and types of star."
            )
    before, after = values.get("control", values["initial"]), values["remnant"]
    changes = {f"delta_{k}": after[k] - before[k] for k in ("gamma10", "log_m10", "log_mstar")}
    for name, key in (("delta_log_re", "re_kpc"), ("delta_log_sigma_e", "sigma_e")):
        if key in before and key in after:
            changes[name] = np.log10(after[key] / before[key])
    growth, slopes = changes["delta_log_mstar"], ("dgamma10_dlog_mstar", "dlog_m10_dlog_mstar")
    if growth[0] > _LEAST_GROWTH:
        changes |= {k: d / growth for k, d in zip(slopes, list(changes.values()), strict=False)}
    return {
        **{role: {**dict(_with_errors(values[role])), **seen[role].facts} for role in seen},
        **dict.fromkeys(slopes),
        **dict(_with_errors(changes)),
        "merged": not any(seen[role].facts["companions"] for role in seen if role != "initial"),
        "mass_unit": "solar masses" if mass else "code units",
        "warnings": [*_warnings(seen, growth[0]), *_drift_warning(values["initial"], before)],
        "velocity_unit": "km/s" if speed else "code units",
    }


def _warnings(seen: Mapping[str, Seen], growth: float) -> Iterator[str]:
    if growth < -0.05:
        yield f"The remnant has {1 - 10**growth:.0%} less mass than before. Check the files' order."
    for role, facts in ((role, each.facts) for role, each in seen.items()):
        if facts["companions"] and role != "initial":
            yield (
                f"NOT MERGED: {facts['file']} still holds separate galaxies. Only the main one was "
                f"measured, which leaves out {facts['companions']:.0%} of the stars."
            )
        if facts["unbound"] is None:
            yield f"{facts['file']} has no velocities, so all its stars count as bound."


def _drift_warning(initial: Mapping[str, Floats], control: Mapping[str, Floats]) -> Iterator[str]:
    slope, size = control["gamma10"] - initial["gamma10"], control["re_kpc"] / initial["re_kpc"] - 1
    limits = ((slope, _GAMMA_DRIFT), (size, _SIZE_DRIFT))
    if any(abs(drift[0]) > max(limit, 2 * jackknife_error(drift)) for drift, limit in limits):
        yield (
            f"Left alone, the galaxy of {initial['re_kpc'][0]:.3g} kpc changed by {slope[0]:+.2f} "
            f"in gamma10 and {size[0]:+.0%} in R_e. That is subtracted, but the result is only "
            "approximate. Simulate more particles."
        )


def _scales(
    first: Seen, re_kpc: float | None, config: MeasureConfig
) -> tuple[Floats, float | None, float | None]:
    """kpc, solar masses and km/s in a unit of the snapshot, after any rescaling."""
    radius, units = np.mean([each.half_mass_radius for each in first.profiles], axis=0), first.units
    if not (unit := re_kpc or config.length_kpc or units.kpc):
        raise InputError(
            f"The unit of length of {first.facts['file']} is not known. Give the galaxy's size "
            "with --re-kpc, or the unit with --length-kpc."
        )
    length = unit / radius if re_kpc else np.full(len(radius), unit)
    mass = config.mass_msun or units.msun
    if config.log_mstar:
        mass = 10**config.log_mstar / float(first.profiles[0].mass[0])
    # Rescaling keeps G M / (R v^2). A measured G that is near a usual one is taken to be that.
    gravity = first.gravity and next(
        (each for each in _USUAL_G if abs(first.gravity / each - 1) < 0.15), first.gravity
    )
    if units.kpc and units.msun and units.kms:
        gravity = G_KPC * units.msun / (units.kpc * units.kms**2)
    return (
        length,
        mass,
        math.sqrt(G_KPC * mass / (gravity * length[0])) if gravity and mass else None,
    )


def _quantities(
    seen: Seen, length: Floats, mass: float, speed: float, config: MeasureConfig
) -> dict[str, Floats]:
    """Means over the directions, each with its jackknife samples."""
    radius, views = config.aperture_kpc / length, []
    for each in seen.profiles:
        inside, half = each.within(radius), each.half_mass_radius
        if inside[0] / each.mass[0] * each.count < FEWEST_INSIDE:
            raise InputError(
                f"{seen.facts['file']}: hardly any stars lie within {config.aperture_kpc:g} kpc, "
                f"since R_e is {half[0] * length[0]:.3g} kpc. Check the unit, or give --re-kpc."
            )
        views.append({
            "gamma10": each.slope(radius),
            "log_m10": np.log10(inside * mass),
            "log_mstar": np.log10(each.mass * mass),
            "re_kpc": half * length,
            **({} if seen.facts["unbound"] is None else {"sigma_e": each.dispersion(half) * speed}),
        })  # fmt: skip
    found = {name: np.mean([view[name] for view in views], axis=0) for name in views[0]}
    for name in ("gamma10", "log_m10") * (len(views) > 1):
        found[f"{name}_between_views"] = np.std([view[name] for view in views], axis=0)
    return found


def _with_errors(samples: Mapping[str, Floats]) -> Iterator[tuple[str, float]]:
    for name, each in samples.items():
        yield name, float(each[0])
        yield f"{name}_err", float(jackknife_error(each))
