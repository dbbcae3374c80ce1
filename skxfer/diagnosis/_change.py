"""Evidence from change: what has grown since this point's healthy recordings."""

from dataclasses import dataclass, replace
from statistics import median

from scipy.special import expit

from skxfer.diagnosis._baseline import Baseline, log_spaced_levels
from skxfer.diagnosis._comparison import ALARM, SAME_SPEED, Comparison, Line
from skxfer.diagnosis._labels import UNKNOWN
from skxfer.diagnosis._record import Record
from skxfer.diagnosis._verdict import Finding
from skxfer.signal import SIGNATURES, Kinematics, Measurement

SILENT = 24.0  # dB below the quietest of the baseline


@dataclass(frozen=True, eq=False)
class Change:
    """A segment beside its baseline.

    `rise` is the greatest of any level, in dB. `unseen` says which of the baseline's channels could
    not be compared, and why. `typical` holds, for each channel that could, a typical segment of the
    baseline and the channel's position in that. It `is_silent` if none could, and one is too quiet.
    """

    findings: list[Finding]
    rise: float
    unseen: list[str]
    is_same_speed: bool
    typical: dict[int, tuple[Measurement, int]]
    is_silent: bool = False


def find_change(record: Record, segment: Measurement, baseline: Baseline) -> Change:
    """Compare each channel that the baseline has, in its bands and in its lines."""
    positions, levels = baseline.positions(record), log_spaced_levels(segment)
    unseen, pairs, is_silent = {}, {}, False
    for (position, quantity), channel in baseline.channels.items():
        own = positions.get(position)
        name = f"channel {baseline.names[position] if baseline.names else position}"
        if own is None:
            unseen[position] = f"{name} of the baseline is missing"
        elif record.quantity(own) != quantity:
            unseen[position] = f"the unit of {name} cannot be compared with its baseline's"
        elif not segment.is_alive[own]:
            unseen[position] = f"{name} is dead"
        elif (pair := Comparison(channel, segment, own, levels[own], quantity)).fall < SILENT:
            pairs[position] = pair
        else:
            is_silent = True
            unseen[position] = (
                f"{name} is {pair.fall:.0f} dB below its baseline, as from a stopped machine or a "
                "loose sensor"
            )
    causes = [cause for position, cause in unseen.items() if position not in pairs]
    if not pairs:
        return Change([], 0.0, causes, False, {}, is_silent)

    bands = {own.position: own.bands() for own in pairs.values()}
    rise, what, own = max((rise, what, i) for i in bands for what, rise in bands[i].items())
    findings = [_finding(record, "level", what, rise, rise - ALARM, own)]
    if (machine := segment.evidence.kinematics) and not record.is_short(segment):
        broad_rise = max(0.0, *(median(rises.values()) for rises in bands.values()))
        lines = [line for pair in pairs.values() for line in pair.lines(machine.speed, broad_rise)]
        findings += _name_lines(record, lines, machine)
        rise = max([rise, *(line.rise for line in lines)])
    is_same_speed = all(own.gap < SAME_SPEED for own in pairs.values())
    typical = {own.position: own.typical for own in pairs.values()}
    return Change(findings, rise, causes, is_same_speed, typical)


def _name_lines(record: Record, lines: list[Line], machine: Kinematics) -> list[Finding]:
    """Name the signature that explains most of the added velocity, with most of its lines."""
    if not lines:
        return []
    best = max(lines, key=lambda line: line.margin)
    grown = [line for line in lines if line.margin >= min(0, best.margin)]
    top = max(line.velocity for line in grown)
    options = []
    for signature in SIGNATURES:
        if not signature.needs_baseline:
            continue
        for owner, frequency, tolerance in machine.frequencies(signature.order):
            expected = [number * frequency for number in signature.harmonics]
            if signature.sidebands:
                steps = [own for _, own, _ in machine.frequencies(signature.sidebands)]
                expected = [f + side * own for f in expected for own in steps for side in (-1, 1)]
            matches = [
                [line for line in grown if abs(line.frequency - f) < line.reach / 2 + tolerance * f]
                for f in expected
            ]
            found = [max(own, key=lambda line: line.velocity) for own in matches if own]
            added = sum(10 ** ((line.velocity - top + line.rise / 2) / 10) for line in found)
            if found:
                options.append((added * len(found) / len(expected), signature, owner, found))
    if options:
        _, signature, owner, found = max(options, key=lambda option: option[0])
        line = max(found, key=lambda line: line.margin)
        if signature.name != UNKNOWN and line.rise > signature.limit:
            return [_line_finding(record, signature.name, owner, line, machine)]
    return [_line_finding(record, "level", "", best, machine)]


def _line_finding(
    record: Record, part: str, owner: str, line: Line, machine: Kinematics
) -> Finding:
    order = line.frequency / machine.speed
    what = f"the line at {round(order, 1):g}x" + (f", which belongs to {owner}," if owner else "")
    if part == "modulation":
        what = f"the sideband of {owner} at {order:.0f}x"
    found = _finding(record, part, what, line.rise, line.margin, line.channel)
    return replace(found, order=order, frequency=line.frequency)


def _finding(
    record: Record, part: str, what: str, rise: float, margin: float, position: int
) -> Finding:
    channel = record.channel(position)
    text = f"{what}{f' in channel {channel}' * bool(channel)} is {rise:.0f} dB over the baseline"
    return Finding(part, None, rise, text, float(expit(2 * margin)), channel=channel)
