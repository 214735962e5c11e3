"""Seeded property tests of table input and settings."""

import csv
import io
import json
from contextlib import suppress

import numpy as np
import pytest
import xarray as xr
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import galscale
from galscale import InputError
from galscale.config import parse_assignment

seeded = settings(
    derandomize=True, database=None, deadline=None, max_examples=60,
    suppress_health_check=list(HealthCheck),
)  # fmt: skip
numbers = st.floats(-50, 50, allow_subnormal=False)
names = st.text("aB0=+-_$%<>@,;. '#\"", min_size=1, max_size=8).map(str.strip).filter(bool)
rows = st.lists(st.tuples(names, numbers, numbers), min_size=2, max_size=6)
values = st.recursive(
    st.booleans() | st.integers(-3, 10**12) | st.floats() | st.text("xyz10.,=<( ", max_size=6),
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(["slope", "file"]), inner)
    ),
    max_leaves=4,
)


@seeded
@given(rows, st.sampled_from([".csv", ".ecsv", ".fits", ".nc"]))
def test_what_is_written_is_read_back(tmp_path, rows, suffix):
    columns = zip(("id", "x", "y"), zip(*rows, strict=True), strict=True)
    table = xr.Dataset({name: ("galaxy", list(each)) for name, each in columns})
    galscale.write_catalog(table, path := tmp_path / f"table{suffix}", overwrite=True)
    assert galscale.read_catalog(path).drop_attrs().equals(table)


@seeded
@given(
    st.lists(st.tuples(numbers, numbers), min_size=2, max_size=6),
    st.sampled_from(",;\t| "),
    st.sampled_from(["\n", "\r\n", "\r"]),
    st.sampled_from(["", "\ufeff", "# a title\n", "\n"]),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_NONNUMERIC, csv.QUOTE_ALL]),
)
def test_any_dialect_gives_the_same_numbers(tmp_path, rows, delimiter, ending, start, quoting):
    text = io.StringIO(newline="")
    csv.writer(text, delimiter=delimiter, lineterminator=ending, quoting=quoting).writerows(
        [("x", "y"), *rows]
    )
    (path := tmp_path / "table.txt").write_bytes((start + text.getvalue()).encode())
    table = galscale.read_catalog(path)
    assert np.array_equal(np.transpose([galscale.number_column(table, k) for k in "xy"]), rows)


@seeded
@given(st.lists(st.tuples(st.integers(0, 300), st.binary(max_size=3)), min_size=1, max_size=4))
def test_a_damaged_table_is_read_or_refused(tmp_path, edits):
    data = bytearray(b"x,x_err,y,y_err\n")
    data += "".join(f"{11 + i / 7:.2f},0.05,{2 + i % 5 / 9:.2f},0.02\n" for i in range(14)).encode()
    for place, new in edits:
        data[place : place + 1] = new
    (path := tmp_path / "table.csv").write_bytes(data)
    with suppress(InputError):
        assert "galaxies" in galscale.dry_run("relation", catalog=path)


@pytest.mark.parametrize("name", galscale.load_registry().names("analysis"))
@seeded
@given(data=st.data())
def test_any_setting_is_stored_faithfully_or_refused(name, data):
    kind = galscale.load_registry().load("analysis", name).config_type
    given = data.draw(
        st.dictionaries(st.sampled_from(sorted(kind.model_fields)), values, max_size=2)
    )
    try:
        config = galscale.validate(kind, given)
    except InputError as error:
        refusal = str(error)
    else:
        stored = json.loads(json.dumps(config.model_dump(mode="json"), allow_nan=False))
        assert galscale.validate(kind, stored) == config
        return
    assert "\n" not in refusal


@seeded
@given(st.integers() | numbers | st.booleans() | st.lists(numbers) | names)
def test_set_gives_the_value_that_was_typed(value):
    assert parse_assignment(f"a.b={json.dumps(value)}") == {"a": {"b": value}}
