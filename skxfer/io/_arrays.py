"""Files of named arrays: MAT, NPY and NPZ."""

import re
import struct
import zlib
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.io import loadmat
from scipy.io.matlab import matfile_version

from skxfer._errors import parsing
from skxfer._extras import require
from skxfer.io._channels import Channel
from skxfer.io._clock import Clock, axis_flaw, clocks_from_fields
from skxfer.io._columns import as_channel
from skxfer.io._limits import MIN_SAMPLES, check_archive, check_size
from skxfer.io._units import unit_field

_MAT_HEADER_BYTES = 128
_MAT_COMPRESSED = 15


def read_mat(path: Path) -> list[Channel]:
    """Read the arrays of a MATLAB file of any version, also inside structs and cells."""
    with parsing("a MAT file"), path.open("rb") as file:
        version = matfile_version(file)[0]
        unpacked = 0 if version == 0 else _mat5_bytes(path) if version == 1 else _hdf5_bytes(path)
    check_size(unpacked, "Unpacked, the file")
    with parsing("a MAT file"):
        if version == 2:
            variables = require("pymatreader", "formats").read_mat(path)
        else:
            variables = loadmat(path, simplify_cells=True)
    # Sorted by name, which is the only order that v7.3 keeps.
    return _series({k: v for k, v in variables.items() if k[:2] != "__" and k[0] != "#"}, sort=True)


def read_npy(path: Path) -> list[Channel]:
    """Read a NumPy array."""
    with (
        path.open("rb") as file,
        parsing("an NPY file of numbers; pickled objects are never loaded"),
    ):
        array = np.lib.format.read_array(file, allow_pickle=False)
    return _series(array)


def read_npz(path: Path) -> list[Channel]:
    """Read the arrays of a NumPy archive."""
    kind = "an NPZ file of numbers; pickled objects are never loaded"
    check_archive(path)
    with path.open("rb") as file, parsing(kind):
        variables = dict(np.load(file, allow_pickle=False))
    return _series(variables)


def _series(variables: Any, sort: bool = False) -> list[Channel]:
    series = list(_walk("", "", variables, [], ("",) if sort else ()))
    for one in series if sort else ():  # by field, then by element, as v7.3 stores structs
        one.rank = tuple([key for key in one.rank if isinstance(key, kind)] for kind in (str, int))
    # Short vectors beside a signal are settings, such as a date or a calibration.
    return [one for one in series if len(one.samples) >= MIN_SAMPLES] or series[:1]


def _walk(name: str, group: str, value: Any, clocks: list[Clock], rank: tuple) -> Iterator[Channel]:
    if isinstance(value, dict):
        yield from _struct(name, value, clocks, rank)
    elif not isinstance(value, list | np.ndarray):
        return
    elif _is_text(value):  # a short one is a list of names or settings
        if len(cells := np.ravel(value)) > 100:
            yield as_channel(name or "0", cells, clocks=clocks, group=group, rank=rank)
    elif isinstance(value, list) or value.dtype == object:
        for i, item in enumerate(value if np.iterable(value) else ()):
            yield from _walk(f"{name}[{i}]", group, item, clocks, rank and (*rank, i))
    elif value.dtype.names:  # a record array, which is a table
        for one in _struct(name, {key: value[key] for key in value.dtype.names}, clocks, rank):
            yield replace(one, is_column=True)
    elif value.size > 1 and value.dtype.kind in "fiucmM":
        array = value.squeeze()
        one = as_channel(
            name or "0", array.ravel("K"), clocks=clocks, named=bool(name), group=group, rank=rank
        )
        if array.ndim > 2:
            one.flaw = f"The array has shape {value.shape}. Save a vector, or one column a channel."
        if array.ndim != 2:
            yield one
            return
        for i, column in enumerate(array.T if len(array) >= array.shape[1] else array):
            own = f"{name}[{i}]" if name else f"column {i + 1}"
            yield Channel(own, column, clocks, False, f"{name}[", is_column=True, rank=rank)


def _struct(
    name: str, fields: dict[str, Any], clocks: list[Clock], rank: tuple
) -> Iterator[Channel]:
    """Walk a struct's fields, each with the rate and the unit that the struct states for it."""
    if isinstance(fields.get("Name"), str) and fields["Name"] and "Data" in fields:
        name = re.sub(r"\[\d+\]$", "", name) + f".{fields['Name']}"
    group = name and f"{name}."
    # A struct of settings alone speaks for its neighbours, as "File_Header" and "x_values" do, or
    # for the one that it is named after, as "Channel_1_Header" does for "Channel_1_Data".
    headers = {k: v for k, v in fields.items() if isinstance(v, dict) and not _holds_series(v)}
    by_stem = {key.rpartition("_")[0]: header for key, header in headers.items() if "_" in key}
    stems = {key.rpartition("_")[0] for key in fields if key not in headers} & by_stem.keys()
    general = [header for key, header in headers.items() if key.rpartition("_")[0] not in stems]
    stated = [clock for header in general for clock in clocks_from_fields(header)]
    if len({clock.rounded for clock in stated if not clock.is_hint}) > 1:
        stated = [replace(clock, is_hint=True) for clock in stated]
    own = clocks_from_fields(fields)
    clocks = own if any(not clock.is_hint for clock in own) else own + (stated or clocks)
    # Settings with a step and a label describe the axis.
    labels = (text for header in general if "increment" in header for text in _labels(header))
    flaw = next(filter(None, map(axis_flaw, labels)), None)
    unit = unit_field(fields)
    for key, item in fields.items():
        header = by_stem.get(key.rpartition("_")[0], {})
        mine = clocks_from_fields(header) or clocks
        for one in _walk(group + key, group, item, mine, rank and (*rank, key)):
            if not isinstance(item, dict):
                beside = {"unit": fields[f"{key}_unit"]} if f"{key}_unit" in fields else {}
                one.unit = one.unit or unit_field(beside) or unit_field(header) or unit
            one.flaw = one.flaw or flaw
            yield one


def _labels(settings: dict[str, Any]) -> Iterator[str]:
    for key, value in settings.items():
        if isinstance(value, dict):
            yield from _labels(value)
        elif isinstance(value, str) and re.fullmatch(r"(?i)label|x_?(label|units?)", key):
            yield value


def _is_text(value: list | NDArray) -> bool:
    if isinstance(value, np.ndarray) and value.dtype != object:
        return value.dtype.kind in "US"
    return np.iterable(value) and len(value) > 0 and all(isinstance(item, str) for item in value)


def _holds_series(value: Any) -> bool:
    if isinstance(value, dict | list):
        return any(map(_holds_series, value.values() if isinstance(value, dict) else value))
    is_numbers = isinstance(value, np.ndarray) and value.dtype.kind in "fiuc"
    return is_numbers and max(value.shape, default=0) >= MIN_SAMPLES


def _mat5_bytes(path: Path) -> int:
    """Add up the variables' declared sizes; `scipy.io.whosmat` does not see into structs."""
    total = 0
    with path.open("rb") as file:
        tag = struct.Struct("<II" if file.read(_MAT_HEADER_BYTES).endswith(b"IM") else ">II")
        while head := file.read(tag.size):
            kind, n_bytes = tag.unpack(head)
            end = file.tell() + n_bytes
            if not n_bytes or end > path.stat().st_size:
                raise ValueError("a variable is cut off")
            if kind == _MAT_COMPRESSED:
                _, n_bytes = tag.unpack(zlib.decompressobj().decompress(file.read(1024), tag.size))
            total += n_bytes
            file.seek(end)
    return total


def _hdf5_bytes(path: Path) -> int:
    sizes: list[int] = []
    with require("h5py", "formats").File(path) as file:
        file.visititems(lambda _, item: sizes.append(getattr(item, "nbytes", 0)))
    return sum(sizes)
