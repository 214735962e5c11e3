import subprocess
import sys

import h5py
import numpy as np
import pytest
from astropy.io import fits
from astropy.table import Table

import galscale
from galscale import InputError
from galscale.tables import binary

TEXT = """name,RA,Dec,redshift,M,e_M,lo,hi,vel,vel_err,size,Q/SF,kind
007,10:00:00,-02:30:00,0.1,1e11,2e10,10.9,11.2,200000,10000,3.5,1,E
008,11:00:00,+01:00:00,0.2,-99,1e10,10.9,11.1,150000,9000,7,0,S0
009,12:00:00,+00:30:00,0.3,4e11,1e10,11.5,11.7,300000,9000,1.4,1,S
"""


@pytest.fixture
def mapped(tmp_path):
    (path := tmp_path / "mine.csv").write_text(TEXT)
    angles = {"ra": {"column": "RA", "unit": "hourangle"}, "dec": {"column": "Dec", "unit": "deg"}}

    def build(where=(), **columns):
        rules = {"id": "name", "z": "redshift", **angles, **columns}
        return galscale.catalog("table", path, columns=rules, where=where).catalog

    return build


def first(catalog, *names):
    return [catalog[name].values[0] for name in names]


def test_units_imf_h_and_constants(mapped):
    catalog = mapped(
        log_mstar={"column": "M", "log": True, "imf": "kroupa", "h": 1},
        log_mstar_err="e_M",
        sigma={"column": "vel", "unit": "m/s"},
        re_kpc={"column": "size", "h": 1},
        sersic_n=4,
    )
    found = first(
        catalog,
        "ra",
        "dec",
        "log_mstar",
        "log_mstar_err",
        "sigma",
        "sigma_err",
        "re_kpc",
        "sersic_n",
    )
    assert found == pytest.approx([150, -2.5, 11 + 0.3098 - 0.04, 0.08686, 200, 10, 5, 4], abs=1e-4)
    assert list(catalog["id"]) == ["007", "008", "009"]
    assert np.isnan(catalog["log_mstar"][1])


def test_percentiles(mapped):
    catalog = mapped(log_mstar={"percentiles": ["lo", "hi"]})
    assert first(catalog, "log_mstar", "log_mstar_err") == pytest.approx([11.05, 0.15])


@pytest.mark.parametrize(
    ("where", "ids"),
    [
        (["Q/SF == 1", "z<0.3"], ["007"]),
        ("kind == E, S0", ["007", "008"]),
        ("kind != 'E'", ["008", "009"]),
        ("REDSHIFT >= 0.2", ["008", "009"]),
        ("Q/SF & 1", ["007", "009"]),
    ],
)
def test_filters(mapped, where, ids):
    assert list(mapped(where)["id"]) == ids


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"log_mstar": "M"}, "log_mstar is typically 2.5e.11.*log = true"),
        ({"sigma": "redshift"}, "like a logarithm"),
        ({"log_sigma_e": "vel"}, "looks linear"),
        ({"sigma": "vell"}, "Did you mean 'vel'"),
        ({"sigma": {"column": "vel", "unit": "kpc"}}, "cannot be converted to km/s"),
        ({"sigma": {"colum": "vel"}}, "Did you mean 'column'"),
        ({"where": "knd == 1"}, "Did you mean 'kind'"),
        ({"where": "z > abs(1)"}, "needs one number"),
        ({"where": "0.1 < z < 0.2"}, "not a filter"),
    ],
)
def test_mistakes(mapped, settings, message):
    with pytest.raises(InputError, match=message):
        mapped(**settings)


def test_an_analysis_config_names_a_survey(tmp_path):
    galscale.mock("relation", n=500, out=tmp_path / "mine.ecsv")
    (config := tmp_path / "fit.toml").write_text(
        'x = "log_mstar"\ny = "log_sigma_e"\n[[catalog]]\nsurvey = "table"\nfiles = ["mine.ecsv"]\n'
        'where = "log_mstar >= 11.2"\ncolumns = {log_mstar = "x", log_sigma_e = "y"}\n'
    )
    result = galscale.run("relation", config, progress=False, report=False, out=tmp_path / "run")
    assert set(result.fit.observed_data["x_min"].values) == {11.2}
    assert result.fit.summary["n_used"] + result.fit.left_out["not log_mstar >= 11.2"] == 500
    config.write_text(config.read_text().replace("11.2", "11.3"))
    with pytest.raises(InputError, match=r"catalog\.1\.where changed"):
        galscale.run("relation", config, out=tmp_path / "run", resume=True)


def test_vizier_tsv_and_machine_readable_tables(tmp_path):
    (tmp_path / "asu.tsv").write_text(
        "#RESOURCE=yCat\n#Column\tsigma*\t(F6.1)\tDispersion\n\nid\tsigma*\n \tkm/s\n---\t------\n"
        "1\t 200.5\n2\t      \n"
    )
    Table({"id": [1, 2], "sigma*": np.ma.array([200.5, 0], mask=[0, 1])}).write(
        tmp_path / "table.txt", format="ascii.mrt"
    )
    for name in ("asu.tsv", "table.txt"):
        sample = galscale.numeric_sample(galscale.read_catalog(tmp_path / name), ["sigma*"])
        assert sample.catalog["sigma*"].values.tolist() == [200.5]
        assert sample.left_out == {"blank or NaN in sigma*": 1}


def test_hdf5_with_one_array_a_column(tmp_path):
    with h5py.File(tmp_path / "galaxies.h5", "w") as file:
        file["Galaxies/mass"], file["Galaxies/sigma"] = [11.0, 11.5], [200, 250]
    assert list(galscale.read_catalog(tmp_path / "galaxies.h5", ["MASS"])) == ["mass"]


def test_fits_in_several_chunks_with_nulls_and_unsigned_ids(tmp_path, monkeypatch):
    ids = np.arange(50, dtype=np.uint64) + np.uint64(2**63)
    Table({"id": ids, "n": np.ma.masked_equal(np.arange(50), 7)}).write(tmp_path / "t.fits")
    monkeypatch.setattr(binary, "_CHUNK_BYTES", 100)
    sample = galscale.numeric_sample(galscale.read_catalog(tmp_path / "t.fits"), ["n"])
    assert sample.catalog["n"].values.tolist() == [n for n in range(50) if n != 7]
    assert sample.catalog["id"].values[-1] == str(2**63 + 49)


@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak memory from /proc")
@pytest.mark.slow
def test_a_2_gb_fits_file_is_read_in_500_mb(tmp_path):
    columns = [fits.Column("z", "D"), fits.Column("spectrum", "249D")]
    hdus = fits.HDUList([fits.PrimaryHDU(), fits.BinTableHDU.from_columns(columns)])
    hdus[1].header["NAXIS2"] = rows = 1_080_000
    with (path := tmp_path / "large.fits").open("wb") as file:
        file.write("".join(hdu.header.tostring() for hdu in hdus).encode())
        file.truncate(file.tell() + 2000 * rows)  # sparse, so it takes no disk
    code = (
        f"import galscale; assert galscale.read_catalog({str(path)!r}, ['z'])['z'].size == {rows};"
        "print(open('/proc/self/status').read().split('VmHWM:')[1].split()[0])"
    )
    assert int(subprocess.check_output([sys.executable, "-c", code])) < 500_000
