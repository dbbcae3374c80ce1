"""Tables whose rows are not the samples of one series: long formats, and one buffer a row."""

import re
from collections import defaultdict
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from skxfer.io._channels import Channel
from skxfer.io._clock import words_of
from skxfer.io._columns import REMARKS
from skxfer.io._limits import MAX_COLUMNS, MIN_SAMPLES
from skxfer.io._units import split_unit

_KEY = r"(ch|chan|channel|kanal|axis|achse|sensor|series|variable|signal|point|device|node)"
_KEY += r"( (id|name|no|nr|number|index))?"
_COUNTER = r".*\b(sample|seq|sequence|count|counter|packet)\b.*"
_CHANNEL_STEM = re.compile(r"(?i)ch|kanal|ai|sensor")
_MOST_UNNAMED = 64  # columns that are taken for sensors when nothing shows them to be


def split_long_table(table: list[Channel]) -> list[list[Channel]]:
    """Return a table for each series if columns say which one a row belongs to, and else none."""
    units = next((c for c in table if c.role == "text" and _is_headed(c, "units?")), None)
    keys = [c for c in table if c.role != "time" and c is not units and _is_key(c, table)]
    signals = [one for one in table if one.role == "signal" and one not in keys]
    if not (keys and signals):
        return []
    rows_of = {"": list(range(len(keys[0].samples)))}
    for key in sorted(keys, key=lambda key: not _is_headed(key, _KEY)):
        finer = defaultdict(list)
        for label, rows in rows_of.items():
            for row, value in zip(rows, key.samples[rows].tolist(), strict=True):
                finer[f"{label}/{value if key.role == 'text' else int(value)}"].append(row)
        rows_of = finer if len(finer) > len(rows_of) else rows_of
        if len(rows_of) > MAX_COLUMNS:
            raise ValueError(f"The table holds over {MAX_COLUMNS} series. Export fewer.")

    def part(one: Channel, label: str, rows: list[int]) -> Channel:
        samples = one.samples[rows]
        if one not in signals:
            return replace(one, samples=samples)
        name = label if len(signals) == 1 else f"{label}/{one.name.removeprefix(one.group)}"
        unit = units.samples[rows[0]] if units else one.unit or split_unit(one.heading)[1]
        flaw = None if np.isnan(one.samples).any() and np.isfinite(samples).all() else one.flaw
        name = one.group + name
        return replace(one, name=name, named=True, samples=samples, unit=unit, flaw=flaw)

    # The whole table's row number means nothing within a series.
    axes = [c for c in table if c.role in ("time", "index") and c not in keys]
    axes = [c for c in axes if c.role == "time" or not (np.diff(c.samples) == 1).all()]
    kept = [one for one in table if one in signals or one in axes]
    return [[part(one, label[1:], rows) for one in kept] for label, rows in rows_of.items()]


def refuse_buffers(table: list[Channel]) -> None:
    """Refuse a table whose columns are merely numbered, if time may run along its rows."""
    signals = [one for one in table if one.role == "signal" and not one.is_blank]
    stems = [re.sub(r"\d+", "0", one.heading) for one in signals]
    if len(signals) < MIN_SAMPLES or _CHANNEL_STEM.match(stem := max(stems, key=stems.count)):
        return
    columns = [one.samples for one, own in zip(signals, stems, strict=True) if own == stem]
    is_matrix = table[0].group.endswith("[")  # whose longer side is its time
    if len(columns) >= MIN_SAMPLES and _are_buffers(columns, is_matrix):
        raise ValueError(
            f"Each row may be a buffer of {len(columns)} samples. Save one row a sample. If the "
            "columns are sensors, head them ch1, ch2 and so on."
        )


def _are_buffers(columns: list[NDArray], is_matrix: bool) -> bool:
    """Whether neighbours in a row are as close as the successive samples of one signal are.

    Sensors along a beam are close to their neighbours too. But they differ in level, each is
    closer still to its own next sample, and a row's end does not lead to the next row's start.
    Where neither direction shows a signal, a great many columns are more likely samples.
    """
    if len(columns) > len(columns[0]):
        return True
    values = np.column_stack([column[:1000] for column in columns]).astype(np.float64)
    values -= values.mean(axis=0)
    along, down = (np.mean(np.diff(values, axis=axis) ** 2) for axis in (1, 0))
    any_two = 2 * values.var(axis=1, ddof=1).mean()
    onward, back = (np.mean((values[:-1, -1] - x) ** 2) for x in (values[1:, 0], values[:-1, 0]))
    levels = values.std(axis=0)
    is_level = levels.max() < (1 + 8 / np.sqrt(len(values))) * levels.min()
    leads_on = onward < min(1.25 * along, 0.75 * back)
    if is_level and along < 0.75 * any_two and (along < 0.75 * down or leads_on):
        return True
    return bool(len(columns) > _MOST_UNNAMED and not (is_matrix or down < 0.75 * any_two))


def _is_key(one: Channel, table: list[Channel]) -> bool:
    """Whether a column names each row's series. Raise if that is unclear."""
    values, is_text = one.samples, one.role == "text"
    if len(table) < 2 or not (is_text or float(values[-1]).is_integer()):
        return False
    if not is_text and np.any(values[:100] % 1):
        return False
    codes = np.unique(values.astype(str) if is_text else values, return_inverse=True)[1]
    counts = np.bincount(codes)
    if not 1 < (n := len(counts)) <= min(MAX_COLUMNS, len(values) // MIN_SAMPLES):
        return False
    changes = np.flatnonzero(np.diff(codes))
    takes_turns = np.mean(codes[n:] == codes[:-n]) > 0.9 and len(changes) > len(values) / 2
    # The time of one series never returns, so a change of status is no change of series.
    axes = [c.samples for c in table if c.role in ("time", "index") and c is not one]
    returns = [np.mean(axis[changes + 1] <= axis[changes]) > 0.3 for axis in axes]
    is_balanced = np.ptp(counts) <= 1 and not (one.named and REMARKS.search(one.heading))
    is_stacked = len(changes) == n - 1 and (any(returns) or (not axes and is_balanced))
    is_named = _is_headed(one, _KEY)
    if is_text:
        return bool(
            is_named or takes_turns or is_stacked or (any(returns) and len(changes) > 2 * n)
        )
    if is_named:
        in_blocks = np.ptp(np.diff(changes)) == 0 if len(changes) > 1 else True
        return bool(takes_turns or len(changes) == n - 1 or (in_blocks and any(returns)))
    is_counter = one.role == "index" or _is_headed(one, _COUNTER)
    if takes_turns and not is_counter and (any(returns) or not axes):
        raise ValueError(
            f"The rows may take turns between {n} series, by the number in {one.name!r}. If so, "
            "head that column 'channel', and if not, remove it."
        )
    return False


def _is_headed(one: Channel, pattern: str) -> bool:
    return bool(re.fullmatch(pattern, " ".join(words_of(one.heading))))
