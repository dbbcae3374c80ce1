"""Evidence from change: what has grown since this point's healthy recordings."""

from dataclasses import dataclass, replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from skxfer.diagnosis._baseline import EDGES, STEP, Baseline, Channel, cumulative_power, quantity
from skxfer.diagnosis._labels import UNKNOWN
from skxfer.diagnosis._record import Record
from skxfer.diagnosis._verdict import Finding
from skxfer.signal import SIGNATURES, Kinematics, Measurement

ALARM = 6.0  # dB: a doubling, over the level that nine in ten healthy segments stay below
SILENT = 24.0  # dB below the quietest of them
PROMINENT = 12.0  # dB over its floor; the noise at a missing line rises and falls by chance
MINOR = 12.0  # dB below the strongest line; weaker ones come and go with the load
SAME_SPEED = 0.15  # log of a ratio
SLIP = 0.025  # by which a line may move between recordings, as a share of its frequency


class Line(NamedTuple):
    """A line that has grown: its rise in dB, the margin of that over `ALARM`, and its velocity."""

    frequency: float
    reach: float
    rise: float
    margin: float
    velocity: float
    channel: int


@dataclass(frozen=True, eq=False)
class Change:
    """A segment beside its baseline.

    `rise` is the greatest of any level, in dB. `blind` says which of the baseline's channels could
    not be compared, and why. `usual` holds, for each channel that could, a middling segment of the
    baseline and the channel's position in that.
    """

    findings: list[Finding]
    rise: float
    blind: list[str]
    is_same_speed: bool
    usual: dict[int, tuple[Measurement, int]]


def find_change(record: Record, segment: Measurement, baseline: Baseline) -> Change:
    """Compare each channel that the baseline has, in its bands and in its lines."""
    positions, (totals, references) = baseline.positions(record), cumulative_power(segment)
    blind, pairs = {}, {}
    for channel in baseline.channels:
        own, name = positions.get(channel.position), f"channel {channel.name or channel.position}"
        if own is None:
            blind[channel.position] = f"{name} of the baseline is missing"
        elif quantity(record.units[own]) != channel.quantity:
            blind[channel.position] = f"the unit of {name} cannot be compared with its baseline's"
        elif not segment.is_alive[own]:
            blind[channel.position] = f"{name} is dead"
        else:
            pair = _Comparison(channel, segment, own, totals[own], references[own])
            if pair.fall < SILENT:
                pairs[channel.position] = pair
            else:
                blind[channel.position] = (
                    f"{name} is {pair.fall:.0f} dB below its baseline, as from a stopped machine "
                    "or a loose sensor"
                )
    causes = [cause for position, cause in blind.items() if position not in pairs]
    if not pairs:
        return Change([], 0.0, causes, False, {})

    bands = [
        (rise, what, own.position) for own in pairs.values() for what, rise in own.bands.items()
    ]
    rise, what, position = max(bands)
    findings = [_finding(record, "level", what, rise, rise - ALARM, position)]
    if (machine := segment.evidence.kinematics) and not record.is_short(segment):
        # A line has grown only by what it adds to the rise of the whole spectrum.
        broadly = max(0.0, *(float(np.median([*own.bands.values()])) for own in pairs.values()))
        lines = [line for own in pairs.values() for line in own.lines(machine.speed, broadly)]
        findings += _name_lines(record, lines, machine)
        rise = max([rise, *(line.rise for line in lines)])
    is_same_speed = all(own.gap < SAME_SPEED for own in pairs.values())
    usual = {own.position: own.middling for own in pairs.values()}
    return Change(findings, rise, causes, is_same_speed, usual)


class _Comparison:
    """One channel of a segment beside the baseline's segments of the nearest speed."""

    def __init__(
        self, channel: Channel, segment: Measurement, position: int, totals: NDArray, level: float
    ) -> None:
        self.channel, self.segment, self.position = channel, segment, position
        self.totals, self.reference = totals, level
        ratios = np.nan_to_num(np.log((segment.evidence.rpm or np.nan) / channel.speeds))
        self.gap = float(np.abs(ratios).min())
        self.near = np.flatnonzero(np.abs(ratios) <= self.gap + SAME_SPEED)
        self.ratios = ratios[self.near]
        # Forces grow with the square of the speed. A fall in speed may meet a resonance.
        self.allowance = 20 / np.log(10) * np.maximum(2 * self.ratios, -self.ratios / 2)[:, None]

        then = [channel.segments[index] for index in self.near]
        ends = np.minimum(np.isfinite(channel.totals[self.near]).sum(axis=1), len(totals)) - 1
        overall = _decibels(channel.totals[self.near, ends]) + channel.references[self.near]
        rises = _decibels(totals[ends]) + level - overall
        self.fall = float(np.min(40 / np.log(10) * np.minimum(self.ratios, 0) - rises))
        self.middling = then[np.argsort(overall)[len(then) // 2]]

        # Each level against each segment of the baseline, or NaN where that lacks it
        n = len(segment.octaves) - 1
        octaves = np.full((len(then), n), np.nan)
        for row, (other, own) in zip(octaves, then, strict=True):
            m = min(n, len(other.octaves) - 1)
            m -= abs(other.octaves[m] / segment.octaves[m] - 1) > 0.02 if m > 0 else 0
            row[:m] = segment.octave_levels[position, :m] - other.octave_levels[own, :m]
        velocities = np.array([other.velocities[own] for other, own in then])
        velocities[velocities == 0] = np.nan  # a rate too low for the standard's band
        velocity = 2 * _decibels(segment.velocities[position] / velocities)
        if segment.duration * (segment.evidence.rpm or 0) < 8 * 60:
            velocity[:] = np.nan  # its slowest lines need some revolutions
        names = [f"the band from {a:,.0f} to {b:,.0f} Hz" for a, b in pairwise(segment.octaves)]
        usual = _least_rise(np.column_stack([octaves, rises, velocity]) - self.allowance)
        levels = zip([*names, "the overall level", "the velocity"], usual.tolist(), strict=True)
        self.bands = {name: rise for name, rise in levels if rise == rise}

    def lines(self, speed: float, broadly: float) -> list[Line]:
        """Return the major lines that have grown, or nearly."""
        duration = min(own.duration for own in (self.segment, self.middling[0]))
        frequency, level = self._major_lines(speed, 1.5 / duration)
        # The shaft's harmonics are found again exactly, which parts a gear mesh from its sidebands.
        order = frequency / speed
        is_harmonic = np.abs(order - np.rint(order)) < np.minimum(
            0.15, 0.03 * order + 1 / duration / speed
        )
        is_exact = is_harmonic & self.segment.evidence.is_exact
        reach = np.minimum(SLIP * frequency, np.where(is_exact, speed / 4, np.inf))
        reach = np.maximum(reach, 1.5 / duration)
        now = _window(self.totals[None], frequency, reach) + self.reference
        # A line may follow the shaft or stay in place.
        scales, totals = np.exp(-self.ratios)[:, None], self.channel.totals[self.near]
        then = np.fmax(
            _window(totals, frequency * scales, np.maximum(reach * scales, 1.5 / duration)),
            _window(totals, frequency, reach),
        )
        # At another speed it meets other resonances, and few segments do not show its scatter.
        allowance = self.allowance + 40 / np.log(10) * np.abs(self.ratios)[:, None]
        rises = _least_rise(now - then - self.channel.references[self.near, None] - allowance)
        # Only the shaft's strong harmonics are steady. Other lines must double twice.
        is_steady = is_harmonic & (level > level.max(initial=-np.inf) - MINOR)
        margins = rises - broadly - 1.5 / len(self.near) - np.where(is_steady, ALARM, 2 * ALARM)
        columns = frequency, reach, rises, margins, level, np.full(len(level), self.position)
        return [
            Line(*own)
            for own in zip(
                *(column[margins > -ALARM / 2].tolist() for column in columns), strict=True
            )
        ]

    def _major_lines(self, speed: float, resolution: float) -> tuple[NDArray, NDArray]:
        """Return the frequency and velocity level of each line that is major in either quantity."""
        power = np.diff(self.totals)
        centres = EDGES[: len(power)] * np.exp(STEP / 2)
        inner = power[1:-1] / centres[1:-1]
        is_peak = (inner > power[:-2] / centres[:-2]) & (inner >= power[2:] / centres[2:])
        peaks = 1 + np.flatnonzero(is_peak & (centres[1:-1] > max(0.3 * speed, 5 * resolution)))
        # Each peak moves to the centre of the power around it, as one bin may span many steps.
        moments = np.concatenate([[0], np.cumsum(power * centres)])
        around = _places(centres[peaks], np.maximum(resolution, 1.5 * STEP * centres[peaks])).clip(
            0, len(power)
        )
        frequency = np.diff(moments[around], axis=0)[0] / (
            np.diff(self.totals[around], axis=0)[0] + 1e-30
        )
        reach = np.maximum(
            np.minimum(SLIP * frequency, speed / 8), np.maximum(resolution, 1.5 * STEP * frequency)
        )
        offsets = np.array([[0], [-5], [-3], [3], [5]])
        level, *beside = _window(self.totals[None], frequency + offsets * reach, reach)
        is_line = level - np.sort(beside, axis=0)[1] > PROMINENT
        frequency, level, reach, height = (
            own[is_line] for own in (frequency, level, reach, power[peaks])
        )
        # One line may have several peaks within its reach.
        is_rival = (np.abs(frequency - frequency[:, None]) < 2 * reach) & (height > height[:, None])
        is_velocity = self.channel.quantity == "velocity"
        velocity = level - (0 if is_velocity else 20 * np.log10(2 * np.pi * frequency))
        is_major = velocity > velocity.max(initial=-np.inf) - MINOR
        is_major |= level > _decibels(self.totals[-1]) - 1.5 * MINOR
        kept = is_major & ~is_rival.any(axis=1)
        return frequency[kept], velocity[kept] + self.reference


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
    channel = record.channel(position) if len(record.units) > 1 else None
    text = f"{what}{f' in channel {channel}' * bool(channel)} is {rise:.0f} dB over the baseline"
    return Finding(part, None, rise, text, float(expit(2 * margin)), channel=channel)


def _places(centres: NDArray, reach: NDArray) -> NDArray:
    """Return the positions among the `EDGES` of the lower and the upper ends of some bands."""
    limits = np.maximum([centres - reach, centres + reach], EDGES[0])
    return np.rint(np.log(limits / EDGES[0]) / STEP).astype(int)


def _window(totals: NDArray, centres: NDArray, reach: NDArray) -> NDArray:
    """Return the level around each centre in each row of `totals`, or NaN beyond its band."""
    first, last = _places(centres, reach)
    rows, end = np.arange(len(totals))[:, None], totals.shape[1] - 1
    power = totals[rows, np.minimum(last, end)] - totals[rows, np.minimum(first, end)]
    return np.where(first < end, _decibels(power), np.nan)


def _least_rise(rises: NDArray) -> NDArray:
    """Return each column's rise over the level that nine in ten rows stay below, ignoring NaN."""
    ordered, places = np.sort(rises, axis=0), 0.1 * (np.isfinite(rises).sum(axis=0) - 1).clip(0)
    columns = np.arange(rises.shape[1])
    below, above = (
        ordered[places.astype(int), columns],
        ordered[np.ceil(places).astype(int), columns],
    )
    return below + (above - below) * (places % 1)


def _decibels(power: NDArray) -> NDArray:
    return 10 * np.log10(np.abs(power) + 1e-14)
