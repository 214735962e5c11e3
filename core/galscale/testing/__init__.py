"""Contract suites: what any implementation of an interface has to satisfy. Needs pytest.

Inherit one in a test module and supply its fixture:

    class TestMySampler(SamplerContract):
        @pytest.fixture
        def sampler(self):
            return MySampler()
"""

import pytest

pytest.register_assert_rewrite("galscale.testing.contracts")

from galscale.testing.contracts import (  # noqa: E402
    AnalysisContract,
    ModelContract,
    ObservableContract,
    SamplerContract,
    SelectionContract,
    SurveyContract,
)
from galscale.testing.toys import GaussianMean  # noqa: E402

__all__ = [
    "AnalysisContract",
    "GaussianMean",
    "ModelContract",
    "ObservableContract",
    "SamplerContract",
    "SelectionContract",
    "SurveyContract",
]
