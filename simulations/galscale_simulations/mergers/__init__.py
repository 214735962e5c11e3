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


def library(**options: Any) -> "galscale.Result":
    """Run the whole suite. The options are those of `merger-library` and of `galscale.run`."""
    return galscale.run("merger-library", **options)


def responses(**settings: Any) -> list[dict[str, Any]]:
    """Each library run's changes, with errors and signal-to-noise, for a galaxy of size `re_kpc`.

    The other settings are `aperture_kpc`, `view` and `library`.
    """
    from galscale_simulations.responses.library import Library, Reading

    reading = galscale.validate(Reading, settings)
    return Library.load(reading.library).rows(reading.aperture_kpc / reading.re_kpc, reading.view)
