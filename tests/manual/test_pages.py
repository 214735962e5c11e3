import re
from pathlib import Path

import pytest

import galscale

ROOT = Path(__file__).parents[2]


@pytest.mark.parametrize(
    "page", [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))], ids=lambda page: page.name
)
def test_links_resolve(page):
    links = re.findall(r"\]\((?!https:)([^)#]+)[^)]*\)", page.read_text())
    assert [link for link in links if not (page.parent / link).exists()] == []


def test_every_public_name_is_in_the_manual():
    listed = set(re.findall(r"`(\w+)`", (ROOT / "docs/api.md").read_text()))
    assert set(dir(galscale)) - listed == set()


def test_ci_runs_the_readmes_test_command():
    [command] = re.findall(r".*pytest.*", (ROOT / "README.md").read_text())
    assert command in (ROOT / ".ci/run").read_text()
