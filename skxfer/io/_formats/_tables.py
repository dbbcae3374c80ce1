"""Tables: delimited text, workbooks and Parquet."""

import json
import re
from contextlib import suppress
from itertools import takewhile
from pathlib import Path
from typing import Any, TextIO

import numpy as np
from numpy.typing import NDArray

from skxfer._utils.errors import parsing, require
from skxfer.io._clock import clocks_from_fields
from skxfer.io._columns import Column, as_column, cell_problem, timestamp_column, to_seconds
from skxfer.io._formats._layout import HEAD_CHARACTERS, Layout, find_layout
from skxfer.io._headings import names, unit_field
from skxfer.io._limits import MAX_COLUMNS, MIN_SAMPLES, check_size
from skxfer.io._text import MISSING, check_last_number, open_sheets, open_text, split_line, to_float


def read_text(path: Path) -> list[Column]:
    """Read delimited text."""
    with open_text(path) as file:
        layout = find_layout(file)
        read_clean = _read_aligned if layout.delimiter == " " else _read_delimited
        columns = read_clean(path, layout) or _read_cells(file, layout)
        check_last_number(file)
    return columns


def read_workbook(path: Path) -> list[Column]:
    """Read the sheets that hold a table. If several do, the names are ``sheet/heading``."""
    tables = {}
    for name, sheet in open_sheets(path).items():
        rows = re.findall(r"(?m)^(?:[\t-]*+|[^\n]*\t-?)\d", sheet.read(HEAD_CHARACTERS))
        n_numeric = sum(not row.strip("\t-0123456789") for row in rows)
        if n_numeric >= MIN_SAMPLES or len(rows) >= 100:  # and not a list of settings
            tables[name] = _read_cells(sheet, find_layout(sheet))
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


def _read_aligned(path: Path, layout: Layout) -> list[Column] | None:
    """Read a table of bare numbers between blanks with NumPy, which is faster than pandas."""
    if not "".join(layout.lines[layout.first :][:1]).strip() or layout.decimal != ".":
        return None
    with suppress(ValueError):
        table = np.loadtxt(path, comments=None, skiprows=layout.first, ndmin=2, encoding="latin-1")
        if table.shape[1] == len(layout.kinds) and np.isfinite(table).all():
            return [_column(samples, i, layout) for i, samples in enumerate(table.T)]
    return None


def _read_delimited(path: Path, layout: Layout) -> list[Column] | None:
    """Read a table that has no bad cell and no odd row with Arrow, which is faster than pandas."""
    filled = sorted([*layout.kinds, *layout.texts])
    if filled[-1] >= len(filled):  # a column between the others is blank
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


def _read_cells(file: TextIO, layout: Layout) -> list[Column]:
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


def _parse(file: TextIO, layout: Layout, n_columns: int) -> list[NDArray]:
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


def _values(cells: NDArray, i: int, layout: Layout) -> NDArray:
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


def _column(samples: NDArray, i: int, layout: Layout) -> Column:
    if layout.kinds.get(i) == "timestamp":
        return timestamp_column(samples)
    heading = layout.names.get(i)
    column = Column(heading or f"column {i + 1}", samples, layout.clocks, bool(heading))
    column.in_table, column.role = True, "text" if i in layout.texts else None
    return column
