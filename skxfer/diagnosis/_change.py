"""Evidence from change: what has grown since a point's healthy recordings, its baseline."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import replace
from datetime import datetime
from itertools import pairwise
from statistics import median
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from skxfer._utils.sensors import match_channels
from skxfer.diagnosis._recordings import MIN_REVOLUTIONS, Measured
from skxfer.diagnosis._verdict import Finding
from skxfer.signal import Measurement
from skxfer.signal.spectra._families import MAINS

MAX_SEGMENTS = 64
STEP = 0.0025  # of the log-frequency axis on which spectra are compared
EDGES = 0.2 * np.exp(STEP * np.arange(5200))  # Hz
DOUBLED = 6.0  # dB over the level that nine in ten healthy segments stay below
SILENT = 12.0  # dB below the quietest of them; a bearing that runs in falls by up to 7
PROMINENT = 12.0  # dB over its floor; the noise at a missing line rises and falls by chance
MINOR = 12.0  # dB below the strongest line; weaker ones come and go with the load
SAME_SPEED = 0.15  # log of a ratio
SLIP = 0.025  # by which a line may move between recordings, as a share of its frequency
SQUARE_LAW = 40 / np.log(10)  # dB for a unit of log speed, as forces grow with its square
OVERALL = ("the overall level", "the velocity")


class Change(NamedTuple):
    """A segment beside its baseline.

    `rise` is the greatest of any level, in dB. `unseen` says which of the baseline's channels could
    not be compared, and why. `typical` holds, for each channel that could, a typical segment of the
    baseline and the channel's position in that. It `is_silent` if none could, and one is too quiet.
    """

    findings: list[Finding]
    rise: float
    unseen: str
    is_same_speed: bool
    typical: dict[int, tuple[Measurement, int]]
    is_silent: bool = False


class Baseline:
    """A bounded number of one point's healthy segments, over all its speeds.

    `sensors` has them by each channel's position and the quantity that it measured. The baseline
    `is_weak` if none of them could have shown a bearing's impacts.
    """

    def __init__(self, recordings: Sequence[Measured]) -> None:
        every = [(r, segment) for r in recordings for segment in r.running]
        every.sort(key=lambda pair: pair[1].evidence.rpm or 0)
        places = np.linspace(0, len(every) - 1, min(len(every), MAX_SEGMENTS)).astype(int)
        kept = [every[place] for place in places]
        self.evidence = [segment.evidence for r, segment in kept if not r.is_short(segment)]
        self.is_weak = all(r.weakness(segment) for r, segment in kept)
        # The recording with most channels names them, and the others are matched to it.
        fullest = max(reversed(recordings), key=lambda r: (len(r.units), bool(r.channel_names)))
        self.names, self.n_channels = fullest.channel_names, len(fullest.units)
        seen = defaultdict(list)
        for r, segment in kept:
            levels = _log_spaced_levels(segment)
            for position, channel in self._channels(r).items():
                if segment.is_alive[channel]:
                    seen[position, r.quantity(channel)].append((segment, channel, levels[channel]))
        self.sensors = {key: _Sensor(history) for key, history in seen.items()}

    def compare(self, r: Measured, segment: Measurement) -> Change:
        """Compare each channel that the baseline has, in its bands and in its lines."""
        channels, levels = self._channels(r), _log_spaced_levels(segment)
        unseen, pairs, is_silent = {}, {}, False
        for (position, quantity), sensor in self.sensors.items():
            name = f"channel {self.names[position] if self.names else position}"
            if (channel := channels.get(position)) is None:
                unseen[position] = f"{name} of the baseline is missing"
            elif r.quantity(channel) != quantity:
                unseen[position] = f"the unit of {name} cannot be compared with its baseline's"
            elif not segment.is_alive[channel]:
                unseen[position] = f"{name} is dead"
            elif (pair := _Comparison(sensor, r, segment, channel, levels[channel])).fall < SILENT:
                pairs[position] = pair
            else:
                is_silent = True
                unseen[position] = f"{name} is {pair.fall:.0f} dB below its baseline"
        causes = "; ".join(cause for position, cause in unseen.items() if position not in pairs)
        causes += ", as from a stopped machine, a loose sensor or a wrong sensitivity" * is_silent
        if not pairs:
            return Change([], 0.0, causes, False, {}, is_silent)

        bands = {pair: pair.bands() for pair in pairs.values()}
        rises = [(rise, name, pair) for pair in bands for name, rise in bands[pair].items()]
        rises.sort(key=lambda item: -item[0])
        doubled = [item for item in rises if item[1] in OVERALL and item[0] > DOUBLED]
        findings = [
            pair.band(name, rise) for rise, name, pair in dict.fromkeys(doubled[:1] + rises[:1])
        ]
        if segment.evidence.rpm and not r.is_short(segment):
            broad_rise = max(0.0, *(median(of_pair.values()) for of_pair in bands.values()))
            lines = [line for pair in bands for line in pair.lines(broad_rise)]
            findings = _chosen_lines(lines, segment) + findings
        rise = max(finding.size for finding in findings)
        is_same_speed = all(pair.gap < SAME_SPEED for pair in bands)
        return Change(findings, rise, causes, is_same_speed, {p.channel: p.typical for p in bands})

    def _channels(self, r: Measured) -> dict[int, int]:
        return match_channels(self.names, self.n_channels, r.channel_names, len(r.units))


class Baselines:
    """One point's baselines over time. Each run of repaired recordings starts a new one."""

    def __init__(self, recordings: Sequence[Measured], healthy: Hashable) -> None:
        # What has no time is the oldest, unless it is repaired.
        ordered = sorted(recordings, key=lambda r: (1, r.time) if r.time else (2 * r.is_repaired,))
        runs: list[list[Measured]] = [[]]
        self.starts: list[datetime] = []
        for previous, r in zip([None, *ordered], ordered, strict=False):
            if r.is_repaired and runs[-1] and not (previous and previous.is_repaired):
                if r.time is None:  # nothing tells which recordings came before it
                    runs, self.starts = [], []
                else:
                    self.starts.append(r.time)
                runs.append([])
            if r.label == healthy:
                runs[-1].append(r)
        self.baselines = [Baseline(run) if run else None for run in runs]

    def at(self, time: datetime | None) -> Baseline | None:
        """Return the baseline that holds at a time. Without one, that is the latest."""
        return self.baselines[bisect_right(self.starts, time) if time else -1]


class _Sensor:
    """One sensor's healthy `segments`, each with the sensor's channel in it.

    `totals` has the `cumulative_power` of each in a row, and `speeds` their rpm. A band that a
    slower recorder did not cover is NaN, so it blinds no other segment.
    """

    def __init__(self, seen: Sequence[tuple[Measurement, int, NDArray]]) -> None:
        self.segments = [(segment, channel) for segment, channel, _ in seen]
        self.speeds = np.array([segment.evidence.rpm for segment, _ in self.segments], float)
        self.reference = max(levels.max() for *_, levels in seen)
        self.totals = np.full((len(seen), 1 + max(len(levels) for *_, levels in seen)), np.nan)
        for row, (*_, levels) in zip(self.totals, seen, strict=True):
            row[: 1 + len(levels)] = self.cumulative_power(levels)

    def cumulative_power(self, levels: NDArray) -> NDArray:
        """Return the power below each of the `EDGES`, relative to the sensor's highest level."""
        decibels = np.minimum(levels - self.reference, 1000, dtype=float)  # so nothing overflows
        return np.append(0, np.cumsum(np.exp(decibels * (np.log(10) / 10))))


class _Comparison:
    """One channel beside those segments of its sensor that ran at the nearest speed.

    `gap` is the log ratio to that speed, and `typical` the one of them whose overall level is the
    median. `fall` is the dB by which the channel is below them all, beyond what speed explains.
    """

    def __init__(
        self, sensor: _Sensor, r: Measured, segment: Measurement, channel: int, levels: NDArray
    ) -> None:
        self.sensor, self.segment, self.channel = sensor, segment, channel
        self.name, self.quantity = r.channel(channel), r.quantity(channel)
        self.totals = sensor.cumulative_power(levels)
        ratios = np.nan_to_num(np.log((segment.evidence.rpm or np.nan) / sensor.speeds))
        self.gap = float(np.abs(ratios).min())
        self.near = np.flatnonzero(np.abs(ratios) <= self.gap + SAME_SPEED)
        self.ratios = ratios[self.near]
        # A faster run may be louder by the square law, and a slower one may meet a resonance.
        self.allowance = SQUARE_LAW * np.maximum(self.ratios, -self.ratios / 4)[:, None]

        # The overall level, in the band that both cover
        ends = np.minimum(np.isfinite(sensor.totals[self.near]).sum(axis=1), len(levels) + 1) - 1
        overall = _decibels(sensor.totals[self.near, ends])
        self.overall_rises = _decibels(self.totals[ends]) - overall
        self.typical = sensor.segments[self.near[np.argsort(overall)[len(overall) // 2]]]
        self.fall = float(np.min(SQUARE_LAW * np.minimum(self.ratios, 0) - self.overall_rises))

    def bands(self) -> dict[str, float]:
        """Return the rise of each octave, of the overall level and of the velocity, by name."""
        segment, channel = self.segment, self.channel
        names = [f"the band from {a:,.0f} to {b:,.0f} Hz" for a, b in pairwise(segment.octaves)]
        has_revolutions = segment.duration * (segment.evidence.rpm or 0) >= 60 * MIN_REVOLUTIONS
        rises = np.full((len(self.near), len(names) + 2), np.nan)  # where the baseline lacks one
        rises[:, -2] = self.overall_rises
        for row, index in zip(rises, self.near, strict=True):
            healthy, position = self.sensor.segments[index]
            n = min(len(healthy.octaves), len(segment.octaves)) - 1
            if n and abs(healthy.octaves[n] / segment.octaves[n] - 1) > 0.02:
                n -= 1  # the top band of a slower recorder is cut short
            row[:n] = segment.octave_levels[channel, :n] - healthy.octave_levels[position, :n]
            if has_revolutions and healthy.velocities[position] > 0:
                row[-1] = 2 * _decibels(segment.velocities[channel] / healthy.velocities[position])
        pairs = zip([*names, *OVERALL], _least_rise(rises - self.allowance).tolist(), strict=True)
        return {name: rise for name, rise in pairs if not np.isnan(rise)}

    def band(self, name: str, rise: float) -> Finding:
        """Put one of the `bands` in words."""
        healthy, position = self.typical
        text = f"is {rise:.0f} dB over the baseline"
        if name == "the velocity":
            now = self.segment.velocities[self.channel]
            text = _growth([healthy.velocities[position], now], "mm/s")
        return replace(self._finding(name, text, rise, DOUBLED), is_overall=name in OVERALL)

    def lines(self, broad_rise: float) -> list[tuple[Finding, float]]:
        """Return the major lines that have grown, or nearly, beyond the spectrum's `broad_rise`.

        Each comes with the square of the velocity that it has added.
        """
        evidence = self.segment.evidence
        duration = min(self.segment.duration, self.typical[0].duration)
        speed, resolution = (evidence.rpm or 0) / 60, 1.5 / duration
        frequency, velocity = self._major_lines(speed, resolution)
        order = frequency / speed
        tolerance = np.minimum(0.15, 0.03 * order + 1 / duration / speed)
        is_harmonic = np.abs(order - np.rint(order)) < tolerance
        # The shaft's harmonics are found again exactly, which parts a gear mesh from its sidebands.
        widest = np.where(is_harmonic & evidence.is_exact, speed / 4, np.inf)
        reach = np.maximum(np.minimum(SLIP * frequency, widest), resolution)

        now = _levels(self.totals[None], frequency, reach)
        # A line may follow the shaft or stay in place, and at another speed meets other resonances.
        scales, totals = np.exp(-self.ratios)[:, None], self.sensor.totals[self.near]
        followed = _levels(totals, frequency * scales, np.maximum(reach * scales, resolution))
        then = np.fmax(followed, _levels(totals, frequency, reach))
        rises = _least_rise(now - then - self.allowance - SQUARE_LAW * np.abs(self.ratios)[:, None])

        # Only the shaft's harmonics are steady, where they are strong or are sidebands of a
        # stronger line. Other lines must double twice. And a few segments do not show the scatter.
        is_beside = np.abs(np.abs(order - order[:, None]) - 1) < 0.15
        is_sideband = np.any(is_beside & (velocity > velocity[:, None]), axis=1)
        is_steady = is_harmonic & (is_sideband | (velocity > velocity.max(initial=-np.inf) - MINOR))
        limits = broad_rise + np.where(is_steady, DOUBLED, 2 * DOUBLED) + 1.5 / len(self.near)
        found = []
        for i in np.flatnonzero(rises > limits - DOUBLED / 2):
            hertz, levels = float(frequency[i]), np.array([np.nanmedian(then[:, i]), now[0, i]])
            rms = 10 ** ((levels + self.sensor.reference) / 20)
            velocities = rms / (1 if self.quantity == "velocity" else 2 * np.pi * hertz)
            places = _places_of(hertz, reach[i] / 2, self.segment)
            what = f"the line at {hertz:,.1f} Hz ({', '.join([f'{order[i]:.2f}x', *places])})"
            text = _growth(velocities, "mm/s") if self.quantity else _growth(rms, "RMS")
            line = self._finding(what, text, float(rises[i]), limits[i])
            part = "unbalance" if abs(hertz - speed) < reach[i] / 2 else "level"
            line = replace(line, part=part, order=hertz / speed, frequency=hertz)
            found.append((line, float(np.diff(velocities**2)[0])))
        return found

    def _finding(self, what: str, text: str, rise: float, limit: float) -> Finding:
        text = f"{what}{f' in channel {self.name}' * bool(self.name)} {text}"
        probability = float(expit(2 * (rise - limit)))
        return Finding("level", None, rise, text, probability, channel=self.name)

    def _major_lines(self, speed: float, resolution: float) -> tuple[NDArray, NDArray]:
        """Return the frequency and velocity level of the lines that hold much of the power."""
        frequency = self._peaks(max(0.3 * speed, 5 * resolution), resolution)
        narrowest = np.maximum(resolution, 1.5 * STEP * frequency)
        reach = np.maximum(np.minimum(SLIP * frequency, speed / 8), narrowest)
        offsets = np.array([[0], [-5], [-3], [3], [5]])
        level, *beside = _levels(self.totals[None], frequency + offsets * reach, reach)
        is_line = level - np.sort(beside, axis=0)[1] > PROMINENT
        frequency, level = frequency[is_line], level[is_line]
        # A lesser peak on a line's flank, or within its slip, would share that line's rise.
        (heights,) = _levels(self.totals[None], frequency, narrowest[is_line])
        widths = resolution + np.maximum(resolution, np.minimum(SLIP * frequency, speed / 4))
        ranks = np.argsort(np.argsort(heights))
        is_near = np.abs(frequency - frequency[:, None]) < widths[:, None]
        is_top = ~np.any(is_near & (ranks > ranks[:, None]), axis=1)
        frequency, level = frequency[is_top], level[is_top]

        velocity = level - (self.quantity != "velocity") * 20 * np.log10(frequency)
        is_major = velocity > velocity.max(initial=-np.inf) - MINOR
        is_major |= level > _decibels(self.totals[-1]) - 1.5 * MINOR
        return frequency[is_major], velocity[is_major]

    def _peaks(self, lowest: float, resolution: float) -> NDArray:
        """Return the frequency of each local maximum above `lowest` Hz."""
        power = np.diff(self.totals)
        centres = EDGES[: len(power)] * np.exp(STEP / 2)
        density = power / centres
        is_peak = (density[1:-1] > density[:-2]) & (density[1:-1] >= density[2:])
        peaks = centres[1:-1][is_peak & (centres[1:-1] > lowest)]
        # One bin may span many steps, so each peak moves to the centre of the power around it.
        moments = np.concatenate([[0], np.cumsum(power * centres)])
        for _ in range(2):
            ends = _ends(peaks, np.maximum(resolution, 1.5 * STEP * peaks))
            first, last = np.minimum(ends, len(power))
            around = self.totals[last] - self.totals[first]
            peaks = (moments[last] - moments[first])[around > 0] / around[around > 0]
        return peaks


def _chosen_lines(lines: list[tuple[Finding, float]], segment: Measurement) -> list[Finding]:
    """Keep the three grown lines that add most velocity, or else the one that is nearest to it.

    The line at 1x is an unbalance only if it adds more than all the others together.
    """
    least = min(0.5, max((line.probability for line, _ in lines), default=0))
    grown = sorted((pair for pair in lines if pair[0].probability >= least), key=lambda p: -p[1])
    surplus = sum(added if line.part == "unbalance" else -added for line, added in grown)
    # Hum in a cable can lie on the shaft's speed too, but it comes with its odd harmonics.
    hertz = np.array([line.frequency for line, _ in grown])
    odd = np.outer(MAINS, [1, 3, 5])[..., None]
    is_heard = np.any(np.abs(hertz - odd) < 1 / segment.duration + STEP * odd, axis=2)
    is_unbalance = surplus > 0 and not is_heard.all(axis=1).any()
    chosen: dict[float, Finding] = {}  # each in the channel where it adds most
    for line, _ in grown:
        part = line.part if is_unbalance else "level"
        chosen.setdefault(round(line.order or 0, 1), replace(line, part=part))
    return list(chosen.values())[:3]


def _places_of(hertz: float, tolerance: float, segment: Measurement) -> list[str]:
    """Name the stated forcing orders and the mains lines on which a line lies."""
    speed, places = (segment.evidence.rpm or 0) / 60, []
    for name, order in segment.evidence.forcing_orders.items():
        number = min(3, max(1, round(hertz / speed / order)))
        gap, what = abs(hertz - number * order * speed), f"{number} × " * (number > 1) + name
        places += [f"on {what}"] * bool(gap < tolerance)
        places += [f"one order beside {what}"] * bool(abs(gap - speed) < tolerance)
    for mains in MAINS:
        number = min(6, max(1, round(hertz / mains)))
        if abs(hertz - number * mains) < 0.5 / segment.duration + STEP * hertz:
            places.append(f"on {f'{number} × ' * (number > 1)}{mains} Hz mains")
    return places


def _growth(before_and_now: Iterable[float], unit: str) -> str:
    figures = (np.format_float_positional(x, 2, fractional=False, trim="-") for x in before_and_now)
    return f"has risen from {' to '.join(figures)} {unit}"


def _log_spaced_levels(segment: Measurement) -> NDArray:
    """Return each channel's level between those of the `EDGES` that the segment covers."""
    return segment.levels(EDGES[: max(2, np.searchsorted(EDGES, segment.edges[-1]))])


def _ends(centres: NDArray, reach: NDArray) -> NDArray:
    """Return the positions among the `EDGES` of the lower and the upper ends of some bands."""
    limits = np.maximum([centres - reach, centres + reach], EDGES[0])
    return np.rint(np.log(limits / EDGES[0]) / STEP).astype(int)


def _levels(totals: NDArray, centres: NDArray, reach: NDArray) -> NDArray:
    """Return the level around each centre in each row of `totals`, or NaN beyond its band."""
    first, last = _ends(centres, reach)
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
