"""What the text and the page both show: which rows, in which order, and in which words."""

from collections import Counter
from collections.abc import Mapping, Sequence
from datetime import datetime, time

from skxfer.diagnosis import Diagnosis, MachineState
from skxfer.report._words import WORDS, State, count

FEW = 24  # recordings, which are listed one by one even if they have a machine


class Overview:
    """A diagnosis as machines, and as the recordings that no machine's state speaks for.

    Attributes
    ----------
    machines : list of MachineState
        The named ones, worst first; none if there is just one, with no times or points.
    points : list of MachineState
        Those of all these machines, in the same order.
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
        self.machines = named if timed or sum(len(m.points) for m in named) > 1 else []
        self.points = [point for machine in self.machines for point in machine.points]
        present = {point.present for point in self.points}
        self.singles = [
            v
            for v in self.recordings
            if not self.machines
            or v.machine is None
            or (v.machine in timed and v.time is None and not v.is_anchor and v not in present)
        ]
        self.listed = self.recordings if len(self.recordings) <= FEW else self.singles
        # Dates suffice for a history in which no point was measured twice in a day.
        days = [(v.machine, v.point, v.time.date()) for v in self.recordings if v.time]
        is_daily = len(set(days)) == len(days) > len({day[:2] for day in days})
        self.is_by_day = is_daily or all(moment.time() == time() for moment in self.times)

    def summary(self) -> list[str]:
        """Count what was found, in a sentence each for machines, recordings and files."""
        sentences = []
        if self.machines:
            sentences.append(f"{count(len(self.machines), 'machine')}: {_tally(self.machines)}.")
        if overdue := sum(machine.is_overdue for machine in self.machines):
            sentences.append(f"{overdue:,} {'is' if overdue == 1 else 'are'} overdue.")
        alone = {p.name for p in self.points if p.status != "unjudged" and not p.present.baselines}
        if alone:
            where = ", at one point or more" * (len(self.points) > len(self.machines))
            sentences.append(f"{len(alone):,} had no baseline to be compared with{where}.")
        if self.singles:
            asked = [v for v in self.singles if not v.is_anchor]
            anchors = len(self.singles) - len(asked)
            parts = [_tally(asked), f"{anchors:,} with a given label" * bool(anchors)]
            noun = "other recording" if self.machines else "recording"
            sentences.append(f"{count(len(self.singles), noun)}: {', '.join(filter(None, parts))}.")
        if self.unreadable:
            sentences.append(f"{count(len(self.unreadable), 'file')} could not be read.")
        return sentences

    def reason(self, point: MachineState) -> str:
        """Give a point's reason, and the alarms that its present state does not show."""
        before = point.history[: point.history.index(point.present)]
        alarms = [v.time for v in before if v.status == "alarm" and not v.is_anchor]
        earlier = [t for t in alarms if t and not (point.since and t >= point.since)]
        text = point.reason
        if earlier:
            first = f"{', the first' * (len(earlier) > 1)} on {self.when(earlier[0])}"
            text += f" It had {count(len(earlier), 'earlier alarm')}{first}."
        return text

    def remark(self, point: MachineState) -> str:
        """Give its `reason`, unless all there is to say is that it is surely healthy."""
        present, reason = point.present, self.reason(point)
        is_plain = point.status == "healthy" and not (present.is_doubtful or present.is_anchor)
        return "" if is_plain and reason == present.reason else reason

    def when(self, moment: datetime | None) -> str:
        """Write a time as finely as the recordings' times need."""
        form = "%Y-%m-%d" if self.is_by_day else "%Y-%m-%d %H:%M %z"
        return moment.strftime(form).strip() if moment else ""


def _tally(states: Sequence[State]) -> str:
    found = Counter(state.status for state in states)
    return ", ".join(f"{found[key]:,} {words}" for key, words in WORDS.items() if found[key])
