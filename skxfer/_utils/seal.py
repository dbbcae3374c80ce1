"""The mark by which skxfer knows its own results.

A result holds `BLANK_SEAL` near its start, and `seal` fills in a digest of the whole text. So no
other file has the mark by accident, and a result that somebody has edited is told from an intact
one.
"""

import hashlib
import re
from pathlib import Path

BLANK_SEAL = "skxfer-result-" + 16 * "0"
_SEAL = re.compile(rb"skxfer-result-[0-9a-f]{16}")
_HEAD_BYTES = 2**14


def seal(text: str) -> str:
    """Replace each `BLANK_SEAL` in `text` by the seal of that text."""
    return text.replace(BLANK_SEAL, _seal_of(text.encode(errors="backslashreplace")).decode())


def is_result(path: Path) -> bool:
    """Whether skxfer wrote the file, even if it has been edited since."""
    with path.open("rb") as file:
        return _SEAL.search(file.read(_HEAD_BYTES)) is not None


def is_intact_result(path: Path) -> bool:
    """Whether the file is as skxfer wrote it, but for line ends and a byte-order mark."""
    return is_result(path) and _seal_of(data := path.read_bytes()) in data


def _seal_of(data: bytes) -> bytes:
    plain = _SEAL.sub(b"", data).replace(b"\r", b"").removeprefix(b"\xef\xbb\xbf")
    return b"skxfer-result-" + hashlib.sha256(plain).hexdigest()[:16].encode()
