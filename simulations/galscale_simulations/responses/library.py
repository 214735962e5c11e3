"""A library as it is stored, and the responses read off it."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, Self, TypeAlias, get_args

import numpy as np

from galscale import Config, Floats, InputError
from galscale_simulations.mergers.config import CHANGES, Positive

FORMAT, FILE_NAME = 1, "responses.json"
View: TypeAlias = Literal["random", "face-on"]
"""The mean over evenly spread directions, or along the normal to the orbital plane."""
VIEWS: tuple[View, ...] = get_args(View)
APERTURES = 2 ** np.linspace(-2, 5, 29)
"""In the initial galaxy's R_e. The least is three softening lengths."""

Profile: TypeAlias = Mapping[str, Any]
"""`log_mstar`, `log_re` and `log_sigma_e`, and then `log_m10` and `gamma10` at each aperture."""


@dataclass(frozen=True)
class Library:
    stored: Mapping[str, Any]

    @classmethod
    def load(cls, source: str | Path | None = None) -> Self:
        """From a run of `merger library`, or else the one that comes with galscale."""
        path = cls.file_of(source)
        try:
            stored = json.loads(path.read_bytes())
            version, _ = stored["format"], stored["runs"]
        except OSError as error:
            raise InputError(f"{path}: {error.strerror}.") from None
        except (ValueError, KeyError, TypeError):
            raise InputError(f"{path} is not a library from `galscale merger library`.") from None
        if version > FORMAT:
            raise InputError(f"{path} is from a newer galscale. Upgrade to read it.")
        return cls(stored)

    @staticmethod
    def file_of(source: str | Path | None) -> Path:
        path = Path(source).expanduser() if source else Path(__file__).parent
        return path / FILE_NAME if path.is_dir() else path

    def save(self, folder: Path) -> None:
        """With a line for each run."""
        head = json.dumps({key: each for key, each in self.stored.items() if key != "runs"})
        runs = ",\n".join(map(json.dumps, self.runs))
        (folder / FILE_NAME).write_text(f'{head[:-1]}, "runs": [\n{runs}\n]}}\n')

    @property
    def runs(self) -> Sequence[Mapping[str, Any]]:
        return list(self.stored["runs"])

    @property
    def ratios(self) -> Floats:
        return np.array([run["config"]["xi"] for run in self.runs])

    @property
    def merged(self) -> Self:
        return type(self)({**self.stored, "runs": [run for run in self.runs if run["settled"]]})

    def changes(self, aperture: float, view: View) -> tuple[Floats, Floats]:
        """Each run's `CHANGES` from its control, and their errors. `aperture` is in R_e."""
        remnant, control, error = (
            np.array([self._read(run[role][view], aperture) for run in self.runs])
            for role in ("remnant", "control", "error")
        )
        return remnant - control, error

    def drifts(self, aperture: float) -> Floats:
        """The `CHANGES` of each run's control since the start."""
        controls = [self._read(run["control"]["random"], aperture) for run in self.runs]
        return np.array(controls) - self._read(self.stored["initial"]["random"], aperture)

    def _read(self, profile: Profile, aperture: float) -> Floats:
        grid = self.stored["apertures"]
        if not grid[0] <= aperture <= grid[-1]:
            raise InputError(
                f"The aperture is {aperture:.3g} times the galaxy's R_e, but the library covers "
                f"{grid[0]:g} to {grid[-1]:g} times. Both lengths are in kpc."
            )
        values = (profile[name.removeprefix("delta_")] for name in CHANGES)
        at, logs = np.log(aperture), np.log(grid)
        return np.array([np.interp(at, logs, v) if isinstance(v, list) else v for v in values])

    def rows(self, aperture: float, view: View) -> list[dict[str, Any]]:
        """Each run's changes, with the error and signal-to-noise of each."""
        values, errors = self.changes(aperture, view)
        numbers = np.stack([values, errors, np.abs(values) / errors.clip(1e-4)], axis=2).round(5)
        names = [name + end for name in CHANGES for end in ("", "_err", "_snr")]
        return [
            {"name": run["name"], "xi": run["config"]["xi"], "merged": run["settled"]}
            | dict(zip(names, each.ravel().tolist(), strict=True))
            for run, each in zip(self.runs, numbers, strict=True)
        ]


class Reading(Config):
    """Settings of `merger responses`."""

    re_kpc: Positive
    aperture_kpc: Positive = 10.0
    view: View = "random"
    library: Path | None = None
