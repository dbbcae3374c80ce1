"""The shaft's speed at each sample, from another channel of the file."""

import re

import numpy as np
from numpy.typing import NDArray

from skxfer.io._clock import OVERLOAD, without_overloads
from skxfer.io._columns import TIMESTAMPS, Column
from skxfer.io._headings import time_unit
from skxfer.signal import tachometer_speed

_RPM_PER = {r"\bhz\b|_hz|\brps\b|rev/s": 60, r"rad/s": 30 / np.pi}


def speed_at(
    times: NDArray, speed: Column, signal: Column, given_rate: float | None, pulses: float | None
) -> NDArray:
    """Return the rpm at the signal's `times`, from a channel of speed or of `pulses` a turn."""
    duration, is_as_long = times[-1], len(speed.samples) == len(signal.samples)
    shares_time, filled = is_as_long and speed.time is signal.time, np.isfinite(speed.samples)
    has_own_time = speed.time and not (shares_time or speed.problem or speed.time.problem)
    if pulses is None and shares_time and 1 < np.count_nonzero(filled) <= len(filled) / 2:
        rpm, at = speed.samples[filled], np.linspace(0, duration, len(filled))[filled]
    elif pulses is None and speed.time and has_own_time:
        rpm, at = speed.samples, _own_times(speed.time, signal.time, duration)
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


def _own_times(own: Column, other: Column | None, duration: float) -> NDArray:
    """Return a slow channel's times in seconds from the signal's start. `other` is the signal's."""
    times, unit = own.samples.astype(np.float64), time_unit(own.heading)
    if len(times) < 2 or not np.all(np.diff(times) >= 0) or not times[-1] < OVERLOAD:
        raise ValueError(f"The times in {own.name!r} are too few, or not in order.")
    # Only times of one kind, timestamps or numbers, have the same origin.
    is_stamped = own.heading == TIMESTAMPS
    if other is None or other.role == "index" or is_stamped != (other.heading == TIMESTAMPS):
        return (times - times[0]) * (unit or 1)
    start, end = map(float, other.samples[[0, -1]])
    other_unit = time_unit(other.heading) or (duration / (end - start) if end > start else 1)
    return times * (unit or other_unit) - start * other_unit
