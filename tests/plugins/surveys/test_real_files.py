"""Every real table, against counts and values read from the files by other means."""

import numpy as np
import pytest

import galscale


@pytest.mark.parametrize(
    ("name", "column", "rows", "numbers"),
    [
        ("sdss/sdss_legacy_hscoverlap_mcut11.0.cat", "mstar", 2012, 2012),
        ("sdss/sdss_fp_selection_magphys_pymorph.fits", "Q/SF", 18_573, 18_573),
        ("legac/legac_fp_selection.fits", "tcor", 1419, 1411),
        ("cmass/cmass_it3_clean_nosat_nooverlap_mcut11.0.cat", "nser", 10_402, 10_402),
        ("cmass/s16a_massive_wide_match_sonnenfeld2019.fits", "ra", 2347, 2347),
        ("high_z/belli2014_table2.txt", "sigma_e_err", 56, 56),
        ("high_z/belli2017_table2.txt", "sigma_re sigma+- sigma_re_unc", 35, 24),
        ("high_z/vandesande2013_table4.csv", "E_sigma", 73, 73),
    ],
)
def test_row_counts(real_data, name, column, rows, numbers):
    catalog = galscale.read_catalog(real_data(name), [column])
    assert catalog.sizes["galaxy"] == rows
    assert (
        len(galscale.numeric_sample(catalog, [galscale.require_column(catalog, column)])) == numbers
    )


def test_high_z(real_data):
    sample = galscale.catalog("high-z", sorted(real_data("high_z").iterdir(), reverse=True))
    assert [count for _, count in sample.steps][:3] == [35 + 56 + 73, 24 + 56 + 73, 153 - 19]
    galaxies = sample.catalog.set_index(galaxy="id")
    one = galaxies.sel(galaxy="vdS13-0-7447")
    assert [one[name] for name in ("sigma_e", "sigma_e_err_lo", "sigma_e_err_hi")] == [287, 52, 55]
    assert galaxies["re_kpc"].sel(galaxy="B17-17364") == pytest.approx(3.1 * 0.7)
    assert galaxies["log_mstar_err"].sel(galaxy="B14-14625") == 0.09


def test_boss_spectra(real_data):
    files = sorted(real_data("boss_spectra").iterdir())
    lowz = galscale.catalog("boss", files, target_bit=0).catalog
    assert lowz["id"].item() == "4565525861424406528"
    assert lowz["sigma"].item() == pytest.approx(272, abs=0.5)
    assert lowz["sigma_lnl"].idxmax("sigma_grid").item() == 250
    assert lowz["mag_i"].item() == pytest.approx(16.547 - 0.204, abs=0.002)
    others = galscale.catalog("boss", files, cuts=False).catalog.isel(galaxy=[0, 2])
    assert others["sigma"].isnull().all()


def test_sdss_spectra(real_data):
    catalog = galscale.catalog("sdss", sorted(real_data("sdss_spectra").iterdir()), z_min=0).catalog
    assert catalog["id"].values[0] == "1169866948352174080"
    assert np.rint([catalog["sigma"], catalog["sigma_err"]]).tolist() == [[182, 17], [7, 13]]


def test_a_config_that_maps_and_filters_a_table(real_data):
    source = {
        "files": real_data("sdss/sdss_fp_selection_magphys_pymorph.fits"),
        "columns": {
            "id": "specObjID",
            "log_sigma_e": "log_sigma_re",
            "log_sigma_e_err": 0.02,
            "log_mstar_err": 0.1,
        },
        "where": ["Q/SF == 1", "log_mstar >= 10.5"],
    }
    result = galscale.fit(source, x="log_mstar", y="log_sigma_e", pivot=11, progress=False)
    assert result.fit.summary["n_used"] == 13_513
    medians = [each.median for each in result.parameters.values()]
    assert medians == pytest.approx([2.228, 0.235, 0.078], abs=0.003)
