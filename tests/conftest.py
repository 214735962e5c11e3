import gc
import os
import subprocess
import sys
from pathlib import Path

import pytest

import galscale

REAL_DATA = Path(os.environ.get("GALSCALE_DATA", Path(__file__).parents[2] / "shared" / "data"))
gc.set_threshold(300_000)  # as the command does, since the scientific stack is slow to scan


@pytest.fixture
def real_data():
    """Finds a third-party catalogue, which may not be redistributed with the tests."""

    def find(name):
        if not (REAL_DATA / name).exists():
            pytest.skip(f"needs the real catalogue {name}; set GALSCALE_DATA to its folder")
        return REAL_DATA / name

    return find


@pytest.fixture
def program():
    return str(Path(sys.executable).with_name("galscale"))


@pytest.fixture
def cli(program, tmp_path):
    """Runs the installed command in an empty folder."""

    def run(*words, **options):
        command = [program, *map(str, words)]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, **options)

    return run


@pytest.fixture
def mock_file(tmp_path):
    galscale.mock("relation", n=300, out=tmp_path / "mock.csv")
    return tmp_path / "mock.csv"
