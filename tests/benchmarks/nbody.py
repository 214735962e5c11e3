"""The N-body solver. falcON needs `pip install tambora`.

python tests/benchmarks/nbody.py forces           beside falcON, on one core
python tests/benchmarks/nbody.py merger [STARS]   a whole one, beside falcON with a shared step
python tests/benchmarks/nbody.py memory           at three sizes
python tests/benchmarks/nbody.py convergence DIR [FACTOR [RUN]]
    a library run with FACTOR (2) times the particles, and steps that much shorter; resumable
"""

import resource
import sys
import time
import timeit
from functools import partial
from pathlib import Path

import numpy as np

import galscale
from galscale_simulations import accelerations
from galscale_simulations.mergers import encounter
from galscale_simulations.mergers.design import ACCURACY, STARS, SimulateConfig
from galscale_simulations.mergers.evolution import LEG, evolve
from galscale_simulations.nbody.leapfrog import energy
from galscale_simulations.responses import suite
from galscale_simulations.responses.library import Library


def falcon(positions, masses, softening):
    from tambora.dynamics.forces.self_gravity.falcON._falcon import gravity

    return gravity(positions, masses, softening, theta=0.6, kernel=0)


def hernquist(count):
    rng = np.random.default_rng(0)
    root, directions = np.sqrt(rng.uniform(0, 0.98, count)), rng.normal(size=(count, 3))
    return directions * (root / (1 - root) / np.linalg.norm(directions, axis=1))[:, None]


def forces(count=200_000, softening=0.01):
    positions, masses = hernquist(count), np.full(count, 1 / count)
    offsets = (positions - each for each in positions[:1000])
    exact = np.array([masses * (np.square(d).sum(1) + softening**2) ** -1.5 @ d for d in offsets])
    solvers = {
        "galscale": lambda: accelerations(positions, masses, softening, threads=1),
        "falcON": lambda: falcon(positions, masses, softening)[0],
    }
    for name, solve in solvers.items():
        errors = np.linalg.norm(solve()[:1000] - exact, axis=1) / np.linalg.norm(exact, axis=1)
        seconds = min(timeit.repeat(solve, number=1, repeat=9))
        median, tail = np.quantile(errors, [0.5, 0.99])
        print(f"{name}: {seconds:.3f} s; errors {median:.2g} (median), {tail:.2g} (99%)")


def shared_step(start, step, duration, allowed):
    """A falcON run's energy error, and the share of it done. It stops beyond `allowed`."""
    x, v, m, softening = (
        start[name].values.copy() for name in ("position", "velocity", "mass", "softening")
    )
    pull, depths = falcon(x, m, softening)
    first, error = energy(m, v, depths), 0
    for leg in range(1, 1 + (legs := round(duration / LEG))):
        for _ in range(round(LEG / step)):
            v += pull * step / 2
            x += v * step
            pull, depths = falcon(x, m, softening)
            v += pull * step / 2
        if (error := max(error, abs(energy(m, v, depths) / first - 1))) > allowed:
            return error, leg / legs
    return error, 1


def merger(stars=STARS):
    config, context = SimulateConfig(stars=int(stars)), galscale.TaskContext(threads=2)
    start = encounter.set_up(config, context)
    evolve(start, config, 1, context)
    begun = time.perf_counter()
    end = evolve(start, config, None, context).attrs
    ours = time.perf_counter() - begun
    print(f"galscale: {start.sizes['particle']:,} particles, {ours:.0f} s, {end}", flush=True)
    for steps in (16, 24, 32, 48, 64, 96, 128):
        begun = time.process_time()  # falcON has one thread
        error, done = shared_step(start, LEG / steps, end["time"], end["energy_error"])
        seconds = (time.process_time() - begun) / done
        print(
            f"falcON, step {LEG / steps:.3f}: error {error:.2%} after {done:.0%} of the run; "
            f"{seconds:.0f} s for all of it, or {seconds / ours:.1f} times as long",
            flush=True,
        )
        if error <= end["energy_error"]:
            break


def memory():
    for count in (10**6, 2 * 10**6, 4 * 10**6):
        accelerations(hernquist(count), 1 / count, 0.01)
        print(f"{count:,}: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e3:.0f} MB")


def convergence(folder, factor=2, name="xi0.5-light-head-on"):
    factor = float(factor)
    other = dict(suite.designs(stars=round(factor * STARS), accuracy=ACCURACY / factor))[name]
    Path(folder).mkdir(exist_ok=True)
    with galscale.TaskRunner(folder=Path(folder)) as runner:
        found = runner.run({name: partial(suite.merger, other)})
        alone = other.model_copy(update={"max_time": found[name].attrs["time"]})
        found |= runner.run({"control": partial(suite.control, alone)})
    for size in (8.5, 11.5):
        [new] = suite.library_of({name: other}, found).rows(10 / size, "random")
        [usual] = (row for row in Library.load().rows(10 / size, "random") if row["name"] == name)
        for key in (key for key in new if f"{key}_err" in new):
            pair = (galscale.with_error(row[key], row[f"{key}_err"]) for row in (usual, new))
            error = np.hypot(usual[f"{key}_err"], new[f"{key}_err"])
            print(size, key, *pair, f"{(new[key] - usual[key]) / error:+.1f} errors")


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
