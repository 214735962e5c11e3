"""The facts about a result that both the terminal and the page show."""

import textwrap
from collections.abc import Iterator
from itertools import groupby

from galscale.reporting.parts import Table
from galscale.results import Fit, Result
from galscale.sample import Sample

MOCK_NOTICE = "MOCK DATA: these galaxies are simulated, not observed."
FAILURE_NOTICE = "NOT CONVERGED: do not use these numbers. Raise max_calls, or try another sampler."


def parameter_table(name: str, fit: Fit) -> Table:
    priors = fit.summary["priors"]
    return Table(
        f"{name}_parameters",
        ["parameter", "median", "sd", "q16", "q84", "ess", "prior"],
        [(key, *estimate, priors[key]) for key, estimate in fit.parameters.items()],
        error_column="sd",
    )


def derived_table(result: Result) -> Table:
    rows = [(name, each["value"], each["sd"]) for name, each in result.derived.items()]
    return Table("derived", ["quantity", "value", "sd"], rows, error_column="sd")


def sample_text(fit: Fit) -> str:
    used, lost = fit.summary["n_used"], sum(fit.left_out.values())
    if not lost:
        return f"All {used:,} galaxies used."
    reasons = "; ".join(f"{count:,} {reason}" for reason, count in fit.left_out.items())
    return f"{used:,} of {used + lost:,} galaxies used. Left out: {reasons}."


def sampling_text(fit: Fit) -> Iterator[str]:
    sampling = fit.summary["sampling"]
    state = "Converged" if fit.converged else "Did not converge"
    yield f"{state}, by {sampling['method']}. {sampling['verdict']}"
    if evidence := fit.summary["log_evidence"]:
        yield f"Evidence: ln Z = {evidence['value']:.2f} +- {evidence['error']:.2f}."
    nuisance = [(name, fit.summary["priors"][name]) for name in fit.summary["nuisance"]]
    alike = [(prior, [name for name, _ in run]) for prior, run in groupby(nuisance, lambda p: p[1])]
    if alike:
        listed = (
            f"{names[0]}{f' to {names[-1]}' if names[1:] else ''}, {prior}"
            for prior, names in alike
        )
        yield f"Integrated over, with their priors: {'; '.join(listed)}."


def notices(result: Result) -> list[str]:
    return [MOCK_NOTICE] * result.provenance["mock"] + [FAILURE_NOTICE] * (not result.converged)


def _wrapped(*paragraphs: str) -> str:
    return "\n".join(textwrap.fill(each, 100, subsequent_indent="  ") for each in paragraphs)


def selection_text(sample: Sample) -> str:
    """Each cut, with how many galaxies it leaves, and then the notes."""
    steps = sample.steps or (("all rows", len(sample)),)
    before = [steps[0][1], *(count for _, count in steps)]
    rows = [(name, was - count, count) for (name, count), was in zip(steps, before, strict=False)]
    table = str(Table("selection", ["cut", "removed", "left"], rows))
    return f"{table}\n\n{_wrapped(*(f'Note: {note}' for note in sample.notes))}".strip()


def as_text(result: Result) -> str:
    blocks = [_wrapped(*notices(result), *(f"Note: {n}" for n in result.provenance["notes"]))]
    for name, fit in result.fits.items():
        blocks += [
            _wrapped(f"{name}: {fit.caption}", sample_text(fit)),
            str(parameter_table(name, fit)),
            _wrapped(*sampling_text(fit)),
            _wrapped(*(f"Warning: {note}" for note in fit.summary["notes"])),
        ]
    if result.derived:
        blocks.append(str(derived_table(result)))
    return "\n\n".join(block for block in blocks if block)
