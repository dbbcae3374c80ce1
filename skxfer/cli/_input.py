"""From the command's paths and options to recordings."""

import warnings
from argparse import Namespace
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import Any

from joblib import cpu_count

from skxfer._utils.labels import HEALTHY, SYNONYMS
from skxfer.cli._output import ProgressBar
from skxfer.datasets import iter_dataset
from skxfer.io import parse_bearing, parse_forcing_orders, read_bearings
from skxfer.io._folder import AmbiguousFolder
from skxfer.signal import Recording

MANY_FILES = 1000  # from which processes make up for their start
READING_THREADS = 4  # more would wait for the interpreter, and each holds a waveform


def read_source(spec: str, options: Namespace) -> list[Recording]:
    """Read a source. If files in a folder would lack a label, its subfolders are the classes."""
    with ProgressBar(spec) as bar:
        read = partial(iter_dataset, spec, **_facts(options), progress=bar.report)
        try:
            recordings = list(read())
        except AmbiguousFolder as error:  # a source's subfolders can only be its classes
            recordings = list(read(labels=error.subfolders))
    in_folders = [r for r in recordings if "/" in str(r.name)] if Path(spec).is_dir() else []
    if is_flat := any(r.machine and r.label is None for r in in_folders):
        warnings.warn(
            f"{spec}: Each subfolder is taken for a class, as not every file lies in a condition's "
            "folder.",
            stacklevel=2,
        )
    classed = {r for r in in_folders if is_flat or r.label is None}
    return [
        replace(r, label=str(r.name).partition("/")[0].strip(), machine=options.machine, point=None)
        if r in classed
        else _of_machine(r, options.machine)
        for r in recordings
    ]


class Target:
    """The recordings to diagnose, read one at a time, and the errors of those that cannot be."""

    def __init__(self, options: Namespace, sources: Iterable[list[Recording]]) -> None:
        self.spec, self.facts = options.target, _facts(options, "target_")
        self.channel = self.facts["channel"]
        self.machine = options.target_machine or options.machine
        self.labels = {str(recording.label) for source in sources for recording in source}
        self.labels |= {vars(options).get("healthy", HEALTHY), *SYNONYMS, *options.label}
        self.errors: list[tuple[str, Exception]] = []

    @property
    def unreadable(self) -> dict[str, str]:
        """What went wrong with each file. A manifest may list a file once for each channel."""
        texts: dict[str, str] = {}
        for name, error in self.errors:
            texts[name] = f"{texts[name]} {error}" if name in texts else str(error)
        return texts

    def skip(self, name: str, error: Any) -> None:
        """Note a file that cannot be read or measured, and go on."""
        error.facts["machine"] = error.facts["machine"] or self.machine
        self.errors.append((name, error))

    @contextmanager
    def reading(self) -> Iterator[tuple[Any, int]]:
        """Give the recordings, with a progress bar, and the `n_jobs` that suits their number."""
        with ProgressBar(self.spec) as bar:
            hooks: dict[str, Any] = {"on_error": self.skip, "progress": bar.report}
            found = iter_dataset(self.spec, **self.facts, labels=self.labels, **hooks)
            recordings = (_of_machine(recording, self.machine) for recording in found)
            first = iter(list(islice(recordings, 2)))  # the total is reported after the first
            try:
                yield chain(first, recordings), -1 if (bar.total or 0) >= MANY_FILES else 1
            except ValueError as error:
                if not (self.errors and "holds no recordings" in str(error)):
                    raise
                text, *others = self.unreadable.values()
                text += " No other file could be read either." * bool(others)
                raise ValueError(text) from error


def _of_machine(recording: Recording, name: str | None) -> Recording:
    return replace(recording, machine=name) if name and recording.machine is None else recording


def _facts(options: Namespace, prefix: str = "") -> dict[str, Any]:
    """Return the readers' arguments for one side."""

    def fact(name: str) -> Any:
        of_side = getattr(options, prefix + name)
        return getattr(options, name) if of_side is None else of_side

    bearings = options.bearings and read_bearings(options.bearings)
    # A side's own speed channel, of either kind, replaces the one for both sides.
    kinds = ("speed_channel", "tachometer_channel")
    is_set = any(getattr(options, prefix + kind) is not None for kind in kinds)
    bearing, forcing = fact("bearing"), fact("forcing_orders")
    return {
        "sampling_rate": fact("rate"),
        "channel": fact("channel"),
        "rpm": fact("rpm"),
        "fault_orders": None if bearing is None else parse_bearing("|".join(bearing), bearings),
        "forcing_orders": None if forcing is None else parse_forcing_orders(";".join(forcing)),
        **{kind: getattr(options, prefix * is_set + kind) for kind in kinds},
        "pulses_per_revolution": fact("pulses"),
        "unit": fact("unit"),
        "iso_group": options.iso_group,
        "support": options.support,
        "bearings": bearings,
        "n_jobs": min(cpu_count(), READING_THREADS),
    }
