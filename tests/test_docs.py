import re
import shlex
import shutil
from pathlib import Path

import pytest
import typer

import galscale
from galscale.cli.app import build_app

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
SELF_CONTAINED = ("quick-start.md", "forward-modelling.md", "calibration.md")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_python_examples_run_and_links_resolve(page):
    text = page.read_text()
    for example in re.findall(r"```python\n(.*?)```", text, re.DOTALL):
        exec(example, {})
    links = re.findall(r"\]\((?!https:)([^)#]+)[^)]*\)", text)
    assert [link for link in links if not (page.parent / link).exists()] == []


def commands(page):
    """The words after `galscale` in each shell example."""
    for block in re.findall(r"```sh\n(.*?)```", page.read_text(), re.DOTALL):
        for line in re.split(r"\n|&&", block.replace("\\\n", "")):
            if (words := shlex.split(line, comments=True))[:1] == ["galscale"]:
                yield words[1 : words.index(">") if ">" in words else None]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_shell_examples(page, tmp_path, monkeypatch):
    """Those that need a download, or take minutes, are only parsed."""
    app = typer.main.get_command(build_app(galscale.load_registry()))
    monkeypatch.chdir(tmp_path)
    for words in commands(page):
        if page.name in SELF_CONTAINED:
            expanded = [
                name for word in words for name in sorted(map(str, Path().glob(word))) or [word]
            ]
            assert not app.main(expanded, standalone_mode=False)
        else:
            command = app
            while hasattr(command, "commands"):
                command = command.commands[words.pop(0)]
            command.make_context("galscale", words)


def test_every_public_name_is_in_the_manual():
    listed = set(re.findall(r"`(\w+)`", (ROOT / "docs/api.md").read_text()))
    assert set(dir(galscale)) - listed == set()


def test_the_example_config(tmp_path):
    config = shutil.copy(ROOT / "docs/examples/relation.toml", tmp_path)
    galscale.mock("relation", n=3000, out=tmp_path / "mock.ecsv")
    slope = galscale.run("relation", config, progress=False).parameters["slope"]
    assert slope.median == pytest.approx(0.176, abs=4 * slope.sd)


def test_ci_runs_the_readmes_test_command():
    [command] = re.findall(r".*pytest.*", (ROOT / "README.md").read_text())
    assert command in (ROOT / ".ci/run").read_text()
