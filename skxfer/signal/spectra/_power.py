"""The power spectrum, by Welch's method."""

from functools import lru_cache
from typing import Literal

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike, NDArray
from scipy import fft

from skxfer._utils.arrays import CACHE_SIZED, row_blocks
from skxfer._utils.validation import (
    FLOATS,
    check_count,
    check_option,
    check_overlap,
    check_positive,
)


def power_spectrum(
    signal: ArrayLike,
    sampling_rate: float = 1.0,
    *,
    segment_length: int = 256,
    overlap: float = 0.5,
    n_fft: int | None = None,
    window: Literal["hann", "cosine", "boxcar"] = "hann",
    scaling: Literal["density", "spectrum"] = "density",
    average: Literal["mean"] | None = "mean",
) -> tuple[NDArray, NDArray]:
    r"""Estimate the one-sided power spectrum along the last axis, by Welch's method.

    Each segment :math:`x` loses its mean and is multiplied by the window :math:`w`. Its density is

    .. math:: P(f) = \frac{2}{f_s \sum w_n^2} \left|\sum w_n x_n e^{-2 \pi i f n / f_s}\right|^2

    without the factor 2 at 0 Hz and at half the sampling rate. The values are those of
    ``scipy.signal.welch``. This is several times as fast on batches, and the working memory of a
    mean does not grow with the signal.

    Parameters
    ----------
    signal : array-like of shape (..., n_samples)
        One signal, or a batch of them. NaN in a segment gives NaN in the result.
    sampling_rate : float, default=1.0
        In Hz.
    segment_length : int, default=256
        Samples a segment. A shorter signal is one segment.
    overlap : float, default=0.5
        Share of a segment that the next one repeats, below 1.
    n_fft : int, default=None
        Pad each segment with zeros to this length, for more closely spaced frequencies.
    window : {"hann", "cosine", "boxcar"}, default="hann"
        ``"cosine"`` resolves lines more finely but leaks more, and ``"boxcar"`` is no taper.
    scaling : {"density", "spectrum"}, default="density"
        With ``"density"``, the integral over frequency is the variance. With ``"spectrum"``, the
        peak of a sine is its mean square.
    average : {"mean"} or None, default="mean"
        None keeps the spectrum of every segment.

    Returns
    -------
    frequencies : ndarray of shape (n_frequencies,)
        In Hz, from 0.
    power : ndarray of shape (..., n_frequencies) or (..., n_segments, n_frequencies)
        The second shape if `average` is None. It is float32 if `signal` is.

    References
    ----------
    P. Welch, IEEE Transactions on Audio and Electroacoustics 15(2), 1967.

    Examples
    --------
    >>> tone = 2 * np.sin(2 * np.pi * 125 * np.arange(4000) / 1000)
    >>> frequencies, power = power_spectrum(tone, 1000, scaling="spectrum")
    >>> float(frequencies[power.argmax()]), round(float(power.max()), 6)
    (125.0, 2.0)
    """
    samples = check_signal(signal)
    check_positive("sampling_rate", sampling_rate)
    check_count("segment_length", segment_length, least=2)
    check_overlap(overlap)
    check_option("window", window, ("hann", "cosine", "boxcar"))
    check_option("scaling", scaling, ("density", "spectrum"))
    if average is not None:
        check_option("average", average, ("mean",))
    length = min(segment_length, samples.shape[-1])
    n_fft = length if n_fft is None else n_fft
    check_count("n_fft", n_fft, least=length)

    dtype = samples.dtype if samples.dtype in FLOATS else np.dtype(float)
    segments = sliding_window_view(samples.reshape(-1, samples.shape[-1]), length, axis=1)
    segments = segments[:, :: length - int(overlap * length)]
    n_rows, n_segments, _ = segments.shape
    taper = _taper(window, length, dtype)
    # This scale goes into the taper, where it costs no pass over the spectra.
    scale = taper @ taper * sampling_rate if scaling == "density" else taper.sum() ** 2
    taper = taper * float(np.sqrt(2 / scale / (n_segments if average else 1)))
    power = np.zeros((n_rows, *(() if average else (n_segments,)), n_fft // 2 + 1), dtype)
    for rows in row_blocks(n_rows, n_segments * n_fft, CACHE_SIZED):
        for times in row_blocks(n_segments, n_fft, CACHE_SIZED):
            block = segments[rows, times].astype(dtype, order="C")
            block -= np.einsum("rsn->rs", block)[..., None] / length
            spectra = fft.rfft(np.multiply(block, taper, out=block), n_fft)
            if average:
                squares = np.einsum("rsf,rsf->rf", spectra.view(dtype), spectra.view(dtype))
                power[rows] += squares[:, ::2] + squares[:, 1::2]
            else:
                np.square(np.abs(spectra), out=power[rows, times])
    power[..., 0] /= 2
    if n_fft % 2 == 0:
        power[..., -1] /= 2
    frequencies = fft.rfftfreq(n_fft, 1 / sampling_rate)
    return frequencies, power.reshape(samples.shape[:-1] + power.shape[1:])


def check_signal(signal: ArrayLike) -> NDArray:
    """Return a signal or a batch of them as an array, and refuse anything else."""
    samples = np.asarray(signal)
    if samples.dtype.kind not in "fiu" or samples.ndim == 0 or samples.shape[-1] < 2:
        raise ValueError(
            "signal must hold at least 2 real numbers along its last axis; "
            f"got shape {samples.shape} and dtype {samples.dtype}."
        )
    return samples


def quantile(values: NDArray, share: float) -> NDArray:
    """Return a quantile along the last axis, or 0 of nothing. On short rows a sort is quickest."""
    if not values.shape[-1]:
        return values.sum(axis=-1)
    return np.sort(values)[..., int(values.shape[-1] * share)]


def padded_transform(rows: NDArray) -> NDArray[np.complex64]:
    """Return the Fourier transform of each row, padded to a fast and even length."""
    size = 2 * fft.next_fast_len((rows.shape[1] + 1) // 2, real=True)
    return fft.rfft(rows.astype(np.float32, copy=False), size)


def scaled_transform(rows: NDArray) -> tuple[NDArray, NDArray]:
    """Return the `padded_transform` of each row less its mean and over its peak, and the peaks."""
    centred = rows - rows.mean(axis=1, keepdims=True)
    peaks = np.abs(centred).max(axis=1)
    if not np.isfinite(peaks).all():
        raise ValueError("signal has NaN or infinite values.")
    return padded_transform(centred / np.where(peaks > 0, peaks, 1)[:, None]), peaks


@lru_cache(maxsize=16)
def _taper(window: str, length: int, dtype: np.dtype) -> NDArray:
    if window == "boxcar":
        return np.ones(length, dtype)
    if window == "cosine":
        return np.sin(np.pi * (np.arange(length) + 0.5) / length).astype(dtype)
    return (np.sin(np.pi * np.arange(length) / length) ** 2).astype(dtype)
