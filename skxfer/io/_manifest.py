"""Manifests: tables that list recordings, one a row."""

import os
import re
import warnings
from collections.abc import Callable, Mapping
from datetime import UTC, datetime
from difflib import get_close_matches
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple
from unicodedata import normalize

from skxfer._errors import listing, located
from skxfer._extras import require
from skxfer.io._axes import ListedPosition
from skxfer.io._bearing import parse_bearing
from skxfer.io._clock import HERTZ, RATE_NAME
from skxfer.io._folder import time_in
from skxfer.io._rows import plain, read_rows
from skxfer.io._text import WORKBOOKS, parse_quantity
from skxfer.signal import FaultOrders

# read_recording's parameters, and the headings of their columns
_COLUMNS = {
    "path": r"paths?|file ?(name|path)?",
    "label": r"labels?",
    "sampling_rate": rf"{RATE_NAME}( hz)?",
    "rpm": r"((shaft )?speed )?rpm",
    "channel": r"channel",
    "fault_orders": r"bearing",
    "speed_channel": r"(speed|rpm) channel",
    "tachometer_channel": r"tach(o|ometer)? channel",
    "pulses_per_revolution": r"pulses per rev(olution)?|ppr",
}
# People also use these headings for other things, so a cell that does not fit is only left out.
_OPTIONAL_COLUMNS = {
    "machine": r"machine( name| id)?",
    "point": r"(measur(ement|ing) )?point( name| id)?",
    "time": r"date|time|date ?time|time ?stamp",
    "unit": r"units?",
    "iso_group": r"iso group",
    "support": r"support",
}
_UNITS = {"g": "g", "m/s2": "m/s2", "m/s/s": "m/s2", "mm/s": "mm/s", "in/s": "in/s", "ips": "in/s"}
_USUAL_HEADINGS = ("path", "label", "rate", "rpm", "channel", "bearing")
_DAY_AND_MONTH = re.compile(r"(\d\d?)[-./](\d\d?)[-./]\d{4}\b")


class Entry(NamedTuple):
    """A file to read, what is known about it, and the line that says so."""

    path: Path
    options: dict[str, Any]
    line: int | None = None


def manifest_rows(path: Path) -> tuple[list[str], list[tuple[int, dict[str, str]]]] | None:
    """Return a manifest's header and rows, or None if the file is no manifest."""

    def is_header(cells: list[str], below: str) -> bool:
        columns = set(map(_column_of, cells))
        # An export's title rows may have "File,run.dat", but no list of files below it.
        lists_files = re.search(r"(?m)(\.[A-Za-z]{3,7}|\d{4}(\.\d\d){5})[ \"]*([,;\t|]|$)", below)
        return "path" in columns and bool(lists_files or len(columns & set(_COLUMNS)) > 1)

    if path.suffix.lower() not in (".csv", ".tsv", ".txt", *WORKBOOKS):
        return None
    header, rows = read_rows(path, is_header)
    return (header, rows) if header else None


def list_manifest(
    path: Path,
    header: list[str],
    rows: list[tuple[int, dict[str, str]]],
    bearings: Mapping[str, FaultOrders] | None,
) -> list[Entry]:
    """List the files that a manifest names; blank cells give no option."""
    columns = {heading: column for heading in header if (column := _column_of(heading))}
    with located(path):
        _check_header(header)
        if not rows:
            raise ValueError("The manifest lists no files.")
    times = [heading for heading in columns if columns[heading] == "time"]
    dates = [m for _, row in rows for h in times if (m := _DAY_AND_MONTH.match(row.get(h, "")))]
    day_places = {place for m in dates for place in (1, 2) if int(m[place]) > 12}
    readers: dict[str, Callable[[str], Any]] = {
        "path": lambda text: text.strip('"').replace("\\", "/"),  # "Copy as path" adds quotes
        "sampling_rate": partial(parse_quantity, units=HERTZ),
        "rpm": partial(parse_quantity, units={"rpm": 1, "1/min": 1}),
        "pulses_per_revolution": partial(parse_quantity, units={}),
        "fault_orders": partial(parse_bearing, bearings=bearings),
        "time": partial(_time, day_places=day_places),
        "unit": partial(_one_of, _UNITS),
        "iso_group": partial(_one_of, {"1": 1, "2": 2, "group1": 1, "group2": 2}),
        "support": partial(_one_of, {"rigid": "rigid", "flexible": "flexible"}),
        **dict.fromkeys(["channel", "speed_channel", "tachometer_channel"], _channel),
    }
    entries = []
    spellings: dict[tuple[str, str], str] = {}
    unread: dict[str, list[str]] = {}
    for line, row in rows:
        options: dict[str, Any] = {}
        for heading, column in columns.items():
            try:
                if heading in row:
                    options.setdefault(column, readers.get(column, _name)(row[heading]))
            except ValueError as error:
                if column not in _OPTIONAL_COLUMNS:
                    message = f"{path}, line {line}: In column {heading!r}: {error}"
                    raise ValueError(message) from error
                if column != "time" or _is_dated(row[heading]):
                    unread.setdefault(heading, []).append(f"line {line}: {error}")
        if "path" not in options:
            raise ValueError(f"{path}, line {line}: The path is blank.")
        clock = next((row[h] for h in times if re.match(r"\d\d?:\d\d", row.get(h, ""))), None)
        if clock and "time" in options:  # the date and the time of day in two columns
            options["time"] = _time(f"{options['time']:%Y-%m-%d} {clock}", day_places)
        for key in options.keys() & {"machine", "point"}:  # "Fan" and "fan" share a baseline
            options[key] = spellings.setdefault((key, options[key].casefold()), options[key])
        name = options.pop("path")
        # macOS and other systems spell an accented letter differently.
        paths = [path.parent / s for s in (name, normalize("NFC", name), normalize("NFD", name))]
        found = next(filter(os.path.exists, paths), paths[0])
        entries.append(Entry(found, options | {"name": normalize("NFC", name)}, line))
    for heading, causes in unread.items():
        message = f"{path}, {causes[0]} Left out {len(causes)} cells of the column {heading!r}."
        warnings.warn(message, stacklevel=2)
    return entries


def _column_of(heading: str) -> str | None:
    columns = (_COLUMNS | _OPTIONAL_COLUMNS).items()
    return next((key for key, names in columns if re.fullmatch(names, plain(heading))), None)


def _check_header(header: list[str]) -> None:
    """Refuse repeated columns, and headings that look like a misspelt column that is absent."""
    columns = [_column_of(heading) for heading in header]
    for key in _COLUMNS:
        same = [h for h, c in zip(header, columns, strict=True) if c == key]
        if len(same) > 1:
            raise ValueError(f"The columns {listing(same)} mean the same. Keep one.")
    absent = [name for name in _USUAL_HEADINGS if _column_of(name) not in columns]
    for heading in (h for h, column in zip(header, columns, strict=True) if column is None):
        words = plain(heading).split()
        for meant in (m for word in words for m in get_close_matches(word, absent, cutoff=0.8)):
            raise ValueError(
                f"The column {heading!r} is not known; is it {meant!r}? The usual columns are "
                f"{', '.join(_USUAL_HEADINGS)}, with the rate in Hz."
            )


def _name(text: str) -> str:
    return normalize("NFC", " ".join(text.replace("\0", "").split()))


def _channel(text: str) -> str | int:
    whole = re.fullmatch(r"(\d+)([.,]0+)?", text)
    return ListedPosition(whole[1]) if whole else text


def _one_of(options: dict[str, Any], text: str) -> Any:
    key = re.sub(r"[\s^*()\[\]]|[.,]0+$", "", normalize("NFKC", text).lower().replace("sec", "s"))
    if key not in options:
        raise ValueError(
            f"{text!r} is not one of {listing(list(dict.fromkeys(options.values())))}."
        )
    return options[key]


def _is_dated(text: str) -> bool:
    """Whether a cell is meant as a date, unlike a duration or a time of day."""
    return bool(re.search(r"\d{4}|\d[-./]\d+[-./]\d|\d[- ][A-Za-z]{3}[- ]\d", text))


def _time(text: str, day_places: set[int]) -> datetime:
    """Read a date. Day and month are told apart by a day above 12 in the same column."""
    numeric = _DAY_AND_MONTH.match(text)
    if numeric and len(day_places) != 1 and int(numeric[1]) != int(numeric[2]):
        raise ValueError(f"In {text!r}, day and month could be swapped. Write it as 2024-03-05.")
    is_plain = numeric or re.match(r"(19|20)\d\d[-./]?\d\d[-./]?\d\d(?!\d)", text)
    if not (is_plain or re.search(r"[A-Za-z]{3}.*\b\d{4}\b", text) or time_in(text)):
        raise ValueError(f"{text!r} is no date. Write it as 2024-03-05 14:30.")
    if (time := time_in(text)) is None or ":" in text:
        day_first = bool(numeric) and 1 in day_places
        parse = require("dateutil.parser", "formats").parse
        time = parse(text, dayfirst=day_first, default=datetime(2000, 1, 1))
    return time.astimezone(UTC).replace(tzinfo=None) if time.tzinfo else time
