"""A point's healthy recordings, and which of them count at a given time."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Hashable, Sequence
from datetime import datetime

import numpy as np
from numpy.typing import NDArray

from skxfer._utils.sensors import match_channels
from skxfer.diagnosis._record import Record
from skxfer.signal import Measurement

MAX_SEGMENTS = 64
STEP = 0.0025  # of the log-frequency axis on which spectra are compared
EDGES = 0.2 * np.exp(STEP * np.arange(5200))  # Hz


def log_spaced_levels(segment: Measurement) -> NDArray:
    """Return each channel's level between those of the `EDGES` that the segment covers."""
    return segment.levels(EDGES[: max(2, np.searchsorted(EDGES, segment.edges[-1]))])


class Channel:
    """One sensor's healthy `segments`, each with the sensor's position in it.

    `totals` has the `cumulative_power` of each in a row, and `speeds` their rpm. A band that a
    slower recorder did not cover is NaN, so it blinds no other segment.
    """

    def __init__(self, seen: Sequence[tuple[Measurement, int, NDArray]]) -> None:
        self.segments = [(segment, position) for segment, position, _ in seen]
        self.speeds = np.array([segment.evidence.rpm for segment, _ in self.segments], float)
        self.reference = max(levels.max() for *_, levels in seen)
        self.totals = np.full((len(seen), 1 + max(len(levels) for *_, levels in seen)), np.nan)
        for row, (*_, levels) in zip(self.totals, seen, strict=True):
            row[: 1 + len(levels)] = self.cumulative_power(levels)

    def cumulative_power(self, levels: NDArray) -> NDArray:
        """Return the power below each of the `EDGES`, relative to the sensor's highest level."""
        decibels = np.minimum(levels - self.reference, 1000, dtype=float)  # so nothing overflows
        return np.append(0, np.cumsum(np.exp(decibels * (np.log(10) / 10))))


class Baseline:
    """A bounded number of one point's healthy segments, over all its speeds.

    `channels` has them by each sensor's position and the quantity that it measured. The baseline
    `is_weak` if none of them could have shown a bearing's impacts.
    """

    def __init__(self, records: Sequence[Record]) -> None:
        every = [(record, segment) for record in records for segment in record.running]
        every.sort(key=lambda own: own[1].evidence.rpm or 0)
        places = np.linspace(0, len(every) - 1, min(len(every), MAX_SEGMENTS)).astype(int)
        kept = [every[place] for place in places]
        self.evidence = [
            segment.evidence for record, segment in kept if not record.is_short(segment)
        ]
        self.is_weak = all(record.weakness(segment) for record, segment in kept)
        # The recording with most channels names them, and the others are matched to it.
        fullest = max(reversed(records), key=lambda own: (len(own.units), bool(own.channel_names)))
        self.names, self.n_channels = fullest.channel_names, len(fullest.units)
        seen = defaultdict(list)
        for record, segment in kept:
            levels = log_spaced_levels(segment)
            for position, own in self.positions(record).items():
                if segment.is_alive[own]:
                    seen[position, record.quantity(own)].append((segment, own, levels[own]))
        self.channels = {key: Channel(own) for key, own in seen.items()}

    def positions(self, record: Record) -> dict[int, int]:
        """Map the baseline's channels to a record's: by name, or if none is shared by position."""
        return match_channels(self.names, self.n_channels, record.channel_names, len(record.units))


class Baselines:
    """One point's baselines over time. Each run of repaired recordings starts a new one."""

    def __init__(self, records: Sequence[Record], healthy: Hashable) -> None:
        timed = sorted((r for r in records if r.time), key=lambda r: r.time or datetime.min)
        untimed = [r for r in records if not r.time]
        # What has no time is the oldest, unless it is repaired.
        ordered = [r for r in untimed if not r.is_repaired] + timed
        ordered += [r for r in untimed if r.is_repaired]
        runs: list[list[Record]] = [[]]
        self.starts: list[datetime] = []
        for previous, record in zip([None, *ordered], ordered, strict=False):
            if record.is_repaired and runs[-1] and not (previous and previous.is_repaired):
                if record.time is None:  # nothing tells which recordings came before it
                    runs, self.starts = [], []
                else:
                    self.starts.append(record.time)
                runs.append([])
            if record.label == healthy:
                runs[-1].append(record)
        self.baselines = [Baseline(run) if run else None for run in runs]

    def at(self, time: datetime | None) -> Baseline | None:
        """Return the baseline that holds at a time. Without one, that is the latest."""
        return self.baselines[bisect_right(self.starts, time) if time else -1]
