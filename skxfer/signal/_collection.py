"""Lists of recordings."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from skxfer.signal._recording import Recording

Result = TypeVar("Result")


def as_recordings(X: Any) -> list[Recording] | None:
    """Return the recordings of a list, object array or Series, or None if it holds none."""
    if isinstance(X, Recording):
        raise ValueError("Expected a list of recordings; got a single one. Pass [recording].")
    is_column = getattr(X, "ndim", None) == 1 and X.dtype == object
    if not (is_column or isinstance(X, list | tuple)):
        return None
    items = list(X)
    is_recording = [isinstance(item, Recording) for item in items]
    if any(is_recording) and not all(is_recording):
        index = is_recording.index(False)
        raise ValueError(f"Item {index} is a {type(items[index]).__name__}, not a Recording.")
    return items if any(is_recording) else None


def check_recordings(X: Any) -> list[Recording]:
    """Return `as_recordings`, and refuse anything else."""
    recordings = as_recordings(X)
    if recordings is None:
        raise ValueError("Expected a list of one or more Recording objects.")
    return recordings


def as_object_array(recordings: Sequence[Recording]) -> NDArray:
    """Return the recordings as an array, which a mask or a list of indices can select from."""
    return np.fromiter(recordings, object, len(recordings))


def map_recordings(
    function: Callable[[Recording], Result], recordings: Sequence[Recording]
) -> list[Result]:
    """Apply a function to each recording. A ValueError is raised again with that one's name.

    The name takes the place of a leading "It", and else goes before the message.
    """
    results = []
    for index, recording in enumerate(recordings):
        try:
            results.append(function(recording))
        except ValueError as error:
            name = recording.name or f"Recording {index}"
            message = str(error)
            if message.startswith("It "):
                message = name + message.removeprefix("It")
            raise ValueError(
                message if message.startswith(name) else f"{name}: {message}"
            ) from None
    return results


def check_duration(recording: Recording, has: float, needs: float) -> None:
    """Refuse a recording that has fewer samples, or other steps of time, than are needed."""
    if has < needs:
        needed = f"{recording.duration * needs / has:.3g} s" if has else "more"
        raise ValueError(
            f"It is too short: it lasts {recording.duration:.3g} s and needs {needed}."
        )
