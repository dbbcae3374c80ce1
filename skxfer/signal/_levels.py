"""Absolute levels: power in bands."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from scipy import fft

from skxfer.signal._recording import Recording

FRAME_STEP = 32.0  # Hz


def band_levels(
    spectrum: NDArray, peaks: NDArray, recording: Recording, *edges: NDArray
) -> list[NDArray]:
    """Return the level in dB between each two neighbours, for each series of edges in Hz.

    `spectrum` and `peaks` are from `padded_spectrum`. There is no taper, with which the level of a
    line would vary more from one recording to the next.
    """
    size = 2 * (spectrum.shape[1] - 1)
    totals = np.cumsum(spectrum.real**2 + spectrum.imag**2, axis=1, dtype=float)
    centres = recording.sampling_rate / size * (np.arange(totals.shape[1]) + 0.5)
    sums = (np.diff([np.interp(series, centres, row) for row in totals]) for series in edges)
    return [decibels(power * (2 / size / len(recording.signal)), peaks) for power in sums]


def decibels(power: NDArray, peaks: NDArray) -> NDArray:
    """Return the level of each channel's `power`, which is relative to its peak."""
    offset = 20 * np.log10(np.where(peaks > 0, peaks, 1e-150))
    levels = 10 * np.log10(power + 1e-16) + offset.reshape(-1, *[1] * (power.ndim - 1))
    return levels.astype(np.float32)


def frame_power(recording: Recording, peaks: NDArray) -> NDArray:
    """Return the power over `peaks` by channel, frame (64 at most) and `FRAME_STEP` bin."""
    rows = recording.channels
    length = max(2, round(recording.sampling_rate / FRAME_STEP))
    size = min(length, rows.shape[1])
    count = min(64, 2 * rows.shape[1] // size - 1)
    starts = np.linspace(0, rows.shape[1] - size, count).astype(int)
    frames = sliding_window_view(rows, size, axis=1)[:, starts]
    frames -= frames.mean(axis=2, keepdims=True)
    taper = np.sin(np.pi * (np.arange(size) + 0.5) / size) ** 2
    scale = np.sqrt(2 / length / (taper @ taper)) / (peaks + (peaks == 0))
    spectra = fft.rfft(np.float32(frames * np.outer(scale, taper)[:, None]), length)
    return spectra.real**2 + spectra.imag**2
