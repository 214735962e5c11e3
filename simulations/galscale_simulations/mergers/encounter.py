"""Two galaxies on a parabolic orbit in the x-y plane, and their evolution."""

import math
import time

import numpy as np
import xarray as xr

from galscale import Floats, InputError, TaskContext
from galscale_simulations.mergers.design import SimulateConfig
from galscale_simulations.mergers.equilibrium import Model
from galscale_simulations.nbody.gravity import TreeGravity
from galscale_simulations.nbody.leapfrog import advance, energy
from galscale_simulations.snapshots.centres import find_galaxies
from galscale_simulations.snapshots.particles import Particles

_LONGEST_STEP, _STEPS_PER_LEG = 1.6, 8
_CORE = 60
"""The stars by which each galaxy is followed."""


def _galaxy(
    model: Model, mass: float, size: float, stars: int, rng: np.random.Generator
) -> xr.Dataset:
    parts = model.stars(stars, rng), model.dark_matter(1 / stars, rng)
    positions, velocities, masses = (
        np.concatenate(each) for each in zip(*(vars(p).values() for p in parts), strict=True)
    )
    is_star = np.arange(len(masses)) < stars
    binding = np.interp(np.linalg.norm(positions, axis=1), model.radii, model.depth)
    binding -= np.square(velocities).sum(axis=1) / 2
    columns = {
        "position": (("particle", "axis"), positions * size),
        "velocity": (("particle", "axis"), velocities * math.sqrt(mass / size)),
        "mass": ("particle", masses * mass),
        "star": ("particle", is_star),
        "core": ("particle", is_star & (binding >= np.sort(binding[:stars])[-_CORE])),
    }
    return xr.Dataset(columns)


def satellite_size(config: SimulateConfig) -> float:
    return config.satellite_size or config.xi**0.6


def _orbit(config: SimulateConfig) -> tuple[float, float, float]:
    """The total mass, the separation at which the virial spheres touch, and the pericentre."""
    main, satellite = config.halo.halo, config.satellite_halo.halo
    separation = main.virial_radius + satellite.virial_radius * satellite_size(config)
    pericentre = config.pericentre * main.virial_radius * (config.orbit == "off-axis")
    return 1 + main.mass + config.xi * (1 + satellite.mass), separation, pericentre


def set_up(config: SimulateConfig, context: TaskContext) -> xr.Dataset:
    """Every particle, with `satellite` marking its galaxy, about the centre of mass."""
    if (count := round(config.xi * config.star_count)) < _CORE:
        needed = math.ceil(_CORE / config.xi)
        raise InputError(f"The satellite would have {count} stars. Set stars to {needed} or more.")
    main = _galaxy(Model(config.halo.halo), 1, 1, config.star_count, context.rng("main"))
    model, size = Model(config.satellite_halo.halo), satellite_size(config)
    satellite = _galaxy(model, config.xi, size, count, context.rng("satellite"))
    total, separation, pericentre = _orbit(config)
    heading = [-math.sqrt(1 - pericentre / separation), math.sqrt(pericentre / separation), 0]
    relative = {
        "position": np.array([separation, 0, 0]),
        "velocity": math.sqrt(2 * total / separation) * np.array(heading),
    }
    share = float(satellite["mass"].sum()) / total
    for galaxy, part in ((main, -share), (satellite, 1 - share)):
        for name, offset in relative.items():
            galaxy[name] += part * offset
        galaxy["satellite"] = xr.full_like(galaxy["star"], galaxy is satellite)
    return xr.concat([main, satellite], "particle")


def softenings(start: xr.Dataset, config: SimulateConfig) -> Floats:
    return np.asarray(config.star_softening * np.cbrt(start["mass"].values * config.star_count))


def _together(start: xr.Dataset, positions: Floats) -> bool:
    core, satellite, star = (start[name].values for name in ("core", "satellite", "star"))
    one, two = (np.median(positions[core & (satellite == side)], axis=0) for side in (False, True))
    close = bool(np.linalg.norm(one - two) < 1)
    return close and len(find_galaxies(Particles.of(positions[star])).centres) == 1


def evolve(
    start: xr.Dataset, config: SimulateConfig, duration: float | None, context: TaskContext
) -> xr.Dataset:
    """For that long, or else until the remnant has settled. Attributes give the diagnostics."""
    masses, softening, leg = (
        start["mass"].values,
        softenings(start, config),
        _LONGEST_STEP * _STEPS_PER_LEG,
    )

    def move(positions: Floats, velocities: Floats, steps: int) -> float:
        # A fresh solver for each leg makes a resumed run repeat an unbroken one.
        gravity = TreeGravity(masses, softening, context.threads)
        depths = advance(
            positions, velocities, softening, gravity, _LONGEST_STEP, steps, config.accuracy
        )
        return energy(masses, velocities, depths)

    state = context.checkpoint.load("particles")
    if state is None:
        state = {name: start[name].values.copy() for name in ("position", "velocity")}
        state |= {"time": 0.0, "apart_at": 0.0, "error": 0.0}
        state["energy"] = move(state["position"], state["velocity"], 0)
    total, separation, _ = _orbit(config)
    likely = 2.5 * math.sqrt(2 * separation**3 / total) / config.xi**0.2 / 3
    begun, first = time.monotonic(), float(state["time"])
    while (now := float(state["time"])) < (
        end := duration or min(state["apart_at"] + config.settle, config.max_time)
    ) - 1e-6:
        if now > first:
            end = (
                max(end, likely + config.settle)
                if not duration and state["apart_at"] == now
                else end
            )
            left = (time.monotonic() - begun) * (end - now) / (now - first)
            context.advance(f"t = {now:.0f}, about {math.ceil(left / 60)} min left", now / end)
        error = abs(
            move(state["position"], state["velocity"], _STEPS_PER_LEG) / state["energy"] - 1
        )
        state |= {"time": now + leg, "error": max(state["error"], error)}
        if not (duration or _together(start, state["position"])):
            state["apart_at"] = state["time"]
        context.checkpoint.offer("particles", state.copy)
    moved = {name: start[name].copy(data=state[name]) for name in ("position", "velocity")}
    facts = {
        "time": now,
        "apart_at": float(state["apart_at"]),
        "energy_error": float(state["error"]),
    }
    return start.assign(moved).assign_attrs(facts)
