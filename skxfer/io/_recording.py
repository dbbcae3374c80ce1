"""From one file to one Recording."""

import os
import re
import stat
import warnings
from collections.abc import Callable, Sequence
from contextlib import suppress
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from skxfer._errors import listing, located
from skxfer._validation import check_positive
from skxfer.io._arrays import read_mat, read_npy, read_npz
from skxfer.io._axes import check_position, find_channels
from skxfer.io._channels import Channel, ListedPosition, choose_channel, choose_signals
from skxfer.io._clipping import ClippingWarning, count_clipped
from skxfer.io._limits import check_size
from skxfer.io._lvm import read_lvm
from skxfer.io._speed import speed_at
from skxfer.io._table import read_parquet, read_text, read_workbook
from skxfer.io._tdms import read_tdms
from skxfer.io._text import WORKBOOKS
from skxfer.io._uff import read_uff
from skxfer.io._units import settle_units, split_unit, unit_named
from skxfer.io._wav import read_wav
from skxfer.signal import Recording

READERS: dict[str, Callable[[Path], list[Channel]]] = {
    **dict.fromkeys([".csv", ".tsv", ".txt", ".dat", ".asc", ""], read_text),
    **dict.fromkeys(WORKBOOKS, read_workbook),
    **dict.fromkeys([".uff", ".unv", ".ufb"], read_uff),
    ".parquet": read_parquet,
    ".mat": read_mat,
    ".wav": read_wav,
    ".npy": read_npy,
    ".npz": read_npz,
    ".tdms": read_tdms,
    ".lvm": read_lvm,
}
TYPES = ", ".join(filter(None, READERS))


def read_recording(
    path: str | PathLike[str],
    *,
    sampling_rate: float | None = None,
    channel: str | int | Sequence[str | int] | None = None,
    speed_channel: str | int | None = None,
    tachometer_channel: str | int | None = None,
    pulses_per_revolution: float = 1,
    **facts: Any,
) -> Recording:
    """Read vibration from a file.

    Parameters
    ----------
    path : str or path-like
        Delimited text, a workbook, Parquet, MAT, WAV, NPY, NPZ, TDMS, UFF 58 or LVM, of up to
        2 GiB on disk and unpacked.
    sampling_rate : float, default=None
        In Hz. Needed if the file holds neither a rate nor a time column. If it does, the two must
        agree within 0.5% and the rounding in the file, and this one is used.
    channel : str, int or list of them, default=None
        Needed if the file holds several: a name, a position from 0, a list of these, or "all".
        Time and index columns do not count as channels.
    speed_channel : str or int, default=None
        A channel of shaft speed, in rpm unless its heading says Hz or rad/s. It replaces `rpm`.
    tachometer_channel : str or int, default=None
        A channel of tachometer pulses, whose speed replaces `rpm`.
    pulses_per_revolution : float, default=1
        Of the tachometer.
    **facts
        Any of ``rpm``, ``label``, ``fault_orders``, ``forcing_orders``, ``name``, ``machine``,
        ``point``, ``channel_names``, ``time``, ``unit``, ``iso_group`` and ``support``, as in
        `skxfer.signal.Recording`. The name is by default the path, and the channels' names and
        units are the file's. A unit that you give must agree with the file's.

    Returns
    -------
    Recording
        In the file's unit. Integer WAV samples are scaled to a full scale of 1.

    Raises
    ------
    OSError
        If the file cannot be opened.
    ValueError
        If it is damaged, too large or ambiguous, or the signal is empty, not finite, has gaps
        or is shorter than 8 samples.

    Warns
    -----
    ClippingWarning
        If samples pile up at a channel's highest or lowest value.

    Examples
    --------
    >>> np.savez("pump.npz", fs=12_000, x=np.sin(np.arange(6000)), y=np.cos(np.arange(6000)))
    >>> recording = read_recording("pump.npz", channel="all", rpm=1480)
    >>> recording.sampling_rate, recording.signal.shape
    (12000.0, (6000, 2))
    """
    recording, clipping = read_quietly(
        path,
        sampling_rate=sampling_rate,
        channel=channel,
        speed_channel=speed_channel,
        tachometer_channel=tachometer_channel,
        pulses_per_revolution=pulses_per_revolution,
        **facts,
    )
    if clipping:
        warnings.warn(clipping, stacklevel=2)
    return recording


def read_quietly(
    path: str | PathLike[str],
    *,
    sampling_rate: float | None = None,
    channel: Any = None,
    speed_channel: str | int | None = None,
    tachometer_channel: str | int | None = None,
    pulses_per_revolution: float = 1,
    **facts: Any,
) -> tuple[Recording, ClippingWarning | None]:
    """Do as `read_recording`, but return the warning, which a thread cannot give in order."""
    # An overload of 1e308 may make a difference infinite, and no check takes that for a clock.
    with located(path), np.errstate(over="ignore", invalid="ignore"):
        if sampling_rate is not None:
            check_positive("sampling_rate", sampling_rate)
        if speed_channel is not None and tachometer_channel is not None:
            raise ValueError("Give a speed channel or a tachometer channel, not both.")
        turning = tachometer_channel if speed_channel is None else speed_channel
        series = _read_series(path if isinstance(path, Path) else Path(path))
        if isinstance(turning, str) and not turning.isdecimal():
            with suppress(ValueError):  # however evenly it rises, it is no axis
                choose_channel([c for c in series if c.role is None], turning).role = "signal"
        channels = find_channels(series)
        speed = None if turning is None else choose_channel(channels, turning)
        if isinstance(channel, ListedPosition) and turning is None and channels[0] in series:
            check_position(channel, series)
        chosen = choose_signals(channels, channel, speed)
        check_size(sum(8 * len(one.samples) for one in chosen), "In floating point, the signal")
        columns, rates = zip(*(one.sampled(sampling_rate) for one in chosen), strict=True)
        if len({(len(column), rate) for column, rate in zip(columns, rates, strict=True)}) > 1:
            names = listing([one.name for one in chosen])
            raise ValueError(f"The channels {names} differ in length or rate. Choose some of them.")
        if speed is not None:
            pulses = None if tachometer_channel is None else pulses_per_revolution
            times = np.arange(len(columns[0])) / rates[0]
            facts["rpm"] = speed_at(times, speed, chosen[0], sampling_rate, pulses)
        units = [unit_named(one.unit) or split_unit(one.heading)[1] for one in chosen]
        facts["unit"] = settle_units([one.name for one in chosen], units, facts.get("unit"))
        if facts.get("channel_names") is None:
            facts["channel_names"] = _channel_names(chosen)
        name = facts.pop("name", None)
        # Stacking copies, so that a column does not keep the other channels in memory.
        is_alone = len(series) == len(columns) == 1 and columns[0].flags.writeable
        recording = Recording(columns[0] if is_alone else np.stack(columns).T, rates[0], **facts)
        # The name is set last, because errors already start with the path.
        object.__setattr__(recording, "name", str(path if name is None else name))
        # The copy is quicker to search, but resampling would hide clipping.
        copies = zip(chosen, columns, recording.channels, strict=True)
        clipped = sum(count_clipped(x if c is one.samples else one.samples) for one, c, x in copies)
    message = (
        f"{path}: The signal is clipped: {clipped} of {recording.signal.size} samples lie at "
        "the limit. If you can, record again with a wider input range."
    )
    return recording, ClippingWarning(message) if clipped else None


def type_of(path: str | PathLike[str]) -> str:
    """Return the extension in lower case, or none if it is a number, as in 2004.02.12 or run.001.

    A number behind another extension marks a backup, such as b.csv.1, whose type is not known.
    """
    stem, suffix = os.path.splitext(os.path.basename(path).lower())
    if suffix in READERS or not re.match(r"\.\d+(?![a-z]{1,2}$)", suffix):
        return suffix
    return suffix if any(f".{part}" in READERS for part in stem.split(".")[1:]) else ""


def _read_series(path: Path) -> list[Channel]:
    status = path.stat()
    if not stat.S_ISREG(status.st_mode):
        raise ValueError("This is not a file. For a folder, use read_recordings.")
    if (reader := READERS.get(type_of(path))) is None:
        raise ValueError(f"The file type is not known. Export it as one of {TYPES}.")
    if not status.st_size:
        raise ValueError("The file is empty.")
    check_size(status.st_size, "The file")
    return reader(path)


def _channel_names(channels: list[Channel]) -> list[str] | None:
    """Return the shortest names that differ: without unit and group, if that is enough."""
    if not all(one.named for one in channels):
        return None
    short = [split_unit(one.heading)[0] for one in channels]
    choices = (short, [split_unit(c.name)[0] for c in channels], [c.name for c in channels])
    return next((names for names in choices if len(set(names)) == len(names)), None)
