"""Kinds of setting that the relation analysis takes."""

import hashlib
import re
from collections.abc import Mapping
from typing import Annotated, Any

import numpy as np
from pydantic import BeforeValidator, PlainSerializer, PlainValidator

from galscale import InputError, listed, number_column, read_catalog

_NAMED_MEANS = ("line", "quadratic", "broken")


def _column_or_number(value: object) -> object:
    try:
        return float(value)  # type: ignore[arg-type]
    except (TypeError, ValueError):
        return value


def one_or_more(given: Any) -> Any:
    return () if given is None else listed(given.tolist() if hasattr(given, "tolist") else given)


ColumnOrNumber = Annotated[float | str | None, BeforeValidator(_column_or_number)]
ForEach = Annotated[tuple[ColumnOrNumber, ...], BeforeValidator(one_or_more)]
"""One for each predictor."""


def _pairs(given: Any) -> list[str]:
    if isinstance(given, Mapping):
        given = [f"{k if isinstance(k, str) else ','.join(k)}={v}" for k, v in given.items()]
    return list(map(str, one_or_more(given)))


Pairs = Annotated[tuple[str, ...], BeforeValidator(_pairs)]
"""Each is `A,B=VALUE`, or a bare value for x and y."""


def _mean(given: Any) -> Any:
    if not (callable(given) or given in _NAMED_MEANS):
        raise ValueError(f"{given!r} is not one of {', '.join(_NAMED_MEANS)}, or a Python function")
    return given


def mean_name(mean: Any) -> str:
    """A function's name and a fingerprint of its code, so that a change to it is noticed."""
    if isinstance(mean, str):
        return mean
    code = getattr(mean, "__code__", None)
    numbers = [each for each in code.co_consts if isinstance(each, int | float)] if code else []
    text = repr((code.co_code, code.co_names, numbers)) if code else ""
    name = getattr(mean, "__name__", type(mean).__name__)
    return f"function {name} {hashlib.sha256(text.encode()).hexdigest()[:8]}"


MeanSetting = Annotated[Any, PlainValidator(_mean), PlainSerializer(mean_name)]


def _points(given: Any) -> tuple[tuple[float, float], ...]:
    if given is None or (isinstance(given, list | tuple) and not given):
        return ()
    if isinstance(given, Mapping) and list(given) == ["file"]:
        points = _read_points(given["file"])
    elif isinstance(given, str) and (
        call := re.fullmatch(r"(?i)\s*(erf|logistic)\s*\((.*)\)\s*", given)
    ):
        points = _named_points(call[1].lower(), *map(_column_or_number, call[2].split(",")))
    elif isinstance(given, str) or hasattr(given, "__fspath__"):
        points = _read_points(given)
    else:
        try:
            points = np.array(given, float)
        except (TypeError, ValueError):
            points = np.empty(0)
    if points.ndim != 2 or points.shape[1] != 2 or len(points) < 2 or not np.isfinite(points).all():
        raise ValueError("a curve needs two or more pairs of numbers: a value and a fraction")
    points = points[np.argsort(points[:, 0])]
    if not np.diff(points[:, 0]).all():
        raise ValueError("the curve gives one value twice")
    if points[:, 1].min() < 0 or not 0 < points[:, 1].max() <= 1.05:
        raise ValueError("the curve's second column must hold fractions, from 0 to 1")
    return tuple((value, min(fraction, 1.0)) for value, fraction in points.tolist())


def _named_points(kind: str, *numbers: Any) -> np.ndarray:
    from scipy.special import expit, ndtr

    if list(map(type, numbers)) != [float, float] or not numbers[1]:
        raise ValueError(f"{kind} takes a middle and a width that is not 0, as in {kind}(11, 0.1)")
    middle, width = numbers
    u = np.linspace(-1, 1, 101) * (4.5 if kind == "erf" else 12)
    return np.column_stack([middle + width * u, (ndtr if kind == "erf" else expit)(u)])


def _read_points(file: Any) -> np.ndarray:
    table = read_catalog(file)
    if len(table) != 2:
        raise InputError(f"{file} needs two columns, a value and a fraction, not {len(table)}")
    points = np.column_stack([number_column(table, str(name)) for name in table])
    if (blank := np.flatnonzero(~np.isfinite(points).all(axis=1))).size:
        raise InputError(f"{file}, row {blank[0] + 1} has a blank. Fill it in, or delete the row")
    return points


Points = Annotated[tuple[tuple[float, float], ...], BeforeValidator(_points)]
"""A completeness curve: pairs, a file of them, `erf(MIDDLE, SD)` or `logistic(MIDDLE, SCALE)`."""
