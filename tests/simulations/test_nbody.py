import h5py
import numpy as np
import pytest
from astropy import constants
from astropy import units as u

import galscale
from galscale_simulations import accelerations
from galscale_simulations.mergers import encounter
from galscale_simulations.mergers.design import SimulateConfig
from galscale_simulations.mergers.equilibrium import Halo, Model, projected_slope
from galscale_simulations.mergers.evolution import _together, evolve
from galscale_simulations.nbody.gravity import TreeGravity
from galscale_simulations.nbody.leapfrog import advance
from reference.dehnen import dehnen

HALO = Halo(49, 8, 11.6)
TINY = {"xi": 0.5, "stars": 500, "halo": {"mass": 3, "scale": 2}, "max_time": 38}
TINY |= {"satellite_halo": TINY["halo"], "accuracy": 0.2}  # for so dense a halo


def direct(positions, masses, softening, rows):
    offsets = positions - positions[rows, None]
    squares = np.square(offsets).sum(axis=2) + (softening**2 + softening[rows, None] ** 2) / 2
    return np.einsum("ijk,ij->ik", offsets, masses / np.where(squares > 0, squares, 1) ** 1.5)


@pytest.mark.parametrize(("unit", "softest"), [(1, 0), (1, 0.3), (3e21, 0.05)])
def test_forces_match_a_direct_sum(unit, softest):
    rng, count, rows = np.random.default_rng(0), 8000, np.arange(0, 8000, 20)
    positions, masses = (dehnen(count) + 1e4) * unit, rng.lognormal(0, 1, count) * unit**2
    softening = rng.uniform(0, softest, count) * unit
    exact = direct(positions, masses, softening, rows)

    def errors(**options):
        found = accelerations(positions, masses, softening, **options)[rows]
        return np.linalg.norm(found - exact, axis=1) / np.linalg.norm(exact, axis=1)

    assert (np.quantile(errors(), [0.5, 0.99]) < [5e-3, 3e-2]).all()
    assert errors(opening=0).max() < 1e-4
    assert np.array_equal(errors(threads=1), errors(threads=2))


@pytest.mark.parametrize("unit", [1e-15, 1, 1.5e13, 3e21])
@pytest.mark.parametrize("across", [0, 1e-17])
def test_particles_along_an_axis(unit, across):
    line = np.linspace(-5, 5, 200)[:, None] * [1, across, across] * unit
    for positions, softening in ((line, 0.05 * unit), (line[:2], 0)):
        each = np.ones(len(positions))
        exact = direct(positions, 2e33 * each, softening * each, np.arange(len(each)))
        found = accelerations(positions, 2e33, softening, opening=0)
        assert np.abs(found - exact).max() < 1e-4 * np.abs(exact).max()


def test_lengths_beyond_single_precision_are_refused():
    with pytest.raises(galscale.InputError, match="within a factor"):
        accelerations([*dehnen(100), [1e20, 0, 0]], 1, 0.05)


def test_an_eccentric_orbit_closes():
    masses, softening = np.array([1, 1e-9]), np.full(2, 1e-4)
    positions, velocities = np.array([[0.0, 0, 0], [1.8, 0, 0]]), np.zeros((2, 3))
    velocities[1, 1] = np.sqrt(0.2 / 1.8)
    gravity = TreeGravity(masses, softening)
    advance(positions, velocities, softening, gravity, np.pi / 4, 8, 1, np.zeros(2))
    assert positions[1] == pytest.approx([1.8, 0, 0], abs=0.01)


def test_changes_of_step_do_not_make_orbits_drift():
    """Test particles on some fifty eccentric orbits in a fixed Hernquist potential."""

    def gravity(positions, active, out):
        r = np.linalg.norm(positions, axis=1, keepdims=True)
        out[active] = np.hstack([-positions / r / (1 + r) ** 2, -1 / (1 + r), 0 * r])[active]

    rng, count = np.random.default_rng(0), 2000
    positions, velocities = np.zeros((2, count, 3))
    positions[:, 0], velocities[:, 1] = rng.uniform(1, 3, count), rng.uniform(0.1, 0.3, count)
    before = velocities[:, 1] ** 2 / 2 - 1 / (1 + positions[:, 0])
    softening = np.full(count, 0.1)
    depths = advance(positions, velocities, softening, gravity, 1.6, 500, 0.4, np.zeros(count))
    after = np.square(velocities).sum(axis=1) / 2 + depths
    assert np.mean(after / before) == pytest.approx(1, abs=0.002)


def test_the_drawn_galaxy_is_in_virial_balance_with_softened_gravity():
    config = SimulateConfig(stars=8000, softening=0.3)
    main = encounter.set_up(config, galscale.TaskContext()).query(particle="~satellite")
    x, v, m, softening = (main[k].values for k in ("position", "velocity", "mass", "softening"))
    rows = np.flatnonzero(main["star"])
    x, v = (each - np.median(each[rows], axis=0) for each in (x, v))
    pull = accelerations(x, m, softening)[rows]
    assert np.square(v[rows]).sum() == pytest.approx(-(x[rows] * pull).sum(), rel=0.03)


def test_the_projected_slope_of_the_model():
    """Against adaptive quadrature of eq. 26."""
    assert projected_slope(10 / np.array([8.5, 11.5])) == pytest.approx([1.5012, 1.4060], abs=3e-4)


def test_the_drawn_galaxy_obeys_the_jeans_equation():
    model, rng = Model(HALO), np.random.default_rng(0)
    r, parts = model.radii, (model.stars(100_000, rng), model.dark_matter(1e-4, rng))
    assert parts[1].masses.sum() == pytest.approx(49, rel=1e-3)
    for density, drawn in zip(model.densities, parts, strict=True):
        weight = density * model.enclosed.sum(axis=0) / r**2 * np.gradient(r)
        pressure = np.cumsum(weight[::-1])[::-1]
        radii = np.linalg.norm(drawn.positions, axis=1)
        ratios = (
            np.square(drawn.velocities).sum(axis=1) / 3 / np.interp(radii, r, pressure / density)
        )
        for rows in np.array_split(np.argsort(radii), 5):
            assert np.average(ratios[rows], weights=drawn.masses[rows]) == pytest.approx(
                1, abs=0.035
            )


@pytest.mark.filterwarnings("ignore")
def test_the_distribution_function_matches_galpy():
    """Well inside the truncations, which galpy's profiles lack."""
    from galpy import df, potential

    model, r_s = Model(HALO), 11.6 * 1.2177
    first = np.searchsorted(model.radii, 0.1)
    stars = potential.DehnenSphericalPotential(alpha=1.5)
    halo = potential.NFWPotential(a=r_s)
    for each, density in zip((stars, halo), model.densities, strict=True):
        each._amp *= density[first] / each.dens(model.radii[first], 0)
    places = np.searchsorted(model.radii, [0.03, 0.3, 1, 3])
    energies = np.array([stars(r, 0) + halo(r, 0) for r in model.radii[places]])
    expected = df.eddingtondf(pot=stars + halo, denspot=stars).fE(energies)
    assert model.distribution(0)[places] == pytest.approx(expected, rel=0.02)


def test_the_orbit_is_parabolic():
    start = encounter.set_up(
        SimulateConfig(xi=0.5, orbit="off-axis", stars=2000), galscale.TaskContext()
    )
    means = [
        [each[k].weighted(each["mass"]).mean("particle").values for k in ("position", "velocity")]
        for _, each in start.groupby("satellite")
    ]
    offset, velocity = np.subtract(*means)
    total = float(start["mass"].sum())
    assert velocity @ velocity == pytest.approx(2 * total / np.linalg.norm(offset), rel=1e-3)
    pericentre = np.square(np.cross(offset, velocity)).sum() / (2 * total)
    assert pericentre == pytest.approx(0.05 * HALO.virial_radius, rel=1e-3)


def test_a_resumed_run_repeats_an_unbroken_one(tmp_path):
    config = SimulateConfig(**TINY)
    start = encounter.set_up(config, galscale.TaskContext())
    context = galscale.TaskContext(checkpoint=galscale.Checkpoint(tmp_path / "state", interval=0))
    evolve(start, config, 12, context)
    resumed, unbroken = (evolve(start, config, 25, c) for c in (context, galscale.TaskContext()))
    assert resumed.identical(unbroken)
    assert unbroken.attrs["energy_error"] < 0.005


@pytest.mark.filterwarnings("ignore")
def test_an_unfinished_merger_says_so_and_its_files_have_units(tmp_path):
    import pynbody

    result = galscale.merger.simulate(**TINY, out=tmp_path, report=False, progress=False, jobs=1)
    assert "NOT MERGED" in result.notes[0]
    assert not result.details["runs"][0]["merged"]
    time = pynbody.load(str(tmp_path / "remnant.hdf5")).properties["time"].in_units("Gyr")
    unit = ((8.5 / 1.2177 * u.kpc) ** 3 / constants.G / (10**11.3 * u.Msun)) ** 0.5
    assert time == pytest.approx(38.4 * unit.to_value("Gyr"), rel=1e-3)
    stars = pynbody.load(str(tmp_path / "initial.hdf5")).star
    assert stars["mass"].in_units("Msol").sum() == pytest.approx(1.5 * 10**11.3, rel=1e-3)
    inside = result.groups["initial"].query(particle="star")["position"].values * 8.5 / 1.2177
    assert np.asarray(stars["pos"].in_units("kpc")) == pytest.approx(inside, rel=1e-3)
    found = galscale.merger.measure(tmp_path / "control.hdf5", tmp_path / "control.hdf5")
    assert found["initial"]["log_mstar"] == pytest.approx(11.3, abs=0.01)


def test_an_extended_run_repeats_an_unbroken_one(tmp_path):
    options = TINY | {"report": False, "progress": False, "jobs": 1, "max_time": 25}
    short = galscale.merger.simulate(**options | {"max_time": 12}, out=tmp_path)
    extended, unbroken = (galscale.merger.simulate(**options, extend=e) for e in (short, None))
    assert extended.details == unbroken.details
    for change, words in (({"xi": 0.4}, "xi changed from 0.5"), ({"max_time": 12}, "beyond that")):
        with pytest.raises(galscale.InputError, match=words):
            galscale.merger.simulate(**options | change, extend=short)


@pytest.mark.parametrize("spread", ["satellite", "~satellite"])
def test_either_core_may_be_spread_around_the_other(spread):
    pair = encounter.set_up(SimulateConfig(**TINY), galscale.TaskContext())
    assert not _together(pair)
    positions, rng = pair["position"].values, np.random.default_rng(0)
    for rows in (pair["satellite"].values, ~pair["satellite"].values):
        positions[rows] -= np.median(positions[rows & pair["core"].values], axis=0)
    rows = pair["core"].values & (pair["satellite"].values == (spread == "satellite"))
    positions[rows] = rng.normal(3, 10, (rows.sum(), 3))
    assert _together(pair)


@pytest.mark.parametrize("code", ["gadget4", "swift"])
def test_initial_conditions_come_with_a_control(tmp_path, code):
    options = {"xi": 0.5, "stars": 1000, "report": False, "progress": False}
    facts = galscale.merger.simulate(**options, initial_conditions=code, out=tmp_path).details
    with h5py.File(tmp_path / "initial.hdf5") as pair, h5py.File(tmp_path / "alone.hdf5") as alone:
        ids = pair["PartType4/ParticleIDs"][:]
        assert list(ids[ids < facts["first_satellite_id"]]) == list(alone["PartType4/ParticleIDs"])
        assert np.abs(alone["PartType4/Velocities"][:].mean(axis=0)).max() < 20  # km/s
        inside = pair["PartType1/Coordinates"][:].min() > 0
        assert inside == (code == "swift")
    found = galscale.merger.measure(tmp_path / "initial.hdf5", tmp_path / "alone.hdf5")
    assert found["remnant"]["log_mstar"] == pytest.approx(11.3, abs=0.01)
    assert found["remnant"]["re_kpc"] == pytest.approx(8.5, abs=3 * found["remnant"]["re_kpc_err"])


def test_settings_that_would_waste_a_run_are_refused():
    for settings, words in (({"re_kpc": 500}, "within 10 kpc"), ({"pericentre": 0.3}, "off-axis")):
        with pytest.raises(galscale.InputError, match=words):
            galscale.merger.simulate(**TINY, **settings)
