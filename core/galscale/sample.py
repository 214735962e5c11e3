"""A catalogue on its way to a fit, with an account of every row that is left out."""

from dataclasses import dataclass, field

import xarray as xr

from galscale.arrays import Mask


@dataclass(frozen=True)
class Sample:
    catalog: xr.Dataset
    left_out: dict[str, int] = field(default_factory=dict)
    """Rows by the first reason for which each was dropped, in the order of the cuts."""

    def __len__(self) -> int:
        return self.catalog.sizes["galaxy"]

    def keep(self, rows: Mask, otherwise: str) -> "Sample":
        """The sample of `rows`; the others are counted under the reason `otherwise`."""
        lost = len(self) - int(rows.sum())
        if not lost:
            return self
        left_out = self.left_out | {otherwise: self.left_out.get(otherwise, 0) + lost}
        return Sample(self.catalog.isel(galaxy=rows), left_out)
