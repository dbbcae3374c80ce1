"""Tables: delimited text, workbooks and Parquet."""

import json
import re
from contextlib import suppress
from pathlib import Path
from typing import Any, TextIO

import numpy as np
from numpy.typing import NDArray

from skxfer._errors import parsing
from skxfer._extras import require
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
        columns = _read_numbers(path, layout) or _read_cells(file, layout)
    check_last_number(path)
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


def _read_numbers(path: Path, layout: Layout) -> list[Column] | None:
    """Read a table of nothing but finite numbers with Arrow, which is faster than pandas."""
    if list(layout.kinds.values()) != ["number"] * layout.width:
        return None
    csv = require("pyarrow.csv", "formats")
    types = dict.fromkeys(map(str, range(layout.width)), "float64")
    with suppress(ValueError):
        table = csv.read_csv(
            str(path),
            csv.ReadOptions(use_threads=False, skip_rows=layout.first, column_names=list(types)),
            csv.ParseOptions(delimiter=layout.delimiter, quote_char=False),
            csv.ConvertOptions(column_types=types, decimal_point=layout.decimal, null_values=[]),
        )
        columns = [_column(layout, i, cells.to_numpy()) for i, cells in enumerate(table)]
        if all(np.isfinite(column.samples).all() for column in columns):
            return columns
    return None


def _read_cells(file: TextIO, layout: Layout) -> list[Column]:
    """Read any table, and note the line of each column's first bad cell."""
    lines = layout.lines[max(layout.first - 1, 0) :][:100]
    widths = [len(split_line(line, layout.delimiter)) for line in lines]
    table = _parse(file, layout, min(max(layout.width, *widths), 2 * MAX_COLUMNS) + 1)
    # A column that is blank in most rows is a dead sensor or a slow one, and keeps its position.
    headed = [i for i, name in layout.names.items() if name and not names(name, "remark")]
    numeric = {*layout.kinds, *(i for i in headed if i in table and i not in layout.texts)}
    values = {i: _values(table[i], layout.kinds.get(i), layout.decimal) for i in numeric}
    is_sample = _sample_rows(table, {i: values[i] for i in layout.kinds})
    width = max(layout.width, len(layout.names), widths[0] if layout.first else 0)
    for line in table.index[is_sample & table.iloc[:, width:].notna().any(axis=1)][:1]:
        raise ValueError(f"Line {line} has more cells than the other rows.")
    columns = []
    for i, cells in table.loc[is_sample, sorted([*numeric, *layout.texts])].items():
        if i in layout.texts:
            texts = cells.fillna("").astype(str).str.strip().to_numpy(object)
            columns.append(_column(layout, i, texts, role="text"))
            continue
        column = _column(layout, i, values[i][is_sample])
        is_bad = ~np.isfinite(column.samples)
        for line, cell in cells[is_bad].head(1).astype(object).fillna("").items():
            column.problem = cell_problem(f"Line {line}", str(cell), column.name)
        if layout.kinds.get(i) == "timestamp":
            columns.append(timestamp_column(column.samples, problem=column.problem))
        elif i <= max(layout.kinds) or np.count_nonzero(~is_bad) > 1:  # or else it holds a setting
            columns.append(column)
    return columns


def _parse(file: TextIO, layout: Layout, n_columns: int) -> Any:
    """Return a DataFrame of the cells, whose index is the number of each line."""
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
    table.index += layout.first + 1
    return table


def _values(cells: Any, kind: str | None, decimal: str) -> NDArray[np.float64]:
    if kind == "timestamp":
        return to_seconds(cells)
    if cells.dtype.kind in "fiu":
        return cells.to_numpy(np.float64)
    return np.array([to_float(str(cell), decimal) for cell in cells])


def _sample_rows(table: Any, values: dict[int, NDArray]) -> NDArray[np.bool_]:
    """Mark the rows that are meant as samples: all but the blank ones and the closing remarks."""
    is_sample = ~np.all(np.isnan(list(values.values())), axis=0)
    if not is_sample.any():
        raise ValueError("No row holds a number in every column.")
    *previous, last = np.flatnonzero(is_sample)[-2:]
    if any(table[i].isna().iloc[last] and np.isfinite(values[i][previous]).any() for i in values):
        raise ValueError(f"The file is truncated: its last row, line {table.index[last]}, is cut.")
    for line, *cells in table.loc[~is_sample, list(values)].dropna(how="all").itertuples():
        row, text = line - table.index[0], next(str(cell).strip() for cell in cells if cell == cell)
        is_remark = re.search(r"[^\W\d_]{2}|^#|--|==|``", text) and not MISSING.fullmatch(text)
        is_sample[row] = bool(text) and not (is_remark and row > last)
    return is_sample


def _column(layout: Layout, i: int, samples: NDArray, **fields: Any) -> Column:
    heading = layout.names.get(i)
    name = heading or f"column {i + 1}"
    return Column(name, samples, layout.clocks, bool(heading), in_table=True, **fields)
