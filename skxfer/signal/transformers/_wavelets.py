"""Denoising with wavelets."""

import math

import numpy as np
from numpy.typing import ArrayLike, NDArray

from skxfer._utils.errors import require
from skxfer._utils.validation import check_count
from skxfer.signal.recordings._recording import Recording
from skxfer.signal.transformers._base import Samples, SignalFilter


class WaveletDenoiser(SignalFilter):
    """Zero the small wavelet coefficients of each signal, as the MKJDA paper's rival filter does.

    The threshold is the minimax one, ``σ (0.3936 + 0.1829 log₂ n)`` for ``n`` samples, with the
    noise level σ from the median size of the finest coefficients. It needs the ``wavelets`` extra.

    Parameters
    ----------
    wavelet : str, default="coif3"
        A discrete wavelet of PyWavelets.
    level : int, default=4
        Levels of decomposition, or as many as the signal allows.

    Attributes
    ----------
    n_features_in_ : int
        Samples a window. Not set for recordings.

    See Also
    --------
    StatisticalFilter : Removes whole frequency bands, chosen from labels.

    References
    ----------
    D. Donoho and I. Johnstone, Biometrika 81(3), 1994.

    Examples
    --------
    >>> from skxfer.signal import add_noise
    >>> tone = np.sin(np.arange(2048) / 50).reshape(1, -1)
    >>> noisy = add_noise(tone, 0, random_state=0)
    >>> bool(np.std(WaveletDenoiser().fit_transform(noisy) - tone) < np.std(noisy - tone) / 1.5)
    True
    """

    def __init__(self, wavelet: str = "coif3", *, level: int = 4) -> None:
        self.wavelet = wavelet
        self.level = level

    def _learn(self, X: Samples, y: ArrayLike | None) -> None:
        check_count("level", self.level)
        require("pywt", "wavelets").dwt_max_level(1, self.wavelet)  # refuses an unknown wavelet

    def _transform_block(self, X: NDArray, recordings: list[Recording]) -> NDArray:
        pywt, length = require("pywt", "wavelets"), X.shape[-1]
        level = min(self.level, pywt.dwt_max_level(length, self.wavelet))
        if not level:
            return X
        coarse, *details = pywt.wavedec(X, self.wavelet, level=level)
        noise = np.median(np.abs(details[-1]), axis=-1, keepdims=True) / 0.6745
        threshold = noise * (0.3936 + 0.1829 * math.log2(length))
        kept = [detail * (np.abs(detail) > threshold) for detail in details]
        return pywt.waverec([coarse, *kept], self.wavelet)[..., :length]
