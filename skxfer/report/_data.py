"""Results for programs and spreadsheets."""

import csv
import io
import json
import math
from collections.abc import Mapping
from dataclasses import asdict
from importlib.metadata import version
from typing import Any

import numpy as np

from skxfer._utils.seal import BLANK_SEAL, seal
from skxfer.diagnosis import Diagnosis, MachineState, Ranking, Transfer, Verdict
from skxfer.report import _words as words


def to_json(result: Diagnosis | Ranking, *, unreadable: Mapping[str, object] | None = None) -> str:
    """Write a result as JSON.

    Parameters
    ----------
    result : Diagnosis or Ranking
        From :func:`~skxfer.diagnose` or :func:`~skxfer.rank_sources`.
    unreadable : dict, default=None
        The error of each file that was left out, by its name.

    Returns
    -------
    str
        An object with ``machines``, ``recordings``, ``transfer`` and ``notes``, or with
        ``sources``; and with ``unreadable``, ``version`` and the checksum ``written_by``. A figure
        that is missing or not finite is ``null``.

        A machine and each of its ``points`` have the plain fields of a ``MachineState``, and the
        ``recording`` and ``zone`` that give the state. A recording has the verdict's fields as in
        :func:`to_csv`, and ``findings``, the ``depths`` of its impacts by cause, ``channels``,
        ``bearings``, ``forcing_orders``, ``sampling_rate`` and ``unit``.
    """
    if isinstance(result, Ranking):
        data: dict[str, Any] = {"sources": [_transfer(transfer) for transfer in result]}
    else:
        data = {
            "machines": [_machine(m) for m in result.machines if m.name is not None],
            "recordings": [_verdict(r) | _details(r) for r in result.recordings],
            "transfer": result.transfer and _transfer(result.transfer),
            "notes": result.notes,
        }
    errors = [{"name": name, "error": str(error)} for name, error in (unreadable or {}).items()]
    data = {"written_by": BLANK_SEAL, "version": version("skxfer"), **data, "unreadable": errors}
    return seal(json.dumps(_plain(data), indent=2) + "\n")


def to_csv(result: Diagnosis | Ranking, *, unreadable: Mapping[str, object] | None = None) -> str:
    """Write a result as CSV, with one row for each recording or source.

    Text that a spreadsheet would run as a formula gets a ``'`` in front.

    Parameters
    ----------
    result : Diagnosis or Ranking
        From :func:`~skxfer.diagnose` or :func:`~skxfer.rank_sources`.
    unreadable : dict, default=None
        The error of each file that was left out, by its name. In a diagnosis, each gets a row with
        the status ``unreadable``.

    Returns
    -------
    str
        The table. A recording has its verdict's ``name``, ``label``, ``confidence``,
        ``baseline_label``, ``evidence``, ``given_label``, ``is_anchor``, ``machine``, ``time``,
        ``status``, ``is_doubtful``, ``severity``, ``rpm``, ``stated_rpm``, ``velocity_rms``,
        ``zone``, ``reason`` and ``point``, then ``channels`` and ``bearings``. ``point_status``,
        ``machine_status`` and ``is_overdue`` tell how things stand now, and ``is_present`` marks
        the row that gives its point's state.
    """
    if isinstance(result, Ranking):
        rows = [_transfer(transfer) for transfer in result]
    else:
        rows = _rows(result)
        rows += [
            dict.fromkeys(rows[0]) | {"name": name, "status": "unreadable", "reason": str(error)}
            for name, error in (unreadable or {}).items()
        ]
    out = io.StringIO()
    # All text is quoted, or a spreadsheet that splits at semicolons would start a cell in it.
    writer = csv.writer(out, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerow([*rows[0], "written_by"])
    writer.writerows([*map(_as_text, _plain(row).values()), BLANK_SEAL] for row in rows)
    return seal(out.getvalue())


def _rows(result: Diagnosis) -> list[dict[str, Any]]:
    """Give each recording a row, which also tells the present state of its machine and point."""
    points = {(p.name, p.point): (m, p) for m in result.machines for p in m.points}
    rows = []
    for verdict in result.recordings:
        machine, point = points[verdict.machine, verdict.point]
        states = {
            "is_present": verdict is point.present,
            "point_status": point.status,
            "machine_status": machine.status,
            "is_overdue": point.is_overdue,
        }
        channels = "+".join(words.channel_names(verdict))
        row = _verdict(verdict) | {"channels": channels, "bearings": words.bearings(verdict)}
        rows.append(row | (dict.fromkeys(states) if machine.name is None else states))
    return rows


def _verdict(verdict: Verdict) -> dict[str, Any]:
    return {
        "name": verdict.name,
        "label": verdict.label,
        "confidence": round(verdict.confidence, 4),
        "baseline_label": verdict.baseline_label,
        "evidence": verdict.evidence and str(verdict.evidence),
        "given_label": verdict.given_label,
        "is_anchor": verdict.is_anchor,
        "machine": verdict.machine,
        "time": verdict.time,
        "status": verdict.status,
        "is_doubtful": verdict.is_doubtful,
        "severity": _rounded(verdict.severity),
        "rpm": _rounded(verdict.rpm),
        "stated_rpm": _rounded(verdict.stated_rpm),
        "velocity_rms": _rounded(verdict.velocity_rms, 3),
        "zone": verdict.zone,
        "reason": verdict.reason,
        "point": verdict.point,
    }


def _machine(machine: MachineState) -> dict[str, Any]:
    return {
        "name": machine.name,
        "label": machine.label,
        "status": machine.status,
        "severity": _rounded(machine.severity),
        "since": machine.since,
        "trend": machine.trend,
        "slope": _rounded(machine.slope),
        "reason": machine.reason,
        "recording": machine.present.name,
        "point": machine.point,
        "zone": machine.present.zone,
        "source_point": machine.source_point,
        "is_overdue": machine.is_overdue,
    } | ({"points": [_machine(point) for point in machine.points]} if machine.points else {})


def _rounded(figure: float | None, digits: int = 2) -> float | None:
    return None if figure is None else round(float(figure), digits)


def _details(verdict: Verdict) -> dict[str, Any]:
    evidence, channels = verdict.measurement.evidence, words.channel_names(verdict)
    return {
        "findings": [asdict(finding) for finding in verdict.findings],
        "depths": verdict.evidence.depths if verdict.evidence else {},
        "sampling_rate": verdict.sampling_rate,
        "unit": verdict.unit,
        "channels": [
            {"name": name, "unit": unit} for name, unit in zip(channels, verdict.units, strict=True)
        ],
        "bearings": [{"name": name} | asdict(b) for name, b in evidence.bearings.items()],
        "forcing_orders": dict(evidence.forcing_orders),
    }


def _transfer(transfer: Transfer) -> dict[str, Any]:
    return asdict(transfer) | {"reading": transfer.reading}


def _plain(value: Any) -> Any:
    """Reduce a value to what strict JSON holds. A time becomes text, and NaN becomes None."""
    value = words.label(value.tolist() if isinstance(value, np.generic | np.ndarray) else value)
    if isinstance(value, dict):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    return value if isinstance(value, str | int | None) else str(value)


def _as_text(cell: Any) -> Any:
    is_formula = isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{cell}" if is_formula else cell
