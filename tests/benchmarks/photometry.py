"""Sersic fits to mock cut-outs at the depth and seeing of KiDS. The mocks need GalSim.

python tests/benchmarks/photometry.py accuracy [GALAXIES]   for each n from 1 to 8
python tests/benchmarks/photometry.py speed PYTHON [GALAXIES]
    on one core, beside the peers; PYTHON has pysersic, petrofit (0.6 needs Python 3.12) and galsim
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from astropy.table import Table

import galscale

sys.path.insert(0, str(Path(__file__).parents[1]))
from reference import images


def scored(name, misses, errors):
    mean = galscale.with_error(misses.mean(), misses.std() / len(misses) ** 0.5)
    one, two = (np.mean(np.abs(misses) < sds * errors) for sds in (1, 2))
    return f"{name} {mean} (rms {misses.std():.4f}, {one:.0%} within 1 sd, {two:.0%} within 2)"


def accuracy(count=100):
    for n in (1, 2, 4, 6, 8):
        with tempfile.TemporaryDirectory() as folder:
            rows, truth = images.sample(Path(folder), [n] * int(count), seed=n)
            found = galscale.photometry(Table(rows), progress=False)
        misses, errors = images.misses(found, truth)
        words = map(scored, ("light", "gamma10"), misses, errors)
        flags = dict(zip(*np.unique_counts(found["flags"].values), strict=True))
        print(f"n = {n}:", *words, *(f"{k}: {v}" for k, v in flags.items()), sep="; ", flush=True)


def speed(python, count=8):
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})  # or idle BLAS threads count as time
    with tempfile.TemporaryDirectory() as folder:
        rows, truth = images.sample(Path(folder), np.linspace(1, 5.5, int(count)), seed=0)
        galscale.photometry(Table(rows[:1]), jobs=1, progress=False)
        begun = time.process_time()
        found = galscale.photometry(Table(rows), jobs=1, progress=False)
        ours = (time.process_time() - begun) / len(rows)
        report("galscale", ours, ours, images.misses(found, truth)[0])
        for peer in ("petrofit", "galsim", "pysersic"):
            script = Path(__file__).with_name("peer_photometry.py")
            done = subprocess.run(
                [python, script, peer, json.dumps(rows)], capture_output=True, check=True
            )
            seconds, *fits = np.transpose(json.loads(done.stdout.splitlines()[-1]))
            light, slope = np.transpose([images.collar(*each) for each in zip(*fits, strict=True)])
            misses = 10 ** (0.4 * (truth[0] - light)) - 1, slope - truth[1]
            report(peer, np.mean(seconds[1:]), ours, misses)  # the first may compile


def report(name, seconds, ours, misses):
    light, slope = np.sqrt(np.mean(np.square(misses), axis=1))
    print(
        f"{name}: {seconds:.3f} s a galaxy ({seconds / ours:.1f} times galscale's); rms error "
        f"{light:.2%} in the light, {slope:.4f} in gamma10",
        flush=True,
    )


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
