"""The statistical filter: keep the frequency bands that tell conditions apart."""

from collections.abc import Hashable
from itertools import combinations
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import fft
from sklearn.utils import Tags
from sklearn.utils.validation import check_array, check_consistent_length, column_or_1d

from skxfer._utils.arrays import CACHE_SIZED, row_blocks
from skxfer._utils.validation import check_count, check_option, check_share
from skxfer.domains import UNLABELED, encode_labels, label_vector, target_mask
from skxfer.signal.recordings._alignment import CommonRate
from skxfer.signal.recordings._recording import (
    Recording,
    check_duration,
    map_recordings,
    stacked_blocks,
)
from skxfer.signal.transformers._base import SignalFilter, Signals


def statistical_filter(
    signal: ArrayLike, reference: ArrayLike, *, n_bands: int = 32, threshold: float = 0.25
) -> NDArray:
    """Keep the bands in which one signal differs from a healthy reference.

    This is the MKJDA paper's form, for looking at one signal. Before a classifier use
    :class:`StatisticalFilter`: a mask of its own would be a fingerprint of each recording.

    Parameters
    ----------
    signal, reference : array-like of shape (n_samples,)
        At one sampling rate and in one unit. Their lengths may differ.
    n_bands, threshold
        As in :class:`StatisticalFilter`.

    Returns
    -------
    ndarray of shape (n_samples,)
        The filtered signal; zero if it differs in no band.

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> tone = np.sin(np.arange(8192) + np.cumsum(rng.normal(0, 0.2, 8192)))
    >>> filtered = statistical_filter(tone + rng.normal(size=8192), rng.normal(size=8192))
    >>> bool(np.std(filtered - tone) < 0.5)
    True
    """
    _check_settings(n_bands, threshold)
    rows, healthy = (
        check_array(column_or_1d(x), ensure_2d=False, dtype=float, ensure_min_samples=2)[None]
        for x in (signal, reference)
    )
    n_bands = min(n_bands, rows.shape[1] // 2, healthy.shape[1] // 2)
    moments = [_band_means(_moments(x, x.shape[1]), n_bands) for x in (rows, healthy)]
    index = _distinction_index(*moments)[0]
    return _keep_bands(rows, index > threshold * index.max())[0]


class StatisticalFilter(SignalFilter):
    r"""Remove interference: loud frequency bands in which the labelled classes look alike.

    The distinction index of band :math:`i` between two classes is

    .. math:: DI_i = |\mu_{1,i} - \mu_{2,i}| / \sqrt{\sigma_{1,i}^2 + \sigma_{2,i}^2}

    with the mean and variance of the spectral amplitudes in that band. One mask is learnt from
    the labelled rows and applied to all rows, which stay windows or recordings. Where there is no
    such band, they pass unchanged. All channels share the mask. A recording keeps its own rate:
    the bands divide the range of frequencies that all recordings had in ``fit``, and what lies
    above that goes only with ``remove="all"``.

    Parameters
    ----------
    n_bands : int, default=32
        Bands of equal width, at most one a frequency bin.
    threshold : float, default=0.25
        A band is kept if, for some pair of classes, its index reaches this share of that pair's
        highest. So every fault keeps its own best bands, however weak it is.
    healthy_label : str or int, default=None
        Compare this class with each of the others. None compares every pair.
    remove : {"loud", "all"}, default="loud"
        Which of the other bands go. ``"loud"`` takes those that, in every class, hold more power
        than the kept bands together. ``"all"`` is the MKJDA paper's rule. It also takes quiet
        bands, which may be the ones that tell the target's conditions apart.
    unlabeled : int or str, default=-1
        The label of target rows, as in :class:`~skxfer.MKJDAClassifier`.

    Attributes
    ----------
    distinction_index_ : ndarray of shape (n_pairs, n_bands)
        The index of each pair of classes in each band.
    pairs_ : list of tuple
        The classes compared.
    mask_ : ndarray of shape (n_bands,)
        True for the bands kept.
    n_features_in_ : int
        Samples a window. Not set for recordings.

    See Also
    --------
    statistical_filter : The same index between one signal and a healthy one.
    WaveletDenoiser : The filter that the paper compares it with.

    References
    ----------
    The MKJDA paper, Eq. 1: Scientific Reports 13, 2023, doi:10.1038/s41598-023-31648-y.

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> X = rng.normal(size=(40, 256))
    >>> X[20:] += np.sin(0.6 * np.pi * np.arange(256) + np.cumsum(rng.normal(0, 0.2, 256)))
    >>> y, hum = [0] * 20 + [1] * 20, 9 * np.sin(np.pi * np.arange(256) / 8)
    >>> StatisticalFilter(n_bands=4).fit(X + hum, y).mask_.tolist()
    [False, True, True, True]
    >>> StatisticalFilter(n_bands=4, remove="all").fit(X + hum, y).mask_.tolist()
    [False, False, True, False]
    """

    __metadata_request__fit: ClassVar = {"sample_domain": True}

    def __init__(
        self,
        n_bands: int = 32,
        *,
        threshold: float = 0.25,
        healthy_label: Hashable | None = None,
        remove: str = "loud",
        unlabeled: Any = UNLABELED,
    ) -> None:
        self.n_bands = n_bands
        self.threshold = threshold
        self.healthy_label = healthy_label
        self.remove = remove
        self.unlabeled = unlabeled

    def fit(
        self, X: Signals, y: ArrayLike | None = None, sample_domain: ArrayLike | None = None
    ) -> Self:
        """Learn the mask from the source's rows.

        Parameters
        ----------
        X : array-like of shape (n, n_samples) or (n, n_channels, n_samples), or list of Recording
            Windows or recordings.
        y : array-like of shape (n,)
            Labels, with `unlabeled` on target rows.
        sample_domain : array-like of shape (n,), default=None
            Negative on target rows, whose labels are then not read.

        Returns
        -------
        self
            The fitted filter.
        """
        samples = self._validate(X, reset=True)
        _check_settings(self.n_bands, self.threshold)
        check_option("remove", self.remove, ("loud", "all"))
        if y is None:
            raise ValueError("StatisticalFilter requires y to be passed, but the target y is None.")
        labels = label_vector(y)
        check_consistent_length(samples, labels)
        labelled = ~target_mask(labels, sample_domain, self.unlabeled)
        codes = np.full(len(labels), -1)
        classes, codes[labelled] = encode_labels(labels[labelled])
        names = classes.tolist()
        if len(names) < 2:
            raise ValueError("The labelled rows hold one class at most. Add another class.")
        if self.healthy_label is not None and self.healthy_label not in names:
            raise ValueError(f"healthy_label={self.healthy_label!r} is not among {names}.")
        groups = [np.flatnonzero(codes == code) for code in range(len(names))]
        if isinstance(samples, np.ndarray):
            by_bin = [_window_moments(samples, group) for group in groups]
        else:
            rate = CommonRate.of(samples)
            map_recordings(lambda r: check_duration(r, rate.n_samples(r), 2), samples)
            length = min(1024, *map(rate.n_samples, samples))
            self._top_frequency = rate.sampling_rate / 2
            by_bin = [_recording_moments([samples[i] for i in g], rate, length) for g in groups]
        moments = _band_means(np.array(by_bin), self.n_bands)
        pairs = combinations(range(len(names)), 2)
        places = [(a, b) for a, b in pairs if self.healthy_label in (None, names[a], names[b])]
        self.pairs_ = [(names[a], names[b]) for a, b in places]
        index = _distinction_index(*moments[np.transpose(places)])
        self.distinction_index_ = index
        highest = index.max(axis=1, keepdims=True)
        self.mask_ = np.any((index >= self.threshold * highest) & (highest > 0), axis=0)
        self.mask_ |= not self.mask_.any()
        if self.remove == "loud":
            power = moments[:, 1]
            self.mask_ |= np.any(power <= power[:, self.mask_].sum(axis=1, keepdims=True), axis=0)
        return self

    def _transform_block(self, X: NDArray, recordings: list[Recording]) -> NDArray:
        if not recordings:
            return X if self.mask_.all() else _keep_bands(X, self.mask_)
        mask = np.append(self.mask_, self.remove == "loud")  # the last is for all higher bands
        if mask.all():
            return X
        size = fft.next_fast_len(X.shape[-1], real=True)
        bins_a_band = size * self._top_frequency / recordings[0].sampling_rate / len(self.mask_)
        return _keep_bands(X - X.mean(axis=-1, keepdims=True), mask, size, bins_a_band)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags


def _check_settings(n_bands: int, threshold: float) -> None:
    check_count("n_bands", n_bands)
    check_share("threshold", threshold)


def _moments(rows: NDArray, length: int) -> NDArray:
    """Return the mean and mean square of each row's amplitude density: (n_rows, 2, n_bins).

    They are taken over consecutive segments of `length` samples.
    """
    segments = rows[:, : rows.shape[1] // length * length].reshape(len(rows), -1, length)
    amplitude = np.abs(fft.rfft(segments))[..., 1:]
    sums = [amplitude.sum(axis=1), np.einsum("rsb,rsb->rb", amplitude, amplitude)]
    return np.stack(sums, axis=1) / (amplitude.shape[1] * np.array([[length**0.5], [length]]))


def _window_moments(X: NDArray, rows: NDArray) -> NDArray:
    blocks = (X[rows[block]] for block in row_blocks(len(rows), X[0].size, CACHE_SIZED))
    sums = [len(block) * _moments(block.reshape(1, -1), X.shape[-1])[0] for block in blocks]
    return np.sum(sums, axis=0) / len(rows)


def _recording_moments(recordings: list[Recording], rate: CommonRate, length: int) -> NDArray:
    """Average the moments of each channel, on the bins of `length` samples at the common rate."""
    found = []
    for positions, X in stacked_blocks(recordings):
        n_samples = round(length * recordings[positions[0]].sampling_rate / rate.sampling_rate)
        moments = _moments(X.reshape(-1, X.shape[-1]), min(n_samples, X.shape[-1]))
        moments = moments[..., : length // 2]
        power = moments[:, 1:].mean(axis=2, keepdims=True)  # gain is no evidence of a class
        found.append(moments / np.where(power > 0, power, 1) ** [[0.5], [1]])
    return np.concatenate(found).mean(axis=0)


def _band_means(values: NDArray, n_bands: int) -> NDArray:
    """Average the bins of the last axis in `n_bands` bands, or in one band a bin."""
    n_bands = min(n_bands, n_bins := values.shape[-1])
    edges = np.arange(n_bands + 1) * n_bins // n_bands
    return np.add.reduceat(values, edges[:-1], axis=-1) / np.diff(edges)


def _distinction_index(first: NDArray, second: NDArray) -> NDArray:
    """Return each band's index for each pair of classes, from the moments of both."""
    variance = first[:, 1] - first[:, 0] ** 2 + second[:, 1] - second[:, 0] ** 2
    # Bands that hold only rounding errors, or the same amplitude throughout, stay finite.
    highest = np.maximum(first[:, 1], second[:, 1]).max(axis=1, keepdims=True)
    floor = 1e-12 * highest + np.finfo(float).tiny
    return np.abs(first[:, 0] - second[:, 0]) / np.sqrt(np.maximum(variance, floor))


def _keep_bands(X: NDArray, mask: NDArray, n_fft: int = 0, bins_a_band: float = 0) -> NDArray:
    """Remove the offset, and the bands that `mask` does not keep. By default they span all bins."""
    n_fft = n_fft or X.shape[-1]
    bins = np.arange(1, n_fft // 2 + 1)
    bands = np.ceil(bins / (bins_a_band or len(bins) / len(mask)) - 1e-9).astype(int) - 1
    spectrum = fft.rfft(X, n_fft)
    spectrum *= np.r_[False, mask.take(bands, mode="clip")].astype(spectrum.dtype)
    return fft.irfft(spectrum, n_fft, overwrite_x=True)[..., : X.shape[-1]]
