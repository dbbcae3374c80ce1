"""Each machine's state over time, and which to look at first.

A machine is healthy only if the latest recording of each of its points was judged, on every channel
that its baseline has, and shows nothing. Otherwise it has a more urgent status.
"""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from itertools import takewhile

import numpy as np

from skxfer._utils.labels import UNKNOWN
from skxfer.diagnosis._verdict import STATUSES, Verdict

MONTH = 30 * 86_400  # seconds
TREND_POINTS = 4, 50  # the fewest and the most recordings
STEADY = 2.0  # dB over those recordings


@dataclass(frozen=True, eq=False)
class MachineState:
    """One machine as its worst point is now, or one of its points.

    Attributes
    ----------
    name, point : str or None
        The machine's and the point's. Recordings that name no machine are listed together.
    label, status, severity, reason
        Those of `present`. A latest recording that is labelled as a fault is an alarm.
    since : datetime or None
        The time of the first of the point's present run of alarms. Only a surely healthy recording
        ends a run.
    trend : {"rising", "steady", "falling"} or None
        Of the severity over that run and the recording before it, or over the last four. None
        without two times.
    slope : float or None
        The same in dB for 30 days: the median slope between pairs of recordings (Theil and Sen).
    present : Verdict
        The point's latest verdict, or a worse one that has no time. A recording that cannot be
        judged does not end an alarm.
    history : list of Verdict
        All verdicts of the machine or of the point, by time.
    points : list of MachineState
        The state of each of a machine's points, the worst first. Empty for a point.
    source_point : str or None
        Another point at which this one's impacts are stronger, and from which they likely come.
    is_overdue : bool
        Whether the latest recording of a point is more than twice its usual interval older than
        the latest of the whole plant.
    """

    name: str | None
    point: str | None
    label: Hashable
    status: str
    severity: float
    reason: str
    since: datetime | None
    trend: str | None
    slope: float | None
    present: Verdict = field(repr=False)
    history: list[Verdict] = field(repr=False)
    points: list["MachineState"] = field(default_factory=list, repr=False)
    source_point: str | None = field(default=None, repr=False)
    is_overdue: bool = field(default=False, repr=False)


def machine_states(verdicts: Sequence[Verdict], healthy: Hashable) -> list[MachineState]:
    """Group verdicts by machine and point. Alarms come first, by ISO zone and then by severity."""
    by_place = defaultdict(list)
    for verdict in verdicts:
        by_place[verdict.machine, verdict.point].append(verdict)
    machines = defaultdict(list)
    for state in _with_overdue([_point_state(some, healthy) for some in by_place.values()]):
        machines[state.name].append(state)
    return sorted(map(_machine_state, machines.values()), key=_urgency)


def _machine_state(points: list[MachineState]) -> MachineState:
    points = [_with_source(point, points) for point in points]
    points.sort(key=lambda p: (STATUSES.index(p.status), p.source_point is not None, _urgency(p)))
    worst = points[0]
    reason = worst.reason
    if worst.point is not None and len(points) > 1 and worst.status != "healthy":
        reason = f"At {worst.point}: {reason}"
    history = sorted((verdict for point in points for verdict in point.history), key=_seconds)
    is_overdue = any(point.is_overdue for point in points)
    return replace(worst, reason=reason, history=history, points=points, is_overdue=is_overdue)


def _point_state(verdicts: list[Verdict], healthy: Hashable) -> MachineState:
    history = sorted(sorted(verdicts, key=_rank, reverse=True), key=_seconds)
    worst_at = {v.time: v for v in history if v.time is not None and v.machine is not None}
    timed = list(worst_at.values())
    judged = [v for v in timed if v.status != "unjudged"]
    # What has no place in the history may be the latest, so it must not be hidden.
    untimed = [v for v in history if v.time is None or v.machine is None]
    latest = [*timed[-1:], *(v for v in untimed if not v.is_anchor)] or untimed
    present = min([*latest, *(v for v in judged[-1:] if v.status == "alarm")], key=_rank)
    label, status, reason = present.label, present.status, present.reason
    if timed and timed[-1].status == "unjudged" != status:
        reason += f" Its latest recording is left out. {timed[-1].reason}"
    if timed and status != "alarm" and timed[-1].given_label not in (None, healthy):
        present, label, status = timed[-1], timed[-1].given_label, "alarm"
        reason = f"Its latest recording is labelled {label}."

    run = [v for v in takewhile(_is_in_run, reversed(judged)) if v.status == "alarm"]
    run = run if status == "alarm" else []
    trend, slope = _trend(judged[-min(max(len(run) + 1, TREND_POINTS[0]), TREND_POINTS[1]) :])
    since = run[-1].time if run else None
    figures = label, status, present.severity, reason, since, trend, slope
    return MachineState(present.machine, present.point, *figures, present, history)


def _trend(recent: Sequence[Verdict]) -> tuple[str | None, float | None]:
    if len(recent) < 2:
        return None, None
    months, sizes = np.array([(_seconds(v) / MONTH, v.severity) for v in recent]).T
    first, second = np.triu_indices(len(recent), 1)
    slope = float(np.median((sizes[second] - sizes[first]) / (months[second] - months[first])))
    change = slope * np.ptp(months)
    return "steady" if abs(change) < STEADY else "rising" if change > 0 else "falling", slope


def _with_source(state: MachineState, points: Sequence[MachineState]) -> MachineState:
    """Impacts carry along a machine. They come from where the same family is strongest."""
    findings = state.present.findings
    if not (state.name and findings and (frequency := findings[0].frequency)):
        return state
    if (part := findings[0].part) in ("unbalance", "level"):
        return state
    alike = [
        other
        for other in points
        for found in other.present.findings
        if found.part == part and abs((found.frequency or 0) / frequency - 1) < 0.01
    ]
    source = max(alike, key=lambda other: other.severity)
    if source.severity <= state.severity:
        return state
    reason = f"Impacts at {frequency:.1f} Hz are stronger at {source.point}, their likely source."
    return replace(state, label=UNKNOWN, reason=reason, source_point=source.point)


def _with_overdue(points: list[MachineState]) -> list[MachineState]:
    times = [np.unique([_seconds(v) for v in point.history if v.time]) for point in points]
    # Recordings within an hour of each other are one visit.
    gaps = [gap[gap > 3600] for gap in map(np.diff, times)]
    every = np.concatenate([np.zeros(0), *gaps])
    if not len(every):
        return points
    now = max(visits[-1] for visits in times if len(visits))
    return [
        replace(state, is_overdue=True)
        if len(visits) and now - visits[-1] > 2 * np.median(usual if len(usual) else every)
        else state
        for state, visits, usual in zip(points, times, gaps, strict=True)
    ]


def _rank(verdict: Verdict) -> tuple[int, int, float]:
    return (
        STATUSES.index(verdict.status),
        {"D": 0, "C": 1}.get(verdict.zone or "", 2),
        -verdict.severity,
    )


def _urgency(state: MachineState) -> tuple[int, int, float]:
    return STATUSES.index(state.status), *_rank(state.present)[1:]


def _seconds(verdict: Verdict) -> float:
    if verdict.time is None:
        return -np.inf
    return (verdict.time - datetime(1970, 1, 1, tzinfo=verdict.time.tzinfo and UTC)).total_seconds()


def _is_in_run(verdict: Verdict) -> bool:
    """Neither a warning nor a close call against the baseline ends a run of alarms."""
    return verdict.status != "healthy" or (verdict.is_doubtful and bool(verdict.baselines))
