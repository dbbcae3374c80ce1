"""WAV files, with their large variants RF64 and W64."""

import io
import re
import struct
from pathlib import Path

from skxfer._utils.errors import parsing
from skxfer.io._clock import clocks_from_step
from skxfer.io._columns import Column
from skxfer.io._limits import LENGTH_SLACK, check_size

_OPEN_LENGTH = 0x7FFF0000  # and above: what programs write that cannot seek back


def read_wav(path: Path) -> list[Column]:
    """Read a WAV file, with integer samples scaled to a full scale of 1."""
    import soundfile

    with parsing("a WAV file"):
        file = soundfile.SoundFile(io.BytesIO(_with_true_length(path.read_bytes())))
    with file:
        check_size(8 * file.frames * file.channels, "In floating point, the file")
        samples = file.read(dtype="f4" if file.subtype == "FLOAT" else "f8", always_2d=True)
    fields: dict = {"clocks": clocks_from_step(1 / file.samplerate, 0), "has_heading": False}
    return [Column(str(i), x, role="channel", **fields) for i, x in enumerate(samples.T)]


def _with_true_length(data: bytes) -> bytes:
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
    is_open = stated >= (_OPEN_LENGTH if length.size == 4 else 2**62)
    if not is_open and stated > 64 + (1 + LENGTH_SLACK) * found:
        raise ValueError(f"it has {found} of {stated} bytes")
    behind = data[at + n_head + max(stated, 0) :][:16]
    is_followed = re.match(rb"\0{0,7}([ -~]{4}..[\0-\x7f]\0|ID3|TAG|[a-z]{4}\xf3)", behind, re.S)
    if is_open or stated <= 0 or (found > 64 + (1 + LENGTH_SLACK) * stated and not is_followed):
        return data[:place] + length.pack(found + included) + data[place + length.size :]
    return data
