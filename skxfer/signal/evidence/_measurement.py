"""All that a diagnosis needs of a recording, without its samples."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike, NDArray
from scipy.ndimage import median_filter

from skxfer._utils.sensors import IN_MILLIMETRES, QUANTITIES
from skxfer.signal.evidence._impacts import Evidence, read_evidence
from skxfer.signal.evidence._segments import Segment, analyse
from skxfer.signal.recordings._recording import Recording
from skxfer.signal.spectra._families import LineSpectra, is_mains
from skxfer.signal.spectra._levels import USABLE, band_edges, decibels, gain, rebin
from skxfer.signal.spectra._power import power_spectrum, quantile
from skxfer.signal.spectra._velocity import velocity_rms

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
        return decibels(rebin(power, self.edges, np.asarray(edges)), top[:, 0])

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
        if QUANTITIES[unit] == "acceleration":
            power = power / (2 * np.pi * centres) ** 2
        reach = 2 * np.maximum(1 / self.duration, np.diff(edges))
        totals = np.r_[0, np.cumsum(power, dtype=float)]
        below, above = np.interp([centres - reach, centres + reach], edges, totals)
        return centres, np.sqrt(np.maximum(above - below, 0))


def measure(recording: Recording) -> list[Measurement]:
    """Measure a recording's speed, impacts, spectra and levels.

    Faults of the recorder are found first. A channel that is constant half of the time is left out.
    A dropout of 32 or more equal samples is bridged. So is a sample of 1,000 times the usual peak,
    and a large one between two small ones, unless such samples come regularly.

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
    return measure_each([recording])[0]


def measure_each(recordings: Sequence[Recording]) -> list[list[Measurement]]:
    """Return what :func:`measure` gives for each recording, faster if they are short and alike.

    Parameters
    ----------
    recordings : sequence of Recording
        Neighbours of one length, sampling rate and speed are transformed together.

    Returns
    -------
    list of list of Measurement
        One list a recording.
    """
    for recording in recordings:
        if len(recording.signal) < MIN_SAMPLES:
            raise ValueError(
                f"{recording.name or 'A recording'} is too short: it has {len(recording.signal)} "
                f"samples, and a spectrum needs {MIN_SAMPLES}."
            )
    measured: list[list[Measurement]] = [[] for _ in recordings]
    for batch in analyse(recordings):
        for segment, measurement in zip(batch, _measure(batch), strict=True):
            measured[segment.origin].append(measurement)
    return measured


def _measure(batch: list[Segment]) -> Iterator[Measurement]:
    first = batch[0]
    duration, rate = first.recording.duration, first.recording.sampling_rate
    octaves = np.append(_OCTAVES[USABLE * rate / 1.2 > _OCTAVES], USABLE * rate)
    in_runs, in_octaves = _short_time_power([segment.rows for segment in batch], rate, octaves)
    in_bands = np.zeros((len(batch), len(first.rows), first.bands.shape[1]), np.float32)
    in_bands[:, first.live] = [segment.bands for segment in batch]
    # White noise has the same power at every frequency, and a machine's vibration has not.
    mean = in_runs[:, first.live].mean(axis=2)
    flatness = np.min(quantile(mean, 0.25) / (mean.sum(axis=2) / max(1, mean.shape[2]) + 1e-20), 1)

    peaks = np.array([segment.peaks for segment in batch])
    scales = [[IN_MILLIMETRES[u] if u else 1 for u in x.recording.units] for x in batch]
    gains = gain(peaks) + gain(np.array(scales))
    spectrum, short_spectra, octave_levels = (
        decibels(power, gains)
        for power in (in_bands, in_runs[..., : int(6000 / FRAME_STEP)], in_octaves)
    )
    for i, segment in enumerate(batch):
        evidence = read_evidence(segment)
        yield Measurement(
            start=segment.start,
            duration=duration,
            sampling_rate=rate,
            evidence=evidence,
            envelope=_mean_envelope(segment.envelopes),
            spectrum=spectrum[i],
            short_spectra=short_spectra[i],
            octave_levels=octave_levels[i],
            octaves=octaves,
            velocities=_velocities(segment, evidence.rpm),
            is_alive=segment.peaks > 0,
            repairs=segment.repairs,
            is_turning=_has_lines(segment, duration, rate),
            flatness=float(flatness[i]),
            waveform=_outline(segment, evidence.rpm),
        )


def _mean_envelope(spectra: LineSpectra) -> NDArray:
    """Divide by one floor for all orders, which keeps broad humps and slow bursts."""
    floors = spectra.floor[:, spectra.floor.shape[1] // 4 : 1 + spectra.floor.shape[1] // 2]
    return 1 / (len(floors) * floors.mean(axis=1)) @ spectra.power


def _short_time_power(
    rows: list[NDArray], rate: float, octaves: NDArray
) -> tuple[NDArray, NDArray]:
    """Return the power of up to 64 frames that are spread over each segment, in two forms.

    The first is each bin's mean over runs of eight frames, and the second each octave's median.
    """
    n, n_fft = rows[0].shape[1], max(2, round(rate / FRAME_STEP))
    length = min(n_fft, n)
    count = min(64, 2 * n // length - 1)
    starts = np.linspace(0, n - length, count).astype(int)
    frames = np.array([sliding_window_view(x, length, axis=1)[:, starts] for x in rows])
    _, power = power_spectrum(frames, n_fft, segment_length=length, n_fft=n_fft)
    bins = np.arange(power.shape[-1])[:, None] * FRAME_STEP
    is_in_octave = (bins > octaves[:-1]) & (bins <= octaves[1:])
    n_runs = max(1, count // 8)
    is_in_run = np.arange(count) * n_runs // count == np.arange(n_runs)[:, None]
    means = np.float32(is_in_run / is_in_run.sum(axis=1, keepdims=True))
    in_runs = means @ power[..., 1 : int(octaves[-1] / FRAME_STEP)]
    return in_runs, np.median(power @ np.float32(is_in_octave), axis=2)


def _velocities(segment: Segment, rpm: float | None) -> NDArray:
    if not any(segment.recording.units):
        return np.full(len(segment.rows), np.nan)
    repaired = replace(segment.recording, signal=segment.rows.T, rpm=rpm)
    return segment.peaks * velocity_rms(repaired, per_channel=True)


def _has_lines(segment: Segment, duration: float, sampling_rate: float) -> bool:
    """Tell whether any line but hum stands out of the noise, as a turning machine has some."""
    frequency, error, score = np.concatenate([segment.tones.lines, segment.envelopes.lines], axis=1)
    is_line = (score > 6) & (frequency > 24 * segment.tones.step)  # lower down, drift has peaks
    if not is_mains(frequency[is_line], error[is_line], in_cable=True).all():
        return True
    # In heavy noise, only the lines of gears and blades at higher orders may be left.
    edges = band_edges(duration, sampling_rate)
    widths = np.diff(edges)
    kept = (edges[1:] > 400) & ~is_mains(edges[1:], widths, in_cable=True)
    density = segment.bands[:, kept] / widths[kept] + 1e-30
    ratio = np.maximum(1, density / median_filter(density, (1, 25)))
    n_bins = np.maximum(1, widths[kept] * duration)
    return bool(np.any(n_bins * (ratio - 1 - np.log(ratio)) > 25))  # the log likelihood ratio


def _outline(segment: Segment, rpm: float | None) -> NDArray:
    rate, channel = segment.recording.sampling_rate, segment.peaks.argmax()
    samples = segment.rows[channel, : int(rate * 600 / (rpm or 1200)) + 2]
    starts = np.arange(0, len(samples), -(-len(samples) // 300))
    extremes = [bound.reduceat(samples, starts) for bound in (np.minimum, np.maximum)]
    return np.column_stack([starts / rate, *(segment.peaks[channel] * np.array(extremes))])
