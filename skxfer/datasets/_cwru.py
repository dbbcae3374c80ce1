"""Motor bearings from the Case Western Reserve University Bearing Data Center."""

import csv
from collections.abc import Collection, Iterable
from dataclasses import replace
from importlib.resources import files
from os import PathLike
from pathlib import Path

from scipy.io import whosmat

from skxfer._utils.console import Progress, reporting
from skxfer._utils.errors import located, parsing, require
from skxfer._utils.validation import check_option
from skxfer.datasets._selection import Record, as_record, find_files, read_unnamed, select
from skxfer.signal import BEARINGS, Recording

_URL = "https://engineering.case.edu/sites/default/files/"
_BEARING_AT = {"DE": BEARINGS["6205"], "FE": BEARINGS["6203"]}
_RPM_AT_LOAD = (1797, 1772, 1750, 1730)
# The catalogue has a row for each official file. What describes a fault is blank if it is healthy.
_CATALOGUE = files(__package__).joinpath("cwru.csv").read_text(encoding="utf-8")
RECORDS = [as_record(row) for row in csv.DictReader(_CATALOGUE.splitlines())]

Numbers = int | Collection[int] | None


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

    The data is published by the Case Western Reserve University Bearing Data Center.

    Parameters
    ----------
    folder : str or path-like
        Holds any of the files under their official names, such as ``105.mat``, at any depth.
    load : int or collection of int, default=None
        Motor load in hp: 0, 1, 2 or 3. By default all.
    sensor : {"DE", "FE"}, default="DE"
        The accelerometer at the drive end or the fan end.
    size : int or collection of int, default=None
        Fault diameter in mil: 7, 14, 21 or 28. By default all but 28, whose records have only the
        drive-end sensor.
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
    paths = {file.number: file.path for file in find_files(folder, r"(?P<number>\d+)", "105.mat")}
    present = (record for record in RECORDS if record.number in paths)
    records = _select(present, folder, load, size, fault_end, position, sampling_rate)
    return [
        replace(
            _read(paths[record.number], record, sensor),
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
    url: str = _URL,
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
    records = _select(RECORDS, "CWRU", load, size, fault_end, position, sampling_rate)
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


def _check_download(path: Path, record: Record) -> None:
    try:
        _read(path, record, "DE")
    except ValueError:
        path.unlink()
        raise


def _select(
    records: Iterable[Record],
    place: object,
    load: Numbers,
    size: Numbers,
    fault_end: str,
    position: Numbers,
    sampling_rate: int,
) -> list[Record]:
    check_option("fault_end", fault_end, list(_BEARING_AT))
    if size is None:
        records = (record for record in records if record.size != 28)
    wanted = {"load": load, "fault_end": fault_end, "sampling_rate": sampling_rate}
    return select(records, wanted | {"size": size, "position": position}, place)


def _read(path: Path, record: Record, sensor: str) -> Recording:
    # Some files also hold another record, and some hold theirs under another number.
    own = f"X{record.number:03}_{sensor}_time"
    with located(path), parsing("a MAT file"):
        has_own = own in (name for name, *_ in whosmat(path))
    rate = record.sampling_rate or 48_000  # the rate of the healthy records
    return read_unnamed(path, sampling_rate=rate, channel=own if has_own else f"{sensor}_time")
