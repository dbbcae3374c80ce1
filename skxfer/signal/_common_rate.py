"""One sampling rate for recordings of several."""

from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import lru_cache
from typing import Self

from numpy.typing import NDArray

from skxfer.signal._levels import USABLE
from skxfer.signal._rated import SAME_RATE
from skxfer.signal._recording import Recording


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
        return int(len(recording.signal) * self._ratio(recording))

    def resample(self, recording: Recording) -> NDArray:
        """Return the channels at this rate, of shape (n_channels, n_samples)."""
        channels, ratio = recording.channels, self._ratio(recording)
        if ratio == 1:
            return channels
        from scipy.signal import resample_poly  # slow to import

        # Beside signals that were never filtered, the whole band is kept.
        lowpass = _lowpass(ratio.denominator, 0.9 if self.is_filtered else 1.0)
        offset = channels.mean(axis=1, keepdims=True)  # on which the filter would ring at the ends
        resampled = resample_poly(
            channels - offset, *ratio.as_integer_ratio(), 1, lowpass.astype(channels.dtype)
        )
        return resampled[:, : self.n_samples(recording)] + offset

    def _ratio(self, recording: Recording) -> Fraction:
        least = self.sampling_rate / (2 * USABLE if self.is_filtered else 1)
        if SAME_RATE * recording.sampling_rate < least:
            raise ValueError(
                f"It is sampled at {recording.sampling_rate:g} Hz, and the earlier recordings "
                f"need {least:g} Hz. Pass them all in one call, and fit again."
            )
        if recording.sampling_rate <= SAME_RATE * self.sampling_rate:
            return Fraction(1)
        exact = Fraction(self.sampling_rate / recording.sampling_rate)
        return exact.limit_denominator(max(2000, int(2 / exact)))


@lru_cache(maxsize=8)
def _lowpass(down: int, cutoff: float) -> NDArray:
    """Design a filter that falls by 80 dB over a fifth of the new band, around `cutoff` of it."""
    from scipy.signal import firwin

    return firwin(48 * down + 1, cutoff / down, window=("kaiser", 8.0))
