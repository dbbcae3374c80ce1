"""Finding a data set's files in a folder, and selecting among them."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from os import PathLike
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from skxfer._utils.errors import listing
from skxfer.io import read_recording
from skxfer.signal import Recording

Record = SimpleNamespace  # what a catalogue's row or a file's name says about a recording


def as_record(fields: Mapping[str, str | None], **others: Any) -> Record:
    """Make a record of text fields, in which digits become an int and a blank becomes None."""
    values = {key: int(t) if t and t.isdecimal() else t or None for key, t in fields.items()}
    return Record(**values, **others)


def find_files(folder: str | PathLike[str], stem: str, example: str) -> list[Record]:
    """Find the MAT files at any depth whose name, in upper case, fits the pattern `stem`.

    Each name counts once. A record has the file's `path`, and the pattern's named groups.
    """
    if not Path(folder).is_dir():
        raise FileNotFoundError(f"{folder}: There is no such folder.")
    found: dict[str, Record] = {}
    for path in sorted(Path(folder).rglob("*")):
        if match := re.fullmatch(rf"(?:{stem})\.MAT", path.name.upper()):
            found.setdefault(match[0], as_record(match.groupdict(), path=path))
    if not found:
        raise FileNotFoundError(f"{folder}: No file of this data set, such as {example}, is there.")
    return list(found.values())


def read_unnamed(path: Path, **options: Any) -> Recording:
    """Read a file whose variable is named after the record, and so names no sensor."""
    return replace(read_recording(path, name=path.name, **options), channel_names=None)


def select(rows: Iterable[Record], wanted: Mapping[str, Any], place: object) -> list[Record]:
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
