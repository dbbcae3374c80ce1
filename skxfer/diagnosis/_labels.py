"""The labels that users write: which mean health, a repair, or that nothing is known."""

from collections.abc import Hashable, Iterable, Sequence
from enum import Enum
from numbers import Number

import numpy as np
from numpy.typing import NDArray

HEALTHY, UNKNOWN, REPAIRED = "normal", "unknown", "repaired"
SYNONYMS = (HEALTHY, "healthy", "ok", "good", "baseline")


def spelling(label: Hashable) -> str:
    """Return a label's text without case or stray blanks. An Enum's text is its name."""
    return (label.name if isinstance(label, Enum) else str(label)).strip().casefold()


def same_label(label: Hashable, labels: Iterable[Hashable]) -> Hashable:
    """Return `label` as `labels` spell it, if they differ in case or blanks alone."""
    alike = [other for other in labels if other == label or spelling(other) == spelling(label)]
    return alike[0] if alike else label


def find_healthy(labels: Sequence[Hashable], given: Hashable) -> tuple[Hashable, list[Hashable]]:
    """Return the healthy label as the recordings spell it, and every label that means it."""
    is_default = isinstance(given, str) and spelling(given) in SYNONYMS[:2]
    names = SYNONYMS if is_default else (spelling(given),)
    found = [own for name in names for own in labels if spelling(own) == name]
    found = found or [own for own in labels if own == given]
    if not (found or is_default) and any(spelling(own) != REPAIRED for own in labels):
        raise ValueError(
            f"The healthy label {given!r} is not among the classes {', '.join(map(repr, labels))}."
        )
    return (found[0] if found else given), found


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
