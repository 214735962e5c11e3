"""Kills, full disks, read-only installs, huge requests and awkward names."""

import csv
import json
import os
import resource
import shutil
import subprocess
import sys
import time
from contextlib import suppress
from functools import partial
from pathlib import Path

import numpy as np
import pytest

import galscale
from galscale import InputError

QUICK = {"ess": 200, "progress": False, "report": False}


def assert_whole(folder):
    """There is a result, and any summary beside it is its own."""
    result, summary = galscale.load(folder), folder / "summary.json"
    assert not summary.exists() or json.loads(summary.read_text()) == result.summary
    return result


def test_a_kill_at_each_step_of_publishing(mock_file, tmp_path, monkeypatch):
    class Killed(BaseException):
        pass

    def dying(action):
        def act(*arguments, **options):
            steps.append(action)
            if len(steps) > allowed:
                raise Killed
            return action(*arguments, **options)

        return act

    expected = galscale.fit(mock_file, seed=1, **QUICK).parameters
    galscale.fit(mock_file, out=tmp_path / "old", **QUICK)
    for allowed in range(100):
        steps, out = [], shutil.copytree(tmp_path / "old", tmp_path / str(allowed))
        with monkeypatch.context() as patch, suppress(Killed):
            for name in ("replace", "unlink"):
                patch.setattr(Path, name, dying(getattr(Path, name)))
            galscale.fit(mock_file, seed=1, out=out, overwrite=True, **QUICK)
            break
        assert_whole(out)
        galscale.fit(mock_file, seed=1, out=out, resume=True, overwrite=True, **QUICK)
        assert assert_whole(out).parameters == expected
    assert 5 < allowed < 99


@pytest.mark.slow
def test_kill_9_at_random_moments(program, cli, mock_file, tmp_path):
    galscale.fit(mock_file, out=tmp_path / "run", **QUICK)
    words = [program, "fit", mock_file, "--out", tmp_path / "run", "--overwrite", "--seed"]
    begun = time.perf_counter()
    subprocess.run([*words, "0"], check=True)
    for seed, share in enumerate(
        np.random.default_rng(0).uniform(0.3, 1, 20) * (time.perf_counter() - begun)
    ):
        with subprocess.Popen([*words, str(seed)]) as running:
            time.sleep(share)
            running.kill()
        assert_whole(tmp_path / "run")
    assert cli(*words[1:], seed, "--resume").returncode == 0


@pytest.mark.parametrize("room", [pytest.param(20_000, marks=pytest.mark.slow), 300_000])
def test_a_disk_that_fills(cli, tmp_path, room):
    """No file may grow beyond `room`: the smaller stops a task's result, the larger result.nc."""
    galscale.mock("relation", n=3000, out=tmp_path / "mock.fits")
    before = galscale.fit(tmp_path / "mock.fits", out=tmp_path / "run", **QUICK).parameters
    words = ["fit", "mock.fits", "--out", "run", "--seed", 1, "--no-report", "--set", "ess=200"]
    full = partial(resource.setrlimit, resource.RLIMIT_FSIZE, (room, room))
    done = cli(*words, "--overwrite", preexec_fn=full)
    assert done.returncode == 2
    assert done.stderr.splitlines()[-1].startswith("Error: Cannot write to run: File too large")
    assert "Traceback" not in done.stderr
    assert assert_whole(tmp_path / "run").parameters == before


def test_loops_compile_where_no_cache_can_be_written(tmp_path):
    (blocked := tmp_path / "__pycache__").touch()  # which stops even root
    (tmp_path / "loop.py").write_text("import galscale\nprint(galscale.kernel(lambda x: x + 1)(1))")
    env = os.environ | dict.fromkeys(("HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"), str(blocked))
    assert subprocess.check_output([sys.executable, tmp_path / "loop.py"], env=env) == b"2\n"


def test_huge_requests_are_refused(mock_file):
    for call, words in (
        (partial(galscale.mock, "relation", n=10**10), "at most 20,000,000"),
        (partial(galscale.merger.simulate, stars=10**11), "GB of memory"),
        (partial(galscale.fit, mock_file, ess=10**13, max_calls=10**14), "GB of memory"),
    ):
        with pytest.raises(InputError, match=words):
            call()


def test_names_stay_text(tmp_path):
    mock, ids = galscale.mock("relation", n=60), ["=1+1", "<script>$a_%", "-2+cmd", "@x", "+12"]
    table = {"id": [*ids, *map(str, range(55))], "=$x_%": mock["x"].values, "y": mock["y"].values}
    table["y"][:5] += 1
    errors = {"x_err": 0.07, "y_err": 0.02, "outliers": "tails"}
    galscale.fit(table, x="=$x_%", **errors, out=tmp_path, **QUICK | {"report": True})
    page, tex = ((tmp_path / each).read_text() for each in ("report.html", "tables/outliers.tex"))
    assert "<script>" not in page
    assert "&lt;script&gt;$a_%" in page
    assert r"\textless{}script\textgreater{}\$a\_\%" in tex
    with (tmp_path / "galaxies.csv").open() as file:
        cells = [cell for row in csv.reader(file) for cell in row]
    assert not [cell for cell in cells if cell.startswith(("=", "@", "-2+"))]
    read = galscale.read_catalog(tmp_path / "galaxies.csv")
    assert (read["id"].values[:5].tolist(), "=$x_%_true" in read) == (ids, True)
