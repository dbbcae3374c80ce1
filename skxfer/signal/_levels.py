"""Levels: the power between given frequencies."""

from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike, NDArray

from skxfer._validation import check_positive
from skxfer.signal._demodulation import padded_transform

# Recorders' own anti-alias filters colour the top fifth of their band, which betrays the rate.
USABLE = 0.4  # of the sampling rate
BANDWIDTH = 0.0025  # of its frequency, so that a band parts the sidebands of a hundred teeth


def band_levels(signal: ArrayLike, sampling_rate: float, edges: ArrayLike) -> NDArray:
    r"""Return the level of a signal in each band, in dB.

    The level is :math:`10 \log_{10}` of the mean square between two neighbouring edges, from the
    periodogram of the whole signal less its mean. There is no taper, so every instant has the same
    weight, and the bands add up to the variance (Parseval's theorem).

    Parameters
    ----------
    signal : array-like of shape (..., n_samples)
        One signal, or a batch of them.
    sampling_rate : float
        In Hz.
    edges : array-like of shape (n_bands + 1,)
        Rising frequencies in Hz.

    Returns
    -------
    ndarray of shape (..., n_bands)
        In dB over one unit of the signal, squared.

    References
    ----------
    R. B. Randall, Vibration-based Condition Monitoring, Wiley, 2011, on comparing spectra in
    bands of constant percentage width.

    Examples
    --------
    >>> tone = np.sqrt(200) * np.sin(2 * np.pi * 50 * np.arange(1000) / 1000)
    >>> round(float(band_levels(tone, 1000, [40, 60])[0]), 1)
    20.0
    """
    samples, limits = np.asarray(signal, float), np.asarray(edges, float)
    check_positive("sampling_rate", sampling_rate)
    if limits.ndim != 1 or len(limits) < 2 or not np.all(np.diff(limits) > 0):
        raise ValueError("edges must hold two or more rising frequencies.")
    if samples.ndim == 0 or samples.shape[-1] < 2 or not np.isfinite(samples).all():
        raise ValueError("signal must hold at least 2 finite numbers along its last axis.")
    rows = samples.reshape(-1, samples.shape[-1])
    rows = rows - rows.mean(axis=1, keepdims=True)
    peaks = np.abs(rows).max(axis=1)
    transform = padded_transform(rows / np.where(peaks > 0, peaks, 1)[:, None])
    power = band_power(transform, rows.shape[1], sampling_rate, limits)
    return decibels(power, peaks).reshape(*samples.shape[:-1], -1)


def band_power(transform: NDArray, n_samples: int, sampling_rate: float, edges: NDArray) -> NDArray:
    """Return the mean square between the `edges`, from a `padded_transform`."""
    size = 2 * (transform.shape[1] - 1)
    power = np.square(np.abs(transform))
    # Whole bins are summed between the edges, and the bin that an edge cuts is shared out.
    places = np.clip(edges * (size / sampling_rate) + 0.5, 0, power.shape[1] - 1)
    below = places.astype(int)
    whole = np.add.reduceat(power, below, axis=1)[:, :-1] * (below[1:] > below[:-1])
    cut = np.diff(power[:, below] * (places - below))
    return np.maximum(whole + cut, 0) * (2 / size / n_samples)


def rebin(power: NDArray, edges: NDArray, new_edges: NDArray) -> NDArray:
    """Share out the `power` between some edges among others, along the last axis of both."""
    totals = np.zeros((len(power), len(edges)))
    np.cumsum(power, axis=1, out=totals[:, 1:])
    return np.maximum(np.diff([np.interp(new_edges, edges, row) for row in totals]), 0)


def decibels(power: NDArray, peaks: NDArray) -> NDArray:
    """Return the level of each channel's `power`, which is relative to its peak."""
    offset = 20 * np.log10(np.where(peaks > 0, peaks, 1e-150))
    levels = 10 * np.log10(power + 1e-16) + offset.reshape(-1, *[1] * (power.ndim - 1))
    return levels.astype(np.float32)


def band_edges(duration: float, sampling_rate: float) -> NDArray:
    """Return edges that are as close as a duration resolves, and then `BANDWIDTH` apart."""
    return _edges(2.0 ** np.floor(-np.log2(duration)), USABLE * sampling_rate)


@lru_cache(maxsize=64)
def _edges(step: float, top: float) -> NDArray:
    n_even = round(1 / BANDWIDTH)
    n_proportional = max(0, int(np.log(top / (n_even * step)) / BANDWIDTH) + 1)
    edges = step * np.r_[np.arange(n_even), n_even * np.exp(BANDWIDTH * np.arange(n_proportional))]
    edges = np.r_[edges[edges < top], top]
    edges.flags.writeable = False
    return edges
