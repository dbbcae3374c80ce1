"""From a folder, a manifest or a file to Recordings."""

import stat
import warnings
from collections import deque
from collections.abc import Callable, Collection, Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import nullcontext
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from joblib import effective_n_jobs

from skxfer._utils.console import Progress, reporting
from skxfer._utils.errors import OnError, located, with_facts
from skxfer._utils.seal import is_result
from skxfer.io._bearing import Bearings
from skxfer.io._dates import put_on_one_clock, time_in
from skxfer.io._folder import list_folder
from skxfer.io._manifest import Entry, list_manifest, manifest_rows
from skxfer.io._recording import read_file
from skxfer.io._sampling_rate import USUAL_RATES
from skxfer.signal import Recording

_SPEED_CHANNELS = ("speed_channel", "tachometer_channel")

Outcome = tuple[Recording | Exception | None, Warning | None]


def iter_recordings(
    path: str | PathLike[str],
    *,
    labels: Collection[str] | None = None,
    bearings: Mapping[str, Bearings] | None = None,
    on_error: OnError | None = None,
    progress: Progress | None = None,
    n_jobs: int | None = None,
    **options: Any,
) -> Iterator[Recording]:
    """Read the recordings in a folder, those that a manifest lists, or one file, one at a time.

    Parameters
    ----------
    path : str or path-like
        A folder, whose subfolders name conditions, machines or points. Or a manifest: a table
        with the column ``path``, relative to the manifest, and what is known about each file. Or
        a single recording.
    labels : collection of str, default=None
        The subfolder names that are conditions, beside the usual ones such as "normal". Other
        subfolders then give no label, and are machines if no condition stands beside them. By
        default each subfolder is a label, unless it is a date or holds a folder "normal".
    bearings : dict, default=None
        The designations that a manifest may use, as from `read_bearings`.
    on_error : callable, default=None
        Called as ``on_error(name, error)`` for a file that cannot be read, which is then left out.
        ``error.facts`` is a dict of its machine, point, time and label. By default it is raised.
    progress : callable, default=None
        Called as ``progress(done, total)`` after each file.
    n_jobs : int, default=None
        The number of threads that read ahead, in order. None means 1, and -1 one for each
        processor. That helps with large text files and slow drives, not with small binary files.
    **options
        As in `read_recording`, for every file. They fill what a manifest or a folder leaves blank.

    Yields
    ------
    Recording
        A folder's are sorted and named by their path within it. A manifest's keep its order and
        its paths.

    Raises
    ------
    OSError, ValueError
        If a recording cannot be read, the manifest has a mistake, or there is no recording.

    Warns
    -----
    UserWarning
        If files that might be recordings, or cells of a manifest, are left out.

    Examples
    --------
    >>> Path("plant/fan/normal").mkdir(parents=True)
    >>> np.save("plant/fan/normal/2024-01-05.npy", np.sin(np.arange(6000)))
    >>> for recording in iter_recordings("plant", sampling_rate=12_000):
    ...     print(recording.machine, recording.label, recording.time)
    fan normal 2024-01-05 00:00:00
    """
    path = Path(path)
    options = {name: value for name, value in options.items() if value is not None}
    # A wrong argument is no fault of any file.
    facts = {k: v for k, v in options.items() if k in ("iso_group", "support", "forcing_orders")}
    for unit in np.ravel(options.get("unit", "g")):
        rate, rpm = options.get("sampling_rate", 1), options.get("rpm")
        Recording(np.zeros(2), rate, rpm=rpm, unit=unit and str(unit), **facts)
    with located(path):
        mode = path.stat().st_mode
        if stat.S_ISREG(mode) and is_result(path):
            raise ValueError("It is a result of skxfer, not a recording or a manifest.")
    if stat.S_ISDIR(mode):
        entries = list_folder(path, labels)
    elif stat.S_ISREG(mode) and (table := manifest_rows(path)):
        entries = list_manifest(path, *table, bearings)
    else:
        dated = {"time": time} if (time := time_in(path.name)) else {}
        entries = [Entry(path, {"name": options.get("name", str(path)), **dated})]
    with located(path):
        put_on_one_clock([entry.options for entry in entries])
    outcomes = _in_order(partial(_read, listed_in=path, options=options), entries, n_jobs)
    for entry in reporting(entries, progress):
        result, warning = next(outcomes)
        if warning is not None:
            warnings.warn(warning, stacklevel=2)
        if isinstance(result, Recording):
            yield result
        elif result is not None and on_error is not None:
            on_error(entry.options["name"], with_facts(result, entry.options))
        elif result is not None:
            raise result
        del result


def read_recordings(path: str | PathLike[str], **options: Any) -> list[Recording]:
    """Read all the recordings in a folder, those that a manifest lists, or one file.

    Parameters
    ----------
    path : str or path-like
        A folder, a manifest or a recording.
    **options
        As in `iter_recordings` and `read_recording`, such as ``sampling_rate`` and ``channel``.

    Returns
    -------
    list of Recording
        What `iter_recordings` yields.

    Examples
    --------
    >>> Path("rig/outer").mkdir(parents=True)
    >>> np.save("rig/outer/a.npy", np.sin(np.arange(6000)))
    >>> [(r.name, r.label) for r in read_recordings("rig", sampling_rate=12_000)]
    [('outer/a.npy', 'outer')]
    """
    return list(iter_recordings(path, **options))


def _in_order(
    read: Callable[[Entry], Outcome], entries: list[Entry], n_jobs: int | None
) -> Iterator[Outcome]:
    """Read in threads. joblib would read on however slowly the results are used, and hold them."""
    if (n_threads := min(effective_n_jobs(n_jobs), len(entries))) == 1:
        yield from map(read, entries)
        return
    with ThreadPoolExecutor(n_threads) as pool:
        pending: deque[Future[Outcome]] = deque()
        for entry in entries:
            pending.append(pool.submit(read, entry))
            if len(pending) > n_threads:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()


def _read(entry: Entry, listed_in: Path, options: dict[str, Any]) -> Outcome:
    if entry.options.keys() & _SPEED_CHANNELS:
        options = options | dict.fromkeys(_SPEED_CHANNELS)
    options = options | entry.options
    try:
        with located(f"{listed_in}, line {entry.line}") if entry.line else nullcontext():
            if entry.needs_own_rate:
                others = {key: value for key, value in options.items() if key != "sampling_rate"}
                unaided, _ = read_file(entry.path, **others)
                if unaided.sampling_rate < USUAL_RATES[0]:
                    raise ValueError(
                        f"{entry.path}: Its rate is only {unaided.sampling_rate:g} Hz."
                    )
            return read_file(entry.path, **options)
    except (OSError, ValueError) as error:
        if not entry.may_be_notes:
            return error, None
        return None, UserWarning(
            "Left out an undated file that lies among recordings of other types. If it is a "
            f"recording, list them all in a manifest. {error}"
        )
