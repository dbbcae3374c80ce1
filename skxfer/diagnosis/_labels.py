"""The labels that users write, and what each recording of a fit is for."""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import replace
from enum import Enum
from numbers import Number
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.utils.validation import check_consistent_length

from skxfer._utils.labels import REPAIRED, SYNONYMS, UNKNOWN, USUAL_WORDS
from skxfer._utils.validation import is_missing
from skxfer.diagnosis._recordings import Measured
from skxfer.domains import target_mask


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


def in_order(labels: Iterable[Hashable]) -> list[Hashable]:
    """Sort labels as NumPy would, and those that it cannot sort by their text."""
    return sorted(labels, key=lambda label: (0, label) if is_number(label) else (1, str(label)))


def is_number(label: Hashable) -> bool:
    """Tell whether a label is a number or a truth value."""
    return isinstance(label, Number | np.bool_)


def as_array(labels: Sequence[Hashable]) -> NDArray:
    """Return an array in which each label keeps its kind, also beside labels of another."""
    kinds = {is_number(label) for label in labels}
    is_plain = len(kinds) < 2 and not any(isinstance(label, Enum) for label in labels)
    return np.array(labels) if is_plain else np.fromiter(labels, object, len(labels))


def relabelled(recordings: list[Measured], y: Any = None) -> list[Measured]:
    """Give the recordings the labels `y`, if there are any. "unknown" is no label."""
    labels = [r.label for r in recordings]
    if y is not None:
        check_consistent_length(recordings, y)
        given = np.fromiter((None if is_missing(label) else label for label in y), object)
        given[target_mask(given)] = None
        labels = given.tolist()
    labels = [None if spelling(label) in (UNKNOWN, "") else label for label in labels]
    pairs = zip(recordings, labels, strict=True)
    return [r if label is r.label else replace(r, label=label) for r, label in pairs]


def as_health(r: Measured, healthy: Hashable) -> Measured:
    """Give a recording the `healthy` label if it has another word for that."""
    if r.label is None or r.label is healthy:
        return r
    is_repaired = spelling(r.label) == REPAIRED
    if is_repaired or means_health(r.label, healthy):
        return replace(r, label=healthy, is_repaired=is_repaired)
    return r


def read_labels(
    recordings: list[Measured], given: Hashable
) -> tuple[list[Measured], Hashable, list[str]]:
    """Spell each label one way. Return the recordings, the healthy label, and notes on labels."""
    labels = list(dict.fromkeys(r.label for r in recordings if r.label is not None))
    classes = [label for label in labels if spelling(label) != REPAIRED]
    if len(set(map(is_number, classes))) > 1:
        raise ValueError("The recordings' labels mix text and numbers. Use one kind of label.")
    if (healthy := same_label(given, labels)) not in labels:
        if isinstance(given, str) and spelling(given) in USUAL_WORDS:
            healthy = next((label for label in labels if means_health(label, given)), given)
        elif classes:
            listed = ", ".join(map(repr, labels))
            raise ValueError(f"The healthy label {given!r} is not among the classes {listed}.")
    notes = [
        f"The label {label!r} was read as {healthy!r}."
        for label in labels
        if means_health(label, healthy) and spelling(label) not in (spelling(healthy), *USUAL_WORDS)
    ]
    spelt = {label: same_label(label, labels) for label in labels}
    recordings = [
        as_health(r if spelt.get(r.label) is r.label else replace(r, label=spelt[r.label]), healthy)
        for r in recordings
    ]
    if len(labels) > 1 and not any(r.label == healthy for r in recordings):
        notes.append(f"No class is called {healthy!r}. If one is healthy, give its label.")

    # A label that only a machine without a baseline has may have been meant as its baseline.
    taught = {r.label for r in recordings if not r.in_target}
    have = {r.machine for r in recordings if r.label == healthy}
    lacking = {r.machine: r.label for r in recordings if r.is_anchor and r.machine not in have}
    for machine, label in lacking.items():
        text = f"{machine} has no baseline, as its label {label!r} is not the healthy {healthy!r}."
        if spelling(label) in ("0", "0.0", "false") and label not in taught:
            raise ValueError(
                f"{text} If it means health, rename it or give it as the healthy label."
            )
        notes += [text] * (label not in taught)
    return recordings, healthy, notes


def split_roles(
    recordings: Sequence[Measured], healthy: Hashable
) -> dict[str | None, tuple[list[Measured], list[Measured]]]:
    """Return the common source and target under None, and those of machines that have their own.

    What is known of a machine that is being diagnosed teaches nothing about the others. So its
    healthy recordings are anchors, and its labelled faults make a source for it alone.
    """
    faulty = [r for r in recordings if r.label not in (None, healthy)]
    asked = {r.machine for r in recordings if r.label is None or r.in_target} - {None}
    asked -= {r.machine for r in faulty if not r.in_target}
    source = [r for r in recordings if not (r.label is None or r.in_target or r.machine in asked)]
    others = [r for r in recordings if r.label is None or r.in_target or r.machine in asked]
    apart = dict.fromkeys(r.machine for r in faulty if r.in_target)
    roles: dict[str | None, tuple] = {None: (source, [r for r in others if r.machine not in apart])}
    for machine in apart:
        labelled = [r for r in others if r.machine == machine and r.label is not None]
        unlabelled = [r for r in others if r.machine == machine and r.label is None]
        roles[machine] = source + labelled, unlabelled
    return roles
