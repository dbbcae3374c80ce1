"""Recordings cut into rows."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from skxfer._utils.arrays import CACHE_SIZED, row_blocks, unit_rows
from skxfer._utils.validation import check_count, check_overlap
from skxfer.signal._channels import ChannelLayout
from skxfer.signal._collection import check_duration, check_recordings, map_recordings
from skxfer.signal._common_rate import CommonRate
from skxfer.signal._rated import with_rate
from skxfer.signal._recording import Recording

REVOLUTIONS = 20  # resolves fault orders that lie a tenth of an order apart
LENGTH_WITHOUT_SPEED = 8192
MIN_LENGTH = 256


@dataclass(frozen=True)
class Windows:
    """Windows cut from recordings, with where each came from.

    Attributes
    ----------
    X : ndarray of shape (n_windows, length) or (n_windows, n_channels, length)
        The windows, each channel of which has zero mean and unit variance.
        The array carries its rate, and a transformer fitted on it refuses windows of another.
    recording : ndarray of shape (n_windows,)
        Index of each row's recording. Pass it as ``groups`` to a splitter.
    start : ndarray of shape (n_windows,)
        Seconds from the start of the recording to the start of the window.
    labels : ndarray of shape (n_windows,)
        Label of each row's recording, None where it has none.
    length : int
        Samples a window.
    sampling_rate : float
        Of every row, in Hz.
    channel : ndarray of shape (n_windows,)
        Index of each row's channel in its recording, or -1 if channels are kept together.
    """

    X: NDArray
    recording: NDArray[np.intp]
    start: NDArray[np.float64]
    labels: NDArray
    length: int
    sampling_rate: float
    channel: NDArray[np.intp]
    _is_filtered: bool = field(default=False, repr=False)
    _layout: ChannelLayout | None = field(default=None, repr=False)


def make_windows(
    recordings: Sequence[Recording],
    length: int | None = None,
    *,
    overlap: float = 0.0,
    keep_channels: bool = False,
    like: Windows | None = None,
) -> Windows:
    """Cut recordings into windows that share one sampling rate and one gain.

    Pass source and target together. If their rates differ, all are resampled through one
    anti-alias filter to 0.8 of the lowest rate, so that no rate gives away a label. Cut later
    recordings for a fitted Pipeline with `like`.

    Parameters
    ----------
    recordings : sequence of Recording
        The recordings.
    length : int, default=None
        Samples a window. None takes 20 revolutions of the slowest shaft if every recording has an
        ``rpm``, and else 8,192 samples, or the shortest recording if that is less.
    overlap : float, default=0.0
        Share of a window that the next one repeats, below 1.
    keep_channels : bool, default=False
        Keep the channels of a window together, in a 3-D array, matched by name where they have
        names. By default each channel is a row of its own.
    like : Windows, default=None
        Cut at the rate and length of these, through the same filter and with the same channels.

    Returns
    -------
    Windows
        The rows, in the order of the recordings, of time and of the channels.

    Examples
    --------
    >>> noise = np.random.default_rng(0).normal(size=4096)
    >>> windows = make_windows([Recording(noise, 12_000), Recording(noise[:2048], 12_000)], 1024)
    >>> windows.X.shape, windows.recording.tolist()
    ((6, 1024), [0, 0, 0, 0, 1, 1])
    >>> later = make_windows([Recording(noise, 24_000)], like=windows)
    >>> later.X.shape, later.sampling_rate
    ((2, 1024), 12000)
    """
    recordings = check_recordings(recordings)
    check_overlap(overlap)
    if length is not None:
        check_count("length", length, least=2)
    if like is None:
        rate = CommonRate.of(recordings)
        layout = ChannelLayout.of(recordings) if keep_channels else None
    else:
        if not isinstance(like, Windows):
            raise ValueError("like must be the result of make_windows.")
        if length not in (None, like.length):
            raise ValueError(f"length={length!r} differs from that of like, {like.length}.")
        if keep_channels and like._layout is None:
            raise ValueError("keep_channels=True differs from like, which has a row a channel.")
        rate = CommonRate(like.sampling_rate, like._is_filtered)
        length, layout = like.length, like._layout
    if layout:
        recordings = map_recordings(layout.select, recordings)
    least = length or MIN_LENGTH
    map_recordings(lambda r: check_duration(r, rate.n_samples(r), least), recordings)
    size = length or _default_length(recordings, rate)
    hop = max(1, round(size * (1 - overlap)))

    cuts = map_recordings(lambda r: _cut(r, rate, size, hop), recordings)
    shapes = [(len(cut), 1 if layout else cut.shape[1]) for cut in cuts]
    position, channel = np.hstack([np.indices(shape).reshape(2, -1) for shape in shapes])
    recording = np.repeat(np.arange(len(cuts)), np.prod(shapes, axis=1))
    return Windows(
        X=with_rate(_standardize(cuts, keep_channels=bool(layout)), rate.sampling_rate),
        recording=recording,
        start=position * hop / rate.sampling_rate,
        labels=np.array([r.label for r in recordings])[recording],
        length=size,
        sampling_rate=rate.sampling_rate,
        channel=channel - 1 if layout else channel,
        _is_filtered=rate.is_filtered,
        _layout=layout,
    )


def _default_length(recordings: Sequence[Recording], rate: CommonRate) -> int:
    rpm = min(recording.mean_rpm or 0 for recording in recordings)
    wanted = round(REVOLUTIONS * 60 * rate.sampling_rate / rpm) if rpm else LENGTH_WITHOUT_SPEED
    return min(max(wanted, MIN_LENGTH), *map(rate.n_samples, recordings))


def _cut(recording: Recording, rate: CommonRate, length: int, hop: int) -> NDArray:
    """Return a view of one recording's windows, of shape (n_windows, n_channels, length)."""
    samples = rate.resample(recording)
    windows = sliding_window_view(samples, length, axis=1)[:, ::hop].swapaxes(0, 1)
    if length >= MIN_LENGTH:
        # Dropouts are sought in the samples as they were, since the low-pass filter blurs them.
        step = len(recording.signal) / samples.shape[1]
        starts = (np.arange(len(windows)) * hop * step).astype(int)
        _refuse_dropouts(recording, starts, int(length * step))
    return windows


def _refuse_dropouts(recording: Recording, starts: NDArray, length: int) -> None:
    signals = recording.channels
    for channel, index in np.argwhere(signals[:, starts] == signals[:, starts + length - 1]):
        if np.ptp(signals[channel, starts[index] : starts[index] + length]) == 0:
            raise ValueError(
                f"{f'Channel {channel}' if len(signals) > 1 else 'It'} is constant for a whole "
                f"window from {starts[index] / recording.sampling_rate:.3g} s. Cut that part out."
            )


def _standardize(cuts: Sequence[NDArray], keep_channels: bool) -> NDArray:
    """Join the windows of all recordings, each channel at zero mean and unit variance."""
    length, sizes = cuts[0].shape[-1], [cut.shape[0] * cut.shape[1] for cut in cuts]
    X = np.empty((sum(sizes), length), np.result_type(*{cut.dtype for cut in cuts}))
    for cut, rows in zip(cuts, np.split(X, np.cumsum(sizes)[:-1]), strict=True):
        rows.reshape(cut.shape)[:] = cut
    for block in row_blocks(len(X), length, CACHE_SIZED):
        rows = X[block]
        rows -= rows.mean(axis=1, keepdims=True)
        peaks = np.abs(rows).max(axis=1, keepdims=True)
        rows /= np.where(peaks > 0, peaks, 1)  # so that no unit can overflow the squares
        rows[:] = unit_rows(rows) * length**0.5
    return X.reshape(-1, *cuts[0].shape[1:]) if keep_channels else X
