"""One stretch of a recording, brought to a steady speed and searched for its shaft."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from skxfer.signal._bearing import FaultOrders
from skxfer.signal._demodulation import Baseband, demodulate, padded_spectrum
from skxfer.signal._lines import Lines, Spectra, log_envelopes
from skxfer.signal._recording import Recording
from skxfer.signal._shaft import FASTEST, shaft_speeds
from skxfer.signal._tracking import relative_speed, steadied_spectrum
from skxfer.signal._trains import Trains

REVOLUTIONS = 128  # at least, in a stretch of a longer recording
SECONDS = 16.0  # the same without a speed: eight revolutions of the slowest shaft
MIN_SAMPLES, MAX_SAMPLES = 2**12, 2**22
SEGMENT = 50  # revolutions; slip smears a fault's line over a finer resolution
SAMPLES = 64  # a revolution
WIDE_RATE = 3000.0  # Hz, of the baseband while the speed is unknown
STEADY = 0.008  # a change of speed that does not yet smear a line


def stretches(recording: Recording) -> Iterator[tuple[int, Recording]]:
    """Yield the first sample of each stretch, and the stretch."""
    n, rpm = len(recording.signal), recording.mean_rpm
    seconds = REVOLUTIONS * 60 / rpm if rpm else SECONDS
    count = max(min(int(recording.duration / seconds), n // MIN_SAMPLES), -(-n // MAX_SAMPLES))
    if count == 1:
        yield 0, recording
        return
    for first, last in pairwise(np.linspace(0, n, count + 1).astype(int).tolist()):
        own = recording.rpm[first:last] if isinstance(recording.rpm, np.ndarray) else rpm
        yield first, replace(recording, signal=recording.signal[first:last], rpm=own)


@dataclass(frozen=True, eq=False)
class Survey:
    """The lines of a baseband, and the speeds in Hz that could explain them, likeliest first.

    `track` is the speed over its mean that was resampled away, and `fit` the log evidence.
    """

    envelopes: Spectra
    halves: tuple[Spectra, ...]
    tones: Lines
    impacts: Lines
    trains: Trains
    speeds: NDArray
    chances: NDArray
    fit: float
    track: NDArray | None


class Stretch:
    """Transforms a stretch once. `spectrum` is that of each channel over its `peaks`."""

    def __init__(self, recording: Recording) -> None:
        self.recording = recording
        self.spectrum, self.peaks = padded_spectrum(recording.channels)
        self.hint = (recording.mean_rpm or 0) / 60 or None

    def survey(self) -> Survey:
        """Find the speed, and the envelope spectra at a resolution that suits it."""
        has_tachometer = isinstance(self.recording.rpm, np.ndarray)
        # A low figure may be in Hz, so the search then starts as wide as with none.
        scale = self.hint if self.hint and (has_tachometer or 60 * self.hint > FASTEST) else None
        for _ in range(3):
            found = self._steadied(scale)
            speed = self.hint if np.isnan(found.speeds[0]) else float(found.speeds[0])
            if not speed or (scale and 0.7 < speed / scale < 1.4):
                break
            scale = speed
        return found

    def _steadied(self, scale: float | None) -> Survey:
        recording = self.recording
        orders, rpm = next(iter(recording.bearings.values()), None), recording.rpm
        rate = scale * max(SAMPLES, 7 * orders.inner if orders else 0) if scale else WIDE_RATE
        seconds = SEGMENT / scale if scale else max(2.0, recording.duration / 3)
        if isinstance(rpm, np.ndarray) and self.hint:
            given = rpm / (60 * self.hint)
            found = _survey(self._baseband(rate, given), given, seconds, self.hint, orders)
            # A tachometer is believed, unless its pulses were miscounted and the lines say so.
            factor = found.speeds[0] / self.hint
            is_miscounted = np.min(np.abs(factor / np.array([0.5, 2, 60]) - 1)) < 0.01
            if is_miscounted and found.chances[0] > 0.99:
                return found
            speed = found.speeds[0] if abs(factor - 1) < 0.03 else self.hint
            return replace(found, speeds=np.array([speed]), chances=np.ones(1))
        baseband = self._baseband(rate)
        steady = _survey(baseband, None, seconds, self.hint, orders)
        if (track := relative_speed(baseband, STEADY)) is None:
            return steady
        followed = _survey(self._baseband(rate, track), track, seconds, self.hint, orders)
        # A smeared line breaks into many peaks, some of which fit by chance. And in noise
        # without lines any course fits, so one must also explain something.
        return followed if followed.fit > max(steady.fit - 3, 0) else steady

    def _baseband(self, rate: float, track: NDArray | None = None) -> Baseband:
        # Steadied first: a tone that sweeps is not seen as one, and would beat with the next.
        n = len(self.recording.signal)
        spectrum = self.spectrum if track is None else steadied_spectrum(self.spectrum, n, track)
        return demodulate(spectrum, n, self.recording.sampling_rate, rate)


def _survey(
    baseband: Baseband,
    track: NDArray | None,
    seconds: float,
    hint: float | None,
    orders: FaultOrders | None,
) -> Survey:
    rows = log_envelopes(baseband)
    envelopes = Spectra.of(rows, baseband.rate, seconds)
    whole_band = np.array_split(rows[: len(baseband.tones)], 2, axis=1)
    halves = tuple(Spectra.of(half, baseband.rate, seconds) for half in whole_band)
    tones = Spectra.of(baseband.tones, baseband.rate, seconds).lines(relative=True)
    impacts = envelopes.lines(relative=False)
    trains = Trains.of(envelopes, impacts, baseband.white_share)
    slowest = 7 / baseband.duration
    speeds, chances, fit = shaft_speeds(tones, impacts, trains.depth, hint, orders, slowest)
    return Survey(envelopes, halves, tones, impacts, trains, speeds, chances, fit, track)
