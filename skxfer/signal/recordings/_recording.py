"""One vibration recording and what is known about it, and lists of recordings."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from datetime import date, datetime
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from skxfer._utils.arrays import CACHE_SIZED, row_blocks
from skxfer._utils.sensors import QUANTITIES
from skxfer._utils.validation import check_option, check_positive, is_missing
from skxfer.signal.recordings._bearing import FaultOrders

MIN_RPM, MAX_RPM = 0.1, 500_000


@dataclass(frozen=True, eq=False)
class Recording:
    """Vibration from one or more sensors, with what is known about it.

    Parameters
    ----------
    signal : array-like of shape (n_samples,) or (n_samples, n_channels)
        The samples. Floating-point arrays are kept without a copy.
    sampling_rate : float
        In Hz.
    rpm : float or array-like of shape (n_samples,), default=None
        Shaft speed in revolutions a minute: a nominal one, or a measured one for each
        sample. 0 is a stopped machine.
    label : str or int, default=None
        The machine's condition, if known.
    fault_orders : FaultOrders or dict of them, default=None
        The fault orders of the bearing, or those of several bearings by name.
    forcing_orders : dict of float, default=None
        The orders at which the healthy machine is forced, by name, such as
        ``{"gear mesh": 23, "vanes": 5}``.
    name : str, default=None
        Shown in results and errors.
    machine : str, default=None
        Recordings of one machine share this name.
    point : str, default=None
        Where on the machine the sensors sit, such as ``"DE-H"``. Each point has its own baseline.
    channel_names : sequence of str, default=None
        One name a channel. Channels that have names are matched by them, and others by position.
    time : datetime, date or numpy.datetime64, default=None
        When it was recorded.
    unit : {"g", "m/s2", "mm/s", "in/s"} or sequence of them, default=None
        The unit of every channel, or one for each channel, with None where it is not known.
    iso_group : {1, 2}, default=None
        The machine's group in ISO 20816-3: 1 above 300 kW, and 2 from 15 to 300 kW.
    support : {"rigid", "flexible"}, default=None
        Its support in that standard. With `unit` and `iso_group`, it gives the zone.

    Examples
    --------
    >>> Recording(np.sin(np.arange(6000)), 12_000, rpm=1800, label="normal").duration
    0.5
    """

    signal: NDArray[np.floating] = field(repr=False)
    sampling_rate: float
    _: KW_ONLY
    rpm: float | NDArray[np.floating] | None = None
    label: Hashable | None = None
    fault_orders: FaultOrders | Mapping[str, FaultOrders] | None = None
    forcing_orders: Mapping[str, float] | None = None
    name: str | None = None
    machine: str | None = None
    point: str | None = None
    channel_names: Sequence[str] | None = None
    time: datetime | None = None
    unit: str | Sequence[str | None] | None = None
    iso_group: int | None = None
    support: str | None = None

    def __post_init__(self) -> None:
        try:
            object.__setattr__(self, "signal", _as_samples(self.signal))
            check_positive("sampling_rate", self.sampling_rate)
            if self.rpm is not None:
                object.__setattr__(self, "rpm", _as_speed(self.rpm, len(self.signal)))
            self._check_facts()
            self._check_orders()
            self._check_channels()
        except ValueError as error:
            raise ValueError(f"{self.name}: {error}" if self.name else str(error)) from None

    def _check_facts(self) -> None:
        for fact in ("label", "machine", "point", "time"):
            if is_missing(getattr(self, fact)):
                raise ValueError(f"The {fact} is NaN. Use None for a recording without a {fact}.")
        if isinstance(self.time, np.datetime64 | date) and not isinstance(self.time, datetime):
            object.__setattr__(self, "time", np.datetime64(self.time, "us").item())
        if self.name is not None:
            object.__setattr__(self, "name", str(self.name))
        if not isinstance(self.time, datetime | None):
            raise ValueError(f"time must be a datetime; got {self.time!r}.")
        if self.iso_group not in (None, 1, 2):
            raise ValueError(f"iso_group must be 1 or 2; got {self.iso_group!r}.")
        if self.support is not None:
            check_option("support", self.support, ("rigid", "flexible"))

    def _check_orders(self) -> None:
        if not all(isinstance(orders, FaultOrders) for orders in self.bearings.values()):
            raise ValueError(
                "fault_orders must be a FaultOrders, or a dict of them by the bearing's name; "
                f"got {self.fault_orders!r}."
            )
        if not isinstance(self.forcing_orders, Mapping | None):
            raise ValueError(
                "forcing_orders must be a dict such as {'vanes': 5}; "
                f"got {self.forcing_orders!r}."
            )
        for name, order in (self.forcing_orders or {}).items():
            check_positive(f"The forcing order {name!r}", order)

    def _check_channels(self) -> None:
        for fact in ("channel_names", "unit"):
            given = getattr(self, fact)
            if given is None or (fact == "unit" and np.ndim(given) == 0):
                continue
            values = (given,) if np.ndim(given) == 0 else tuple(given)
            if len(values) != len(self.channels):
                raise ValueError(
                    f"{fact} must have one entry for each of the {len(self.channels)} channels; "
                    f"got {given!r}."
                )
            object.__setattr__(self, fact, values)
        if self.channel_names is not None:
            names = tuple(map(str, self.channel_names))
            if len(set(names)) < len(names):
                raise ValueError(f"channel_names must differ from each other; got {names}.")
            object.__setattr__(self, "channel_names", names)
        for unit in self.units:
            if unit is not None:
                check_option("unit", unit, list(QUANTITIES))
        if len(set(self.units)) == 1:
            object.__setattr__(self, "unit", self.units[0])

    @property
    def bearings(self) -> dict[str, FaultOrders]:
        """The fault orders of each bearing by name. A single bearing's name is empty."""
        if isinstance(self.fault_orders, Mapping):
            return {str(name): orders for name, orders in self.fault_orders.items()}
        return {} if self.fault_orders is None else {"": self.fault_orders}

    @property
    def units(self) -> tuple[str | None, ...]:
        """The unit of each channel, or None where it is not known."""
        unit: Any = self.unit
        return unit if isinstance(unit, tuple) else (unit,) * len(self.channels)

    @property
    def duration(self) -> float:
        """Length in seconds."""
        return len(self.signal) / self.sampling_rate

    @property
    def channels(self) -> NDArray[np.floating]:
        """The signal with one channel a row, of shape (n_channels, n_samples)."""
        return self.signal.T if self.signal.ndim == 2 else self.signal[None]

    @property
    def mean_rpm(self) -> float | None:
        """The stated speed as one number, or None."""
        rpm = self.rpm
        return None if rpm is None else float(rpm.mean() if isinstance(rpm, np.ndarray) else rpm)


def _as_samples(signal: Any) -> NDArray[np.floating]:
    samples = np.asarray(signal)
    if samples.dtype.kind not in "fiu":
        raise ValueError(f"The signal must hold real numbers; got dtype {samples.dtype}.")
    if samples.size == 0:
        raise ValueError("The signal is empty.")
    if samples.size == max(samples.shape, default=0):
        samples = samples.reshape(-1)
    elif samples.ndim != 2 or samples.shape[1] > len(samples):
        raise ValueError(
            f"The signal must have one channel a column; got shape {samples.shape}. Transpose it."
        )
    if samples.dtype not in (np.float32, np.float64):
        samples = samples.astype(np.float64)
    if not (np.isfinite(samples.min()) and np.isfinite(samples.max())):
        first = np.argwhere(~np.isfinite(samples))[0, 0]
        raise ValueError(f"The signal has NaN or infinite values, first at sample {first}.")
    return samples


def _as_speed(rpm: Any, n_samples: int) -> Any:
    if np.ndim(rpm) == 0:
        if rpm != 0:
            check_positive("rpm", rpm)
    else:
        rpm = np.asarray(rpm, float)
        if rpm.shape != (n_samples,):
            raise ValueError(
                f"rpm must be one number, or one for each of the {n_samples} samples; "
                f"got shape {rpm.shape}."
            )
        if not np.all(rpm >= 0):
            raise ValueError("rpm has negative or NaN values.")
    highest = np.max(rpm) if isinstance(rpm, np.ndarray) else rpm
    if highest and not MIN_RPM <= highest <= MAX_RPM:
        raise ValueError(
            f"No shaft turns at {highest:g} rpm. Give a speed from {MIN_RPM} to {MAX_RPM:,} rpm."
        )
    return rpm


Result = TypeVar("Result")


def as_recordings(X: Any) -> list[Recording] | None:
    """Return the recordings of a list, object array or Series, or None if it holds none."""
    if isinstance(X, Recording):
        raise ValueError("Expected a list of recordings; got a single one. Pass [recording].")
    is_column = getattr(X, "ndim", None) == 1 and X.dtype == object
    if not (is_column or isinstance(X, list | tuple)):
        return None
    items = list(X)
    is_recording = [isinstance(item, Recording) for item in items]
    if any(is_recording) and not all(is_recording):
        index = is_recording.index(False)
        raise ValueError(f"Item {index} is a {type(items[index]).__name__}, not a Recording.")
    return items if any(is_recording) else None


def check_recordings(X: Any) -> list[Recording]:
    """Return `as_recordings`, and refuse anything else."""
    recordings = as_recordings(X)
    if recordings is None:
        raise ValueError("Expected a list of one or more Recording objects.")
    return recordings


def derived(recording: Recording, **changes: Any) -> Recording:
    """Do as `dataclasses.replace` without the checks, which cost more than a short FFT."""
    copy = object.__new__(type(recording))
    vars(copy).update(vars(recording), **changes)
    return copy


def as_object_array(recordings: Sequence[Recording]) -> NDArray:
    """Return the recordings as an array, which a mask or a list of indices can select from."""
    return np.fromiter(recordings, object, len(recordings))


def map_recordings(
    function: Callable[[Recording], Result], recordings: Sequence[Recording]
) -> list[Result]:
    """Apply a function to each recording. A ValueError is raised again with that one's name.

    The name takes the place of a leading "It", and else goes before the message.
    """
    results = []
    for index, recording in enumerate(recordings):
        try:
            results.append(function(recording))
        except ValueError as error:
            name = recording.name or f"Recording {index}"
            message = str(error)
            if message.startswith("It "):
                message = name + message.removeprefix("It")
            raise ValueError(
                message if message.startswith(name) else f"{name}: {message}"
            ) from None
    return results


def rounded_rpm(recording: Recording) -> float:
    """Return the speed to three digits: finer than slip, yet near speeds can share a block."""
    return float(f"{recording.mean_rpm or 0:.3g}")


def stacked_blocks(recordings: Sequence[Recording]) -> Iterator[tuple[list[int], NDArray]]:
    """Stack recordings of one shape, rate and speed, so that one NumPy call serves many of them.

    Yield the positions of each block, and its samples, of shape (n, n_channels, n_samples).
    """
    groups = defaultdict(list)
    for position, r in enumerate(recordings):
        groups[r.signal.shape, r.signal.dtype, r.sampling_rate, rounded_rpm(r)].append(position)
    for group in groups.values():
        for block in row_blocks(len(group), recordings[group[0]].signal.size, CACHE_SIZED):
            yield group[block], np.array([recordings[i].channels for i in group[block]])


def check_duration(recording: Recording, has: float, needs: float) -> None:
    """Refuse a recording that has fewer samples, or other steps of time, than are needed."""
    if has < needs:
        needed = f"{recording.duration * needs / has:.3g} s" if has else "more"
        raise ValueError(
            f"It is too short: it lasts {recording.duration:.3g} s and needs {needed}."
        )
