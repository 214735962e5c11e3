import galsim
import numpy as np
import pytest
from astropy.cosmology import FlatLambdaCDM
from astropy.io import fits
from astropy.table import Table
from scipy import ndimage

import galscale
from galscale import InputError
from galscale_plugins.observables.collar import SersicCollar
from galscale_plugins.photometry.render import Renderer, Shape
from reference import downloads, images

GALAXY = {"n": 3.0, "re": 1.3, "q": 0.6, "angle": 30.0, "mag": 18.5, "offset": (0.3, -0.4)}
TRUTH = np.array(images.collar(3.0, 1.3, 18.5))[:, None]


def measure(*rows, **settings):
    return galscale.photometry(Table(list(rows)), jobs=1, progress=False, **settings)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def row(tmp_path, rng):
    return images.listed(tmp_path, "007", images.drawn(**GALAXY), rng)


def assert_right(found):
    misses, errors = images.misses(found, TRUTH)
    assert (np.abs(misses) < np.minimum(4 * errors, [[0.015], [0.02]])).all()


@pytest.mark.parametrize(
    ("n", "re", "q"),
    [(1, 1.5, 0.5), (4, 1.0, 0.7), (6, 0.08, 0.6), (0.5, 0.3, 0.15), (8, 0.5, 0.8)],
)
def test_rendering_matches_galsim(n, re, q):
    """The third has half of its light within one pixel."""
    expected = images.drawn(n, re, q, 20, offset=(0.3, -0.2), params=images.EXACT)
    e, angle = -np.log(q), np.radians(40)
    shape = np.array(
        [50.3, 49.8, np.log(re / 0.2), np.log(n), e * np.cos(angle), e * np.sin(angle)]
    )
    draw = Renderer((101, 101), images.star()).images
    image, *derivatives = draw(Shape(*shape))
    assert np.abs(image - expected).max() < 5e-4 * expected.max()
    assert image.sum() == pytest.approx(expected.sum(), rel=3e-4)
    for step, found in zip(0.01 * np.eye(6), derivatives, strict=True):
        slope = (draw(Shape(*shape + step))[0] - draw(Shape(*shape - step))[0]) / 0.02
        assert np.abs(found - slope).max() < 0.01 * np.abs(slope).max()


def test_the_collar_is_unbiased_and_its_errors_cover(tmp_path):
    rows, truth = images.sample(tmp_path, [1, 2, 4, 8] * 8, seed=0)
    misses, errors = images.misses(found := measure(*rows), truth)
    assert set(found["flags"].values) <= {"ok", "faint_at_10kpc", "at_limit"}
    assert (np.abs(misses.reshape(2, 8, 4).mean(axis=1)) < [[0.015], [0.01]]).all()
    assert np.sqrt(np.mean((misses / errors) ** 2, axis=1)) == pytest.approx([1, 1], abs=0.375)
    again = SersicCollar().derive(found.assign(log_mstar=found["z"], log_mstar_err=0 * found["z"]))
    assert again["gamma10_err"].values == pytest.approx(found["gamma10_err"].values, rel=0.02)


def test_correlated_noise_widens_the_errors(row, rng):
    """Smoothing by [1, 2, 1] / sqrt(6) keeps the variance, and multiplies a sum's by 16 / 6."""
    white = measure(row)["mag_r_err"].item()
    noise = ndimage.convolve1d(rng.normal(size=(101, 101)), np.array([1, 2, 1]) / 6**0.5)
    fits.writeto(
        row["image"], images.drawn(**GALAXY) + noise * fits.getdata(row["noise"]), overwrite=True
    )
    assert measure(row)["mag_r_err"].item() / white == pytest.approx((16 / 6) ** 0.5, rel=0.15)


def test_neighbours_and_saturation(tmp_path, rng):
    crowd = images.drawn(**GALAXY) + images.drawn(4, 1.0, mag=18.7, offset=(22, 10))
    crowd += images.drawn(1, 0.05, mag=22.5, offset=(-9, 8)) + images.drawn(
        1, 0.5, mag=23, offset=(-30, -30)
    )
    crowded = images.listed(tmp_path, "crowded", crowd, rng)
    assert_right(found := measure(crowded))
    assert (found["neighbours"].item(), found["flags"].item()) == (1, "ok")
    assert abs(images.misses(measure(crowded, neighbours="none"), TRUTH)[0][1]) > 0.03
    clipped = images.listed(tmp_path, "clipped", images.drawn(**GALAXY), rng)
    pixels = fits.getdata(clipped["image"])
    fits.writeto(clipped["image"], pixels.clip(max=0.6 * pixels.max()), overwrite=True)
    assert_right(found := measure(clipped))
    assert found["flags"].item() == "centre_masked"


def test_a_far_brighter_neighbour_does_not_take_the_galaxys_place(tmp_path, rng):
    pair = images.drawn(**GALAXY) + images.drawn(4, 1.5, mag=15.5, offset=(20, 0))
    assert_right(found := measure(images.listed(tmp_path, "pair", pair, rng)))
    assert found["x"].item() == pytest.approx(50.3, abs=0.1)
    alone = images.listed(tmp_path, "alone", images.drawn(4, 1.5, mag=17, offset=(15, 0)), rng)
    assert measure(alone)["flags"].item() == "off_centre"


def test_what_spoils_a_fit_or_a_mass_is_flagged(row, tmp_path):
    fits.writeto(tmp_path / "floor.fits", images.star(size=51) + 1e-4)
    row |= {"log_mstar": 11.0, "log_mstar_err": 0.1, "mag_ref": 18.5}
    changes = {
        "ok": {},
        "psf_sky": {"psf": str(tmp_path / "floor.fits")},
        "failed": {"noise": row["image"]},
        "no_redshift no_mass": {"z": 75000.0},
        "no_mass": {"zero_point": -30},
    }
    found = measure(*(row | each | {"id": flags} for flags, each in changes.items()))
    assert list(found["flags"].values) == list(changes)
    assert np.isnan(found["log_m10"].values[2:]).all()


def test_bands_share_one_shape(tmp_path, row, rng):
    psf = galsim.Moffat(3, fwhm=1.0, trunc=2.4)
    blue = images.drawn(**GALAXY | {"mag": 19.7, "offset": (0.9, 0.0)}, psf=psf)
    other = images.listed(tmp_path, "007", blue, rng, images.star(psf, 26), sky=-2e-12, band="g")
    found = measure(other, row | {"band": "r"}, band="r", mag_err_floor=0.05)
    assert (found["mag_g"] - found["mag_r"]).item() == pytest.approx(1.2, abs=0.015)
    assert found["mag_g_err"].item() == pytest.approx(0.052, abs=0.002)
    for name, true in {"sersic_n": 3, "re_arcsec": 1.3, "axis_ratio": 0.6, "angle": 30}.items():
        assert abs(found[name] - true) < 3.5 * found[f"{name}_err"] < 0.15 * true


def test_masses(row):
    light = images.collar(3.0, 1.3, 18.5)[0]
    found = measure(row | {"log_mstar_p16": 10.9, "log_mstar_p84": 11.1, "mag_ref": 19.0})
    assert found["log_m10"].item() == pytest.approx(11 + 0.4 * (19 - light), abs=0.005)
    assert found["log_m10_err"].item() == pytest.approx(0.1, abs=0.001)
    found = measure(row | {"log_mstar": 11, "log_mstar_err": 0.1}, mass_of_sersic=True)
    gain = 0.4 * (found["mag_r"] - found["mag_r_10kpc"]).item()
    assert (found["log_mstar"].item(), found["log_m10"].item()) == pytest.approx((11, 11 + gain))
    found = measure(row | {"mass_to_light": 3, "mass_to_light_err": 0.9, "k_correction": 0.3})
    absolute = light - FlatLambdaCDM(70, 0.3).distmod(images.Z).value - 0.3
    assert found["log_m10"].item() == pytest.approx(
        np.log10(3) + 0.4 * (4.65 - absolute), abs=0.005
    )
    for given, words in (
        ({"log_mstar": 11, "log_mstar_err": 0.1}, "which light"),
        ({"log_mstar": 1e11, "log_mstar_err": 0.1}, "Check its unit"),
        ({"mass_to_light": 3, "mass_to_light_err": 1}, "k_correction"),
    ):
        with pytest.raises(InputError, match=words):
            measure(row | given)


def test_a_batch_flags_bad_cutouts_and_resumes(cli, row, tmp_path):
    fits.writeto(tmp_path / "empty.fits", np.random.default_rng(1).normal(0, 2.5e-12, (101, 101)))
    (tmp_path / "broken.fits").write_text("not an image")
    bad = {
        "cannot be read": {"image": "broken.fits"},
        "No such file": {"psf": "gone.fits"},
        "no source is detected": {"image": "empty.fits"},
        "but the image is": {"noise": row["psf"]},
        "times as much as the map": {"noise": "1e-13"},
    }
    Table([row, *(row | each | {"id": f"../{i}"} for i, each in enumerate(bad.values()))]).write(
        tmp_path / "list.csv"
    )
    done = cli("photometry", "list.csv", "--out", "fits.ecsv", "--jobs", 1)
    assert done.returncode == 0, done.stderr
    found = Table.read(tmp_path / "fits.ecsv")
    assert (found["id"][0], list(found["flag"])) == ("007", [0, 1, 1, 1, 1, 1])
    assert all(words in reason for words, reason in zip(bad, found["reason"][1:], strict=True))
    [plot] = (tmp_path / "fits.ecsv.checks").glob("*.png")
    drawn, again = plot.stat().st_mtime_ns, {"out": tmp_path / "fits.ecsv", "jobs": 1}
    with pytest.raises(InputError, match="exists"):
        galscale.photometry(tmp_path / "list.csv", **again)
    fits.writeto(tmp_path / "gone.fits", images.star())
    assert galscale.photometry(tmp_path / "list.csv", resume=True, **again)["flag"][2] == 0
    assert plot.stat().st_mtime_ns == drawn


def test_a_join_keeps_the_surveys_own_magnitudes(row, tmp_path):
    measure(row | {"id": "135000000000000001"}, out=tmp_path / "fits.ecsv", plots=False)
    files = downloads.gama(tmp_path)[:3]
    joined = galscale.catalog(
        "gama-kids", files, join={"file": str(tmp_path / "fits.ecsv")}
    ).catalog
    assert joined["mag_r"].item() == pytest.approx(19)
    assert joined["log_mstar"].item() == pytest.approx(11 + 0.4 * (19 - 18.5), abs=0.02)


def test_real_kids_galaxies(real_data):
    """One is a plain disc, and the other has a bulge and a ring."""
    parts = {"image": "fitim", "noise": "sigma", "psf": "psfim", "mask": "mskim"}
    rows = (
        {
            "id": name,
            **{k: str(real_data(f"kids_cutouts/{name}{v}.fits")) for k, v in parts.items()},
        }
        for name in ("G266035", "G266033")
    )
    found = measure(*rows, pixel_scale=0.2, zero_point=0)
    assert list(found["flags"].values) == ["ok", "poor_fit"]
    flux = fits.getdata(real_data("kids_cutouts/G266035fitim.fits"))[
        fits.getdata(real_data("kids_cutouts/G266035segim.fits")) == 4
    ].sum()
    assert found["mag_r"].values[0] == pytest.approx(-2.5 * np.log10(flux), abs=0.03)
