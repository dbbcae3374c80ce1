"""Classic statistical features."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from skxfer.signal.recordings._recording import Recording
from skxfer.signal.transformers._base import CommonRateTransformer, Samples
from skxfer.signal.transformers._spectrum import squared_amplitudes

_NAMES = (
    *("mean", "standard_deviation", "rms", "root_amplitude", "mean_absolute", "peak"),
    *("skewness", "kurtosis", "crest_factor", "clearance_factor", "shape_factor", "impulse_factor"),
    *("spectral_mean", "spectral_deviation", "frequency_centre", "rms_frequency"),
    *("frequency_deviation", "frequency_skewness", "frequency_kurtosis"),
)


class StatisticsTransformer(CommonRateTransformer):
    """Twelve time and seven frequency features of each window or recording.

    The MKJDA paper feeds its rivals that many without listing them. These are the usual ones in
    condition monitoring:

    - mean, standard deviation, RMS, root amplitude ``mean(√|x|)²``, mean absolute value and peak;
    - skewness and kurtosis;
    - the peak over the RMS (crest), over the root amplitude (clearance) and over the mean absolute
      value (impulse), and the RMS over the mean absolute value (shape);
    - the mean and standard deviation of the amplitude spectrum;
    - the centre, RMS, standard deviation, skewness and kurtosis of frequency, in cycles a sample,
      weighted by amplitude.

    A ratio is 0 where its denominator is. The units differ, so put a scaler next. The spectrum
    of a recording is averaged over segments of 1,024 samples, so that its length does not show.

    Attributes
    ----------
    n_channels_ : int
        Channels, whose columns stand side by side.
    n_features_in_ : int
        Samples a window. Not set for recordings.

    See Also
    --------
    SpectrumTransformer : Spectra, which transfer better.

    References
    ----------
    The MKJDA paper: Scientific Reports 13, 2023, doi:10.1038/s41598-023-31648-y.

    Examples
    --------
    >>> statistics = StatisticsTransformer()
    >>> values = statistics.fit_transform(np.sin(np.pi * np.arange(1024) / 4).reshape(1, -1))
    >>> named = dict(zip(statistics.get_feature_names_out(), values[0].round(3).tolist()))
    >>> named["crest_factor"], named["kurtosis"], named["frequency_centre"]
    (1.414, 1.5, 0.125)
    """

    def _learn(self, X: Samples, y: ArrayLike | None) -> None:
        self._learn_segment(X, None if isinstance(X, np.ndarray) else 1024)

    def _transform_block(self, X: NDArray, recordings: list[Recording]) -> NDArray:
        X = self._at_common_rate(X, recordings)
        X = X.reshape(-1, X.shape[-1]).astype(np.float64, copy=False)
        size = np.abs(X)
        mean, rms, deviation, *shape = _moments(X, np.full(X.shape[1], 1 / X.shape[1]))
        root, absolute, peak = np.sqrt(size).mean(axis=1) ** 2, size.mean(axis=1), size.max(axis=1)
        frequencies, power = squared_amplitudes(X, self._segment, window="boxcar", overlap=0)
        amplitude = np.sqrt(power)
        weights = _ratio(amplitude, amplitude.sum(axis=1, keepdims=True))
        return np.column_stack(
            [
                *(mean, deviation, rms, root, absolute, peak, *shape),
                *_ratio(np.array([peak, peak, rms, peak]), np.array([rms, root, *[absolute] * 2])),
                *(amplitude.mean(axis=1), amplitude.std(axis=1)),
                *_moments(frequencies[None], weights),
            ]
        )

    def _names(self) -> tuple[str, ...]:
        return _NAMES


def _moments(values: NDArray, weights: NDArray) -> list[NDArray]:
    """Return each row's weighted mean, RMS, standard deviation, skewness and kurtosis."""
    mean = np.einsum("...n,...n", weights, values)
    centred = values - mean[:, None]
    squares = centred * centred
    weighted = weights * squares
    variance = weighted.sum(axis=1)
    skewness = _ratio(np.einsum("rn,rn->r", weighted, centred), variance**1.5)
    kurtosis = _ratio(np.einsum("rn,rn->r", weighted, squares), variance**2)
    return [mean, np.sqrt(variance + mean**2), np.sqrt(variance), skewness, kurtosis]


def _ratio(top: NDArray, bottom: NDArray) -> NDArray:
    return top / np.where(bottom > 0, bottom, np.inf)
