"""The sampling rate, from what a file says about time and what the user says."""

import math
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.interpolate import make_interp_spline
from scipy.ndimage import median_filter, uniform_filter1d

from skxfer.io._headings import SECONDS, time_unit, words_of
from skxfer.io._text import parse_quantity

HERTZ = {"hz": 1.0, "khz": 1e3, "s/s": 1.0, "ks/s": 1e3}
RATE_NAME = r"(?:f_?s|sr|rate|sampl(?:e|ing)[ _]?(?:rate|freq(?:uency)?))"
_STEP_NAME = r"d[tx]|delta[tx]|xdelta|ts|(sampl(e|ing)|time|wf|[tx])?(inc|increment|interval|step)"
_STEP_NAME += r"|sampl(e|ing)period"

# A number without a unit is in seconds or Hz only where no other unit gives a rate that is in use.
USUAL_RATES = (200, 2e6)
OVERLOAD = 1e30  # above any measurement; instruments write 9.9e37 for a sample out of range
_MOST_JITTER = 0.75  # of a step, from the earliest to the latest; a lost sample makes it 1
_DAY = 86_400.0


@dataclass(frozen=True)
class Clock:
    """A file's evidence of its sampling rate: a header, a field or a time column."""

    source: str
    rate: float  # in Hz, or in samples per unnamed unit if not `has_unit`
    error: float = 0.0  # the share by which rounding may have moved the rate
    has_unit: bool = True
    is_vague: bool = False  # it may be about something else, as a "rate" may be the shaft's
    # If the clock drifts, each sample's time in mean steps
    ticks: NDArray | None = field(default=None, compare=False)

    @property
    def problem(self) -> str | None:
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
        return next(rate for rate in candidates if abs(rate / self.rate - 1) <= self.error + 1e-9)

    def ratio(self, rate: float) -> float:
        """Return `rate` over this clock's, in the unit that brings them closest."""
        # A logger's real-time clock ticks 32,768 times a second.
        units = [1.0] if self.has_unit else {*SECONDS.values(), _DAY, 1 / 32_768}
        return min((rate * unit / self.rate for unit in units), key=lambda r: abs(math.log(r)))


def settle_rate(clocks: list[Clock], given: float | None) -> float:
    """Return the one rate that the user and all of a file's clocks agree on.

    A vague clock counts only where nothing else gives the rate.
    """
    clocks = sorted(clocks, key=lambda clock: (bool(clock.problem), clock.is_vague, clock.error))
    if given is not None:
        rate, origin = given, "was given"
    elif cause := clocks[0].problem:
        raise ValueError(f"The sampling rate is unknown: {cause}. Give the sampling rate in Hz.")
    else:
        rate, origin = clocks[0].rounded, f"comes from {clocks[0].source}"
    for clock in clocks:
        counts = not clock.is_vague or (given is None and clocks[0].is_vague and not clock.problem)
        tolerance = clock.error + (0.005 if clock.ticks is None else 0.05)
        if counts and abs(clock.ratio(rate) - 1) > tolerance:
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
            resampled = make_interp_spline(clock.ticks, without_overloads(samples), k=5)(grid)
            # An overload stays one sample, where the spline would make it ring.
            overloads = abs(samples) > OVERLOAD
            places = np.searchsorted(grid[:-1], clock.ticks[overloads] - grid[1] / 2)
            resampled[places] = samples[overloads]
            return resampled
    return samples


def without_overloads(samples: NDArray) -> NDArray:
    """Replace each overload by the line between its neighbours."""
    valid = np.flatnonzero(~(abs(samples) > OVERLOAD))
    return np.interp(np.arange(len(samples)), valid, samples[valid]) if len(valid) else samples


def clocks_from_step(seconds: float, error: float) -> list[Clock]:
    """Make a clock from a header's time between samples, or none if the file left that unset."""
    return [Clock("the file's header", 1 / seconds, error)] if 0 < seconds < math.inf else []


def clocks_from_fields(fields: Mapping[str, Any]) -> list[Clock]:
    """Make a clock from each of a file's settings that has a name such as ``fs`` or ``dt``."""
    clocks = []
    for name, setting in fields.items():
        value, unit_text = _number_and_unit(setting)
        if not 0 < value < math.inf:
            continue
        words = words_of(name := f"{name} {unit_text}".strip())
        stem = "".join(word for word in words if word not in HERTZ and word not in SECONDS)
        if re.fullmatch(RATE_NAME, stem):
            unit = HERTZ.get(words[-1])
            rate, error = value * (unit or 1), 0.0
        elif re.fullmatch(_STEP_NAME, stem):
            unit = time_unit(name)
            rate, error = 1 / (value * (unit or 1)), 1e-7
        else:
            continue
        is_vague = stem in ("rate", "ts", "dx", "inc", "increment", "interval", "step")
        has_unit = unit is not None and not (is_vague and rate < USUAL_RATES[0] / 2)
        is_vague |= not (has_unit or USUAL_RATES[0] <= rate <= USUAL_RATES[1])
        clocks.append(Clock(f"the field {name!r}", rate, error, has_unit, is_vague))
    return clocks


def _number_and_unit(setting: Any) -> tuple[float, str]:
    """Read a number, or text such as "25.6 kHz". Anything else, also unclear text, gives NaN."""
    if isinstance(setting, np.ndarray | np.generic) and setting.size == 1:
        setting = setting.item()
    if isinstance(setting, int | float) and not isinstance(setting, bool):
        return setting, ""
    text = setting.decode(errors="replace") if isinstance(setting, bytes) else setting
    pattern = r"([-+\d.,eE ]{1,40}+)(\D{0,12})"
    if isinstance(text, str) and (typed := re.fullmatch(pattern, text.strip())):
        unit = re.sub("(?i)s(a|amples)?/s|sps", "Hz", typed[2]).lower()
        with suppress(ValueError):
            if unit in ("", *HERTZ, *SECONDS):
                return parse_quantity(typed[1], {}), unit
    return math.nan, ""


def clocks_from_times(name: str, times: NDArray, unit: float | None) -> list[Clock]:
    """Make a clock from each sample's time, and refuse gaps, repeats and changes of rate.

    A straight line is fitted to the times. Its slope is the step, and `lag` is how many steps each
    time lies off the line.
    """
    source = f"the time column {name!r}"
    earliest, latest = times.min(), times.max()
    if not -OVERLOAD < float(earliest) <= float(latest) < OVERLOAD:
        raise ValueError(f"Sample {np.argmin(abs(times) < OVERLOAD)} has no value in {source}.")
    if earliest == latest:
        return [Clock(source, 1.0, error=math.inf)]
    elapsed = (times - earliest).astype(np.float64, copy=False)
    if unit is None and elapsed[1] == 1 and (np.diff(elapsed) == 1).all():
        return []  # it counts samples
    # Spreadsheets count days from 1900, and MATLAB from the year 0.
    is_serial_day = 30_000 < earliest < 80_000 or 720_000 < earliest < 780_000
    if unit is None and is_serial_day and len(times) > USUAL_RATES[1] * elapsed[-1]:
        unit = _DAY

    # Where the samples of a packet share a timestamp, the line is fitted to the packets.
    starts = _packet_starts(times)
    if starts is None:
        size, position = 1.0, np.arange((1 - len(times)) / 2, len(times) / 2)
    else:
        size = float(np.median(np.diff(starts)))
        edges = np.r_[min(0, starts[1] - size), starts[1:], max(len(times), starts[-1] + size)]
        middles, elapsed = (edges[:-1] + edges[1:]) / (2 * size), elapsed[starts]
        position = middles - middles.mean()
    step = abs(float(position @ elapsed / (position @ position))) or math.inf
    rate, lag = size / (step * (unit or 1)), elapsed / step - position

    if (jitter := float(lag.max() - lag.min())) >= _MOST_JITTER:
        rounding = _last_digit(times) / step
        if rounding < 0.5:  # one late timestamp is no gap
            usual = median_filter(lag, 5, mode="nearest")
            lag = np.where(abs(lag - usual) > 0.4 + rounding, usual, lag)
        jitter, steps = float(np.ptp(lag)), np.diff(elapsed)
        drifts = jitter > max(_MOST_JITTER, 1.5 * rounding)
        if _is_uneven(steps / step, jumps := abs(np.diff(lag)), rounding, drifts):
            worst = int(np.argmax(jumps))
            last = worst if starts is None else starts[worst + 1] - 1
            raise ValueError(
                f"Samples are not evenly spaced: {source} moves by {steps[worst]:.6g} after sample "
                f"{last}, and by {np.median(steps):.6g} as a rule. Export a part without gaps, "
                "in order. If only the times are wrong, remove them and give the sampling rate."
            )
        if drifts and starts is None:  # a packet's time is only that of its arrival
            smooth = uniform_filter1d(lag, 31, mode="nearest") if rounding > 0.05 else lag
            ticks = position + smooth
            return [Clock(source, rate, 0.002, unit is not None, ticks=ticks - ticks[0])]
    return [Clock(source, rate, jitter * step / elapsed[-1], unit is not None)]


def _is_uneven(steps: NDArray, jumps: NDArray, rounding: float, drifts: bool) -> bool:
    """Tell a gap, a repeat or a change of rate from rounding and slow drift, all in mean steps."""
    if steps.min() < 0 or jumps.max() > max(_MOST_JITTER, 1.01 * rounding):
        return True
    if rounding > 0.9:
        # Rounding to a whole step makes many jumps, so rare ones are lost or repeated rows.
        return drifts or 0 < int(np.sum(jumps > _MOST_JITTER)) <= max(1, 0.02 * len(steps))
    paces = [part.mean() for part in np.array_split(steps, min(8, len(steps)))]
    return drifts and np.ptp(paces) > 0.15


def _packet_starts(times: NDArray) -> NDArray | None:
    """Return where each packet of samples with one timestamp starts, if there are packets."""
    moves = times[1:] != times[:-1]
    if 2 < np.count_nonzero(moves) <= 0.6 * len(moves):
        starts = np.r_[0, np.flatnonzero(moves) + 1]
        # Times that move by one in their last digit are merely rounded.
        if np.median(np.diff(times[starts])) > 1.5 * _last_digit(times):
            return starts
    return None


def _last_digit(times: NDArray) -> float:
    """Return the place value to which the latest times were rounded."""
    latest = times[-1000:].astype(np.float64)
    precision = float(np.spacing(np.abs(times).max())) if times.dtype.kind == "f" else 0.0
    for place in 10.0 ** np.arange(9, -13, -1):
        whole = np.round(latest / place)
        if whole.any() and np.abs(latest / place - whole).max() < 1e-6 + 2 * precision / place:
            return max(float(place), precision)
    return precision
