"""Results that were stored by earlier releases. Never write these files again; add new ones."""

import json
import shutil
from pathlib import Path

import pytest

import galscale

STORED = Path(__file__).parents[1] / "stored"


@pytest.mark.parametrize("folder", sorted(STORED.iterdir()), ids=lambda folder: folder.name)
def test_it_opens_whole_and_can_be_used(folder, tmp_path):
    result = galscale.load(shutil.copy(folder / "result.nc", tmp_path))
    then = json.loads((folder / "summary.json").read_text())
    assert then.items() <= result.summary.items()
    assert result.fit.observed_data.sizes["galaxy"] == then["fits"]["relation"]["n_used"]
    assert result.fit.observed_data["id"].values[0] == "mock-1"
    slope = result.parameters["slope"]
    assert float(result.fit.posterior["slope"].median()) == pytest.approx(
        slope.median, abs=slope.sd / 4
    )
    assert "relation_corner" in galscale.report(tmp_path).read_text(encoding="utf-8")
    predicted = galscale.predict(result, {"x": [11.321], "x_err": [0.0]})["y_pred"].item()
    assert predicted == pytest.approx(result.parameters["intercept"].median, abs=0.005)
    assert galscale.mock("relation", like=result).sizes["galaxy"] == 40
