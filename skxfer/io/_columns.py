"""Columns of any type as numbers, times or text. No reader leaves one out."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from skxfer._extras import require
from skxfer.io._channels import Channel
from skxfer.io._text import NUMBER, to_float

TIMESTAMPS = "timestamp [s]"  # the heading of a column of them, once they are read
# The headings of columns that hold no sensor's values.
REMARKS = re.compile(r"(?i)^$|comment|note|remark|event|mark|label|status|flag|x_value")
LOST = re.compile(r"[-+]?(nan|inf|infinity)|n/?a|null|#n/a|#[a-z/0]+[!?]", re.IGNORECASE)
_TIME_OF_DAY = r"(?<!\d)(?:(\d++):)?(\d++):(\d\d)(?:[.,:](\d++))?(?![\d:])"
_TIMESTAMP = re.compile(rf"{_TIME_OF_DAY}[\sA-Za-z]*([-+]\d\d?(:?\d\d)?|\s\d{{4}})?$")
_WITH_UNIT = re.compile(r"[-+]?\d++[.,]\d++\s*+[^\d\s.,;:/-]\D*+2?")
_TWO_READINGS = re.compile(r"[-+−]?[1-9]\d{0,2}[.,]\d{3}")  # 1,234: about one, or a thousand
_SEVERAL_NUMBERS = re.compile(r"[\[({]? ?([-+]?[\d.]++(e[-+]?\d++)?[ ,;|]++){4}")


def as_channel(name: str, cells: NDArray, **fields: Any) -> Channel:
    """Make a channel of a vector, whatever type the file stores it in."""
    if cells.dtype.kind in "fiuc":
        return Channel(name, cells, **fields)
    if cells.dtype.kind in "mM" and cells.dtype != "M8[D]":  # a bare date is no clock
        return time_channel(to_seconds(cells), **fields)
    if any(isinstance(cell, list | dict | np.ndarray) for cell in cells[:100]):
        flaw = f"{name!r} holds several values in each row. Save one row a sample."
        return Channel(name, np.full(len(cells), np.nan), flaw=flaw, **fields)
    texts = [cell.decode(errors="replace") if isinstance(cell, bytes) else cell for cell in cells]
    texts = ["" if text is None else str(text).strip() for text in texts]
    sample = [text for text in texts[:: len(texts) // 200 + 1] if text]
    if (kind := column_kind(sample)) == "timestamp":
        return time_channel(to_seconds(texts), **fields)
    if sample and kind is None:
        return Channel(name, np.array(texts, object), role="text", **fields)
    try:
        one = Channel(name, to_numbers(texts, find_decimal([sample], "\t")), **fields)
    except ValueError as error:
        return Channel(name, np.full(len(cells), np.nan), flaw=str(error), **fields)
    for row in np.flatnonzero(~np.isfinite(one.samples))[:1]:
        one.flaw = cell_flaw(f"Row {row + 1}", texts[row], name)
    return one


def time_channel(seconds: NDArray, group: str = "", **fields: Any) -> Channel:
    """Make the time column of timestamps."""
    fields |= {"named": True, "is_column": True, "role": "time"}
    return Channel(group + TIMESTAMPS, seconds, group=group, **fields)


def cell_flaw(place: str, cell: str, name: str) -> str:
    """Say that a cell holds no finite number."""
    found = f"{cell[:80]!r}, not a finite number," if cell else "no number"
    return f"{place} has {found} in {name!r}. Correct it, or export a stretch without it."


def cell_kind(cell: str) -> str | None:
    """Tell whether a cell is meant as a "number" or a "timestamp"."""
    if NUMBER.fullmatch(cell) or LOST.fullmatch(cell) or _WITH_UNIT.fullmatch(cell):
        return "number"
    if ":" in cell and _TIMESTAMP.search(cell[-100:]):
        return "timestamp"
    return "number" if _SEVERAL_NUMBERS.match(cell) else None


def column_kind(cells: Sequence[str]) -> str | None:
    """Go by a fifth of the cells, so that a channel with many bad ones fails and is not text."""
    kinds = list(map(cell_kind, cells))
    return next((k for k in ("number", "timestamp") if 5 * kinds.count(k) > len(cells)), None)


def to_numbers(cells: Iterable[Any], decimal: str) -> NDArray[np.float64]:
    """Read cells that may be text as numbers, with NaN for those that are none."""
    return np.array([to_float(c, decimal) if isinstance(c, str) else c for c in cells], np.float64)


def to_seconds(cells: Any) -> NDArray[np.float64]:
    """Read timestamps as seconds since the first midnight, with NaN for those that are none.

    Only an ISO date counts, so day and month cannot swap.
    """
    if (times := np.asarray(cells)).dtype.kind in "mM":
        start = times[~np.isnat(times)][:1].astype(f"{times.dtype.kind}8[D]")
        return (times - (start if len(start) else times)) / np.timedelta64(1, "s")
    pandas = require("pandas", "formats")
    texts = pandas.Series(cells, dtype=object).fillna("").astype(str).str.strip().str[-100:]
    with suppress(ValueError):  # ISO 8601 is unambiguous, and pandas reads it ten times as fast
        return to_seconds(
            pandas.to_datetime(texts, format="ISO8601", utc=True).dt.tz_localize(None)
        )
    parts = texts.str.extract(_TIME_OF_DAY)
    parts[0], parts[3] = parts[0].fillna("0"), "0." + parts[3].fillna("0")
    seconds = parts.astype(float).to_numpy() @ [3600, 60, 1, 1]
    # Carry on counting where a clock without hours, or one of 12 or 24 hours, starts again.
    steps = np.diff(seconds[known := np.isfinite(seconds)], prepend=seconds[known][:1])
    seconds[known] += np.cumsum(sum(p * (abs(steps + p) <= 1) for p in (3600, 43_200, 86_400)))
    return seconds


def find_decimal(columns: Iterable[Iterable[str]], delimiter: str) -> str:
    """Return the decimal mark, from the first column whose cells show it."""
    unclear: list[list[str]] = []
    for column in columns:
        unclear.append([])
        marks: Counter[str] = Counter()
        for cell in filter(NUMBER.fullmatch, islice(column, 600)):
            mark = "." if cell.rfind(".") > cell.rfind(",") else ","
            if cell.count(mark) != 1 or _TWO_READINGS.fullmatch(cell):
                unclear[-1].append(cell)
                continue
            marks[mark] += 1
            if marks[mark] > 4:
                break
        if marks:
            return max(marks, key=marks.__getitem__)
    for cells in unclear:
        if cell := next(filter(_TWO_READINGS.fullmatch, cells), ""):
            has_hundreds = any(re.fullmatch(r"-?\d{3}", cell) for cell in cells)
            if has_hundreds or (cell[-4] == "," and delimiter != ";"):
                raise ValueError(
                    f"In {cell!r}, {cell[-4]!r} could mark decimals or thousands. "
                    "Save the file with decimal points and without digit grouping."
                )
            return cell[-4]
    return "."
