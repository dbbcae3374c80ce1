"""Levels: the power between given frequencies."""

from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike, NDArray

from skxfer._utils.validation import check_positive
from skxfer.signal.spectra._power import check_signal, scaled_transform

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
    samples, limits = check_signal(signal), np.asarray(edges, float)
    check_positive("sampling_rate", sampling_rate)
    if limits.ndim != 1 or len(limits) < 2 or not np.all(np.diff(limits) > 0):
        raise ValueError("edges must hold two or more rising frequencies.")
    transform, peaks = scaled_transform(samples.reshape(-1, samples.shape[-1]))
    power = band_power(transform, samples.shape[-1], sampling_rate, limits)
    return decibels(power, gain(peaks)).reshape(*samples.shape[:-1], -1)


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


def gain(amplitudes: NDArray) -> NDArray:
    """Return amplitudes in dB, and a finite value for zero."""
    return 20 * np.log10(np.where(amplitudes > 0, amplitudes.astype(float), 1e-150))


def decibels(power: NDArray, gains: NDArray) -> NDArray[np.float32]:
    """Return the level of a `power`, plus the `gains` in dB that belong to its leading axes."""
    levels = np.float32(10 / np.log(10)) * np.log(power.astype(np.float32) + np.float32(1e-16))
    return levels + np.float32(gains).reshape(gains.shape + (1,) * (power.ndim - gains.ndim))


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
