"""One sampling rate and one set of channels for several recordings."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import lru_cache
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from skxfer._utils.sensors import IN_MILLIMETRES, QUANTITIES, match_channels
from skxfer.signal.recordings._recording import Recording, map_recordings
from skxfer.signal.spectra._levels import USABLE

SAME_RATE = 1.001  # rates read from rounded time columns differ in their last digits


class RatedArray(np.ndarray):
    """An array whose `sampling_rate` survives indexing, arithmetic, stacking and pickling.

    A Pipeline is given nothing but `X`, so this is how its first step learns the rate.
    """

    sampling_rate: float | None

    def __array_finalize__(self, parent: Any) -> None:
        self.sampling_rate = rate_of(parent)

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False) -> Any:
        plain = np.asarray(array)
        return with_rate(plain, self.sampling_rate) if plain.shape == self.shape else plain[()]

    def __array_function__(self, func: Any, types: Any, args: Any, kwargs: Any) -> Any:
        result = super().__array_function__(func, types, args, kwargs)
        if func is not np.concatenate:
            return result
        for part in args[0]:
            check_rate(self.sampling_rate, rate_of(part))
        return with_rate(result, self.sampling_rate)

    def __reduce__(self) -> tuple:
        return with_rate, (np.asarray(self), self.sampling_rate)

    def __repr__(self) -> str:
        return repr(np.asarray(self))


def with_rate(X: NDArray, sampling_rate: float | None) -> RatedArray:
    """Return a view of `X` that carries the rate."""
    rated = X.view(RatedArray)
    rated.sampling_rate = sampling_rate
    return rated


def rate_of(X: Any) -> float | None:
    """Return the rate that `X` carries, if any."""
    return X.sampling_rate if isinstance(X, RatedArray) else None


def check_rate(expected: float | None, found: float | None) -> None:
    """Refuse two rates that are both known and differ."""
    if expected and found and max(expected, found) > SAME_RATE * min(expected, found):
        raise ValueError(
            f"Windows cut at {found:g} Hz do not go with those cut at {expected:g} Hz. Cut them "
            "in one call, or with make_windows(recordings, like=the_earlier_windows)."
        )


@dataclass(frozen=True)
class CommonRate:
    """A rate at which no recording shows the rate that it had, which could give away its label.

    Where rates differ, every recording goes through the same low-pass filter, the slowest too.
    """

    sampling_rate: float
    is_filtered: bool

    @classmethod
    def of(cls, recordings: Sequence[Recording]) -> Self:
        """Return the highest rate that suits all the recordings."""
        rates = [recording.sampling_rate for recording in recordings]
        if max(rates) > SAME_RATE * min(rates):
            return cls(2 * USABLE * min(rates), is_filtered=True)
        return cls(min(rates), is_filtered=False)

    def n_samples(self, recording: Recording) -> int:
        """Return the recording's length at this rate."""
        up, down = _resampling_factors(self, recording.sampling_rate)
        return len(recording.signal) * up // down

    def resample(self, X: NDArray, sampling_rate: float) -> NDArray:
        """Bring signals along the last axis from their `sampling_rate` to this one."""
        up, down = _resampling_factors(self, sampling_rate)
        if up == down:
            return X
        from scipy.signal import resample_poly  # slow to import

        # Beside signals that were never filtered, the whole band is kept.
        lowpass = _lowpass(down, 0.9 if self.is_filtered else 1.0).astype(X.dtype)
        offset = X.mean(axis=-1, keepdims=True)  # on which the filter would ring at the ends
        resampled = resample_poly(X - offset, up, down, -1, lowpass)
        return resampled[..., : X.shape[-1] * up // down] + offset


@lru_cache(maxsize=64)
def _resampling_factors(common: CommonRate, sampling_rate: float) -> tuple[int, int]:
    least = common.sampling_rate / (2 * USABLE if common.is_filtered else 1)
    if SAME_RATE * sampling_rate < least:
        raise ValueError(
            f"It is sampled at {sampling_rate:g} Hz, and the earlier recordings need "
            f"{least:g} Hz. Pass them all in one call, and fit again."
        )
    if sampling_rate <= SAME_RATE * common.sampling_rate:
        return 1, 1
    exact = Fraction(common.sampling_rate / sampling_rate)
    return exact.limit_denominator(max(2000, int(2 / exact))).as_integer_ratio()


@lru_cache(maxsize=8)
def _lowpass(down: int, cutoff: float) -> NDArray:
    """Design a filter that falls by 80 dB over a fifth of the new band, around `cutoff` of it."""
    from scipy.signal import firwin

    return firwin(48 * down + 1, cutoff / down, window=("kaiser", 8.0))


@dataclass(frozen=True)
class ChannelLayout:
    """The order, names and units of the channels that become columns."""

    names: Sequence[str] | None
    units: Sequence[str | None]

    @classmethod
    def of(cls, recordings: Sequence[Recording]) -> Self:
        """Take the channels of the recording with the fewest, each in its first stated unit."""
        if len(layouts := {(r.channel_names, r.units) for r in recordings}) == 1:
            return cls(*layouts.pop())
        model = min(recordings, key=lambda r: (len(r.channels), r.channel_names is None))
        layout = cls(model.channel_names, model.units)
        units = map_recordings(lambda r: [r.units[i] for i in layout._places(r)], recordings)
        first = tuple(next(filter(None, stated), None) for stated in zip(*units, strict=True))
        return cls(model.channel_names, first)

    def select(self, recording: Recording) -> Recording:
        """Return the recording with just these channels, in their order and their units."""
        if recording.channel_names == self.names and recording.units == self.units:
            return recording
        places = self._places(recording)
        units, gains = [recording.units[place] for place in places], np.ones(len(places))
        for index, (unit, wanted) in enumerate(zip(units, self.units, strict=True)):
            # An acceleration and a velocity are different sensors, and stay as they are.
            if unit and wanted and QUANTITIES[unit] == QUANTITIES[wanted]:
                gains[index] = IN_MILLIMETRES[unit] / IN_MILLIMETRES[wanted]
                units[index] = wanted
        if places == list(range(len(recording.channels))) and np.all(gains == 1):
            return recording
        signal = recording.channels[places].T * gains.astype(recording.signal.dtype)
        return replace(recording, signal=signal, unit=units, channel_names=self.names)

    def _places(self, recording: Recording) -> list[int]:
        names, count = recording.channel_names, len(recording.channels)
        found = match_channels(self.names, len(self.units), names, count)
        if not found:
            raise ValueError(
                f"It has {count} channel(s) where others have {len(self.units)}. Give all "
                "recordings the same channels, or channel_names to match them by."
            )
        if missing := [name for i, name in enumerate(self.names or ()) if i not in found]:
            raise ValueError(
                f"It lacks the channels {missing}, and has {list(names or ())}. Give the same "
                "channel_names to all recordings, or none to match them by position."
            )
        return list(found.values())
