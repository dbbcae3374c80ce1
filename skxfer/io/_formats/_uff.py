"""Universal files: the functions of data set 58."""

import re
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from skxfer._utils.errors import parsing, require
from skxfer.io._clock import clocks_from_step
from skxfer.io._columns import Column
from skxfer.io._headings import axis_problem, time_unit

_START = re.compile(rb"(?<![^\r\n]) {0,4}-1[ \t]*+(\r\n?|\n)(?= {0,4}58(b|[ \t]*+[\r\n]))")
_END = re.compile(rb"    -1[ \t]*+(\r\n?|\n|[\0\x1a]*+\Z)")
_TIME_FUNCTIONS = (0, 1)  # general, time response
_TIME_AXES = (0, 1, 17)  # unknown, general, time
_DIRECTIONS = ("", "X", "Y", "Z", "RX", "RY", "RZ")


def read_uff(path: Path) -> list[Column]:
    """Read the time records (data set 58) of a universal file."""
    pyuff = require("pyuff", "formats")
    with parsing("a universal file"), TemporaryDirectory() as folder:
        # pyuff passes over a data set whose delimiters are padded, so it gets a tidy copy.
        data, sets, end = path.read_bytes(), [], 0
        while start := _START.search(data, end):
            close = _END.search(data, start.end())
            if close is None or _START.match(data, close.start()):
                raise ValueError("a data set is not closed")
            sets.append(b"    -1\n" + data[start.end() : close.start()] + b"    -1\n")
            end = close.end()
        if not data.rstrip(b" \t\r\n\0\x1a")[6:].endswith(b"    -1"):
            raise ValueError("its last data set is not closed")
        (copy := Path(folder, "records.uff")).write_bytes(b"".join(sets))
        file = pyuff.UFF(str(copy))
        read = getattr(file, "read_datasets", None) or file.read_sets  # the name up to pyuff 2.5
        records = [read(i) for i in range(len(sets))]
        if any(len(record["data"]) < record["num_pts"] for record in records):
            raise ValueError("a record has fewer samples than it declares")
    waveforms = [
        record
        for record in records
        if record["func_type"] in _TIME_FUNCTIONS
        and record["abscissa_spec_data_type"] in _TIME_AXES
        and "hz" not in record["abscissa_axis_units_lab"].lower()
    ]
    if records and not waveforms:
        raise ValueError(axis_problem("frequency or order"))
    titles = Counter(record["id1"] for record in waveforms)
    return [_column(record, titles[record["id1"]] == 1) for record in waveforms]


def _column(record: dict[str, Any], has_own_title: bool) -> Column:
    n, unit, direction = record["num_pts"], record["abscissa_axis_units_lab"], record["rsp_dir"]
    sign = "+" if direction > 0 else "-" if direction else ""
    place = f"{record['rsp_node']}{sign}{_DIRECTIONS[abs(direction) % 7]}"
    column = Column(record["id1"] if has_own_title else place, record["data"][:n], role="channel")
    column.unit = record["ordinate_axis_units_lab"]
    column.problem = axis_problem(f"{record['abscissa_axis_lab']} {unit}".replace("NONE", ""))
    if record["abscissa_spacing"]:
        column.clocks = clocks_from_step(record["abscissa_inc"] * (time_unit(unit) or 1), 5e-6)
    else:
        column.time = Column(f"time [{unit}]", record["x"][:n])
    return column
