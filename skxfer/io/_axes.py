"""The role of each series in a file: a channel, an axis that is checked, or text."""

import re
from collections import defaultdict
from dataclasses import replace
from itertools import takewhile

import numpy as np

from skxfer.io._channels import Channel, ListedPosition, unclear_position
from skxfer.io._clock import SECONDS, axis_flaw, unit_of, words_of
from skxfer.io._columns import REMARKS, cell_flaw
from skxfer.io._series import refuse_buffers, split_long_table
from skxfer.io._units import split_unit

_TIME_WORDS = {"t", "time", "times", "timestamp", "timestamps", "datetime", "elapsed", "tvec"}
_TIME_WORDS |= {"zeit", "temps", "tiempo", "tempo", "tijd", "tid", "czas", "date", "datum", "ts"}
_TIME_WORDS |= {"时间", "時間", "時刻", "시간"}
_AXIS_NAME = re.compile(
    r"((unix|epoch|elapsed|system) )?(time|timestamp|datetime|zeit)( [mμun]?s| utc)?|index|idx"
    r"|year|month|day|(hour|minute|(milli|micro|nano)?second)s?"
)
_COUNTS_ROWS = re.compile(r"(?i)(sample|index|idx|row|scan|seq|unnamed).*|[nik#]|n[or]\.?|id")
_GAUGE = re.compile(r"(?i)°[CF]|℃|%|temp(?![so]\b)|press|humid|load|torque|batter|volt|curr")
_NO_READING = re.compile(r"(?i)[-#*?]{2,}|[-+]?(o\.?l\.?|ov(e?r|[fl]).*)|open|err(or)?")
_NUMBERING = re.compile(r"(?i)(\d{1,4}|(?<![a-z])[xyz]|(?<=^a)[xyz]|(?<=acc)[xyz])$")
_CALENDAR_WORDS = {"year", "month", "day", "m", *SECONDS}


def find_channels(series: list[Channel]) -> list[Channel]:
    """Return the series that are no axes and no text, each as one series with its own time."""
    groups = defaultdict(list)
    for one in (series := sorted(series, key=lambda one: one.rank)):
        groups[one.group].append(one)
    split: list[Channel] = []
    for members in groups.values():
        _assign_roles(members)
        is_table = all(c.is_column and len(c.samples) == len(members[0].samples) for c in members)
        if is_table and len(members) > 1:
            refuse_buffers(members)
            if tables := split_long_table(members):
                split += [one for table in tables for one in _timed(table)]
                series = [one for one in series if one not in members]
    if not (channels := _timed(series) + split):
        raise ValueError(f"It holds no signal{', only a time or index column' if series else ''}.")
    return channels


def _timed(series: list[Channel]) -> list[Channel]:
    """Give each signal its time, and hold it to every other axis of its length."""
    channels = [one for one in series if one.role == "signal"]
    if len(channels) in (0, len(series)):
        return channels
    times = [one for one in series if one.role == "time"]
    if len(times) > 1:  # the time at which the recording began may fill a column too
        times = [time for time in times if np.any(time.samples != time.samples[0])] or times
    indices = [one for one in series if one.role == "index"]
    shared = [time for time in times if not any(_closeness(time, one) for one in channels)]
    longest = max(channels, key=lambda one: len(one.samples))
    for one in channels:
        one.time = one.time or _time_of(one, times, shared, series)
        _end_with_time(one)
        if one.time and len(one.samples) < len(longest.samples) and one.clocks == longest.clocks:
            one.clocks = []  # the file's rate is not that of a slow channel with its own times
        for index in (index for index in indices if _closeness(index, one)):
            first = next(c for c in series if c.group == index.group and c.role != "text")
            _check_index(index, one, is_first=index is first)
    return channels


def check_position(position: ListedPosition, series: list[Channel]) -> None:
    """Refuse a position that means another channel if only what vibrates counts, in file order."""
    numbers = [one for one in series if one.role != "text" and not one.is_blank]
    vibrating = [one for one in numbers if not (one.runs_one_way or _is_named_axis(one))]
    other = vibrating[position : position + 1]
    channels = sorted((one for one in series if one.role == "signal"), key=lambda one: one.rank)
    if other and other[0].role == "signal" and other != (own := channels[position : position + 1]):
        raise unclear_position(position, other + own)


def _assign_roles(series: list[Channel]) -> None:
    """Go by headings, and by the numbers only where they run as evenly as a clock or a counter."""
    for one in series:
        if one.role == "text" and _is_dead_sensor(one, series):
            one.flaw = cell_flaw("The first row", one.samples[0], one.name)
            one.samples, one.role = np.full(len(one.samples), np.nan), "signal"
    numbers = [one for one in series if one.role != "text"]
    _join_split_clock(numbers)
    for one in numbers:
        if one.role is None and _is_named_axis(one):
            one.role = "time" if _is_named_time(one) else "index"
    time = None
    has_time = any(one.role == "time" for one in numbers)
    for one in numbers:
        if one.role is None and one.runs_one_way and (_has_time_word(one) or not one.is_speed):
            one.role = _role_of_ramp(one, time, has_time or bool(time), is_first=one is numbers[0])
        one.role = one.role or "signal"
        time = one if one.role == "time" else time


def _is_dead_sensor(one: Channel, series: list[Channel]) -> bool:
    """Whether a column of text is a sensor's, by its heading or by a mark such as "OL"."""
    if not len(one.samples) or (one.named and REMARKS.search(one.heading)):
        return False
    stems = {_NUMBERING.sub("", other.heading) for other in series if other.role != "text"}
    is_twin = _NUMBERING.search(one.heading) and _NUMBERING.sub("", one.heading) in stems
    is_marked = all(map(_NO_READING.fullmatch, one.samples[:100]))
    return bool(is_twin or is_marked or split_unit(one.heading)[1])


def _role_of_ramp(one: Channel, time: Channel | None, has_time: bool, is_first: bool) -> str | None:
    """Tell a clock or a counter from a channel that rises, such as a temperature.

    `time` is the nearest time column before it, and `has_time` tells whether its table has one.
    """
    head = one.samples[:1000].astype(np.float64)
    starts_alike = time is not None and head[0] == time.samples[0]
    if _has_time_word(one):
        return "time"
    if _GAUGE.search(one.heading):
        return None
    if _is_named_time(one):
        # T is the symbol of temperature too, as in T_oil.
        is_second = has_time or (one.heading != "T" and one.heading.startswith("T"))
        is_warm = 1 < head[0] < 400 and not starts_alike and unit_of(one.heading) is None
        return None if one.is_column and is_second and is_warm else "time"
    step = np.median(steps := np.diff(head))
    is_even = np.mean(abs(steps - step) < 0.5 * step) > 0.9
    is_whole = np.array_equal(head, np.round(head))
    if is_whole and (_COUNTS_ROWS.fullmatch(one.heading) or (is_even and (step == 1 or is_first))):
        return "index"
    if one.named:
        is_axis = is_first or abs(head[0]) < 1.5 * step or axis_flaw(one.heading)
        return "index" if is_even and is_axis and not has_time else None
    if is_first:
        return "index" if is_whole else "time"
    if time is not None or not is_even:
        return "time" if starts_alike else None
    # Unlike a speed in rpm, seconds take small steps, and microseconds run into the millions.
    if step < 0.2 and not 30 <= head[0] <= 1e5:
        return "time"
    return "index" if is_whole and head[-1] > 1e5 else None


def _join_split_clock(series: list[Channel]) -> None:
    """Take leading columns such as hour, minute, second and microsecond for one clock."""

    def is_slow(one: Channel) -> bool:
        if not (one.is_column and _CALENDAR_WORDS.issuperset(words_of(one.heading))):
            return False
        if np.any(one.samples[:10] % 1):
            return False
        ticks = np.count_nonzero(one.samples[1:] != one.samples[:-1])
        return bool(ticks < 0.02 * len(one.samples) and not np.any(one.samples % 1))

    slow = list(takewhile(is_slow, series[:-2]))
    if slow and (fine := series[len(slow)]).runs_one_way and not fine.is_speed:
        has_fraction = np.any(fine.samples % 1)
        if len(slow) > 1 or fine.named or not has_fraction:
            top = max(fine.samples.max(), 1)
            period = 60 if has_fraction and 1 < top <= 60 else 10 ** np.ceil(np.log10(top))
            fine.samples, fine.role = np.unwrap(fine.samples, period=period), "time"
            for one in slow:
                one.role = "index"


def _is_named_axis(one: Channel) -> bool:
    return _AXIS_NAME.fullmatch(" ".join(words_of(one.heading))) is not None


def _has_time_word(one: Channel) -> bool:
    """Whether it is a time even if it names a quantity too, as "time_rpm" or "t_rpm" does."""
    is_short = one.heading.startswith("t_") and one.is_speed
    return is_short or bool(_TIME_WORDS.intersection(words_of(one.heading)) - {"t"})


def _is_named_time(one: Channel) -> bool:
    words = words_of(one.heading)
    return bool(_TIME_WORDS.intersection(words) or unit_of(one.heading) or words == ["x", "value"])


def _closeness(axis: Channel, one: Channel) -> int:
    """How nearly an axis is the signal's own, as "fast.t" or "t_fast" is; 0 if it is not."""
    tags = set(words_of(axis.heading)).difference(_TIME_WORDS, SECONDS)
    fits = len(axis.samples) == len(one.samples) and one.group.startswith(axis.group)
    is_tagged = tags <= set(words_of(one.heading))
    fits &= is_tagged or axis.is_column or axis.role == "index"
    return fits * (1 + 100 * len(axis.group) + is_tagged * len(tags))


def _time_of(
    one: Channel, times: list[Channel], shared: list[Channel], series: list[Channel]
) -> Channel | None:
    closeness = [_closeness(time, one) for time in times]
    own = [t for t, close in zip(times, closeness, strict=True) if close == max(closeness) > 0]
    if own and one.is_column and own[0].group == one.group:
        # The nearest column to the left, or to the right where each time follows its signal.
        left = [time for time in own if series.index(time) < series.index(one)]
        follows = series[0].role == "signal" and series[-1] is own[-1] and len(left) < len(own)
        return own[len(left)] if follows or not left else left[-1]
    found = [
        time
        for time in own or shared
        if len(time.samples) == len(one.samples)
        if time.group == one.group or one.clocks in ([], time.clocks)
    ]
    agree = all(np.array_equal(time.samples, found[0].samples) for time in found[1:])
    return found[0] if found and agree else None


def _end_with_time(one: Channel) -> None:
    """Shorten a slow channel's column that ends, above the table's end, where its times do."""
    if one.flaw and one.time and one.time.flaw:
        filled = np.isfinite(one.samples)
        n = int(np.count_nonzero(filled))
        is_alike = np.array_equal(filled, np.isfinite(one.time.samples))
        if is_alike and 1 < n < len(filled) - 1 and filled[:n].all():
            one.time = replace(one.time, samples=one.time.samples[:n], flaw=None)
            one.samples, one.flaw = one.samples[:n], None


def _check_index(index: Channel, one: Channel, is_first: bool) -> None:
    """Hold a channel to an axis that no heading calls a time: a counter, a clock or an angle."""
    steps = np.diff(index.samples.astype(np.float64))
    counts_rows = _COUNTS_ROWS.fullmatch(index.heading) and not np.any(steps % 1)
    if one.flaw or not (is_first or counts_rows or one.time is None):
        return
    if index.flaw or not steps.any():
        one.flaw = index.flaw
    elif flaw := axis_flaw(index.heading):
        # An encoder's angle, sampled in time, wanders with the speed. An axis does not.
        ahead = steps[steps > 0]
        if (
            one.time is None
            and len(ahead)
            and np.ptp(np.cumsum(ahead - ahead.mean())) < 2 * ahead.mean()
        ):
            one.flaw = flaw
    elif (step := np.median(steps[steps != 0][:1000])) != 1 and not counts_rows:
        one.time = one.time or index
    elif np.mean(steps == step) > 0.9 or one.time is None:
        # A counter of 8 or 16 bits starts again, and a packet's number repeats.
        odd = np.flatnonzero(~np.isin(steps, (step, 0, -255, -65_535)))
        for n in odd[steps[odd] > 0][:1] if one.time else odd[:1]:
            one.flaw = (
                f"Samples are missing, or of several series: {index.name!r} jumps from "
                f"{index.samples[n]:.0f} to {index.samples[n + 1]:.0f}."
            )
