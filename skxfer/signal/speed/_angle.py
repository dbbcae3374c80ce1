"""Order tracking: following the shaft's speed, and resampling at even steps of its angle."""

import numpy as np
from numpy.typing import NDArray
from scipy import fft
from scipy.ndimage import gaussian_filter1d, uniform_filter1d
from scipy.special import softmax

from skxfer.signal.spectra._envelope import Baseband
from skxfer.signal.spectra._power import power_spectrum

OVERSAMPLING = 4  # at this multiple of the rate, straight lines join the samples well
FRAME = 640  # samples of a baseband: some eight revolutions
STEP = 0.004  # of the log-frequency axis
STEEPEST = 24  # steps from one frame to the next
LAGS = 4  # frames with which each is compared
STEADY = 0.008  # a change of speed that does not yet smear a line
_BINS = 5 * np.exp(STEP * np.arange(int(np.log((FRAME - 1) / 5) / STEP)))
_SIZE = fft.next_fast_len(len(_BINS) + LAGS * STEEPEST, real=True)


def at_even_angles(rows: NDArray, speed: NDArray, n_angles: int | None = None) -> NDArray:
    """Resample each row as if the shaft had turned steadily.

    `speed` is in any unit, at even steps of time from the first sample to the last. The result
    has `n_angles` samples, or as many as before, and holds no order that they could not carry.
    """
    n = rows.shape[-1]
    n_angles = n_angles or n
    # Where the shaft is slow, even angles are far apart in time. Enough of them to keep every
    # frequency are taken first, and the surplus orders are then removed.
    factor = 1 if n_angles == n else int(np.ceil(2 * n / n_angles))
    turned = np.concatenate([[0], np.cumsum(speed)])
    angles = np.arange(factor * n_angles) * (turned[-1] / (factor * n_angles))
    places = np.interp(angles, turned, np.linspace(0, OVERSAMPLING * n, len(turned)))
    size = fft.next_fast_len(n, real=True)
    below = np.minimum(places.astype(int), OVERSAMPLING * size - 2)
    share = (places - below).astype(rows.dtype)
    resampled = np.empty((rows.size // n, n_angles), rows.dtype)
    for row, out in zip(rows.reshape(-1, n), resampled, strict=True):
        mean = row.mean()
        fine = fft.irfft(fft.rfft(row - mean, size), OVERSAMPLING * size) * OVERSAMPLING
        even = fine[below] * (1 - share) + fine[below + 1] * share
        out[:] = mean + (fft.irfft(fft.rfft(even), n_angles) / factor if factor > 1 else even)
    return resampled.reshape(*rows.shape[:-1], n_angles)


def speed_profiles(baseband: Baseband) -> list[NDArray | None]:
    """Return each segment's speed over its mean at each sample, or None where it is steady.

    A change of speed shifts a spectrum along a log-frequency axis. Correlating each frame with
    the next few gives the slope. What is left after resampling is measured against the mean frame.
    """
    if baseband.tones.shape[-1] < 3 * FRAME // 2:
        return [None] * len(baseband.tones)
    rows = np.stack([baseband.tones, baseband.envelopes.mean(axis=2)], axis=1)
    # Most segments are steady, and half of their frames are enough to show that.
    logs, agreement = _shifts_from_mean(_log_spectrogram(rows, overlap=0))
    is_steady = (agreement > 0.5) & (np.ptp(logs, axis=1) < STEADY)
    return [None if steady else _profile(row) for row, steady in zip(rows, is_steady, strict=True)]


def _profile(rows: NDArray) -> NDArray | None:
    frames = _log_spectrogram(rows)
    logs = _summed_slopes(frames)
    if np.ptp(logs) < STEADY:
        logs, _ = _shifts_from_mean(frames)
    if np.ptp(logs) < STEADY:
        return None
    n, centres = rows.shape[-1], FRAME / 2 * np.arange(1, len(frames) + 1)
    profile = _interpolate(logs, centres, n)
    for _ in range(2):
        logs, _ = _shifts_from_mean(_log_spectrogram(at_even_angles(rows, profile)))
        times = np.interp(centres, np.cumsum(profile), np.arange(n))
        profile = profile * _interpolate(logs, times, n)
        profile /= profile.mean()
    return profile


def _log_spectrogram(rows: NDArray, overlap: float = 0.5) -> NDArray:
    """Return the Fourier transform of each frame's lines along log frequency.

    `rows` has the shape (..., 2, n_channels, n_samples), and holds the tones and the envelopes.
    """
    _, power = power_spectrum(
        rows, segment_length=FRAME, overlap=overlap, n_fft=2 * FRAME, window="cosine", average=None
    )
    power += np.float32(1e-20)
    power /= np.exp(uniform_filter1d(np.log(power).mean(axis=-2, keepdims=True), 41))
    lines = np.log(1 + power.mean(axis=-3) / 3).sum(axis=-3)
    lines -= uniform_filter1d(lines, 21)
    below = _BINS.astype(int)
    warped = lines.take(below, -1) + np.diff(lines).take(below, -1) * np.float32(_BINS - below)
    return fft.rfft(warped, _SIZE)


def _summed_slopes(frames: NDArray) -> NDArray:
    """Return each frame's log speed, from its shifts against the next few frames."""
    slopes = np.arange(-LAGS * STEEPEST, LAGS * STEEPEST + 1) / LAGS
    votes = np.zeros((len(frames) - 1, len(slopes)))
    for lag in range(1, min(LAGS + 1, len(frames))):
        shifts = _correlation(frames[lag:], frames[:-lag])
        below, share = np.floor(lag * slopes).astype(int), lag * slopes % 1
        between = shifts[:, below] * (1 - share) + shifts[:, below + 1] * share
        votes[(lag - 1) // 2 :][: len(shifts)] += between
    return STEP * np.r_[0, np.cumsum(slopes[gaussian_filter1d(votes, 2.5, axis=0).argmax(axis=1)])]


def _shifts_from_mean(frames: NDArray) -> tuple[NDArray, NDArray]:
    """Return each frame's log speed against all the others, and the share that need no shift."""
    offsets = np.arange(-6, 7)
    shifts = _correlation(frames, frames.sum(axis=-2, keepdims=True) - frames)
    votes = shifts[..., offsets]
    agrees = votes[..., np.abs(offsets) < 2].max(axis=-1) == shifts.max(axis=-1)
    weights = softmax(30 * votes / (np.abs(votes).max((-2, -1), keepdims=True) + 1e-20), axis=-1)
    return STEP * gaussian_filter1d(weights @ offsets, 1, mode="nearest"), agrees.mean(axis=-1)


def _correlation(frames: NDArray, others: NDArray) -> NDArray:
    return fft.irfft(frames * others.conj(), _SIZE)


def _interpolate(logs: NDArray, places: NDArray, n: int) -> NDArray:
    """Interpolate a log speed to `n` samples, continue it to both ends, and set its mean to one."""
    k = min(2, len(logs) - 1)
    first = logs[0] - places[0] * (logs[k] - logs[0]) / (places[k] - places[0])
    last = logs[-1] + (n - places[-1]) * (logs[-1] - logs[-1 - k]) / (places[-1] - places[-1 - k])
    profile = np.exp(np.interp(np.arange(n), np.r_[0, places, n], np.r_[first, logs, last]))
    return profile / profile.mean()
