"""All that a diagnosis needs of a recording, without its samples."""

from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.ndimage import median_filter

from skxfer.signal._analysis import Analysis, segments
from skxfer.signal._envelope_evidence import Evidence, read_evidence
from skxfer.signal._families import LineSpectra
from skxfer.signal._levels import USABLE, band_edges, decibels, rebin
from skxfer.signal._recording import Recording
from skxfer.signal._signatures import is_mains
from skxfer.signal._spectrum import power_spectrum
from skxfer.signal._velocity import IN_MILLIMETRES, velocity_rms

MIN_SAMPLES = 32
FRAME_STEP = 32.0  # Hz; a frame then lasts 1/32 s, so that most frames miss a knock
_OCTAVES = np.r_[16, 94, 375 * 2.0 ** np.arange(10)]


@dataclass(frozen=True, eq=False)
class Measurement:
    """The speed, impacts, spectra and levels of one segment of a recording.

    Levels are in dB of the mean square, in mm/s or mm/s² for a channel that has a unit.

    Attributes
    ----------
    start, duration : float
        In seconds.
    sampling_rate : float
        In Hz. Nothing above 0.4 of it is kept, as recorders colour that band.
    evidence : Evidence
        The speed and the envelope spectrum.
    envelope : ndarray of shape (n_bins,)
        At the evidence's ``frequencies``: the mean over all bands of the power over their noise.
    spectrum : ndarray of shape (n_channels, n_bands)
        The level between the `edges`.
    short_spectra : ndarray of shape (n_channels, n_times, n_frequencies)
        The level at 32 Hz, 64 Hz and so on to 6 kHz at most, at up to eight times.
    octave_levels : ndarray of shape (n_channels, n_octaves)
        The level between the `octaves` in the median 1/32 s, which a few knocks do not raise.
    octaves : ndarray of shape (n_octaves + 1,)
        In Hz.
    velocities : ndarray of shape (n_channels,)
        As from :func:`velocity_rms`. NaN for a channel without a unit.
    is_alive : ndarray of shape (n_channels,)
        False for a channel that is constant for most of the time.
    repairs : tuple of tuple of str
        For each channel, the faults of the recorder that were bridged or left out.
    is_turning : bool
        Whether there is any line but mains hum, in the spectrum or in the envelope.
    flatness : float
        The lower quartile of the spectrum over its mean, in the clearest channel. White noise gives
        about 0.9.
    waveform : ndarray of shape (n_points, 3)
        Seconds, lowest and highest sample, along some ten revolutions of the strongest channel.
    """

    start: float
    duration: float
    sampling_rate: float
    evidence: Evidence
    envelope: NDArray = field(repr=False)
    spectrum: NDArray = field(repr=False)
    short_spectra: NDArray = field(repr=False)
    octave_levels: NDArray = field(repr=False)
    octaves: NDArray = field(repr=False)
    velocities: NDArray = field(repr=False)
    is_alive: NDArray[np.bool_] = field(repr=False)
    repairs: tuple[tuple[str, ...], ...] = field(repr=False)
    is_turning: bool = field(repr=False)
    flatness: float = field(repr=False)
    waveform: NDArray = field(repr=False)

    @property
    def edges(self) -> NDArray:
        """In Hz from zero: as close as the duration resolves, and then 0.25% apart."""
        return band_edges(self.duration, self.sampling_rate)

    def levels(self, edges: ArrayLike) -> NDArray:
        """Return each channel's level between other `edges`, as :func:`band_levels` would."""
        top = self.spectrum.max(axis=1, keepdims=True)
        power = np.exp((self.spectrum - top) * np.float32(np.log(10) / 10))
        return top + decibels(rebin(power, self.edges, np.asarray(edges)), np.ones(1))

    def velocity_spectrum(self, channel: int, unit: str) -> tuple[NDArray, NDArray]:
        """Return frequencies in Hz, and the velocity RMS in mm/s around each.

        An acceleration is integrated by dividing it by :math:`2 \\pi f`. Each value sums the power
        of four resolved bands, so that a line's height is within some 5% of its RMS.

        Parameters
        ----------
        channel : int
            Its position in the recording.
        unit : {"g", "m/s2", "mm/s", "in/s"}
            That channel's unit.
        """
        # Below the slowest fault order, integration leaves mostly drift and leakage.
        lowest = max(2 / self.duration, min(10, 0.3 * (self.evidence.rpm or np.inf) / 60))
        edges = self.edges[min(np.searchsorted(self.edges, lowest), len(self.edges) - 2) :]
        centres, power = (edges[1:] + edges[:-1]) / 2, 10 ** (self.levels(edges)[channel] / 10.0)
        if IN_MILLIMETRES[unit][1]:
            power = power / (2 * np.pi * centres) ** 2
        reach = 2 * np.maximum(1 / self.duration, np.diff(edges))
        totals = np.r_[0, np.cumsum(power, dtype=float)]
        below, above = np.interp([centres - reach, centres + reach], edges, totals)
        return centres, np.sqrt(np.maximum(above - below, 0))


def measure(recording: Recording) -> list[Measurement]:
    """Measure a recording's speed, impacts, spectra and levels.

    Faults of the recorder are found first. Overloaded samples and dropouts are bridged, and dead
    channels are left out.

    Parameters
    ----------
    recording : Recording
        Of 32 samples or more. A long one is cut into segments of 128 to 256 revolutions, or of 16
        to 32 s if it states no speed. A fault that starts late then has one to itself, and memory
        does not grow with the length.

    Returns
    -------
    list of Measurement
        One a segment.

    Examples
    --------
    >>> from skxfer.datasets import simulate_domain
    >>> [m.evidence.part for m in measure(simulate_domain(["inner"], duration=9)[0])]
    ['inner', 'inner']
    """
    if len(recording.signal) < MIN_SAMPLES:
        raise ValueError(
            f"{recording.name or 'A recording'} is too short: it has {len(recording.signal)} "
            f"samples, and a spectrum needs {MIN_SAMPLES}."
        )
    return [_measure(Analysis(part), start) for start, part in segments(recording)]


def _measure(analysis: Analysis, start: float) -> Measurement:
    recording, evidence = analysis.recording, read_evidence(analysis)
    top, is_alive = USABLE * recording.sampling_rate, analysis.peaks > 0
    gains = [20 * np.log10(IN_MILLIMETRES[unit][0]) if unit else 0 for unit in recording.units]
    gain = np.array(gains, np.float32)[:, None]
    frames = _frames(analysis.rows, recording.sampling_rate)[:, :, : int(top / FRAME_STEP) + 1]
    octaves = np.r_[_OCTAVES[top / 1.2 > _OCTAVES], top]
    in_octaves = np.diff(
        frames.cumsum(axis=2, dtype=float)[..., (octaves / FRAME_STEP).astype(int)]
    )
    # Runs of about eight frames
    starts = np.linspace(0, frames.shape[1], max(1, frames.shape[1] // 8) + 1).astype(int)
    runs = np.add.reduceat(frames[:, :, 1:-1], starts[:-1], axis=1) / np.diff(starts)[:, None]
    return Measurement(
        start=start,
        duration=recording.duration,
        sampling_rate=recording.sampling_rate,
        evidence=evidence,
        envelope=_mean_envelope(analysis.spectra.envelopes),
        spectrum=decibels(analysis.spectra.bands, analysis.peaks) + gain,
        short_spectra=decibels(runs[..., : int(6000 / FRAME_STEP)], analysis.peaks) + gain[:, None],
        octave_levels=decibels(np.median(in_octaves, axis=1), analysis.peaks) + gain,
        octaves=octaves,
        velocities=_velocities(analysis, evidence.rpm),
        is_alive=is_alive,
        repairs=tuple(own.remarks for own in analysis.repairs),
        is_turning=_has_lines(analysis),
        flatness=_flatness(runs[is_alive].mean(axis=1)),
        waveform=_outline(analysis, evidence.rpm),
    )


def _mean_envelope(spectra: LineSpectra) -> NDArray:
    """Divide by one floor for all orders, which keeps broad humps and slow bursts."""
    floors = spectra.floor[:, spectra.floor.shape[1] // 4 : 1 + spectra.floor.shape[1] // 2]
    return 1 / (len(floors) * floors.mean(axis=1)) @ spectra.power


def _frames(rows: NDArray, sampling_rate: float) -> NDArray:
    """Return the power by channel, frame and `FRAME_STEP` bin, for 64 frames at most."""
    n_fft = max(2, round(sampling_rate / FRAME_STEP))
    length = min(n_fft, rows.shape[1])
    count = min(64, 2 * rows.shape[1] // length - 1)
    starts = np.linspace(0, rows.shape[1] - length, count).astype(int)
    frames = np.lib.stride_tricks.sliding_window_view(rows, length, axis=1)[:, starts]
    return power_spectrum(frames, n_fft, segment_length=length, n_fft=n_fft)[1]


def _velocities(analysis: Analysis, rpm: float | None) -> NDArray:
    recording = analysis.recording
    if not any(recording.units):
        return np.full(len(analysis.rows), np.nan)
    repaired = replace(recording, signal=analysis.rows.T, rpm=rpm)
    return analysis.peaks * velocity_rms(repaired, per_channel=True)


def _flatness(power: NDArray) -> float:
    if not power.size:
        return 0.0
    return float(np.min(np.sort(power)[:, power.shape[1] // 4] / (power.mean(axis=1) + 1e-20)))


def _has_lines(analysis: Analysis) -> bool:
    spectra = analysis.spectra
    lowest = 24 * spectra.tones.step  # below it, drift has peaks of its own
    for lines in (spectra.tones.lines, spectra.envelopes.lines):
        is_odd_hum = _is_odd_mains(lines.frequency, 2 * lines.error)
        is_hum = is_odd_hum | is_mains(lines.frequency, lines.error)
        if np.any((lines.score > 6) & ~is_hum & (lines.frequency > lowest)):
            return True
    # Gears and blades may have lines only at higher orders.
    edges = band_edges(analysis.recording.duration, analysis.recording.sampling_rate)
    widths = np.diff(edges)
    kept = (edges[1:] > 400) & ~_is_odd_mains(edges[1:], 2 * widths)
    density = spectra.bands[:, kept] / widths[kept] + 1e-30
    ratio = np.maximum(1, density / median_filter(density, (1, 25)))
    n_bins = np.maximum(1, widths[kept] * analysis.recording.duration)
    return bool(np.any(n_bins * (ratio - 1 - np.log(ratio)) > 25))  # the log likelihood ratio


def _is_odd_mains(frequencies: NDArray, reach: NDArray | float) -> NDArray[np.bool_]:
    return (np.abs(frequencies % 100 - 50) < reach) | (np.abs(frequencies % 120 - 60) < reach)


def _outline(analysis: Analysis, rpm: float | None) -> NDArray:
    rate, channel = analysis.recording.sampling_rate, analysis.peaks.argmax()
    samples = analysis.rows[channel, : int(rate * 600 / (rpm or 1200)) + 2]
    starts = np.arange(0, len(samples), -(-len(samples) // 300))
    extremes = [bound.reduceat(samples, starts) for bound in (np.minimum, np.maximum)]
    return np.column_stack([starts / rate, *(analysis.peaks[channel] * np.array(extremes))])
