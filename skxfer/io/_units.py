"""The units of vibration, as files and people spell them."""

import re
from collections.abc import Mapping
from functools import lru_cache
from typing import Any
from unicodedata import normalize

UNITS = ("g", "m/s2", "mm/s", "in/s")
_SPELLINGS = {
    "g": "g|gn|g'?s",
    "m/s2": "m/s2|m/s/s|ms-2|mps2|m/ss",
    "mm/s": "mm/s|mms-1|mmps",
    "in/s": "in(ch)?/s|ips",
}
# A recording cannot carry these units, but they contradict a stated one.
_OTHER_UNITS = r"[mμu]g|([cmμu]?m|in|ft)/s2?|[mμu]m|mils?|gal|m?v|volts?|counts?|lsb"
_IN_BRACKETS = re.compile(r"(.*?) ?[(\[]([^()\[\]]+|\(m/s\)/s)[)\]]")
_AS_SUFFIX = re.compile(r"(.+?)(?: in |, | / |[ _/])((?:[cmμu]?m|in)[/_]s\S{0,5}|[^\W_]+)")


def unit_named(text: Any) -> str | None:
    """Return the usual spelling of a unit that a vibration channel can have, or else None."""
    if text is None:
        return None
    key = normalize("NFKC", str(text)).lower().replace("sec", "s").replace("−", "-")
    key = re.sub(r"[\s^*·()\[\]]", "", key)
    usual = (unit for unit, spellings in _SPELLINGS.items() if re.fullmatch(spellings, key))
    return next(usual, key if re.fullmatch(_OTHER_UNITS, key) else None)


@lru_cache(maxsize=1024)
def split_unit(heading: str) -> tuple[str, str | None]:
    """Split a heading such as ``x (m/s²)`` or ``acc_x_g`` into a name and a unit.

    A unit that a recording cannot carry stays in the name too, which keeps it from being compared
    with a channel in another unit.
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


def settle_units(names: list[str], own: list[str | None], stated: Any) -> list[str | None]:
    """Return each channel's unit, from the file's `own` and the one or several `stated`."""
    given = [stated] * len(own) if stated is None or isinstance(stated, str) else list(stated)
    if len(given) != len(own):
        raise ValueError(f"Give one unit, or one for each of the {len(own)} channels.")
    for name, mine, theirs in zip(names, own, given, strict=True):
        if mine and theirs and mine != theirs:
            raise ValueError(
                f"The unit {theirs!r} was given, but the file has {name!r} in {mine!r}. "
                "Leave out or correct the one that is wrong."
            )
    return [b or (a if a in UNITS else None) for a, b in zip(own, given, strict=True)]


def unit_field(fields: Mapping[str, Any]) -> str | None:
    """Return the text of the setting that names a channel's unit, such as ``unit_string``."""
    for name, value in fields.items():
        if re.fullmatch(r"(?i)(y|eng(ineering)?)?[ _]?units?[ _]?(string|label)?", name):
            return str(value)
    return None
