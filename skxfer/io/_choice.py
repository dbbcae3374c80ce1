"""The user's choice among a file's channels, by name or by position."""

import re
from contextlib import suppress
from numbers import Integral
from typing import Any

import numpy as np

from skxfer._utils.errors import listing
from skxfer.io._columns import Column
from skxfer.io._headings import split_unit
from skxfer.io._text import folded


class ListedPosition(int):
    """A number in a manifest's column ``channel``, which both manifest formats must read alike."""


def choose_signals(channels: list[Column], wanted: Any, speed: Column | None) -> list[Column]:
    """Pick the vibration channels: one, several, "all", or the only one if `wanted` is None."""
    if wanted is None or (str(wanted).casefold() == "all" and not _named(channels, wanted)):
        vibrating = [c for c in channels if c is not speed and not c.is_ramp]
        chosen = [c for c in vibrating if not c.is_speed] or vibrating
        if wanted is None and len(chosen := [c for c in chosen if not c.is_blank] or chosen) > 1:
            raise ValueError(
                f"It holds {len(channels)} channels: {list_names(channels)}. "
                "Choose a channel by its name or its position from 0, or 'all'."
            )
    else:
        chosen = _choose_each(channels, wanted)
    if not chosen or any(channel.is_ramp for channel in chosen):
        ramps = list_names([channel for channel in chosen if channel.is_ramp] or channels)
        raise ValueError(f"{ramps} is no vibration. The channels are {list_names(channels)}.")
    if len(set(chosen)) < len(chosen):
        raise ValueError(f"{wanted!r} names a channel twice.")
    return chosen


def choose_channel(channels: list[Column], wanted: Any) -> Column:
    """Pick a channel by its name, by the end of its name, or by its position from 0."""
    if len(found := _named(channels, wanted)) > 1:
        raise ValueError(
            f"The channel {wanted!r} could be any of {list_names(found)}. "
            "Give its full name, or its position from 0."
        )
    if found:
        return found[0]
    number: Any = int(wanted) if isinstance(wanted, str) and wanted.isdecimal() else wanted
    if isinstance(number, bool) or not isinstance(number, Integral):
        number = -1
    if not 0 <= number < len(channels):
        raise ValueError(f"It has no channel {wanted!r}. From 0, they are {list_names(channels)}.")
    # By name, Channel_10 comes before Channel_2, which few people would expect.
    natural = sorted(channels, key=_natural_key) if channels[number].sort_key else channels
    if natural[number] is not channels[number]:
        raise _unclear(number, [natural[number], channels[number]])
    return channels[number]


def resolve_listed(number: int, channels: list[Column], columns: list[Column]) -> str | int:
    """Return the name or position that a manifest's number means, unless the formats disagree.

    Format 2 takes it for a position among the channels. Format 1 takes it for a heading if there is
    such a one, and else counts the columns that vibrate, in the file's order.
    """
    position = channels[number : number + 1]
    if headed := [c for c in channels if c.has_heading and c.name == str(number)]:
        if position and position != headed:
            raise _unclear(number, headed + position)
        return str(number)
    numeric = [c for c in columns if c.role != "text" and not c.is_blank]
    counted = [c for c in numeric if not (c.is_ramp or c.is_named("axis"))][number : number + 1]
    if counted and counted[0] in channels and counted != position:
        raise _unclear(number, counted + position)
    return number


def list_names(columns: list[Column]) -> str:
    """Quote the columns' names for a message."""
    return listing([column.name for column in columns])


def _unclear(number: int, readings: list[Column]) -> ValueError:
    names = [f"heading {c.name}" if c.name.isdecimal() else c.name for c in readings]
    choice = " or ".join(map(repr, names))
    return ValueError(f"The position {number} is unclear in this file. Write {choice} instead.")


def _natural_key(channel: Column) -> list[str]:
    return [re.sub(r"\d+", lambda digits: digits[0].zfill(20), key) for key in channel.sort_key[0]]


def _choose_each(channels: list[Column], wanted: Any) -> list[Column]:
    if isinstance(wanted, str) and not _named(channels, wanted):
        for separator in ",;+ ":
            if len(parts := [part.strip() for part in wanted.split(separator) if part.strip()]) > 1:
                with suppress(ValueError):
                    return _choose_each(channels, parts)
    if isinstance(wanted, list | tuple | range | np.ndarray):
        return [channel for part in wanted for channel in _choose_each(channels, part)]
    return [choose_channel(channels, wanted)]


def _named(channels: list[Column], name: Any) -> list[Column]:
    """Return the channels that a name fits exactly, or in any case, or without group and unit."""
    if not isinstance(name, str):
        return []
    typed = folded(name)
    found = [c for c in channels if c.name == name]
    similar = [c for c in channels if typed.removeprefix("heading ") in folded(c.name)]
    found = found or [c for c in similar if typed in (folded(c.name), f"heading {folded(c.name)}")]
    if found or name.isdecimal():
        return found
    ending = rf"(^|[/._]){re.escape(typed)}( ?[(\[].*)?$"
    found = [c for c in similar if re.search(ending, folded(c.name))]
    return found or [c for c in similar if folded(split_unit(c.heading)[0]) == typed]
