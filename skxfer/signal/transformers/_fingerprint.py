"""The features by which recordings of one machine are likened to each other."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.ndimage import uniform_filter1d
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from skxfer._utils.arrays import row_shapes
from skxfer._utils.validation import check_positive
from skxfer.domains import label_vector, target_mask
from skxfer.signal.evidence._measurement import FRAME_STEP, Measurement, measure_each
from skxfer.signal.recordings._recording import Recording
from skxfer.signal.spectra._levels import USABLE
from skxfer.signal.transformers._envelope import ORDERS, highest_near_orders
from skxfer.signal.transformers._spectrum import LOG_FLOOR

VIEWS = ("resonance", "line", "envelope", "rotor")
LINE_STEP = 4.0  # Hz


class FingerprintTransformer(TransformerMixin, BaseEstimator):
    """Four views of a recording that outlast a change of load, speed, sensor, rate or gain.

    - ``resonance``: the shape of the log spectrum in steps of 32 Hz. Resonances stay in place when
      the load or the speed changes.
    - ``line``: the log spectrum in steps of 4 Hz, less its smooth shape. Tones stay in place when
      the sensor moves.
    - ``envelope``: the envelope spectrum in shaft orders, which also outlasts a fault's growth.
    - ``rotor``: the line at 1x over the mean log spectrum, in tens of dB. It is divided by the
      square of the speed, as the force of an unbalance grows with that.

    Each of the first three is centred and has unit length. These are the features of a
    :class:`~skxfer.Diagnoser`'s likeness. They tell nothing between different machines.

    Parameters
    ----------
    max_frequency : float, default=6000.0
        In Hz. The views end there, or at 0.4 of the lowest sampling rate in ``fit``.
    pool_channels : bool, default=False
        Average the live channels' log spectra instead of setting them side by side. This is also
        done if the recordings in ``fit`` differ in their number of channels.

    Attributes
    ----------
    views_ : list of slice
        The columns of each view, as :class:`~skxfer.MKJDAClassifier` takes them.
    view_weights_ : list of float
        Weights for them. The lines hold most independent numbers, so a likeness there is least
        often chance. The rotor's view transfers badly, and has weight only if one labelled class
        stands 6 dB above all others in it.

    Examples
    --------
    >>> from skxfer.datasets import simulate_domain
    >>> FingerprintTransformer(max_frequency=1024).fit_transform(simulate_domain()).shape
    (4, 436)
    """

    def __init__(self, max_frequency: float = 6000.0, *, pool_channels: bool = False) -> None:
        self.max_frequency = max_frequency
        self.pool_channels = pool_channels

    def fit(self, X: Sequence[Recording | Measurement], y: ArrayLike | None = None) -> Self:
        """Fix the band and the channels.

        Parameters
        ----------
        X : list of Recording or of Measurement
            A measurement stands for its segment, and spares measuring it again.
        y : array-like of shape (n,), default=None
            Labels, with -1 for target rows. They set the weight of the rotor's view.

        Returns
        -------
        self
            The fitted transformer.
        """
        check_positive("max_frequency", self.max_frequency)
        measured = [segments[0] for segments in _measured(X)]
        top = min(self.max_frequency, *(USABLE * first.sampling_rate for first in measured))
        self._n_lines, self._n_resonances = int(top / LINE_STEP), int(top / FRAME_STEP) - 1
        if self._n_resonances < 2:
            raise ValueError(f"The band up to {top:g} Hz is too narrow to show resonances.")
        counts = {len(first.spectrum) for first in measured}
        self._n_channels = None if self.pool_channels or len(counts) > 1 else counts.pop()
        widths = np.array([self._n_resonances, self._n_lines, 0, 1]) * (self._n_channels or 1)
        widths[VIEWS.index("envelope")] = len(ORDERS)
        self.views_ = [slice(*ends) for ends in pairwise([0, *np.cumsum(widths).tolist()])]

        rotor = np.array([self._rotor(first, self._levels(first)) for first in measured])
        is_known = np.isfinite(rotor[:, 0])
        self._usual_rotor = rotor[is_known].sum(axis=0) / max(1, is_known.sum())
        means = []
        if y is not None:
            labels = label_vector(y)
            is_known &= ~target_mask(labels)
            means = [
                rotor[is_known & (labels == c)].max(axis=1).mean() for c in set(labels[is_known])
            ]
        is_marked = len(means) > 1 and np.diff(np.sort(means))[-1] > 0.6
        self.view_weights_ = [1.0, 2.0, 1.5, 2.0 * bool(is_marked)]
        return self

    def transform(self, X: Sequence[Recording | Measurement]) -> NDArray[np.float32]:
        """Return one row for each recording: the mean over its segments.

        Parameters
        ----------
        X : list of Recording or of Measurement
            Each must cover the band, and have the channels, that ``fit`` fixed.

        Returns
        -------
        ndarray of shape (n, n_features_out)
            The four views side by side.
        """
        check_is_fitted(self)
        rows = np.empty((len(X), self.views_[-1].stop), np.float32)
        for index, segments in enumerate(_measured(X)):
            name, first = getattr(X[index], "name", None) or f"Recording {index}", segments[0]
            if USABLE * first.sampling_rate < self._n_lines * LINE_STEP:
                raise ValueError(f"{name} has too low a sampling rate. Lower max_frequency.")
            if self._n_channels not in (None, len(first.spectrum)):
                raise ValueError(f"{name} has other channels than in fit. Set pool_channels.")
            rows[index] = sum(map(self._row, segments)) / len(segments)
        return rows

    def get_feature_names_out(self, input_features: None = None) -> NDArray:
        """Name each column by its view and its place in that."""
        check_is_fitted(self)
        views = zip(VIEWS, self.views_, strict=True)
        return np.array(
            [f"{n}{i}" for n, view in views for i in range(view.stop - view.start)], object
        )

    def short_spectra(self, segment: Measurement) -> NDArray:
        """Return the resonance view of a segment at each of a few times, before it is scaled."""
        logs = _log_shape(segment.short_spectra[:, :, : self._n_resonances])
        return np.hstack(list(logs)) if self._n_channels else self._joined(logs, segment)

    def _levels(self, segment: Measurement) -> NDArray:
        return segment.levels(LINE_STEP * np.arange(self._n_lines + 1))

    def _row(self, segment: Measurement) -> NDArray:
        levels = self._levels(segment)
        logs = _log_shape(levels)
        lines = logs - uniform_filter1d(uniform_filter1d(logs, 81), 81)
        shapes = (
            self.short_spectra(segment).mean(axis=0),
            self._joined(lines, segment),
            _envelope(segment),
        )
        rotor = self._rotor(segment, levels)
        rotor = np.where(np.isnan(rotor), self._usual_rotor, rotor)
        return np.concatenate([*(row_shapes(shape[None])[0] for shape in shapes), rotor])

    def _rotor(self, segment: Measurement, levels: NDArray) -> NDArray:
        if segment.evidence.rpm is None:
            return np.full(self._n_channels or 1, np.nan)
        speed = segment.evidence.rpm / 60
        reach = max(0.025 * speed, 1.5 / segment.duration)
        line = segment.levels([speed - reach, speed + reach])[:, 0] - 20 * np.log10(speed)
        mean = levels.mean(axis=1)
        return self._joined(np.clip((line - mean) / 10, -8, 8)[:, None], segment)

    def _joined(self, channels: NDArray, segment: Measurement) -> NDArray:
        if self._n_channels:
            return channels.ravel()
        return channels[segment.is_alive | ~segment.is_alive.any()].mean(axis=0)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array = False
        return tags


def _measured(X: Any) -> list[list[Measurement]]:
    if not len(X) or not all(isinstance(item, Recording | Measurement) for item in X):
        raise ValueError("X must be a list of one or more Recording or Measurement objects.")
    measured = iter(measure_each([item for item in X if isinstance(item, Recording)]))
    return [next(measured) if isinstance(item, Recording) else [item] for item in X]


def _log_shape(decibels: NDArray) -> NDArray:
    power = np.exp((decibels - decibels.max(axis=-1, keepdims=True)) * np.float32(np.log(10) / 10))
    logs = np.log(power + LOG_FLOOR * power.mean(axis=-1, keepdims=True))
    return logs - logs.mean(axis=-1, keepdims=True)


def _envelope(segment: Measurement) -> NDArray:
    """Return the envelope's highest amplitude over its floor within 3% of each order."""
    evidence = segment.evidence
    if evidence.rpm is None:
        return np.zeros(len(ORDERS))
    step = float(evidence.frequencies[1]) * 60 / evidence.rpm
    smooth = uniform_filter1d(segment.envelope, max(1, round(0.08 / step)))
    return np.sqrt(np.abs(highest_near_orders(smooth, step)))
