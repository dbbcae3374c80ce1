"""What a folder's names say about its files: the condition, the machine and the time."""

import re
import warnings
from collections.abc import Collection, Iterator
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Any

from skxfer._errors import listing, located

_CONDITIONS = {"normal", "healthy", "unknown", "inner", "outer", "ball", "cage"}
_CONDITIONS |= {"unbalance", "imbalance", "misalignment", "looseness", "repaired"}
_LITTER = re.compile(
    r"(\.|~\$).*|thumbs\.db|desktop\.ini|__macosx|\$recycle\.bin|system volume information", re.I
)
_DOCUMENT = re.compile(
    r"(readme|licen[sc]e|notes)(\.txt)?|.*\.(md|pdf|html|docx?|png|jpe?g|tdms_index)", re.I
)
# Only dates that start with the year are plain. A bare "1200" after one may be a speed.
_DATE = re.compile(
    r"(?<!\d)(?<!\d[-.]\d\d[-.])"
    r"(?P<year>(?:19|20)\d\d)(?:[-_./]?(?P<month>\d\d)[-_./]?(?P<day>\d\d)"
    r"(?:(?!.\d{4}(?!\d)(?<!T\d{4}))[-_. T/]?(?P<hour>[01]\d|2[0-3])[-_.:h]?(?P<minute>[0-5]\d)"
    r"(?:[-_.:m]?(?P<second>[0-5]\d))?)?|[-/](?P<whole_month>\d\d))(?!\d)"
)
_DATE_FOLDER = re.compile(
    rf"(?<![^/])({_DATE.pattern}|(19|20)\d\d[_.]\d\d|(\d\d?[-_.]){{1,2}}(19|20)\d\d)/"
)


def walk(folder: Path, above: frozenset[Path] = frozenset()) -> Iterator[Path]:
    """Yield the files below `folder`. Unlike rglob, follow links and fail on a closed folder."""
    if folder.resolve() in above:
        return
    with located(folder):
        paths = sorted(path for path in folder.iterdir() if not _LITTER.fullmatch(path.name))
    for path in paths:
        if path.is_dir():
            yield from walk(path, above | {folder.resolve()})
        elif not _DOCUMENT.fullmatch(path.name):
            yield path


def time_in(name: str) -> datetime | None:
    """Return the last date in a path, if it has one that starts with the year."""
    for match in reversed(list(_DATE.finditer(name))):
        year, month, *rest = (int(number) for number in match.groups() if number)
        with suppress(ValueError):
            return datetime(year, month, *(rest or [1]))  # type: ignore[arg-type]
    return None


def describe(names: list[str], labels: Collection[str] | None) -> list[dict[str, Any]]:
    """Return the name, label, machine and time of each of a folder's relative paths."""
    known = _CONDITIONS | {str(label).casefold() for label in labels or ()}
    folders = [tuple(_DATE_FOLDER.sub("", name).split("/")[:-1]) for name in names]
    tops = {parts[0] for parts in folders if parts}
    others = {top for top in tops if top.casefold() not in known}
    # A machine's folder is one that holds a condition's.
    marks = {"normal"} if labels is None else known
    owners = {p[:i] for p in folders for i in range(1, len(p)) if p[i].casefold() in marks}
    is_plant = others == tops and (labels is not None or bool(owners))
    owners = {owner for owner in owners if owner[0] in others and (is_plant or labels is not None)}
    depth = min(map(len, owners), default=1)
    facts = []
    unclear: set[str] = set()
    for name, parts in zip(names, folders, strict=True):
        top, label = name.partition("/")[0], None
        machine = next((parts[:i] for i in range(len(parts), 0, -1) if parts[:i] in owners), ())
        if top != name and top.casefold() in known:
            label = top
        elif machine or is_plant:
            machine = machine or parts[:depth]
            label = next((part for part in parts[len(machine) :] if part.casefold() in known), None)
        elif parts and (labels is None or parts[0].casefold() in known):
            label = parts[0]
        else:
            unclear.update(parts[:1])
        owner = "/".join(machine) or None
        facts.append({"name": name, "label": label, "machine": owner, "time": time_in(name)})
    if unclear:
        warnings.warn(
            f"The files in {listing(sorted(unclear))} get no label, as that is no known condition. "
            "If it is one, add it to the labels (--label).",
            stacklevel=2,
        )
    return facts
