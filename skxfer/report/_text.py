"""Results for a terminal."""

import textwrap
from collections.abc import Mapping, Sequence

from skxfer._utils.console import format_table, printable
from skxfer.diagnosis import Diagnosis, Ranking
from skxfer.report import _words as words
from skxfer.report._overview import FEW, Overview

WIDTH = 100


def to_text(result: Diagnosis | Ranking, *, unreadable: Mapping[str, object] | None = None) -> str:
    """Write a result as the command prints it.

    A fleet gets a line for each machine, worst first, and for its other points if they are few or
    have something to say. Other recordings get a line each.

    Parameters
    ----------
    result : Diagnosis or Ranking
        From :func:`~skxfer.diagnose` or :func:`~skxfer.rank_sources`.
    unreadable : dict, default=None
        The error of each file that was left out, by its name. They are counted.

    Returns
    -------
    str
        Tables, with the reason under each line, and then the shift and the notes.
    """
    if isinstance(result, Ranking):
        return f"{result}\n\n{_wrap(f'{result[0].name}: {result[0].reading}')}"
    overview, shift = Overview(result, unreadable), result.transfer
    parts = [_machines(overview), _recordings(overview, has_source=shift is not None)]
    remarks = [" ".join(overview.summary())]
    if shift is not None:
        figures = f"CSM {shift.csm:.2f}, DSM {shift.dsm:.2f}, HTM {shift.htm:.2f}."
        remarks.append(f"{figures} {shift.reading}")
    return "\n\n".join(filter(None, [*parts, *map(_wrap, [*remarks, *result.notes])]))


def _machines(overview: Overview) -> str:
    firsts, is_few = {m.points[0] for m in overview.machines}, len(overview.points) <= FEW
    points = [
        p for p in overview.points if is_few or p in firsts or p.is_overdue or overview.remark(p)
    ]
    rows = [
        {
            "machine": p.name if p in firsts else "",
            "point": p.point or "",
            "verdict": words.headline(p),
            "confidence": words.confidence(p),
            "since": overview.when(p.since),
            "severity": words.severity(p.present),
            "trend": words.trend(p),
            "mm/s": words.velocity(p.present),
            "zone": p.present.zone or "",
            "rpm": words.speed(p.present),
            "as of": overview.when(p.present.time) + " (overdue)" * p.is_overdue,
        }
        for p in points
    ]
    return _table(rows, [overview.remark(p) for p in points])


def _recordings(overview: Overview, *, has_source: bool) -> str:
    rows = [
        {
            "recording": v.name,
            "verdict": words.headline(v),
            "confidence": words.confidence(v),
            "without adaptation": words.label(v.baseline_label)
            if has_source and v.status != "unjudged"
            else "",
            "evidence": v.evidence or "",
            "rpm": words.speed(v),
            "mm/s": words.velocity(v),
            "zone": v.zone or "",
            "given label": words.given(v),
        }
        for v in overview.listed
    ]
    return _table(rows, [v.reason * (not v.is_anchor) for v in overview.listed])


def _table(rows: Sequence[Mapping[str, object]], reasons: Sequence[str]) -> str:
    """Align the columns that are not blank, and put each reason under its row."""
    if not rows:
        return ""
    keys = [key for key in rows[0] if any(row[key] != "" for row in rows)]
    lines = format_table([keys, *([row[key] for key in keys] for row in rows)]).split("\n")
    pairs = zip(lines, ["", *reasons], strict=True)
    return "\n".join(text for line, why in pairs for text in (line, _wrap(why, "    ")) if text)


def _wrap(text: str, indent: str = "") -> str:
    return textwrap.indent(textwrap.fill(printable(text), WIDTH - len(indent)), indent)
