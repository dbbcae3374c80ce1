"""How much of a file is read."""

import re
from contextlib import suppress
from pathlib import Path
from zipfile import BadZipFile, ZipFile, ZipInfo

from skxfer._utils.errors import parsing

MAX_BYTES = 2 * 1024**3
MIN_SAMPLES = 8
MAX_COLUMNS = 256
LENGTH_SLACK = 0.01  # of the data, by which a length field may be off
# A workbook takes several times its unpacked size in memory, and a blank cell as much as a number.
MAX_WORKBOOK_BYTES = 512 * 1024**2
MAX_SHEET_CELLS = 2**25


def check_size(n_bytes: int, what: str, limit: int | None = None) -> None:
    """Refuse `what` before it is read if it takes more than `limit`, by default `MAX_BYTES`."""
    if n_bytes > (limit := limit or MAX_BYTES):
        raise ValueError(
            f"{what} takes {n_bytes / 1024**3:.3g} GiB, past the limit of "
            f"{limit / 1024**3:.3g} GiB. Export a shorter part or fewer channels."
        )


def check_archive(path: Path, limit: int | None = None) -> None:
    """Refuse a ZIP archive, such as an NPZ file or a workbook, that is too large unpacked."""
    with parsing("a ZIP archive"):
        n_bytes = sum(member.file_size for member in _members(path))
    check_size(n_bytes, "Unpacked, the file", limit)


def check_workbook(path: Path) -> None:
    """Refuse a workbook that is too large, or has a sheet whose cells lie too far apart."""
    check_size(path.stat().st_size, "The workbook", MAX_WORKBOOK_BYTES)
    check_archive(path, MAX_WORKBOOK_BYTES)
    for member in (m for m in _members(path) if re.fullmatch(r"xl/worksheets/.*xml", m.filename)):
        letters, n_rows = {b""}, 0
        with parsing("a workbook"), ZipFile(path) as archive, archive.open(member) as sheet:
            while text := sheet.read(2**24):
                letters.update(re.findall(rb' r="([A-Z]{1,3})', text))
                n_rows = max([n_rows, *map(int, re.findall(rb'row r="(\d{1,9})', text))])
        n_columns = max(sum(26**i * (c - 64) for i, c in enumerate(name[::-1])) for name in letters)
        if n_rows * n_columns > MAX_SHEET_CELLS:
            raise ValueError(
                f"A sheet spans {n_rows} rows and {n_columns} columns, past the limit of "
                f"{MAX_SHEET_CELLS} cells. Delete stray cells, or save the table as CSV."
            )


def _members(path: Path) -> list[ZipInfo]:
    with suppress(BadZipFile), ZipFile(path) as archive:
        return archive.infolist()
    return []
