"""All that a diagnosis needs of a recording, from one transform of each stretch."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import median_filter

from skxfer.signal._inspection import Evidence, read
from skxfer.signal._levels import (
    FRAME_STEP,
    band_levels,
    decibels,
    frame_power,
)
from skxfer.signal._recording import Recording
from skxfer.signal._stretch import Stretch, Survey, stretches
from skxfer.signal._velocity import IN_MILLIMETRES, velocity_rms

# Recorders' own anti-alias filters colour the top fifth of their band, which betrays the rate.
USABLE = 0.4  # of the sampling rate
FINE_STEP, FINE_TOP = 4.0, 6000.0  # Hz
_PROPORTIONAL = 0.2 * 1.01 ** np.arange(1400)
_OCTAVES = np.r_[16, 94, 375 * 2.0 ** np.arange(10)]
MIN_SAMPLES = 32
WAVEFORM_POINTS = 300


@dataclass(frozen=True, eq=False)
class Measurement:
    """The spectra and levels of one stretch of a recording. It keeps no samples.

    Levels are in dB of the mean square, in mm/s or mm/s² if the recording has a unit.

    Attributes
    ----------
    start, duration : float
        In seconds.
    readings : tuple of Evidence
        The envelope spectrum at each likely speed, the likeliest first.
    envelope : ndarray of shape (n_bins,)
        At the readings' ``frequencies``: the mean over all bands of its power over their noise.
    edges : ndarray of shape (n_bands + 1,)
        In Hz, 1% apart, from 0.2 Hz to 0.4 of the sampling rate.
    spectrum : ndarray of shape (n_channels, n_bands)
        The level between them.
    fine : ndarray of shape (n_channels, n_fine)
        The level in bands 4 Hz wide, from 0 Hz to 6 kHz at most.
    coarse : ndarray of shape (n_channels, n_glimpses, n_coarse)
        The level at 32 Hz, 64 Hz and so on to 6 kHz at most, at up to eight times.
    octaves : ndarray of shape (n_octaves + 1,)
        Edges of the wide bands, in Hz.
    typical : ndarray of shape (n_channels, n_octaves)
        The level in each during the median 1/32 s, which a few knocks do not raise.
    velocity_rms : float or None
        As from :func:`velocity_rms`. None without a unit.
    is_alive : ndarray of shape (n_channels,)
        False for a channel that is constant for most of the time.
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
    readings: tuple[Evidence, ...]
    envelope: NDArray = field(repr=False)
    edges: NDArray = field(repr=False)
    spectrum: NDArray = field(repr=False)
    fine: NDArray = field(repr=False)
    coarse: NDArray = field(repr=False)
    octaves: NDArray = field(repr=False)
    typical: NDArray = field(repr=False)
    velocity_rms: float | None
    is_alive: NDArray[np.bool_]
    is_turning: bool
    flatness: float
    waveform: NDArray = field(repr=False)


def measure(recording: Recording) -> list[Measurement]:
    """Measure a recording's speed, impacts, spectra and levels.

    Parameters
    ----------
    recording : Recording
        Of 32 samples or more. A long one is cut into stretches of 128 to 256 revolutions, so that
        a fault that starts late has one to itself, and memory does not grow with the length.

    Returns
    -------
    list of Measurement
        One a stretch.

    Examples
    --------
    >>> from skxfer.datasets import simulate_domain
    >>> [m.readings[0].part for m in measure(simulate_domain(["inner"], duration=9)[0])]
    ['inner', 'inner']
    """
    if len(recording.signal) < MIN_SAMPLES:
        raise ValueError(
            f"{recording.name or 'A recording'} is too short: it has {len(recording.signal)} "
            f"samples, and a spectrum needs {MIN_SAMPLES}."
        )
    return [_measure(part, first / part.sampling_rate) for first, part in stretches(recording)]


def _measure(recording: Recording, start: float) -> Measurement:
    stretch, top = Stretch(recording), USABLE * recording.sampling_rate
    survey = stretch.survey()
    readings = read(survey, recording)
    transform, unit = (stretch.spectrum, stretch.peaks), recording.units[0]
    edges = _PROPORTIONAL[: max(2, np.searchsorted(_PROPORTIONAL, top))]
    steps = FINE_STEP * np.arange(int(min(top, FINE_TOP) / FINE_STEP) + 1)
    spectrum, fine = band_levels(*transform, recording, edges, steps)
    octaves = np.r_[_OCTAVES[top / 1.2 > _OCTAVES], top]
    frames = frame_power(recording, stretch.peaks)
    in_octaves = np.diff(
        frames.cumsum(axis=2, dtype=float)[:, :, (octaves / FRAME_STEP).astype(int)]
    )
    gain = np.float32(20 * np.log10(IN_MILLIMETRES[unit][0]) if unit else 0)
    return Measurement(
        start=start,
        duration=recording.duration,
        readings=readings,
        envelope=_mean_envelope(survey.envelopes.power),
        edges=edges,
        spectrum=spectrum + gain,
        fine=fine + gain,
        octaves=octaves,
        coarse=decibels(
            _glimpses(frames[:, :, 1 : int(min(top, FINE_TOP) / FRAME_STEP)]), stretch.peaks
        )
        + gain,
        typical=decibels(np.median(in_octaves, axis=1), stretch.peaks) + gain,
        velocity_rms=velocity_rms(recording) if unit else None,
        is_alive=_is_alive(recording.channels),
        is_turning=_has_lines(survey, fine, recording.duration),
        flatness=_flatness(frames[stretch.peaks > 0, :, 1 : int(top / FRAME_STEP)]),
        waveform=_outline(recording, int(stretch.peaks.argmax()), readings[0].rpm),
    )


def _mean_envelope(power: NDArray) -> NDArray:
    # Below the median, which a strong fault's harmonics and sidebands would lift
    some = np.sort(power[:, : 1 + 2 * power.shape[1] // 3 : 2])
    return np.mean(power / some[:, [some.shape[1] * 35 // 100]], axis=0)


def _glimpses(frames: NDArray) -> NDArray:
    """Average runs of about eight frames."""
    starts = np.linspace(0, frames.shape[1], max(1, frames.shape[1] // 8) + 1).astype(int)
    return np.add.reduceat(frames, starts[:-1], axis=1) / np.diff(starts)[:, None]


def _flatness(frames: NDArray) -> float:
    if not frames.size:
        return 0.0
    power = np.sort(frames.mean(axis=1))
    return float(np.min(power[:, power.shape[1] // 4] / (power.mean(axis=1) + 1e-20)))


def _is_alive(channels: NDArray) -> NDArray[np.bool_]:
    samples = channels[:, :: max(1, channels.shape[1] // 1024)]
    pieces = samples[:, : samples.shape[1] // 8 * 8].reshape(len(channels), 8, -1)
    return np.sum(pieces.max(axis=2) > pieces.min(axis=2), axis=1) > 4


def _has_lines(survey: Survey, fine: NDArray, duration: float) -> bool:
    lowest = 24 * survey.envelopes.step  # below it, drift has peaks of its own
    for lines in (survey.tones, survey.impacts):
        is_hum = lines.is_mains | _is_odd_mains(lines.frequency, 2 * lines.error)
        if np.any((lines.surprise > 20) & ~is_hum & (lines.frequency > lowest)):
            return True
    frequencies = FINE_STEP * (np.arange(fine.shape[1]) + 0.5)
    kept = (frequencies > 400) & ~_is_odd_mains(frequencies, 1.5 * FINE_STEP)
    above_hum = fine[:, kept]
    ratio = 10 ** (np.max(above_hum - median_filter(above_hum, (1, 25)), initial=0) / 10)
    return bool(max(1, FINE_STEP * duration) * (ratio - 1 - np.log(ratio)) > 40)


def _is_odd_mains(frequencies: NDArray, reach: NDArray | float) -> NDArray[np.bool_]:
    return (np.abs(frequencies % 100 - 50) < reach) | (np.abs(frequencies % 120 - 60) < reach)


def _outline(recording: Recording, channel: int, rpm: float | None) -> NDArray:
    samples = recording.channels[channel, : int(recording.sampling_rate * 600 / (rpm or 1200)) + 2]
    step = -(-len(samples) // WAVEFORM_POINTS)
    starts = np.arange(0, len(samples), step)
    lowest, highest = np.minimum.reduceat(samples, starts), np.maximum.reduceat(samples, starts)
    return np.column_stack([starts / recording.sampling_rate, lowest, highest])
