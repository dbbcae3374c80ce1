"""Text files and sheets, with cells and rows as people and spreadsheets spell them."""

import csv
import io
import math
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from datetime import date
from functools import lru_cache
from itertools import islice, product
from pathlib import Path
from typing import TextIO
from unicodedata import normalize

from skxfer._utils.errors import located, parsing, require
from skxfer.io._limits import check_workbook

WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
NUMBER = re.compile(
    r"[-+−]?((\d++([.,]\d++|\.)?|[.,]\d++)([eE][-+−]?\d++)?"
    r"|[1-9]\d{0,2}([.,'’\s]\d{3}){1,9}([.,]\d++)?)"
)
_SPELLED_WITH = {
    mark: re.compile(rf"[-+−]?(\d*+|\d++([{other}'’\s]\d{{3}})++(?![eE]))([{mark}]\d*+)?([eE].+)?")
    for mark, other in (".,", ",.")
}
MISSING = re.compile(r"[-+]?(nan|inf|infinity)|n/?a|null|#n/a|#[a-z/0]+[!?]", re.IGNORECASE)
TIME_OF_DAY = r"(?<!\d)(?:(\d++):)?(\d++):(\d\d)(?:[.,:](\d++))?(?![\d:])"
_TIMESTAMP = re.compile(rf"{TIME_OF_DAY}[\sA-Za-z]*([-+]\d\d?(:?\d\d)?|\s\d{{4}})?$")
_WITH_UNIT = re.compile(r"[-+]?\d++[.,]\d++\s*+[^\d\s.,;:/-]\D*+2?")
_SEVERAL_NUMBERS = re.compile(r"[\[({]? ?([-+]?[\d.]++(e[-+]?\d++)?[ ,;|]++){4}")
_TWO_READINGS = re.compile(r"[-+−]?[1-9]\d{0,2}[.,]\d{3}")  # 1,234: about one, or a thousand
_ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "cp1252", "gb18030", "big5", "cp932", "cp949"]
Row = tuple[int, dict[str, str]]  # the line, and the filled cells by their headings

_MAX_TABLE_BYTES = 16 * 1024**2
_BLANKS = {"", "-", "na", "n/a", "n.a.", "#n/a", "nan", "nat", "null"}
_TOTAL = re.compile(r"((grand |sub)?totals?|sum|summe|gesamt|average|mean):?", re.I)


@contextmanager
def open_text(path: Path, n_bytes: int = 2**15) -> Iterator[TextIO]:
    """Open a text file in the encoding that the words in its first `n_bytes` have."""
    with path.open("rb") as file:
        head = file.read(n_bytes)
        file.seek(0)
        # Rows of numbers say nothing about the encoding, and would only dilute the words.
        is_plain = head.isascii() and b"\0" not in head
        words = b"" if is_plain else re.sub(rb'(?m)^[ \t"+-]*+\d[\t\r -~]*+(\n|\Z)', b"", head)
        with io.TextIOWrapper(file, _encoding_of(words), errors="replace") as text:
            yield text


@lru_cache(maxsize=16)
def _encoding_of(words: bytes) -> str:
    detect = require("chardet", "formats").detect
    found = detect(words, include_encodings=_ENCODINGS, max_bytes=len(words) + 1)
    if found["encoding"] is None:
        raise ValueError("The file is not text. Save it as CSV.")
    return found["encoding"]


def open_sheets(path: Path, n_rows: int | None = None) -> dict[str, TextIO]:
    """Open each sheet of a workbook, or its first `n_rows`, as tab-separated text."""
    calamine = require("python_calamine", "formats")
    check_workbook(path)
    sheets: dict[str, TextIO] = {}
    with parsing("a workbook"), calamine.CalamineWorkbook.from_path(path) as book:
        for name in book.sheet_names:
            sheet = book.get_sheet_by_name(name, load_merged_cells=False)
            rows = sheet.to_python(skip_empty_area=False, nrows=n_rows)
            writer = csv.writer(text := io.StringIO(), delimiter="\t", lineterminator="\n")
            writer.writerows(map(_as_typed, row) for row in rows)
            text.seek(0)
            sheets[name] = text
    return sheets


def _as_typed(cell: object) -> object:
    """Undo the library's choice of type, which makes 1 a float and midnight a bare date."""
    if isinstance(cell, float) and cell.is_integer() and abs(cell) < 2**53:
        return int(cell)
    return f"{cell} 00:00:00" if type(cell) is date else cell


def split_line(line: str, delimiter: str) -> list[str]:
    """Split a line into cells without their quotes and padding; " " is any white space."""
    line = " ".join(line.split()) if delimiter == " " else line
    if '"' not in line:
        return [cell.strip() for cell in line.split(delimiter)]
    with parsing("a table"):
        cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
    return [cell.strip() for cell in cells]


def clean_name(cell: str) -> str:
    """Return a typed name without stray blanks and padding, and with one spelling of accents."""
    return normalize("NFC", " ".join(cell.replace("\0", "").split()))


def folded(name: str) -> str:
    """Return a name in the form in which it is compared: without case and stray blanks."""
    return clean_name(name.casefold())


def cell_kind(cell: str) -> str | None:
    """Tell whether a cell is meant as a "number" or a "timestamp", even if it is a bad one."""
    if NUMBER.fullmatch(cell) or MISSING.fullmatch(cell) or _WITH_UNIT.fullmatch(cell):
        return "number"
    if ":" in cell and _TIMESTAMP.search(cell[-100:]):
        return "timestamp"
    return "number" if _SEVERAL_NUMBERS.match(cell) else None


def column_kind(cells: Sequence[str]) -> str | None:
    """Go by a fifth of the cells, so that a channel with many bad ones fails and is not text."""
    for kind in ("number", "timestamp"):
        matches = (cell for cell in cells if cell_kind(cell) == kind)
        if any(islice(matches, len(cells) // 5, None)):
            return kind
    return None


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


def to_float(text: str, decimal: str) -> float:
    """Read a number with the decimal mark `decimal` and any digit grouping; NaN if it is none."""
    text = text.strip()
    if not (NUMBER.fullmatch(text) and _SPELLED_WITH[decimal].fullmatch(text)):
        return math.nan
    return float(re.sub(rf"[^-+\deE{decimal}]", "", text.replace("−", "-")).replace(",", "."))


def parse_quantity(text: str, units: dict[str, float]) -> float:
    """Read a typed number that may end in one of `units`, such as ``25,6 kHz``."""
    unit = next((u for u in sorted(units, key=len, reverse=True) if text.lower().endswith(u)), "")
    number = text[: len(text) - len(unit)]
    readings = {value for mark in ".," if not math.isnan(value := to_float(number, mark))}
    if not readings:
        raise ValueError(f"{text!r} is not a number.")
    if len(readings) > 1:
        low, high = sorted(readings, key=abs)
        raise ValueError(f"{text!r} could be {low:g} or {high:g}. Write it without grouping.")
    return readings.pop() * units.get(unit, 1)


def check_last_number(file: TextIO) -> None:
    """Refuse a file that stops inside its last number, if a fixed number format shows that."""
    file.buffer.seek(max(0, file.buffer.seek(0, io.SEEK_END) - 2**13))
    tail = file.buffer.read().replace(b"\0", b"")
    if not re.search(rb"[\d.,+-][eE]?\Z", tail[-2:]):
        return
    ending = re.compile(rb"(?:\.|[\t;][-+]?\d++,)([\d.eE+-]*+)\s*+$")
    lines = [line[-64:] for line in tail.split(b"\n")[-51:] if line.strip()]
    *earlier, last = [match[1] if (match := ending.search(line)) else b"" for line in lines]
    fixed = len(set(map(len, earlier))) == 1 and any(re.search(rb"0$|[eE]", e) for e in earlier)
    if fixed and len(last) < len(earlier[0]):
        raise ValueError("The file is truncated: it stops in the middle of its last number.")


def plain(heading: str) -> str:
    """Return a heading's words in lower case."""
    return " ".join(re.findall(r"[^\W_]+", heading.casefold()))


def read_rows(path: Path, is_header: Callable[..., bool]) -> tuple[list[str], list[Row]]:
    """Return the header and the rows, or nothing if there is no header.

    ``is_header(cells, lines_below)`` is asked about the first lines, split at each delimiter.
    """
    with located(path):
        with _open_table(path, is_whole=False) as file:
            lines = file.read(2**14).split("\n")[:100]
        for (start, line), delimiter in product(enumerate(lines), ",;\t|"):
            below = "\n".join(lines[start + 1 : start + 4])
            if re.search("[A-Za-z]{4}", line) and is_header(split_line(line, delimiter), below):
                break
        else:
            return [], []
        if path.stat().st_size > _MAX_TABLE_BYTES:
            raise ValueError(f"The table is past the limit of {_MAX_TABLE_BYTES // 1024**2} MiB.")
        with _open_table(path, is_whole=True) as file, parsing("a table with matching quotes"):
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


def _open_table(path: Path, is_whole: bool) -> AbstractContextManager[TextIO]:
    if path.suffix.lower() in WORKBOOKS:
        return next(iter(open_sheets(path, None if is_whole else 100).values()), io.StringIO())
    return open_text(path, _MAX_TABLE_BYTES if is_whole else 2**15)
