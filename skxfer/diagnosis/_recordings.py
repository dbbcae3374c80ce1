"""Recordings reduced to their facts and measurements, so that no waveform need be held."""

from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence, Sized
from copy import deepcopy
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import cached_property
from itertools import chain, repeat
from typing import Any

import numpy as np
from joblib import Parallel, delayed

from skxfer._utils.console import Progress
from skxfer._utils.errors import OnError, with_facts
from skxfer._utils.sensors import QUANTITIES
from skxfer.signal import Measurement, Recording, iso_zone, make_segments, measure_each
from skxfer.signal.spectra._velocity import covers_band

MIN_REVOLUTIONS = 8  # to tell one order from the next
MIN_RATE = 3000.0  # Hz; impacts ring above half of this
MAX_FLATNESS = 0.8  # which noise of eight times the machine's power gives
USUAL_RPM = 1800


@dataclass(frozen=True, eq=False)
class Measured:
    """A measured recording: the facts of a `Recording`, and a `Measurement` of each segment.

    `pieces` holds their samples, for features that need those. One that is `in_target` and has a
    label is an anchor: it teaches its own machine alone.
    """

    segments: list[Measurement]
    name: str | None
    label: Hashable | None
    machine: str | None
    point: str | None
    time: datetime | None
    stated_rpm: float | None
    channel_names: Sequence[str] | None
    units: tuple[str | None, ...]
    iso_class: tuple[int, str] | None
    pieces: list[Recording] = field(repr=False)
    in_target: bool = False
    is_repaired: bool = False

    @classmethod
    def of(cls, r: Recording, segments: list[Measurement], keep: bool) -> "Measured":
        """Join a recording's facts to its measurements."""
        iso_class = (r.iso_group, r.support) if r.iso_group and r.support else None
        facts = r.name, r.label, r.machine, r.point, r.time, r.mean_rpm, r.channel_names, r.units
        cut: Any = make_segments([r], seconds=segments[0].duration).X if keep else []
        pieces = [replace(a, rpm=b.evidence.rpm) for a, b in zip(cut, segments, strict=False)]
        return cls(segments, *facts, iso_class, pieces)

    @property
    def place(self) -> tuple[str | None, str | None]:
        """The machine and the point."""
        return self.machine, self.point

    @property
    def is_anchor(self) -> bool:
        """Whether its label was used in the fit that now judges it."""
        return self.in_target and self.label is not None

    @cached_property
    def running(self) -> list[Measurement]:
        """The segments in which a live sensor heard a turning machine."""
        return [segment for segment in self.segments if not self.silence(segment)]

    @cached_property
    def velocity(self) -> float | None:
        """The velocity RMS of the whole recording in mm/s, in the channel where it is highest."""
        if not any(self.units):
            return None
        values = np.hypot.reduce([segment.velocities for segment in self.segments])
        return float(np.nanmax(values) / np.sqrt(len(self.segments)))

    @cached_property
    def rpm(self) -> float | None:
        """The median speed of the running segments."""
        speeds = sorted(segment.evidence.rpm for segment in self.running if segment.evidence.rpm)
        return speeds[len(speeds) // 2] if speeds else None

    @property
    def is_lower_bound(self) -> bool:
        """Whether the `velocity` is that of only a part of the standard's band."""
        first = self.segments[0]
        return not covers_band(first.sampling_rate, first.duration, self.rpm)

    @cached_property
    def zone(self) -> str | None:
        """The zone of that velocity in ISO 20816-3. A lower bound can show only C or D."""
        if not (self.velocity and self.iso_class):
            return None
        zone = iso_zone(self.velocity, *self.iso_class)
        return None if zone in ("A", "B") and self.is_lower_bound else zone

    def channel(self, index: int) -> str | None:
        """Return a channel's name, or else its position. The only channel needs neither."""
        if len(self.units) == 1:
            return None
        return self.channel_names[index] if self.channel_names else str(index)

    def quantity(self, index: int) -> str | None:
        """Return what a channel measures. Levels in units of one quantity are comparable."""
        return QUANTITIES.get(self.units[index] or "")

    def silence(self, segment: Measurement) -> str | None:
        """Say why a segment holds no machine's vibration, if it does not."""
        if not segment.is_alive.any():
            return "the signal is constant, as from a dead sensor"
        if self.stated_rpm == 0:
            return "the speed is zero, so the machine is stopped"
        if not segment.is_turning and not self.is_short(segment):
            return "the signal is noise without a line, as from a stopped machine or a loose sensor"
        return None

    def is_short(self, segment: Measurement) -> bool:
        """Tell whether a segment has too few revolutions to show orders."""
        return segment.duration * (segment.evidence.rpm or USUAL_RPM) < 60 * MIN_REVOLUTIONS

    def weakness(self, segment: Measurement) -> str | None:
        """Say why a segment might not show a bearing's fault, if it might not."""
        if self.is_short(segment):
            return f"{segment.duration:.2g} s hold fewer than {MIN_REVOLUTIONS} revolutions"
        if segment.sampling_rate < MIN_RATE:
            return f"{segment.sampling_rate:g} Hz is too low a rate to catch a bearing's impacts"
        if segment.flatness > MAX_FLATNESS:
            return "nearly all of the signal is white noise, which would hide a fault"
        return None


def measure_all(
    name: str,
    given: Any,
    n_jobs: int | None = None,
    progress: Progress | None = None,
    *,
    keep: bool = False,
    on_error: OnError | None = None,
) -> list[Measured]:
    """Measure one recording, an iterable of them, or a list or dict of such lists."""
    items: Iterable[Any] = _flattened(name, given)
    if isinstance(given, Sized):
        items = list(items)
        if all(isinstance(item, Measured) for item in items):
            return items
    if isinstance(items, list) and len(items) < 2:
        n_jobs = 1
    jobs = Parallel(n_jobs, return_as="generator", max_nbytes=None)  # so nothing piles up on disk
    measured = []
    outcomes = jobs(delayed(_measure)(batch, keep, bool(on_error)) for batch in _batches(items))
    for done, outcome in enumerate(chain.from_iterable(outcomes), 1):
        if isinstance(outcome, Measured):
            measured.append(outcome)
        elif on_error is not None:
            on_error(*outcome)
        if progress is not None and isinstance(items, list):
            progress(done, len(items))
    return measured


def _batches(recordings: Iterable[Recording]) -> Iterator[list[Recording]]:
    """Group short recordings, which are measured faster together."""
    batch: list[Recording] = []
    for recording in recordings:
        if len(batch) == 31 or sum(r.signal.size for r in [*batch, recording]) > 2**20:
            yield [*batch, recording]
            batch = []
        elif isinstance(recordings, list):
            batch.append(recording)
        else:  # a generator may fill the same arrays again
            batch.append(deepcopy(recording))
    yield batch


def _measure(batch: list[Recording], keep: bool, may_fail: bool) -> list[Any]:
    """Return each recording measured, or if it `may_fail` and does, its name and the error."""
    try:
        return list(map(Measured.of, batch, measure_each(batch), repeat(keep)))
    except Exception as error:
        if not may_fail:
            raise
        if len(batch) > 1:
            return [_measure([recording], keep, may_fail)[0] for recording in batch]
        name = batch[0].name or "A recording"
        text = str(error) if name in str(error) else f"{name} could not be measured: {error!r}"
        return [(name, with_facts(ValueError(text), vars(batch[0])))]


def _flattened(name: str, given: Any) -> Iterator[Recording | Measured]:
    if isinstance(given, Recording | Measured):
        yield given
        return
    is_numbers = isinstance(given, np.ndarray) and given.dtype != object
    if is_numbers or isinstance(given, str | bytes) or not isinstance(given, Iterable):
        raise ValueError(f"{name} must be a list of Recording objects; got {type(given).__name__}.")
    for item in given.values() if isinstance(given, Mapping) else given:
        yield from _flattened(name, item)


def check_times(recordings: Iterable[Measured]) -> None:
    """Refuse a machine whose recordings cannot be put in order."""
    is_zoned: dict[str | None, bool] = {}
    for r in recordings:
        if r.time is not None and r.machine is not None:
            has_zone = r.time.utcoffset() is not None
            if is_zoned.setdefault(r.machine, has_zone) != has_zone:
                raise ValueError(
                    f"Some times of {r.machine} have a time zone and others do not, so their "
                    "order is not known. Give a zone to all of them, or to none."
                )
