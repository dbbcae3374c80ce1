"""How a table of delimited text is laid out, from its first lines."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import islice
from statistics import mode
from typing import NamedTuple, TextIO

from skxfer.io._clock import Clock
from skxfer.io._formats._title import read_title
from skxfer.io._limits import MAX_COLUMNS
from skxfer.io._text import cell_kind, column_kind, find_decimal, split_line

HEAD_CHARACTERS = 2**20
_HEAD_LINES = 1000
_DIGIT = re.compile(r"\d")


class Layout(NamedTuple):
    """What a parser must be told, and what the lines above the table say."""

    delimiter: str
    decimal: str
    first: int  # the line of the first sample, from 0
    width: int  # the usual number of cells in a row
    kinds: dict[int, str]  # "number" or "timestamp", by column
    texts: list[int]  # the other columns that are filled
    names: dict[int, str]
    clocks: list[Clock]
    lines: list[str]  # the first ones of the file


def find_layout(file: TextIO) -> Layout:
    """Find the layout from a sample of rows that lie well below any title."""
    file.seek(0)
    head = file.read(2**15)
    head += file.read(HEAD_CHARACTERS) if head.count("\n") < _HEAD_LINES // 2 else ""
    lines = head.split("\n", _HEAD_LINES)
    lines = lines[:-1] or lines  # the last is cut, or holds the rest
    filled = list(islice(filter(_DIGIT.search, reversed(lines)), 32))
    if not filled:
        raise ValueError("The file holds no numbers.")
    sample = filled[: (len(filled) + 1) // 2][::-1]  # in a short file, the lower half
    delimiter = _find_delimiter(sample, lines[0])
    body = [split_line(line, delimiter) for line in sample]
    if max(map(len, body)) > MAX_COLUMNS + 1:
        raise ValueError(f"A row has over {MAX_COLUMNS} cells. Save one row a sample.")
    width = mode(map(len, body))
    cells = [[row[i] for row in body if i < len(row) and row[i]] for i in range(width)]
    kinds = {i: kind for i in range(width) if (kind := column_kind(cells[i]))}
    if "number" not in kinds.values():
        raise ValueError(f"No column holds numbers; the rows look like {sample[0][:80]!r}.")

    def row(n: int) -> list[str]:
        return split_line(lines[n], delimiter) if n < len(lines) else []

    def column(i: int) -> Iterator[str]:
        return (cell for n in range(first, len(lines)) for cell in row(n)[i : i + 1])

    first = _first_sample_row(row, kinds)
    above = tuple(line[: 64 * MAX_COLUMNS] for line in lines[:first])
    names, clocks = read_title(above, delimiter, tuple(kinds.items()), "." in sample[0])
    decimal = find_decimal((column(i) for i in kinds if kinds[i] == "number"), delimiter)
    texts = [i for i in range(width) if cells[i] and i not in kinds]
    return Layout(delimiter, decimal, first, width, kinds, texts, names, clocks, lines)


def _find_delimiter(sample: list[str], first_line: str) -> str:
    """Return the delimiter; for a single column, ";", which splits neither number nor name."""
    text = "\n".join(sample)
    if "\t" in text:
        # Some programs put a tab before a cell, so that a spreadsheet leaves it as text.
        bare = re.sub(r'(?m)(?<![^,;"\n])\t|\t(?=[,;"])', "", text)
        is_padding = "\t" not in bare and not all(map(cell_kind, sample[0].split()))
        sample = bare.split("\n") if is_padding else sample
    common = (d for d in ";\t|," if d in text and 2 * sum(d in x for x in sample) > len(sample))
    delimiter = next(common, " ")
    if delimiter == "," and '","' not in sample[0] and _has_decimal_commas(sample, first_line):
        delimiter = " "
    return ";" if delimiter == " " and len(sample[0].split()) == 1 else delimiter


def _has_decimal_commas(sample: list[str], first_line: str) -> bool:
    """Tell "-0,5" and "9,081", which are decimals, from "17,512", which may be two integers."""
    rows = [line.replace('"', "").split() for line in sample]
    words = [word for row in rows[:-1] or rows for word in row if "," in word]
    if not all(map(cell_kind, words)):
        return False
    has_one_heading = "," not in first_line and re.search("[A-Za-z]", first_line)
    return bool(
        # No integer is written as -0, or with a leading zero.
        any(re.match(r"-0,|-?(0|[1-9]\d*+),0\d", word) for word in words)
        # Every number has one decimal, or an exponent.
        or all(re.fullmatch(r"[^:]*,\d(\d*+[eE].*)?", word) for word in words)
        # Under a single heading, the part before the comma hardly changes.
        or (has_one_heading and ":" not in sample[0] and len({w.split(",")[0] for w in words}) < 4)
        # Blanks separate the numbers, or several rows have no comma.
        or sum(bool(cell_kind(word)) for word in rows[0]) > 1
        or len(words) < len(rows) - 2
    )


def _first_sample_row(row: Callable[[int], list[str]], kinds: dict[int, str], top: int = 0) -> int:
    """Return the first line, from `top` on, whose cells are of the `kinds` of the table's."""

    def fits(cells: list[str]) -> bool:
        filled = [i for i in kinds if cells[i]] if len(cells) > max(kinds) else []
        return bool(filled) and all(cell_kind(cells[i]) == kinds[i] for i in filled)

    first = next((n for n in range(top, 600) if fits(row(n))), None)
    if first is None:
        raise ValueError("No row holds a number in every column.")
    # One row of settings may stand under their names, and above the table's own headings.
    below = next(filter(any, map(row, range(first + 1, first + 4))), [])
    headings = {cell for i, cell in enumerate(below) if i in kinds and cell and not cell_kind(cell)}
    if first > top and len(headings) == len(kinds) > 1:
        with suppress(ValueError):
            return _first_sample_row(row, kinds, first + 1)
    # A data frame's default headings are 0, 1, 2 or, beside an index, a blank and 0.
    cells = row(first)
    counted = [str(i) for i in range(len(cells))]
    integers = (re.fullmatch(r"-?\d+", c) for n in range(first + 1, first + 10) for c in row(n))
    if cells == ["", *counted[:-1]] or (cells == counted and (len(cells) > 2 or not any(integers))):
        return first + 1
    while first > top and _is_damaged_sample(row(first - 1), cells, list(kinds)):
        first -= 1
    return first


def _is_damaged_sample(cells: list[str], intact: list[str], columns: list[int]) -> bool:
    """Tell whether a row above the first intact one starts like it, and so is no header."""
    if len(cells) != len(intact):
        return False
    cell, usual = cells[columns[0]], intact[columns[0]]
    if kind := cell_kind(cell):
        return kind == "number" or len(cell) == len(usual)
    n_decimals = len(re.sub(r"^.*[.,]|^[^.,]*$", "", usual))
    is_as_precise = n_decimals > 1 and re.fullmatch(rf"[^#:=]*\d\W\d{{{n_decimals}}}\W?", cell)
    is_among_numbers = len(columns) > 1 and all(cell_kind(cells[i]) for i in columns[1:])
    has_number = re.fullmatch(r"(\w+ )?[-+]?\d+(\W\d+)?", cell)
    return bool(is_as_precise or (is_among_numbers and has_number))
