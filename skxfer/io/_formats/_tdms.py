"""NI's TDMS files."""

import logging
from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from skxfer._utils.errors import parsing, require
from skxfer.io._clock import clocks_from_fields, clocks_from_step
from skxfer.io._columns import Column, as_column
from skxfer.io._headings import axis_problem, time_unit, unit_field
from skxfer.io._limits import LENGTH_SLACK

# The scales that npTDMS applies. For any other, it returns the raw counts.
_SCALES = {"Linear", "Polynomial", "Table", "Add", "Subtract", "AdvancedAPI", "Strain"}
_SCALES |= {"RTD", "Thermistor", "Thermocouple"}


def read_tdms(path: Path) -> list[Column]:
    """Read the channels of a TDMS file, named ``group/channel``."""
    nptdms = require("nptdms", "formats")
    # Given an open file, the library does not trust an index file that may lie beside it.
    with parsing("a TDMS file"), path.open("rb") as file, _silenced():
        history = _history(file)
        file.seek(0)
        contents = nptdms.TdmsFile.read(file)
        channels = [c for group in contents.groups() for c in group.channels() if len(c)]
        for channel in channels:
            last = (contents.file_status.channel_statuses or {}).get(channel.path)
            if last and last.expected_length - last.read_length > 1 + LENGTH_SLACK * len(channel):
                raise ValueError("its last segment is incomplete")
        if not channels:
            raise ValueError("it holds no samples")
        return [
            _column(c, history[c.path], [contents[c.group_name].properties, contents.properties])
            for c in channels
        ]


@contextmanager
def _silenced() -> Iterator[None]:
    """npTDMS prints warnings, each of which is either harmless or raised here as an error."""

    def drop(record: logging.LogRecord) -> bool:
        return False

    with ExitStack() as stack:
        for name in ("nptdms.reader", "nptdms.tdms_segment", "nptdms.scaling"):
            logging.getLogger(name).addFilter(drop)
            stack.callback(logging.getLogger(name).removeFilter, drop)
        yield


def _history(file: Any) -> dict[str, dict[int, dict[str, Any]]]:
    """Return each channel's properties by the sample from which they hold.

    npTDMS shows only their last values, so this listens in on a private method of one reader.
    That is why the package bounds the version of npTDMS.
    """
    reader = require("nptdms.reader", "formats").TdmsReader(file)
    read_segment, ends = reader._read_segment_metadata, [0]
    history: dict[str, dict[int, dict[str, Any]]] = defaultdict(dict)

    def listen(*arguments: Any) -> Any:
        segment, properties = read_segment(*arguments)
        ends.append(segment.next_segment_pos)
        for name, values in (properties or {}).items():
            n_before = getattr(reader.object_metadata.get(name), "num_values", 0)
            history[name][n_before] = next(reversed(history[name].values()), {}) | dict(values)
        return segment, properties

    reader._read_segment_metadata = listen
    reader.read_metadata()
    file.seek(ends[-1])
    if file.read(4) == b"TDSm":
        raise ValueError("its last segment is incomplete")
    return history


def _column(channel: Any, history: dict[int, dict[str, Any]], above: list[Any]) -> Column:
    """Make a channel. `above` holds the properties of its group and of the file."""
    group, stated = f"{channel.group_name}/", channel.properties
    column = as_column(group + channel.name, channel[:], group=group, in_table=True)
    column.unit = unit_field(stated)
    unit = time_unit(stated.get("wf_xunit_string", "")) or 1.0
    # LabVIEW writes a step of 1 for data without timing.
    if (step := float(str(stated.get("wf_increment", 1)).replace(",", ".")) * unit) != 1:
        column.clocks = clocks_from_step(step, 1e-7)
        if cause := _interruption({n: p for n, p in history.items() if n < len(channel)}, unit):
            column.problem = f"{cause} Export one evenly sampled part."
    for properties in (stated, *above):
        settings = {key: value for key, value in properties.items() if key[:3] != "wf_"}
        column.clocks = column.clocks or clocks_from_fields(settings)
        scales = {value for key, value in properties.items() if key.endswith("]_Scale_Type")}
        if (unknown := scales - _SCALES) and properties.get("NI_Scaling_Status") != "scaled":
            column.problem = f"Its scale {unknown.pop()!r} cannot be applied. Export scaled values."
    label = f"{stated.get('wf_xname', '')} {stated.get('wf_xunit_string', '')}"
    column.problem = axis_problem(label) or column.problem
    return column


def _interruption(history: dict[int, dict[str, Any]], unit: float) -> str | None:
    """Find a change of rate or a gap. A start time that is merely repeated shows none."""
    timed = [(n, own) for n, own in history.items() if isinstance(own.get("wf_increment"), float)]
    for (n_earlier, earlier), (n, later) in pairwise(timed):
        step = earlier["wf_increment"] * unit
        if abs(later["wf_increment"] * unit - step) > 1e-6 * step:
            return f"The sampling rate changes after sample {n}."
        shift = unit * (later.get("wf_start_offset", 0) - earlier.get("wf_start_offset", 0))
        if "wf_start_time" in earlier:
            start, end = (stated["wf_start_time"].as_datetime64() for stated in (earlier, later))
            shift += (end - start) / np.timedelta64(1, "s")
        if shift and abs(gap := shift - (n - n_earlier) * step) > max(0.75 * step, 2e-6):
            return f"There is a gap of {gap:.6g} s after sample {n}."
    return None
