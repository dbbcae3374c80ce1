"""From the labels of windows to a verdict on their recording."""

from collections.abc import Hashable
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from skxfer.diagnosis._foreign import are_foreign
from skxfer.diagnosis._physics import Physics
from skxfer.diagnosis._problem import NOVEL_SHARE, UNKNOWN, Fit, Side
from skxfer.signal import Evidence, envelope_evidence

DOUBTFUL = 0.8
NOVEL_SHARE_IF_HEALTHY = 0.25  # a missed fault costs more than a second look
DISPUTED = 0.5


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
    foreign, anchored = are_foreign(source, target, views), any(fit.is_anchor)
    if "envelope" not in views and not anchored:
        novel = novel | foreign[target.owner].all(axis=1)
    novel = novel & ~np.array(fit.is_anchor)[target.owner]
    edges = np.searchsorted(target.owner, np.arange(len(target.recordings) + 1))
    spans = [slice(*pair) for pair in pairwise(edges)]
    votes = [_vote(fit.labels[rows], confidences[rows] * ~novel[rows] + 1e-12) for rows in spans]
    has_reference = anchored or healthy is None or any(label == healthy for label, _ in votes)
    results = []
    for index, (recording, rows) in enumerate(zip(target.recordings, spans, strict=True)):
        (label, confidence), flagged, is_anchor = votes[index], novel[rows], fit.is_anchor[index]
        baseline = _vote(fit.baseline_labels[rows], np.ones(len(flagged)))[0]
        # With no healthy recording to differ from, a fault must show itself if the source has it
        # only on other machines, or if only adaptation finds it.
        unlike = foreign[index, [r.label == label for r in source.recordings]].all()
        needs_proof = not has_reference and (unlike or baseline == healthy)
        evidence = envelope_evidence(recording) if "envelope" in views else None
        if is_anchor:
            confidence = 1.0
        elif flagged.mean() >= (NOVEL_SHARE_IF_HEALTHY if label == healthy else NOVEL_SHARE):
            confirmed = physics and physics.confirms(rows, label)
            label, confidence = (label, DISPUTED) if confirmed else (UNKNOWN, float(flagged.mean()))
        elif needs_proof and evidence and evidence.is_quiet:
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


def _vote(labels: NDArray, weights: NDArray) -> tuple[Hashable, float]:
    """Return the label with the most weight, and that weight over the number of windows."""
    classes, codes = np.unique(labels, return_inverse=True)
    totals = np.bincount(codes, weights)
    return classes.tolist()[totals.argmax()], min(1.0, float(totals.max() / len(labels)))
