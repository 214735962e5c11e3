"""The stripe survey."""

from collections.abc import Sequence
from pathlib import Path

import galscale
from galscale import Cuts, Flag, LowerLimit

# galscale's name for each column, and its names in your files.
LAYOUT = galscale.Layout(
    "catalogue",
    required={
        "id": "NAME|ID",
        "z": "ZSPEC",
        "log_mstar": "LOGM",
        "log_mstar_err": "LOGM_ERR",
        "sigma": "VDISP",
        "sigma_err": "VDISP_ERR",
    },
    optional={"quality": "QUALITY"},
)


class Settings(galscale.SurveyConfig):
    log_mstar_min: float = 10.5


class StripeSurvey(galscale.Survey[Settings]):
    """The stripe survey."""

    config_type = Settings
    citations = ()  # what `galscale cite` prints for a run that uses it

    def read(self, files: Sequence[Path]) -> galscale.Sample:
        # Blanks and placeholders such as -99 arrive as NaN. Convert any other units here.
        [table] = galscale.read_layouts(files, [LAYOUT], self.config).values()
        return galscale.Sample(table)

    def selection(self) -> galscale.SelectionFunction:
        # These cut the catalogue, and a fit then allows for them.
        return Cuts(
            Flag("quality", "==", (1,)),
            Flag("sigma", "known"),
            LowerLimit("log_mstar", self.config.log_mstar_min),
        )
