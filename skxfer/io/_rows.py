"""Small tables that people type: manifests and lists of bearings."""

import csv
import io
import re
from collections.abc import Callable
from contextlib import AbstractContextManager
from itertools import product
from pathlib import Path
from typing import TextIO
from unicodedata import normalize

from skxfer._utils.errors import located, parsing
from skxfer.io._text import WORKBOOKS, open_sheets, open_text, split_line

Row = tuple[int, dict[str, str]]  # the line, and the filled cells by their headings

_MAX_BYTES = 16 * 1024**2
_BLANKS = {"", "-", "na", "n/a", "n.a.", "#n/a", "nan", "nat", "null"}
_TOTAL = re.compile(r"((grand |sub)?totals?|sum|summe|gesamt|average|mean):?", re.I)


def plain(heading: str) -> str:
    """Return a heading's words in lower case."""
    return " ".join(re.findall(r"[^\W_]+", heading.casefold()))


def clean_name(cell: str) -> str:
    """Return a typed name without stray blanks and padding, and with one spelling of accents."""
    return normalize("NFC", " ".join(cell.replace("\0", "").split()))


def read_rows(path: Path, is_header: Callable[..., bool]) -> tuple[list[str], list[Row]]:
    """Return the header and the rows, or nothing if there is no header.

    ``is_header(cells, lines_below)`` is asked about the first lines, split at each delimiter.
    """
    with located(path):
        with _open(path, is_whole=False) as file:
            lines = file.read(2**14).split("\n")[:100]
        for (start, line), delimiter in product(enumerate(lines), ",;\t|"):
            below = "\n".join(lines[start + 1 : start + 4])
            if re.search("[A-Za-z]{4}", line) and is_header(split_line(line, delimiter), below):
                break
        else:
            return [], []
        if path.stat().st_size > _MAX_BYTES:
            raise ValueError(f"The table is past the limit of {_MAX_BYTES // 1024**2} MiB.")
        with _open(path, is_whole=True) as file, parsing("a table with matching quotes"):
            reader = csv.reader(list(file)[start:], delimiter=delimiter, skipinitialspace=True)
            filled = ((reader.line_num, row) for row in reader if row)
            (_, header), *body = ((number, [c.strip() for c in row]) for number, row in filled)
    rows = []
    for number, cells in body:
        is_comment = cells and re.match(r"#(?!.*\.\w{3,4}$)|# ", cells[0]) and header[0] != "#"
        first, *others = [cell for cell in cells if cell] or [""]
        is_total = _TOTAL.fullmatch(first) and not any(re.search("[A-Za-z]", c) for c in others)
        if first and cells != header and not is_comment and not is_total:
            if any(cells[len(header) :]):
                raise ValueError(
                    f"{path}, line {start + number}: The row has more cells than the header. "
                    "Quote cells that hold a comma."
                )
            pairs = zip(header, cells, strict=False)
            rows.append((start + number, {h: c for h, c in pairs if c.casefold() not in _BLANKS}))
    return header, rows


def _open(path: Path, is_whole: bool) -> AbstractContextManager[TextIO]:
    if path.suffix.lower() in WORKBOOKS:
        return next(iter(open_sheets(path, None if is_whole else 100).values()), io.StringIO())
    return open_text(path, _MAX_BYTES if is_whole else 2**15)
