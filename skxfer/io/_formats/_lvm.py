"""LabVIEW measurement files."""

import re
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from skxfer._utils.errors import parsing, require
from skxfer.io._clock import clocks_from_step
from skxfer.io._columns import Column, to_seconds
from skxfer.io._formats._tables import read_text
from skxfer.io._headings import axis_problem, time_unit
from skxfer.io._text import check_last_number, open_text

_SPECIAL_BLOCK = r"(?s)\*\*\*Start_Special\*\*\*.*?(\*\*\*End_Special\*\*\*[^\n]*\n?|\Z)"


def read_lvm(path: Path) -> list[Column]:
    """Read a LabVIEW measurement file, joining segments that follow each other without a gap."""
    lvm_read = require("lvm_read", "formats")
    with open_text(path) as file:
        if not file.readline().startswith("LabVIEW"):
            return read_text(path)  # saved without headers
        text = re.sub(_SPECIAL_BLOCK, "", file.read()).rstrip()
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
        joined = all(_follows(*pair) for pair in pairwise(segments))
        runs = [segments] if joined else [[segment] for segment in segments]
        return [
            channel
            for number, run in enumerate(runs, start=1)
            for channel in _channels(run, "" if joined else f"segment {number}/")
        ]


def _follows(earlier: dict[str, Any], later: dict[str, Any]) -> bool:
    """Whether by its start time, its offset or both, a segment carries on from the one before."""
    if earlier["Channel names"] != later["Channel names"]:
        return False
    if earlier["Delta_X"][0] != later["Delta_X"][0]:
        return False
    step, unit = earlier["Delta_X"][0], time_unit(_axis(earlier)) or 1.0
    duration = len(earlier["data"]) * step
    clock = np.diff(to_seconds([earlier["Time"][0], later["Time"][0]]))[0] / unit
    offset = later["X0"][0] - earlier["X0"][0]
    slack = step / 2 + duration * _rounding(step)
    return any(abs(shift - duration) <= slack for shift in (clock, offset, clock + offset))


def _axis(header: dict[str, Any]) -> str:
    return " ".join("".join(header.get(key, [])[:1]) for key in ("X_Dimension", "X_Unit_Label"))


def _rounding(step: float) -> float:
    """LabVIEW writes six decimals, and switches to an exponent for the smallest steps."""
    return 5e-7 / step if step >= 1e-4 and step == round(step, 6) else 5e-7


def _channels(segments: list[dict[str, Any]], prefix: str) -> list[Column]:
    header = segments[0]
    unit = time_unit(axis := _axis(header)) or 1.0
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
            clocks = [] if step * unit == 1 else clocks_from_step(step * unit, _rounding(step))
            column = Column(prefix + name, samples, clocks, group=prefix, time=time)
            column.problem = axis_problem(axis)
            column.unit = "".join(header.get("Y_Unit_Label", [])[entry : entry + 1])
            channels.append(column)
    return channels
