"""A table of the user's own."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from pydantic import Field

from galscale import Cuts, MappedTable, Sample, SelectionFunction, UpperLimit
from galscale_plugins.observables.sizes import with_sizes
from galscale_plugins.selections.flux_limited import FluxLimitedConfig, FluxLimitedSurvey


class TableConfig(FluxLimitedConfig):
    band: str = Field("r", description="With mag_max: the flux limit is on the column mag_BAND.")


class AnyTable(FluxLimitedSurvey[TableConfig]):
    """Any table, through a column map, with a mass limit if it has a flux limit."""

    config_type = TableConfig
    maps_own_columns = True

    def __init__(self, config: TableConfig | None = None) -> None:
        super().__init__(config)
        self.magnitude = f"mag_{self.config.band}"

    def read(self, files: Sequence[Path]) -> Sample:
        return MappedTable(self.config).read(files)

    def derive(self, sample: Sample) -> Sample:
        return replace(sample, catalog=with_sizes(sample.catalog))

    def selection(self) -> SelectionFunction:
        faintest = self.config.mag_max
        return Cuts() if faintest is None else Cuts(UpperLimit(self.magnitude, faintest))
