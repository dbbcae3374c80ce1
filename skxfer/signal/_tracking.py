"""The speed profile: how the shaft's speed changes within a segment."""

import numpy as np
from numpy.typing import NDArray
from scipy import fft
from scipy.ndimage import gaussian_filter1d, uniform_filter1d
from scipy.special import softmax

from skxfer.signal._angle import at_even_angles
from skxfer.signal._demodulation import Baseband
from skxfer.signal._spectrum import power_spectrum

FRAME = 640  # samples of a baseband: some eight revolutions
STEP = 0.004  # of the log-frequency axis
STEEPEST = 24  # steps from one frame to the next
LAGS = 4  # frames with which each is compared
STEADY = 0.008  # a change of speed that does not yet smear a line
_BINS = 5 * np.exp(STEP * np.arange(int(np.log((FRAME - 1) / 5) / STEP)))
_SIZE = fft.next_fast_len(len(_BINS) + LAGS * STEEPEST, real=True)


def speed_profile(baseband: Baseband) -> NDArray | None:
    """Return the speed over its mean at each sample of the baseband, or None if it is steady.

    A change of speed shifts a spectrum along a log-frequency axis. Correlating each frame with
    the next few gives the slope. What is left after resampling is measured against the mean frame.
    """
    n = baseband.tones.shape[1]
    if n < 3 * FRAME // 2:
        return None
    rows = np.stack([baseband.tones, baseband.envelopes.mean(axis=1)])
    frames, centres = _log_spectrogram(rows)
    logs, agreement = _shifts_from_mean(frames)
    if agreement < 0.8 or np.ptp(logs) >= STEADY:
        summed = _summed_slopes(frames)
        logs = summed if np.ptp(summed) >= STEADY else logs
    if np.ptp(logs) < STEADY:
        return None
    profile = _interpolate(logs, centres, n)
    for _ in range(2):
        frames, centres = _log_spectrogram(at_even_angles(rows, profile))
        centres = np.interp(centres, np.cumsum(profile), np.arange(n))
        profile = profile * _interpolate(_shifts_from_mean(frames)[0], centres, n)
        profile /= profile.mean()
    return profile


def _log_spectrogram(rows: NDArray) -> tuple[NDArray, NDArray]:
    """Return the transform of each frame's lines along log frequency, and the frames' centres.

    `rows` holds the tones and the envelopes, each with a row for each channel.
    """
    _, power = power_spectrum(
        rows, segment_length=FRAME, n_fft=2 * FRAME, window="cosine", average=None
    )
    logs = np.log(power + np.float32(1e-20))
    floor = uniform_filter1d(logs.mean(axis=2, keepdims=True), 41)
    lines = np.log(1 + np.exp(logs - floor).mean(axis=1) / 3).sum(axis=0)
    lines -= uniform_filter1d(lines, 21)
    below = _BINS.astype(int)
    warped = lines[:, below] + np.diff(lines)[:, below] * np.float32(_BINS - below)
    return fft.rfft(warped, _SIZE), FRAME / 2 * np.arange(1, len(lines) + 1)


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


def _shifts_from_mean(frames: NDArray) -> tuple[NDArray, float]:
    """Return each frame's log speed against all the others, and the share that need no shift."""
    offsets = np.arange(-6, 7)
    shifts = _correlation(frames, frames.sum(axis=0) - frames)
    votes = shifts[:, offsets]
    agreement = float(np.mean(votes[:, np.abs(offsets) < 2].max(axis=1) == shifts.max(axis=1)))
    weights = softmax(30 * votes / (np.abs(votes).max() + 1e-20), axis=1)
    return STEP * gaussian_filter1d(weights @ offsets, 1, mode="nearest"), agreement


def _correlation(frames: NDArray, others: NDArray) -> NDArray:
    return fft.irfft(frames * others.conj(), _SIZE)


def _interpolate(logs: NDArray, places: NDArray, n: int) -> NDArray:
    """Interpolate a log speed to `n` samples, continue it to both ends, and set its mean to one."""
    k = min(2, len(logs) - 1)
    first = logs[0] - places[0] * (logs[k] - logs[0]) / (places[k] - places[0])
    last = logs[-1] + (n - places[-1]) * (logs[-1] - logs[-1 - k]) / (places[-1] - places[-1 - k])
    profile = np.exp(np.interp(np.arange(n), np.r_[0, places, n], np.r_[first, logs, last]))
    return profile / profile.mean()
