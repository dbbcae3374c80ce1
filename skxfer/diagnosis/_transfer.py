"""How well one source should transfer to a target."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from skxfer.diagnosis._judgement import Judgement
from skxfer.metrics import diversity_shift, hybrid_transferability

CLOSE, FAR = 0.45, 0.7  # benchmarks/accuracy.py gives the errors seen in each range


@dataclass(frozen=True)
class Transfer:
    """The shift from one source to the target. Lower transfers better.

    Attributes
    ----------
    name : str
        The source's.
    csm : float
        The :func:`~skxfer.metrics.correlation_shift` of their short log spectra, from 0 to 1. Each
        recording counts the same.
    dsm : float
        The :func:`~skxfer.metrics.diversity_shift` of the source's classes and the target's
        verdicts: above 0 if a verdict names a condition that the source lacks.
    htm : float
        Their :func:`~skxfer.metrics.hybrid_transferability`.
    low, high : float
        A 95% interval for `htm`, from the spread of the spectra. It does not cover the differences
        between one recording of a condition and the next.
    changed : float
        The share of recordings whose likeliest class adaptation changes.
    trust : float
        The mean probability that the source is of the target's own machine. Only then does likeness
        count in a verdict.
    """

    name: str
    csm: float
    dsm: float
    htm: float
    low: float
    high: float
    changed: float
    trust: float

    @property
    def reading(self) -> str:
        """What the figures mean for the verdicts."""
        if self.csm < CLOSE:
            text = "The source is close to this target, and verdicts from so near are seldom wrong."
        elif self.csm < FAR or self.trust > 0.5:
            text = "The shift is moderate. Most verdicts will be right; check the doubtful ones."
        else:
            text = (
                "The shift is large. Faults that strike at their order are still named, but a "
                "faint one may pass for health. Add healthy recordings of the target if you can."
            )
        return text + (" The target shows a condition that the source lacks." if self.dsm else "")


def measure_transfer(judgements: Sequence[Judgement], shifts: Sequence[NDArray]) -> Transfer:
    """Sum up some judged recordings, and the `shifts` of those that could be likened."""
    if not shifts:
        htm = hybrid_transferability(1.0, 0.0)
        return Transfer("source", 1.0, 0.0, htm, htm, htm, 0.0, 0.0)
    csm = float(np.mean([own.mean() for own in shifts]))
    error = float(np.sqrt(sum(own.var() / len(own) for own in shifts))) / len(shifts)
    classes = {int(column) for own in judgements for column in own.decision.columns}
    judged = [own for own in judgements if own.status != "unjudged"]
    found = [best if (best := own.proba.argmax()) in classes else -1 for own in judged]
    dsm = diversity_shift(sorted(classes), found) if found else 0.0
    htm = hybrid_transferability(csm, dsm)
    low, high = (hybrid_transferability(np.clip(csm + k * error, 0, 1), dsm) for k in (-1.96, 1.96))
    likes = [own for own in ([g.like for g in j.segments if g.like] for j in judgements) if own]
    changed = [np.mean([x.proba.argmax() != x.unadapted.argmax() for x in own]) for own in likes]
    trust = np.mean([np.mean([like.trust for like in own]) for own in likes])
    return Transfer("source", csm, dsm, htm, low, high, float(np.mean(changed)), float(trust))
