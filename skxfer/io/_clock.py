"""The sampling rate, from what a file says about time and what the user says."""

import math
import re
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

SECONDS = {
    word: seconds
    for seconds, words in {
        1e-9: "ns nsec nanos nanosecond nanoseconds",
        1e-6: "us μs usec μsec micros microsecond microseconds",
        1e-3: "ms msec millis millisecond milliseconds",
        1.0: "s sec secs second seconds",
        60.0: "min minutes",
        3600.0: "h hours",
    }.items()
    for word in words.split()
}
HERTZ = {"hz": 1.0, "khz": 1e3, "s/s": 1.0, "ks/s": 1e3}
RATE_NAME = r"(?:f_?s|sr|rate|sampl(?:e|ing)[ _]?(?:rate|freq(?:uency)?))"

# Time without a unit is in seconds only where no other unit gives a rate that is in use.
_RATES_IN_SECONDS = (200, 2e6)
_AGREEMENT = 0.005
_COARSEST = 0.01


@dataclass(frozen=True)
class Clock:
    """A file's evidence of its rate.

    `rate` is in Hz, or in samples per unnamed unit if not `has_unit`. `error` is the share by
    which rounding may have moved it.
    """

    source: str
    rate: float
    error: float = 0.0
    has_unit: bool = True

    @property
    def doubt(self) -> str | None:
        """Why this clock alone does not settle the rate."""
        low, high = _RATES_IN_SECONDS
        if self.error > _COARSEST:
            return f"{self.source} is rounded too coarsely to give the sampling rate"
        if not self.has_unit and not low <= self.rounded <= high:
            return f"{self.source} names no unit, and {self.rate:.6g} Hz is an unlikely rate"
        return None

    @property
    def rounded(self) -> float:
        """The rate with the fewest digits that rounding could have turned into this one."""
        candidates = (float(f"{self.rate:.{digits}g}") for digits in range(1, 18))
        return next(r for r in candidates if abs(r / self.rate - 1) <= self.error + 1e-9)

    def allows(self, rate: float) -> bool:
        """Whether this clock could have come from `rate`."""
        units = [1.0] if self.has_unit else SECONDS.values()
        return any(abs(rate * u / self.rate - 1) <= self.error + _AGREEMENT for u in units)


def settle_rate(clocks: Iterable[Clock], given: float | None) -> float:
    """Return the one rate that the user and all of a file's `clocks` agree on."""
    clocks = sorted(clocks, key=lambda clock: (clock.doubt is not None, clock.error))
    if given is not None:
        rate, origin = given, "was given"
    elif not clocks or clocks[0].doubt:
        cause = clocks[0].doubt if clocks else "it holds no sampling rate and no time column"
        raise ValueError(f"The sampling rate is unknown: {cause}. Give the sampling rate in Hz.")
    else:
        rate, origin = clocks[0].rounded, f"comes from {clocks[0].source}"
    for clock in clocks:
        if not clock.allows(rate):
            raise ValueError(
                f"A sampling rate of {rate:g} Hz {origin}, but {clock.source} gives "
                f"{clock.rounded:g} Hz. Leave out or correct the one that is wrong."
            )
    return rate


def words_of(name: str) -> list[str]:
    """Split a name such as ``elapsedTime [µs]`` into lower-case words."""
    return re.findall(r"[^\W\d_]+", re.sub(r"(?<=[a-z]{2})(?=[A-Z])", " ", name).casefold())


def unit_of(name: str) -> float | None:
    """Seconds in the unit of time that `name` mentions, if any."""
    return next((SECONDS[word] for word in reversed(words_of(name)) if word in SECONDS), None)


def clock_from_step(source: str, step: float, unit: float | None, error: float) -> list[Clock]:
    """Make a clock from the time between samples; none if the file left that unset."""
    if not 0 < step < math.inf:
        return []
    return [Clock(source, 1 / (step * (unit or 1)), error, has_unit=unit is not None)]


def clock_from_field(name: str, value: float) -> list[Clock]:
    """Make a clock from a named number such as ``fs`` or ``dt``; none from other names."""
    words, source = words_of(name), f"the field {name!r}"
    hertz = HERTZ.get(words[-1]) if words else None
    if re.fullmatch(RATE_NAME, "".join(words[:-1] if hertz else words)) and 0 < value < math.inf:
        return [Clock(source, value * (hertz or 1), has_unit=hertz is not None)]
    if [word for word in words if word not in SECONDS] in (["dt"], ["delta", "t"]):
        return clock_from_step(source, value, unit_of(name), error=1e-7)
    return []


def clock_from_times(name: str, times: NDArray, unit: float | None) -> list[Clock]:
    """Make a clock from each sample's time, and refuse times that are not evenly spaced."""
    source = f"the time column {name!r}" if name else "the time column"
    if not np.isfinite(times).all():
        raise ValueError(f"Sample {np.argmin(np.isfinite(times))} has no value in {source}.")
    elapsed = (times - times.min()).astype(np.float64)
    steps = np.diff(elapsed)
    if unit is None and (steps == 1).all():
        return []  # it counts samples
    if not steps.any():
        return [Clock(source, 1.0, error=math.inf)]
    position = np.arange(len(times)) - (len(times) - 1) / 2
    step = float(position @ elapsed / (position @ position))
    wander = float(np.ptp(elapsed - step * position))
    # Rare steps of twice or none of the usual length are lost or repeated rows, not rounding.
    odd = np.abs(steps - step) > 0.75 * step
    rare = 0 < np.count_nonzero(odd) <= max(1, 0.02 * len(steps))
    if step <= 0 or steps.min() < 0 or rare or wander > max(0.75 * step, 1.5 * _last_digit(times)):
        worst = int(np.argmax(np.abs(steps - step)))
        raise ValueError(
            f"Samples are not evenly spaced: {source} moves by {steps[worst]:.6g} after sample "
            f"{worst}, and by {np.median(steps):.6g} as a rule. Export a stretch without gaps, in "
            "order. If only the times are wrong, remove them and give the sampling rate."
        )
    return clock_from_step(source, step, unit, error=wander / float(elapsed[-1]))


def _last_digit(times: NDArray) -> float:
    """The place value to which the latest times were rounded."""
    latest = times[-1000:].astype(np.float64)
    precision = float(np.spacing(np.abs(times).max())) if times.dtype.kind == "f" else 0.0
    for place in 10.0 ** np.arange(9, -10, -1):
        multiples = latest / place
        whole = np.round(multiples)
        if whole.any() and np.abs(multiples - whole).max() < 1e-6 + 2 * precision / place:
            return max(float(place), precision)
    return precision
