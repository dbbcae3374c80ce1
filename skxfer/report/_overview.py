"""What the text and the page both show: which rows, in which order, and in which words."""

from collections import Counter
from collections.abc import Mapping, Sequence
from datetime import datetime, time

from skxfer.diagnosis import Diagnosis, MachineState, Verdict

FEW = 24  # recordings, which are listed one by one even if they have a machine
STATUSES = {"alarm": "in alarm", "unjudged": "not judged", "healthy": "healthy"}


class Overview:
    """A diagnosis as machines, and as the recordings that no machine's state speaks for.

    Attributes
    ----------
    machines : list of MachineState
        The named ones, worst first; none if there is just one and it has no times.
    singles : list of Verdict
        The other recordings, in order. Those without a machine need not be of the same one, and
        those without a time have no place in a history.
    listed : list of Verdict
        The singles, or all recordings if they are few.
    """

    def __init__(self, result: Diagnosis, unreadable: Mapping[str, object] | None) -> None:
        self.recordings, self.unreadable = result.recordings, dict(unreadable or {})
        self.times = [v.time for v in self.recordings if v.time is not None]
        named = [machine for machine in result.machines if machine.name is not None]
        timed = {v.machine for v in self.recordings if v.time is not None} - {None}
        self.machines = named if timed or len(named) > 1 else []
        present = {machine.present for machine in self.machines}
        self.singles = [
            v
            for v in self.recordings
            if not self.machines
            or v.machine is None
            or (v.machine in timed and v.time is None and not v.is_anchor and v not in present)
        ]
        self.listed = self.recordings if len(self.recordings) <= FEW else self.singles
        self.is_by_day = all(moment.time() == time() for moment in self.times)

    def summary(self) -> list[str]:
        """Count what was found, in a sentence each for machines, recordings and files."""
        sentences = []
        if self.machines:
            sentences.append(f"{count(len(self.machines), 'machine')}: {_tally(self.machines)}.")
        judged = [m.present for m in self.machines if m.status != "unjudged"]
        if alone := sum(not v.baselines for v in judged):
            sentences.append(f"{alone:,} had no baseline to be compared with.")
        if self.singles:
            asked = [v for v in self.singles if not v.is_anchor]
            anchors = len(self.singles) - len(asked)
            parts = [_tally(asked), f"{anchors:,} with a given label" * bool(anchors)]
            noun = "other recording" if self.machines else "recording"
            sentences.append(f"{count(len(self.singles), noun)}: {', '.join(filter(None, parts))}.")
        if self.unreadable:
            sentences.append(f"{count(len(self.unreadable), 'file')} could not be read.")
        return sentences

    def reason(self, machine: MachineState) -> str:
        """Give a machine's reason, and the alarms that its present state does not show."""
        before = machine.history[: machine.history.index(machine.present)]
        alarms = [v.time for v in before if v.status == "alarm" and not v.is_anchor]
        earlier = [t for t in alarms if t and not (machine.since and t >= machine.since)]
        text = machine.reason
        if earlier:
            first = f"{', the first' * (len(earlier) > 1)} on {self.when(earlier[0])}"
            text += f" It had {count(len(earlier), 'earlier alarm')}{first}."
        return text

    def remark(self, machine: MachineState) -> str:
        """Give its `reason`, unless all there is to say is that it is surely healthy."""
        present, reason = machine.present, self.reason(machine)
        is_plain = present.status == "healthy" and not (present.is_doubtful or present.is_anchor)
        return (
            ""
            if is_plain and present.zone not in ("C", "D") and reason == present.reason
            else reason
        )

    def when(self, moment: datetime | None) -> str:
        """Write a time as finely as the recordings' times need."""
        return f"{moment:%Y-%m-%d}{'' if self.is_by_day else f' {moment:%H:%M}'}" if moment else ""


def count(n: int, noun: str) -> str:
    """Write a number with its noun."""
    return f"{n:,} {noun}{'s' * (n != 1)}"


def confidence(verdict: Verdict) -> str:
    """Write the confidence, rounded down so that a doubtful one never reads as 80%."""
    if verdict.is_anchor or verdict.status == "unjudged":
        return "given" if verdict.is_anchor else ""
    return f"{int(100 * verdict.confidence)}%{' (doubtful)' * verdict.is_doubtful}"


def speed(verdict: Verdict) -> str:
    """Write the measured rpm, or the stated one where that was kept."""
    if not verdict.rpm:
        return ""
    is_stated = not (verdict.evidence and verdict.evidence.is_measured)
    return f"{verdict.rpm:,.0f}{' (stated)' * is_stated}"


def velocity(verdict: Verdict) -> str:
    """Write the velocity in mm/s."""
    return "" if verdict.velocity_rms is None else f"{verdict.velocity_rms:z.1f}"


def severity(verdict: Verdict) -> str:
    """Write the severity, of a recording that could be judged."""
    return "" if verdict.status == "unjudged" else f"{verdict.severity:.0f} dB"


def given(verdict: Verdict) -> str:
    """Write the label that the recording came with."""
    label = verdict.given_label
    return "" if label is None else f"{label}{' (anchor)' * verdict.is_anchor}"


def _tally(states: Sequence[Verdict] | Sequence[MachineState]) -> str:
    found = Counter(state.status for state in states)
    return ", ".join(f"{found[key]:,} {words}" for key, words in STATUSES.items() if found[key])
