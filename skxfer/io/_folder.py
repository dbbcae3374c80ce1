"""What a folder's names say about its files: the condition, the machine, the point and the time."""

import os
import re
import warnings
from collections import defaultdict
from collections.abc import Collection, Iterator
from contextlib import suppress
from itertools import filterfalse, takewhile
from pathlib import Path
from typing import Any

from skxfer._utils.errors import listing, located
from skxfer._utils.labels import REPAIRED, SYNONYMS, UNKNOWN, USUAL_WORDS
from skxfer._utils.seal import is_result
from skxfer.io._dates import time_in, without_dates
from skxfer.io._formats import READERS, TEXT_TYPES, TYPES, type_of
from skxfer.io._manifest import Entry, manifest_rows
from skxfer.io._text import WORKBOOKS, folded

Folders = tuple[str, ...]

_BASELINES = {*USUAL_WORDS, REPAIRED}
_LIKE_BASELINES = {"0", *SYNONYMS - USUAL_WORDS}
_CONDITIONS = {*_BASELINES, UNKNOWN, "inner", "outer", "ball", "cage"}
_CONDITIONS |= {"unbalance", "imbalance", "misalignment", "looseness"}
_YEAR = re.compile(r"20[1-3]\d")
_LEVELS = {"low", "high", "slow", "fast", "light", "heavy", "medium", "idle", "full"}
_PLACE = r"n?de|(non ?)?drive ?end|fan ?end|(in|out)board|horizontal|vertical|axial|radial|[hva]"
_POINT = re.compile(
    rf"(point|mp)( .+|\d.*)|[mpfg][io][hva]|((motor|pump|fan|gearbox) |\d\d? ?)?({_PLACE})"
    rf"( ?({_PLACE}|[xyz]))?"
)
_ALSO_DOCUMENTS = ("", ".parquet", *WORKBOOKS)
_LITTER = re.compile(
    r"(\.|~\$).*|thumbs\.db|desktop\.ini|__macosx|\$recycle\.bin|system volume information", re.I
)
_DOCUMENT = re.compile(
    r"(readme|licen[sc]e|notes)(\.txt)?|.*\.(md|pdf|html|docx?|png|jpe?g|tdms_index)", re.I
)


class AmbiguousFolder(ValueError):
    """A folder whose `subfolders` may be machines with a baseline, or conditions at some loads."""

    def __init__(self, subfolders: list[str]) -> None:
        super().__init__(subfolders)
        self.subfolders = subfolders

    def __str__(self) -> str:
        return (
            f"The folders {listing(self.subfolders, 5)} may be machines or conditions, because "
            "'normal' beside a folder such as 'low' or 'high' may be a baseline or a load. For "
            "machines pass labels=[], and for conditions pass their names as labels."
        )


def list_folder(folder: Path, labels: Collection[str] | None) -> list[Entry]:
    """List the recordings in a folder, each with what its path says about it."""
    types: dict[str, str] = {}
    for name in _walk(str(folder)):
        kind, is_manifest = type_of(name), False
        with suppress(OSError, ValueError):  # a bad file is reported when its turn comes
            is_text = kind in TEXT_TYPES or kind not in READERS
            if is_text and _may_be_manifest_or_result(f"{folder}/{name}"):
                if is_result(folder / name):
                    continue
                is_manifest = manifest_rows(folder / name) is not None
        if is_manifest:
            raise ValueError(
                f"{folder}: It holds the manifest {name!r}. Give that file in place of the folder, "
                "or move it out."
            )
        types[name] = kind
    names = [name for name, kind in types.items() if kind in READERS]
    unread = [name for name, kind in types.items() if kind not in READERS]
    advice = f"The file types read are {TYPES}."
    if not names:
        others = f", only {listing(unread, 5)}" if unread else ""
        raise ValueError(f"{folder}: The folder holds no recordings{others}. {advice}")
    if unread:
        warnings.warn(f"{folder}: Left out {listing(unread)}. {advice}", stacklevel=3)

    # Among recordings of other types, an undated workbook, Parquet file or file with no extension
    # may be notes or a table of features. Beside or above them, it must have a rate to count.
    homes = {name.rpartition("/")[0] for name in names if types[name] not in _ALSO_DOCUMENTS}
    entries = []
    for name, facts in zip(names, _describe(names, labels), strict=True):
        may_be_notes = bool(homes) and types[name] in _ALSO_DOCUMENTS and "time" not in facts
        parent = name[: name.rfind("/") + 1]
        needs_own_rate = may_be_notes and any(f"{home}/".startswith(parent) for home in homes)
        entries.append(Entry(folder / name, facts, None, may_be_notes, needs_own_rate))
    return entries


def _may_be_manifest_or_result(path: str) -> bool:
    """Tell quickly whether a file starts with a word that a manifest or a result must have."""
    if not os.path.isfile(path):
        return False
    with open(path, "rb", buffering=0) as file:
        head = file.read(2**12).replace(b"\0", b"").lower()
    return any(word in head for word in (b"path", b"file", b"skxfer", b"written_by"))


def _walk(folder: str, above: frozenset[str] = frozenset()) -> Iterator[str]:
    """Yield the files' relative paths. Unlike rglob, follow links and fail on a closed folder."""
    if (real := os.path.realpath(folder)) in above:
        return
    with located(folder), os.scandir(folder) as entries:
        kept = sorted((e for e in entries if not _LITTER.fullmatch(e.name)), key=lambda e: e.name)
    for entry in kept:
        if entry.is_dir():
            yield from (f"{entry.name}/{name}" for name in _walk(entry.path, above | {real}))
        elif not _DOCUMENT.fullmatch(entry.name):
            yield entry.name


def _describe(names: list[str], labels: Collection[str] | None) -> list[dict[str, Any]]:
    """Return the name of each relative path, and any label, machine, point and time in it."""
    paths = [name[: name.rfind("/") + 1] for name in names]
    label_of, machine_of = _labels_and_machines(list(dict.fromkeys(paths)), labels)
    places = _machines_and_points(machine_of)
    facts = (
        {"name": name, "time": time_in(name), "label": label_of[path], **places.get(path, {})}
        for name, path in zip(names, paths, strict=True)
    )
    return [{key: value for key, value in stated.items() if value} for stated in facts]


def _labels_and_machines(
    paths: list[str], labels: Collection[str] | None
) -> tuple[dict[str, str], dict[str, tuple[Folders, Folders]]]:
    """Return each folder's label, and its machine's path with the other folders below that."""
    conditions = _CONDITIONS | {folded(str(label)) for label in labels or ()}
    folders = {path: tuple(without_dates(path).split("/")[:-1]) for path in paths}
    tops = {folded(parts[0]) for parts in folders.values() if parts}
    # A folder that holds a condition's folder is a machine.
    marked = _parents(folders.values(), _BASELINES if labels is None else conditions)
    is_plant = tops.isdisjoint(conditions) and (labels is not None or bool(marked))
    if is_plant and labels is None and marked <= _parents(folders.values(), _LEVELS):
        raise AmbiguousFolder(sorted({parts[0] for parts in folders.values() if parts}))
    marked = {parts for parts in marked if folded(parts[0]) not in conditions}

    label_of, machine_of = dict.fromkeys(paths, ""), {}
    unclear: set[str] = set()
    for path, parts in folders.items():
        machine = next((parts[:i] for i in range(len(parts), 0, -1) if parts[:i] in marked), ())
        if folded(top := path.partition("/")[0]) in conditions:
            label_of[path] = top
        elif is_plant or (machine and labels is not None):
            # Without a baseline, each folder is a machine of its own, so that none hides another.
            rest = takewhile(lambda part: folded(part) not in conditions, parts[1:])
            machine = machine or (*parts[:1], *filterfalse(_YEAR.fullmatch, rest))
            below = parts[len(machine) :]
            label_of[path] = next((part for part in below if folded(part) in conditions), "")
            machine_of[path] = machine, tuple(p for p in below if folded(p) not in conditions)
        elif parts and (labels is None or folded(parts[0]) in conditions):
            label_of[path] = parts[0]
        else:
            unclear.update(parts[:1])
    if unclear:
        warnings.warn(
            f"The files in {listing(sorted(unclear))} get no label, as that is no known condition. "
            "If it is one, add it to the labels (--label).",
            stacklevel=2,
        )
    _warn_of_baselines({machine for machine, _ in machine_of.values()} - marked)
    return {path: " ".join(label.split()) for path, label in label_of.items()}, machine_of


def _warn_of_baselines(machines: set[Folders]) -> None:
    """Point out a machine such as fan/0 that may be the baseline of the files beside it."""
    inner = (parts for parts in machines if parts and parts[:-1] in machines)
    if found := ["/".join(parts) for parts in inner if folded(parts[-1]) in _LIKE_BASELINES]:
        warnings.warn(
            f"These folders are taken for machines: {listing(sorted(found))}. If one holds the "
            "baseline of the recordings beside it, rename it to 'normal'.",
            stacklevel=2,
        )


def _machines_and_points(machines: dict[str, tuple[Folders, Folders]]) -> dict[str, dict[str, str]]:
    """Take subfolders for points if all of a machine's files lie in folders that are named so."""
    candidates = {}
    points: dict[Folders, set[str]] = defaultdict(set)
    for path, (machine, below) in machines.items():
        point = [part for part in below if _is_point(part)]
        while len(machine) > 1 and _is_point(machine[-1]):
            machine, point = machine[:-1], [machine[-1], *point]
        candidates[path] = machine, "/".join(point)
        points[machine].add("/".join(point))
    halls = {machine[:i] for machine in points for i in range(1, len(machine))}
    places = {}
    for path, (machine, name) in candidates.items():
        # A letter A alone may as well number the machines of a hall, as in 1A and 2A.
        may_be_hall = all(re.fullmatch(r"(?i)[\d\W]*a", point) for point in points[machine])
        if may_be_hall or machine in halls or "" in points[machine]:
            machine, name = machines[path][0], ""
        places[path] = {"machine": "/".join(machine), "point": name}
    return places


def _parents(folders: Collection[Folders], names: set[str]) -> set[Folders]:
    """Return the folders that hold a subfolder with one of `names`."""
    return {path[:i] for path in folders for i in range(1, len(path)) if folded(path[i]) in names}


def _is_point(name: str) -> bool:
    return bool(_POINT.fullmatch(re.sub(r"[\W_]+", " ", folded(name))))
