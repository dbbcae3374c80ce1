"""The sampling rate, from what a file says about time and what the user says."""

import math
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.interpolate import make_interp_spline
from scipy.ndimage import median_filter, uniform_filter1d

from skxfer.io._text import parse_quantity

SECONDS = {
    word: seconds
    for seconds, words in {
        1e-9: "ns nsec nanos nanosecond nanoseconds",
        1e-6: "us μs µs usec μsec micros microsecond microseconds",
        1e-3: "ms msec millis millisecond milliseconds",
        1.0: "s sec secs second seconds",
        60.0: "min minute minutes",
        3600.0: "h hour hours",
    }.items()
    for word in words.split()
}
HEADER = "the file's header"  # as the source of a clock
HERTZ = {"hz": 1.0, "khz": 1e3, "s/s": 1.0, "ks/s": 1e3}
RATE_NAME = r"(?:f_?s|sr|rate|sampl(?:e|ing)[ _]?(?:rate|freq(?:uency)?))"
_STEP_NAME = r"d[tx]|delta[tx]|xdelta|ts|(sampl(e|ing)|time|wf|[tx])?(inc|increment|interval|step)"
_STEP_NAME += r"|sampl(e|ing)period"

# A number without a unit is in seconds or Hz only where no other unit gives a rate that is in use.
USUAL_RATES = (200, 2e6)
_TYPED = re.compile(r"([-+\d.,eE ]{1,40}+)([^\d]{0,12})")
_MOST_JITTER = 0.75  # of a step, from the earliest to the latest; a lost sample makes it 1
_DAY = 86_400.0
_WATCH_CRYSTAL = 1 / 32_768  # the tick of a logger's real-time clock
# What an axis can count instead of time.
_OTHER_AXES = {"f", "freq", "frequency", "frequenz", "hz", "khz", "cpm", "order", "orders"}
_OTHER_AXES |= {"ordnung", "angle", "winkel", "theta", "deg", "degree", "degrees", "grad", "rad"}
_OTHER_AXES |= {"rev", "revs", "revolution", "revolutions", "cad", "crank", "distance"}
OVERLOAD = 1e30  # above any measurement; instruments write 9.9e37 for a sample out of range


@dataclass(frozen=True)
class Clock:
    """A file's evidence of its rate.

    `rate` is in Hz, or in samples per unnamed unit if not `has_unit`. `error` is the share by
    which rounding may have moved it. A hint may be about something else, as a "rate" may be the
    shaft's, and counts only where nothing else does. A clock that drifts has `ticks`: each
    sample's time in mean steps.
    """

    source: str
    rate: float
    error: float = 0.0
    has_unit: bool = True
    is_hint: bool = False
    ticks: NDArray | None = field(default=None, compare=False)

    @property
    def doubt(self) -> str | None:
        """Why this clock alone does not settle the rate."""
        if self.error > 0.01:
            return f"{self.source} is rounded too coarsely to give the sampling rate"
        if not self.has_unit and not USUAL_RATES[0] <= self.rounded <= USUAL_RATES[1]:
            return f"{self.source} names no unit, and {self.rate:.6g} Hz is an unlikely rate"
        return None

    @property
    def rounded(self) -> float:
        """The rate with the fewest digits that rounding could have turned into this one."""
        candidates = (float(f"{self.rate:.{digits}g}") for digits in range(1, 18))
        return next(r for r in candidates if abs(r / self.rate - 1) <= self.error + 1e-9)

    def ratio(self, rate: float) -> float:
        """`rate` over this clock's, in the unit that brings them closest."""
        units = [1.0] if self.has_unit else {*SECONDS.values(), _DAY, _WATCH_CRYSTAL}
        return min((rate * unit / self.rate for unit in units), key=lambda r: abs(math.log(r)))


def settle_rate(clocks: list[Clock], given: float | None) -> float:
    """Return the one rate that the user and all of a file's `clocks` agree on."""
    clocks = sorted(clocks, key=lambda clock: (bool(clock.doubt), clock.is_hint, clock.error))
    if given is not None:
        rate, origin = given, "was given"
    elif not clocks or clocks[0].doubt:
        cause = clocks[0].doubt if clocks else "it holds no sampling rate and no time column"
        raise ValueError(f"The sampling rate is unknown: {cause}. Give the sampling rate in Hz.")
    else:
        rate, origin = clocks[0].rounded, f"comes from {clocks[0].source}"
    for clock in clocks:
        counts = not clock.is_hint or (given is None and clocks[0].is_hint and not clock.doubt)
        slack = clock.error + (0.005 if clock.ticks is None else 0.05)
        if counts and abs(clock.ratio(rate) - 1) > slack:
            raise ValueError(
                f"A sampling rate of {rate:g} Hz {origin}, but {clock.source} gives "
                f"{clock.rounded:g} Hz. Leave out or correct the one that is wrong."
            )
    return float(rate)


def on_even_grid(samples: NDArray, clocks: list[Clock], rate: float) -> NDArray:
    """Resample to `rate` if a clock drifts."""
    for clock in clocks:
        if clock.ticks is not None:
            grid = np.arange(0, clock.ticks[-1] + 1e-6, 1 / clock.ratio(rate))
            resampled = make_interp_spline(clock.ticks, bridged(samples), k=5)(grid)
            # An overload stays one sample, where the spline would make it ring.
            overloads = abs(samples) > OVERLOAD
            places = np.searchsorted(grid[:-1], clock.ticks[overloads] - grid[1] / 2)
            resampled[places] = samples[overloads]
            return resampled
    return samples


def bridged(samples: NDArray) -> NDArray:
    """Replace each overload by the line between its neighbours."""
    valid = np.flatnonzero(~(abs(samples) > OVERLOAD))
    if len(valid) in (0, len(samples)):
        return samples
    return np.interp(np.arange(len(samples)), valid, samples[valid])


def axis_flaw(label: str) -> str | None:
    """Say what is wrong with an axis whose label names something other than time."""
    if _OTHER_AXES.isdisjoint(words_of(label)) and not re.search("°(?![CFK]\\b)", label):
        return None
    return (
        f"It holds a spectrum or another function of {' '.join(label.split())!r}, and no time "
        "waveform. Export the waveform."
    )


@lru_cache(maxsize=1024)
def words_of(name: str) -> list[str]:
    """Split a name such as ``elapsedTime [µs]`` into lower-case words and numbers."""
    return re.findall(r"[^\W\d_]+|\d+", re.sub(r"(?<=[a-z]{2})(?=[A-Z])", " ", name).casefold())


@lru_cache(maxsize=1024)
def unit_of(name: str) -> float | None:
    """Seconds in the unit of time that `name` mentions, if any; "m/s" mentions none."""
    words = words_of(re.sub(r"(?i)\b(1|u|m?m|in|rad|rev|deg)/\w+", "", name))
    return next((SECONDS[word] for word in reversed(words) if word in SECONDS), None)


def clock_from_step(source: str, step: float, unit: float | None, error: float) -> list[Clock]:
    """Make a clock from the time between samples; none if the file left that unset."""
    is_set = 0 < step < math.inf
    return [Clock(source, 1 / (step * (unit or 1)), error, unit is not None)] if is_set else []


def clocks_from_fields(fields: Mapping[str, Any]) -> list[Clock]:
    """Make clocks from a file's settings, which may be numbers or text such as "25.6 kHz"."""
    clocks = []
    for name, value in fields.items():
        if isinstance(value, np.ndarray | np.generic) and value.size == 1:
            value = value.item()
        text = value.decode(errors="replace") if isinstance(value, bytes) else value
        if isinstance(value, int | float) and not isinstance(value, bool):
            clocks += _clock_from_field(name, value)
        elif isinstance(text, str) and (typed := _TYPED.fullmatch(text.strip())):
            unit = re.sub("(?i)s(a|amples)?/s|sps", "Hz", typed[2]).lower()
            with suppress(ValueError):  # an unclear rate is no rate, and the user is asked for one
                if unit in ("", *HERTZ, *SECONDS):
                    clocks += _clock_from_field(
                        f"{name} {unit}".strip(), parse_quantity(typed[1], {})
                    )
    return clocks


def _clock_from_field(name: str, value: float) -> list[Clock]:
    """Make a clock from a named number such as ``fs`` or ``dt``; none from other names."""
    words = words_of(name)
    stem = "".join(word for word in words if word not in HERTZ and word not in SECONDS)
    if re.fullmatch(RATE_NAME, stem) and 0 < value < math.inf:
        unit = HERTZ.get(words[-1])
        rate, error = value * (unit or 1), 0.0
    elif re.fullmatch(_STEP_NAME, stem) and 0 < value < math.inf:
        unit = unit_of(name)
        rate, error = 1 / (value * (unit or 1)), 1e-7
    else:
        return []
    is_vague = stem in ("rate", "ts", "dx", "inc", "increment", "interval", "step")
    has_unit = unit is not None and not (is_vague and rate < USUAL_RATES[0] / 2)
    is_hint = is_vague or not (has_unit or USUAL_RATES[0] <= rate <= USUAL_RATES[1])
    return [Clock(f"the field {name!r}", rate, error, has_unit, is_hint)]


def clock_from_times(name: str, times: NDArray, unit: float | None) -> list[Clock]:
    """Make a clock from each sample's time, and refuse gaps, repeats and changes of rate."""
    source = f"the time column {name!r}"
    if not -OVERLOAD < float(earliest := times.min()) <= float(times.max()) < OVERLOAD:
        raise ValueError(f"Sample {np.argmin(abs(times) < OVERLOAD)} has no value in {source}.")
    elapsed = (times - earliest).astype(np.float64, copy=False)
    steps = np.diff(elapsed)
    if unit is None and steps[0] == 1 and (steps == 1).all():
        return []  # it counts samples
    if not elapsed.any():
        return [Clock(source, 1.0, error=math.inf)]
    # Spreadsheets count days from 1900, and MATLAB from the year 0.
    is_serial = 30_000 < earliest < 80_000 or 720_000 < earliest < 780_000
    if unit is None and is_serial and len(times) > USUAL_RATES[1] * elapsed[-1]:
        unit = _DAY

    # The times are compared with a straight line, in steps of one sample or one packet.
    starts, size = _packets(times, steps)
    position = np.arange(len(times), dtype=np.float64)
    if starts is not None:
        edges = np.r_[min(0, starts[1] - size), starts[1:], max(len(times), starts[-1] + size)]
        position, elapsed = (edges[:-1] + edges[1:]) / (2 * size), elapsed[starts]
        steps = np.diff(elapsed)
    position -= (position[0] + position[-1]) / 2 if starts is None else position.mean()
    step = abs(float(position @ elapsed / (position @ position))) or math.inf
    rate, lag = size / (step * (unit or 1)), elapsed / step - position
    if (wander := float(lag.max() - lag.min())) < _MOST_JITTER:
        return [Clock(source, rate, wander * step / elapsed[-1], unit is not None)]

    rounding = _last_digit(times) / step
    if rounding < 0.5:  # one late timestamp is no gap
        usual = median_filter(lag, 5, mode="nearest")
        lag = np.where(abs(lag - usual) > 0.4 + rounding, usual, lag)
    wander, jumps = float(np.ptp(lag)), abs(np.diff(lag))
    drifts = wander > max(_MOST_JITTER, 1.5 * rounding)
    # Rare steps of twice or none of the usual length are lost or repeated rows, not rounding.
    is_rare = rounding > 0.9 and 0 < np.sum(jumps > _MOST_JITTER) <= max(1, 0.02 * len(steps))
    paces = [part.mean() / step for part in np.array_split(steps, min(8, len(steps)))]
    changes = drifts and (rounding > 0.9 or np.ptp(paces) > 0.15)
    if steps.min() < 0 or is_rare or changes or jumps.max() > max(_MOST_JITTER, 1.01 * rounding):
        worst = int(np.argmax(jumps))
        last = worst if starts is None else starts[worst + 1] - 1
        raise ValueError(
            f"Samples are not evenly spaced: {source} moves by {steps[worst]:.6g} after sample "
            f"{last}, and by {np.median(steps):.6g} as a rule. Export a stretch without gaps, in "
            "order. If only the times are wrong, remove them and give the sampling rate."
        )
    if not drifts or starts is not None:  # a packet's time is that of its arrival
        return [Clock(source, rate, wander * step / elapsed[-1], unit is not None)]
    ticks = position + (uniform_filter1d(lag, 31, mode="nearest") if rounding > 0.05 else lag)
    return [Clock(source, rate, 0.002, unit is not None, ticks=ticks - ticks[0])]


def _packets(times: NDArray, steps: NDArray) -> tuple[NDArray | None, float]:
    """Return where each packet of samples with one timestamp starts, and their usual size."""
    if np.count_nonzero(steps) <= 0.6 * len(steps):
        starts = np.r_[0, np.flatnonzero(steps) + 1]
        # Times that move by one in their last digit are merely rounded.
        if len(starts) > 3 and np.median(steps[steps != 0]) > 1.5 * _last_digit(times):
            return starts, float(np.median(np.diff(starts)))
    return None, 1.0


def _last_digit(times: NDArray) -> float:
    """The place value to which the latest times were rounded."""
    latest = times[-1000:].astype(np.float64)
    precision = float(np.spacing(np.abs(times).max())) if times.dtype.kind == "f" else 0.0
    for place in 10.0 ** np.arange(9, -13, -1):
        whole = np.round(latest / place)
        if whole.any() and np.abs(latest / place - whole).max() < 1e-6 + 2 * precision / place:
            return max(float(place), precision)
    return precision
