"""Delimited text: CSV and its relatives."""

import math
import re
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any, TextIO

import numpy as np
from numpy.typing import NDArray

from skxfer._extras import require
from skxfer.io._channels import Channel
from skxfer.io._layout import NOT_A_NUMBER, TIME_OF_DAY, TOO_WIDE, Layout, find_layout
from skxfer.io._text import check_last_number, open_text, to_float

_ISO_8601 = re.compile(r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d\.\d+(Z|[-+]\d\d:?\d\d)?")
_HEAD_LINES = 1000
_HEAD_CHARACTERS = 2**20
_CELLS_AT_ONCE = 2**20


def read_table(path: Path) -> list[Channel]:
    """Read each column of numbers or timestamps."""
    with open_text(path) as file:
        layout = find_layout(_head(file))
        file.seek(0)
        for _ in range(layout.first_row):
            file.readline()
        values, lines, texts = _read_body(file, layout)
    if len(lines) > 1 and any(np.isnan(v[-1]) and not np.isnan(v[-2]) for v in values.values()):
        if all(line != lines[-1] for line, _ in texts.values()):
            raise ValueError(f"The file is truncated: its last row, line {lines[-1]}, is cut off.")
    else:
        check_last_number(path)
    channels = []
    for column, name in layout.names.items():
        samples, flaw = values[column], None
        if not (finite := np.isfinite(samples)).all():
            line = lines[np.argmin(finite)]
            text_line, text = texts.get(column, (None, ""))
            found = f"{text!r}, not a finite number," if text_line == line else "no finite number"
            flaw = f"Line {line} has {found} in column {repr(name) if name else column + 1}."
            flaw += " Correct it, or export a stretch without it."
        if column in layout.timestamps:
            name = "timestamp [s]"
            samples = samples if flaw else _unwrap_clock(samples)
        channels.append(Channel(name, samples, layout.clocks, named=bool(name), flaw=flaw))
    return channels


def _head(file: TextIO) -> list[str]:
    text = file.read(_HEAD_CHARACTERS)
    lines = text.split("\n", _HEAD_LINES)
    if len(lines) > _HEAD_LINES or len(text) == _HEAD_CHARACTERS:
        lines.pop()
    if not lines or max(map(len, lines)) > _HEAD_CHARACTERS // 16:
        raise ValueError(TOO_WIDE)
    return lines


def _read_body(
    file: TextIO, layout: Layout
) -> tuple[dict[int, NDArray], NDArray, dict[int, tuple[int, str]]]:
    """Return the columns, each row's line, and each column's first text with its line."""
    parts: dict[int, list[NDArray]] = {column: [] for column in layout.names}
    line_parts, texts = [], {}
    remarks: list[tuple[int, str]] = []
    for chunk in _chunks(file, layout):
        lines = chunk.index.to_numpy() + layout.first_row + 1
        values = {i: _numbers(chunk[i], layout) for i in layout.names}
        keep = ~np.logical_and.reduce([np.isnan(column) for column in values.values()])
        for i, column in values.items():
            unread = chunk[i][np.isnan(column)].dropna().astype(str).str.strip()
            for row, text in unread[unread != ""].items():
                at = row - chunk.index[0]
                keep[at] |= not _is_remark(text)
                if not keep[at]:
                    remarks.append((lines[at], text))
                elif i not in texts:
                    texts[i] = lines[at], text
        for i in range(layout.width, chunk.shape[1]):
            extra = chunk[i][keep].dropna().astype(str).str.strip()
            if (extra != "").any():
                line = (extra != "").idxmax() + layout.first_row + 1
                raise ValueError(f"Line {line} has more cells than the other rows.")
        line_parts.append(lines[keep].astype(np.uint32))
        for i, column in values.items():
            parts[i].append(column[keep])
    lines = np.concatenate(line_parts)
    if remarks and len(lines) and min(remarks)[0] < lines[-1]:
        line, text = min(remarks)
        raise ValueError(
            f"Line {line} has {text!r} between samples. Keep one unbroken recording in a file."
        )
    return {i: np.concatenate(parts.pop(i)) for i in layout.names}, lines, texts


def _is_remark(text: str) -> bool:
    """Whether a cell in a row without numbers could be a closing remark, not a lost sample."""
    return re.search(r"[^\W\d_]{2}|^#|--|==", text) is not None and not NOT_A_NUMBER.fullmatch(text)


def _chunks(file: TextIO, layout: Layout) -> Iterator[Any]:
    pandas = require("pandas", "formats")
    n_cells = layout.padded_width + 1  # a spare one, as pandas may drop surplus cells silently
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", pandas.errors.ParserWarning)
            reader = pandas.read_csv(
                file,
                sep=r"\s+" if layout.delimiter == " " else layout.delimiter,
                decimal=layout.decimal,
                names=range(n_cells),
                index_col=False,
                keep_default_na=False,
                na_values=[""],
                skipinitialspace=True,
                skip_blank_lines=False,
                low_memory=False,
                chunksize=_CELLS_AT_ONCE // n_cells,
            )
            yield from reader
    except pandas.errors.ParserError as error:
        if line := re.search(r"in line (\d+)", str(error)):
            at = int(line[1]) + layout.first_row
            raise ValueError(f"Line {at} has more cells than the other rows.") from error
        raise ValueError(f"The file is truncated or has a stray quote ({error}).") from error


def _numbers(cells: Any, layout: Layout) -> NDArray[np.float64]:
    """Convert a column to floats, with NaN for whatever is not a number."""
    if cells.name in layout.timestamps:
        return _seconds(cells)
    if cells.dtype.kind in "fiu":
        return cells.to_numpy(np.float64)
    return np.fromiter((to_float(str(cell), layout.decimal) for cell in cells), np.float64)


def _seconds(cells: Any) -> NDArray[np.float64]:
    """Convert timestamps to seconds of the day; pandas does so faster for ISO 8601."""
    if not _ISO_8601.fullmatch(str(cells.get(cells.first_valid_index()))):
        return np.fromiter(map(seconds_of_day, map(str, cells.tolist())), np.float64)
    pandas = require("pandas", "formats")
    times = pandas.to_datetime(cells, format="ISO8601", errors="coerce")
    return (times - times.dt.normalize()).dt.total_seconds().to_numpy(np.float64)


def seconds_of_day(text: str) -> float:
    """Read the time of day in a timestamp. Its date is ignored, so day and month cannot swap."""
    match = TIME_OF_DAY.search(text)
    if match is None:
        return math.nan
    return 3600 * int(match[1] or 0) + 60 * int(match[2]) + float(match[3].replace(",", "."))


def _unwrap_clock(seconds: NDArray) -> NDArray:
    """Carry on counting where a clock without hours, or one of 12 or 24 hours, starts again."""
    steps = np.diff(seconds, prepend=seconds[:1])
    wraps = sum(period * (np.abs(steps + period) <= 1) for period in (3600, 43_200, 86_400))
    return seconds + np.cumsum(wraps)
