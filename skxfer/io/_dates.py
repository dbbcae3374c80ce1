"""When a recording was made, from its name or from a manifest's cells."""

import re
import warnings
from collections import defaultdict
from contextlib import suppress
from datetime import UTC, datetime, timedelta, timezone
from itertools import pairwise
from typing import Any

from skxfer._utils.errors import require

# Hours east of Greenwich. Abbreviations with several meanings, such as CST and WEST, are absent.
_ZONES = {"Z": 0, "UTC": 0, "GMT": 0, "CET": 1, "MEZ": 1, "CEST": 2}
_ZONES |= {"MESZ": 2, "EET": 2, "EEST": 3, "JST": 9, "KST": 9, "EDT": -4, "EST": -5, "MDT": -6}
_ZONES |= {"MST": -7, "PDT": -7}
_ZONE_NAME = rf"(?P<zone>{'|'.join(_ZONES)})(?![a-z])"
_OFFSET = r"(?P<hours>[-+](?:1[0-4]|0?\d))(?:[-_.:]?(?P<minutes>[03]0|45))?(?!\d)"
_HALF_DAY = r"[-_\s]?(?P<half>(?i:[ap]\.?m))(?![A-Za-z])\.?"

# In a name, only a date that starts with the year is plain. After it, a bare "1200" may be a
# speed, a "_Z" an axis and a "-01" a counter.
_DAY = re.compile(
    r"(?<!\d)(?<!\d[-.]\d\d[-.])((?:19|20)\d\d)"
    r"(?:[-_./]?(?P<month>\d\d)(?!/\d{4})[-_./]?(?P<day>\d\d)|[-/](?P<alone>\d\d)(?!\d))"
)
_MINUTES = r"[-_.:h]?([0-5]\d)(?:[-_.:m]?([0-5]\d)(?:\.\d+)?)?"  # and any seconds
_CLOCK_12 = re.compile(rf"(?: at |[-_. T/]+)?(1[0-2]|0?\d)(?:{_MINUTES})?{_HALF_DAY}")
_CLOCK_24 = re.compile(
    r"(?![^T]\d{4}(?!\d))(?: at |[-_. T/])?([01]\d|2[0-3]|\d(?=[.:]\d\d[.:]\d\d))"
    rf"{_MINUTES}(?!\d)"
)
_ZONE_IN_NAME = re.compile(
    rf"(?:(?:[-_ (]+(?!Z))?{_ZONE_NAME}|[ _]?(?=\+|-\d\d:|(?<=T\d{{6}})-[01]\d00))(?:{_OFFSET})?"
)
_DAY_AND_MONTH = re.compile(r"(\d\d?)[-./](\d\d?)[-./]\d{4}\b")
_ZONE_IN_CELL = re.compile(rf"[\s(]*(?:{_ZONE_NAME})?\s*(?:{_OFFSET})?\)?(?: \([\w /]+\))?")
_CLOCK_IN_CELL = re.compile(rf"\d:\d\d(?::\d\d(?:[.,]\d+)?)?(?:{_HALF_DAY})?")
# A cell that is meant as a date, and one that is meant as a time of day, unlike a duration.
DATED = re.compile(r"(?<![-+:.\d])\d{4}|\d[-./]\d{1,4}[-./]\d|\d[- ][A-Za-z]{3}[- ]\d")
_TIME_OF_DAY = re.compile(r"\d\d?(:\d\d|([.h]\d\d){0,2} ?(uhr|[ap]\.?m)\b)", re.IGNORECASE)


def time_in(name: str) -> datetime | None:
    """Return the time in the last part of a path that has one."""
    found = [(name.count("/", 0, end), time) for _, end, time in _times_in(name)]
    times = [time for depth, time in found if depth == found[-1][0]]
    if len({time.date() for time in times}) > 1:
        warnings.warn(
            f"{name}: It gets no time, as its name has two dates. Rename it, or give its time in "
            "a manifest.",
            stacklevel=2,
        )
        return None
    return max(times, key=datetime.time, default=None)


def without_dates(path: str) -> str:
    """Remove the folders that are named by a date from a relative path."""
    for start, end, _ in reversed(_times_in(path)):
        if f"/{path}"[start] == "/" == path[end : end + 1]:
            path = path[:start] + path[end + 1 :]
    return re.sub(r"(?<![^/])((19|20)\d\d[_.]\d\d|(\d\d?[-_.]){1,2}(19|20)\d\d)/", "", path)


def day_places(cells: list[str]) -> set[int]:
    """Tell whether dates such as 25/03/2024 show the day to be their first or second number."""
    dates = filter(None, map(_DAY_AND_MONTH.match, cells))
    return {place for date in dates for place in (1, 2) if int(date[place]) > 12}


def parse_time(text: str, places: set[int]) -> datetime:
    """Read a typed date, with any time of day and zone. `places` comes from `day_places`."""
    if re.fullmatch(r"20\d\d-\d\d-\d\d[ T]\d\d:\d\d(:\d\d)?", text):  # the usual form, read quickly
        return datetime.fromisoformat(text)
    numeric = _DAY_AND_MONTH.match(text)
    if numeric and len(places) != 1 and int(numeric[1]) != int(numeric[2]):
        raise ValueError(f"In {text!r}, day and month could be swapped. Write it as 2024-03-05.")
    # Write "14.30 Uhr" and "2 PM" with a colon.
    plain = re.sub(r"(?i)(?<= )(\d\d?)[.h](\d\d)(?= ?(uhr|[ap]\.?m)\b)", r"\1:\2", text[:100])
    plain = re.sub(r"(?i)(?<= )(\d\d?)(?= ?(uhr|[ap]\.?m)\b)", r"\1:00", plain)
    plain = re.sub(r"(?i)(?<=:\d\d) ?(uhr|hrs|h)\b\.?", "", plain)
    clock = _CLOCK_IN_CELL.search(plain)
    if not clock and len({time.date() for *_, time in _times_in(plain)}) == 1:
        return _times_in(plain)[0][2]
    has_date = numeric or _DAY.match(plain) or re.search(r"[A-Za-z]{3}.*\b\d{4}\b", plain)
    if not has_date or len(_times_in(plain)) > 1:
        raise ValueError(f"{text!r} is no date. Write it as 2024-03-05 14:30.")
    # dateutil would read "UTC+2" as two hours behind UTC, and drop a zone that it does not know.
    if zone := clock and _ZONE_IN_CELL.match(plain, clock.end()):
        plain = f"{plain[: zone.start()]} {plain[zone.end() :]}"
    if clock and re.search(r"\b[A-Z]{3,5}\b|[-+]\d", plain[clock.end() :]):
        raise ValueError(f"The zone of {text!r} is unclear. Write it as 2024-03-05 14:30+02:00.")
    parse = require("dateutil.parser", "formats").parse
    default, day_first = datetime(2000, 1, 1), bool(numeric) and 1 in places
    with suppress(OverflowError):
        time = parse(plain, dayfirst=day_first, default=default, ignoretz=True)
        if 1900 <= time.year < 2100 and (clock or time.time() == default.time()):
            return time.replace(tzinfo=_zone(zone))
    raise ValueError(f"{text!r} is no date. Write it as 2024-03-05 14:30.")


def join_date_and_clock(row: dict[str, str], headings: list[str]) -> None:
    """Put a time of day that has a column of its own behind the date."""
    cells = {heading: row[heading] for heading in headings if heading in row}
    date = next((heading for heading in cells if DATED.search(cells[heading])), None)
    clock = next((heading for heading in cells if _TIME_OF_DAY.match(cells[heading])), None)
    if date and clock and date != clock:
        day = re.sub(r"[ T]\d\d?:\d\d.*", "", row[date])
        row[date], row[clock] = f"{day} {row[clock]}", day  # the day alone serves if that fails
        if headings.index(clock) < headings.index(date):
            row[date], row[clock] = row[clock], row[date]


def put_on_one_clock(recordings: list[dict[str, Any]]) -> None:
    """Turn each zoned "time" into naive UTC, unless that leaves a machine's order in doubt."""
    histories = defaultdict(list)
    for facts in recordings:
        if time := facts.get("time"):
            facts["time"] = time.astimezone(UTC).replace(tzinfo=None) if time.tzinfo else time
            place = facts.get("machine"), facts.get("point")
            histories[place].append((facts["time"], bool(time.tzinfo), facts["name"]))
    for history in histories.values():
        for (first, has_zone, name), (second, has_too, other) in pairwise(sorted(history)):
            if has_zone != has_too and second - first < timedelta(hours=14):  # the widest offset
                raise ValueError(
                    f"The order of {name!r} and {other!r} is unclear, as only one of their times "
                    "has a zone. Give both a zone, or neither."
                )


def _times_in(name: str) -> list[tuple[int, int, datetime]]:
    """Return the start, the end and the value of each time in a name."""
    found: list[tuple[int, int, datetime]] = []
    for day in _DAY.finditer(name):
        clock = _CLOCK_12.match(name, day.end()) or _CLOCK_24.match(name, day.end())
        end = (clock or day).end()
        if (not clock and name[end : end + 1].isdigit()) or (found and day.start() < found[-1][1]):
            continue
        with suppress(ValueError):
            time = datetime(int(day[1]), int(day["month"] or day["alone"]), int(day["day"] or 1))
            if clock:
                hour, minute, second = (int(number or 0) for number in clock.groups()[:3])
                if clock.re is _CLOCK_12:
                    hour = hour % 12 + 12 * (clock["half"][0] in "pP")
                zone = _ZONE_IN_NAME.match(name, end)
                time = time.replace(hour=hour, minute=minute, second=second, tzinfo=_zone(zone))
                end = (zone or clock).end()
            found.append((day.start(), end, time))
    return found


def _zone(match: re.Match[str] | None) -> timezone | None:
    if match and match["hours"]:
        offset = timedelta(hours=abs(int(match["hours"])), minutes=int(match["minutes"] or 0))
        return timezone(-offset if match["hours"][0] == "-" else offset)
    return timezone(timedelta(hours=_ZONES[match["zone"]])) if match and match["zone"] else None
