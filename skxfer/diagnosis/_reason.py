"""The reason for a verdict, in words that an analyst can check."""

from collections.abc import Hashable

from skxfer.diagnosis._evidence import SegmentEvidence
from skxfer.diagnosis._labels import UNKNOWN
from skxfer.diagnosis._record import Record
from skxfer.signal import Evidence


def reason(
    record: Record,
    shown: SegmentEvidence,
    label: Hashable,
    status: str,
    *,
    is_alike: bool,
    since: float,
) -> str:
    """Say why the verdict is what it is. `is_alike` tells whether likeness speaks for it."""
    if status == "unjudged":
        clauses = [f"this cannot be judged: {shown.obstacle or shown.weakness}"]
    elif status == "healthy":
        clauses = _health(record, shown, is_alike)
    else:
        clauses = _alarm(shown, label, is_alike)
        clauses += [f"it shows from {since:.0f} s"] * bool(since)
        clauses += [shown.obstacle] if shown.obstacle else []
    text = "; ".join(clauses)
    text += "".join(f"; {own}" for own in _remarks(record, shown) if own not in text)
    return f"{text[0].upper()}{text[1:]}."


def _health(record: Record, shown: SegmentEvidence, is_alike: bool) -> list[str]:
    evidence, change, clauses = shown.segment.evidence, shown.change, []
    if not record.is_short(shown.segment):
        deep = [own for own in evidence.impacts if own.depth > own.limit]
        if deep and evidence.rpm:
            order = 60 * deep[0].frequency / evidence.rpm
            clauses.append(f"the impacts at {order:.2f}x are no clear fault here")
        elif evidence.bearings and evidence.rpm:
            clauses.append("no fault order stands out")
        else:
            clauses.append("no strong impacts show at any order")
    if change:
        scaled = "" if change.is_same_speed else ", allowing for the speed"
        clauses.append(
            f"its levels are at most {max(change.rise, 1):.0f} dB over the baseline{scaled}"
        )
    if is_alike:
        clauses.append("it resembles the healthy recordings of the source")
    elif not (change and change.is_same_speed):
        clauses.append("without a baseline at this speed a faint fault would not show")
    return clauses


def _alarm(shown: SegmentEvidence, label: Hashable, is_alike: bool) -> list[str]:
    found = shown.likely
    clauses = [str(finding) for finding in found]
    if label == UNKNOWN and found:
        clauses[0] = f"something {'has changed' if shown.change else 'stands out'}: {clauses[0]}"
    if label == UNKNOWN and shown.is_novel:
        clauses.append("it resembles no class of the source")
    elif is_alike and label not in [finding.part for finding in found]:
        clauses.append(f"it resembles the source's {label} recordings")
    return clauses or ["the evidence is faint, and divided between health and a fault"]


def _remarks(record: Record, shown: SegmentEvidence) -> list[str]:
    """Say what else an analyst should know: a high velocity, a faulty recorder, an odd speed."""
    segment, remarks = shown.segment, []
    if record.zone == "C":
        remarks.append(f"{record.velocity:.1f} mm/s is in zone C, fit for a limited time only")
    if segment.is_alive.any():
        for index, repairs in enumerate(segment.repairs):
            where = f"channel {name}" if (name := record.channel(index)) else "the signal"
            remarks += [f"{where} {repair}" for repair in repairs]
    is_heard = not (record.silence(segment) or record.is_short(segment))
    if is_heard or segment.evidence.rival_rpm:
        remarks += _speed(segment.evidence, record.stated_rpm)
    return remarks


def _speed(evidence: Evidence, stated: float | None) -> list[str]:
    if evidence.rpm is None:
        return ["no shaft speed shows"]
    if evidence.rival_rpm and stated:
        text = f"the signal points to {evidence.rival_rpm:,.0f} rpm, not the stated {stated:,.0f}"
        return [text + ", which may be in Hz" * (evidence.rival_rpm > 30 * stated)]
    if evidence.probability < 0.8:
        return [f"the speed is ambiguous, perhaps {evidence.rpm:,.0f} rpm"]
    if not evidence.is_measured:
        return ["no line confirms the stated speed"]
    if stated and abs(evidence.rpm / stated - 1) > 0.03:
        return [f"the shaft turns at {evidence.rpm:,.0f} rpm, not the stated {stated:,.0f}"]
    return []
