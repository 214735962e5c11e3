"""Tables of merger responses, and the counterparts of Figures 7 to 9 of Liu et al. (2025)."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np

from galscale import Plot, Result, Section, Table, new_figure, with_error
from galscale_simulations.mergers.changes import IMAGE_REACH
from galscale_simulations.mergers.config import CHANGES, MeasureConfig

Rows: TypeAlias = Sequence[Mapping[str, Any]]
_DERIVATIVES = ("dgamma10_dlog_mstar", "dlog_m10_dlog_mstar")


def caption(rows: Rows, config: MeasureConfig) -> str:
    view = f"along {', '.join(f'{each:g}' for each in config.line_of_sight)}"
    if config.views:
        view = f"from {config.views} directions"
    controlled = sum("control" in row for row in rows)
    base = "the control" if controlled else "the initial galaxy"
    base += ", where there is one" * (0 < controlled < len(rows))
    return (
        f"Mass and slope within {config.aperture_kpc:g} kpc, seen {view}. Changes are from {base}, "
        f"and errors are particle noise. Masses are in {rows[0]['mass_unit']}, and dispersions in "
        f"{rows[0]['velocity_unit']}."
    )


def snapshot_table(rows: Rows) -> Table:
    names = ("re_kpc", "log_mstar", "log_m10", "gamma10", "sigma_e")
    lines = [
        [
            *[row["name"]] * (len(rows) > 1),
            role,
            f"{each['stars']:,} of type {', '.join(each['star_types'])}",
            *(with_error(each[k], round(each[f"{k}_err"], 9)) if k in each else "" for k in names),
            round(each["axis_ratio"], 2),
        ]
        for row in rows
        for role in ("initial", "control", "remnant")
        if (each := row.get(role))
    ]
    return Table(
        "snapshots", [*["run"] * (len(rows) > 1), "snapshot", "stars", *names, "b/a"], lines
    )


def response_table(rows: Rows) -> Table:
    """One row for each run and size."""
    names = [name + end for name in (*CHANGES, *_DERIVATIVES) for end in ("", "_err")]
    lines = [
        [
            row["name"],
            row["xi"],
            int(row["merged"]),
            *(row["initial"][name] for name in ("re_kpc", "gamma10")),
            *(np.nan if row.get(name) is None else row[name] for name in names),
        ]
        for row in rows
    ]
    return Table(
        "responses", ["run", "xi", "merged", "re_kpc", "gamma10", *names], lines, decimals=3
    )


def brief_table(rows: Rows) -> Table:
    names = CHANGES[:3]
    lines = [
        [
            r["name"],
            r["xi"],
            r["initial"]["re_kpc"],
            *(with_error(r[k], r[f"{k}_err"]) for k in names),
        ]
        for r in rows
    ]
    return Table("changes", ["run", "xi", "re_kpc", *names], lines, decimals=2)


def sections(result: Result) -> Iterator[Section]:
    rows = result.details["runs"]
    yield Section("The snapshots", [snapshot_table(rows), _images(result)])
    merged = [row for row in rows if row["merged"]]
    yield Section("Responses", [response_table(rows), *([_responses(merged)] if merged else [])])


def _images(result: Result) -> Plot:
    figure, first = new_figure(10, 3.3), result.details["runs"][0]
    titles = ("initial", "remnant", "remnant, circularised")
    panels = zip(
        figure.subplots(1, 3), result.groups["images"]["image"].values, titles, strict=True
    )
    for axes, image, title in panels:
        reach = IMAGE_REACH * first[title.partition(",")[0]]["re_kpc"]
        shown = np.log10(np.where(image > 0, image / image.max(), np.nan))
        extent = (-reach, reach, -reach, reach)
        drawn = axes.imshow(shown, cmap="magma_r", vmin=-3, vmax=0, origin="lower", extent=extent)
        axes.set(title=title, xlabel="kpc")
    figure.colorbar(drawn, label="log density / peak", shrink=0.8)
    text = f"The bound stars of {first['name']}, in projection, each out to {IMAGE_REACH} R_e."
    return Plot("images", figure, text)


def _responses(rows: Rows) -> Plot:
    figure = new_figure(10, 3.5)
    left, middle, right = figure.subplots(1, 3)
    sizes = sorted({round(row["initial"]["re_kpc"], 1) for row in rows})
    for index, size in enumerate(sizes):
        own = [row for row in rows if round(row["initial"]["re_kpc"], 1) == size]
        style: dict[str, Any] = {"fmt": "o", "ms": 4, "color": f"C{index}"}

        def column(name: str, among: Rows) -> np.ndarray:
            return np.array([row[name] for row in among], float)

        grown = [row for row in own if row[_DERIVATIVES[0]] is not None]
        for axes, name, less in zip((left, middle), _DERIVATIVES, (0, 1), strict=True):
            errors = column(f"{name}_err", grown)
            axes.errorbar(column("xi", grown), column(name, grown) - less, errors, **style)
        x, y, x_err, y_err = (
            column(name + end, own) for end in ("", "_err") for name in CHANGES[1::-1]
        )
        right.errorbar(x, y, y_err, x_err, label=f"R_e = {size:g} kpc", **style)
        for row in own[:20]:
            at = row["delta_log_m10"], row["delta_gamma10"]
            right.annotate(f"{row['xi']:.2g}", at, (4, 4), textcoords="offset points", fontsize=7)
    for line in (left.axhline, middle.axhline, right.axhline, right.axvline):
        line(0, color="0.7", lw=0.8)
    for axes in (left, middle, right):
        axes.locator_params("x", nbins=4)
    left.set(xlabel="mass ratio", ylabel="d gamma10 / d log M*")
    middle.set(xlabel="mass ratio", ylabel="d log_m10 / d log M* - 1")
    right.set(xlabel="change in log_m10", ylabel="change in gamma10")
    if len(sizes) <= 6:
        figure.legend(loc="outside upper center", ncols=6)
    text = "The response per unit of mass gained, and the whole change, labelled by mass ratio."
    return Plot("responses", figure, text)
