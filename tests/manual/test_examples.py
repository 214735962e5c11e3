"""Every example in the manual is run, on mocks of the files that it names.

The tutorial, and the lines that install or test galscale, are run by .ci/run.
"""

import re
import shlex
import shutil
import socket
import subprocess
import sys
from contextlib import ExitStack, redirect_stdout
from pathlib import Path

import numpy as np
import pytest
import typer

import galscale
from galscale.cli.app import build_app
from reference import manual_files as files

ROOT = Path(__file__).parents[2]
PAGES = {page.stem: page for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]}
KINDS, ONLY = "sh|toml|python", {"tutorial": "python", "plugins": "python"}
"""Those two pages' other blocks install a plugin."""
QUIET = {"report": False, "progress": False, "jobs": 1}

SMALLER = {
    "run luminosity-sigma --": "--set z_range=[0.54,0.55] --set ess=500 --no-report",
    "run mass-sigma": "--set models=const_nes --set ess=500 --no-report",
    "run collar": "--set ess=500 --no-report",
    "run merger-growth --": "--no-report",
    "calibrate relation --scheduler": "--mocks 5 --n 200 --no-report",
    "merger simulate": "--set stars=500 --set max_time=12 --no-report",
    "merger library": "--set stars=500 --set max_time=1 --no-report",
}
"""Options added to the examples that take long."""

USES = {
    "catalogues": [
        "run relation {} --no-report --out runs/direct",
        "catalog table own.csv --config {} --out mapped.ecsv",
        "catalog legac legaCdr2.fits.gz UVISTA* --config {} --out joined.ecsv",
    ],
    "luminosity-sigma": ["run luminosity-sigma {} --catalog deeper.csv --no-report --out runs/own"],
    "mass-sigma": ["run mass-sigma {} --catalog sdss.ecsv --catalog legac.ecsv --out runs/uvj"],
}
"""A command for each of a page's configs."""


def write_inputs(page):
    if page in ("README", "fitting", "prediction"):
        files.galaxies()
    if (survey := {"README": "legac", "luminosity-sigma": "boss"}.get(page, page)) in files.SURVEYS:
        files.downloads(survey)
    match page:
        case "boss":
            Path("spAll.fits").rename("spAll-v5_5_12.fits")
        case "catalogues":
            files.own_tables()
        case "collar":
            files.catalogue("gama-kids", "gama.fits")
        case "fundamental-plane":
            files.planes()
        case "high-z":
            files.high_z()
        case "luminosity-sigma":
            files.deeper_sample()
        case "mass-sigma":
            for survey in ("sdss", "legac"):
                files.catalogue(survey, f"{survey}.ecsv", np.random.default_rng(0))
            files.planes("sdss", "legac")
            files.high_z("high_z")
            shutil.copy(ROOT / "docs/examples/mass_sigma.toml", ".")
        case "merger-growth":
            mock = galscale.mock("collar", n=600)
            galscale.run("collar", catalog=mock, bins=2, out="runs/collar", **QUIET)
        case "mergers":
            files.snapshots()
        case "photometry":
            files.cutout()
            Path("cutouts.csv").write_text(next(text for _, text in blocks(page, "csv")))
        case "prediction":
            settings = {"x": "mstar", "y": "vdisp", "log_y": True, "x_min": 11}
            galscale.fit("galaxies.cat", out="runs/sigma", **settings, **QUIET)
        case "runs":
            galscale.mock("relation", n=300, out="galaxies.csv")


def blocks(page, kinds=KINDS):
    return re.findall(rf"^```({kinds})\n(.*?)^```", PAGES[page].read_text(), re.DOTALL | re.M)


def run(line, stack):
    """One line of shell. galscale runs in this process, which saves its start-up."""
    program, *words = shlex.split(line, comments=True) or [None]
    if program == "dask":
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        command = [Path(sys.executable).with_name("dask"), *words[:-1], "--no-dashboard"]
        stack.callback(stack.enter_context(subprocess.Popen(command, **quiet)).terminate)
    elif program == "galscale":
        start = " ".join(words)
        words += next((more for key, more in SMALLER.items() if start.startswith(key)), "").split()
        if start.startswith(("run", "calibrate relation --like", "merger library")):
            words += ["--jobs", "1"]  # the other core has tests of its own
        words = [name for word in words for name in expanded(word)]
        with ExitStack() as redirection:
            if ">" in words:
                *words, _, path = words
                file = redirection.enter_context(Path(path).open("w"))
                redirection.enter_context(redirect_stdout(file))
            app = typer.main.get_command(build_app(galscale.load_registry()))
            status = app.main(words, standalone_mode=False) or 0
        assert status == (3 if start.startswith("merger simulate") else 0), line  # not yet merged
    else:
        assert program is None or words[:2] in (["-m", "pip"], ["-m", "pytest"]), line


def expanded(word):
    return sorted(map(str, Path().glob(word))) if "*" in word else [word]


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return str(probe.getsockname()[1])


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page)])
def test_the_examples_of(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_inputs(page)
    uses = iter(USES.get(page, ()))
    with ExitStack() as stack:
        for kind, text in blocks(page, ONLY.get(page, KINDS)):
            if kind == "python":
                exec(text, {})
                continue
            if kind == "toml":
                Path("example.toml").write_text(text)
                text = f"galscale {next(uses).format('example.toml')}"
            for line in re.split(r"\n|&&", text.replace("\\\n", "").replace("8786", free_port())):
                run(line, stack)


def test_the_relation_config(tmp_path):
    config = shutil.copy(ROOT / "docs/examples/relation.toml", tmp_path)
    galscale.mock("relation", n=3000, out=tmp_path / "mock.ecsv")
    slope = galscale.run("relation", config, progress=False).parameters["slope"]
    assert slope.median == pytest.approx(0.176, abs=4 * slope.sd)


def test_the_collar_config(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    files.sersic_fits()
    config = shutil.copy(ROOT / "docs/examples/collar.toml", tmp_path)
    assert galscale.run("collar", config, bins=1, ess=500, **QUIET).converged
