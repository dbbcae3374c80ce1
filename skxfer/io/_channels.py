"""Which of a file's columns are channels and which are their axes, and which the user means."""

import re
from collections import defaultdict
from contextlib import suppress
from dataclasses import replace
from itertools import takewhile
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import NDArray

from skxfer._utils.errors import listing
from skxfer.io._columns import Column, Role, cell_problem
from skxfer.io._headings import SECONDS, axis_problem, names, split_unit, time_unit, words_of
from skxfer.io._limits import MAX_COLUMNS, MIN_SAMPLES
from skxfer.io._text import folded

_NO_READING = re.compile(r"(?i)[-#*?]{2,}|[-+]?(o\.?l\.?|ov(e?r|[fl]).*)|open|err(or)?")
_NUMBERING = re.compile(r"(?i)(\d{1,4}|(?<![a-z])[xyz]|(?<=^a)[xyz]|(?<=acc)[xyz])$")


def find_channels(columns: list[Column]) -> list[Column]:
    """Give each column its role, and return the channels, each with its own time."""
    columns = sorted(columns, key=lambda column: column.sort_key)
    groups = defaultdict(list)
    for column in columns:
        groups[column.group].append(column)
    series: list[Column] = []
    for group in groups.values():
        _assign_roles(group)
        n_rows = len(group[0].samples)
        if len(group) > 1 and all(c.in_table and len(c.samples) == n_rows for c in group):
            _refuse_buffers(group)
            if tables := _split_long_table(group):
                series += [channel for table in tables for channel in _with_axes(table)]
                columns = [column for column in columns if column not in group]
    if not (channels := _with_axes(columns) + series):
        raise ValueError(f"It holds no signal{', only a time or index column' if columns else ''}.")
    return channels


def _assign_roles(group: list[Column]) -> None:
    """Go by the headings, and by the numbers only where they form a ramp."""
    for column in group:
        if column.role == "text" and _is_dead_sensor(column, group):
            column.problem = cell_problem("The first row", column.samples[0], column.name)
            column.samples, column.role = np.full(len(column.samples), np.nan), "channel"
    numeric = [column for column in group if column.role != "text"]
    _join_split_clock(numeric)
    for column in numeric:
        if column.role is None and column.is_named("axis"):
            column.role = "time" if column.is_named("time") or _hints_at_time(column) else "index"
    for column in numeric:
        column.role = column.role or (_ramp_role(column, numeric) if column.is_ramp else "channel")


def _is_dead_sensor(text: Column, group: list[Column]) -> bool:
    """Tell whether a column of text is a sensor's, by its heading or by a mark such as "OL"."""
    if not len(text.samples) or text.is_named("remark"):
        return False
    stems = {_NUMBERING.sub("", other.heading) for other in group if other.role != "text"}
    has_siblings = _NUMBERING.search(text.heading) and _NUMBERING.sub("", text.heading) in stems
    is_marked = all(map(_NO_READING.fullmatch, text.samples[:100]))
    return bool(has_siblings or is_marked or split_unit(text.heading)[1])


def _hints_at_time(column: Column) -> bool:
    return column.is_named("symbol of time") or time_unit(column.heading) is not None


def _ramp_role(ramp: Column, numeric: list[Column]) -> Role:
    """Tell a clock or a counter from a channel that rises, such as a temperature."""
    head, heading = ramp.samples[:1000].astype(np.float64), ramp.heading
    if ramp.is_named("time") or (ramp.is_named("speed") and heading.startswith("t_")):
        return "time"
    if ramp.is_named("speed") or ramp.is_named("process value"):
        return "channel"
    has_time = any(column.role == "time" for column in numeric)
    earlier_times = [column for column in numeric[: numeric.index(ramp)] if column.role == "time"]
    starts_alike = bool(earlier_times) and head[0] == earlier_times[-1].samples[0]
    if _hints_at_time(ramp):
        # T is the symbol of temperature too, as in T_oil.
        is_in_doubt = ramp.in_table and (has_time or (heading != "T" and heading.startswith("T")))
        is_warm = 1 < head[0] < 400 and not starts_alike and time_unit(heading) is None
        return "channel" if is_in_doubt and is_warm else "time"

    step = np.median(steps := np.diff(head))
    is_even = np.mean(abs(steps - step) < 0.5 * step) > 0.9
    is_whole, is_first = np.array_equal(head, np.round(head)), ramp is numeric[0]
    if is_whole and (ramp.is_named("row number") or (is_even and (step == 1 or is_first))):
        return "index"
    if ramp.has_heading:
        is_axis = is_first or abs(head[0]) < 1.5 * step or ramp.is_named("other axis")
        return "index" if is_even and is_axis and not has_time else "channel"
    if is_first:
        return "index" if is_whole else "time"
    if earlier_times or not is_even:
        return "time" if starts_alike else "channel"
    # Unlike a speed in rpm, seconds take small steps, and microseconds run into the millions.
    if step < 0.2 and not 30 <= head[0] <= 1e5:
        return "time"
    return "index" if is_whole and head[-1] > 1e5 else "channel"


def _join_split_clock(numeric: list[Column]) -> None:
    """Take leading columns such as hour, minute, second and microsecond for one clock."""

    def is_coarse(column: Column) -> bool:
        values = column.samples
        if not (column.in_table and column.is_named("part of a date")) or np.any(values[:10] % 1):
            return False
        n_changes = np.count_nonzero(values[1:] != values[:-1])
        return bool(n_changes < 0.02 * len(values) and not np.any(values % 1))

    coarse = list(takewhile(is_coarse, numeric[:-2]))
    if coarse and (fine := numeric[len(coarse)]).is_ramp and not fine.is_named("speed"):
        has_fraction = np.any(fine.samples % 1)
        if len(coarse) > 1 or fine.has_heading or not has_fraction:
            top = max(fine.samples.max(), 1)
            period = 60 if has_fraction and 1 < top <= 60 else 10 ** np.ceil(np.log10(top))
            fine.samples, fine.role = np.unwrap(fine.samples, period=period), "time"
            for column in coarse:
                column.role = "index"


def _with_axes(columns: list[Column]) -> list[Column]:
    """Return the channels, each paired with its time and checked against its indices."""
    channels = [column for column in columns if column.role == "channel"]
    if len(channels) in (0, len(columns)):
        return channels
    times = [column for column in columns if column.role == "time"]
    if len(times) > 1:  # the time at which the recording began may fill a column too
        times = [time for time in times if np.any(time.samples != time.samples[0])] or times
    unpaired = [time for time in times if not any(_closeness(time, c) for c in channels)]
    longest = max(channels, key=lambda channel: len(channel.samples))
    for channel in channels:
        channel.time = channel.time or _time_of(channel, times, unpaired, columns)
        _end_with_time(channel)
        is_slower = channel.time and len(channel.samples) < len(longest.samples)
        if is_slower and channel.clocks == longest.clocks:
            channel.clocks = []  # the file's rate is not that of a slow channel with its own times
        for index in (c for c in columns if c.role == "index" and _closeness(c, channel)):
            first = next(c for c in columns if c.group == index.group and c.role != "text")
            _check_index(index, channel, is_first=index is first)
    return channels


def _closeness(axis: Column, channel: Column) -> tuple[int, ...]:
    """Rank an axis for a channel by the depth of its group, and then by the words that they share.

    So ``fast.t`` suits ``fast.acc``, and ``t_fast`` suits ``acc_fast``. An axis that cannot be the
    channel's gives an empty rank.
    """
    if len(axis.samples) != len(channel.samples) or not channel.group.startswith(axis.group):
        return ()
    tags = {word for word in words_of(axis.heading) if word != "t" and not names(word, "time")}
    if (tags := tags.difference(SECONDS)) <= set(words_of(channel.heading)):
        return len(axis.group), len(tags)
    return (len(axis.group), 0) if axis.in_table or axis.role == "index" else ()


def _time_of(
    channel: Column, times: list[Column], unpaired: list[Column], columns: list[Column]
) -> Column | None:
    """Return the closest time or, failing that, one that no other channel has claimed."""
    ranks = {time: rank for time in times if (rank := _closeness(time, channel))}
    closest = [time for time in ranks if ranks[time] == max(ranks.values())]
    if closest and channel.in_table and closest[0].group == channel.group:
        # Take the nearest column to the left, or to the right where each time follows its channel.
        n_left = sum(columns.index(time) < columns.index(channel) for time in closest)
        times_follow = columns[0].role == "channel" and columns[-1] is closest[-1]
        return closest[n_left if times_follow and n_left < len(closest) else max(n_left - 1, 0)]
    found = [
        time
        for time in closest or unpaired
        if len(time.samples) == len(channel.samples)
        if time.group == channel.group or channel.clocks in ([], time.clocks)
    ]
    agree = all(np.array_equal(time.samples, found[0].samples) for time in found[1:])
    return found[0] if found and agree else None


def _end_with_time(channel: Column) -> None:
    """Shorten a slow channel's column that ends, above the table's end, where its times do."""
    if channel.problem and (time := channel.time) and time.problem:
        filled = np.isfinite(channel.samples)
        n = int(np.count_nonzero(filled))
        is_alike = np.array_equal(filled, np.isfinite(time.samples))
        if is_alike and 1 < n < len(filled) - 1 and filled[:n].all():
            channel.time = replace(time, samples=time.samples[:n], problem=None)
            channel.samples, channel.problem = channel.samples[:n], None


def _check_index(index: Column, channel: Column, is_first: bool) -> None:
    """Check a channel against an axis that no heading calls a time: a counter, clock or angle."""
    steps = np.diff(index.samples.astype(np.float64))
    counts_rows = index.is_named("row number") and not np.any(steps % 1)
    if channel.problem or not (is_first or counts_rows or channel.time is None):
        return
    if index.problem or not steps.any():
        channel.problem = index.problem
    elif index.is_named("other axis"):
        # An encoder's angle, sampled in time, wanders with the speed. An axis does not.
        ahead = steps[steps > 0]
        is_steady = len(ahead) and np.ptp(np.cumsum(ahead - ahead.mean())) < 2 * ahead.mean()
        if channel.time is None and is_steady:
            channel.problem = axis_problem(index.heading)
    elif (step := np.median(steps[steps != 0][:1000])) != 1 and not counts_rows:
        channel.time = channel.time or index
    elif np.mean(steps == step) > 0.9 or channel.time is None:
        # A counter of 8 or 16 bits starts again, and a packet's number repeats.
        jumps = np.flatnonzero(~np.isin(steps, (step, 0, -255, -65_535)))
        for row in jumps[steps[jumps] > 0][:1] if channel.time else jumps[:1]:
            channel.problem = (
                f"Samples are missing, or of several series: {index.name!r} jumps from "
                f"{index.samples[row]:.0f} to {index.samples[row + 1]:.0f}."
            )


def _split_long_table(table: list[Column]) -> list[list[Column]]:
    """Return a table for each series if headings say which columns name them, and else none."""
    series = _split(table, [])
    if len(series) > MAX_COLUMNS:
        raise ValueError(f"The table holds over {MAX_COLUMNS} series. Export fewer.")
    return series if len(series) > 1 else []


def _split(table: list[Column], path: list[str]) -> list[list[Column]]:
    """Split by one column after another. `path` holds the values that were split by so far."""
    channels = [column for column in table if column.role == "channel"]
    by_heading = sorted(table, key=lambda column: not column.is_named("series"))
    keys = (column for column in by_heading if channels != [column] and _is_key(column, table))
    if key := next(keys, None):
        values = key.samples if key.role == "text" else key.samples.astype(int)
        kept = [c for c in table if c is not key and not _is_spent(c, values)]
        masks = ((str(value), values == value) for value in dict.fromkeys(values))
        parts = (_split([_part(c, rows) for c in kept], [*path, name]) for name, rows in masks)
        return [series for part in parts for series in part]
    unit = next((c.samples[0] for c in table if c.role == "text" and c.is_named("unit")), None)
    for channel in channels if path else ():
        heading = [channel.name.removeprefix(channel.group)] if len(channels) > 1 else []
        channel.unit = unit or channel.unit or split_unit(channel.heading)[1]
        channel.name, channel.has_heading = channel.group + "/".join(path + heading), True
    return [table]


def _is_spent(column: Column, series: NDArray) -> bool:
    """Tell whether a column says nothing within a series, as its name or the table's row number."""
    if column.is_named("series"):
        return len(set(zip(series, column.samples, strict=True))) == len(set(series))
    return column.role == "index" and bool((np.diff(column.samples) == 1).all())


def _part(column: Column, rows: NDArray[np.bool_]) -> Column:
    part = replace(column, samples=column.samples[rows])
    if column.problem and np.isnan(column.samples).any() and np.isfinite(part.samples).all():
        part.problem = None  # the bad cell belongs to another series
    return part


def _is_key(column: Column, table: list[Column]) -> bool:
    """Tell whether a column names each row's series. Raise if only its values suggest so."""
    values, is_text = column.samples, column.role == "text"
    if not (is_text or column.is_named("series")):  # then only taking turns counts, as shows early
        values = values[: MAX_COLUMNS * MIN_SAMPLES]
    is_whole = is_text or all(float(value.real).is_integer() for value in values[:100])
    if column.role == "time" or not is_whole:
        return False
    code_of: dict[object, int] = {}
    codes = np.array([code_of.setdefault(value, len(code_of)) for value in values.tolist()])
    if not 1 < (n_series := len(code_of)) <= min(MAX_COLUMNS, len(values) // MIN_SAMPLES):
        return False
    changes = np.flatnonzero(np.diff(codes))
    repeats = np.mean(codes[n_series:] == codes[:-n_series]) > 0.9
    takes_turns = repeats and len(changes) > len(values) / 2
    is_stacked = len(changes) == n_series - 1
    # The time of one series never returns, so a change of status is no change of series.
    axes = [c.samples for c in table if c.role in ("time", "index") and c is not column]
    time_returns = any(np.mean(axis[changes + 1] <= axis[changes]) > 0.3 for axis in axes)
    if column.is_named("series"):
        in_blocks = is_stacked or (time_returns and np.ptp(np.diff(changes)) == 0)
        return bool(is_text or takes_turns or in_blocks)
    if is_text:
        are_equally_long = np.ptp(np.bincount(codes)) <= 1 and not column.is_named("remark")
        restarts = time_returns and (is_stacked or len(changes) > 2 * n_series)
        is_unclear = takes_turns or restarts or (is_stacked and are_equally_long and not axes)
    else:
        is_counter = column.role == "index" or column.is_named("counter")
        is_unclear = takes_turns and not is_counter and (time_returns or not axes)
    if is_unclear:
        raise ValueError(
            f"The rows may belong to {n_series} series, by the value in {column.name!r}. If so, "
            "head that column 'channel', and if not, remove it."
        )
    return False


def _refuse_buffers(table: list[Column]) -> None:
    """Refuse a table whose columns are merely numbered, if time may run along its rows."""
    channels = [column for column in table if column.role == "channel" and not column.is_blank]
    if len(channels) < MIN_SAMPLES:
        return
    stems = [re.sub(r"\d+", "0", channel.heading) for channel in channels]
    stem = max(stems, key=stems.count)
    numbered = [c.samples for c, found in zip(channels, stems, strict=True) if found == stem]
    if len(numbered) < MIN_SAMPLES or re.match(r"(?i)ch|kanal|ai|sensor", stem):
        return
    if _are_buffers(numbered, is_matrix=table[0].group.endswith("[")):
        raise ValueError(
            f"Each row may be a buffer of {len(numbered)} samples. Save one row a sample. If the "
            "columns are sensors, head them ch1, ch2 and so on."
        )


def _are_buffers(columns: list[NDArray], is_matrix: bool) -> bool:
    """Tell whether neighbours in a row are as close as the successive samples of one signal are.

    Sensors along a beam are close to their neighbours too. But they differ in level, each is
    closer still to its own next sample, and a row's end does not lead to the next row's start.
    Where neither direction shows a signal, over 64 columns are more likely samples than sensors,
    except in a matrix, whose longer side is its time.
    """
    if len(columns) > len(columns[0]):
        return True
    values = np.column_stack([column[:1000] for column in columns]).astype(np.float64)
    values -= values.mean(axis=0)
    # These are mean squared differences between pairs of cells.
    along, down = (np.mean(np.diff(values, axis=axis) ** 2) for axis in (1, 0))
    any_two = 2 * values.var(axis=1, ddof=1).mean()
    onward, back = (np.mean((values[:-1, -1] - x) ** 2) for x in (values[1:, 0], values[:-1, 0]))
    levels = values.std(axis=0)
    is_level = levels.max() < (1 + 8 / np.sqrt(len(values))) * levels.min()
    leads_on = onward < min(1.25 * along, 0.75 * back)
    if is_level and along < 0.75 * any_two and (along < 0.75 * down or leads_on):
        return True
    return bool(len(columns) > 64 and not (is_matrix or down < 0.75 * any_two))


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
