"""The N-body solver on one core.

python tests/benchmarks/nbody.py forces      beside falcON; needs `pip install tambora`
python tests/benchmarks/nbody.py isolated    how much a galaxy changes when left alone
"""

import sys
import time
import timeit

import numpy as np

import galscale
from galscale_simulations import accelerations
from galscale_simulations.mergers import encounter, snapshot_files
from galscale_simulations.mergers.design import SimulateConfig


def forces(count=200_000, softening=0.01):
    from tambora.dynamics.forces.self_gravity.falcON._falcon import gravity

    rng = np.random.default_rng(0)
    root, directions = np.sqrt(rng.uniform(0, 0.98, count)), rng.normal(size=(count, 3))
    positions = directions * (root / (1 - root) / np.linalg.norm(directions, axis=1))[:, None]
    masses, offsets = np.full(count, 1 / count), (positions - each for each in positions[:1000])
    exact = np.array([masses * (np.square(d).sum(1) + softening**2) ** -1.5 @ d for d in offsets])
    solvers = {
        "galscale": lambda: accelerations(positions, masses, softening, threads=1),
        "falcON": lambda: gravity(positions, masses, softening, theta=0.6, kernel=0)[0],
    }
    for name, solve in solvers.items():
        errors = np.linalg.norm(solve()[:1000] - exact, axis=1) / np.linalg.norm(exact, axis=1)
        seconds, (median, tail) = (
            min(timeit.repeat(solve, number=1)),
            np.quantile(errors, [0.5, 0.99]),
        )
        print(f"{name}: {seconds:.3f} s; errors {median:.2g} (median), {tail:.2g} (99%)")


def isolated():
    config, context, begun = SimulateConfig(), galscale.TaskContext(), time.perf_counter()
    start = encounter.set_up(config, context).query(particle="~satellite")
    end = encounter.evolve(start, config, 700, context)
    stages = (snapshot_files.as_snapshot("", each, (1, 1, 1)) for each in (start, end))
    found = galscale.merger.measure(*stages, re_kpc=8.5)
    print(
        f"{start.sizes['particle']:,} particles, {time.perf_counter() - begun:.0f} s, {end.attrs}"
    )
    for name in ("delta_gamma10", "delta_log_re"):
        print(name, galscale.with_error(found[name], found[f"{name}_err"]))


if __name__ == "__main__":
    {"forces": forces, "isolated": isolated}[sys.argv[1]]()
