"""The labels that users write: which mean health, a repair, or that nothing is known."""

from collections.abc import Hashable, Iterable, Sequence
from enum import Enum
from numbers import Number

import numpy as np
from numpy.typing import NDArray

HEALTHY, UNKNOWN, REPAIRED = "normal", "unknown", "repaired"
USUAL_WORDS = {HEALTHY, "healthy"}
SYNONYMS = USUAL_WORDS | {"ok", "good", "baseline"}


def spelling(label: Hashable) -> str:
    """Return a label's text without case or stray blanks. An Enum's text is its name."""
    return (label.name if isinstance(label, Enum) else str(label)).strip().casefold()


def same_label(label: Hashable, labels: Iterable[Hashable]) -> Hashable:
    """Return `label` as `labels` spell it, if they differ in case or blanks alone."""
    alike = [other for other in labels if other == label or spelling(other) == spelling(label)]
    return alike[0] if alike else label


def means_health(label: Hashable, healthy: Hashable) -> bool:
    """Tell whether a label is the `healthy` one, or another word for it."""
    return spelling(label) == spelling(healthy) or {spelling(label), spelling(healthy)} <= SYNONYMS


def find_healthy(labels: Sequence[Hashable], given: Hashable) -> Hashable:
    """Return the healthy label as the recordings spell it."""
    if (found := same_label(given, labels)) in labels:
        return found
    if isinstance(given, str) and spelling(given) in USUAL_WORDS:
        return next((own for own in labels if means_health(own, given)), given)
    if any(spelling(own) != REPAIRED for own in labels):
        raise ValueError(
            f"The healthy label {given!r} is not among the classes {', '.join(map(repr, labels))}."
        )
    return given


def in_order(labels: Iterable[Hashable]) -> list[Hashable]:
    """Sort labels as NumPy would, and those that it cannot sort by their text."""
    return sorted(labels, key=lambda own: (0, own) if is_number(own) else (1, str(own)))


def is_number(label: Hashable) -> bool:
    """Tell whether a label is a number or a truth value."""
    return isinstance(label, Number | np.bool_)


def as_array(labels: Sequence[Hashable]) -> NDArray:
    """Return an array in which each label keeps its kind, also beside labels of another."""
    kinds = {is_number(label) for label in labels}
    is_plain = len(kinds) < 2 and not any(isinstance(label, Enum) for label in labels)
    return np.array(labels) if is_plain else np.fromiter(labels, object, len(labels))
