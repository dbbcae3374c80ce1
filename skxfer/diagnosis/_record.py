"""Recordings reduced to their facts and measurements, so that no waveform need be held."""

from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence, Sized
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any

import numpy as np
from joblib import Parallel, delayed
from numpy.typing import NDArray

from skxfer._progress import Progress
from skxfer.signal import Measurement, Recording, measure

UNKNOWN = "unknown"
MIN_REVOLUTIONS = 8  # to tell one order from the next
DROWNED = 0.8  # flatness, which noise of eight times the machine's power gives
USUAL_RPM = 1800
MIN_RATE = 3000.0  # Hz; impacts ring above half of this


@dataclass(frozen=True, eq=False)
class Record:
    """The facts of a `Recording`, and the measurement of each of its stretches."""

    stretches: list[Measurement]
    name: str | None
    label: Hashable | None
    machine: str | None
    time: datetime | None
    stated_rpm: float | None
    sampling_rate: float
    unit: str | None
    iso_class: tuple[int, str] | None
    is_anchor: bool = False  # its label was used in the fit that now judges it

    @classmethod
    def of(cls, r: "Recording | Record") -> "Record":
        """Measure a recording."""
        if isinstance(r, Record):
            return r
        iso_class = (r.iso_group, r.support) if r.iso_group and r.support else None
        facts = r.machine, r.time, r.mean_rpm, r.sampling_rate, r.units[0], iso_class
        return cls(_agreeing(measure(r)), r.name, r.label, *facts)

    @property
    def n_channels(self) -> int:
        """The number of sensors."""
        return len(self.stretches[0].is_alive)

    def running(self) -> list[Measurement]:
        """Return the stretches in which a live sensor heard a turning machine."""
        return [stretch for stretch in self.stretches if not self.silence(stretch)]

    def silence(self, stretch: Measurement) -> str | None:
        """Say why a stretch holds no machine's vibration, if it does not."""
        if not stretch.is_alive.any():
            return "the signal is constant, as from a dead sensor"
        if self.stated_rpm == 0:
            return "the speed is zero, so the machine is stopped"
        if not stretch.is_turning and not self.is_short(stretch):
            return "the signal is noise without a line, as from a stopped machine or a loose sensor"
        return None

    def is_short(self, stretch: Measurement) -> bool:
        """Tell whether a stretch has too few revolutions to show orders."""
        return stretch.duration * (self.speed(stretch) or USUAL_RPM) < 60 * MIN_REVOLUTIONS

    def speed(self, stretch: Measurement) -> float | None:
        """Return the measured rpm, unless the stretch is too brief to have shown it."""
        fastest = max(self.stated_rpm or 0, USUAL_RPM)
        is_brief = stretch.duration * fastest < 60 * MIN_REVOLUTIONS
        return self.stated_rpm if is_brief else stretch.readings[0].rpm

    def weakness(self, stretch: Measurement) -> str | None:
        """Say why a stretch might not show a bearing's fault, if it might not."""
        if self.is_short(stretch):
            return f"{stretch.duration:.2g} s hold fewer than {MIN_REVOLUTIONS} revolutions"
        if self.sampling_rate < MIN_RATE:
            return f"{self.sampling_rate:g} Hz is too low a rate to catch a bearing's impacts"
        if stretch.flatness > DROWNED:
            return "nearly all of the signal is white noise, which would hide a fault"
        return None

    def helped_by(self, speeds: NDArray | None) -> "Record":
        """Weigh the likely speeds of each stretch by those that its machine ran at."""
        if speeds is None:
            return self
        return replace(self, stretches=[_reweighted(own, speeds) for own in self.stretches])


def _agreeing(stretches: list[Measurement]) -> list[Measurement]:
    """Weigh the likely speeds of each stretch by the one that is surest in the whole recording."""
    surest = max((stretch.readings[0] for stretch in stretches), key=lambda own: own.chance)
    if len(stretches) == 1 or surest.rpm is None:
        return stretches
    return [_reweighted(stretch, np.array([surest.rpm])) for stretch in stretches]


def _reweighted(stretch: Measurement, speeds: NDArray) -> Measurement:
    own = np.array([[reading.rpm or np.inf] for reading in stretch.readings])
    near = np.mean(np.abs(own / speeds - 1) < 0.05, axis=1)
    chances = (0.02 + near) * [reading.chance for reading in stretch.readings]
    readings = [
        replace(stretch.readings[i], chance=float(chances[i] / chances.sum()))
        for i in np.argsort(-chances, kind="stable")
    ]
    return replace(stretch, readings=tuple(readings))


def as_records(
    name: str, given: Any, n_jobs: int | None = None, progress: Progress | None = None
) -> list[Record]:
    """Measure one recording, an iterable of them, or a list or dict of such lists."""
    items: Iterable[Any] = _flattened(name, given)
    if isinstance(given, Sized):
        items = list(items)
    if isinstance(items, list) and sum(isinstance(item, Recording) for item in items) < 2:
        n_jobs = 1
    jobs = Parallel(n_jobs, return_as="generator", max_nbytes=None)  # so nothing piles up on disk
    records = []
    for record in jobs(delayed(Record.of)(item) for item in items):
        records.append(record)
        if progress is not None and isinstance(items, list):
            progress(len(records), len(items))
    return records


def _flattened(name: str, given: Any) -> Iterator[Recording | Record]:
    if isinstance(given, Recording | Record):
        yield given
        return
    is_numbers = isinstance(given, np.ndarray) and given.dtype != object
    if is_numbers or isinstance(given, str | bytes) or not isinstance(given, Iterable):
        raise ValueError(f"{name} must be a list of Recording objects; got {type(given).__name__}.")
    for item in given.values() if isinstance(given, Mapping) else given:
        yield from _flattened(name, item)


def same_label(label: Hashable, labels: Sequence[Hashable]) -> Hashable:
    """Return `label` as `labels` spell it, if they differ in case alone."""
    alike = (other for other in labels if str(other).casefold() == str(label).casefold())
    return label if label in labels else next(alike, label)
