"""From the evidence in each segment to a verdict on the recording."""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from skxfer.diagnosis._decision import Decision
from skxfer.diagnosis._evidence import SegmentEvidence
from skxfer.diagnosis._reason import reason
from skxfer.diagnosis._record import Record
from skxfer.diagnosis._verdict import Verdict


@dataclass(frozen=True, eq=False)
class Judgement:
    """The evidence in each of a record's `segments`, and the `decision` that weighs them."""

    record: Record
    decision: Decision
    segments: list[SegmentEvidence]

    @cached_property
    def probas(self) -> NDArray:
        """The probability of each label in each segment."""
        return np.array([own.proba(self.decision) for own in self.segments])

    @cached_property
    def deciding(self) -> list[int]:
        """The segments that decide: any with something wrong, which is not outvoted."""
        ranks = []
        for own, best in zip(self.segments, self.probas.argmax(axis=1), strict=True):
            # From the least urgent: not judged, healthy, an alarm without a name, and a named one
            if best == self.decision.unknown:
                ranks.append(2 if own.is_alarming else 0)
            else:
                ranks.append(1 if best == self.decision.healthy else 3)
        highest = max(ranks)
        return [index for index, rank in enumerate(ranks) if rank == highest]

    @cached_property
    def proba(self) -> NDArray:
        """The probability of each label for the whole recording."""
        return self.probas[self.deciding].mean(axis=0)

    @property
    def label(self) -> Hashable:
        """The likeliest label."""
        return self.decision.labels[self.proba.argmax()]

    @property
    def status(self) -> str:
        """Whether it is healthy, an alarm, or could not be judged."""
        best, decision = self.proba.argmax(), self.decision
        if best == decision.unknown and not any(
            self.segments[i].is_alarming for i in self.deciding
        ):
            return "unjudged"
        return "healthy" if best == decision.healthy else "alarm"

    def verdict(self, name: str, is_anchor: bool) -> Verdict:
        """Put it in words and figures. The record's own label stands if it `is_anchor`."""
        record, decision, best = self.record, self.decision, int(self.proba.argmax())
        shown = self.segments[max(self.deciding, key=lambda index: self.probas[index, best])]
        segment, like = shown.segment, shown.like
        label, confidence, status = self.label, float(self.proba[best]), self.status
        speeds = sorted(own.evidence.rpm for own in record.running if own.evidence.rpm)
        is_alike = bool(
            like and like.trust > 0.25 and decision.columns[like.proba.argmax()] == best
        )
        since = record.segments[self.deciding[0]].start if status == "alarm" else 0.0
        text = reason(record, shown, label, status, is_alike=is_alike, since=since)
        unadapted = label
        if like:
            unadapted = replace(self, segments=[own.unadapted() for own in self.segments]).label
        is_healthy = record.label == decision.labels[decision.healthy]
        # A healthy label vouches neither for a level that does damage nor for what was not heard.
        if is_anchor and not (is_healthy and (record.zone == "D" or shown.obstacle)):
            label = unadapted = record.label
            confidence, text = 1.0, "Its label was given, and used in the fit."
            status = "healthy" if is_healthy else "alarm"
        return Verdict(
            name=name,
            label=label,
            confidence=confidence,
            reason=text,
            findings=shown.likely if status == "alarm" else [],
            status=status,
            severity=shown.severity,
            rpm=speeds[len(speeds) // 2] if speeds else None,
            stated_rpm=record.stated_rpm,
            velocity_rms=record.velocity,
            zone=record.zone,
            evidence=segment.evidence if speeds and not record.is_short(segment) else None,
            measurement=segment,
            baselines=shown.change.typical if shown.change else {},
            machine=record.machine,
            point=record.point,
            time=record.time,
            sampling_rate=segment.sampling_rate,
            channel_names=record.channel_names,
            units=record.units,
            iso_class=record.iso_class,
            given_label=record.label,
            is_anchor=is_anchor,
            baseline_label=unadapted,
        )
