"""A reader for each file format. It returns every column of a file, and interprets none."""

import os
import re
import stat
from collections.abc import Callable
from pathlib import Path

from skxfer.io._columns import Column
from skxfer.io._formats._arrays import read_mat, read_npy, read_npz
from skxfer.io._formats._instruments import read_lvm, read_tdms, read_uff, read_wav
from skxfer.io._formats._tables import read_parquet, read_text, read_workbook
from skxfer.io._limits import check_size
from skxfer.io._text import WORKBOOKS

TEXT_TYPES = (".csv", ".tsv", ".txt", ".dat", ".asc", "")
READERS: dict[str, Callable[[Path], list[Column]]] = {
    **dict.fromkeys(TEXT_TYPES, read_text),
    **dict.fromkeys(WORKBOOKS, read_workbook),
    **dict.fromkeys([".uff", ".unv", ".ufb"], read_uff),
    ".parquet": read_parquet,
    ".mat": read_mat,
    ".wav": read_wav,
    ".npy": read_npy,
    ".npz": read_npz,
    ".tdms": read_tdms,
    ".lvm": read_lvm,
}
TYPES = ", ".join(filter(None, READERS))


def read_columns(path: Path) -> list[Column]:
    """Read a file with the reader of its type."""
    status = path.stat()
    if not stat.S_ISREG(status.st_mode):
        raise ValueError("This is not a file. For a folder, use read_recordings.")
    if (reader := READERS.get(type_of(path.name))) is None:
        raise ValueError(f"The file type is not known. Export it as one of {TYPES}.")
    if not status.st_size:
        raise ValueError("The file is empty.")
    check_size(status.st_size, "The file")
    return reader(path)


def type_of(name: str) -> str:
    """Return the extension in lower case, or none if it is a number, as in 2004.02.12 or run.001.

    A number behind another extension marks a backup, such as b.csv.1, whose type is not known.
    """
    stem, suffix = os.path.splitext(name.rpartition("/")[2].lower())
    if suffix in READERS or not re.match(r"\.\d+(?![a-z]{1,2}$)", suffix):
        return suffix
    return suffix if any(f".{part}" in READERS for part in stem.split(".")[1:]) else ""
