"""Finding a data set's files in a folder, and selecting among them."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any, TypeVar

from skxfer._errors import listing
from skxfer.io import read_recording
from skxfer.signal import Recording

Row = TypeVar("Row")


def find_files(folder: str | PathLike[str], stem: str, example: str) -> dict[Path, re.Match[str]]:
    """Find the MAT files at any depth whose name fits the pattern `stem`, each name once."""
    if not Path(folder).is_dir():
        raise FileNotFoundError(f"{folder}: There is no such folder.")
    found = {
        path.name.lower(): (path, match)
        for path in sorted(Path(folder).rglob("*"), reverse=True)
        if (match := re.fullmatch(rf"(?:{stem})\.mat", path.name, re.IGNORECASE))
    }
    if not found:
        raise FileNotFoundError(f"{folder}: No file of this data set, such as {example}, is there.")
    return dict(reversed(found.values()))


def read_unnamed(path: Path, **options: Any) -> Recording:
    """Read a file whose variable is named after the record, and so names no sensor."""
    return replace(read_recording(path, **options), channel_names=None)


def select(rows: Iterable[Row], wanted: Mapping[str, Any], place: object) -> list[Row]:
    """Keep the rows whose attributes have the `wanted` values, each of which must occur.

    A wanted value may be a collection, or None for any. An attribute that is None does not apply
    to its row, as a fault's size to a healthy bearing, and always passes.
    """
    kept = list(rows)
    for name, value in wanted.items():
        if value is None:
            continue
        values = as_list(value)
        present = sorted({getattr(row, name) for row in kept} - {None})
        for missing in (value for value in values if value not in present):
            choice = f"Choose from {listing(present, 32)}." if present else "Check the selection."
            raise ValueError(f"{place}: No recording has {name}={missing!r}. {choice}")
        kept = [row for row in kept if getattr(row, name) in (None, *values)]
    return kept


def as_list(value: Any) -> Sequence[Any]:
    """Put a single value in a list."""
    return list(value) if isinstance(value, Iterable) and not isinstance(value, str) else [value]
