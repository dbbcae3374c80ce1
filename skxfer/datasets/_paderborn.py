"""Bearings from the KAt DataCenter at Paderborn University."""

import warnings
from collections.abc import Collection
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.interpolate import PchipInterpolator
from scipy.io import loadmat

from skxfer._utils.console import Progress, reporting
from skxfer._utils.errors import located, parsing
from skxfer.datasets._selection import Record, find_files, select
from skxfer.signal import FaultOrders, Recording

_LABELS = {"K0": "normal", "KI": "inner", "KA": "outer", "KB": "inner+outer"}
_MADE_BY_FAG = {"KA04", "KA15", "KB24", "KB27", "KI16", "KI21"}  # with a smaller pitch circle
_RATE = 64_000
_MOST_LOST = 0.1  # of the samples
_TRUNCATED_AT_SOURCE = "N15_M01_F10_KA08_2"


def load_paderborn(
    folder: str | PathLike[str],
    *,
    condition: str | Collection[str] | None = None,
    bearing: str | Collection[str] | None = None,
    run: int | Collection[int] | None = None,
    progress: Progress | None = None,
) -> list[Recording]:
    """Read the Paderborn bearing recordings that a folder holds.

    The data is published by the KAt DataCenter at Paderborn University under CC BY-NC 4.0. This
    loader is tested on files written in the documented layout, not on the real ones.

    Parameters
    ----------
    folder : str or path-like
        Holds files named like ``N15_M07_F10_KA01_1.mat``, at any depth.
    condition : str or collection of str, default=None
        "N15_M07_F10", "N15_M01_F10" (less torque), "N15_M07_F04" (less radial force), all at
        1500 rpm, or "N09_M07_F10" at 900 rpm. By default all.
    bearing : str or collection of str, default=None
        Bearing codes such as "K001", "KA01" and "KI01". By default all.
    run : int or collection of int, default=None
        Which of the 20 measurements of 4 s. By default all.
    progress : callable, default=None
        Called as ``progress(done, total)`` after each file.

    Returns
    -------
    list of Recording
        The vibration channel at 64 kHz, labelled "normal", "inner", "outer" or "inner+outer", with
        each bearing's fault orders.

    Warns
    -----
    UserWarning
        If the one file that is truncated in the official archive is left out, or gaps in a file's
        time vector are bridged.

    Examples
    --------
    >>> load_paderborn("paderborn", condition="N15_M07_F10", run=1)  # doctest: +SKIP
    """
    stem = r"(?P<condition>N\d\d_M\d\d_F\d\d)_(?P<bearing>K[0IAB]\d\d)_(?P<run>\d+)"
    files = find_files(folder, stem, "N15_M07_F10_KA01_1.mat")
    files.sort(key=lambda file: (file.bearing, file.condition, file.run))
    files = select(files, {"condition": condition, "bearing": bearing, "run": run}, folder)
    recordings = []
    for file in reporting(files, progress):
        try:
            recordings.append(_read(file))
        except ValueError:
            if file.path.stem.upper() != _TRUNCATED_AT_SOURCE:
                raise
            message = f"{file.path}: Left out, as it is truncated in the official archive."
            warnings.warn(message, stacklevel=2)
    return recordings


def _read(file: Record) -> Recording:
    pitch_diameter = 28.55 if file.bearing in _MADE_BY_FAG else 29.05
    with located(file.path):
        with file.path.open("rb") as stream, parsing("a MAT file of this data set"):
            (run,) = (v for k, v in loadmat(stream, simplify_cells=True).items() if k[0] != "_")
            signal = next(y["Data"] for y in _elements(run["Y"]) if str(y["Name"]) == "vibration_1")
            axes = [np.ravel(x["Data"]) for x in _elements(run.get("X", []))]
        if times := [axis for axis in axes if len(axis) == len(signal)]:
            signal = _on_grid(signal, times[0], file.path)
        return Recording(
            signal,
            float(_RATE),
            rpm=100 * int(file.condition[1:3]),
            label=_LABELS[file.bearing[:2]],
            fault_orders=FaultOrders.from_geometry(8, 6.75, pitch_diameter),
            name=file.path.name,
        )


def _elements(struct: Any) -> list[dict[str, Any]]:
    return [struct] if isinstance(struct, dict) else list(struct)


def _on_grid(signal: NDArray, times: NDArray, path: Path) -> NDArray:
    """Put each sample at its time, so that a fault's impacts keep their rhythm across a gap."""
    ticks = (times - times[0]) * _RATE
    if abs(ticks - np.arange(len(ticks))).max() < 0.5:
        return signal
    steps = np.diff(ticks)
    lost = np.sum(steps[steps > 1.75] - 1)
    if not steps.min() > 0 or lost > _MOST_LOST * len(ticks):
        raise ValueError("Samples are not evenly spaced: the time runs back or has long gaps.")
    if lost:
        message = f"{path}: Bridged gaps of {1000 * lost / _RATE:.3g} ms in all, by interpolation."
        warnings.warn(message, stacklevel=4)
    return PchipInterpolator(ticks, signal)(np.arange(int(ticks[-1]) + 1))
