"""What a heading says about its column: the quantity that it names, and the unit."""

import re
from collections.abc import Mapping
from functools import lru_cache
from typing import Any
from unicodedata import normalize

SECONDS = {
    word: seconds
    for seconds, words in {
        1e-9: "ns nsec nanos nanosecond nanoseconds",
        1e-6: "us μs µs usec μsec micros microsecond microseconds",
        1e-3: "ms msec millis millisecond milliseconds",
        1.0: "s sec secs second seconds",
        60.0: "min minute minutes",
        3600.0: "h hour hours",
    }.items()
    for word in words.split()
}

# What a heading can name. Each pattern is searched for in the heading's `words_of`.
_MEANINGS = {
    "time": r"\b(times?|timestamps?|datetime|date|datum|elapsed|tvec|ts|zeit|temps|tiempo|tempo"
    r"|tijd|tid|czas|时间|時間|時刻|시간)\b",
    "symbol of time": r"\bt\b|^x value$",
    # These name an axis whatever the column holds.
    "axis": r"^(((unix|epoch|elapsed|system) )?(time|timestamp|datetime|zeit)( [mμun]?s| utc)?"
    r"|index|idx|year|month|day|(hour|minute|(milli|micro|nano)?second)s?)$",
    "part of a date": rf"^((year|month|day|m|{'|'.join(SECONDS)})\b ?)*$",
    "other axis": r"\b(f|freq|frequency|frequenz|k?hz|cpm|orders?|ordnung|angle|winkel|theta|deg"
    r"|degrees?|g?rad|revs?|revolutions?|cad|crank|distance)\b",
    "row number": r"^(sample|index|idx|row|scan|seq|unnamed)|^([nik#]|n[or]|id)$",
    "counter": r"\b(sample|seq|sequence|count|counter|packet)\b",
    "series": r"^(ch|chan|channel|kanal|axis|achse|sensor|series|variable|signal|point|device"
    r"|node)( (id|name|no|nr|number|index))?$",
    "unit": r"^units?$",
    "speed": r"\b(rpm|(?<!high )(?<!low )speed|drehzahl|vitesse|tach|tacho|tachometer|keyphasor)\b",
    "process value": r"°[cf]|℃|%|temp(?![so]\b)|press|humid|load|torque|batter|volt|curr",
    "remark": r"comment|note|remark|event|mark|label|status|flag|x value"
    r"|\b(state|condition|class)\b",
}

# The units that a recording can carry, with their spellings
UNITS = {
    "g": "g|gn|g'?s",
    "m/s2": "m/s2|m/s/s|ms-2|mps2|m/ss",
    "mm/s": "mm/s|mms-1|mmps",
    "in/s": "in(ch)?/s|ips",
}
# A recording cannot carry these units, but they contradict a stated one.
_OTHER_UNITS = r"[mμu]g|([cmμu]?m|in|ft)/s2?|[mμu]m|mils?|gal|m?v|volts?|counts?|lsb"
# No tachometer or speed gauge reads in these.
VIBRATION_UNITS = re.compile(rf"{'|'.join(UNITS)}|[mμu]g|.*/s2|gal|[μu]m(/s)?|mils?")
_IN_BRACKETS = re.compile(r"(.*?) ?[(\[]([^()\[\]]+|\(m/s\)/s)[)\]]")
_AS_SUFFIX = re.compile(r"(.+?)(?: in |, | / |[ _/])((?:[cmμu]?m|in)[/_]s\S{0,5}|[^\W_]+)")


@lru_cache(maxsize=1024)
def words_of(heading: str) -> list[str]:
    """Split a heading such as ``elapsedTime [µs]`` into lower-case words, numbers and symbols."""
    spaced = re.sub(r"(?<=[a-z]{2})(?=[A-Z])", " ", heading).casefold()
    return re.findall(r"°[cfk]\b|[℃%]|^#$|[^\W\d_]+|\d+", re.sub(r"°(?![cfk]\b)", " deg ", spaced))


@lru_cache(maxsize=4096)
def names(heading: str, meaning: str) -> bool:
    """Tell whether a heading has one of the meanings above, such as "time" or "speed"."""
    return re.search(_MEANINGS[meaning], " ".join(words_of(heading))) is not None


@lru_cache(maxsize=1024)
def time_unit(heading: str) -> float | None:
    """Return the seconds in the unit of time that a heading mentions. "m/s" mentions none."""
    words = words_of(re.sub(r"(?i)\b(1|u|m?m|in|rad|rev|deg)/\w+", "", heading))
    return next((SECONDS[word] for word in reversed(words) if word in SECONDS), None)


def axis_problem(label: str) -> str | None:
    """Return the error message for an axis whose label names something other than time."""
    if not names(label, "other axis"):
        return None
    return (
        f"It holds a spectrum or another function of {' '.join(label.split())!r}, and no time "
        "waveform. Export the waveform."
    )


def unit_named(text: str) -> str | None:
    """Return the usual spelling of a unit that a vibration channel can have, or else None."""
    key = normalize("NFKC", text).lower().replace("sec", "s").replace("−", "-")
    key = re.sub(r"[\s^*·()\[\]]", "", key)
    usual = (unit for unit, spellings in UNITS.items() if re.fullmatch(spellings, key))
    return next(usual, key if re.fullmatch(_OTHER_UNITS, key) else None)


@lru_cache(maxsize=1024)
def split_unit(heading: str) -> tuple[str, str | None]:
    """Split a heading such as ``x (m/s²)`` or ``acc_x_g`` into a name and a unit.

    A unit that a recording cannot carry stays in the name too, which keeps the channel from being
    compared with one in another unit.
    """
    heading, unit = " ".join(heading.replace("（", "(").replace("）", ")").split()), None
    if match := _IN_BRACKETS.fullmatch(heading[:200]):
        unit = unit_named(match[2])
    elif match := _AS_SUFFIX.fullmatch(heading[:200]):
        unit = unit_named(re.sub(r"_s_?", "/s", match[2]))
        # Without brackets, a letter may name a channel, and "V" means vertical.
        is_letter = match[2] == "G" or re.fullmatch(r"(?i)ch(annel)?|sensor|point", match[1])
        if (unit == "g" and is_letter) or unit in ("v", "mv", "mm", "count", "gal"):
            unit = None
    return (match[1] if match and match[1] and unit in UNITS else heading), unit


def unit_field(fields: Mapping[str, Any]) -> str | None:
    """Return the text of the setting that names a channel's unit, such as ``unit_string``."""
    pattern = r"(?i)(y|eng(ineering)?)?[ _]?units?[ _]?(string|label)?"
    return next((str(text) for name, text in fields.items() if re.fullmatch(pattern, name)), None)
