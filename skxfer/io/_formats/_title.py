"""What the lines above a table say: its columns' names and units, and its rate."""

import re
from functools import lru_cache
from itertools import pairwise

from skxfer.io._clock import Clock, clocks_from_fields
from skxfer.io._headings import SECONDS, split_unit, unit_named
from skxfer.io._text import NUMBER, split_line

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


@lru_cache(maxsize=16)  # the files of a folder mostly have the same title
def read_title(
    lines: tuple[str, ...], delimiter: str, kinds: tuple[tuple[int, str], ...], has_points: bool
) -> tuple[dict[int, str], list[Clock]]:
    """Return the headings by column, and the stated rates. `has_points` is about the numbers."""
    last = _cells(lines[-1], delimiter) if lines and delimiter == "," and not has_points else []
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
    rows = [_cells(line, delimiter) for line in lines]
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


def _cells(line: str, delimiter: str) -> list[str]:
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
