import numpy as np
import pytest

import galscale
from galscale import InputError
from galscale_simulations.population.config import EvolveConfig
from galscale_simulations.population.moving import Mergers
from galscale_simulations.responses.library import Library


def test_mergers_add_the_mass_that_was_asked_for():
    mergers = Mergers.of(EvolveConfig(xi=[0.2, 1]), Library.load(), 0.3)
    before = np.tile([1.5, 11, 11.2, 0.9, 2.3], (50_000, 1))
    after = mergers.discrete(before, np.random.default_rng(0))
    # A few per cent of a satellite's stars escape.
    assert np.mean(10 ** (after - before)[:, 2]) == pytest.approx(1.3, abs=0.025)
    assert np.mean((after == before).all(axis=1)) == pytest.approx(1.3**-3, abs=0.01)
    assert mergers.mean_shift(before[:1])[0] == pytest.approx(after.mean(axis=0), abs=0.01)


def test_the_mean_shift_is_that_of_merger_growth(tmp_path):
    """Its two galaxies lie on the relation, so this population has little scatter."""
    rng = np.random.default_rng(0)
    mass = 10.5 + rng.exponential(0.4, 6000).clip(max=rng.uniform(0.8, 1.0, 6000))
    table = {"log_m10": mass, "gamma10": rng.normal(1.51 - 0.33 * (mass - 11.04), 0.01)}
    table["log_mstar"] = mass + rng.normal(0.2, 0.05, 6000)
    exact = {"mass_err": 0.01, "gamma10_err": 0.005, "log_m10_min": 11.0, "log_m10_pivot": 11.04}
    found = galscale.run("merger-evolve", catalog=table, **exact, jobs=1, out=tmp_path).derived
    expected = galscale.run("merger-growth", xi=0.2).derived
    assert found["zeta_mu_mean"]["value"] == pytest.approx(expected["zeta_mu"]["value"], rel=0.05)
    assert found["zeta_beta_mean"]["value"] == pytest.approx(
        expected["zeta_beta"]["value"], abs=0.03
    )
    assert "zeta_size_mean" not in found
    assert "gamma10_discrete" in galscale.read_catalog(tmp_path / "evolved.fits")
    with pytest.raises(InputError, match="complete only above"):
        galscale.run("merger-evolve", catalog=table, log_m10_min=10.5)


@pytest.mark.slow
def test_discrete_major_mergers_move_a_steep_mass_function_further():
    found = galscale.run("merger-evolve", demo=True, xi=1, f_m=0.2, log_mstar_min=11.3).derived
    discrete, mean = (found[f"zeta_size_{state}"] for state in ("discrete", "mean"))
    assert abs(discrete["value"]) > abs(mean["value"]) + 3 * discrete["sd"]
