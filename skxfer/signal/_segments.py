"""Recordings cut into shorter recordings."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import timedelta

import numpy as np
from numpy.typing import NDArray

from skxfer._utils.validation import check_overlap, check_positive
from skxfer.signal._collection import (
    as_object_array,
    check_duration,
    check_recordings,
    map_recordings,
)
from skxfer.signal._recording import Recording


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
    index = np.repeat(np.arange(len(bounds)), [len(own) for own in bounds])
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
    return replace(
        recording,
        signal=recording.signal[start:stop],
        rpm=rpm[start:stop] if isinstance(rpm, np.ndarray) else rpm,
        name=recording.name and f"{recording.name} from {seconds:g} s",
        time=recording.time and recording.time + timedelta(seconds=seconds),
    )
