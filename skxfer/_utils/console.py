"""Plain-text tables, and progress reports on work that goes file by file."""

from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar


def format_table(rows: Sequence[Sequence[object]]) -> str:
    """Align `rows`, the first of which holds the headings, with control characters escaped."""
    cells = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in cells)


def printable(cell: object) -> str:
    """Escape control characters, so that a name cannot move the cursor or start a line."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in str(cell))


Progress = Callable[[int, int], object]
Item = TypeVar("Item")


def reporting(items: Sequence[Item], progress: Progress | None) -> Iterator[Item]:
    """Yield each item, and call ``progress(done, total)`` once it has been dealt with."""
    for done, item in enumerate(items, start=1):
        yield item
        if progress is not None:
            progress(done, len(items))
