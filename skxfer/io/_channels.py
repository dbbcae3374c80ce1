"""The series of numbers in a file, and the choice among them."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import NDArray

from skxfer._errors import listing
from skxfer.io._clock import Clock, clock_from_times, on_even_grid, settle_rate, unit_of, words_of
from skxfer.io._limits import MIN_SAMPLES
from skxfer.io._units import split_unit

_SPEED_WORDS = {"rpm", "speed", "drehzahl", "vitesse", "tach", "tacho", "tachometer", "keyphasor"}


class ListedPosition(int):
    """A number in a manifest's column of channels, whose meaning must not depend on the release."""


@dataclass(eq=False)
class Channel:
    """A column or an array in a file. Readers return every one, and `find_channels` sorts them."""

    name: str
    samples: NDArray
    clocks: list[Clock] = field(default_factory=list)
    named: bool = True  # false for a column without a heading
    group: str = ""  # the start of the name that is its struct, sheet or matrix
    is_column: bool = False  # of a table, in which order has a meaning
    role: str | None = None  # "signal", "time", "index" or "text", once known
    time: "Channel | None" = None
    unit: str | None = None  # as the file's metadata spell it
    flaw: str | None = None  # why it cannot be used, which matters only if it is
    rank: tuple = ()  # sorts the series where the order in the file is an accident

    @property
    def heading(self) -> str:
        """The name without the group; empty if the file gives none."""
        return self.name.removeprefix(self.group) if self.named else ""

    @property
    def is_speed(self) -> bool:
        """Whether it is named as a speed or a tachometer."""
        return not _SPEED_WORDS.isdisjoint(words_of(self.heading))

    @property
    def is_blank(self) -> bool:
        """Whether it is a heading over no number."""
        return self.flaw is not None and bool(np.isnan(self.samples).all())

    def sampled(self, given_rate: float | None) -> tuple[NDArray, float]:
        """Return the samples, evenly spaced, and the rate that all clocks agree on."""
        time, clocks = self.time, self.clocks
        if flaw := self.flaw or (time and time.flaw):
            raise ValueError(flaw)
        if (n_samples := len(self.samples)) < MIN_SAMPLES:
            raise ValueError(f"The signal is too short: {n_samples} samples, below {MIN_SAMPLES}.")
        # A column that nothing calls a time must agree with the rate, but cannot give it.
        if time is not None and (time.role != "index" or given_rate or clocks):
            clocks = clocks + time.as_clock
        rate = settle_rate(clocks, given_rate)
        return on_even_grid(self.samples, clocks, rate), rate

    @cached_property
    def as_clock(self) -> list[Clock]:
        """The clock that it gives as a time column, which all its channels share."""
        return clock_from_times(self.name, self.samples, unit_of(self.heading))

    @cached_property
    def runs_one_way(self) -> bool:
        """Whether it only rises or only falls, as no vibration does."""
        if min(_rises_and_falls(self.samples[:100])) > 10:  # the usual case shows at once
            return False
        fewer, more = sorted(_rises_and_falls(self.samples))
        return more > 20 * fewer


def choose_signals(channels: Sequence[Channel], wanted: Any, speed: Any) -> list[Channel]:
    """Pick the vibration channels: one, several, "all", or the only one if `wanted` is None."""
    if wanted is None or (str(wanted).casefold() == "all" and not _named(channels, wanted)):
        moving = [one for one in channels if one is not speed and not one.runs_one_way]
        chosen = [one for one in moving if not one.is_speed] or moving
        if wanted is None and len(chosen := [c for c in chosen if not c.is_blank] or chosen) > 1:
            raise ValueError(
                f"It holds {len(channels)} channels: {_names(channels)}. "
                "Choose a channel by its name or its position from 0, or 'all'."
            )
    else:
        chosen = _choose_each(channels, wanted)
    if not chosen or any(one.runs_one_way for one in chosen):
        names = _names([one for one in chosen or channels if one.runs_one_way or not chosen])
        raise ValueError(f"{names} is no vibration. The channels, from 0, are {_names(channels)}.")
    if len(set(chosen)) < len(chosen):
        raise ValueError(f"{wanted!r} names a channel twice.")
    return chosen


def choose_channel(channels: Sequence[Channel], wanted: Any) -> Channel:
    """Pick a channel by name, by the end of its name, or by its position from 0."""
    if len(found := _named(channels, wanted)) > 1:
        raise ValueError(
            f"The channel {wanted!r} could be any of {_names(found)}. "
            "Give its full name, or its position from 0."
        )
    position = int(wanted) if isinstance(wanted, str) and wanted.isdecimal() else wanted
    if not found and isinstance(position, Integral) and not isinstance(position, bool):
        found = _at_position(channels, position)
    if not found:
        raise ValueError(f"It has no channel {wanted!r}. From 0, they are {_names(channels)}.")
    return found[0]


def _at_position(channels: Sequence[Channel], position: Any) -> list[Channel]:
    """Return the channel at a position, unless the number could mean another one as well."""
    found = list(channels[position : position + 1]) if position >= 0 else []
    headed = [one for one in channels if one.named and one.name == str(position)]
    others = headed if isinstance(position, ListedPosition) else []
    if found and found[0].rank:  # by name, Channel_10 comes before Channel_2
        named = sorted(channels, key=lambda one: [_padded(key) for key in one.rank[0]])
        others = others or named[position : position + 1]
    if found and others and found != others:
        raise unclear_position(position, others + found)
    return found or others


def unclear_position(position: int, readings: list[Channel]) -> ValueError:
    """Return the error for a position that could mean any of `readings`."""
    names = [f"heading {one.name}" if one.name.isdecimal() else one.name for one in readings]
    choice = " or ".join(map(repr, names))
    return ValueError(f"The position {position} is unclear in this file. Write {choice} instead.")


def _padded(name: str) -> str:
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), name)


def _rises_and_falls(samples: NDArray) -> tuple[int, int]:
    later, earlier = samples[1:], samples[:-1]
    return int(np.count_nonzero(later > earlier)), int(np.count_nonzero(later < earlier))


def _choose_each(channels: Sequence[Channel], wanted: Any) -> list[Channel]:
    if isinstance(wanted, str) and not _named(channels, wanted):
        for separator in ",;+ ":
            if len(parts := [part.strip() for part in wanted.split(separator) if part.strip()]) > 1:
                with suppress(ValueError):
                    return _choose_each(channels, parts)
    if isinstance(wanted, list | tuple | range | np.ndarray):
        return [one for part in wanted for one in _choose_each(channels, part)]
    return [choose_channel(channels, wanted)]


def _named(channels: Sequence[Channel], name: Any) -> list[Channel]:
    if not isinstance(name, str):
        return []
    if exact := [one for one in channels if one.name == name]:
        return exact
    typed, names = _plain(name), {one: _plain(one.name) for one in channels}
    found = [one for one, own in names.items() if typed in (own, f"heading {own}")]
    if found or name.isdecimal() or not any(typed in own for own in names.values()):
        return found
    ending = re.compile(rf"(^|[/._]){re.escape(typed)}( ?[(\[].*)?$")
    return [one for one, own in names.items() if ending.search(own)] or [
        one for one in channels if _plain(split_unit(one.heading)[0]) == typed
    ]


def _plain(name: str) -> str:
    return " ".join(name.casefold().split())


def _names(channels: Sequence[Channel]) -> str:
    return listing([one.name for one in channels])
