import os
from pathlib import Path
from types import SimpleNamespace

import pytest

import galscale
from galscale import InputError
from galscale.registry import HOOKS
from galscale_plugins.samplers.auto import Auto


def offering(**samplers):
    return SimpleNamespace(galscale_samplers=galscale.hookimpl(lambda: samplers))


def test_an_outside_sampler_is_used_like_a_built_in_one():
    registry = galscale.load_registry({"mine": offering(copy=Auto)})
    assert galscale.run("relation", demo=True, sampler="copy", registry=registry).converged


def test_a_duplicate_name_names_both_packages():
    registry = galscale.load_registry({"rival": offering(auto=Auto)})
    with pytest.raises(InputError, match="registered by galscale and rival"):
        registry.load("sampler", "auto")


def test_a_broken_component_is_reported():
    registry = galscale.load_registry({"mine": offering(gone="no_such_module:Sampler")})
    assert "FAILED" in registry.describe(registry.entries[-1])


def test_a_plugin_that_cannot_be_imported_spoils_no_other(cli, tmp_path):
    (info := tmp_path / "broken-1.0.dist-info").mkdir()
    (info / "METADATA").write_text("Name: broken\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text("[galscale]\nbroken = no_such_module\n")
    done = cli("list", env=os.environ | {"PYTHONPATH": str(tmp_path)})
    assert done.returncode == 0
    assert "plugin broken failed to load" in done.stderr
    assert done.stdout.count("FAILED") == 1
    assert "emcee" in done.stdout


def test_every_hook_is_documented():
    page = (Path(__file__).parents[2] / "docs/plugins.md").read_text()
    assert [hook for hook in HOOKS.values() if f"`{hook}`" not in page] == []


def test_every_public_name_exists():
    assert all(getattr(galscale, name) is not None for name in dir(galscale))
