"""How a delimited export is laid out, judged from its first lines."""

import re
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from statistics import median

from skxfer.io._clock import HERTZ, RATE_NAME, SECONDS, Clock, clock_from_field
from skxfer.io._text import NUMBER, TWO_READINGS, parse_quantity, split_line

TIME_OF_DAY = re.compile(r"(?:(\d+):)?(\d+):(\d\d(?:[.,]\d+)?)(?![\d:])")
NOT_A_NUMBER = re.compile(r"[-+]?(nan|inf|infinity)|n/?a|null|#[a-z/0]+[!?]?", re.IGNORECASE)
MAX_COLUMNS = 256
TOO_WIDE = f"A row has over {MAX_COLUMNS} cells. Save one row a sample and one column a channel."

_NUMBER_WITH_UNIT = re.compile(r"[-+]?\d+[.,]\d+\s*[^\d\s.,;:/-][^\d]*2?")
_TIMESTAMP = re.compile(rf"{TIME_OF_DAY.pattern}[\sA-Za-z]*([-+]\d\d:?\d\d|\s\d{{4}})?$")
_UNIT = re.compile(rf"|[(\[].*[)\]]|{'|'.join(SECONDS)}|m?[gv]|(m|mm|in)/s.*", re.IGNORECASE)
_STATED_RATE = re.compile(
    rf"(?:^|[#%,;\t])[\s\"]*({RATE_NAME}(?:[ _]?[(\[]?k?hz[)\]]?)?)[\s\":=,;]+"
    r"(\d[\d.,]*\d)[\s\",;]*(k?hz|k?s/s)?(?![\w.])",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Layout:
    """Where a table's numbers are, and how they are spelled."""

    delimiter: str
    decimal: str
    first_row: int  # lines before the first sample
    width: int  # cells that a row may fill
    padded_width: int  # with trailing delimiters
    names: dict[int, str]  # by position, for the columns of numbers and times
    timestamps: set[int]
    clocks: list[Clock]


def find_layout(lines: list[str]) -> Layout:
    """Work out the layout of a table that starts with `lines`."""
    filled = [line for line in lines if re.search(r"\d", line)]
    if not filled:
        raise ValueError("The file holds no numbers.")
    sample = filled[len(filled) // 2 :][-100:]  # well below any title rows
    delimiter = _find_delimiter(sample)
    rows = [split_line(line, delimiter) for line in lines]
    sample_rows = [split_line(line, delimiter) for line in sample]
    width = Counter(map(len, sample_rows)).most_common(1)[0][0]
    if width > MAX_COLUMNS:
        raise ValueError(TOO_WIDE)
    kinds = {i: kind for i in range(width) if (kind := _column_kind(sample_rows, i)) != "text"}
    if "number" not in kinds.values():
        raise ValueError(f"No column holds numbers; the rows look like {sample[0][:80]!r}.")
    first = _first_sample_row(rows, kinds)
    header = _find_header(lines[:first], rows[:first], delimiter, list(kinds))
    numbers = [
        [row[i] for row in rows[first:] if i < len(row) and NUMBER.fullmatch(row[i])]
        for i, kind in kinds.items()
        if kind == "number"
    ]
    return Layout(
        delimiter=delimiter,
        decimal=_find_decimal(numbers, delimiter),
        first_row=first,
        width=max(width, len(header)),
        padded_width=max(len(header), *map(len, rows[first:])),
        names={i: header[i] if header else "" for i in kinds},
        timestamps={i for i, kind in kinds.items() if kind == "timestamp"},
        clocks=_stated_clocks(lines[:first]),
    )


def _kind(cell: str) -> str:
    if NUMBER.fullmatch(cell) or NOT_A_NUMBER.fullmatch(cell) or _NUMBER_WITH_UNIT.fullmatch(cell):
        return "number"
    return "timestamp" if _TIMESTAMP.search(cell) else "text"


def _column_kind(rows: list[list[str]], column: int) -> str:
    kinds = Counter(_kind(row[column]) for row in rows if column < len(row) and row[column])
    # A channel with many unreadable cells must fail as one, not vanish as text.
    kind = max(("number", "timestamp"), key=kinds.__getitem__)
    return kind if 5 * kinds[kind] > kinds.total() else "text"


def _find_delimiter(sample: list[str]) -> str:
    """Return the delimiter; for a single column, ";", which splits neither number nor name."""
    for delimiter in ";\t|":
        if 2 * sum(delimiter in line and ",\t" not in line for line in sample) > len(sample):
            return delimiter

    def fit(delimiter: str) -> tuple[float, float]:
        rows = [split_line(line, delimiter) for line in sample]
        filled = [[cell for cell in row if cell] or [""] for row in rows]
        shares = [sum(_kind(cell) != "text" for cell in row) / len(row) for row in filled]
        return median(shares), median(map(len, rows))

    (by_comma, n_comma), (by_space, n_space) = fit(","), fit(" ")
    one_number = all(NUMBER.fullmatch(line.strip()) for line in sample[:3])
    if n_comma > 1 and one_number and _commas_are_in_numbers(sample):
        return ";"
    # Commas are decimal marks only between digits; a date such as "5 Mar 2024" has spaces too.
    if n_comma > 1 and (by_comma >= by_space or re.search(r"\d\.\d+\"?,|\",|,[^\d\s]", sample[0])):
        return ","
    return " " if n_space > 1 and by_space >= by_comma else ";"


def _commas_are_in_numbers(sample: list[str]) -> bool:
    """Tell ``-0,5`` and ``9,081`` from ``17,512``, which is also two columns of integers."""
    return (
        any(re.match(r"\s*(-0,|-?(0|[1-9]\d*),0\d)", line) for line in sample)
        or all(re.search(r",\d(\s*$|\d*[eE])", line) for line in sample)
        or sum("," not in line for line in sample[:-1]) > 1
    )


def _first_sample_row(rows: list[list[str]], kinds: dict[int, str]) -> int:
    def fits(row: list[str]) -> bool:
        cells = {i: row[i] for i in kinds if row[i]} if len(row) > max(kinds) else {}
        return bool(cells) and all(_kind(cell) == kinds[i] for i, cell in cells.items())

    first = next((n for n, row in enumerate(rows) if fits(row)), None)
    if first is None:
        raise ValueError("No row holds a number in every column.")
    # A data frame's default headings: 0, 1, 2 or, beside an index, a blank and 0.
    counted = [str(i) for i in range(len(rows[first]))]
    has_integers = any(re.fullmatch(r"-?\d+", c) for row in rows[first + 1 :][:9] for c in row)
    if rows[first] == counted and (len(counted) > 2 or not has_integers):
        return first + 1
    if rows[first] == ["", *counted[:-1]]:
        return first + 1
    # A row that starts like the others is a damaged sample, not a header.
    lead = min(kinds)
    while first and len(rows[first - 1]) == len(rows[first]):
        if not _resembles(rows[first - 1][lead], rows[first][lead]):
            break
        first -= 1
    return first


def _resembles(cell: str, sample: str) -> bool:
    if _kind(cell) == "timestamp":
        return len(cell) == len(sample)
    decimals = re.search(r"[.,](\d\d+)", sample)
    as_precise = decimals and re.fullmatch(rf"[^#:=]*\d\W\d{{{len(decimals[1])}}}\W?", cell)
    return _kind(cell) == "number" or bool(as_precise)


def _find_header(
    lines: list[str], rows: list[list[str]], delimiter: str, columns: list[int]
) -> list[str]:
    """Return the columns' names, each with its unit from a row of units; empty without any."""
    units: list[str] = []
    for line, row in zip(reversed(lines), reversed(rows), strict=True):
        if not any(row) or line.lower().startswith("sep=") or _STATED_RATE.search(line):
            continue
        is_last, line = line is lines[-1], line.lstrip("#% ")
        if delimiter == " ":
            cells = re.findall(r'"[^"]*"|\S+(?: [(\[][^)\]]*[)\]](?!\S))?', line)
            cells = [cell.strip('"') for cell in cells]
        else:
            cells = split_line(line, delimiter)
        if len(cells) <= columns[-1]:
            if delimiter == "," and sum(map(bool, cells)) > 1 and is_last:
                raise ValueError(
                    f"Line {len(lines)} names {len(cells)} columns, but the rows below have more. "
                    "If the numbers have decimal commas, save with semicolons between columns."
                )
        elif not units and _are_units([cells[i] for i in columns]):
            units = cells
        elif all(cells[i] for i in columns[1:]) and not any(map(NUMBER.fullmatch, cells[1:2])):
            units += [""] * len(cells)
            return [
                f"{name} [{unit.strip('()[]')}]" if unit else name
                for name, unit in zip(cells, units, strict=False)
            ]
        elif all(cells[i] for i in columns[1:]) and is_last:
            return cells
    return units


def _are_units(cells: list[str]) -> bool:
    return cells[0].casefold() in SECONDS or all(_UNIT.fullmatch(cell) for cell in cells)


def _find_decimal(columns: list[list[str]], delimiter: str) -> str:
    marks: Counter[str] = Counter()
    for cell in (cell for column in columns for cell in column):
        last = re.search(r"([.,])[^.,]*$", cell)
        if last and cell.count(last[1]) == 1 and not TWO_READINGS.fullmatch(cell):
            marks[last[1]] += 1
    if marks:
        return marks.most_common(1)[0][0]
    for column in columns:
        if doubtful := next(filter(TWO_READINGS.fullmatch, column), None):
            mark = doubtful[-4]
            has_hundreds = any(re.fullmatch(r"-?\d{3}", cell) for cell in column)
            if has_hundreds or (mark == "," and delimiter != ";"):
                raise ValueError(
                    f"In {doubtful!r}, {mark!r} could mark decimals or thousands. "
                    "Save the file with decimal points and without digit grouping."
                )
            return mark
    return "."


def _stated_clocks(lines: list[str]) -> list[Clock]:
    clocks = []
    for name, number, unit in _STATED_RATE.findall("\n".join(f"#{line}" for line in lines)):
        with suppress(ValueError):  # an unclear rate is no rate, and the user is asked for one
            hertz = f" {'k' * (HERTZ[unit.lower()] > 1)}Hz" if unit else ""
            clocks += clock_from_field(name + hertz, parse_quantity(number, {}))
    return clocks
