"""What each recording of a fit is for: source, baseline, anchor or target."""

from collections.abc import Hashable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.utils.validation import check_consistent_length

from skxfer._utils.validation import is_missing
from skxfer.diagnosis._decision import FAULTS
from skxfer.diagnosis._labels import (
    REPAIRED,
    UNKNOWN,
    USUAL_WORDS,
    find_healthy,
    is_number,
    means_health,
    same_label,
    spelling,
)
from skxfer.diagnosis._orders import find_impacts
from skxfer.diagnosis._record import Record
from skxfer.domains import target_mask

TARGET = "target"  # the machine of a target that has labelled recordings and no name


def relabelled(records: list[Record], y: Any) -> list[Record]:
    """Give the records the labels `y`, if there are any. "unknown" is no label."""
    labels = [record.label for record in records]
    if y is not None:
        check_consistent_length(records, y)
        given = np.fromiter((None if is_missing(own) else own for own in y), object, len(records))
        given[target_mask(given)] = None
        labels = given.tolist()
    labels = [None if spelling(own) in (UNKNOWN, "") else own for own in labels]
    pairs = zip(records, labels, strict=True)
    return [r if label is r.label else replace(r, label=label) for r, label in pairs]


def as_health(record: Record, healthy: Hashable) -> Record:
    """Give a record the `healthy` label if its own is another word for that."""
    if record.label is None or record.label is healthy:
        return record
    is_repaired = spelling(record.label) == REPAIRED
    if is_repaired or means_health(record.label, healthy):
        return replace(record, label=healthy, is_repaired=is_repaired)
    return record


def read_labels(records: list[Record], given: Hashable) -> tuple[list[Record], Hashable, list[str]]:
    """Spell each label one way. Return the records, the healthy label, and notes on the labels."""
    labels = list(dict.fromkeys(r.label for r in records if r.label is not None))
    if len({is_number(label) for label in labels if spelling(label) != REPAIRED}) > 1:
        raise ValueError("The recordings' labels mix text and numbers. Use one kind of label.")
    healthy = find_healthy(labels, given)
    notes = [
        f"The label {label!r} was read as {healthy!r}."
        for label in labels
        if means_health(label, healthy) and spelling(label) not in (spelling(healthy), *USUAL_WORDS)
    ]
    spelt = {label: same_label(label, labels) for label in labels}
    records = [
        r if spelt.get(r.label) is r.label else replace(r, label=spelt[r.label]) for r in records
    ]
    records = [as_health(record, healthy) for record in records]
    if len(labels) > 1 and not any(r.label == healthy for r in records):
        notes.append(f"No class is called {healthy!r}. If one is healthy, give its label.")
    notes += _without_baseline(records, healthy)
    return records, healthy, notes


def _without_baseline(records: Sequence[Record], healthy: Hashable) -> list[str]:
    """Name the machines whose labels give them no baseline, which may have been meant."""
    taught = {r.label for r in records if not r.in_target}
    have = {r.machine for r in records if r.label == healthy}
    lacking = {r.machine: r.label for r in records if r.is_anchor and r.machine not in have}
    notes = []
    for machine, label in lacking.items():
        text = f"{machine} has no baseline, as its label {label!r} is not the healthy {healthy!r}."
        if spelling(label) in ("0", "0.0", "false") and label not in taught:
            raise ValueError(
                f"{text} If it means health, rename it or give it as the healthy label."
            )
        notes += [text] * (label not in taught)
    return notes


def objection(record: Record, healthy: Hashable) -> str | None:
    """Say why a labelled record must be left out of the fit, if it must."""
    if record.label is not None and not record.running:
        return record.silence(record.segments[0])
    for segment in record.running if record.label == healthy else ():
        for found in find_impacts(record, segment, ()):
            if found.part in FAULTS and found.probability > 0.99:
                return f"it is labelled {record.label!r} but strikes at the {found.part} order"
    return None


def split_roles(
    records: Sequence[Record], healthy: Hashable
) -> dict[str | None, tuple[list[Record], list[Record]]]:
    """Return the common source and target under None, and those of machines that have their own.

    What is known of a machine that is being diagnosed teaches nothing about the others. So its
    healthy recordings are anchors, and its labelled faults make a source for it alone.
    """
    faulty = [r for r in records if r.label not in (None, healthy)]
    asked = {r.machine for r in records if r.label is None or r.in_target} - {None}
    asked -= {r.machine for r in faulty if not r.in_target}
    is_source = [not (r.label is None or r.in_target or r.machine in asked) for r in records]
    source = [r for r, own in zip(records, is_source, strict=True) if own]
    others = [r for r, own in zip(records, is_source, strict=True) if not own]
    apart = dict.fromkeys(r.machine for r in faulty if r.in_target)
    roles: dict[str | None, tuple[list[Record], list[Record]]] = {
        None: (source, [r for r in others if r.machine not in apart])
    }
    for machine in apart:
        mine = [r for r in others if r.machine == machine]
        labelled = [r for r in mine if r.label is not None]
        roles[machine] = source + labelled, [r for r in mine if r.label is None]
    return roles
