"""One channel of a segment beside its baseline: the rise of each band and of each line."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from skxfer.diagnosis._baseline import EDGES, STEP, Channel
from skxfer.diagnosis._record import MIN_REVOLUTIONS
from skxfer.signal import Measurement

ALARM = 6.0  # dB: a doubling, over the level that nine in ten healthy segments stay below
PROMINENT = 12.0  # dB over its floor; the noise at a missing line rises and falls by chance
MINOR = 12.0  # dB below the strongest line; weaker ones come and go with the load
SAME_SPEED = 0.15  # log of a ratio
SLIP = 0.025  # by which a line may move between recordings, as a share of its frequency
_SQUARE_LAW = 40 / np.log(10)  # dB for a unit of log speed, as forces grow with its square


class Line(NamedTuple):
    """A line that has grown, within `reach` Hz of its frequency.

    `margin` is the part of its `rise` that is beyond its limit, and `velocity` its level, in dB.
    """

    frequency: float
    reach: float
    rise: float
    margin: float
    velocity: float
    channel: int


class Comparison:
    """Compares a channel with those segments of its baseline that ran at the nearest speed.

    `levels` are its `log_spaced_levels`. `gap` is the log ratio to that speed, and `typical` the
    one of those segments whose overall level is the median.
    """

    def __init__(
        self,
        baseline: Channel,
        segment: Measurement,
        position: int,
        levels: NDArray,
        quantity: str | None,
    ) -> None:
        self.baseline, self.segment, self.position = baseline, segment, position
        self.totals, self.is_velocity = baseline.cumulative_power(levels), quantity == "velocity"
        ratios = np.nan_to_num(np.log((segment.evidence.rpm or np.nan) / baseline.speeds))
        self.gap = float(np.abs(ratios).min())
        self.near = np.flatnonzero(np.abs(ratios) <= self.gap + SAME_SPEED)
        self.ratios = ratios[self.near]
        # A faster run may be louder by the square law, and a slower one may meet a resonance.
        self.allowance = _SQUARE_LAW * np.maximum(self.ratios, -self.ratios / 4)[:, None]

        # The overall level, in the band that both cover
        ends = np.minimum(np.isfinite(baseline.totals[self.near]).sum(axis=1), len(levels) + 1) - 1
        overall = _decibels(baseline.totals[self.near, ends])
        self.overall_rises = _decibels(self.totals[ends]) - overall
        self.typical = baseline.segments[self.near[np.argsort(overall)[len(overall) // 2]]]

    @property
    def fall(self) -> float:
        """By how many dB it is below the quietest of them, beyond what a slower run explains."""
        return float(np.min(_SQUARE_LAW * np.minimum(self.ratios, 0) - self.overall_rises))

    def bands(self) -> dict[str, float]:
        """Return the rise of each octave, of the overall level and of the velocity, by name."""
        segment, position = self.segment, self.position
        names = [f"the band from {a:,.0f} to {b:,.0f} Hz" for a, b in pairwise(segment.octaves)]
        has_revolutions = segment.duration * (segment.evidence.rpm or 0) >= 60 * MIN_REVOLUTIONS
        rises = np.full((len(self.near), len(names) + 2), np.nan)  # where the baseline lacks one
        rises[:, -2] = self.overall_rises
        for row, index in zip(rises, self.near, strict=True):
            other, own = self.baseline.segments[index]
            n = min(len(other.octaves), len(segment.octaves)) - 1
            if n and abs(other.octaves[n] / segment.octaves[n] - 1) > 0.02:
                n -= 1  # the top band of a slower recorder is cut short
            row[:n] = segment.octave_levels[position, :n] - other.octave_levels[own, :n]
            if has_revolutions and other.velocities[own] > 0:
                row[-1] = 2 * _decibels(segment.velocities[position] / other.velocities[own])
        names += ["the overall level", "the velocity"]
        pairs = zip(names, _least_rise(rises - self.allowance).tolist(), strict=True)
        return {name: rise for name, rise in pairs if not np.isnan(rise)}

    def lines(self, speed: float, broad_rise: float) -> list[Line]:
        """Return the major lines that have grown, or nearly, beyond the spectrum's `broad_rise`."""
        duration = min(self.segment.duration, self.typical[0].duration)
        resolution = 1.5 / duration
        frequency, velocity = self._major_lines(speed, resolution)
        order = frequency / speed
        tolerance = np.minimum(0.15, 0.03 * order + 1 / duration / speed)
        is_harmonic = np.abs(order - np.rint(order)) < tolerance
        # The shaft's harmonics are found again exactly, which parts a gear mesh from its sidebands.
        widest = np.where(is_harmonic & self.segment.evidence.is_exact, speed / 4, np.inf)
        reach = np.maximum(np.minimum(SLIP * frequency, widest), resolution)

        now = _levels(self.totals[None], frequency, reach)
        # A line may follow the shaft or stay in place.
        scales, totals = np.exp(-self.ratios)[:, None], self.baseline.totals[self.near]
        followed = _levels(totals, frequency * scales, np.maximum(reach * scales, resolution))
        then = np.fmax(followed, _levels(totals, frequency, reach))
        # At another speed it meets other resonances.
        rises = _least_rise(
            now - then - self.allowance - _SQUARE_LAW * np.abs(self.ratios)[:, None]
        )

        # Only the shaft's harmonics are steady, where they are strong or are sidebands of a
        # stronger line. So other lines must double twice. And a few segments do not show their
        # scatter.
        is_beside = np.abs(np.abs(order - order[:, None]) - 1) < 0.15
        is_sideband = np.any(is_beside & (velocity > velocity[:, None]), axis=1)
        is_steady = is_harmonic & (is_sideband | (velocity > velocity.max(initial=-np.inf) - MINOR))
        limits = np.where(is_steady, ALARM, 2 * ALARM) + 1.5 / len(self.near)
        margins = rises - broad_rise - limits
        table = np.column_stack([frequency, reach, rises, margins, velocity])
        return [Line._make([*row, self.position]) for row in table[margins > -ALARM / 2].tolist()]

    def _major_lines(self, speed: float, resolution: float) -> tuple[NDArray, NDArray]:
        """Return the frequency and velocity level of the lines that hold much of the power."""
        frequency = self._peaks(max(0.3 * speed, 5 * resolution), resolution)
        narrowest = np.maximum(resolution, 1.5 * STEP * frequency)
        reach = np.maximum(np.minimum(SLIP * frequency, speed / 8), narrowest)
        offsets = np.array([[0], [-5], [-3], [3], [5]])
        level, *beside = _levels(self.totals[None], frequency + offsets * reach, reach)
        is_line = level - np.sort(beside, axis=0)[1] > PROMINENT
        frequency, level = frequency[is_line], level[is_line]

        velocity = level if self.is_velocity else level - 20 * np.log10(2 * np.pi * frequency)
        is_major = velocity > velocity.max(initial=-np.inf) - MINOR
        is_major |= level > _decibels(self.totals[-1]) - 1.5 * MINOR
        return frequency[is_major], velocity[is_major] + self.baseline.reference

    def _peaks(self, lowest: float, resolution: float) -> NDArray:
        """Return the frequency of each local maximum above `lowest` Hz."""
        power = np.diff(self.totals)
        centres = EDGES[: len(power)] * np.exp(STEP / 2)
        density = power / centres
        is_peak = (density[1:-1] > density[:-2]) & (density[1:-1] >= density[2:])
        peaks = 1 + np.flatnonzero(is_peak & (centres[1:-1] > lowest))
        # One bin may span many steps, so each peak moves to the centre of the power around it.
        reach = np.maximum(resolution, 1.5 * STEP * centres[peaks])
        first, last = np.minimum(_places(centres[peaks], reach), len(power))
        moments = np.concatenate([[0], np.cumsum(power * centres)])
        around = self.totals[last] - self.totals[first] + 1e-30
        return (moments[last] - moments[first]) / around


def _places(centres: NDArray, reach: NDArray) -> NDArray:
    """Return the positions among the `EDGES` of the lower and the upper ends of some bands."""
    limits = np.maximum([centres - reach, centres + reach], EDGES[0])
    return np.rint(np.log(limits / EDGES[0]) / STEP).astype(int)


def _levels(totals: NDArray, centres: NDArray, reach: NDArray) -> NDArray:
    """Return the level around each centre in each row of `totals`, or NaN beyond its band."""
    first, last = _places(centres, reach)
    rows, end = np.arange(len(totals))[:, None], totals.shape[1] - 1
    power = totals[rows, np.minimum(last, end)] - totals[rows, np.minimum(first, end)]
    return np.where(first < end, _decibels(power), np.nan)


def _least_rise(rises: NDArray) -> NDArray:
    """Return each column's rise over the level that nine in ten rows stay below, ignoring NaN."""
    ordered, columns = np.sort(rises, axis=0), np.arange(rises.shape[1])
    places = 0.1 * np.maximum(np.isfinite(rises).sum(axis=0) - 1, 0)
    below, above = ordered[np.array([np.floor(places), np.ceil(places)], int), columns]
    return below + (above - below) * (places % 1)


def _decibels(power: NDArray) -> NDArray:
    return 10 * np.log10(np.abs(power) + 1e-14)
