"""The result of a diagnosis."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from skxfer._utils.console import format_table
from skxfer._utils.errors import require
from skxfer.diagnosis._fleet import MachineState, machine_states
from skxfer.diagnosis._transfer import Transfer
from skxfer.diagnosis._verdict import Verdict
from skxfer.signal import Recording

_COLUMNS = (
    "name machine point time label confidence is_doubtful status severity reason rpm stated_rpm "
    "velocity_rms zone baseline_label given_label is_anchor"
)


@dataclass(frozen=True, eq=False)
class Diagnosis:
    """The verdicts on some recordings. ``str`` gives them as a table.

    Attributes
    ----------
    recordings : list of Verdict
        One for each recording, in order.
    transfer : Transfer or None
        The shift from the source. None without two labelled classes.
    notes : list of str
        What the recordings lacked, and which labels were not believed.
    diagnoser : Diagnoser
        Fitted, and ready for later recordings.
    left_out : list of Verdict
        An unjudged verdict for each file that :meth:`with_errors` was told of.
    """

    recordings: list[Verdict]
    transfer: Transfer | None
    notes: list[str]
    diagnoser: Any = field(repr=False)
    left_out: list[Verdict] = field(default_factory=list, repr=False)

    @cached_property
    def machines(self) -> list[MachineState]:
        """The present state of each machine, the worst first."""
        return machine_states(self.recordings + self.left_out, self.healthy_label)

    @property
    def healthy_label(self) -> Hashable:
        """The healthy class."""
        return self.diagnoser.healthy_label_

    def with_errors(self, errors: Iterable[tuple[str, Any]]) -> Self:
        """Return a diagnosis in which no older recording clears a machine whose latest is lost.

        Parameters
        ----------
        errors : iterable of (str, Exception)
            Each name and error that the ``on_error`` of :func:`~skxfer.diagnose` or of
            :func:`~skxfer.io.iter_recordings` was given.
        """
        # A labelled file without a time is an old one. Any other may be its point's latest.
        silent = [
            Recording(np.zeros(1000), 1000, name=name, **error.facts | {"label": None})
            for name, error in errors
            if error.facts["time"] or error.facts["label"] is None
        ]
        verdicts = self.diagnoser.diagnose(silent).recordings if silent else []
        left_out = [replace(v, reason=f"The file {v.name} could not be read.") for v in verdicts]
        return replace(self, left_out=left_out)

    def to_frame(self) -> Any:
        """Return the verdicts as a pandas DataFrame, with one row a recording."""
        rows = [[getattr(verdict, key) for key in _COLUMNS.split()] for verdict in self.recordings]
        return require("pandas", "formats").DataFrame(rows, columns=_COLUMNS.split())

    def __str__(self) -> str:
        rows: list[list[object]] = [["recording", "verdict", "confidence", "given label", "reason"]]
        for v in self.recordings:
            given = "" if v.given_label is None else f"{v.given_label}{' (anchor)' * v.is_anchor}"
            confidence = f"{int(100 * v.confidence)}%{' (doubtful)' * v.is_doubtful}"
            rows.append([v.name, v.label, confidence, given, v.reason])
        if not any(row[3] for row in rows[1:]):
            rows = [[*row[:3], row[4]] for row in rows]
        return format_table(rows)
