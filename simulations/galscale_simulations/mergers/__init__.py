"""Dry mergers. This package is also `galscale.merger`."""

from typing import Any

import galscale


def measure(initial: Any, remnant: Any, control: Any = None, **settings: Any) -> dict[str, Any]:
    """What a merger did to a galaxy's collar: the JSON of `galscale merger measure`.

    Each snapshot is a path, a pynbody snapshot, or a table with x, y and z. The settings are those
    of the analysis `merger-measure`, which `galscale.run` runs for a manifest or a report.
    """
    from galscale_simulations.mergers.changes import measure_run
    from galscale_simulations.mergers.config import MeasureConfig

    config = galscale.validate(MeasureConfig, settings)
    sources = {"initial": initial, "remnant": remnant, "control": control}
    rows, _ = measure_run({k: each for k, each in sources.items() if each is not None}, config)
    return rows[0] if len(rows) == 1 else {"runs": rows}


def simulate(**options: Any) -> "galscale.Result":
    """Run a merger. The options are those of `merger-simulate` and of `galscale.run`."""
    return galscale.run("merger-simulate", **options)
