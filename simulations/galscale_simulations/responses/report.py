"""Tables and figures of a library."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from galscale import Plot, Section, Table, new_figure, with_error
from galscale_simulations.mergers.config import CHANGES
from galscale_simulations.mergers.design import SimulateConfig
from galscale_simulations.responses.library import Library

_USUAL_APERTURE = 10 / 8.5


def warnings(library: Library) -> Iterator[str]:
    yield from SimulateConfig(stars=library.runs[0]["config"].get("stars")).warnings()
    if names := [run["name"] for run in library.runs if not run["settled"]]:
        yield f"NOT MERGED by max_time, so merger-growth leaves them out: {', '.join(names)}."


def brief_table(runs: Sequence[Mapping[str, Any]]) -> Table:
    rows = [
        [
            run["name"] + " (NOT MERGED)" * (not run["merged"]),
            *(with_error(run[name], run[f"{name}_err"]) for name in CHANGES),
            *(round(run[f"{name}_snr"]) for name in CHANGES[:2]),
        ]
        for run in runs
    ]
    return Table("responses", ["run", *CHANGES, "S/N gamma10", "S/N log_m10"], rows)


def sections(library: Library) -> Iterator[Section]:
    text = "Each remnant less the galaxy left alone for as long, for R_e = 8.5 kpc."
    table = brief_table(library.rows(_USUAL_APERTURE, "random"))
    yield Section("Responses", [text, table, _profiles(library)])
    rows = [
        [*(run[k] for k in ("name", "particles")), round(run["time"]), run["energy_error"], *drift]
        for run, drift in zip(
            library.runs, library.drifts(_USUAL_APERTURE)[:, [0, 3]].tolist(), strict=True
        )
    ]
    names = ["run", "particles", "time", "energy_error", "control_delta_gamma10"]
    table = Table("diagnostics", [*names, "control_delta_log_re"], rows, decimals=4)
    yield Section("Diagnostics", [table])


def _profiles(library: Library) -> Plot:
    figure, apertures = new_figure(9, 3.6), library.stored["apertures"]
    changes = np.array([library.changes(each, "random")[0] for each in apertures])
    for column, axes in enumerate(figure.subplots(1, 2)):
        for index, xi in enumerate(np.unique(library.ratios)[::-1]):
            curves = changes[:, library.ratios == xi, column]
            lines = axes.semilogx(apertures, curves, color=f"C{index}", lw=1)
            lines[0].set_label(f"mass ratio {xi:g}" * (not column))
        axes.set(xlabel="aperture / initial R_e", ylabel=CHANGES[column])
        axes.xaxis.set_major_formatter("{x:g}")
    figure.legend(loc="outside upper center", ncols=5)
    return Plot("profiles", figure, "The change in slope and enclosed mass, for each run.")
