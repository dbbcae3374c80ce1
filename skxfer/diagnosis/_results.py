"""The results of a diagnosis and of a ranking."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from skxfer._utils.console import format_table
from skxfer._utils.errors import require
from skxfer.diagnosis._fleet import MachineState, machine_states
from skxfer.diagnosis._verdict import Verdict
from skxfer.signal import Recording

CLOSE, FAR = 0.45, 0.7  # of the CSM; benchmarks/verdicts.py gives the errors in each range
_COLUMNS = (
    "name machine point time label confidence is_doubtful status severity reason rpm stated_rpm "
    "velocity_rms zone baseline_label given_label is_anchor"
)


@dataclass(frozen=True)
class Transfer:
    """The shift from one source to the target. Lower transfers better.

    Attributes
    ----------
    name : str
        The source's.
    csm : float
        The :func:`~skxfer.metrics.correlation_shift` of their short log spectra, from 0 to 1. Each
        recording counts the same.
    dsm : float
        The :func:`~skxfer.metrics.diversity_shift` of the source's classes and the target's
        verdicts: above 0 if a verdict names a condition that the source lacks.
    htm : float
        Their :func:`~skxfer.metrics.hybrid_transferability`.
    low, high : float
        A 95% interval for `htm`, from the spread of the spectra. It does not cover the differences
        between one recording of a condition and the next.
    changed : float
        The share of recordings whose likeliest class adaptation changes.
    trust : float
        The mean probability that the source is of the target's own machine. Likeness counts in a
        verdict only from one half on.
    """

    name: str
    csm: float
    dsm: float
    htm: float
    low: float
    high: float
    changed: float
    trust: float

    @property
    def reading(self) -> str:
        """What the figures mean for the verdicts."""
        if self.csm < CLOSE:
            text = "The source is close to this target, and verdicts from so near are seldom wrong."
        elif self.csm < FAR or self.trust > 0.5:
            text = "The shift is moderate. Most verdicts will be right; check the doubtful ones."
        else:
            text = (
                "The shift is large. Faults that strike at their order are still named, but a "
                "faint one may pass for health. Add healthy recordings of the target if you can."
            )
        return text + (" The target shows a condition that the source lacks." if self.dsm else "")


class Ranking(list[Transfer]):
    """A :class:`Transfer` for each source, best first.

    ``str`` gives it as a table, and ``pandas.DataFrame(ranking)`` as a data frame.
    """

    def __str__(self) -> str:
        rows = [["source", "CSM", "DSM", "HTM", "95% interval", "same machine"]]
        for t in self:
            csm, dsm, htm, low, high = (f"{x:.3f}" for x in (t.csm, t.dsm, t.htm, t.low, t.high))
            rows.append([t.name, csm, dsm, htm, f"{low} to {high}", f"{t.trust:.0%}"])
        return format_table(rows)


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
        rows: list[list] = [
            ["recording", "status", "verdict", "confidence", "given label", "reason"]
        ]
        for v in self.recordings:
            given = "" if v.given_label is None else f"{v.given_label}{' (anchor)' * v.is_anchor}"
            confidence = f"{int(100 * v.confidence)}%{' (doubtful)' * v.is_doubtful}"
            rows.append([v.name, v.status, v.label, confidence, given, v.reason])
        if not any(row[4] for row in rows[1:]):
            rows = [[*row[:4], row[5]] for row in rows]
        return format_table(rows)
