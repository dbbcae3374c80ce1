"""Public sets of bearing recordings: CWRU, HIT, UESTC and Paderborn."""

import csv
import re
import warnings
from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from importlib import resources
from os import PathLike
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.interpolate import PchipInterpolator
from scipy.io import loadmat, whosmat

from skxfer._utils.console import Progress, reporting
from skxfer._utils.errors import listing, located, parsing, require
from skxfer._utils.validation import check_option
from skxfer.io import read_recording
from skxfer.signal import BEARINGS, FaultOrders, Recording

_CWRU_URL = "https://engineering.case.edu/sites/default/files/"
_BEARING_AT = {"DE": BEARINGS["6205"], "FE": BEARINGS["6203"]}
_RPM_AT_LOAD = (1797, 1772, 1750, 1730)
Numbers = int | Collection[int] | None
_HIT_LABELS = {None: "normal", "IR": "inner", "OR": "outer"}
_UESTC_LABELS = {"N": "normal", "I": "inner", "O": "outer", "B": "ball"}
_PADERBORN_LABELS = {"K0": "normal", "KI": "inner", "KA": "outer", "KB": "inner+outer"}
_MADE_BY_FAG = {"KA04", "KA15", "KB24", "KB27", "KI16", "KI21"}  # with a smaller pitch circle
_PADERBORN_RATE = 64_000
_MOST_LOST = 0.1  # of the samples
_TRUNCATED_AT_SOURCE = "N15_M01_F10_KA08_2"
_Entry = SimpleNamespace  # what a catalogue's row or a file's name says about a recording


def load_cwru(
    folder: str | PathLike[str],
    *,
    load: Numbers = None,
    sensor: str = "DE",
    size: Numbers = None,
    fault_end: str = "DE",
    position: Numbers = None,
    sampling_rate: int = 12_000,
    by_size: bool = False,
    progress: Progress | None = None,
) -> list[Recording]:
    """Read the CWRU bearing recordings that a folder holds.

    The data is published by the Case Western Reserve University Bearing Data Center. Every
    selection at one load holds the same healthy record, so to test transfer between sizes or
    sensors, give each side its own half of it. The 7 mil ball and 14 mil outer-race records show
    little or nothing at their fault frequency.

    Parameters
    ----------
    folder : str or path-like
        Holds any of the files under their official names, such as ``105.mat``, at any depth.
    load : int or collection of int, default=None
        Motor load in hp: 0, 1, 2 or 3. By default all.
    sensor : {"DE", "FE"}, default="DE"
        The accelerometer at the drive end or the fan end.
    size : int or collection of int, default=None
        Fault diameter in thousandths of an inch (mil): 7, 14, 21 or 28. By default all but 28,
        whose records have only the drive-end sensor.
    fault_end : {"DE", "FE"}, default="DE"
        The bearing under test: the 6205 at the drive end or the 6203 at the fan end.
    position : int or collection of int, default=None
        Where an outer-race fault lies: at 3, 6 or 12 o'clock. By default all.
    sampling_rate : {12000, 48000}, default=12000
        Which series of fault records to read. Healthy records are at 48 kHz in either case, and
        are returned at that rate.
    by_size : bool, default=False
        Add the size to the labels, as in ``"inner7"``.
    progress : callable, default=None
        Called as ``progress(done, total)`` after each file.

    Returns
    -------
    list of Recording
        Labelled "normal", "inner", "ball" or "outer", healthy first, with the load's nominal speed
        and the fault orders of the bearing under test.

    Examples
    --------
    >>> source = load_cwru("cwru", load=0, size=7)
    >>> [recording.label for recording in source]
    ['normal', 'inner', 'ball', 'outer']
    """
    check_option("sensor", sensor, list(_BEARING_AT))
    paths = {file.number: file.path for file in _find_files(folder, r"(?P<number>\d+)", "105.mat")}
    present = (record for record in CWRU_FILES if record.number in paths)
    records = _select_cwru(present, folder, load, size, fault_end, position, sampling_rate)
    return [
        replace(
            _read_cwru(paths[record.number], record, sensor),
            rpm=_RPM_AT_LOAD[record.load],
            label=f"{record.label}{record.size}" if by_size and record.size else record.label,
            fault_orders=_BEARING_AT[fault_end],
        )
        for record in reporting(records, progress)
    ]


def fetch_cwru(
    folder: str | PathLike[str] | None = None,
    *,
    load: Numbers = None,
    size: Numbers = None,
    fault_end: str = "DE",
    position: Numbers = None,
    sampling_rate: int = 12_000,
    url: str = _CWRU_URL,
    progress: bool = True,
) -> Path:
    """Download CWRU recordings that are not yet in a folder, for `load_cwru`.

    Each download is checked against the official file's SHA-256 and appears whole or not at all.
    No hash is known for the 48 kHz faults at 1 to 3 hp, which are checked by reading them.
    Files already in the folder are left as they are. Needs the ``download`` extra.

    Parameters
    ----------
    folder : str or path-like, default=None
        By default ``skxfer/cwru`` in the user's cache folder.
    load, size, fault_end, position, sampling_rate
        Select records as in `load_cwru`.
    url : str, default=the Bearing Data Center's address
        The address under which the files lie, for a mirror.
    progress : bool, default=True
        Show a progress bar for each file on standard error.

    Returns
    -------
    pathlib.Path
        The folder.

    Examples
    --------
    >>> source = load_cwru(fetch_cwru(load=0, size=7), load=0, size=7)  # doctest: +SKIP
    """
    records = _select_cwru(CWRU_FILES, "CWRU", load, size, fault_end, position, sampling_rate)
    pooch = require("pooch", "download")
    folder = Path(pooch.os_cache("skxfer") / "cwru" if folder is None else folder).expanduser()
    hashes = {f"{record.number}.mat": record.sha256 for record in records}
    store = pooch.create(folder, url.rstrip("/") + "/", registry=hashes, retry_if_failed=2)
    for record, name in zip(records, hashes, strict=True):
        if not (folder / name).exists():
            with located(f"Could not download {store.get_url(name)}"):
                store.fetch(name, progressbar=progress)
                if hashes[name] is None:
                    _check_download(folder / name, record)
    return folder


def _check_download(path: Path, record: _Entry) -> None:
    try:
        _read_cwru(path, record, "DE")
    except ValueError:
        path.unlink()
        raise


def _select_cwru(
    records: Iterable[_Entry],
    place: object,
    load: Numbers,
    size: Numbers,
    fault_end: str,
    position: Numbers,
    sampling_rate: int,
) -> list[_Entry]:
    check_option("fault_end", fault_end, list(_BEARING_AT))
    if size is None:
        records = (record for record in records if record.size != 28)
    wanted = {"load": load, "fault_end": fault_end, "sampling_rate": sampling_rate}
    return _select(records, wanted | {"size": size, "position": position}, place)


def _read_cwru(path: Path, record: _Entry, sensor: str) -> Recording:
    # Some files also hold another record, and some hold theirs under another number.
    variable = f"X{record.number:03}_{sensor}_time"
    with located(path), parsing("a MAT file"):
        is_there = variable in (name for name, *_ in whosmat(path))
    rate = record.sampling_rate or 48_000  # the rate of the healthy records
    return _read_unnamed(
        path, sampling_rate=rate, channel=variable if is_there else f"{sensor}_time"
    )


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
    Its amplitudes differ 30 to 100 times between files, so gain is no evidence of a fault.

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
    files = _select(_find_files(folder, stem, "IR2_600.mat"), {"rpm": rpm, "size": size}, folder)
    files.sort(key=lambda file: (file.rpm, file.race or "", file.size or 0))
    return [
        _read_unnamed(
            file.path,
            sampling_rate=51_200,
            rpm=file.rpm,
            label=_HIT_LABELS[file.race] + (str(file.size) if by_size and file.size else ""),
            fault_orders=BEARINGS["6205"],
        )
        for file in reporting(files, progress)
    ]


def load_uestc(
    folder: str | PathLike[str],
    *,
    rpm: int | Collection[int] | None = None,
    progress: Progress | None = None,
) -> list[Recording]:
    """Read the UESTC bearing recordings that a folder holds.

    The data is published by UESTC for research, with citation of doi:10.1109/JSEN.2025.3635217.
    The true speed is up to 7% above the nominal one, and ``I_1400_1.mat`` clips.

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
    files = _find_files(folder, r"(?P<code>[NIOB])_(?P<rpm>\d+)_\d+", "I_800_1.mat")
    files.sort(key=lambda file: (file.rpm, list(_UESTC_LABELS).index(file.code)))
    return [
        _read_unnamed(f.path, sampling_rate=20_000, rpm=f.rpm, label=_UESTC_LABELS[f.code])
        for f in reporting(_select(files, {"rpm": rpm}, folder), progress)
    ]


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
        If ``N15_M01_F10_KA08_2.mat``, which is truncated in the official archive, is left out, or
        gaps in a file's times are bridged. They may add up to a tenth of the recording.

    Examples
    --------
    >>> load_paderborn("paderborn", condition="N15_M07_F10", run=1)  # doctest: +SKIP
    """
    stem = r"(?P<condition>N\d\d_M\d\d_F\d\d)_(?P<bearing>K[0IAB]\d\d)_(?P<run>\d+)"
    files = _find_files(folder, stem, "N15_M07_F10_KA01_1.mat")
    files.sort(key=lambda file: (file.bearing, file.condition, file.run))
    files = _select(files, {"condition": condition, "bearing": bearing, "run": run}, folder)
    recordings = []
    for file in reporting(files, progress):
        try:
            recordings.append(_read_paderborn(file))
        except ValueError:
            if file.path.stem.upper() != _TRUNCATED_AT_SOURCE:
                raise
            message = f"{file.path}: Left out, as it is truncated in the official archive."
            warnings.warn(message, stacklevel=2)
    return recordings


def _read_paderborn(file: _Entry) -> Recording:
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
            float(_PADERBORN_RATE),
            rpm=100 * int(file.condition[1:3]),
            label=_PADERBORN_LABELS[file.bearing[:2]],
            fault_orders=FaultOrders.from_geometry(8, 6.75, pitch_diameter),
            name=file.path.name,
        )


def _elements(struct: Any) -> list[dict[str, Any]]:
    return [struct] if isinstance(struct, dict) else list(struct)


def _on_grid(signal: NDArray, times: NDArray, path: Path) -> NDArray:
    """Put each sample at its time, so that a fault's impacts keep their rhythm across a gap."""
    ticks = (times - times[0]) * _PADERBORN_RATE
    if abs(ticks - np.arange(len(ticks))).max() < 0.5:
        return signal
    steps = np.diff(ticks)
    lost = np.sum(steps[steps > 1.75] - 1)
    if not steps.min() > 0 or lost > _MOST_LOST * len(ticks):
        raise ValueError("Samples are not evenly spaced: the time runs back or has long gaps.")
    if lost:
        total = f"{1000 * lost / _PADERBORN_RATE:.3g} ms"
        warnings.warn(f"{path}: Bridged gaps of {total} in all, by interpolation.", stacklevel=4)
    return PchipInterpolator(ticks, signal)(np.arange(int(ticks[-1]) + 1))


def _as_entry(fields: Mapping[str, str | None], **others: Any) -> _Entry:
    """Make an entry of text fields, in which digits become an int and a blank becomes None."""
    values = {key: int(t) if t and t.isdecimal() else t or None for key, t in fields.items()}
    return _Entry(**values, **others)


# A row for each of CWRU's official files. What describes a fault is blank in a healthy one's.
_CATALOGUE = resources.files(__package__).joinpath("cwru.csv").read_text(encoding="utf-8")
CWRU_FILES = [_as_entry(row) for row in csv.DictReader(_CATALOGUE.splitlines())]


def _find_files(folder: str | PathLike[str], stem: str, example: str) -> list[_Entry]:
    """Find the MAT files at any depth whose name, in upper case, fits the pattern `stem`.

    Each name counts once. An entry has the file's `path`, and the pattern's named groups.
    """
    if not Path(folder).is_dir():
        raise FileNotFoundError(f"{folder}: There is no such folder.")
    found: dict[str, _Entry] = {}
    for path in sorted(Path(folder).rglob("*")):
        if match := re.fullmatch(rf"(?:{stem})\.MAT", path.name.upper()):
            found.setdefault(match[0], _as_entry(match.groupdict(), path=path))
    if not found:
        raise FileNotFoundError(f"{folder}: No file of this data set, such as {example}, is there.")
    return list(found.values())


def _read_unnamed(path: Path, **options: Any) -> Recording:
    """Read a file whose variable is named after the record, and so names no sensor."""
    return replace(read_recording(path, name=path.name, **options), channel_names=None)


def _select(rows: Iterable[_Entry], wanted: Mapping[str, Any], place: object) -> list[_Entry]:
    """Keep the rows whose attributes have the `wanted` values, each of which must occur.

    A wanted value may be a collection, or None for any. An attribute that is None does not apply
    to its row, as a fault's size to a healthy bearing, and always passes.
    """
    kept = list(rows)
    for name, value in wanted.items():
        if value is None:
            continue
        values = (
            list(value) if isinstance(value, Iterable) and not isinstance(value, str) else [value]
        )
        present = sorted({getattr(row, name) for row in kept} - {None})
        for missing in (value for value in values if value not in present):
            choice = f"Choose from {listing(present, 32)}." if present else "Check the selection."
            raise ValueError(f"{place}: No recording has {name}={missing!r}. {choice}")
        kept = [row for row in kept if getattr(row, name) in (None, *values)]
    return kept
