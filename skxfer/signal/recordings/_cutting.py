"""Recordings cut into shorter recordings, or into the rows of an array."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import timedelta

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from skxfer._utils.arrays import CACHE_SIZED, row_blocks, unit_rows
from skxfer._utils.validation import check_count, check_overlap, check_positive
from skxfer.signal.recordings._alignment import ChannelLayout, CommonRate, with_rate
from skxfer.signal.recordings._recording import (
    Recording,
    as_object_array,
    check_duration,
    check_recordings,
    derived,
    map_recordings,
)


@dataclass(frozen=True)
class Segments:
    """Short recordings cut from longer ones, with where each came from.

    Attributes
    ----------
    X : ndarray of Recording, of shape (n_segments,)
        The segments. Each is a view of its recording's samples, with the same rate and facts. Its
        ``time`` and ``name`` tell its start.
    recording : ndarray of shape (n_segments,)
        Index of each segment's recording. Pass it as ``groups`` to a splitter.
    start : ndarray of shape (n_segments,)
        Seconds from the start of the recording to the start of the segment.
    labels : ndarray of shape (n_segments,)
        Label of each segment's recording, None where it has none.
    """

    X: NDArray
    recording: NDArray[np.intp]
    start: NDArray[np.float64]
    labels: NDArray


def make_segments(
    recordings: Sequence[Recording],
    *,
    seconds: float | None = None,
    revolutions: float | None = None,
    overlap: float = 0.0,
) -> Segments:
    """Cut recordings into shorter ones, of one duration or of one number of shaft revolutions.

    Unlike windows, segments keep their rate, gain, speed and bearing. What is left over at the
    end of a recording is dropped, and a recording that is too short for one segment is refused.

    Parameters
    ----------
    recordings : sequence of Recording
        The recordings.
    seconds : float, default=None
        Duration of a segment. Give this or `revolutions`.
    revolutions : float, default=None
        Revolutions a segment, by each recording's ``rpm``. A speed profile is followed.
    overlap : float, default=0.0
        Share of a segment that the next one repeats, below 1.

    Returns
    -------
    Segments
        In the order of the recordings and of time.

    Examples
    --------
    >>> noise = np.random.default_rng(0).normal(size=4000)
    >>> recordings = [Recording(noise, 1000, rpm=600), Recording(noise, 2000, rpm=1800)]
    >>> segments = make_segments(recordings, revolutions=30)
    >>> segments.recording.tolist(), segments.start.tolist()
    ([0, 1, 1], [0.0, 0.0, 1.0])
    >>> [segment.duration for segment in segments.X]
    [3.0, 1.0, 1.0]
    """
    recordings = check_recordings(recordings)
    if (seconds is None) == (revolutions is None):
        raise ValueError("Give either seconds or revolutions.")
    size = seconds or revolutions or 0
    check_positive("seconds" if revolutions is None else "revolutions", size)
    check_overlap(overlap)
    bounds = map_recordings(lambda r: _bounds(r, size, overlap, seconds is None), recordings)
    index = np.repeat(np.arange(len(bounds)), list(map(len, bounds)))
    starts, stops = np.concatenate(bounds).T
    pieces = [_piece(recordings[i], a, b) for i, a, b in zip(index, starts, stops, strict=True)]
    return Segments(
        X=as_object_array(pieces),
        recording=index,
        start=starts / [piece.sampling_rate for piece in pieces],
        labels=np.array([piece.label for piece in pieces]),
    )


def _bounds(recording: Recording, size: float, overlap: float, in_revolutions: bool) -> NDArray:
    """Return the first and last-plus-one sample of each segment, of shape (n_segments, 2)."""
    n_samples = len(recording.signal)
    # The seconds or revolutions that have passed at some samples
    samples, passed = np.array([0, n_samples]), np.array([0, recording.duration])
    if in_revolutions:
        if recording.rpm is None or not recording.mean_rpm:
            raise ValueError("It has no rpm above 0. Give it one, or cut by seconds.")
        speeds = np.atleast_1d(recording.rpm) / 60
        samples = np.linspace(0, n_samples, len(speeds) + 1)
        passed = np.r_[0, np.cumsum(speeds)] * recording.duration / len(speeds)
    per_sample = passed[-1] / n_samples
    end = passed[-1] + per_sample / 2  # so that rounding cannot cost the last segment
    check_duration(recording, end, size)
    starts = np.arange(0, end - size, max(size * (1 - overlap), per_sample))
    bounds = np.rint(np.interp(np.c_[starts, starts + size], passed, samples)).astype(int)
    if np.diff(bounds).min() < max(2, len(recording.channels)):
        raise ValueError(f"Segments of {size:g} would hold too few samples. Cut longer ones.")
    return bounds


def _piece(recording: Recording, start: int, stop: int) -> Recording:
    seconds, rpm = float(start / recording.sampling_rate), recording.rpm
    return derived(
        recording,
        signal=recording.signal[start:stop],
        rpm=rpm[start:stop] if isinstance(rpm, np.ndarray) else rpm,
        name=recording.name and f"{recording.name} from {seconds:g} s",
        time=recording.time and recording.time + timedelta(seconds=seconds),
    )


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
    samples = rate.resample(recording.channels, recording.sampling_rate)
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
