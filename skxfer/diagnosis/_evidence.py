"""All the evidence in one segment."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from math import log10

from numpy.typing import NDArray

from skxfer.diagnosis._baseline import Baseline
from skxfer.diagnosis._change import Change, find_change
from skxfer.diagnosis._decision import QUIET, Decision, ranked, state_probabilities
from skxfer.diagnosis._likeness import Resemblance
from skxfer.diagnosis._orders import find_impacts
from skxfer.diagnosis._record import Record
from skxfer.diagnosis._verdict import Finding
from skxfer.signal import Evidence, Measurement, iso_limits

SLOW_RPM = 600  # below it, impacts are too sparse to raise a level


@dataclass(frozen=True, eq=False)
class SegmentEvidence:
    """What one segment shows. Each kind of evidence is None where its inputs are missing.

    An `obstacle` is a reason why the segment cannot be called healthy, whatever it shows. With a
    `weakness` it can be, but only by a baseline or by likeness.
    """

    segment: Measurement
    findings: list[Finding]
    obstacle: str | None = None
    weakness: str | None = None
    change: Change | None = None
    like: Resemblance | None = None
    is_unchanged: bool = False
    impacts: list[Finding] = field(default_factory=list)

    @classmethod
    def of(
        cls,
        record: Record,
        segment: Measurement,
        baseline: Baseline | None,
        like: Resemblance | None,
        healthy: Sequence[Evidence],
    ) -> "SegmentEvidence":
        """Gather the evidence. The source's `healthy` evidence counts if it is of this machine."""
        too_high = _zone_d(record)
        if silence := record.silence(segment):
            return cls(segment, too_high, obstacle=silence)
        change = find_change(record, segment, baseline) if baseline else None
        if change and change.is_silent:
            return cls(segment, too_high, obstacle="; ".join(change.unseen))
        usual = baseline.evidence if baseline else healthy if like and like.trust > 0.5 else ()
        impacts = find_impacts(record, segment, usual)
        findings = [*impacts, *(change.findings if change else ()), *too_high]
        weakness, evidence = record.weakness(segment), segment.evidence
        obstacle = "; ".join(change.unseen) if change else None
        if evidence.rival_rpm:
            obstacle = "its speed is in doubt"
        elif record.is_short(segment) and (evidence.rpm or SLOW_RPM) < SLOW_RPM:
            obstacle = weakness
        # Levels alone clear a recording only at a point that was never recorded better.
        is_fair = not weakness or bool(baseline and baseline.is_weak)
        is_unchanged = bool(change and change.is_same_speed and is_fair)
        return cls(
            segment, findings, obstacle or None, weakness, change, like, is_unchanged, impacts
        )

    def proba(self, decision: Decision) -> NDArray:
        """Return the probability of each label."""
        proba = decision.proba(
            self.findings, self.like, is_unchanged=self.is_unchanged, could_show=not self.weakness
        )
        if self.obstacle:
            proba[decision.unknown] += proba[decision.healthy]
            proba[decision.healthy] = 0
        return proba

    def unadapted(self) -> "SegmentEvidence":
        """Return the same evidence with the likeness that the source alone gives."""
        like = self.like and self.like._replace(proba=self.like.unadapted, is_novel=False)
        return replace(self, like=like)

    @property
    def likely(self) -> list[Finding]:
        """The findings that are more likely faults than not, each part once, the headline first."""
        found = ranked(own for own in self.findings if own.probability > 0.5)
        first: dict[tuple, Finding] = {}
        for own in found:
            is_unnamed = own.part in ("impacts", "level")
            first.setdefault((own.part, own.bearing, is_unnamed and own.text), own)
        is_named = any(own.part != "impacts" and own in self.impacts for own in found)
        # Bursts and doubtful speeds add nothing to a named part, and one strike has many families.
        unnamed = [own for own in found if own.part == "impacts" and (own.order or not is_named)]
        return [own for own in first.values() if own.part != "impacts" or own in unnamed[:2]]

    @property
    def is_novel(self) -> bool:
        """Whether it is of the source's machine, and like none of its classes."""
        return bool(self.like and self.like.is_novel and self.like.trust > 0.25)

    @property
    def is_alarming(self) -> bool:
        """Whether an unknown verdict on it would mean that something is wrong."""
        is_divided = not (self.obstacle or self.weakness)
        return state_probabilities(self.findings)[QUIET] < 0.5 or self.is_novel or is_divided

    @property
    def severity(self) -> float:
        """The impacts' size plus the rise in level, as a depth is relative to the level."""
        sizes = [own.size for own in self.impacts if own.part != "impacts" or own.probability > 0.5]
        rises = [self.change.rise if self.change else 0.0]
        rises += [own.size for own in self.findings if own.part == "level" and own.probability == 1]
        return max(sizes, default=0.0) + max(0.0, *rises)


def _zone_d(record: Record) -> list[Finding]:
    if not (record.zone == "D" and record.velocity and record.iso_class):
        return []
    size = 20 * log10(record.velocity / iso_limits(*record.iso_class)[-1])
    return [Finding("level", None, size, f"{record.velocity:.1f} mm/s is in zone D")]
