"""The columns and vectors that every reader returns, whatever type the file stores them in."""

from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from skxfer._utils.errors import require
from skxfer.io._headings import VIBRATION_UNITS, names, split_unit, time_unit, unit_named
from skxfer.io._limits import MIN_SAMPLES
from skxfer.io._sampling_rate import Clock, clocks_from_times, on_even_grid, settle_rate
from skxfer.io._text import TIME_OF_DAY, column_kind, find_decimal, to_float

Role = Literal["channel", "time", "index", "text"]
TIMESTAMPS = "timestamp [s]"  # the heading of a column of them, once they are read


@dataclass(eq=False)
class Column:
    """A column of a table, or a vector. A reader returns every one that the file holds."""

    name: str
    samples: NDArray
    clocks: list[Clock] = field(default_factory=list)
    has_heading: bool = True  # or else the reader made the name up
    group: str = ""  # the start of the name, which is its struct, sheet or matrix
    in_table: bool = False  # where the order of columns has a meaning
    role: Role | None = None  # `find_channels` decides those that the format leaves open
    time: "Column | None" = None
    unit: str | None = None  # as the file's metadata spell it
    problem: str | None = None  # the error message if it is used; until then it does no harm
    sort_key: tuple = ()  # gives its position where the order in the file is an accident

    @property
    def heading(self) -> str:
        """The name without the group, or nothing if the file gives no name."""
        return self.name.removeprefix(self.group) if self.has_heading else ""

    def is_named(self, meaning: str) -> bool:
        """Tell whether the heading names a "time", a "speed" and so on."""
        return names(self.heading, meaning)

    @property
    def stated_unit(self) -> str | None:
        """The usual spelling of the unit in its metadata or heading, if a sensor can have that."""
        return (self.unit and unit_named(self.unit)) or split_unit(self.heading)[1]

    @property
    def is_speed(self) -> bool:
        """Whether it is named as a speed or a tachometer, and its unit does not say otherwise."""
        return self.is_named("speed") and not VIBRATION_UNITS.fullmatch(self.stated_unit or "")

    @property
    def is_blank(self) -> bool:
        """Whether it is a heading over no number."""
        return self.problem is not None and bool(np.isnan(self.samples).all())

    @cached_property
    def is_ramp(self) -> bool:
        """Whether it almost only rises or only falls, as no vibration does."""
        if min(_rises_and_falls(self.samples[:100])) > 10:  # vibration shows at once
            return False
        fewer, more = sorted(_rises_and_falls(self.samples))
        return more > 20 * fewer

    @cached_property
    def as_clocks(self) -> list[Clock]:
        """What it says of the rate as a time column. All its channels share the answer."""
        return clocks_from_times(self.name, self.samples, time_unit(self.heading))

    def sampled(self, given_rate: float | None) -> tuple[NDArray, float]:
        """Return the samples, evenly spaced, and the rate that all its clocks agree on."""
        time, clocks = self.time, self.clocks
        if problem := self.problem or (time and time.problem):
            raise ValueError(problem)
        if (n_samples := len(self.samples)) < MIN_SAMPLES:
            raise ValueError(f"The signal is too short: {n_samples} samples, below {MIN_SAMPLES}.")
        # An axis that nothing calls a time must agree with the rate, but cannot give it.
        if time is not None and (time.role != "index" or given_rate or clocks):
            clocks = clocks + time.as_clocks
        if not clocks and given_rate is None:
            raise ValueError(
                f"The sampling rate is unknown: the file has no sampling rate for {self.name!r}, "
                "and no times that give it. Give the sampling rate in Hz, or leave out what is "
                "no waveform."
            )
        rate = settle_rate(clocks, given_rate)
        return on_even_grid(self.samples, clocks, rate), rate


def _rises_and_falls(samples: NDArray) -> tuple[int, int]:
    later, earlier = samples[1:], samples[:-1]
    return int(np.count_nonzero(later > earlier)), int(np.count_nonzero(later < earlier))


def as_column(name: str, cells: NDArray, **fields: Any) -> Column:
    """Make a column of numbers, of times or of text from a vector of any type."""
    if cells.dtype.kind in "fiuc":
        return Column(name, cells, **fields)
    if cells.dtype.kind in "mM" and cells.dtype != "M8[D]":  # a bare date is no clock
        return timestamp_column(to_seconds(cells), **fields)
    try:
        if any(isinstance(cell, list | dict | np.ndarray) for cell in cells[:100]):
            raise ValueError(f"{name!r} holds several values in each row. Save one row a sample.")
        texts = [c.decode(errors="replace") if isinstance(c, bytes) else c for c in cells]
        texts = ["" if text is None else str(text).strip() for text in texts]
        sample = [text for text in texts[:: len(texts) // 200 + 1] if text]
        if (kind := column_kind(sample)) == "timestamp":
            return timestamp_column(to_seconds(texts), **fields)
        if sample and kind is None:
            return Column(name, np.array(texts, object), role="text", **fields)
        decimal = find_decimal([sample], "\t")
    except ValueError as error:
        return Column(name, np.full(len(cells), np.nan), problem=str(error), **fields)
    column = Column(name, np.array([to_float(text, decimal) for text in texts]), **fields)
    for row in np.flatnonzero(~np.isfinite(column.samples))[:1]:
        column.problem = cell_problem(f"Row {row + 1}", texts[row], name)
    return column


def timestamp_column(seconds: NDArray, group: str = "", **fields: Any) -> Column:
    """Make the time column that timestamps give."""
    fields |= {"has_heading": True, "in_table": True, "role": "time"}
    return Column(group + TIMESTAMPS, seconds, group=group, **fields)


def cell_problem(place: str, cell: str, name: str) -> str:
    """Return the error message for a cell that holds no finite number."""
    found = f"{cell[:80]!r}, not a finite number," if cell else "no number"
    return f"{place} has {found} in {name!r}. Correct it, or export a part without it."


def to_seconds(cells: Any) -> NDArray[np.float64]:
    """Read timestamps as seconds since the first midnight, with NaN for cells that are none.

    A date counts only if it is in ISO 8601, so that day and month cannot swap.
    """
    if (times := np.asarray(cells)).dtype.kind in "mM":
        start = times[~np.isnat(times)][:1].astype(f"{times.dtype.kind}8[D]")
        return (times - (start if len(start) else times)) / np.timedelta64(1, "s")
    pandas = require("pandas", "formats")
    texts = pandas.Series(cells, dtype=object).fillna("").astype(str).str.strip().str[-100:]
    with suppress(ValueError):
        dated = pandas.to_datetime(texts, format="ISO8601", utc=True)
        return to_seconds(dated.dt.tz_localize(None))
    parts = texts.str.extract(TIME_OF_DAY)
    parts[0], parts[3] = parts[0].fillna("0"), "0." + parts[3].fillna("0")
    seconds = parts.astype(float).to_numpy() @ [3600, 60, 1, 1]
    # Carry on counting where a clock without hours, or one of 12 or 24 hours, starts again.
    steps = np.diff(seconds[known := np.isfinite(seconds)], prepend=seconds[known][:1])
    seconds[known] += np.cumsum(sum(p * (abs(steps + p) <= 1) for p in (3600, 43_200, 86_400)))
    return seconds
