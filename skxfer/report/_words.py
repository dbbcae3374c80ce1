"""How the text, the page and the tables write a verdict's facts."""

from collections.abc import Hashable
from enum import Enum

from skxfer.diagnosis import MachineState, Verdict

State = Verdict | MachineState
STATUSES = {"alarm": "in alarm", "unjudged": "not judged", "healthy": "healthy"}


def present(state: State) -> Verdict:
    """Return the verdict that a state rests on."""
    return state.present if isinstance(state, MachineState) else state


def is_warning(state: State) -> bool:
    """Tell whether something shows no fault, but runs in zone C."""
    return state.status == "healthy" and present(state).zone == "C"


def label(given: Hashable) -> Hashable:
    """Return an Enum's value if it is itself text or a number, and otherwise its name."""
    if isinstance(given, Enum):
        return given.value if isinstance(given, str | int) else given.name
    return given


def headline(state: State) -> str:
    """Write the verdict, unless its label would mislead."""
    if state.status == "unjudged":
        return STATUSES["unjudged"]
    if isinstance(state, MachineState) and state.source_point is not None:
        return f"from {state.source_point}"
    return f"{label(state.label)}{' (warning)' * is_warning(state)}"


def confidence(state: State) -> str:
    """Write the confidence, rounded down so that a doubtful one never reads as 80%."""
    verdict = present(state)
    if state.status == "unjudged" or getattr(state, "source_point", None) is not None:
        return ""
    if verdict.is_anchor or state.label != verdict.label:
        return "given"
    return f"{int(100 * verdict.confidence)}%{' (doubtful)' * verdict.is_doubtful}"


def count(n: int, noun: str) -> str:
    """Write a number with its noun."""
    return f"{n:,} {noun}{'s' * (n != 1)}"


def speed(verdict: Verdict) -> str:
    """Write the measured rpm, or the stated one where that was kept."""
    if not verdict.rpm:
        return ""
    is_stated = not (verdict.evidence and verdict.evidence.is_measured)
    return f"{verdict.rpm:,.0f}{' (stated)' * is_stated}"


def velocity(verdict: Verdict) -> str:
    """Write the velocity in mm/s."""
    return "" if verdict.velocity_rms is None else f"{verdict.velocity_rms:z.1f}"


def zone(verdict: Verdict) -> str:
    """Write the zone. A dead sensor is in zone A, so a good zone needs a judged recording."""
    return "" if verdict.status == "unjudged" and verdict.zone != "C" else verdict.zone or ""


def severity(verdict: Verdict) -> str:
    """Write the severity, of a recording that could be judged."""
    return "" if verdict.status == "unjudged" else f"{verdict.severity:.0f} dB"


def trend(point: MachineState) -> str:
    """Write the trend, unless it is not known how the point is now."""
    return "" if point.status == "unjudged" else point.trend or ""


def given(verdict: Verdict) -> str:
    """Write the label that the recording came with."""
    own = verdict.given_label
    return "" if own is None else f"{label(own)}{' (anchor)' * verdict.is_anchor}"


def channel_names(verdict: Verdict) -> list[str]:
    """Return each channel's name, or else its position."""
    return list(verdict.channel_names or map(str, range(len(verdict.units))))


def bearings(verdict: Verdict) -> str:
    """Write the orders of each bearing as ``--bearing`` takes them."""
    return "; ".join(
        f"{name}{': ' * bool(name)}{own.outer:.4g} {own.inner:.4g} {own.ball:.4g} {own.cage:.4g}"
        for name, own in verdict.measurement.evidence.bearings.items()
    )
