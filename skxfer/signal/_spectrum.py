"""Spectra of windows."""

from functools import lru_cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike, NDArray
from scipy import fft
from scipy.ndimage import uniform_filter1d

from skxfer._validation import check_count, check_option, check_positive
from skxfer.signal._base import WindowTransformer

# 50 dB below the mean power, so that an emptied band cannot dominate distances between logs.
LOG_FLOOR = 1e-5


@lru_cache(maxsize=16)
def _taper(length: int, dtype: np.dtype) -> NDArray:
    """Hann window, scaled so that a sine's bin holds its amplitude."""
    hann = np.sin(np.pi * np.arange(length) / length) ** 2
    return (hann * 2 / hann.sum()).astype(dtype)


def welch_power(rows: NDArray, segment: int, hop: int, n_fft: int | None = None) -> NDArray:
    """Squared amplitude of each row from 0 Hz up, averaged over Hann segments.

    An offset is removed, unless the segments are padded to `n_fft`.
    """
    spectra = _segment_spectra(rows, segment, hop, n_fft)
    if spectra.shape[1] == 1:
        return np.abs(spectra[:, 0]) ** 2
    parts = spectra.view(rows.dtype)
    squares = np.einsum("rsb,rsb->rb", parts, parts)
    return (squares[:, ::2] + squares[:, 1::2]) / spectra.shape[1]


def _segment_spectra(rows: NDArray, segment: int, hop: int, n_fft: int | None = None) -> NDArray:
    frames = rows[:, None]
    if segment < rows.shape[1]:
        frames = sliding_window_view(rows, segment, axis=1)[:, ::hop]
    spectra = fft.rfft(frames * _taper(segment, rows.dtype), n_fft)
    if n_fft is None:
        spectra[:, :, 1] += spectra[:, :, 0] / 2  # all that an offset leaks through this taper
    return spectra


def smooth_level(logs: NDArray) -> NDArray:
    """Smooth log spectra over about a thirtieth of the band: resonances stay, and lines go."""
    width = max(5, logs.shape[1] // 13 | 1)
    return uniform_filter1d(uniform_filter1d(logs, width, axis=1), width, axis=1)


class SpectrumTransformer(WindowTransformer):
    """Spectrum of each window, averaged over half-overlapping Hann segments.

    The default is the log power minus its mean over frequency: the shape of the machine's
    resonances, free of gain, offset and units, and too coarse for lines that move with speed.

    Parameters
    ----------
    scale : {"log", "amplitude", "power", "lines"}, default="log"
        A sine of amplitude ``a`` gives ``a`` as amplitude and ``a**2`` as power. ``"log"`` is
        ``log(power + 1e-5 * mean(power))``, centred in each row. ``"lines"`` is that
        less its smoothed self: with long segments, the tones that a change of sensor leaves.
    segment_length : int or None, default=256
        Samples a segment, at most the window. None takes the whole window, with no averaging.
    sampling_rate : float, default=None
        In Hz. Only names the frequencies, which are otherwise in cycles a sample.

    Attributes
    ----------
    frequencies_ : ndarray of shape (n_features_out,)
        Frequency of each output column. 0 Hz is left out.
    n_features_in_ : int
        Samples a window.

    Examples
    --------
    >>> X = 3 * np.sin(2 * np.pi * 1500 * np.arange(1024) / 12_000).reshape(1, -1)
    >>> spectrum = SpectrumTransformer("amplitude", sampling_rate=12_000)
    >>> amplitudes = spectrum.fit_transform(X)[0]
    >>> spectrum.get_feature_names_out()[amplitudes.argmax()], float(amplitudes.max().round(3))
    ('amplitude_1500Hz', 3.0)
    """

    def __init__(
        self,
        scale: str = "log",
        *,
        segment_length: int | None = 256,
        sampling_rate: float | None = None,
    ) -> None:
        self.scale = scale
        self.segment_length = segment_length
        self.sampling_rate = sampling_rate

    def _learn(self, X: NDArray, y: ArrayLike | None) -> None:
        check_option("scale", self.scale, ("log", "amplitude", "power", "lines"))
        if self.segment_length is not None:
            check_count("segment_length", self.segment_length, least=2)
        if self.sampling_rate is not None:
            check_positive("sampling_rate", self.sampling_rate)
        self._segment = min(self.segment_length or X.shape[1], X.shape[1])
        self.frequencies_ = fft.rfftfreq(self._segment, 1 / (self.sampling_rate or 1))[1:]

    def _transform_block(self, X: NDArray) -> NDArray:
        if self.scale == "amplitude" and self._segment == X.shape[1]:
            return np.abs(_segment_spectra(X, self._segment, 1)[:, 0, 1:])
        power = welch_power(X, self._segment, self._segment // 2)[:, 1:]
        if self.scale == "power":
            return power
        if self.scale == "amplitude":
            return np.sqrt(power)
        level = power.mean(axis=1, keepdims=True)
        logs = np.log(power / np.where(level > 0, level, 1) + LOG_FLOOR)
        if self.scale == "lines":
            return logs - smooth_level(logs)
        return logs - logs.mean(axis=1, keepdims=True)

    def _names(self, names_in: NDArray) -> list[str]:
        unit = "Hz" if self.sampling_rate else ""
        return [f"{self.scale}_{frequency:.8g}{unit}" for frequency in self.frequencies_]
