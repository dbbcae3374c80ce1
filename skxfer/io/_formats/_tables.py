"""Tables of samples: delimited text, workbooks and Parquet."""

import json
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import lru_cache
from itertools import islice, pairwise, takewhile
from pathlib import Path
from statistics import mode
from typing import Any, NamedTuple, TextIO

import numpy as np
from numpy.typing import NDArray

from skxfer._utils.errors import parsing, require
from skxfer.io._columns import Column, as_column, cell_problem, timestamp_column, to_seconds
from skxfer.io._headings import SECONDS, names, split_unit, unit_field, unit_named
from skxfer.io._limits import MAX_COLUMNS, MIN_SAMPLES, check_size
from skxfer.io._sampling_rate import Clock, clocks_from_fields
from skxfer.io._text import (
    MISSING,
    NUMBER,
    cell_kind,
    check_last_number,
    column_kind,
    find_decimal,
    open_sheets,
    open_text,
    split_line,
    to_float,
)

_HEAD_CHARACTERS = 2**20
_HEAD_LINES = 1000
_DIGIT = re.compile(r"\d")
_UNIT = re.compile(
    rf"|-|[(\[].*[)\]]|{'|'.join(SECONDS)}|[mµ]?[gGvVA]n?|[mµu]?m|([mµu]?m|in|rad|1)/(s|min).{{0,4}}"
    r"|°[CF]?|%|Nm?|(?i:volts?|sequence|units?|counts?|rpm|k?pa|bar|k?hz|eu|deg ?c?)"
)
_LEGEND = re.compile(r"(legend|ch(annel)? ?(name|label|title)s?) ?[:=]?", re.IGNORECASE)
_NAMES = re.compile(rf"{_LEGEND.pattern}|(name|label|title|channel)s? ?[:=]?", re.IGNORECASE)
_CAPTION = re.compile(rf".*[:=]|{_NAMES.pattern}|units?", re.IGNORECASE)
_AXIS = re.compile(r"(time|zeit|index|sample|[tnx])\b", re.IGNORECASE)
# A setting's name and its value, as in "Sample rate: 25.6 kHz"
_FIELD = r"(?<![^#%,;|\t])[ \"]{0,40}+([^\W\d][^\d:=,;|\t\"]{0,60}?)[\s\":=,;|]{1,80}+"
_VALUE = (
    r"(\d(?:[\d.{}]{{0,30}}\d)?(?:e[-+]?\d{{1,3}})?)"
    r"(?:[\s\",;]{{0,80}}+(k?hz|k?s/s|[mµμun]?s(?:ec)?))?(?![\w.])"
)


class _Layout(NamedTuple):
    """What a parser must be told, and what the lines above the table say."""

    delimiter: str
    decimal: str
    first: int  # the line of the first sample, from 0
    width: int  # the usual number of cells in a row
    kinds: dict[int, str]  # "number" or "timestamp", by column
    texts: list[int]  # the other columns that are filled
    names: dict[int, str]
    clocks: list[Clock]
    lines: list[str]  # the first ones of the file


def read_text(path: Path) -> list[Column]:
    """Read delimited text."""
    with open_text(path) as file:
        layout = _find_layout(file)
        columns = _read_clean(path, layout) or _read_cells(file, layout)
        check_last_number(file)
    return columns


def read_workbook(path: Path) -> list[Column]:
    """Read the sheets that hold a table. If several do, the names are ``sheet/heading``."""
    tables = {}
    for name, sheet in open_sheets(path).items():
        rows = re.findall(r"(?m)^(?:[\t-]*+|[^\n]*\t-?)\d", sheet.read(_HEAD_CHARACTERS))
        n_numeric = sum(not row.strip("\t-0123456789") for row in rows)
        if n_numeric >= MIN_SAMPLES or len(rows) >= 100:  # and not a list of settings
            tables[name] = _read_cells(sheet, _find_layout(sheet))
    if not tables:
        raise ValueError("No sheet holds a table of samples, and the first one is no manifest.")
    for name, columns in tables.items() if len(tables) > 1 else ():
        for column in columns:
            column.group, column.name = f"{name}/", f"{name}/{column.name}"
    return [column for columns in tables.values() for column in columns]


def read_parquet(path: Path) -> list[Column]:
    """Read the columns of a Parquet file, after a data frame's index if one was saved."""
    parquet = require("pyarrow.parquet", "formats")
    with parsing("a Parquet file"):
        shape = parquet.read_metadata(path)
        n_bytes = sum(shape.row_group(i).total_byte_size for i in range(shape.num_row_groups))
    check_size(max(n_bytes, 8 * shape.num_rows * shape.num_columns), "Unpacked, the file")
    with parsing("a Parquet file"), parquet.ParquetFile(path) as file:
        table = file.read()
        settings = _decoded(table.schema.metadata)
        clocks = clocks_from_fields(settings | json.loads(settings.get("PANDAS_ATTRS", "{}")))
        index = json.loads(settings.get("pandas", "{}")).get("index_columns", [])
        # NumPy has no type for a time of day.
        arrays = [c.cast("string") if str(c.type).startswith("time64") else c for c in table]
        vectors = [(f, array.to_numpy()) for f, array in zip(table.schema, arrays, strict=True)]
    return [
        as_column(
            field.name,
            cells,
            clocks=clocks,
            has_heading=not re.fullmatch(r"\d*|__index_level_\d+__", field.name),  # pandas' own
            in_table=True,
            unit=unit_field(_decoded(field.metadata)),
        )
        for field, cells in sorted(vectors, key=lambda vector: vector[0].name not in index)
    ]


def _decoded(metadata: dict[bytes, bytes] | None) -> dict[str, str]:
    items = (metadata or {}).items()
    return {key.decode(errors="replace"): value.decode(errors="replace") for key, value in items}


def _read_clean(path: Path, layout: _Layout) -> list[Column] | None:
    """Read a table that has no bad cell and no odd row with Arrow, which is faster than pandas."""
    filled = sorted([*layout.kinds, *layout.texts])
    if layout.delimiter == " " or filled[-1] >= len(filled):  # or an inner column is blank
        return None
    csv = require("pyarrow.csv", "formats")
    keys = [str(i) for i in range(layout.width)]
    types = dict.fromkeys(keys, "null") | dict.fromkeys(keys[: len(filled)], "string")
    for i, kind in layout.kinds.items():
        if kind == "number":
            types[keys[i]] = "float64"
        elif re.search(r"\d{4}-\d\d-\d\d[ T]", layout.lines[layout.first]):
            del types[keys[i]]  # Arrow reads ISO 8601 itself, with or without a zone
    with suppress(ValueError):
        table = csv.read_csv(
            str(path),
            csv.ReadOptions(use_threads=False, skip_rows=layout.first, column_names=keys),
            csv.ParseOptions(delimiter=layout.delimiter),
            csv.ConvertOptions(column_types=types, decimal_point=layout.decimal, null_values=[""]),
        )
        values = {i: _values(table[i].to_numpy(), i, layout) for i in filled}
        if all(np.isfinite(values[i]).all() for i in layout.kinds):
            return [_column(values[i], i, layout) for i in filled]
    return None


def _read_cells(file: TextIO, layout: _Layout) -> list[Column]:
    """Read any table, and note the line of each column's first bad cell."""
    lines = layout.lines[max(layout.first - 1, 0) :][:100]
    widths = [len(split_line(line, layout.delimiter)) for line in lines]
    cells = _parse(file, layout, min(max(layout.width, *widths), 2 * MAX_COLUMNS) + 1)
    # A column that is blank in most rows is a dead sensor or a slow one, and keeps its position.
    headed = [i for i, name in layout.names.items() if name and not names(name, "remark")]
    kept = sorted({*layout.kinds, *layout.texts, *headed}.intersection(range(len(cells))))
    values = {i: _values(cells[i], i, layout) for i in kept}
    rows = _sample_rows(cells, {i: values[i] for i in layout.kinds}, layout.first + 1)
    for surplus in cells[max(layout.width, len(layout.names), widths[0] if layout.first else 0) :]:
        for row in rows[(surplus == surplus)[rows]][:1]:
            raise ValueError(f"Line {row + layout.first + 1} has more cells than the other rows.")
    columns = []
    for i in kept:
        column = _column(values[i][rows], i, layout)
        bad_rows = rows[:0] if i in layout.texts else rows[~np.isfinite(column.samples)]
        for row in bad_rows[:1]:
            place, cell = f"Line {row + layout.first + 1}", _text(cells[i][row])
            column.problem = cell_problem(place, cell, layout.names.get(i) or column.name)
        # A single number to the right of the table is a setting.
        if i <= max(layout.kinds) or len(rows) - len(bad_rows) > 1:
            columns.append(column)
    return columns


def _parse(file: TextIO, layout: _Layout, n_columns: int) -> list[NDArray]:
    """Return each column's cells as numbers or as text, with NaN for a blank one."""
    pandas = require("pandas", "formats")
    file.seek(0)
    for _ in range(layout.first):  # not skiprows, which would follow a stray quote in a title
        file.readline()
    try:
        table = pandas.read_csv(
            file,
            sep=r"\s+" if layout.delimiter == " " else layout.delimiter,
            decimal=layout.decimal,
            names=range(n_columns),
            keep_default_na=False,
            na_values=[""],
            skipinitialspace=True,
            skip_blank_lines=False,
            low_memory=False,
        )
    except pandas.errors.ParserError as error:
        if found := re.search(r"in line (\d+)", str(error)):
            line = int(found[1]) + layout.first
            raise ValueError(f"Line {line} has more cells than the other rows.") from error
        raise ValueError(f"The file is truncated or has a stray quote ({error}).") from error
    if not table.index.equals(pandas.RangeIndex(len(table))):  # surplus cells became an index
        raise ValueError(f"Line {layout.first + 1} has a stray quote, or more cells than others.")
    return [cells.to_numpy() for _, cells in table.items()]


def _values(cells: NDArray, i: int, layout: _Layout) -> NDArray:
    """Read the cells of column `i` as what the layout takes them for."""
    if i in layout.texts:
        return np.array([_text(cell) for cell in cells], object)
    if layout.kinds.get(i) == "timestamp":
        return to_seconds(cells)
    if cells.dtype.kind in "fiu":
        return cells.astype(np.float64, copy=False)
    return np.array([to_float(str(cell), layout.decimal) for cell in cells])


def _sample_rows(cells: list[NDArray], values: dict[int, NDArray], first_line: int) -> NDArray:
    """Return the rows that are meant as samples: all but the blank ones and closing remarks."""
    is_sample = ~np.all([np.isnan(numbers) for numbers in values.values()], axis=0)
    if not is_sample.any():
        raise ValueError("No row holds a number in every column.")
    # A cut takes the end of a row, and shows only in a column that has no other blank cell.
    earlier, last = np.flatnonzero(is_sample)[:-1], np.flatnonzero(is_sample)[-1]
    lost = takewhile(lambda i: not _text(cells[i][last]), reversed(values))
    if len(earlier) and any((cells[i] == cells[i])[earlier].all() for i in lost):
        raise ValueError(f"The file is truncated: its last row, line {first_line + last}, is cut.")
    for row in np.flatnonzero(~is_sample):
        text = next(filter(None, (_text(cells[i][row]) for i in values)), "")
        is_remark = re.search(r"[^\W\d_]{2}|^#|--|==|``", text) and not MISSING.fullmatch(text)
        is_sample[row] = bool(text) and not (is_remark and row > last)
    return np.flatnonzero(is_sample)


def _text(cell: Any) -> str:
    return str(cell).strip() if cell == cell else ""


def _column(samples: NDArray, i: int, layout: _Layout) -> Column:
    if layout.kinds.get(i) == "timestamp":
        return timestamp_column(samples)
    heading = layout.names.get(i)
    column = Column(heading or f"column {i + 1}", samples, layout.clocks, bool(heading))
    column.in_table, column.role = True, "text" if i in layout.texts else None
    return column


def _find_layout(file: TextIO) -> _Layout:
    """Find the layout from a sample of rows that lie well below any title."""
    file.seek(0)
    head = file.read(2**15)
    head += file.read(_HEAD_CHARACTERS) if head.count("\n") < _HEAD_LINES // 2 else ""
    lines = head.split("\n", _HEAD_LINES)
    lines = lines[:-1] or lines  # the last is cut, or holds the rest
    filled = list(islice(filter(_DIGIT.search, reversed(lines)), 32))
    if not filled:
        raise ValueError("The file holds no numbers.")
    sample = filled[: (len(filled) + 1) // 2][::-1]  # in a short file, the lower half
    delimiter = _find_delimiter(sample, lines[0])
    body = [split_line(line, delimiter) for line in sample]
    if max(map(len, body)) > MAX_COLUMNS + 1:
        raise ValueError(f"A row has over {MAX_COLUMNS} cells. Save one row a sample.")
    width = mode(map(len, body))
    cells = [[row[i] for row in body if i < len(row) and row[i]] for i in range(width)]
    kinds = {i: kind for i in range(width) if (kind := column_kind(cells[i]))}
    if "number" not in kinds.values():
        raise ValueError(f"No column holds numbers; the rows look like {sample[0][:80]!r}.")

    def row(n: int) -> list[str]:
        return split_line(lines[n], delimiter) if n < len(lines) else []

    def column(i: int) -> Iterator[str]:
        return (cell for n in range(first, len(lines)) for cell in row(n)[i : i + 1])

    first = _first_sample_row(row, kinds)
    above = tuple(line[: 64 * MAX_COLUMNS] for line in lines[:first])
    names, clocks = _read_title(above, delimiter, tuple(kinds.items()), "." in sample[0])
    decimal = find_decimal((column(i) for i in kinds if kinds[i] == "number"), delimiter)
    texts = [i for i in range(width) if cells[i] and i not in kinds]
    return _Layout(delimiter, decimal, first, width, kinds, texts, names, clocks, lines)


def _find_delimiter(sample: list[str], first_line: str) -> str:
    """Return the delimiter; for a single column, ";", which splits neither number nor name."""
    text = "\n".join(sample)
    if "\t" in text:
        # Some programs put a tab before a cell, so that a spreadsheet leaves it as text.
        bare = re.sub(r'(?m)(?<![^,;"\n])\t|\t(?=[,;"])', "", text)
        is_padding = "\t" not in bare and not all(map(cell_kind, sample[0].split()))
        sample = bare.split("\n") if is_padding else sample
    common = (d for d in ";\t|," if d in text and 2 * sum(d in x for x in sample) > len(sample))
    delimiter = next(common, " ")
    if delimiter == "," and '","' not in sample[0] and _has_decimal_commas(sample, first_line):
        delimiter = " "
    return ";" if delimiter == " " and len(sample[0].split()) == 1 else delimiter


def _has_decimal_commas(sample: list[str], first_line: str) -> bool:
    """Tell "-0,5" and "9,081", which are decimals, from "17,512", which may be two integers."""
    rows = [line.replace('"', "").split() for line in sample]
    words = [word for row in rows[:-1] or rows for word in row if "," in word]
    if not all(map(cell_kind, words)):
        return False
    has_one_heading = "," not in first_line and re.search("[A-Za-z]", first_line)
    return bool(
        # No integer is written as -0, or with a leading zero.
        any(re.match(r"-0,|-?(0|[1-9]\d*+),0\d", word) for word in words)
        # Every number has one decimal, or an exponent.
        or all(re.fullmatch(r"[^:]*,\d(\d*+[eE].*)?", word) for word in words)
        # Under a single heading, the part before the comma hardly changes.
        or (has_one_heading and ":" not in sample[0] and len({w.split(",")[0] for w in words}) < 4)
        # Blanks separate the numbers, or several rows have no comma.
        or sum(bool(cell_kind(word)) for word in rows[0]) > 1
        or len(words) < len(rows) - 2
    )


def _first_sample_row(row: Callable[[int], list[str]], kinds: dict[int, str], top: int = 0) -> int:
    """Return the first line, from `top` on, whose cells are of the `kinds` of the table's."""

    def fits(cells: list[str]) -> bool:
        filled = [i for i in kinds if cells[i]] if len(cells) > max(kinds) else []
        return bool(filled) and all(cell_kind(cells[i]) == kinds[i] for i in filled)

    first = next((n for n in range(top, 600) if fits(row(n))), None)
    if first is None:
        raise ValueError("No row holds a number in every column.")
    # One row of settings may stand under their names, and above the table's own headings.
    below = next(filter(any, map(row, range(first + 1, first + 4))), [])
    headings = {cell for i, cell in enumerate(below) if i in kinds and cell and not cell_kind(cell)}
    if first > top and len(headings) == len(kinds) > 1:
        with suppress(ValueError):
            return _first_sample_row(row, kinds, first + 1)
    # A data frame's default headings are 0, 1, 2 or, beside an index, a blank and 0.
    cells = row(first)
    counted = [str(i) for i in range(len(cells))]
    integers = (re.fullmatch(r"-?\d+", c) for n in range(first + 1, first + 10) for c in row(n))
    if cells == ["", *counted[:-1]] or (cells == counted and (len(cells) > 2 or not any(integers))):
        return first + 1
    while first > top and _is_damaged_sample(row(first - 1), cells, list(kinds)):
        first -= 1
    return first


def _is_damaged_sample(cells: list[str], intact: list[str], columns: list[int]) -> bool:
    """Tell whether a row above the first intact one starts like it, and so is no header."""
    if len(cells) != len(intact):
        return False
    cell, usual = cells[columns[0]], intact[columns[0]]
    if kind := cell_kind(cell):
        return kind == "number" or len(cell) == len(usual)
    n_decimals = len(re.sub(r"^.*[.,]|^[^.,]*$", "", usual))
    is_as_precise = n_decimals > 1 and re.fullmatch(rf"[^#:=]*\d\W\d{{{n_decimals}}}\W?", cell)
    is_among_numbers = len(columns) > 1 and all(cell_kind(cells[i]) for i in columns[1:])
    has_number = re.fullmatch(r"(\w+ )?[-+]?\d+(\W\d+)?", cell)
    return bool(is_as_precise or (is_among_numbers and has_number))


@lru_cache(maxsize=16)  # the files of a folder mostly have the same title
def _read_title(
    lines: tuple[str, ...], delimiter: str, kinds: tuple[tuple[int, str], ...], has_points: bool
) -> tuple[dict[int, str], list[Clock]]:
    """Return the headings by column, and the stated rates. `has_points` is about the numbers."""
    last = (
        _title_cells(lines[-1], delimiter) if lines and delimiter == "," and not has_points else []
    )
    if 1 < len(last) <= kinds[-1][0] and all(re.match(r"\D", cell) for cell in last):
        raise ValueError(
            f"Line {len(lines)} names {len(last)} columns, but the rows below have more. "
            "If the numbers have decimal commas, save with semicolons between columns."
        )
    worded = [line for line in lines if re.search(r"\w", line) and line[:4].lower() != "sep="]
    return _headings(worded, delimiter, dict(kinds)), _stated_clocks(list(lines), delimiter)


def _headings(lines: list[str], delimiter: str, kinds: dict[int, str]) -> dict[int, str]:
    """Name the columns from a legend or the nearest row of headings, and add any row of units."""
    columns, width = list(kinds), max(kinds) + 1
    rows = [_title_cells(line, delimiter) for line in lines]
    # The rows between a legend and the table hold the channels' settings, each behind a caption.
    # The captions have a column of their own, or stand over the time column.
    legend = max(
        (
            n
            for n, row in enumerate(rows)
            if len(row) >= max(width, 2)
            if (_NAMES if len(row) == width + 1 else _LEGEND).fullmatch(row[0])
        ),
        key=lambda n: (not NUMBER.fullmatch(rows[n][1]), bool(_LEGEND.fullmatch(rows[n][0])), n),
        default=len(rows),
    )
    units: list[str] = []
    for n, row in reversed(list(enumerate(rows))):
        # First line the row's cells up with the table's columns.
        is_captioned = n >= legend and len(row) == len(rows[legend]) and not _AXIS.match(row[0])
        if delimiter == " " and kinds.get(1) == "timestamp" and 0 not in kinds:
            if not re.match(r"(?i)time|zeit|uhr|hh", "".join(row[1:2])):
                row = ["", *row]  # one heading over a date and a time of day
        elif len(row) > width and (is_captioned or _starts_with_caption(row, rows, width)):
            row = row[1:]
        elif is_captioned:
            row = ["", *row[1:]]
        if len(row) < width or not all(row[i] for i in columns[1:]):
            continue
        # Then it holds the units, or settings, or else the names.
        cells = [row[i] for i in columns if row[i]] or [""]
        are_units = 2 * sum(bool(_UNIT.fullmatch(c) or unit_named(c)) for c in cells) > len(cells)
        are_units |= cells[0] in SECONDS and any(_AXIS.match(r[0]) for r in rows[-3:] if r)
        is_setting = len(cells) > 1 and NUMBER.fullmatch(cells[1]) and not _AXIS.match(cells[0])
        if are_units and not units:
            units = row
        elif not (is_setting or (is_captioned and n > legend) or _stated_clocks([lines[n]], ",")):
            bare = [unit.strip("()[]-") for unit in units] + [""] * len(row)
            return {
                i: f"{name} [{bare[i]}]" if name and bare[i] and not split_unit(name)[1] else name
                for i, name in enumerate(row)
            }
    return dict(enumerate(units))


def _stated_clocks(lines: list[str], delimiter: str) -> list[Clock]:
    """Find each rate or step that stands behind its name, or under it."""
    for above, below in pairwise([split_line(line, delimiter) for line in lines]):
        if len(above) > 1 and not any(map(NUMBER.fullmatch, above)):
            lines = [*lines, *(f"{name}={cell}" for name, cell in zip(above, below, strict=False))]
    pattern = re.compile(_FIELD + _VALUE.format("," * (delimiter != ",")), re.IGNORECASE)
    fields = (field for line in lines for field in pattern.findall(line))
    return [c for name, n, unit in fields for c in clocks_from_fields({name: f"{n} {unit}"})]


def _title_cells(line: str, delimiter: str) -> list[str]:
    line = line.lstrip("#% ")
    if delimiter == " ":  # a unit in brackets belongs to the word before it
        return [
            c.strip('"')
            for c in re.findall(r'"[^"]*+"|\S++(?: [(\[][^)\]]{0,40}[)\]](?!\S))?', line)
        ]
    cells = split_line(line, delimiter)
    return cells[: max((i + 1 for i, cell in enumerate(cells) if cell), default=0)]


def _starts_with_caption(row: list[str], rows: list[list[str]], width: int) -> bool:
    """Tell ``Legend,Ch1,Ch2`` from ``x,y,Comment`` where the table has two columns."""
    if len(row) != width + 1:
        return False
    stems = [re.sub(r"\d+", "0", cell) for cell in row]
    numbered = len(row) > 2 and len(set(stems[1:])) == 1 and stems[0] != stems[1]
    settings = any(len(r) == len(row) and all(map(NUMBER.fullmatch, r[1:])) for r in rows[-20:])
    return bool(_CAPTION.fullmatch(row[0]) or ((numbered or settings) and not _AXIS.match(row[0])))
