"""A point's healthy recordings, and which of them count at a given time."""

from bisect import bisect_right
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

import numpy as np
from numpy.typing import NDArray

from skxfer._sensors import QUANTITIES, match_channels
from skxfer.diagnosis._record import Record
from skxfer.signal import Measurement

MAX_SEGMENTS = 64
STEP = 0.0025  # of the log-frequency axis on which spectra are compared
EDGES = 0.2 * np.exp(STEP * np.arange(5200))  # Hz


def cumulative_power(segment: Measurement) -> tuple[NDArray, NDArray]:
    """Return each channel's power below each of the `EDGES` that it covers, and its reference.

    The power is relative to that reference level in dB, so that no gain can overflow it.
    """
    levels = segment.levels(EDGES[: max(2, np.searchsorted(EDGES, segment.edges[-1]))])
    reference = levels.max(axis=1)
    totals = np.zeros((len(levels), levels.shape[1] + 1))
    power = np.exp((levels - reference[:, None]) * np.float32(np.log(10) / 10))
    np.cumsum(power, axis=1, out=totals[:, 1:])
    return totals, reference


@dataclass(frozen=True, eq=False)
class Channel:
    """One sensor's healthy segments: their `cumulative_power`, levels, and speeds in rpm.

    A band that a slower recorder did not cover is NaN, so it blinds no other segment.
    """

    name: str | None
    position: int
    quantity: str | None
    segments: list[tuple[Measurement, int]]  # each with the sensor's position in it
    speeds: NDArray
    totals: NDArray
    references: NDArray

    @classmethod
    def of(
        cls, key: tuple[Any, int, Any], seen: Sequence[tuple[Measurement, int, NDArray, float]]
    ) -> "Channel":
        """Gather the segments in which this sensor was alive."""
        totals = np.full((len(seen), max(len(own[2]) for own in seen)), np.nan)
        for row, (_, _, own, _) in zip(totals, seen, strict=True):
            row[: len(own)] = own
        speeds = np.array([segment.evidence.rpm for segment, *_ in seen], float)
        references = np.array([own[3] for own in seen])
        return cls(*key, [own[:2] for own in seen], speeds, totals, references)


class Baseline:
    """A bounded number of one point's healthy segments, over all its speeds, by channel.

    It `is_weak` if none of them could have shown a bearing's impacts.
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
        seen: dict[tuple, list] = {}
        for record, segment in kept:
            totals, references = cumulative_power(segment)
            for position, own in self.positions(record).items():
                if segment.is_alive[own]:
                    name = self.names[position] if self.names else None
                    key = name, position, QUANTITIES.get(record.units[own] or "")
                    seen.setdefault(key, []).append((segment, own, totals[own], references[own]))
        self.channels = [Channel.of(key, own) for key, own in seen.items()]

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
