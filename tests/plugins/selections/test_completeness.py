import numpy as np
import pytest
from astropy.cosmology import FlatLambdaCDM
from astropy.table import Table
from scipy import stats

import galscale

FAINTEST = 17.77
GRID = np.linspace(0.02, 0.25, 200)
MODULUS = FlatLambdaCDM(70, 0.3).distmod(GRID).value
SCATTERS = {
    "narrow": stats.norm(0, 0.1),
    "wide": stats.norm(0, 0.2),
    "skewed to high": stats.skewnorm(4, -0.2, 0.25),
    "skewed to low": stats.skewnorm(-4, 0.2, 0.25),
}


def magnitude(log_mass, z, scatter):
    """With a K-correction, and a mass-to-light ratio that rises with mass."""
    log_luminosity = log_mass - (0.5 + 0.15 * (log_mass - 11) + scatter)
    return 4.65 - 2.5 * log_luminosity + np.interp(z, GRID, MODULUS) + 1.2 * z


def flux_limited_mock(scatter, n=20_000):
    rng = np.random.default_rng(0)
    z = rng.uniform(0.05**3, 0.2**3, 40 * n) ** (1 / 3)
    log_mass = 10.9 + np.log10(rng.gamma(0.5, size=40 * n))
    mag = magnitude(log_mass, z, scatter.rvs(40 * n, random_state=rng))
    return Table({"z": z, "log_mstar": log_mass, "mag_r": mag})[mag < FAINTEST][:n]


def true_completeness(table, scatter, tmp_path, **completeness):
    """The chance that a galaxy on the limit is bright enough, at five redshifts."""
    table.write(path := tmp_path / "mock.fits", overwrite=True)
    catalog = galscale.catalog("table", path, mag_max=FAINTEST, completeness=completeness).catalog
    catalog, z = catalog.sortby("z"), np.linspace(0.06, 0.19, 5)
    limit = np.interp(z, catalog["z"], catalog["log_mstar_min"])
    return scatter.cdf((FAINTEST - magnitude(limit, z, 0)) / 2.5)


@pytest.mark.parametrize("level", [0.95, 0.99])
@pytest.mark.parametrize("shape", SCATTERS)
def test_a_galaxy_at_the_limit_enters_with_the_stated_probability(shape, level, tmp_path):
    scatter = SCATTERS[shape]
    found = true_completeness(flux_limited_mock(scatter), scatter, tmp_path, level=level)
    assert found == pytest.approx(level, abs=0.02)


def test_the_published_recipe_overstates_completeness(tmp_path):
    scatter = SCATTERS["wide"]
    found = true_completeness(
        flux_limited_mock(scatter), scatter, tmp_path, recipe="published", paper="liu2025"
    )
    assert found.mean() < 0.92


@pytest.mark.parametrize("paper", ["cannarozzo2020", "liu2025"])
def test_the_published_recipes_on_known_ratios(paper, tmp_path):
    rng = np.random.default_rng(0)
    z, mag = rng.uniform(0.25, 0.4, 40_000), rng.uniform(16, FAINTEST, 40_000)
    trend = 0.9 * np.log(z) + 12 if paper == "liu2025" else 10 + 5 * z - 4 * z**2
    mass = trend + np.log10(rng.normal(1, 0.15, 40_000)) + 0.4 * (FAINTEST - mag)
    Table({"z": z, "log_mstar": mass, "mag_r": mag}).write(path := tmp_path / "mock.fits")
    settings = {"recipe": "published", "paper": paper}
    made = galscale.catalog(
        "table", path, mag_max=FAINTEST, completeness=settings, out=tmp_path / "out.csv"
    )
    percentile = 1 + 0.15 * (1.645 if paper == "liu2025" else 2.326)
    assert made.catalog["log_mstar_min"].values == pytest.approx(
        trend + np.log10(percentile), abs=0.01
    )
    assert (tmp_path / "out.csv.completeness.pdf").exists()
    plan = galscale.dry_run(
        "relation", catalog=tmp_path / "out.csv", x="log_mstar", y="z", x_err=0.1, y_err=0
    )
    assert "not log_mstar >= log_mstar_min" in plan


def test_data_that_stop_short_of_the_limit_get_their_own(tmp_path):
    scatter, table = SCATTERS["wide"], flux_limited_mock(SCATTERS["wide"])
    table.write(path := tmp_path / "mock.fits")
    catalog = galscale.catalog("table", path, mag_max=FAINTEST, where="mag_r < 17.2").catalog
    room = 17.2 - magnitude(catalog["log_mstar_min"].values, catalog["z"].values, 0)
    assert scatter.cdf(room / 2.5) == pytest.approx(0.99, abs=0.02)
