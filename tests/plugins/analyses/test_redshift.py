"""`fit --z`, and comparing runs."""

import numpy as np
import pytest

import galscale

QUICK = {"ess": 400, "progress": False, "report": False}


def drifting(n, seed=0, zeta=0.3):
    """Masses that rise with redshift, under errors large enough to pull on them."""
    rng = np.random.default_rng(seed)
    z = rng.uniform(0.1, 1.5, n)
    t = np.log10((1 + z) / 1.7)
    mass = rng.normal(11 + 1.5 * t, 0.25)
    y = rng.normal(2.3 + 0.5 * (mass - 11) + zeta * t, np.hypot(0.06, 0.02))
    table = {"x": rng.normal(mass, 0.15), "y": y, "z": z}
    return {name: each[table["x"] >= 10.8] for name, each in table.items()}


def fit(table, **settings):
    fixed = {"x_err": 0.15, "y_err": 0.02, "x_min": 10.8, "pivot": 11, "z": "z", "z_pivot": 0.7}
    return galscale.fit(table, **(fixed | QUICK | settings))


def test_a_drifting_mass_function_does_not_pass_for_evolution():
    found = fit(drifting(12_000)).parameters
    for name, true in {"slope": 0.5, "zeta": 0.3, "eta": 0, "xi": 0, "scatter": 0.06}.items():
        assert found[name].median == pytest.approx(true, abs=3.5 * found[name].sd)
    assert found["zeta"].sd < 0.02  # ignoring the drift would add about 0.2


def test_compare_ranks_runs(cli, tmp_path):
    table = drifting(300, zeta=1)
    fit(table, out=tmp_path / "evolving", priors={"eta": 0, "xi": 0})
    fit(table, out=tmp_path / "steady", priors={"eta": 0, "xi": 0, "zeta": 0})
    done = cli("compare", "steady", "evolving")
    assert done.returncode == 0, done.stderr
    best, other = (line.split() for line in done.stdout.splitlines()[1:3])
    assert (best[0], other[0], other[-1]) == ("evolving", "steady", "decisive")


def test_compare_refuses_unlike_runs():
    table = drifting(200)
    table["w"] = np.linspace(1, 2, len(table["x"]))
    first = fit(table)
    for other, message in (
        (fit(drifting(200, seed=1)), "different data"),
        (fit(table, weight="w"), "different weights"),
        (fit(table, priors={"slope": [0, 1]}), "priors on slope differ"),
    ):
        with pytest.raises(galscale.InputError, match=message):
            galscale.compare(first, other)
