"""From one file to one Recording, with its speed."""

import re
import warnings
from collections.abc import Sequence
from contextlib import suppress
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from skxfer._utils.errors import located
from skxfer._utils.validation import check_positive
from skxfer.io._channels import (
    ListedPosition,
    choose_channel,
    choose_signals,
    find_channels,
    list_names,
    resolve_listed,
)
from skxfer.io._columns import TIMESTAMPS, Column
from skxfer.io._formats import read_columns
from skxfer.io._headings import UNITS, split_unit, time_unit
from skxfer.io._limits import check_size
from skxfer.io._sampling_rate import OVERLOAD, without_overloads
from skxfer.signal import Recording, tachometer_speed

_RPM_PER = {r"\bhz\b|_hz|\brps\b|rev/s": 60, r"rad/s": 30 / np.pi}


class ClippingWarning(UserWarning):
    """A recording's peaks are cut off, which adds harmonics and understates impacts."""


def read_recording(
    path: str | PathLike[str],
    *,
    sampling_rate: float | None = None,
    channel: str | int | Sequence[str | int] | None = None,
    speed_channel: str | int | None = None,
    tachometer_channel: str | int | None = None,
    pulses_per_revolution: float = 1,
    **facts: Any,
) -> Recording:
    """Read vibration from a file.

    Parameters
    ----------
    path : str or path-like
        Delimited text, a workbook, Parquet, MAT, WAV, NPY, NPZ, TDMS, UFF 58 or LVM, of up to
        2 GiB on disk and unpacked.
    sampling_rate : float, default=None
        In Hz. Needed if the file holds neither a rate nor a time column. If it does, the two must
        agree within 0.5% and the rounding in the file, and this one is used.
    channel : str, int or list of them, default=None
        Needed if the file holds several: a name, a position from 0, a list of these (as text,
        "x+y"), or "all". A name may lack its unit and group, and be in any case. Write the heading
        1 as "heading 1". Axes and text have no position. A MAT file's variables count by name, and
        need one where that puts ``Channel_10`` before ``Channel_2``. "all" leaves out what only
        rises or falls, and what is named as a speed or tachometer and has no unit of vibration.
    speed_channel : str or int, default=None
        A channel of shaft speed, in rpm unless it says Hz or rad/s. It replaces `rpm`. It may have
        another rate or uneven times, or fill only some rows. A gap of over five of its steps and a
        twentieth of the recording is an error.
    tachometer_channel : str or int, default=None
        A channel of pulses, whose `skxfer.signal.tachometer_speed` replaces `rpm`.
    pulses_per_revolution : float, default=1
        Of the tachometer.
    **facts
        Any of ``rpm``, ``label``, ``fault_orders``, ``forcing_orders``, ``name``, ``machine``,
        ``point``, ``channel_names``, ``time``, ``unit``, ``iso_group`` and ``support``, as in
        `skxfer.signal.Recording`. The name is by default the path, and the channels' names and
        units are the file's, as in ``x (g)`` or ``vel_mm_s``. A unit that you give must agree with
        the file's. A channel in a unit that a recording cannot carry, such as mg or V, has the unit
        None and keeps that unit in its name.

    Returns
    -------
    Recording
        In the file's unit. Integer WAV samples are scaled to a full scale of 1.

    Raises
    ------
    OSError
        If the file cannot be opened.
    ValueError
        If it is damaged, too large or ambiguous, or the signal is empty, not finite, has gaps
        or is shorter than 8 samples.

    Warns
    -----
    ClippingWarning
        If at least 8 samples lie at a channel's highest or lowest value, and over four times as
        many as at the next. Clipping that a later filter has smoothed is not found.

    Examples
    --------
    >>> np.savez("pump.npz", fs=12_000, x=np.sin(np.arange(6000)), y=np.cos(np.arange(6000)))
    >>> recording = read_recording("pump.npz", channel="all", rpm=1480)
    >>> recording.sampling_rate, recording.signal.shape
    (12000.0, (6000, 2))
    """
    facts["name"] = path if facts.get("name") is None else facts["name"]
    shaft = speed_channel, tachometer_channel, pulses_per_revolution
    recording, clipping = read_file(Path(path), sampling_rate, channel, *shaft, **facts)
    if clipping:
        warnings.warn(clipping, stacklevel=2)
    return recording


def read_file(
    path: Path,
    sampling_rate: float | None = None,
    channel: Any = None,
    speed_channel: str | int | None = None,
    tachometer_channel: str | int | None = None,
    pulses_per_revolution: float = 1,
    *,
    name: object,
    **facts: Any,
) -> tuple[Recording, ClippingWarning | None]:
    """Do as `read_recording`, but return the warning, which a thread could not give in order."""
    # An overload of 1e308 may make a difference infinite, and no check takes that for a clock.
    with located(path), np.errstate(over="ignore", invalid="ignore"):
        if sampling_rate is not None:
            check_positive("sampling_rate", sampling_rate)
        if speed_channel is not None and tachometer_channel is not None:
            raise ValueError("Give a speed channel or a tachometer channel, not both.")
        columns = read_columns(path)
        shaft_channel = tachometer_channel if speed_channel is None else speed_channel
        chosen, speed = _choose(columns, channel, shaft_channel)
        check_size(sum(8 * len(c.samples) for c in chosen), "In floating point, the signal")
        signals, rates = zip(*(c.sampled(sampling_rate) for c in chosen), strict=True)
        if len(set(zip(map(len, signals), rates, strict=True))) > 1:
            names = list_names(chosen)
            raise ValueError(f"The channels {names} differ in length or rate. Choose some of them.")
        if speed is not None:
            pulses = None if tachometer_channel is None else pulses_per_revolution
            times = np.arange(len(signals[0])) / rates[0]
            facts["rpm"] = _speed_at(times, speed, chosen[0], sampling_rate, pulses)
        facts["unit"] = _units(chosen, facts.get("unit"))
        if facts.get("channel_names") is None:
            facts["channel_names"] = _channel_names(chosen)
        # A copy keeps the file's other columns from staying in memory.
        is_whole_file = len(columns) == len(signals) == 1 and signals[0].flags.writeable
        samples = signals[0] if is_whole_file else np.array(signals).T
        recording = Recording(samples, rates[0], **facts)
        # The name is set last, because errors already start with the path.
        object.__setattr__(recording, "name", str(name))
        # The copy is quicker to search, but resampling would hide clipping.
        copies = zip(chosen, signals, recording.channels, strict=True)
        n_clipped = sum(_count_clipped(x if s is c.samples else c.samples) for c, s, x in copies)
    if not n_clipped:
        return recording, None
    return recording, ClippingWarning(
        f"{path}: The signal is clipped: {n_clipped} of {recording.signal.size} samples lie at "
        "the limit. If you can, record again with a wider input range."
    )


def _choose(
    columns: list[Column], channel: Any, shaft_channel: str | int | None
) -> tuple[list[Column], Column | None]:
    """Return the channels of vibration, and the one of speed or tachometer pulses."""
    if isinstance(shaft_channel, str) and not shaft_channel.isdecimal():
        with suppress(ValueError):  # however evenly the speed rises, it is no axis
            choose_channel([c for c in columns if c.role is None], shaft_channel).role = "channel"
    channels = find_channels(columns)
    speed = None if shaft_channel is None else choose_channel(channels, shaft_channel)
    if isinstance(channel, ListedPosition):  # beside a speed channel, format 2's count holds
        channel = resolve_listed(channel, channels, [] if speed else columns)
    return choose_signals(channels, channel, speed), speed


def _units(channels: list[Column], stated: Any) -> list[str | None]:
    """Return each channel's unit, from the file and from the one or several that are `stated`."""
    given = [stated] * len(channels) if isinstance(stated, str | None) else list(stated)
    if len(given) != len(channels):
        raise ValueError(f"Give one unit, or one for each of the {len(channels)} channels.")
    units = []
    for channel, unit in zip(channels, given, strict=True):
        in_file = channel.stated_unit
        if in_file and unit and in_file != unit:
            raise ValueError(
                f"The unit {unit!r} was given, but the file has {channel.name!r} in {in_file!r}. "
                "Leave out or correct the one that is wrong."
            )
        units.append(unit or (in_file if in_file in UNITS else None))
    return units


def _channel_names(channels: list[Column]) -> list[str] | None:
    """Return the shortest names that differ: without unit and group, if that is enough."""
    if not all(channel.has_heading for channel in channels):
        return None
    short = [split_unit(channel.heading)[0] for channel in channels]
    choices = (short, [split_unit(c.name)[0] for c in channels], [c.name for c in channels])
    return next((names for names in choices if len(set(names)) == len(names)), None)


def _count_clipped(signal: NDArray) -> int:
    """Count the samples that pile up at the highest or the lowest value.

    The crest of a quantised sine holds up to 2.4 times the samples of the level below it, so a
    pile must hold over four times as many, and at least eight.
    """
    low, high = float(signal.min()), float(signal.max())
    n_clipped = 0
    for limit, sign in ((high, 1), (low, -1)):
        tolerance = 1e-6 * min(high - low, 2 * abs(limit))  # an overload alone may set the range
        at_limit = signal >= limit - tolerance if sign > 0 else signal <= limit + tolerance
        if 8 <= (count := int(np.count_nonzero(at_limit))) < len(signal):
            rest = sign * signal[~at_limit].astype(np.float64)
            if count > 4 * np.count_nonzero(rest >= rest.max() - tolerance):
                n_clipped += count
    return n_clipped


def _speed_at(
    times: NDArray, speed: Column, signal: Column, given_rate: float | None, pulses: float | None
) -> NDArray:
    """Return the rpm at the signal's `times`, from a channel of speed or of `pulses` a turn."""
    duration, is_as_long = times[-1], len(speed.samples) == len(signal.samples)
    shares_time, filled = is_as_long and speed.time is signal.time, np.isfinite(speed.samples)
    has_separate_time = speed.time and not (shares_time or speed.problem or speed.time.problem)
    if pulses is None and shares_time and 1 < np.count_nonzero(filled) <= len(filled) / 2:
        rpm, at = speed.samples[filled], np.linspace(0, duration, len(filled))[filled]
    elif pulses is None and speed.time and has_separate_time:
        rpm, at = speed.samples, _seconds_from_start(speed.time, signal.time, duration)
    else:
        rpm, rate = speed.sampled(given_rate if is_as_long else None)
        at = np.arange(len(rpm)) / rate
        if pulses is not None:
            rpm = tachometer_speed(without_overloads(rpm), rate, pulses)
    step, longest_step = np.quantile(np.diff(at), [0.5, 1])
    margin = 0.05 * duration + 2 * step
    # Only where both have times is it known which part of a longer speed belongs to the signal.
    is_longer = at[-1] > duration + margin and not (speed.time and signal.time)
    if at[0] > margin or at[-1] < duration - margin or is_longer:
        raise ValueError(
            f"The speed covers {at[0]:.3g} to {at[-1]:.3g} s, but the vibration 0 to "
            f"{duration:.3g} s."
        )
    if longest_step > max(5 * step, 0.05 * duration):
        raise ValueError(f"The speed has a gap of {longest_step:.3g} s. Export a part without it.")
    label = f"{speed.name} {speed.unit}".lower() if pulses is None else ""
    factor = next((n for unit, n in _RPM_PER.items() if re.search(unit, label)), 1)
    return np.interp(times, at, factor * abs(without_overloads(rpm)))


def _seconds_from_start(clock: Column, other: Column | None, duration: float) -> NDArray:
    """Return a slow channel's times in seconds from the signal's start. `other` is the signal's."""
    times, unit = clock.samples.astype(np.float64), time_unit(clock.heading)
    if len(times) < 2 or not np.all(np.diff(times) >= 0) or not times[-1] < OVERLOAD:
        raise ValueError(f"The times in {clock.name!r} are too few, or not in order.")
    # Only times of one kind, timestamps or numbers, have the same origin.
    is_stamped = clock.heading == TIMESTAMPS
    if other is None or other.role == "index" or is_stamped != (other.heading == TIMESTAMPS):
        return (times - times[0]) * (unit or 1)
    start, end = map(float, other.samples[[0, -1]])
    other_unit = time_unit(other.heading) or (duration / (end - start) if end > start else 1)
    return times * (unit or other_unit) - start * other_unit
