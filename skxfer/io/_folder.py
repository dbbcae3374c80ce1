"""What a folder's names say about its files: the condition, the machine, the point and the time."""

import os
import re
import warnings
from collections import defaultdict
from collections.abc import Collection, Iterator
from itertools import takewhile
from typing import Any
from unicodedata import normalize

from skxfer._errors import listing, located
from skxfer.io._dates import time_in, without_dates

Folders = tuple[str, ...]

_CONDITIONS = {"normal", "healthy", "repaired", "unknown", "inner", "outer", "ball", "cage"}
_CONDITIONS |= {"unbalance", "imbalance", "misalignment", "looseness"}
_BASELINES = {"normal", "healthy", "repaired"}
_LEVELS = {"low", "high", "slow", "fast", "light", "heavy", "medium", "idle", "full"}
_PLACE = r"n?de|(non ?)?drive ?end|fan ?end|(in|out)board|horizontal|vertical|axial|radial|[hva]"
_POINT = re.compile(
    rf"(point|mp)( .+|\d.*)|[mpfg][io][hva]|((motor|pump|fan|gearbox) |\d\d? ?)?({_PLACE})"
    rf"( ?({_PLACE}|[xyz]))?"
)
_LITTER = re.compile(
    r"(\.|~\$).*|thumbs\.db|desktop\.ini|__macosx|\$recycle\.bin|system volume information", re.I
)
_DOCUMENT = re.compile(
    r"(readme|licen[sc]e|notes)(\.txt)?|.*\.(md|pdf|html|docx?|png|jpe?g|tdms_index)", re.I
)


def walk(folder: str, above: frozenset[str] = frozenset()) -> Iterator[str]:
    """Yield the files' relative paths. Unlike rglob, follow links and fail on a closed folder."""
    if (real := os.path.realpath(folder)) in above:
        return
    with located(folder), os.scandir(folder) as entries:
        kept = sorted((e for e in entries if not _LITTER.fullmatch(e.name)), key=lambda e: e.name)
    for entry in kept:
        if entry.is_dir():
            yield from (f"{entry.name}/{name}" for name in walk(entry.path, above | {real}))
        elif not _DOCUMENT.fullmatch(entry.name):
            yield entry.name


def describe(names: list[str], labels: Collection[str] | None) -> list[dict[str, Any]]:
    """Return the name of each relative path, and any label, machine, point and time in it."""
    paths = [name[: name.rfind("/") + 1] for name in names]
    places = _places(list(dict.fromkeys(paths)), labels)
    facts = [
        {"name": name, "time": time_in(name), **places[path]}
        for name, path in zip(names, paths, strict=True)
    ]
    return [{key: value for key, value in one.items() if value is not None} for one in facts]


def _places(paths: list[str], labels: Collection[str] | None) -> dict[str, dict[str, Any]]:
    """Return the label, the machine and the point of each folder."""
    known = _CONDITIONS | {_key(str(label)) for label in labels or ()}
    folders = {path: tuple(without_dates(path).split("/")[:-1]) for path in paths}
    tops = {parts[0] for parts in folders.values() if parts}
    others = {top for top in tops if _key(top) not in known}
    owners = _owners(folders.values(), _BASELINES if labels is None else known)
    if labels is None:  # beside "low" or "high", "normal" is a load or a speed
        owners -= _owners(folders.values(), _LEVELS)
    is_plant = others == tops and (labels is not None or bool(owners))
    owners = {owner for owner in owners if owner[0] in others and (is_plant or labels is not None)}

    label_of: dict[str, str | None] = {}
    machines: dict[str, tuple[Folders, Folders]] = {}  # with the other folders below each
    unclear: set[str] = set()
    for path, parts in folders.items():
        top, label = path.partition("/")[0], None
        machine = next((parts[:i] for i in range(len(parts), 0, -1) if parts[:i] in owners), ())
        if _key(top) in known:
            label = top
        elif machine or is_plant:
            # Without a baseline, each folder is a machine of its own, so that none hides another.
            rest = takewhile(lambda part: _key(part) not in known, parts[1:])
            machine = machine or (*parts[:1], *(part for part in rest if not _is_year(part)))
            below = parts[len(machine) :]
            label = next((part for part in below if _key(part) in known), None)
            machines[path] = machine, tuple(part for part in below if _key(part) not in known)
        elif parts and (labels is None or _key(parts[0]) in known):
            label = parts[0]
        else:
            unclear.update(parts[:1])
        label_of[path] = label and " ".join(label.split())
    if unclear:
        warnings.warn(
            f"The files in {listing(sorted(unclear))} get no label, as that is no known condition. "
            "If it is one, add it to the labels (--label).",
            stacklevel=2,
        )
    points = _points(machines)
    return {path: {"label": label_of[path], **points.get(path, {})} for path in paths}


def _points(machines: dict[str, tuple[Folders, Folders]]) -> dict[str, dict[str, Any]]:
    """Take subfolders for points if all of a machine's files lie in folders that are named so."""
    splits = {}
    points: dict[Folders, list[str]] = defaultdict(list)
    for path, (machine, below) in machines.items():
        point = [part for part in below if _is_point(part)]
        while len(machine) > 1 and _is_point(machine[-1]):
            machine, point = machine[:-1], [machine[-1], *point]
        splits[path] = machine, "/".join(point)
        points[machine].append("/".join(point))
    others = {whole[:i] for whole in points for i in range(1, len(whole))}
    facts = {}
    for path, (machine, name) in splits.items():
        # A letter A alone may as well number the machines of a hall, as in 1A and 2A.
        is_plain = not all(re.fullmatch(r"(?i)[\d\W]*a", one) for one in points[machine])
        if not (is_plain and all(points[machine])) or machine in others:
            machine, name = machines[path][0], ""
        facts[path] = {"machine": "/".join(machine) or None, "point": name or None}
    return facts


def _owners(folders: Collection[Folders], names: set[str]) -> set[Folders]:
    """Return the folders that hold a subfolder with one of `names`."""
    return {parts[:i] for parts in folders for i in range(1, len(parts)) if _key(parts[i]) in names}


def _is_point(name: str) -> bool:
    return bool(_POINT.fullmatch(re.sub(r"[\W_]+", " ", _key(name))))


def _is_year(name: str) -> bool:
    return bool(re.fullmatch(r"20[1-3]\d", name))


def _key(name: str) -> str:
    return normalize("NFC", " ".join(name.casefold().split()))
