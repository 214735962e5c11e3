import gzip

import numpy as np
import pytest
from astropy.table import MaskedColumn, Table

import galscale
from galscale import InputError, LowerLimit, numeric_sample, read_catalog, require_column

CLEAN = "id,mass,sigma\n007,11.2,210\n008,10.95,180.5\n009,11.5,250\n"
SAVED = {
    "clean": CLEAN,
    "BOM and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "old Mac lines": CLEAN.replace("\n", "\r"),
    "semicolons": CLEAN.replace(",", ";").replace(".", ","),
    "tabs": CLEAN.replace(",", "\t"),
    "spaces under a # header": "# made by me\n# " + CLEAN.replace(",", "   "),
    "spaces and tabs": "# " + CLEAN.replace(",1", " \t1").replace(",", " "),
    "title": "Table 2: masses, 2026\n\n" + CLEAN,
    "padded title": "My galaxies,,\n,,\n" + CLEAN,
    "SkyServer": "#Table1\n" + CLEAN,
    "blank rows": CLEAN.replace("210\n", "210\n\n,,\n"),
    "padding and case": CLEAN.replace("mass", " MASS ").replace(",11", ", 11"),
    "quotes": "\n".join('"' + line.replace(",", '","') + '"' for line in CLEAN.split()),
    "units and a rule": CLEAN.replace("sigma\n", "sigma\n,dex,km/s\n---,---,---\n"),
    "trailing commas": CLEAN.replace("\n", ",\n"),
    "line breaks in cells": (
        'id,mass,sigma,"a\nnote"\n007,11.2,210,"odd,\n\nsee 2"\n008,10.95,180.5,"a\n#2"\n'
        '009,11.5,250,5" away\n'
    ),
    "quotes that open nothing": '# a "note\n' + CLEAN.replace("sigma\n", 'sigma\n,dex,"\n'),
    "arcsecond marks": (
        'Sizes in "\nid,mass,sigma,Re "\n-,dex,km/s,"\n007,11.2,210,3\n008,10.95,180.5,5"\n'
        '009,11.5,250,2 " or so\n'
    ),
    "non-ASCII comment": "# M\u2609\n" + CLEAN,
}


def read(path):
    catalog = read_catalog(path, ["mass", "sigma"])
    names = [require_column(catalog, name) for name in ("mass", "sigma")]
    sample = numeric_sample(catalog, names)
    return [sample.catalog[name].values.tolist() for name in ("id", *names)], sample.left_out


EXPECTED = [["007", "008", "009"], [11.2, 10.95, 11.5], [210, 180.5, 250]]


@pytest.fixture
def saved(tmp_path):
    def save(text):
        (tmp_path / "table.csv").write_bytes(text.encode() if isinstance(text, str) else text)
        return tmp_path / "table.csv"

    return save


@pytest.mark.parametrize("form", SAVED)
def test_text_as_people_save_it(saved, form):
    assert read(saved(SAVED[form])) == (EXPECTED, {})


@pytest.mark.parametrize("suffix", ["fits", "fits.gz", "ecsv", "vot", "hdf5", "parquet"])
def test_other_formats_and_float32(tmp_path, suffix):
    table = Table(EXPECTED, names=["id", "mass", "sigma"], dtype=["S3", "f4", "f4"])
    options = {"vot": {"format": "votable"}, "hdf5": {"path": "data"}}.get(suffix, {})
    table.write(tmp_path / f"table.{suffix}", **options)
    assert read(tmp_path / f"table.{suffix}") == (EXPECTED, {})


def test_gzipped_text(tmp_path):
    (tmp_path / "table.csv.gz").write_bytes(gzip.compress(CLEAN.encode()))
    assert read(tmp_path / "table.csv.gz") == (EXPECTED, {})


@pytest.mark.parametrize("blank", ["", "nan", "NaN", "null", "--", "NA", "#N/A", "inf", "-9999"])
def test_missing_values_are_left_out(saved, blank):
    columns, left_out = read(saved(CLEAN.replace("180.5", blank)))
    assert columns == [["007", "009"], [11.2, 11.5], [210, 250]]
    assert list(left_out.values()) == [1]


def test_a_row_of_totals_is_left_out(saved):
    assert read(saved(CLEAN + "Total,33.65,640.5\n")) == (EXPECTED, {"row of totals": 1})


def test_a_value_that_only_resembles_a_placeholder_is_kept():
    catalog = read_catalog({"sigma": [99.0, 150, 210], "velocity": [-99.0, -250, 300]})
    assert len(numeric_sample(catalog, ["sigma", "velocity"])) == 3


def test_long_ids_never_pass_through_floats():
    ids = MaskedColumn([1237652943176138868, 0], mask=[False, True])
    assert read_catalog(Table({"id": ids}))["id"].values.tolist() == ["1237652943176138868", ""]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no rows"),
        ("id,mass,sigma\n", "no rows"),
        ("1,11.2,210\n2,11.3,220\n", "Add a header line"),
        (CLEAN + "010,11.", "row 4 has 2 values for 3 columns"),
        (CLEAN.replace("180.5", "<90"), "column sigma, row 2: '<90' is not a number"),
        (CLEAN.replace("180.5", '"1,234"'), "decimals or thousands"),
        (CLEAN.replace("id,", "mass,"), "two columns are named 'mass'"),
        (CLEAN.replace("id,mass", "Mass,MASS"), "could be Mass or MASS"),
        (CLEAN.encode("utf-16"), "not UTF-8"),
        (CLEAN.replace("008", "0\x008"), "NUL bytes"),
        *((CLEAN.replace(f"00{6 + n}", '"NGC 1'), f"row {n} opens a quote") for n in (1, 2, 3)),
        ('id,mass,sigma,ref\nA,1,2,x\nB,2,3,"\nC,3,4,"\nD,4,5,x\n', "row 2 opens a quote"),
        (CLEAN.replace("009", '"NGC \u00e9'), "row 3 opens a quote"),
    ],
)
def test_unusable_text_is_explained(saved, text, message):
    with pytest.raises(InputError, match=message):
        read(saved(text))


def test_missing_and_truncated_files(tmp_path):
    with pytest.raises(InputError, match="No such file"):
        read(tmp_path / "absent.csv")
    Table({"mass": np.ones(5000)}).write(path := tmp_path / "cut.fits")
    path.write_bytes(path.read_bytes()[:9000])
    with pytest.raises(InputError, match=r"cut\.fits: the file is truncated"):
        read(path)


@pytest.mark.parametrize("suffix", ["csv", "ecsv", "fits", "nc"])
def test_written_catalogues_read_back(tmp_path, suffix):
    mock = galscale.mock("relation", n=20, out=(path := tmp_path / f"mock.{suffix}"))
    again = read_catalog(path, ["x"])
    assert again[["id", "x"]].equals(mock[["id", "x"]])
    if suffix != "csv":
        assert galscale.carried_terms(again) == (LowerLimit("x", "x_min"),)
        assert again["x_min"].equals(mock["x_min"])
    with pytest.raises(InputError, match="exists"):
        galscale.write_catalog(mock, path)


@pytest.mark.parametrize("suffix", ["csv", "ecsv"])
@pytest.mark.parametrize("name", ["#1", "a\nb", "a\n\n#b", "\u00e9\u2028b"])
def test_no_name_loses_its_row(tmp_path, name, suffix):
    table = {"id": [name, "g", name], "x": [1.5, 2.5, 3.5], "y": [1, 2, 3]}
    galscale.write_catalog(table, path := tmp_path / f"table.{suffix}")
    assert {key: each.values.tolist() for key, each in read_catalog(path).items()} == table


def test_no_row_passes_for_a_title_or_a_comment(tmp_path):
    (path := tmp_path / "t.csv").write_text("x,y\n\u22121.5,\u22122\n#DIV/0!,3\n4,5\n", "utf-8")
    assert galscale.number_column(galscale.read_catalog(path), "y").tolist() == [-2, 3, 5]
