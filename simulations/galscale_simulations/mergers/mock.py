"""A mock pair of snapshots, for those who have none to measure. No merger is simulated."""

from collections.abc import Collection

import numpy as np

from galscale_simulations.mergers.design import SimulateConfig
from galscale_simulations.mergers.equilibrium import Model
from galscale_simulations.mergers.snapshot_files import units_of
from galscale_simulations.snapshots.particles import Particles, Snapshot, Units

_STARS, _GAIN, _REACH = 50_000, 0.2, 3
CAPTION = (
    f"A MOCK galaxy in equilibrium, and the same with {_GAIN:.0%} more stars laid over it at "
    f"{_REACH} times its size."
)


def snapshots(stars: Collection[str], rng: np.random.Generator) -> dict[str, Snapshot]:
    usual = SimulateConfig()
    model, units = Model(usual.halo.halo), Units(*units_of(usual.re_kpc, usual.log_mstar))
    own, gained = (model.stars(round(share * _STARS), rng) for share in (1, _GAIN))
    initial = Particles.of(own.positions, own.velocities, 1 / _STARS)
    envelope = Particles.of(_REACH * gained.positions, gained.velocities, 1 / _STARS)
    pair = {"initial": initial, "remnant": Particles.joined([initial, envelope])}
    return {k: Snapshot.of(f"the mock {k}", {"star": v}, units, stars) for k, v in pair.items()}
