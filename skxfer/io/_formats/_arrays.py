"""Files of named arrays: MAT, NPY and NPZ."""

import os
import re
import struct
import zlib
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray
from scipy.io import loadmat

from skxfer._utils.errors import parsing, require
from skxfer.io._columns import Column, as_column
from skxfer.io._headings import axis_problem, unit_field
from skxfer.io._limits import MIN_SAMPLES, check_archive, check_size
from skxfer.io._sampling_rate import Clock, clocks_from_fields

_MAT_COMPRESSED = 15
_NO_PICKLES = "file of numbers; pickled objects are never loaded"


def read_mat(path: Path) -> list[Column]:
    """Read the arrays of a MATLAB file of any version, also inside structs and cells."""
    with parsing("a MAT file"), path.open("rb") as file:
        header = file.read(128)  # it ends in the version and the byte order, from version 5 on
        is_hdf5 = header.endswith((b"\0\2IM", b"\2\0MI"))
        unpacked = _hdf5_bytes(path) if is_hdf5 else _mat5_bytes(file, header[-2:])
    check_size(unpacked, "Unpacked, the file")
    with parsing("a MAT file"):
        if is_hdf5:
            variables = require("pymatreader", "formats").read_mat(path)
        else:
            variables = loadmat(str(path), simplify_cells=True)
    arrays = {name: value for name, value in variables.items() if not name.startswith(("__", "#"))}
    columns = _columns(arrays, ("",))
    # Version 7.3 keeps no order but that of the names: by field, and then by element.
    for column in columns:
        keys = column.sort_key
        column.sort_key = tuple([k for k in keys if isinstance(k, kind)] for kind in (str, int))
    return columns


def read_npy(path: Path) -> list[Column]:
    """Read a NumPy array."""
    with path.open("rb") as file, parsing(f"an NPY {_NO_PICKLES}"):
        array = np.lib.format.read_array(file, allow_pickle=False)
    return _columns(array)


def read_npz(path: Path) -> list[Column]:
    """Read the arrays of a NumPy archive."""
    check_archive(path)
    with path.open("rb") as file, parsing(f"an NPZ {_NO_PICKLES}"):
        variables = dict(np.load(file, allow_pickle=False))
    return _columns(variables)


def _columns(variables: Any, keys: tuple = ()) -> list[Column]:
    columns = list(_walk("", "", variables, [], keys))
    # Short vectors beside a signal are settings, such as a date or a calibration.
    return [column for column in columns if len(column.samples) >= MIN_SAMPLES] or columns[:1]


def _walk(name: str, group: str, value: Any, clocks: list[Clock], keys: tuple) -> Iterator[Column]:
    """Yield the vectors in a value. `keys` leads to it, or is empty if the file's order counts."""
    fields: dict[str, Any] = {"clocks": clocks, "group": group, "sort_key": keys}
    if isinstance(value, dict):
        yield from _struct(name, value, clocks, keys)
    elif not isinstance(value, list | np.ndarray):
        return
    elif _is_text(value):
        if len(cells := np.ravel(value)) > 100:  # a short one is a list of names or settings
            yield as_column(name or "0", cells, **fields)
    elif isinstance(value, list) or value.dtype == object:
        for i, item in enumerate(value if np.iterable(value) else ()):
            yield from _walk(f"{name}[{i}]", group, item, clocks, keys and (*keys, i))
    elif value.dtype.names:  # a record array, which is a table
        for column in _struct(name, {key: value[key] for key in value.dtype.names}, clocks, keys):
            yield replace(column, in_table=True)
    elif value.size > 1 and value.dtype.kind in "fiucmM":
        array = value.squeeze()
        if array.ndim == 2:  # time runs along the longer side
            for i, vector in enumerate(array.T if len(array) >= array.shape[1] else array):
                label = f"{name}[{i}]" if name else f"column {i + 1}"
                yield Column(label, vector, clocks, False, f"{name}[", in_table=True, sort_key=keys)
            return
        if array.ndim > 2:
            advice = "Save a vector, or one column a channel."
            fields["problem"] = f"The array has shape {value.shape}. {advice}"
        yield as_column(name or "0", array.ravel("K"), has_heading=bool(name), **fields)


def _struct(name: str, fields: dict, clocks: list[Clock], keys: tuple) -> Iterator[Column]:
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
    if len({clock.rounded for clock in stated if not clock.is_vague}) > 1:
        stated = [replace(clock, is_vague=True) for clock in stated]
    direct = clocks_from_fields(fields)
    clocks = direct if any(not clock.is_vague for clock in direct) else direct + (stated or clocks)
    # Settings with a step and a label describe the axis.
    labels = (text for header in general if "increment" in header for text in _labels(header))
    problem = next(filter(None, map(axis_problem, labels)), None)
    unit = unit_field(fields)
    for key, item in fields.items():
        header = by_stem.get(key.rpartition("_")[0], {})
        item_clocks = clocks_from_fields(header) or clocks
        for column in _walk(group + key, group, item, item_clocks, keys and (*keys, key)):
            if not isinstance(item, dict):
                beside = {"unit": fields[f"{key}_unit"]} if f"{key}_unit" in fields else {}
                column.unit = column.unit or unit_field(beside) or unit_field(header) or unit
            column.problem = column.problem or problem
            yield column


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


def _mat5_bytes(file: BinaryIO, byte_order: bytes) -> int:
    """Add up the variables' declared sizes; `scipy.io.whosmat` does not see into structs."""
    total, file_size = 0, os.fstat(file.fileno()).st_size
    tag = struct.Struct("<II" if byte_order == b"IM" else ">II")
    while byte_order in (b"IM", b"MI") and (head := file.read(tag.size)):
        kind, n_bytes = tag.unpack(head)
        end = file.tell() + n_bytes
        if not n_bytes or end > file_size:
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
