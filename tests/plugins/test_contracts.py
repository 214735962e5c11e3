"""The built-in components that no other module puts through its contract."""

import pytest

import galscale
from galscale.testing import AnalysisContract, SelectionContract, SurveyContract
from galscale_plugins.selections.cmass import CmassColours
from galscale_plugins.selections.completeness import Completeness, CompletenessConfig
from reference import downloads
from reference.calibration import mostly_slow


class TestSurveys(SurveyContract):
    @pytest.fixture(params=["high-z", "table"])
    def survey(self, request):
        return galscale.load_registry().load("survey", request.param)()

    @pytest.fixture
    def files(self, survey, tmp_path):
        galscale.mock("mass-sigma", n=200, native=True, out=tmp_path)
        return list(tmp_path.glob("truth.fits" if "Table" in str(survey) else "high-z/*"))


class TestCmass(SelectionContract):
    @pytest.fixture
    def selection(self):
        return CmassColours()

    @pytest.fixture
    def catalog(self, tmp_path):
        return galscale.catalog("boss", downloads.boss(tmp_path), cuts=False).catalog


class TestCompleteness(SelectionContract):
    @pytest.fixture
    def catalog(self):
        mock = galscale.mock("collar", n=2000, mock={"cut": "flux"})
        limits = Completeness(mock, "mag_r", 19.65, CompletenessConfig()).limits(mock["z"].values)
        return mock.assign(log_mstar_min=("galaxy", limits))

    @pytest.fixture
    def selection(self, catalog):
        return Completeness(catalog, "mag_r", 19.65, CompletenessConfig())


class TestAnalyses(AnalysisContract):
    @pytest.fixture(params=mostly_slow(["collar", "luminosity-sigma", "merger-evolve"], []))
    def analysis(self, request):
        return request.param
