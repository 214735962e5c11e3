import hashlib
import json
import warnings

import h5py
import numpy as np
import pytest

import galscale
from galscale_simulations.snapshots.binding import main_galaxy
from galscale_simulations.snapshots.read import read_snapshot
from reference.dehnen import dehnen, table


def measure(initial, remnant=None, **settings):
    return galscale.merger.measure(initial, initial if remnant is None else remnant, **settings)


def plummer(count, seed=0):
    """Positions and isotropic velocities in equilibrium, with G = M = a = 1."""
    rng = np.random.default_rng(seed)
    radius = (rng.uniform(0, 0.999, count) ** (-2 / 3) - 1) ** -0.5
    speed = np.sqrt(rng.beta(1.5, 4.5, count) * 2 / np.hypot(1, radius))
    vectors = rng.normal(size=(2, count, 3))
    vectors /= np.linalg.norm(vectors, axis=2, keepdims=True)
    return vectors[0] * radius[:, None], vectors[1] * speed[:, None]


def write(path, types, **header):
    with h5py.File(path, "w") as file:
        file.create_group("Header").attrs.update(header)
        for kind, (positions, velocities, mass) in types.items():
            group = file.create_group(f"PartType{kind}")
            group["Coordinates"], group["Velocities"] = positions, velocities
            group["Masses"] = np.full(len(positions), mass)
    return path


@pytest.mark.parametrize(
    ("truncation", "re_kpc", "share", "gamma"),
    [
        (np.inf, 8.5, 0.543186, 1.515118),
        (100, 8.5, 0.544441, 1.501190),
        (100, 11.5, 0.461610, 1.406019),
        (100, 1.22, 0.914738, 1.894035),
    ],
)
def test_a_million_dehnen_particles(truncation, re_kpc, share, gamma):
    found = measure(table(dehnen(10**6, truncation=truncation)), re_kpc=re_kpc)["initial"]
    assert found["gamma10"] == pytest.approx(gamma, abs=0.005)
    assert 10 ** (found["log_m10"] - found["log_mstar"]) == pytest.approx(share, abs=0.001)


def test_shifts_turns_and_stretches_change_nothing():
    points, (c, s) = dehnen(10**6), (np.cos(0.7), np.sin(0.7))
    turn, stretch = np.array([[c, -s, 0], [s, c, 0], [0, 0, 1]]), np.diag([1.5, 1 / 1.5, 1])
    found = measure(table(points), table(points @ stretch @ turn + [300, -40, 7]), re_kpc=8.5)
    assert abs(found["delta_gamma10"]) < 0.002
    assert abs(found["delta_log_m10"]) < 0.001
    assert found["remnant"]["axis_ratio"] == pytest.approx(1 / 2.25, abs=0.015)


def test_errors_are_the_particle_noise():
    pairs = ([table(dehnen(4000, seed=(i, k))) for k in range(2)] for i in range(40))
    found = [measure(*each, re_kpc=8.5) for each in pairs]
    for name in ("delta_gamma10", "delta_log_m10"):
        pulls = [each[name] / each[f"{name}_err"] for each in found]
        assert np.sqrt(np.mean(np.square(pulls))) == pytest.approx(1, abs=0.35)


def test_units_unbound_stars_and_the_dispersion_of_a_plummer_sphere(tmp_path):
    """A tenth of it is stars. Within R_e = a, sigma^2 = pi / 16 (1 - 2^-1.5) G M / a."""
    (stars, speeds), halo = plummer(40_000), plummer(40_000, seed=1)
    speeds[:2000] *= 3 / np.linalg.norm(speeds[:2000], axis=1, keepdims=True)
    path = write(
        tmp_path / "a.hdf5", {4: (stars, speeds + 5, 0.1 / 40_000), 1: (*halo, 0.9 / 40_000)}
    )
    found = measure(path, length_kpc=4, mass_msun=1e12)["initial"]
    assert found["stars"] == pytest.approx(38_000, abs=20)
    assert found["re_kpc"] == pytest.approx(4, rel=0.02)
    assert found["log_mstar"] == pytest.approx(np.log10(0.95e11), abs=0.001)
    sigma = np.sqrt(np.pi / 16 * (1 - 2**-1.5) * 4.30091e-6 * 1e12 / 4)
    assert found["sigma_e"] == pytest.approx(sigma, rel=0.015)
    with pytest.raises(galscale.InputError, match=r"unit of length of .* is not known"):
        measure(path)


def test_comoving_units_in_two_files_across_a_periodic_edge(tmp_path):
    (stars, speeds), h, z = plummer(20_000), 0.7, 1.0
    header = {"UnitLength_in_cm": [3.085678e21], "UnitMass_in_g": 1.989e43, "HubbleParam": h}
    header |= {"Redshift": z, "BoxSize": 5000, "NumFilesPerSnapshot": 2}
    for part in range(2):
        placed = stars[part::2] * 5 * h * (1 + z) % 5000
        write(tmp_path / f"snap.{part}.hdf5", {4: (placed, speeds[part::2], h / 2000)}, **header)
    found = measure(tmp_path / "snap")["initial"]
    assert found["re_kpc"] == pytest.approx(5, rel=0.03)
    assert found["log_mstar"] == pytest.approx(11, abs=0.001)
    plain = write(tmp_path / "plain.hdf5", {4: (stars * 5, speeds, h / 2000)})
    with pytest.raises(galscale.InputError, match=r"plain.hdf5 does not state its units, but"):
        measure(tmp_path / "snap", plain)


def test_a_pair_is_split_at_the_start_and_flagged_at_the_end(cli, tmp_path):
    main, satellite = dehnen(20_000, truncation=30), 0.4 * dehnen(4000, 1, truncation=30)
    for name, parts in {
        "alone": [main],
        "pair": [satellite + np.array([150, 20, 0]), main],
        "close": [main, satellite + np.array([4, 1, 0])],
        "merged": [main, 4 * satellite],
    }.items():
        np.savetxt(
            tmp_path / f"{name}.csv", np.vstack(parts), "%g", ",", header="x,y,z", comments=""
        )
    rows = (
        "initial,remnant,xi\npair.csv,merged.csv,0.2\nalone.csv,merged.csv,\npair.csv,close.csv,\n"
    )
    (tmp_path / "runs.csv").write_text(rows)
    words = ["--manifest", "runs.csv", "--re-kpc", 8.5, "--json", "--out", "run", "--jobs", 1]
    done = cli("merger", "measure", *words)
    assert done.returncode == 3, done.stderr
    assert "NOT MERGED" in done.stderr
    pair, alone, close = json.loads(done.stdout)["runs"]
    assert (pair["merged"], close["merged"]) == (True, False)
    assert pair["delta_gamma10"] == pytest.approx(alone["delta_gamma10"], abs=0.003)
    assert alone["xi"] == pytest.approx(len(satellite) / len(main))
    assert pair["dgamma10_dlog_mstar"] == pytest.approx(
        pair["delta_gamma10"] / np.log10(1.2), rel=0.03
    )
    responses = galscale.read_catalog(tmp_path / "run/tables/responses.ecsv")
    assert responses["delta_gamma10"].values[0] == pair["delta_gamma10"]


def test_galaxies_with_cores_are_told_apart():
    main, other = plummer(10_000)[0], plummer(10_000, seed=1)[0]
    for companion in (other + np.array([4, 0, 0]), 0.3 * dehnen(2000) + np.array([2.5, 0, 0])):
        assert not measure(table(main), table(np.vstack([main, companion])), re_kpc=8.5)["merged"]
    assert all(measure(table(plummer(5000, s)[0]), re_kpc=8.5)["merged"] for s in range(10))


def test_a_pynbody_snapshot_keeps_its_disc(real_data):
    import pynbody

    path = real_data("snapshots/C10.hdf5")
    with warnings.catch_warnings(action="ignore"):
        found = measure(pynbody.load(str(path)), path, re_kpc=8.5)
    assert found["delta_gamma10"] == 0


def test_lines_of_sight():
    disc = table(dehnen(50_000) * [1, 1, 0.4])
    face_on, edge_on, many = (
        measure(disc, length_kpc=5, **each)["initial"]
        for each in ({}, {"line_of_sight": "x"}, {"views": 12})
    )
    assert edge_on["re_kpc"] / face_on["re_kpc"] == pytest.approx(0.4**0.5, rel=0.02)
    assert edge_on["re_kpc"] < many["re_kpc"] < face_on["re_kpc"]
    assert many["gamma10_between_views"] > 0.01


@pytest.mark.parametrize(
    ("name", "size", "shape", "gamma", "mass"),
    [
        ("remnant_xi1", 3.09, 0.53, -0.567, -0.105),
        ("remnant_xi0.2", 2.29, 0.76, -0.344, -0.164),
        ("isolated", 1.51, 0.97, -0.327, -0.122),
    ],
)
def test_an_independent_measurement(real_data, name, size, shape, gamma, mass):
    folder = real_data("mergers")
    found = measure(folder / "initial.hdf5", folder / f"{name}.hdf5", re_kpc=8.5)
    assert found["remnant"]["re_kpc"] / 8.5 == pytest.approx(size, rel=0.03)
    assert found["remnant"]["axis_ratio"] == pytest.approx(shape, abs=0.03)
    assert found["delta_gamma10"] == pytest.approx(gamma, abs=0.04)
    assert found["delta_log_m10"] == pytest.approx(mass, abs=0.025)
    net = measure(
        folder / "initial.hdf5",
        folder / f"{name}.hdf5",
        control=folder / "isolated.hdf5",
        re_kpc=8.5,
    )
    assert net["delta_gamma10"] == pytest.approx(gamma + 0.327, abs=0.04)


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("C10.hdf5", (("2", "4"), 1062, False)),
        ("SimSpin_example_Gadget", (("2", "3"), 2500, False)),
        ("SimSpin_example_HDF5.hdf5", (("2",), 2000, False)),
        # A shell of a galaxy's outer stars, and a satellite 15,000 times as dense.
        ("SimSpin_example_IllustrisTNG.hdf5", (("4",), 2000, True)),
        ("galaxy_littleendian.dat", (("2",), 20_000, True)),
        ("model3_child_compact.tipsy", (("star",), 2000, False)),
        ("gassphere_bigendian.dat", "has no stars: it holds 1,472 of type 0"),
        ("disk.nemo", "NEMO"),
    ],
)
def test_other_peoples_snapshots(real_data, name, expected):
    path = real_data(f"snapshots/{name}")
    before = hashlib.sha256(path.read_bytes()).digest()
    if isinstance(expected, str):
        with pytest.raises(galscale.InputError, match=expected):
            read_snapshot(path)
    else:
        snapshot = read_snapshot(path)
        pair = main_galaxy(snapshot).companions > 0
        assert (snapshot.star_types, len(snapshot.stars), pair) == expected
        kpc = 0.77058363 / 0.6774 if "TNG" in name else None
        assert snapshot.units.kpc == pytest.approx(kpc)
    assert hashlib.sha256(path.read_bytes()).digest() == before


@pytest.mark.parametrize(("growth", "warned"), [(1, False), (1.3, True)])
def test_a_control_that_has_drifted_draws_a_warning(growth, warned):
    first, later = (dict(zip("xyz", each.T, strict=True)) for each in np.split(dehnen(40_000), 2))
    later = {name: growth * each for name, each in later.items()}
    found = galscale.merger.measure(first, later, later, re_kpc=8.5)
    assert any("Left alone" in each for each in found["warnings"]) == warned


def test_the_demo_is_a_mock_whose_gain_is_known():
    result = galscale.run("merger-measure", demo=True, progress=False)
    assert result.summary["mock"]
    radii = np.hypot(*dehnen(10**6, truncation=100)[:, :2].T)
    own, gained = (np.mean(size * radii < np.median(radii) * 10 / 8.5) for size in (1, 3))
    found = result.derived["delta_log_m10"]
    assert found["value"] == pytest.approx(np.log10(1 + 0.2 * gained / own), abs=3 * found["sd"])
