"""How the text, the page and the tables write a verdict's facts."""

from collections.abc import Hashable
from enum import Enum

from skxfer.diagnosis import MachineState, Verdict
from skxfer.diagnosis._verdict import STATUSES

State = Verdict | MachineState
WORDS = dict(zip(STATUSES, ("in alarm", "with a warning", "not judged", "healthy"), strict=True))


def present(state: State) -> Verdict:
    """Return the verdict that a state rests on."""
    return state.present if isinstance(state, MachineState) else state


def label(given: Hashable) -> Hashable:
    """Return an Enum's value if it is itself text or a number, and otherwise its name."""
    if isinstance(given, Enum):
        return given.value if isinstance(given, str | int) else given.name
    return given


def headline(state: State) -> str:
    """Write the verdict, unless its label would mislead."""
    if state.status == "unjudged":
        return WORDS["unjudged"]
    source = getattr(state, "source_point", None)
    text = label(state.label) if source is None else f"from {source}"
    return f"{text}{' (warning)' * (state.status == 'warning')}"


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


def severity(verdict: Verdict) -> str:
    """Write the severity, of a recording that could be judged."""
    return "" if verdict.status == "unjudged" else f"{verdict.severity:.0f} dB"


def trend(point: MachineState) -> str:
    """Write the trend, unless it is not known how the point is now."""
    return "" if point.status == "unjudged" else point.trend or ""


def given(verdict: Verdict) -> str:
    """Write the label that the recording came with."""
    known = verdict.given_label
    return "" if known is None else f"{label(known)}{' (anchor)' * verdict.is_anchor}"


def channel_names(verdict: Verdict) -> list[str]:
    """Return each channel's name, or else its position."""
    return list(verdict.channel_names or map(str, range(len(verdict.units))))


def bearings(verdict: Verdict) -> str:
    """Write the orders of each bearing as ``--bearing`` takes them."""
    return "; ".join(
        f"{name}{': ' * bool(name)}{b.outer:.4g} {b.inner:.4g} {b.ball:.4g} {b.cage:.4g}"
        for name, b in verdict.measurement.evidence.bearings.items()
    )
