"""Resampling from even steps of time to even steps of the shaft's angle."""

import numpy as np
from numpy.typing import NDArray
from scipy import fft

OVERSAMPLING = 4  # at this multiple of the rate, straight lines join the samples well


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
