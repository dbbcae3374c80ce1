"""Noise, added at a given ratio."""

import math

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.utils import check_array, check_random_state

from skxfer._utils.validation import FLOATS


def add_noise(
    signal: ArrayLike, snr: float, *, random_state: int | np.random.RandomState | None = None
) -> NDArray:
    """Add white Gaussian noise at ``snr = 10 log₁₀(P_signal / P_noise)`` (MKJDA paper, Eq. 13).

    Parameters
    ----------
    signal : array-like of shape (n_samples,) or (n_windows, n_samples)
        Each row's power is its variance, so an offset does not count.
    snr : float
        In dB.
    random_state : int, RandomState instance or None, default=None
        Seeds the noise.

    Returns
    -------
    ndarray
        A noisy copy.

    Examples
    --------
    >>> tone = np.sin(np.arange(100_000))
    >>> round(float(np.var(add_noise(tone, 10, random_state=0) - tone) / np.var(tone)), 2)
    0.1
    """
    clean = check_array(signal, ensure_2d=False, dtype=FLOATS)
    if not math.isfinite(snr):
        raise ValueError(f"snr must be a finite number of dB; got {snr!r}.")
    noise = check_random_state(random_state).standard_normal(clean.shape).astype(clean.dtype)
    return clean + noise * clean.std(axis=-1, keepdims=True) * 10 ** (-snr / 20)
