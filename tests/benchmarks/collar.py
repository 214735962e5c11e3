"""Speed of the Sersic collar, and of measuring a snapshot beside pynbody.

python tests/benchmarks/collar.py
"""

import sys
import tempfile
import timeit
from pathlib import Path

import h5py
import numpy as np
import xarray as xr

from galscale_plugins.observables.collar import SersicCollar
from galscale_simulations.snapshots.binding import main_galaxy
from galscale_simulations.snapshots.particles import Particles
from galscale_simulations.snapshots.profiles import Profile
from galscale_simulations.snapshots.read import read_snapshot

sys.path.insert(0, str(Path(__file__).parents[1]))
from benchmarks.speed import PROGRAM, timed
from reference.dehnen import dehnen

RNG = np.random.default_rng(0)


def best(function):
    return min(timeit.repeat(function, number=1, repeat=4))


def sersic():
    columns = {"log_mstar": 11, "log_mstar_err": 0.1, "re_kpc": 5, "sersic_n": 4}
    columns |= {"re_kpc_err": 0.2, "sersic_n_err": 0.2}
    table = xr.Dataset(
        {k: ("galaxy", v * RNG.lognormal(0, 0.5, 10**6)) for k, v in columns.items()}
    )
    for label, each in (("", table.drop_vars(list(columns)[-2:])), (", with errors", table)):
        print(
            f"A million Sersic galaxies{label}: "
            f"{best(lambda t=each: SersicCollar().derive(t)):.2f} s"
        )


def beside_pynbody():
    import pynbody

    positions = dehnen(2_000_000) + 50
    stars = Particles.of(positions, RNG.normal(size=positions.shape))

    def ours():
        profile = Profile.of(main_galaxy(read_snapshot(stars)), np.array([0.0, 0, 1]))
        return profile.slope(1.2 * profile.half_mass_radius)

    snapshot = pynbody.new(star=len(positions))
    snapshot["mass"] = 1.0

    def theirs():
        snapshot["pos"] -= pynbody.analysis.halo.shrink_sphere_center(snapshot)
        profile = pynbody.analysis.profile.Profile(
            snapshot, ndim=2, rmin=0.01, rmax=100, type="log"
        )
        return profile["density"], profile["mass_enc"]

    snapshot["pos"] = positions
    quick, slow = best(ours), best(theirs)
    print(f"2 million stars: {quick:.3f} s; pynbody {slow:.3f} s; ratio {slow / quick:.1f}")


def twenty_million():
    with tempfile.TemporaryDirectory() as folder:
        with h5py.File(path := Path(folder, "big.hdf5"), "w") as file:
            file.create_group("Header").attrs["MassTable"] = np.ones(6)
            for name in ("Coordinates", "Velocities"):
                column = file.create_dataset(f"PartType4/{name}", (20_000_000, 3), "f4")
                for start in range(0, len(column), 10**6):
                    values = dehnen(10**6, start) if name[0] == "C" else RNG.normal(size=(10**6, 3))
                    column[start : start + 10**6] = values
        seconds, memory, _ = timed([PROGRAM, "merger", "measure", path, path, "--re-kpc", "8.5"])
    print(f"The command on two snapshots of 20 million: {seconds:.1f} s, {memory:.0f} MB")


if __name__ == "__main__":
    twenty_million()
    sersic()
    beside_pynbody()
