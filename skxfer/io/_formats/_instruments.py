"""The formats of recorders and analysers: WAV, TDMS, LabVIEW measurement and universal files."""

import io
import logging
import re
import struct
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from skxfer._utils.errors import parsing, require
from skxfer.io._columns import Column, as_column, to_seconds
from skxfer.io._formats._tables import read_text
from skxfer.io._headings import axis_problem, time_unit, unit_field
from skxfer.io._limits import LENGTH_SLACK, check_size
from skxfer.io._sampling_rate import clocks_from_fields, clocks_from_step
from skxfer.io._text import check_last_number, open_text

_WAV_OPEN_LENGTH = 0x7FFF0000  # and above: what programs write that cannot seek back
# The scales that npTDMS applies. For any other, it returns the raw counts.
_TDMS_SCALES = {"Linear", "Polynomial", "Table", "Add", "Subtract", "AdvancedAPI", "Strain"}
_TDMS_SCALES |= {"RTD", "Thermistor", "Thermocouple"}
_LVM_SPECIAL_BLOCK = r"(?s)\*\*\*Start_Special\*\*\*.*?(\*\*\*End_Special\*\*\*[^\n]*\n?|\Z)"
_UFF_START = re.compile(rb"(?<![^\r\n]) {0,4}-1[ \t]*+(\r\n?|\n)(?= {0,4}58(b|[ \t]*+[\r\n]))")
_UFF_END = re.compile(rb"    -1[ \t]*+(\r\n?|\n|[\0\x1a]*+\Z)")
_UFF_TIME_FUNCTIONS = (0, 1)  # general, time response
_UFF_TIME_AXES = (0, 1, 17)  # unknown, general, time
_UFF_DIRECTIONS = ("", "X", "Y", "Z", "RX", "RY", "RZ")


def read_wav(path: Path) -> list[Column]:
    """Read a WAV file, with integer samples scaled to a full scale of 1."""
    import soundfile

    with parsing("a WAV file"):
        file = soundfile.SoundFile(io.BytesIO(_wav_with_true_length(path.read_bytes())))
    with file:
        check_size(8 * file.frames * file.channels, "In floating point, the file")
        samples = file.read(dtype="f4" if file.subtype == "FLOAT" else "f8", always_2d=True)
    fields: dict = {"clocks": clocks_from_step(1 / file.samplerate, 0), "has_heading": False}
    return [Column(str(i), x, role="channel", **fields) for i, x in enumerate(samples.T)]


def _wav_with_true_length(data: bytes) -> bytes:
    """Compare the declared length of the samples with the file, which the library does not do.

    A file that is cut is refused. A length that the recorder left open, or did not bring up to
    date, is replaced.
    """
    is_w64, order = data[:4] == b"riff", ">" if data[:4] == b"RIFX" else "<"
    n_name, length = (16, struct.Struct("<Q")) if is_w64 else (4, struct.Struct(f"{order}I"))
    n_head, at = n_name + length.size, 40 if is_w64 else 12
    if data[:4] not in (b"RIFF", b"RIFX", b"RF64", b"BW64", b"riff"):
        return data
    included = n_head * is_w64  # W64 counts a chunk's head in its length
    while 0 <= at < len(data) and data[at : at + 4] != b"data":
        size = max(length.unpack_from(data, at + n_name)[0] - included, 0)
        at += n_head + size + -size % (8 if is_w64 else 2)
    at = at if at < len(data) else data.index(b"data")  # some programs leave out the padding
    place, found = at + n_name, len(data) - at - n_head
    if data[12:16] == b"ds64":  # RF64 keeps the length in a chunk of its own
        place, length = 28, struct.Struct("<Q")
    stated = length.unpack_from(data, place)[0] - included
    is_open = stated >= (_WAV_OPEN_LENGTH if length.size == 4 else 2**62)
    if not is_open and stated > 64 + (1 + LENGTH_SLACK) * found:
        raise ValueError(f"it has {found} of {stated} bytes")
    behind = data[at + n_head + max(stated, 0) :][:16]
    is_followed = re.match(rb"\0{0,7}([ -~]{4}..[\0-\x7f]\0|ID3|TAG|[a-z]{4}\xf3)", behind, re.S)
    if is_open or stated <= 0 or (found > 64 + (1 + LENGTH_SLACK) * stated and not is_followed):
        return data[:place] + length.pack(found + included) + data[place + length.size :]
    return data


def read_tdms(path: Path) -> list[Column]:
    """Read the channels of a TDMS file, named ``group/channel``."""
    nptdms = require("nptdms", "formats")
    # Given an open file, the library does not trust an index file that may lie beside it.
    with parsing("a TDMS file"), path.open("rb") as file, _tdms_silenced():
        history = _tdms_history(file)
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
            _tdms_channel(
                c, history[c.path], [contents[c.group_name].properties, contents.properties]
            )
            for c in channels
        ]


@contextmanager
def _tdms_silenced() -> Iterator[None]:
    """npTDMS prints warnings, each of which is either harmless or raised here as an error."""

    def drop(record: logging.LogRecord) -> bool:
        return False

    with ExitStack() as stack:
        for name in ("nptdms.reader", "nptdms.tdms_segment", "nptdms.scaling"):
            logging.getLogger(name).addFilter(drop)
            stack.callback(logging.getLogger(name).removeFilter, drop)
        yield


def _tdms_history(file: Any) -> dict[str, dict[int, dict[str, Any]]]:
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


def _tdms_channel(channel: Any, history: dict[int, dict[str, Any]], above: list[Any]) -> Column:
    """Make a channel. `above` holds the properties of its group and of the file."""
    group, stated = f"{channel.group_name}/", channel.properties
    column = as_column(group + channel.name, channel[:], group=group, in_table=True)
    column.unit = unit_field(stated)
    unit = time_unit(stated.get("wf_xunit_string", "")) or 1.0
    # LabVIEW writes a step of 1 for data without timing.
    if (step := float(str(stated.get("wf_increment", 1)).replace(",", ".")) * unit) != 1:
        column.clocks = clocks_from_step(step, 1e-7)
        if cause := _tdms_interruption(
            {n: p for n, p in history.items() if n < len(channel)}, unit
        ):
            column.problem = f"{cause} Export one evenly sampled part."
    for properties in (stated, *above):
        settings = {key: value for key, value in properties.items() if key[:3] != "wf_"}
        column.clocks = column.clocks or clocks_from_fields(settings)
        scales = {value for key, value in properties.items() if key.endswith("]_Scale_Type")}
        if (unknown := scales - _TDMS_SCALES) and properties.get("NI_Scaling_Status") != "scaled":
            column.problem = f"Its scale {unknown.pop()!r} cannot be applied. Export scaled values."
    label = f"{stated.get('wf_xname', '')} {stated.get('wf_xunit_string', '')}"
    column.problem = axis_problem(label) or column.problem
    return column


def _tdms_interruption(history: dict[int, dict[str, Any]], unit: float) -> str | None:
    """Find a change of rate or a gap. A start time that is merely repeated shows none."""
    timed = [
        (n, stated)
        for n, stated in history.items()
        if isinstance(stated.get("wf_increment"), float)
    ]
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


def read_lvm(path: Path) -> list[Column]:
    """Read a LabVIEW measurement file, joining segments that follow each other without a gap."""
    lvm_read = require("lvm_read", "formats")
    with open_text(path) as file:
        if not file.readline().startswith("LabVIEW"):
            return read_text(path)  # saved without headers
        text = re.sub(_LVM_SPECIAL_BLOCK, "", file.read()).rstrip()
        text = re.sub(r"\n([\t,]?\n){2,}", r"\n\1", text)  # each blank line would be a segment
        check_last_number(file)
    with parsing("a LabVIEW measurement file"):
        if re.match(r"[A-Za-z*]", text[text.rfind("\n") + 1 :]):
            raise ValueError("it ends inside a header")
        # Not lvm_read.read, which loads and writes pickles beside the file.
        contents = lvm_read.read_str(f"LabVIEW Measurement\n{text}\n")
        segments = [contents[i] for i in range(contents["Segments"])]
        for segment in segments:
            if len(segment["data"]) < np.nanmax(segment.get("Samples", [1])):
                raise ValueError("a segment has fewer samples than it declares")
        joined = all(_lvm_segment_follows(*pair) for pair in pairwise(segments))
        runs = [segments] if joined else [[segment] for segment in segments]
        return [
            channel
            for number, run in enumerate(runs, start=1)
            for channel in _lvm_channels(run, "" if joined else f"segment {number}/")
        ]


def _lvm_segment_follows(earlier: dict[str, Any], later: dict[str, Any]) -> bool:
    """Whether by its start time, its offset or both, a segment carries on from the one before."""
    if earlier["Channel names"] != later["Channel names"]:
        return False
    if earlier["Delta_X"][0] != later["Delta_X"][0]:
        return False
    step, unit = earlier["Delta_X"][0], time_unit(_lvm_axis(earlier)) or 1.0
    duration = len(earlier["data"]) * step
    clock = np.diff(to_seconds([earlier["Time"][0], later["Time"][0]]))[0] / unit
    offset = later["X0"][0] - earlier["X0"][0]
    slack = step / 2 + duration * _lvm_rounding(step)
    return any(abs(shift - duration) <= slack for shift in (clock, offset, clock + offset))


def _lvm_axis(header: dict[str, Any]) -> str:
    return " ".join("".join(header.get(key, [])[:1]) for key in ("X_Dimension", "X_Unit_Label"))


def _lvm_rounding(step: float) -> float:
    """LabVIEW writes six decimals, and switches to an exponent for the smallest steps."""
    return 5e-7 / step if step >= 1e-4 and step == round(step, 6) else 5e-7


def _lvm_channels(segments: list[dict[str, Any]], prefix: str) -> list[Column]:
    header = segments[0]
    unit = time_unit(axis := _lvm_axis(header)) or 1.0
    # With a time column for each channel, the header's entries are spaced out alike.
    entries = [i for i, step in enumerate(header["Delta_X"]) if step == step]
    channels: list[Column] = []
    time = None
    for i, name in enumerate(header["Channel names"][: header["data"].shape[1]]):
        samples = np.concatenate([segment["data"][:, i] for segment in segments])
        if name == "X_Value":
            label = header["X_Unit_Label"][0] if unit != 1 else "s"
            time = None if np.isnan(samples).all() else Column(f"X_Value [{label}]", samples)
        elif name != "Comment":
            step = header["Delta_X"][entry := entries[len(channels)]]
            # LabVIEW writes a step of 1 for data without timing.
            clocks = [] if step * unit == 1 else clocks_from_step(step * unit, _lvm_rounding(step))
            column = Column(prefix + name, samples, clocks, group=prefix, time=time)
            column.problem = axis_problem(axis)
            column.unit = "".join(header.get("Y_Unit_Label", [])[entry : entry + 1])
            channels.append(column)
    return channels


def read_uff(path: Path) -> list[Column]:
    """Read the time records (data set 58) of a universal file."""
    pyuff = require("pyuff", "formats")
    with parsing("a universal file"), TemporaryDirectory() as folder:
        # pyuff passes over a data set whose delimiters are padded, so it gets a tidy copy.
        data, sets, end = path.read_bytes(), [], 0
        while start := _UFF_START.search(data, end):
            close = _UFF_END.search(data, start.end())
            if close is None or _UFF_START.match(data, close.start()):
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
        if record["func_type"] in _UFF_TIME_FUNCTIONS
        and record["abscissa_spec_data_type"] in _UFF_TIME_AXES
        and "hz" not in record["abscissa_axis_units_lab"].lower()
    ]
    if records and not waveforms:
        raise ValueError(axis_problem("frequency or order"))
    titles = Counter(record["id1"] for record in waveforms)
    return [_uff_channel(record, titles[record["id1"]] == 1) for record in waveforms]


def _uff_channel(record: dict[str, Any], has_own_title: bool) -> Column:
    n, unit, direction = record["num_pts"], record["abscissa_axis_units_lab"], record["rsp_dir"]
    sign = "+" if direction > 0 else "-" if direction else ""
    place = f"{record['rsp_node']}{sign}{_UFF_DIRECTIONS[abs(direction) % 7]}"
    column = Column(record["id1"] if has_own_title else place, record["data"][:n], role="channel")
    column.unit = record["ordinate_axis_units_lab"]
    column.problem = axis_problem(f"{record['abscissa_axis_lab']} {unit}".replace("NONE", ""))
    if record["abscissa_spacing"]:
        column.clocks = clocks_from_step(record["abscissa_inc"] * (time_unit(unit) or 1), 5e-6)
    else:
        column.time = Column(f"time [{unit}]", record["x"][:n])
    return column
