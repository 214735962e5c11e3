import re
import shutil
from pathlib import Path

import pytest

import galscale

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_python_examples_run_and_links_resolve(page):
    text = page.read_text()
    for example in re.findall(r"```python\n(.*?)```", text, re.DOTALL):
        exec(example, {})
    links = re.findall(r"\]\((?!https:)([^)#]+)[^)]*\)", text)
    assert [link for link in links if not (page.parent / link).exists()] == []


def test_the_example_config(tmp_path):
    config = shutil.copy(ROOT / "docs/examples/relation.toml", tmp_path)
    galscale.mock("relation", n=3000, out=tmp_path / "mock.ecsv")
    slope = galscale.run("relation", config, progress=False).parameters["slope"]
    assert slope.median == pytest.approx(0.176, abs=4 * slope.sd)


def test_ci_runs_the_readmes_test_command():
    [command] = re.findall(r".*pytest.*", (ROOT / "README.md").read_text())
    assert command in (ROOT / ".ci/run").read_text()
