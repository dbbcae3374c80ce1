"""From the labels of windows to a verdict on their recording."""

from collections.abc import Hashable
from dataclasses import astuple, dataclass, field

import numpy as np
from numpy.typing import NDArray

from skxfer.adaptation._kernel import unit_rows
from skxfer.adaptation._mmd import group_sums
from skxfer.diagnosis._physics import Physics
from skxfer.diagnosis._problem import NOVEL_SHARE, UNKNOWN, Fit, Side
from skxfer.signal import Evidence, envelope_evidence

DOUBTFUL = 0.8
NOVEL_SHARE_IF_HEALTHY = 0.25  # a missed fault costs more than a second look
DISPUTED = 0.5
SAME_BEARING = 0.02  # fault orders are often typed to two or three digits
LEAST_LIKENESS = {"spectrum": 0.8, "lines": 0.4}  # cosines; one machine keeps one or the other


@dataclass(frozen=True, eq=False)
class Verdict:
    """What is wrong with the machine in one recording.

    Attributes
    ----------
    name : str
        The recording's name, or its place in the target.
    label : str or int
        A class of the source, or ``"unknown"``.
    confidence : float
        From 0 to 1: the classifier's confidence in the windows that agree with the verdict, over
        all windows. For ``"unknown"``, the share of novel windows. At most 0.5 if the evidence
        at the fault orders disputes the windows.
    evidence : Evidence or None
        The orders that stand out. None without a shaft speed.
    baseline_label : str or int
        The commonest of `baseline_window_labels`.
    given_label : str, int or None
        The label that the recording came with.
    is_anchor : bool
        Whether that label was used in the fit.
    window_labels, baseline_window_labels : ndarray of shape (n_windows,)
        The class of each window, with adaptation and without it.
    window_is_novel : ndarray of shape (n_windows,)
        True for windows that no class explains.
    window_starts : ndarray of shape (n_windows,)
        In seconds.
    """

    name: str
    label: Hashable
    confidence: float
    evidence: Evidence | None = field(repr=False)
    baseline_label: Hashable
    given_label: Hashable | None = field(repr=False)
    is_anchor: bool = field(repr=False)
    window_labels: NDArray = field(repr=False)
    baseline_window_labels: NDArray = field(repr=False)
    window_is_novel: NDArray[np.bool_] = field(repr=False)
    window_starts: NDArray = field(repr=False)

    @property
    def is_doubtful(self) -> bool:
        """Whether the confidence is below 0.8, where most wrong verdicts lie."""
        return self.confidence < DOUBTFUL


def verdicts(
    fit: Fit, source: Side, target: Side, healthy: Hashable | None, views: dict[str, slice]
) -> list[Verdict]:
    """Judge each target recording. `views` gives the columns of each view."""
    confidences, physics = fit.classifier.predict_confidence(target.X), None
    novel = fit.novel
    if "evidence" in views:
        parts = slice(views["evidence"].start, views["evidence"].stop - 1)  # all but the shaft
        physics = Physics(source.X[:, parts], fit.source_labels, target.X[:, parts], healthy)
        novel = novel | (physics.strikes() & (fit.labels == healthy))
    needs_proof = np.zeros(len(target.recordings), bool)
    if not any(fit.is_anchor):
        if "envelope" not in views:
            novel = novel | _is_foreign(source, target, views)[target.owner]
        elif healthy is not None and not np.any(fit.labels == healthy):
            # With no healthy recording to differ from, a fault of another machine must show itself.
            needs_proof = _is_foreign(source, target, views)
    edges = np.searchsorted(target.owner, np.arange(len(target.recordings) + 1))
    results = []
    for index, recording in enumerate(target.recordings):
        rows, is_anchor = slice(edges[index], edges[index + 1]), fit.is_anchor[index]
        flagged = novel[rows] & (not is_anchor)
        label, confidence = _vote(fit.labels[rows], confidences[rows] * ~flagged + 1e-12)
        baseline = _vote(fit.baseline_labels[rows], np.ones(len(flagged)))[0]
        evidence = envelope_evidence(recording) if "envelope" in views else None
        if is_anchor:
            confidence = 1.0
        elif flagged.mean() >= (NOVEL_SHARE_IF_HEALTHY if label == healthy else NOVEL_SHARE):
            confirmed = physics and physics.confirms(rows, label)
            label, confidence = (label, DISPUTED) if confirmed else (UNKNOWN, float(flagged.mean()))
        elif needs_proof[index] and evidence and not (evidence.part or evidence.peaks):
            label, confidence = UNKNOWN, DISPUTED
        elif physics:
            label, disputed = physics.review(rows, label, baseline)
            confidence = min(confidence, DISPUTED) if disputed else confidence
        results.append(
            Verdict(
                name=recording.name or f"recording {index}",
                label=label,
                confidence=confidence,
                evidence=evidence,
                baseline_label=baseline,
                given_label=recording.label,
                is_anchor=is_anchor,
                window_labels=fit.labels[rows],
                baseline_window_labels=fit.baseline_labels[rows],
                window_is_novel=flagged,
                window_starts=target.start[rows],
            )
        )
    return results


def _is_foreign(source: Side, target: Side, views: dict[str, slice]) -> NDArray[np.bool_]:
    """Flag the recordings of another machine, where spectra alone say nothing of the condition.

    They have another bearing, or share neither lines nor resonances with any of the source's.
    """
    foreign = np.ones(len(target.recordings), bool)
    for view, least in LEAST_LIKENESS.items():
        known, new = (
            unit_rows(group_sums(side.X[:, views[view]], side.owner, len(side.recordings)))
            for side in (source, target)
        )
        foreign &= np.max(new @ known.T, axis=1) < least
    bearings = [astuple(r.fault_orders) for r in source.recordings if r.fault_orders]
    for index, recording in enumerate(target.recordings):
        if bearings and recording.fault_orders:
            alike = np.isclose(bearings, astuple(recording.fault_orders), rtol=SAME_BEARING)
            foreign[index] |= not alike.all(axis=1).any()
    return foreign


def _vote(labels: NDArray, weights: NDArray) -> tuple[Hashable, float]:
    """Return the label with the most weight, and that weight over the number of windows."""
    classes, codes = np.unique(labels, return_inverse=True)
    totals = np.bincount(codes, weights)
    return classes.tolist()[totals.argmax()], min(1.0, float(totals.max() / len(labels)))
