"""Tables whose rows are not the samples of one series: long formats, and one buffer a row."""

import re
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from skxfer.io._columns import Column
from skxfer.io._headings import split_unit
from skxfer.io._limits import MAX_COLUMNS, MIN_SAMPLES


def split_long_table(table: list[Column]) -> list[list[Column]]:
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
        own = [channel.name.removeprefix(channel.group)] if len(channels) > 1 else []
        channel.unit = unit or channel.unit or split_unit(channel.heading)[1]
        channel.name, channel.has_heading = channel.group + "/".join(path + own), True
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


def refuse_buffers(table: list[Column]) -> None:
    """Refuse a table whose columns are merely numbered, if time may run along its rows."""
    channels = [column for column in table if column.role == "channel" and not column.is_blank]
    if len(channels) < MIN_SAMPLES:
        return
    stems = [re.sub(r"\d+", "0", channel.heading) for channel in channels]
    stem = max(stems, key=stems.count)
    numbered = [c.samples for c, own in zip(channels, stems, strict=True) if own == stem]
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
