"""Bearings on a SpectraQuest rig at the Harbin Institute of Technology."""

from collections.abc import Collection
from os import PathLike

from skxfer._utils.console import Progress, reporting
from skxfer.datasets._selection import find_files, read_unnamed, select
from skxfer.signal import BEARINGS, Recording

_LABELS = {None: "normal", "IR": "inner", "OR": "outer"}


def load_hit(
    folder: str | PathLike[str],
    *,
    rpm: int | Collection[int] | None = None,
    size: int | Collection[int] | None = None,
    by_size: bool = False,
    progress: Progress | None = None,
) -> list[Recording]:
    """Read the HIT bearing recordings that a folder holds.

    The data is published by the Harbin Institute of Technology, doi:10.1088/1361-6501/ac7941.

    Parameters
    ----------
    folder : str or path-like
        Holds files named like ``Normal_600.mat`` and ``IR2_600.mat``, at any depth.
    rpm : int or collection of int, default=None
        Shaft speed, as in the files' names. By default all.
    size : int or collection of int, default=None
        The fault's arc in degrees: 2, 5 or 8. By default all.
    by_size : bool, default=False
        Add the size to the labels, as in ``"inner2"``.
    progress : callable, default=None
        Called as ``progress(done, total)`` after each file.

    Returns
    -------
    list of Recording
        At 51.2 kHz, labelled "normal", "inner" or "outer", with the fault orders of a 6205.

    Examples
    --------
    >>> [recording.label for recording in load_hit("hit", rpm=600, size=2)]
    ['normal', 'inner', 'outer']
    """
    stem = r"(?:NORMAL|(?P<race>IR|OR)(?P<size>\d+))_(?P<rpm>\d+)"
    files = select(find_files(folder, stem, "IR2_600.mat"), {"rpm": rpm, "size": size}, folder)
    files.sort(key=lambda file: (file.rpm, file.race or "", file.size or 0))
    return [
        read_unnamed(
            file.path,
            sampling_rate=51_200,
            rpm=file.rpm,
            label=_LABELS[file.race] + (str(file.size) if by_size and file.size else ""),
            fault_orders=BEARINGS["6205"],
        )
        for file in reporting(files, progress)
    ]
