import numpy as np
import pytest
from astropy.cosmology import FlatLambdaCDM
from astropy.table import Table

import galscale
from galscale import InputError
from galscale.testing import ObservableContract, SurveyContract
from galscale_plugins.observables.aperture import ApertureCorrection
from galscale_plugins.observables.sizes import Sizes, kpc_per_arcsec
from reference import downloads

MAKERS = {
    "sdss": downloads.sdss,
    "legac": downloads.legac,
    "boss": downloads.boss,
    "gama-kids": downloads.gama,
}
COSMOLOGY = FlatLambdaCDM(70, 0.3)


def values(sample, *names, row=0):
    return [sample.catalog[name].values[row] for name in names]


class TestContract(SurveyContract):
    @pytest.fixture(params=MAKERS)
    def name(self, request):
        return request.param

    @pytest.fixture
    def survey(self, name):
        return galscale.load_registry().load("survey", name)()

    @pytest.fixture
    def files(self, name, tmp_path):
        return MAKERS[name](tmp_path)

    def test_through_the_command(self, cli, name, files, tmp_path):
        done = cli("catalog", name, *files, "--out", "out.fits")
        assert done.returncode == 0, done.stderr
        assert done.stdout.startswith("cut ")
        made, read = (
            galscale.catalog(name, files).catalog,
            galscale.read_catalog(tmp_path / "out.fits"),
        )
        assert read.equals(made)
        assert galscale.carried_terms(read) == galscale.carried_terms(made)

    def test_another_surveys_file(self, name, tmp_path):
        other = downloads.legac if name == "gama-kids" else downloads.gama
        with pytest.raises(InputError, match="is not a file of this survey"):
            galscale.catalog(name, other(tmp_path))

    def test_an_empty_selection(self, name, files):
        with pytest.raises(InputError, match="the cut 'z > 5' removes the last"):
            galscale.catalog(name, files, where="z > 5")

    def test_its_template_is_a_valid_config(self, name, files, tmp_path):
        (config := tmp_path / "survey.toml").write_text(galscale.init(name))
        assert len(galscale.catalog(name, files, config)) > 0


class TestObservables(ObservableContract):
    @pytest.fixture(params=[Sizes(), ApertureCorrection()])
    def observable(self, request):
        return request.param

    @pytest.fixture
    def catalog(self, tmp_path):
        return galscale.catalog("sdss", downloads.sdss(tmp_path)).catalog


def test_distances_match_astropy():
    z = np.geomspace(1e-3, 10, 50)
    assert kpc_per_arcsec(z) == pytest.approx(
        COSMOLOGY.kpc_proper_per_arcmin(z).value / 60, rel=1e-6
    )


def test_sdss(tmp_path):
    sample = galscale.catalog("sdss", downloads.sdss(tmp_path))
    assert [count for _, count in sample.steps] == [16, 15, 14, 13, 12, 9, 8, 7, 5, 3]
    assert list(sample.catalog["id"]) == [downloads.spec_obj_id(9000, 52000, f) for f in (1, 2, 3)]
    found = values(
        sample, "ew_oii", "mag_r", "log_mstar", "log_mstar_err", "re_arcsec", "log_sigma_e"
    )
    assert found == pytest.approx([-3, 16.9, 10.96, 0.1, 3, np.log10(200 * 2**-0.066)])
    assert np.isnan(values(sample, "log_mstar", row=1))
    assert "NOT known to be complete" in repr(sample)


def test_skyserver_csv_with_its_own_names(tmp_path):
    (path := tmp_path / "query.csv").write_text(
        "#Table1\nspecObjID,redshift,velDisp,velDispErr,petroMag_r,extinction_r\n"
        "10133099436492711936,0.1,200,9,17,0.1\n299489677444933632,0.1,null,null,17,0.1\n"
    )
    sample = galscale.catalog("sdss", path, names={"z": "redshift"})
    assert list(sample.catalog["id"]) == ["10133099436492711936"]
    assert "NOT made" in repr(sample)
    with pytest.raises(InputError, match=r"the id 10133099436492711936 appears more than once"):
        galscale.catalog("sdss", [path, path], names={"z": "redshift"})
    path.write_text(path.read_text().replace("10133099436492711936", "1.01331E+19"))
    with pytest.raises(InputError, match="saved as decimal numbers"):
        galscale.catalog("sdss", path, names={"z": "redshift"})


@pytest.mark.parametrize("release", ["DR2", "DR3"])
def test_legac(tmp_path, release):
    sample = galscale.catalog("legac", downloads.legac(tmp_path, release))
    catalog = sample.catalog
    assert list(catalog["id"]) == ["1", "2", "3"]
    assert catalog["sigma_e"].values == pytest.approx([210, 210, 262.5])
    assert catalog["weight"].values == pytest.approx(np.array([4, 10, 4]) / 6)
    assert catalog["ew_oii"].values == pytest.approx([-2, np.nan, -2], nan_ok=True)
    assert catalog["log_mstar"].values == pytest.approx([11.2, np.nan, 11.2], nan_ok=True)
    assert values(sample, "mag_ks") == pytest.approx([20])


def test_legac_with_the_other_sign_is_refused(tmp_path):
    spectra, *others = downloads.legac(tmp_path)
    flipped = Table.read(spectra)
    flipped["OII_3727_EW"] *= -1
    flipped.write(spectra, overwrite=True)
    with pytest.raises(InputError, match="emission should be negative"):
        galscale.catalog("legac", [spectra, *others])
    assert len(galscale.catalog("legac", [spectra, *others], emission="positive")) == 3


def test_boss(tmp_path):
    sample = galscale.catalog("boss", files := downloads.boss(tmp_path))
    assert list(sample.catalog["id"]) == [f"4055-55359-{fiber}" for fiber in (1, 2, 3)]
    error = 1.0857362 / 2 / downloads.nanomaggies(22.0, 20.4, 19.3)[3]
    found = values(sample, "z", "mag_i", "mag_i_err", "d_perp")
    assert found == pytest.approx([0.55, 19.3, error, 0.8])
    assert values(sample, "sigma", row=1) == [0]
    curves = sample.catalog["sigma_lnl"]
    assert curves[0].sel(sigma_grid=[225, 0]).values == pytest.approx([0, -28.125])
    assert curves[2].isnull().all()
    assert len(galscale.catalog("boss", files, colour_cuts=False)) == 8
    assert len(galscale.catalog("boss", files, cuts=False)) == 16


@pytest.mark.parametrize("suffix", ["ecsv", "fits", "nc"])
def test_curves_keep_their_grid_and_csv_is_refused(tmp_path, suffix):
    files, out = downloads.boss(tmp_path), tmp_path / f"boss.{suffix}"
    made = galscale.catalog("boss", files, out=out).catalog
    assert galscale.read_catalog(out)["sigma_lnl"].equals(made["sigma_lnl"])
    with pytest.raises(InputError, match="Write ECSV"):
        galscale.catalog("boss", files, out=tmp_path / "boss.csv")
    with pytest.raises(InputError, match="one of the input files"):
        galscale.catalog("boss", files, out=files[0], overwrite=True)


def test_gama(tmp_path):
    sample = galscale.catalog("gama-kids", downloads.gama(tmp_path))
    assert list(sample.catalog["id"]) == ["135000000000000001", "135000000000000002"]
    kpc = 1.6 * COSMOLOGY.kpc_proper_per_arcmin(0.2).value / 60
    found = values(sample, "z", "mag_r", "re_kpc", "log_mstar", "log_mstar_err", "dn4000")
    assert found == pytest.approx([0.2, 19, kpc, 11.1, 0.12, 1.8])


def test_gama_with_the_users_own_sersic_fits(tmp_path):
    (fits := tmp_path / "galnet.csv").write_text(
        "name,RA,DEC,Reff,n,mag\nA,180.0001,-2.5,1.5,3,18.5\nB,10,10,1,1,19\n"
    )
    columns = {"id": "name", "re_arcsec": "Reff", "sersic_n": "n", "mag_r_sersic": "mag"}
    join = {"file": str(fits), "on": "sky", "columns": columns}
    sample = galscale.catalog("gama-kids", downloads.gama(tmp_path)[:3], join=join)
    assert list(sample.catalog["id"]) == ["135000000000000002"]
    assert values(sample, "re_arcsec", "sersic_n", "log_mstar") == pytest.approx([1.5, 3, 11.2])
    assert (
        "12 of the survey's rows have no match, and 1 of its own were not used (B)"
        in sample.notes[-2]
    )


def test_a_morphology_list_joined_by_id(tmp_path):
    files, listed = downloads.legac(tmp_path), tmp_path / "morphology.csv"
    listed.write_text("id,type,log_mstar\n1,E,11.5\n2,S,11.0\n3,E,11.4\n")
    join = {"file": str(listed), "where": "type == E", "columns": {"log_mstar_err": 0.07}}
    catalog = galscale.catalog("legac", files, join=join).catalog
    assert catalog["log_mstar"].values.tolist() == [11.5, 11.4]
    assert catalog["log_mstar_err"].values.tolist() == [0.07, 0.07]
    listed.write_text("id,type\n1,E\n1,E\n")
    with pytest.raises(InputError, match=r"morphology\.csv: the id 1 appears more than once"):
        galscale.catalog("legac", files, join=join)


def test_high_z_in_journal_layout_with_a_further_table(tmp_path):
    (belli := tmp_path / "belli.txt").write_text(
        "Table 2 \nA mock sample\n\nObject ID\tR.A.\tDecl.\tz\tsigma_e\tR_e\tlog M_*/M_sun\t\n"
        "(J2000)\t(J2000)\t(km s^-1)\t\n"
        "007^a\t150.0\t2.0\t1.2\t250 +or- 20\t2.0\t11.0 +or- 0.05\t\n"
        "8\t151.0\t2.0\t1.3\tcdots\t2.0\t11.1 +or- 0.05\t\n"
        "9\t152.0\t2.0\t1.3\t200 +or- 20\t2.0\t10.4 +or- 0.05\t\n"
        "Notes. Invented for a test.\na A footnote of 2 lines.\n"
    )
    (further := tmp_path / "G15.csv").write_text(
        "id,ra,dec,z,M,s,up,down\n1,150.0002,2,1.2,2e11,260,30,20\n2,151,2,1.3,1e11,300,40,25\n"
    )
    columns = {"log_mstar": {"column": "M", "log": True}, "sigma_e": "s"}
    columns |= {"sigma_e_err_hi": "up", "sigma_e_err_lo": "down"}
    sample = galscale.catalog("high-z", [further, belli], columns=columns)
    assert list(sample.catalog["id"]) == ["B14-007", "G15-2"]
    names = (
        "sigma_e",
        "sigma_e_err_lo",
        "sigma_e_err_hi",
        "log_mstar",
        "log_mstar_err",
        "log_mstar_min",
    )
    assert values(sample, *names) == [250, 20, 20, 11, 0.05, 10.5]
    assert values(sample, *names, row=1) == [300, 25, 40, 11, 0.1, 10.5]
    assert "G15-1 = B14-007" in sample.notes[0]
    with pytest.raises(InputError, match="none of the tables that high-z knows"):
        galscale.catalog("high-z", further)


def test_maps_and_filters_reach_derived_and_further_columns(tmp_path):
    columns = {"log_mstar": {"column": "log_mstar", "offset": 0.1}, "re_kpc_err": 0.3}
    sample = galscale.catalog(
        "gama-kids", downloads.gama(tmp_path), columns=columns, where="SC >= 7"
    )
    assert len(sample) == 1
    assert values(sample, "log_mstar", "re_kpc_err", "re_arcsec_err") == pytest.approx(
        [11.2, 0.3, 0.16]
    )
    for survey in ("sdss", "boss"):
        assert len(galscale.catalog(survey, MAKERS[survey](tmp_path), where="FIBERID <= 2")) == 2


def test_unmatched_galaxies_can_keep_the_surveys_values(tmp_path):
    (listed := tmp_path / "masses.csv").write_text("id,log_mstar\n1,11.5\n")
    join = {"file": str(listed), "keep_unmatched": True}
    sample = galscale.catalog("legac", downloads.legac(tmp_path), join=join)
    assert values(sample, "log_mstar", "log_mstar_err") == pytest.approx(
        [11.5, np.nan], nan_ok=True
    )
    assert values(sample, "log_mstar", "log_mstar_err", row=2) == [11.2, 0.1]


def test_a_cut_on_sigma_is_a_cut_on_sigma_e(tmp_path):
    source = {"survey": "legac", "files": downloads.legac(tmp_path), "where": "sigma > 100"}
    with pytest.raises(InputError, match=r"cut in y \(sigma > 100\)"):
        galscale.fit(source, x="log_mstar", y="log_sigma_e")


def test_sdss_photometry_by_position_and_a_boss_file(tmp_path):
    spectra = Table.read(downloads.sdss(tmp_path)[1])[:1]
    del spectra["BESTOBJID"]
    (photometry := tmp_path / "near.csv").write_text(
        "ra,dec,petroMag_r\n151,2,16\n150.0001,2,17.2\n"
    )
    files = [downloads.write(tmp_path, "one.fits", spectra), photometry]
    assert values(galscale.catalog("sdss", files), "mag_r") == [17.2]
    with pytest.raises(InputError, match="Use the survey boss"):
        galscale.catalog("sdss", downloads.boss(tmp_path))
