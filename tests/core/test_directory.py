"""What a run leaves in its directory, and what it never touches."""

import json

import h5py
import pytest
import xarray as xr

import galscale
from galscale import InputError, publishing, storage
from galscale.directory import locked


@pytest.fixture
def fit(mock_file, tmp_path):
    defaults = {"out": tmp_path / "run", "report": False, "progress": False, "ess": 500}
    return lambda table=mock_file, **options: galscale.fit(table, **defaults | options)


def contents(folder):
    files = (file for file in folder.rglob("*") if file.is_file() and ".galscale" not in file.parts)
    return {file.relative_to(folder).as_posix(): file.read_bytes() for file in files}


def test_layout_of_the_result_file(fit):
    result = fit(seed=5)
    with xr.open_datatree(result.directory / "result.nc", engine="h5netcdf") as tree:
        assert not tree.data_vars
        assert tree.attrs["format_version"] == 1
        assert tree["posterior"]["slope"].dims == ("chain", "draw")
        assert tree["observed_data"]["id"].values[0] == "mock-1"
        provenance = json.loads(tree.attrs["provenance"])
    assert provenance["config"]["seed"] == 5
    assert provenance["versions"]["galscale"] == galscale.__version__
    assert len(provenance["inputs"][0]["sha256"]) == 64


def test_further_fits_and_derived_values_are_stored(fit, tmp_path):
    one = fit()
    fits, derived = {"b": one.fit, "a": one.fit}, {"beta": {"value": 7.8, "sd": 0.2}}
    both = galscale.Result(fits, derived, analysis="relation", provenance=one.provenance)
    storage.save(both, tmp_path / "both.nc")
    assert repr(galscale.load(tmp_path / "both.nc")) == repr(both)
    assert "slope" in xr.load_dataset(tmp_path / "both.nc", group="fits/a/posterior")


def test_damaged_and_newer_results_are_refused(fit):
    path = fit().directory / "result.nc"
    with h5py.File(path, "r+") as file:
        file.attrs["format_version"] = 99
    with pytest.raises(InputError, match="newer galscale"):
        galscale.load(path)
    path.write_bytes(path.read_bytes()[:2000])
    with pytest.raises(InputError, match="damaged"):
        galscale.load(path)


def test_threads_do_not_change_the_numbers(fit):
    large = galscale.mock("relation", n=3000)
    assert fit(large, out=None, jobs=1).summary == fit(large, out=None, jobs=2).summary


def test_a_result_is_not_replaced_unasked(fit):
    before = contents(folder := fit().directory)
    with pytest.raises(InputError, match="already holds a result"):
        fit(seed=1)
    assert contents(folder) == before


def test_overwrite_replaces_all_of_ours_and_nothing_else(fit):
    folder = fit(report=True).directory
    (folder / "notes.txt").write_text("mine")
    (folder / "figures/talk.png").write_text("mine")
    second = fit(seed=1, overwrite=True)
    assert set(contents(folder)) == {"notes.txt", "figures/talk.png", "result.nc", "summary.json"}
    assert galscale.load(folder).parameters == second.parameters


def test_overwrite_spares_a_users_file_of_the_same_name(fit, tmp_path):
    (tmp_path / "summary.json").write_text("mine")
    with pytest.raises(InputError, match="not a file that galscale wrote"):
        fit(out=tmp_path, overwrite=True)
    assert (tmp_path / "summary.json").read_text() == "mine"


def test_overwrite_spares_an_input(fit, mock_file):
    disguised = fit().directory / "summary.json"
    disguised.write_bytes(mock_file.read_bytes())
    with pytest.raises(InputError, match=r"input .* would be replaced"):
        fit(disguised, overwrite=True)


def test_a_run_that_fails_leaves_the_old_result_and_can_be_finished(fit, monkeypatch):
    before = contents(folder := fit().directory)

    def full_disk(*arguments):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(publishing, "write_report", full_disk)
    with pytest.raises(InputError, match="No space left"):
        fit(seed=1, overwrite=True, report=True)
    assert contents(folder) == before
    assert fit(seed=1, resume=True).parameters == fit(seed=1, out=None).parameters


def test_an_unconverged_run_does_not_displace_a_good_one(fit):
    before = contents(folder := fit().directory)
    failed = fit(ess=10**6, max_calls=3000, overwrite=True)
    assert failed.directory == folder / "unconverged"
    assert not galscale.load(failed.directory).converged
    assert before.items() <= contents(folder).items()


def test_resume_names_what_changed(fit, mock_file, monkeypatch):
    first = fit()
    assert fit(resume=True).parameters == first.parameters
    with pytest.raises(InputError, match=r"setting priors\.slope changed"):
        fit(resume=True, priors={"slope": [0, 1]})
    with monkeypatch.context() as patch:
        patch.setattr("importlib.metadata.version", lambda name: "99")
        with pytest.raises(InputError, match=r"version of galscale changed from .* to 99"):
            fit(resume=True)
    mock_file.write_text(mock_file.read_text().replace("mock-1,", "mock-0,"))
    with pytest.raises(InputError, match=r"data changed \(.*mock\.csv"):
        fit(resume=True)


def test_two_runs_cannot_share_a_directory(fit, tmp_path):
    with locked(tmp_path / "run"), pytest.raises(InputError, match="Another run"):
        fit()
