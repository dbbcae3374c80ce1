"""Which of a file's columns are channels, and which are their axes: a time or an index."""

import re
from collections import defaultdict
from dataclasses import replace
from itertools import takewhile

import numpy as np

from skxfer.io._columns import Column, Role, cell_problem
from skxfer.io._headings import SECONDS, axis_problem, names, split_unit, time_unit, words_of
from skxfer.io._series import refuse_buffers, split_long_table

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
            refuse_buffers(group)
            if tables := split_long_table(group):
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
