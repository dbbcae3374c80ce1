"""What every transformer shares: it takes windows or recordings, and gives one row for each."""

from collections.abc import Sequence
from typing import Any, ClassVar, Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.utils import Tags, assert_all_finite
from sklearn.utils.validation import check_is_fitted, validate_data

from skxfer._utils.arrays import CACHE_SIZED, row_blocks
from skxfer._utils.validation import FLOATS
from skxfer.signal.recordings._alignment import (
    ChannelLayout,
    CommonRate,
    RatedArray,
    check_rate,
    rate_of,
)
from skxfer.signal.recordings._recording import (
    Recording,
    as_object_array,
    as_recordings,
    check_duration,
    derived,
    map_recordings,
    stacked_blocks,
)

Signals: TypeAlias = ArrayLike | Sequence[Recording]  # as the user gives them
Samples: TypeAlias = NDArray | list[Recording]  # once checked; windows are then always 3-D


class SignalTransformer(TransformerMixin, BaseEstimator):
    """Maps each window or recording on its own to a row of features.

    A subclass defines `_transform_block` and `_names`. It gets the channels that `fit` saw, in
    their order, and each channel's columns follow the one before's.
    If it sets `_pools_channels`, it gets any channels, and gives one set of columns for them all.
    """

    _pools_channels: ClassVar[bool] = False

    def fit(self, X: Signals, y: ArrayLike | None = None) -> Self:
        """Check the parameters and fix the output's columns.

        Parameters
        ----------
        X : array-like of shape (n, n_samples) or (n, n_channels, n_samples), or list of Recording
            Windows, or recordings of any rates and lengths.
        y : array-like of shape (n,), default=None
            Ignored.

        Returns
        -------
        self
            The fitted transformer.
        """
        self._learn(self._validate(X, reset=True), y)
        return self

    def transform(self, X: Signals) -> NDArray:
        """Transform each window or recording.

        Parameters
        ----------
        X : array-like of shape (n, n_samples) or (n, n_channels, n_samples), or list of Recording
            Windows or recordings, whichever ``fit`` was given.

        Returns
        -------
        ndarray of shape (n, n_features_out)
            In the precision of `X`.
        """
        samples = self._validate(X, reset=False)
        if isinstance(samples, np.ndarray):
            return self._map_windows(samples)
        rows = self._transform_recordings(samples)
        return np.array(rows, np.result_type(*{r.signal.dtype for r in samples}))

    def get_feature_names_out(self, input_features: ArrayLike | None = None) -> NDArray:
        """Name the output columns. With several channels, each name starts with its channel's.

        Parameters
        ----------
        input_features : array-like of str, default=None
            Checked against the names seen in ``fit``.

        Returns
        -------
        ndarray of str
            One name a column.
        """
        check_is_fitted(self)
        if not self._takes_recordings:
            OneToOneFeatureMixin.get_feature_names_out(self, input_features)
        names = self._names()
        if self.n_channels_ > 1 and not self._pools_channels:
            stated = self._layout.names if self._layout else None
            channels = stated or [f"channel{index}" for index in range(self.n_channels_)]
            names = [f"{channel}_{name}" for channel in channels for name in names]
        return np.asarray(names, dtype=object)

    def _learn(self, X: Samples, y: ArrayLike | None) -> None:
        """Check the parameters, and learn whatever there is to learn."""

    def _transform_block(self, X: NDArray, recordings: list[Recording]) -> NDArray:
        """Map (n, n_channels, n_samples) to an array that can be reshaped to (n, n_columns).

        `X` holds the samples of the `recordings`, or windows if there are none.
        """
        raise NotImplementedError

    def _check_recording(self, recording: Recording) -> None:
        """Raise a ValueError, which is given the recording's name, if it lacks something."""

    def _transform_recordings(self, recordings: list[Recording]) -> list[NDArray]:
        """Return the row of each."""
        map_recordings(self._check_recording, recordings)
        rows: dict[int, NDArray] = {}
        for positions, X in stacked_blocks(recordings):
            values = self._transform_block(X, [recordings[i] for i in positions])
            rows.update(zip(positions, values.reshape(len(X), -1), strict=True))
        return [rows[i] for i in range(len(recordings))]

    def _names(self) -> Sequence[str]:
        """Name one channel's columns."""
        raise NotImplementedError

    def _map_windows(self, X: NDArray) -> NDArray:
        """Transform windows in blocks that stay in the processor's cache."""
        out = np.empty(0)
        for block in row_blocks(len(X), X[0].size, CACHE_SIZED):
            _check_finite(X[block])  # here, where it costs no second trip to memory
            values = self._transform_block(X[block], []).reshape(len(X[block]), -1)
            if block.start == 0:
                out = np.empty((len(X), values.shape[1]), X.dtype)
            out[block] = values
        return out

    def _validate(self, X: Any, reset: bool) -> Samples:
        recordings = as_recordings(X)
        if reset:
            self._takes_recordings = recordings is not None
            self._layout: ChannelLayout | None = None
        else:
            check_is_fitted(self)
            if self._takes_recordings != (recordings is not None):
                kind = "recordings" if self._takes_recordings else "windows"
                raise ValueError(
                    f"{type(self).__name__} was fitted on {kind}, so X must hold {kind} too."
                )
        if recordings is None:
            return self._validate_windows(X, reset)
        if reset:
            for name in ("n_features_in_", "feature_names_in_"):  # of an earlier fit on windows
                self.__dict__.pop(name, None)
            self._layout = None if self._pools_channels else ChannelLayout.of(recordings)
            self.n_channels_ = len(self._layout.units if self._layout else recordings[0].units)
        return map_recordings(self._layout.select, recordings) if self._layout else recordings

    def _validate_windows(self, X: Any, reset: bool) -> NDArray:
        if reset:
            self._rate = rate_of(X)
        check_rate(self._rate, rate_of(X))
        if isinstance(X, RatedArray | list | tuple):
            X = np.asarray(X)
        n_channels = 1
        if isinstance(X, np.ndarray) and X.ndim == 3 and X.size:
            n_channels, X = X.shape[1], X.reshape(-1, X.shape[2])
        # scikit-learn takes as long to find that there is nothing to convert as 50 FFTs take.
        ready = type(X) is np.ndarray and X.dtype in FLOATS and X.ndim == 2 and min(X.shape) > 1
        rows = validate_data(
            self,
            X,
            reset=reset,
            skip_check_array=ready,
            dtype=FLOATS,
            ensure_min_features=1 + reset,
            ensure_all_finite=False,
        )
        windows = rows.reshape(-1, n_channels, rows.shape[1])
        if reset:
            _check_finite(windows)
            self.n_channels_ = n_channels
        elif n_channels != self.n_channels_ and not self._pools_channels:
            raise ValueError(
                f"X has {n_channels} channel(s), but {type(self).__name__} was fitted on "
                f"{self.n_channels_}."
            )
        return windows

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.three_d_array = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


class CommonRateTransformer(SignalTransformer):
    """Treats a recording as one long window, at the rate that all recordings in `fit` can share."""

    def _learn_segment(self, X: Samples, length: int | None) -> None:
        """Fix the rate, and a segment of `length` samples or as many as every signal has."""
        self._common_rate = None
        if isinstance(X, np.ndarray):
            shortest = X.shape[-1]
        else:
            self._common_rate = CommonRate.of(X)
            shortest = max(2, min(map(self._common_rate.n_samples, X)))
        self._segment = min(length or shortest, shortest)

    def _check_recording(self, recording: Recording) -> None:
        assert self._common_rate is not None
        check_duration(recording, self._common_rate.n_samples(recording), self._segment)
        signal = recording.signal
        if signal.flat[0] == signal.flat[-len(recording.channels)] and np.all(signal == signal[0]):
            raise ValueError("It is constant. Check the sensor, or leave it out.")

    def _at_common_rate(self, X: NDArray, recordings: list[Recording]) -> NDArray:
        rate = self._common_rate
        return rate.resample(X, recordings[0].sampling_rate) if rate else X


class _KeepsKind:
    """Stands before scikit-learn's mixin, whose ``set_output`` would make a table of anything."""

    def transform(self: Any, X: Signals) -> Any:
        """Filter each window or recording.

        Parameters
        ----------
        X : array-like of shape (n, n_samples) or (n, n_channels, n_samples), or list of Recording
            Windows or recordings, whichever ``fit`` was given.

        Returns
        -------
        ndarray or list of Recording
            Of the kind, shape and precision of `X`. ``set_output`` applies to 2-D windows only.
        """
        if as_recordings(X) is not None:
            filtered = self._filter_recordings(self._validate(X, reset=False))
            return filtered if isinstance(X, list | tuple) else as_object_array(filtered)
        if getattr(np.asarray(X) if isinstance(X, list | tuple) else X, "ndim", None) == 3:
            windows = self._validate(X, reset=False)
            return self._map_windows(windows).reshape(windows.shape)
        return SignalTransformer.transform(self, X)

    def fit_transform(self: Any, X: Signals, y: ArrayLike | None = None, **params: Any) -> Any:
        """Fit, and filter the same windows or recordings.

        Parameters
        ----------
        X, y, **params
            As in ``fit``.

        Returns
        -------
        ndarray or list of Recording
            As from ``transform``.
        """
        return self.fit(X, y, **params).transform(X)


class SignalFilter(_KeepsKind, OneToOneFeatureMixin, SignalTransformer):
    """Maps signals to signals of the same shape."""

    _pools_channels = True

    def _filter_recordings(self, recordings: list[Recording]) -> list[Recording]:
        rows = zip(recordings, self._transform_recordings(recordings), strict=True)
        return [derived(r, signal=x.reshape(r.signal.T.shape).T) for r, x in rows]


def _check_finite(windows: NDArray) -> None:
    if not np.isfinite(np.einsum("ijk->", windows)):
        assert_all_finite(windows, input_name="X")
