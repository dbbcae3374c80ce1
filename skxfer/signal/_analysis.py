"""One segment of a recording: repaired, brought to a steady speed, and searched for lines."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from skxfer._blocks import row_blocks
from skxfer.signal._angle import at_even_angles
from skxfer.signal._demodulation import Baseband, demodulate, padded_transform
from skxfer.signal._families import LineSpectra
from skxfer.signal._levels import band_edges, band_power
from skxfer.signal._recording import Recording
from skxfer.signal._repair import repair
from skxfer.signal._shaft import CLEAR, FASTEST, SLIP, ShaftSpeed, SpeedModel
from skxfer.signal._signatures import is_mains
from skxfer.signal._tracking import speed_profile

REVOLUTIONS = 128  # at least, in a segment of a longer recording
SECONDS = 16.0  # the same without a speed: eight revolutions of the slowest shaft
SAMPLES = 2**12, 2**22  # the fewest and the most in such a segment
WELCH_REVOLUTIONS = 50  # slip smears a fault's line over a finer resolution
MAX_ORDER = 40
USUAL_SPEED = 30.0  # Hz, for a first look when none is stated


def segments(recording: Recording) -> Iterator[tuple[float, Recording]]:
    """Yield the second at which each segment starts, and the segment."""
    n, rpm = len(recording.signal), recording.mean_rpm
    seconds = REVOLUTIONS * 60 / rpm if rpm else SECONDS
    count = max(min(int(recording.duration / seconds), n // SAMPLES[0]), -(-n // SAMPLES[1]))
    if count == 1:
        yield 0.0, recording
        return
    for first, last in pairwise(np.linspace(0, n, count + 1).astype(int).tolist()):
        own = recording.rpm[first:last] if isinstance(recording.rpm, np.ndarray) else rpm
        part = replace(recording, signal=recording.signal[first:last], rpm=own)
        yield first / recording.sampling_rate, part


@dataclass(frozen=True, eq=False)
class Spectra:
    """A segment's spectra, at a resolution that suits a speed of about `scale` Hz.

    `profile` is the speed over its mean that was resampled away, and `bands` the power of each
    channel between the `band_edges`.
    """

    recording: Recording
    baseband: Baseband
    bands: NDArray
    scale: float
    resolution: float
    profile: NDArray | None

    @cached_property
    def envelopes(self) -> LineSpectra:
        """The envelope spectrum of each channel and band."""
        frequencies, power = self.baseband.envelope_power(self.resolution)
        return LineSpectra.of(power, frequencies[1])

    @cached_property
    def tones(self) -> LineSpectra:
        """The low end of each channel's own spectrum."""
        frequencies, power = self.baseband.power_of(self.baseband.tones, self.resolution)
        return LineSpectra.of(power, frequencies[1])

    @cached_property
    def model(self) -> SpeedModel:
        """What their lines say of the speed."""
        bearings = self.recording.bearings.values()
        highest = 18 * self.scale
        tones, impacts = (spectra.lines.below(highest) for spectra in (self.tones, self.envelopes))
        return SpeedModel(tones, impacts, bearings, (self.recording.mean_rpm or 0) / 60)

    @cached_property
    def speed(self) -> ShaftSpeed | None:
        """The speed that the lines show, near the stated one if there is one."""
        if not self.recording.mean_rpm:
            return self.model.anywhere(self.slowest, self.envelopes.families)
        if self.scale < self.slowest:
            return None
        if self.profile is None or isinstance(self.recording.rpm, np.ndarray):
            return self.model.near(self.scale, self.scale)
        # One stated figure may be any of the speeds that the shaft passed through.
        return self.model.near(self.scale / self.profile.max(), self.scale / self.profile.min())

    @property
    def slowest(self) -> float:
        """The lowest speed whose harmonics the segment is long enough to part."""
        return 8 / self.recording.duration

    @property
    def sharpness(self) -> float:
        """The highest standard score among the tones plus that in the envelope, but for hum."""
        every = self.tones.lines, self.envelopes.lines
        return sum(own.score[~is_mains(own.frequency, own.error)].max(initial=0) for own in every)

    @property
    def evidence(self) -> float:
        """The log evidence for that speed."""
        return self.speed.evidence if self.speed else 0.0


class Analysis:
    """Repairs a segment, follows its speed, and keeps its `spectra`.

    `rows` holds each channel over its `peaks`, and only the `live` ones are demodulated.
    `speed` is in Hz: the measured one, or else the stated one, or None. `rival` is a speed that the
    signal points to against the stated one.
    """

    def __init__(self, recording: Recording) -> None:
        self.recording = recording
        self.rows = np.empty(recording.channels.shape, np.float32)
        self.repairs = list(map(repair, recording.channels, self.rows))
        self.peaks = np.array([own.peak for own in self.repairs])
        self.live = np.flatnonzero(self.peaks) if self.peaks.any() else np.zeros(1, int)

        stated = (recording.mean_rpm or 0) / 60
        self.spectra = self._steadied(stated or None)
        found = self.spectra.speed
        if recording.mean_rpm == 0:
            found = None
        elif found and not stated:
            self.spectra = self._steadied(found.frequency)
            found = self.spectra.speed
        self.rival = self._rival(stated) if stated else None
        # A speed channel is believed, and lines that disagree with it put it in doubt.
        is_channel = isinstance(recording.rpm, np.ndarray)
        if found and is_channel and abs(found.frequency / stated - 1) > SLIP:
            self.rival, found = found.frequency, None
        self.is_measured, self.is_exact = found is not None, bool(found and found.is_exact)
        self.probability = found.probability if found else 1.0
        self.speed = float(found.frequency) if found else stated or None

    def _steadied(self, scale: float | None) -> Spectra:
        rpm = self.recording.rpm
        if isinstance(rpm, np.ndarray) and scale:
            return self._spectra(scale, rpm / (60 * scale))
        steady = self._spectra(scale)
        if (profile := speed_profile(steady.baseband)) is None:
            return steady
        followed = self._spectra(scale, profile)
        # In noise some profile always fits. The right one makes the lines stand out more.
        return followed if followed.sharpness > steady.sharpness + 1 else steady

    def _spectra(self, scale: float | None, profile: NDArray | None = None) -> Spectra:
        recording, n = self.recording, len(self.recording.signal)
        rate, edges = (
            recording.sampling_rate,
            band_edges(recording.duration, recording.sampling_rate),
        )
        fastest = max((bearing.inner for bearing in recording.bearings.values()), default=0)
        max_frequency = (scale or USUAL_SPEED) * max(MAX_ORDER, 3.5 * fastest)
        parts, bands = [], np.zeros((len(self.rows), len(edges) - 1))
        for block in row_blocks(len(self.live), n):
            rows = self.rows[self.live[block]]
            # Steadied first: a tone that sweeps is not seen as one, and would beat with the next.
            transform = padded_transform(rows if profile is None else at_even_angles(rows, profile))
            parts.append(demodulate(transform, n, rate, max_frequency))
            bands[self.live[block]] = band_power(transform, n, rate, edges)
        resolution = scale / WELCH_REVOLUTIONS if scale else min(0.5, 3 / recording.duration)
        baseband = Baseband.joined(parts)
        for envelopes, index in zip(baseband.envelopes, self.live, strict=True):
            _blank(envelopes, self.repairs[index].gaps, profile)
        return Spectra(recording, baseband, bands, scale or USUAL_SPEED, resolution, profile)

    def _rival(self, stated: float) -> float | None:
        """Look for the usual mistakes: pulses miscounted by two, or Hz given for rpm.

        The other speed must be clear and have the dominant line. A machine with a half-order
        line, or a strong second harmonic, still has lines at the stated speed's odd harmonics.
        """
        own = self.spectra
        trials = [(own, 0.5)]
        has_line = np.any(np.abs(own.tones.lines.frequency / stated - 1) < SLIP)
        if own.evidence < CLEAR and not has_line:
            trials.append((own, 2))
            if 60 * stated < FASTEST:
                _, start = next(segments(replace(self.recording, rpm=3600 * stated)))
                trials.append((Analysis(start).spectra, 60))
        for spectra, factor in trials:
            if abs(spectra.model.dominant / (factor * stated) - 1) < SLIP:
                found = spectra.model.near(spectra.model.dominant, spectra.model.dominant, SLIP)
                if found and found.evidence > CLEAR and found.frequency > spectra.slowest:
                    return float(found.frequency)
        return None


def _blank(envelopes: NDArray, gaps: NDArray, profile: NDArray | None) -> None:
    """Hold the envelopes at their mean through each dropout, as its filling is no measurement."""
    if not len(gaps):
        return
    if profile is not None:
        angles = np.cumsum(profile) / profile.sum()
        gaps = np.interp(gaps, np.linspace(0, 1, len(angles)), angles)
    is_lost = np.zeros(envelopes.shape[1], bool)
    for start, stop in (gaps * len(is_lost)).astype(int):
        is_lost[max(0, start - MAX_ORDER // 2) : stop + MAX_ORDER // 2] = True  # joins ring on
    envelopes[:, is_lost] = 0 if is_lost.all() else envelopes[:, ~is_lost].mean(axis=1)[:, None]
