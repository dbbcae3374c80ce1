"""Text files, and numbers as people and spreadsheets spell them."""

import csv
import math
import re
from pathlib import Path
from typing import TextIO

from skxfer._extras import require

NUMBER = re.compile(
    r"[-+−]?((\d+([.,]\d+|\.)?|[.,]\d+)([eE][-+−]?\d+)?|[1-9]\d{0,2}([.,'’\s]\d{3})+([.,]\d+)?)"
)
# One mark before three digits: 1,234 is a little over one, or over a thousand.
TWO_READINGS = re.compile(r"[-+−]?[1-9]\d{0,2}[.,]\d{3}")
_SPELLED_WITH = {
    mark: re.compile(
        rf"[-+−]?(\d*|\d+([{other}'’\s]\d{{3}})+(?![eE]))([{mark}]\d*)?([eE][-+−]?\d+)?"
    )
    for mark, other in (".,", ",.")
}
_TO_PYTHON = {
    mark: str.maketrans(f"{mark}−", ".-", f"{other}'’ \xa0\u202f\u2009")
    for mark, other in (".,", ",.")
}
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]  # by preference: numbers are no prose to judge from
_SAMPLE_BYTES = 2**20
_TAIL_BYTES = 2**13


def open_text(path: Path) -> TextIO:
    """Open a file in any encoding that Windows and spreadsheets save text in."""
    with path.open("rb") as file:
        start = file.read(_SAMPLE_BYTES)
    detect = require("charset_normalizer", "formats").from_bytes
    matches = detect(start, cp_isolation=_ENCODINGS, threshold=math.inf)
    match = min(matches, key=lambda match: _ENCODINGS.index(match.encoding), default=None)
    if match is None or "\0" in str(match):
        raise ValueError("The file is not text in UTF-8, UTF-16 or Windows-1252. Save it as CSV.")
    return path.open(encoding=match.encoding.replace("utf_8", "utf_8_sig"), errors="replace")


def split_line(line: str, delimiter: str) -> list[str]:
    """Split a line into cells without their quotes and padding; " " is any white space."""
    line = " ".join(line.split()) if delimiter == " " else line
    try:
        cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
    except csv.Error as error:
        raise ValueError(f"The file is not a table ({error}).") from error
    return [cell.strip() for cell in cells]


def to_float(text: str, decimal: str) -> float:
    """Read a number with the decimal mark `decimal` and any digit grouping; NaN if it is none."""
    text = text.strip()
    if not (NUMBER.fullmatch(text) and _SPELLED_WITH[decimal].fullmatch(text)):
        return math.nan
    return float(text.translate(_TO_PYTHON[decimal]))


def parse_quantity(text: str, units: dict[str, float]) -> float:
    """Read a typed number that may end in one of `units`, such as ``25,6 kHz``."""
    unit = next((u for u in sorted(units, key=len, reverse=True) if text.lower().endswith(u)), "")
    number = text[: len(text) - len(unit)].strip()
    readings = {value for mark in ".," if not math.isnan(value := to_float(number, mark))}
    if not readings:
        raise ValueError(f"{text!r} is not a number.")
    if len(readings) > 1:
        low, high = sorted(readings, key=abs)
        raise ValueError(f"{text!r} could be {low:g} or {high:g}. Write it without grouping.")
    return readings.pop() * units.get(unit, 1)


def check_last_number(path: Path) -> None:
    """Refuse a file that stops inside its last number, if a fixed number format shows that."""
    with path.open("rb") as file:
        file.seek(max(0, path.stat().st_size - _TAIL_BYTES))
        *lines, last = file.read().replace(b"\0", b"").split(b"\n")
    ending = re.compile(rb"(?:\.|[\t;][-+]?\d+,)([\d.eE+-]*)\s*$")
    earlier = [m[1] if (m := ending.search(line)) else b"" for line in lines[-50:] if line.strip()]
    fixed = len(set(map(len, earlier))) == 1 and any(re.search(rb"0$|[eE]", e) for e in earlier)
    if fixed and re.search(rb"[\d.,+-][eE]?$", last):
        cut = ending.search(last)
        if cut is None or len(cut[1]) < len(earlier[0]):
            raise ValueError("The file is truncated: it stops in the middle of its last number.")
