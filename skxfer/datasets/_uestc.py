"""Bearings from the University of Electronic Science and Technology of China."""

from collections.abc import Collection
from os import PathLike

from skxfer._utils.console import Progress, reporting
from skxfer.datasets._selection import find_files, read_unnamed, select
from skxfer.signal import Recording

_LABELS = {"N": "normal", "I": "inner", "O": "outer", "B": "ball"}


def load_uestc(
    folder: str | PathLike[str],
    *,
    rpm: int | Collection[int] | None = None,
    progress: Progress | None = None,
) -> list[Recording]:
    """Read the UESTC bearing recordings that a folder holds.

    The data is published by UESTC for research, with citation of doi:10.1109/JSEN.2025.3635217.

    Parameters
    ----------
    folder : str or path-like
        Holds files named like ``I_800_1.mat``, at any depth.
    rpm : int or collection of int, default=None
        Nominal shaft speed, as in the files' names. By default all.
    progress : callable, default=None
        Called as ``progress(done, total)`` after each file.

    Returns
    -------
    list of Recording
        At 20 kHz, labelled "normal", "inner", "outer" or "ball". They have no fault orders, as the
        bearing's geometry is not published.

    Examples
    --------
    >>> [recording.label for recording in load_uestc("uestc", rpm=800)]
    ['normal', 'inner', 'outer', 'ball']
    """
    files = find_files(folder, r"(?P<code>[NIOB])_(?P<rpm>\d+)_\d+", "I_800_1.mat")
    files.sort(key=lambda file: (file.rpm, list(_LABELS).index(file.code)))
    return [
        read_unnamed(f.path, sampling_rate=20_000, rpm=f.rpm, label=_LABELS[f.code])
        for f in reporting(select(files, {"rpm": rpm}, folder), progress)
    ]
