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
from skxfer.io._channels import Channel
from skxfer.io._clock import clocks_from_fields
from skxfer.io._columns import (
    LOST,
    REMARKS,
    as_channel,
    cell_flaw,
    time_channel,
    to_numbers,
    to_seconds,
)
from skxfer.io._layout import HEAD_CHARACTERS, Layout, find_layout
from skxfer.io._limits import MAX_COLUMNS, MIN_SAMPLES, check_size
from skxfer.io._text import check_last_number, open_sheets, open_text, split_line
from skxfer.io._units import unit_field


def read_text(path: Path) -> list[Channel]:
    """Read delimited text."""
    with open_text(path) as file:
        layout = find_layout(file)
        series = _read_numbers(path, layout) or _read_cells(file, layout)
    check_last_number(path)
    return series


def read_workbook(path: Path) -> list[Channel]:
    """Read the sheets that hold a table; if several do, names are ``sheet/heading``."""
    tables = {}
    for name, sheet in open_sheets(path).items():
        rows = re.findall(r"(?m)^(?:[\t-]*+|[^\n]*\t-?)\d", sheet.read(HEAD_CHARACTERS))
        starts = [row for row in rows if not row.strip("\t-0123456789")]
        if len(starts) >= MIN_SAMPLES or len(rows) >= 100:  # and not a list of settings
            tables[name] = _read_cells(sheet, find_layout(sheet))
    if not tables:
        raise ValueError("No sheet holds a table of samples, and the first one is no manifest.")
    for name, series in tables.items() if len(tables) > 1 else ():
        for one in series:
            one.group, one.name = f"{name}/", f"{name}/{one.name}"
    return [one for series in tables.values() for one in series]


def read_parquet(path: Path) -> list[Channel]:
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
        columns = [(f, array.to_numpy()) for f, array in zip(table.schema, arrays, strict=True)]
    series = []
    for field, cells in sorted(columns, key=lambda column: column[0].name not in index):
        named = not re.fullmatch(r"\d*|__index_level_\d+__", field.name)  # as pandas makes up
        unit = unit_field(_decoded(field.metadata))
        series.append(
            as_channel(field.name, cells, clocks=clocks, named=named, is_column=True, unit=unit)
        )
    return series


def _decoded(metadata: dict[bytes, bytes] | None) -> dict[str, str]:
    items = (metadata or {}).items()
    return {key.decode(errors="replace"): value.decode(errors="replace") for key, value in items}


def _read_numbers(path: Path, layout: Layout) -> list[Channel] | None:
    """Read a table of nothing but finite numbers with Arrow, which is faster than pandas."""
    if list(layout.kinds.values()) != ["number"] * layout.width:
        return None
    csv = require("pyarrow.csv", "formats")
    keys = [str(i) for i in range(layout.width)]
    with suppress(ValueError):
        table = csv.read_csv(
            str(path),
            csv.ReadOptions(use_threads=False, skip_rows=layout.first, column_names=keys),
            csv.ParseOptions(delimiter=layout.delimiter),
            csv.ConvertOptions(
                column_types=dict.fromkeys(keys, "float64"),
                decimal_point=layout.decimal,
                null_values=[],
            ),
        )
        columns = [column.to_numpy() for column in table]
        if all(np.isfinite(column).all() for column in columns):
            return [_column(layout, i, column) for i, column in enumerate(columns)]
    return None


def _read_cells(file: TextIO, layout: Layout) -> list[Channel]:
    """Read any table, and note the line of each column's first bad cell."""
    first, kinds, names = layout.first, layout.kinds, layout.names
    table = _parse(file, layout)
    width = max(
        layout.width, len(split_line(layout.lines[first - 1], layout.delimiter)) if first else 0
    )
    width = max(width, len(names))
    # A column that is blank in most rows is a dead sensor or a slow one, and keeps its position.
    sparse = [
        i
        for i in range(min(width, table.shape[1]))
        if i not in kinds and i not in layout.texts and not REMARKS.search(names.get(i, ""))
    ]
    values = {
        i: to_seconds(table[i]) if kinds.get(i) == "timestamp" else _numbers(table[i], layout)
        for i in sorted([*kinds, *sparse])
    }
    keep = ~np.all([np.isnan(values[i]) for i in kinds], axis=0)
    if not keep.any():
        raise ValueError("No row holds a number in every column.")
    last = np.flatnonzero(keep)[-1]
    if len(surplus := np.flatnonzero(keep & table.iloc[:, width:].notna().any(axis=1))):
        raise ValueError(f"Line {surplus[0] + first + 1} has more cells than the other rows.")
    # Of the rows without a number, blank ones and closing remarks are no samples.
    others = table.loc[~keep, list(kinds)].dropna(how="all")
    for row, *cells in others.itertuples():
        text = next(str(cell).strip() for cell in cells if cell == cell)
        is_remark = re.search(r"[^\W\d_]{2}|^#|--|==|``", text) and not LOST.fullmatch(text)
        keep[row] = bool(text) and not (is_remark and row > last)
    before = np.flatnonzero(keep[:last])[-1:]
    if any(table[i].isna().iloc[last] and np.isfinite(values[i][before]).any() for i in kinds):
        raise ValueError(f"The file is truncated: its last row, line {last + first + 1}, is cut.")

    series = []
    for i in sorted([*values, *layout.texts]):
        if i in layout.texts:
            texts = table[i].fillna("").astype(str).str.strip().to_numpy(object)
            series.append(_column(layout, i, texts[keep]))
            series[-1].role = "text"
        elif i <= max(kinds) or np.count_nonzero(np.isfinite(values[i][keep])) > 1:
            series.append(one := _column(layout, i, values[i][keep]))
            for row in np.flatnonzero(keep & ~np.isfinite(values[i]))[:1]:
                cell = "".join(map(str, table[i].iloc[[row]].dropna()))
                one.flaw = cell_flaw(f"Line {row + first + 1}", cell, one.name)
            if kinds.get(i) == "timestamp":
                series[-1] = time_channel(one.samples, flaw=one.flaw)
    return series


def _column(layout: Layout, i: int, samples: NDArray) -> Channel:
    name = layout.names.get(i)
    return Channel(name or f"column {i + 1}", samples, layout.clocks, bool(name), is_column=True)


def _parse(file: TextIO, layout: Layout) -> Any:
    pandas = require("pandas", "formats")
    lines = layout.lines[max(layout.first - 1, 0) :][:100]
    n_cells = max(layout.width, *(len(split_line(line, layout.delimiter)) for line in lines))
    file.seek(0)
    for _ in range(layout.first):  # not skiprows, which would follow a stray quote in a title
        file.readline()
    try:
        table = pandas.read_csv(
            file,
            sep=r"\s+" if layout.delimiter == " " else layout.delimiter,
            decimal=layout.decimal,
            names=range(min(n_cells, 2 * MAX_COLUMNS) + 1),
            keep_default_na=False,
            na_values=[""],
            skipinitialspace=True,
            skip_blank_lines=False,
            low_memory=False,
        )
    except pandas.errors.ParserError as error:
        if line := re.search(r"in line (\d+)", str(error)):
            raise ValueError(
                f"Line {int(line[1]) + layout.first} has more cells than others."
            ) from error
        raise ValueError(f"The file is truncated or has a stray quote ({error}).") from error
    if not table.index.equals(pandas.RangeIndex(len(table))):  # surplus cells became an index
        raise ValueError(f"Line {layout.first + 1} has a stray quote, or more cells than others.")
    return table


def _numbers(cells: Any, layout: Layout) -> NDArray[np.float64]:
    if cells.dtype.kind in "fiu":
        return cells.to_numpy(np.float64)
    return to_numbers(map(str, cells), layout.decimal)
