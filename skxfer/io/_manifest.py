"""Manifests: tables that list recordings, one a row."""

import math
import os
import re
import warnings
from collections import defaultdict
from collections.abc import Callable, Collection, Mapping
from difflib import get_close_matches
from functools import cache, lru_cache
from pathlib import Path
from typing import Any, NamedTuple
from unicodedata import normalize

from skxfer._utils.errors import listing, located
from skxfer.io._bearing import Bearings, PartlyUsable, parse_bearing, parse_forcing_orders
from skxfer.io._channels import ListedPosition
from skxfer.io._dates import DATED, day_places, join_date_and_clock, parse_time
from skxfer.io._headings import UNITS, unit_named
from skxfer.io._sampling_rate import HERTZ, RATE_NAME
from skxfer.io._text import WORKBOOKS, Row, clean_name, parse_quantity, plain, read_rows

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
    "forcing_orders": r"forcing( orders?)?",
    "time": r"date|time|date ?time|time ?stamp",
    "unit": r"units?",
    "iso_group": r"iso group",
    "support": r"support",
}
_USUAL_HEADINGS = ("path", "label", "rate", "rpm", "channel", "bearing")


class Entry(NamedTuple):
    """A file to read, what is known about it, and the line that says so."""

    path: Path
    options: dict[str, Any]
    line: int | None = None
    may_be_notes: bool = False  # and is left out if it cannot be read
    needs_own_rate: bool = False  # and is left out if it has none


def manifest_rows(path: Path) -> tuple[list[str], list[Row]] | None:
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
    path: Path, header: list[str], rows: list[Row], bearings: Mapping[str, Bearings] | None
) -> list[Entry]:
    """List the files that a manifest names. A blank cell gives no option."""
    columns = {heading: column for heading in header if (column := _column_of(heading))}
    with located(path):
        _check_header(header)
        if not rows:
            raise ValueError("The manifest lists no files.")
    times = [heading for heading in columns if columns[heading] == "time"]
    places = day_places([row.get(heading, "") for _, row in rows for heading in times])
    readers = _READERS | {
        "time": lambda text: parse_time(text, places),
        "fault_orders": lambda text: parse_bearing(text, bearings),
    }
    # Most cells are repeated.
    read_cell = cache(lambda column, text: readers.get(column, clean_name)(text))
    entries = []
    spellings: dict[tuple[str, str], str] = {}
    left_out: dict[str, list[str]] = defaultdict(list)
    for line, row in rows:
        join_date_and_clock(row, times)
        options: dict[str, Any] = {}
        for heading, column in columns.items():
            try:
                if heading in row:
                    options.setdefault(column, read_cell(column, row[heading]))
            except ValueError as error:
                if isinstance(error, PartlyUsable):
                    options[column] = error.usable
                elif column == "pulses_per_revolution":
                    options[column] = math.nan  # which is refused if there is a tachometer
                elif column not in _OPTIONAL_COLUMNS:
                    message = f"{path}, line {line}: In column {heading!r}: {error}"
                    raise ValueError(message) from error
                if column != "time" or DATED.search(row[heading]):
                    left_out[heading].append(f"line {line}: {error}")
        if "path" not in options:
            raise ValueError(f"{path}, line {line}: The path is blank.")
        for key in options.keys() & {"machine", "point"}:  # "Fan" and "fan" share a baseline
            options[key] = spellings.setdefault((key, options[key].casefold()), options[key])
        name = options.pop("path")
        # macOS and other systems spell an accented letter differently.
        names = [] if name.isascii() else [name, normalize("NFC", name), normalize("NFD", name)]
        found = next((n for n in names if os.path.exists(path.parent / n)), name)
        entries.append(Entry(path.parent / found, options | {"name": normalize("NFC", name)}, line))
    for heading, causes in left_out.items():
        message = f"{path}, {causes[0]} Left out {len(causes)} cells of the column {heading!r}."
        warnings.warn(message, stacklevel=2)
    return entries


@lru_cache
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


def _channel(text: str) -> str | int:
    whole = re.fullmatch(r"(\d+)([.,]0+)?", text)
    return ListedPosition(whole[1]) if whole else text


def _speed_channel(text: str) -> str | int | None:
    return None if text.casefold() in ("no", "none") else _channel(text)


def _units(text: str) -> str | list[str]:
    units = [_one_of(UNITS, unit_named(part) or part) for part in text.split("+")]
    return units if len(units) > 1 else units[0]


def _one_of(options: Collection[str], text: str) -> str:
    if (key := re.sub(r"[\s()\[\]]|^group|[.,]0+$", "", text.lower())) not in options:
        raise ValueError(f"{text!r} is not one of {listing(list(options))}.")
    return key


# How the cells of each column are read. The columns that are absent here hold names.
_READERS: dict[str, Callable[[str], Any]] = {
    "path": lambda text: text.strip('"').replace("\\", "/"),  # "Copy as path" adds quotes
    "sampling_rate": lambda text: parse_quantity(text, HERTZ),
    "rpm": lambda text: parse_quantity(text, {"rpm": 1, "1/min": 1}),
    "pulses_per_revolution": lambda text: parse_quantity(text, {}),
    "forcing_orders": parse_forcing_orders,
    "unit": _units,
    "iso_group": lambda text: int(_one_of(["1", "2"], text)),
    "support": lambda text: _one_of(["rigid", "flexible"], text),
    "channel": _channel,
    "speed_channel": _speed_channel,
    "tachometer_channel": _speed_channel,
}
