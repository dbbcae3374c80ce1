"""Checks of parameters and labels, with errors that say what is allowed."""

import math
from collections.abc import Sequence
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

FLOATS = [np.float64, np.float32]  # kept as they are; any other type becomes the first


def check_option(name: str, value: Any, options: Sequence[str]) -> None:
    """Refuse a `value` that is not one of `options`."""
    if not isinstance(value, str) or value not in options:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, options))}; got {value!r}.")


def check_positive(name: str, value: Any) -> None:
    """Refuse a `value` that is not a finite number above zero."""
    if isinstance(value, bool) or not isinstance(value, Real) or not 0 < float(value) < math.inf:
        raise ValueError(f"{name} must be a finite number above 0; got {value!r}.")


def check_count(name: str, value: Any, least: int = 1) -> None:
    """Refuse a `value` that is not an integer of at least `least`."""
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise ValueError(f"{name} must be an integer of at least {least}; got {value!r}.")


def check_share(name: str, value: Any) -> None:
    """Refuse a `value` that is not a number from zero to one."""
    if isinstance(value, bool) or not isinstance(value, Real) or not 0 <= float(value) <= 1:
        raise ValueError(f"{name} must be a number from 0 to 1; got {value!r}.")


def check_overlap(value: Any) -> None:
    """Refuse an overlap that is not a share below one."""
    if not isinstance(value, Real) or not 0 <= float(value) < 1:
        raise ValueError(f"overlap must be at least 0 and below 1; got {value!r}.")


def is_missing(value: Any) -> bool:
    """Tell whether a value is NaN, or pandas' NA or NaT."""
    differs = value != value
    return not isinstance(differs, bool | np.bool_) or bool(differs)


def check_labels(**named: Any) -> list[NDArray]:
    """Return collections of labels as vectors that can be compared with each other."""
    vectors = []
    for name, labels in named.items():
        vector = np.asarray(labels if hasattr(labels, "__array__") else _listed(name, labels))
        if vector.ndim != 1 or not len(vector):
            raise ValueError(f"{name} must be a flat, non-empty collection of labels.")
        if vector.dtype.kind in "OT":
            vector = np.array([np.nan if _is_missing(label) else label for label in vector], object)
        if np.any(vector != vector):
            raise ValueError(f"{name} has missing labels. Drop those rows.")
        vectors.append(np.array(vector.tolist()) if vector.dtype.kind in "OS" else vector)
    if len({vector.dtype.kind in "US" for vector in vectors}) > 1:
        raise ValueError(f"{' and '.join(named)} mix text and numbers. Use one kind of label.")
    return vectors


def _listed(name: str, labels: Any) -> list:
    if isinstance(labels, str) or not np.iterable(labels):
        raise ValueError(f"{name} must be a collection of labels; got {labels!r}.")
    return list(labels)


def _is_missing(label: Any) -> bool:
    return not isinstance(label, str | bytes | int | float | np.generic)
