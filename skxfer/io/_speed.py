"""The shaft's speed at each sample, from another channel of the file."""

import re

import numpy as np
from numpy.typing import NDArray

from skxfer.io._channels import Channel
from skxfer.io._clock import OVERLOAD, bridged, unit_of
from skxfer.io._columns import TIMESTAMPS
from skxfer.signal import tachometer_speed

_RPM_PER = {r"\bhz\b|_hz|\brps\b|rev/s": 60, r"rad/s": 30 / np.pi}


def speed_at(
    times: NDArray, speed: Channel, signal: Channel, given_rate: float | None, pulses: float | None
) -> NDArray:
    """Return the rpm at the signal's `times`, from a channel of speed or of `pulses` a turn."""
    duration, is_alike = times[-1], len(speed.samples) == len(signal.samples)
    shares_time, filled = is_alike and speed.time is signal.time, np.isfinite(speed.samples)
    if pulses is None and shares_time and 1 < np.count_nonzero(filled) <= len(filled) / 2:
        rpm, at = speed.samples[filled], np.linspace(0, duration, len(filled))[filled]
    elif pulses is None and not shares_time and speed.time and not (speed.flaw or speed.time.flaw):
        rpm, at = speed.samples, _own_times(speed.time, signal.time, duration)
    else:
        rpm, rate = speed.sampled(given_rate if is_alike else None)
        at = np.arange(len(rpm)) / rate
        if pulses is not None:
            rpm = tachometer_speed(bridged(rpm), rate, pulses)
    step = np.median(steps := np.diff(at))
    slack = 0.05 * duration + 2 * step
    # Only where both have times is it known which part of a longer speed belongs to the signal.
    is_longer = at[-1] > duration + slack and not (speed.time and signal.time)
    if at[0] > slack or at[-1] < duration - slack or is_longer:
        raise ValueError(
            f"The speed covers {at[0]:.3g} to {at[-1]:.3g} s, but the vibration 0 to "
            f"{duration:.3g} s."
        )
    if steps.max() > max(5 * step, 0.05 * duration):
        raise ValueError(
            f"The speed has a gap of {steps.max():.3g} s. Export a stretch without it."
        )
    label = f"{speed.name} {speed.unit}".lower() if pulses is None else ""
    factor = next((n for unit, n in _RPM_PER.items() if re.search(unit, label)), 1)
    return np.interp(times, at, factor * abs(bridged(rpm.astype(np.float64))))


def _own_times(own: Channel, signals: Channel | None, duration: float) -> NDArray:
    """Return a slow channel's times, which may be uneven, in seconds from the signal's start."""
    times = own.samples.astype(np.float64)
    if len(times) < 2 or not np.all(np.diff(times) >= 0) or not times[-1] < OVERLOAD:
        raise ValueError(f"The times in {own.name!r} are too few, or not in order.")
    # Only times of one kind, timestamps or numbers, have the same origin.
    if (
        signals is None
        or signals.role == "index"
        or (own.heading == TIMESTAMPS) != (signals.heading == TIMESTAMPS)
    ):
        return (times - times[0]) * (unit_of(own.heading) or 1)
    start, end = map(float, signals.samples[[0, -1]])
    unit = unit_of(signals.heading) or (duration / (end - start) if end > start else 1)
    return times * (unit_of(own.heading) or unit) - start * unit
