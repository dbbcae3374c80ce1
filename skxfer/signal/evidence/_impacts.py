"""What strikes in a segment, and what makes it: a bearing, the shaft, a forcing order or hum."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import chain, groupby, product
from math import hypot, inf
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from skxfer.signal.evidence._segments import Segment, analyse
from skxfer.signal.recordings._bearing import FaultOrders
from skxfer.signal.recordings._recording import Recording
from skxfer.signal.spectra._families import MAINS, HarmonicFamily, is_mains, without_multiples
from skxfer.signal.spectra._power import quantile
from skxfer.signal.speed._shaft import RACE_DEPTH, SLIP

SLOWEST_IMPACTS = 1.5  # orders; no race strikes so seldom, but belts and slower shafts do
LOCKED = 0.4  # of its depth counts for a part, if the shaft or the mains could have made it
# The depth at which impacts of no part are as likely to be a fault as not. Healthy gears, belts and
# pistons strike in step with a shaft, and a healthy motor or pump at its mains or forcing orders.
LIMITS = {"unknown": 0.16, "shaft": 0.7, "slow": 0.7, "forcing": inf, "mains": inf}
RINGING = 250.0  # Hz; faster impacts overlap as they ring down, which makes them shallower
STEEPNESS = 10  # the odds of a fault grow with this power of the depth
LATE = 27.0  # dB over the floor of the plain spectrum; a healthy race's harmonics stay below it


class Signature(NamedTuple):
    """How a bearing's fault shows in the envelope.

    The part `name` strikes at the `harmonics` of an `order`, which is a field of `FaultOrders`,
    with `sidebands` at the speed of the shaft or the cage. At the depth `limit`, a fault is as
    likely as not.
    """

    name: str
    order: str
    harmonics: tuple[int, ...]
    sidebands: str | None
    limit: float


SIGNATURES = (
    Signature("outer", "outer", (1,), "shaft", RACE_DEPTH),
    Signature("inner", "inner", (1,), "shaft", RACE_DEPTH),
    Signature("ball", "ball", (1,), "cage", 0.125),
    # A damaged ball seldom strikes regularly, but it passes the load once a turn of the cage.
    # Healthy bearings reach a depth of 0.17 there.
    Signature("ball", "cage", (1, 2), None, 0.185),
)


class Impacts(NamedTuple):
    """A harmonic family, and what makes it.

    Attributes
    ----------
    cause : str
        ``"outer"``, ``"inner"`` or ``"ball"``; ``"shaft"``, ``"forcing"`` or ``"mains"``;
        ``"slow"`` below 1.5 orders; or ``"unknown"``.
    owner : str
        The name of the bearing or of the forcing order, if it has one.
    frequency, depth : float
        As in :class:`HarmonicFamily`.
    channel : int
        The position of the channel that shows it deepest.
    signature : tuple or None
        The row of ``SIGNATURES`` that it matches.
    height : float or None
        For a late fault's family in the plain spectrum, the dB that five of its harmonics stand
        over the floor. Its `depth` is then the one that is as likely to be a fault.
    """

    cause: str
    owner: str
    frequency: float
    depth: float
    channel: int
    signature: Signature | None = None
    height: float | None = None

    @property
    def limit(self) -> float:
        """The depth at which such impacts are as likely to be a fault as not."""
        if self.cause != "unknown":
            return self.signature.limit if self.signature else LIMITS[self.cause]
        return max(RACE_DEPTH, LIMITS["unknown"] / hypot(1, self.frequency / RINGING))

    def probability(self, limit: float | None = None) -> float:
        """Return the probability that they are a fault, at their usual `limit` or another."""
        odds = (self.depth / (limit or self.limit)) ** STEEPNESS
        return odds / (1 + odds)


@dataclass(frozen=True, eq=False)
class Evidence:
    """The envelope spectrum of a recording, and what strikes in it. ``str`` gives it in words.

    Attributes
    ----------
    rpm : float or None
        The measured speed, or else the stated one.
    is_measured, is_exact : bool
        Whether any line shows the speed, and whether the shaft's own lines do.
    probability : float
        That `rpm` is the shaft's speed. It is below 1 only if none was stated.
    rival_rpm : float or None
        A speed that the signal points to, against the stated one.
    frequencies, ratio : ndarray of shape (n_bins,)
        The envelope spectrum: its power over its local floor in the clearest band, against Hz.
    bearings, forcing_orders : dict
        The recording's.
    impacts : list of Impacts
        Each harmonic family and its cause, the deepest first.
    bursts : float
        Log of the envelope's power below the shaft speed over that just above it. A damaged ball
        raises it, as it strikes only while its defect faces a race.
    ball_hump : float
        Log of the power around the ball order over that on either side of it.
    """

    rpm: float | None
    is_measured: bool
    is_exact: bool = field(repr=False)
    probability: float = field(repr=False)
    rival_rpm: float | None = field(repr=False)
    frequencies: NDArray = field(repr=False)
    ratio: NDArray = field(repr=False)
    bearings: Mapping[str, FaultOrders] = field(repr=False)
    forcing_orders: Mapping[str, float] = field(repr=False)
    impacts: list[Impacts] = field(repr=False)
    bursts: float = field(repr=False)
    ball_hump: float = field(repr=False)

    @property
    def orders(self) -> NDArray:
        """The `frequencies` in multiples of the shaft speed."""
        return self.frequencies * 60 / (self.rpm or np.nan)

    @property
    def depths(self) -> dict[str, float]:
        """The depth of the deepest family of each cause."""
        return {x.cause: x.depth for x in reversed(self.impacts)}

    @property
    def measured_orders(self) -> dict[str, float]:
        """The order of the deepest family of each cause."""
        speed = (self.rpm or np.nan) / 60
        return {x.cause: x.frequency / speed for x in reversed(self.impacts)}

    @property
    def part(self) -> str | None:
        """The part of a bearing whose impacts stand out most, or None if none do."""
        parts = [x for x in self.impacts if x.signature and x.depth > x.limit]
        return max(parts, key=lambda x: x.depth / x.limit).cause if parts else None

    def __str__(self) -> str:
        if self.part:
            return f"{self.part} order, {self.measured_orders[self.part]:.2f}x"
        speed, unit = (self.rpm / 60, "x") if self.rpm else (1, " Hz")
        places = [x.frequency / speed for x in self.impacts if x.depth > x.limit]
        if places:
            return "peaks at " + ", ".join(f"{place:.2f}{unit}" for place in sorted(places[:3]))
        return "no order stands out"


def envelope_evidence(recording: Recording) -> Evidence:
    """Find the families of impacts in a recording's envelope spectrum, and what makes each.

    Parameters
    ----------
    recording : Recording
        Its speed is measured as in :func:`follow_speed`. Of a long recording, the segment in which
        impacts stand out most is read.

    Returns
    -------
    Evidence
        The spectrum, and each family with its cause.

    Examples
    --------
    >>> from skxfer.datasets import simulate_domain
    >>> print(envelope_evidence(simulate_domain(["outer"])[0]))
    outer order, 3.59x
    """
    return next(evidence_of_each([recording]))


def evidence_of_each(recordings: Iterable[Recording]) -> Iterator[Evidence]:
    """Yield each recording's `envelope_evidence`. Those that are alike are transformed together."""
    every = chain.from_iterable(analyse(recordings))
    for _, segments in groupby(every, lambda segment: segment.origin):
        evidence = max(
            map(read_evidence, segments),
            key=lambda found: max((x.depth / x.limit for x in found.impacts), default=0),
        )
        if evidence.rpm is None:
            raise ValueError("No shaft speed was found in the signal. Give the rpm.")
        yield evidence


def read_evidence(segment: Segment) -> Evidence:
    """Read the spectra of one segment."""
    recording, spectra = segment.recording, segment.envelopes
    speed, shaft = segment.speed, segment.shaft
    balls = [orders.ball * speed for orders in recording.bearings.values()] if speed else []
    return Evidence(
        rpm=speed and 60 * speed,
        is_measured=shaft is not None,
        is_exact=bool(shaft and shaft.is_exact),
        probability=shaft.probability if shaft else 1.0,
        rival_rpm=segment.rival and 60 * segment.rival,
        frequencies=np.arange(spectra.power.shape[1], dtype=np.float32) * np.float32(spectra.step),
        ratio=np.max(spectra.power / spectra.floor, axis=0),
        bearings=recording.bearings,
        forcing_orders=recording.forcing_orders or {},
        impacts=_identify(segment),
        bursts=_bursts(*segment.halves, speed) if speed else 0.0,
        ball_hump=max((_hump(spectra.power, spectra.step / ball) for ball in balls), default=0.0),
    )


def _bursts(frequencies: NDArray, power: NDArray, speed: float) -> float:
    """Take the lesser of two halves: bursts go on, but one knock or a change of load does not."""
    slow = _between(power, frequencies[1] / speed, 0.03, 0.9)
    fast = _between(power, frequencies[1] / speed, 1.1, 3)
    if not (slow.size and fast.size):
        return 0.0
    # Less its standard error, as a few revolutions can show any slope
    error = 3 / np.sqrt(slow[:, 0].size)
    return float(np.log(_median(slow) / _median(fast)).mean(axis=0).min() - error)


def _hump(power: NDArray, step: float) -> float:
    hump, below, above = (
        _between(power, step, *limits) for limits in ((0.94, 1.06), (0.65, 0.88), (1.12, 1.35))
    )
    if not (hump.size and below.size):
        return 0.0
    return float(np.log(_median(hump) / _median(np.hstack([below, above]))).mean())


def _between(power: NDArray, step: float, low: float, high: float) -> NDArray:
    return power[..., round(low / step) : round(high / step)]


def _median(power: NDArray) -> NDArray:
    return quantile(power, 0.5) + np.float32(1e-20)


def _identify(segment: Segment) -> list[Impacts]:
    """Give each family its cause, and leave out the sidebands and harmonics of deeper ones."""
    families, speed = segment.envelopes.families, segment.speed
    channels = np.repeat(segment.live, len(segment.envelopes.power) // len(segment.live)).tolist()
    slowest = SLOWEST_IMPACTS * (speed or 0)
    slow = [family for family in families if family.frequency < slowest]
    kept = without_multiples([family for family in families if family.frequency >= slowest]) + slow
    hum = is_mains([f.frequency for f in kept], [f.error for f in kept]).tolist() if kept else []
    machine = _Machine(segment, speed, slow) if speed else None
    found: list[tuple[HarmonicFamily, Impacts]] = []
    for family, is_hum in zip(kept, hum, strict=True):
        cause = "slow" if family.frequency < slowest else "mains" if is_hum else "unknown"
        impacts = Impacts(cause, "", family.frequency, family.depth, channels[family.row])
        if machine:
            impacts = machine.named(impacts, family.error)
            if any(machine.is_sideband(family, impacts, *deeper) for deeper in found):
                continue
        found.append((family, impacts))
    every = [impacts for _, impacts in found]
    # One race's sidebands can pass for the other's harmonics, so the envelope speaks first.
    if machine and not any(x.signature and x.depth > x.limit for x in every):
        every += sorted(machine.late_faults(), key=lambda x: x.depth)[-1:]
    return sorted(every, key=lambda x: -x.depth)


class _Machine:
    """The frequencies to be expected in a segment whose shaft turns at `speed` Hz."""

    def __init__(self, segment: Segment, speed: float, slow: list[HarmonicFamily]) -> None:
        self.segment, self.speed, self.bearings = segment, speed, segment.recording.bearings
        self.forcing = segment.recording.forcing_orders or {}
        # Unless its lines show it, the shaft's speed may be this far out.
        self.speed_error = 0.0 if segment.shaft and segment.shaft.is_exact else 0.015
        # A worn bearing's orders move, so a race may fit the stated speed and not the measured one.
        stated = segment.stated or speed
        self.race_speeds = speed, stated if abs(stated / speed - 1) < SLIP else speed
        # The spacings of sidebands with their tolerances, and the envelope's depth at each
        cages = [(orders.cage * speed, orders.tolerance) for orders in self.bearings.values()]
        self.spacings = {None: [], "shaft": [(speed, 0.0)], "cage": cages}
        self.modulation = {
            kind: max(
                (f.depth for f in slow for step, _ in steps if abs(f.frequency / step - 1) < 0.03),
                default=0.0,
            )
            for kind, steps in self.spacings.items()
        }

    def named(self, impacts: Impacts, error: float) -> Impacts:
        """Give impacts the cause at whose order they lie: a forcing order, a part, or the shaft."""
        frequency, speed = impacts.frequency, self.speed

        def is_multiple_of(base: float) -> bool:
            gap = frequency - max(1, round(frequency / base)) * base
            return abs(gap) < hypot(2 * error, 0.004 * frequency)

        for name, order in self.forcing.items():
            # Higher multiples of a slow order, such as a belt's, would cover a race's by chance.
            is_harmonic = is_multiple_of(order * speed) and frequency < 3.5 * order * speed
            if is_harmonic or abs(frequency / (order * speed) - 1) < self.speed_error:
                return impacts._replace(cause="forcing", owner=name)
        # At a speed that is not exact a whole order may be chance, unless the shaft modulates too.
        once_a_turn = self.modulation["shaft"]
        if is_multiple_of(speed) and (once_a_turn or not self.speed_error):
            # What strikes once a revolution, such as a cracked tooth, has a family at every whole
            # order, each about as deep as the first or shallower.
            if once_a_turn > 0.8 * impacts.depth:
                return impacts._replace(cause="shaft")
            if impacts.cause != "mains":
                impacts = impacts._replace(cause="shaft")
        # Where two orders nearly coincide, the modulation that goes with each tells them apart.
        matches = [
            (gap - self.modulation[signature.sidebands] / 20, name, signature)
            for name, orders in self.bearings.items()
            for signature in SIGNATURES
            for hertz in ([speed] if signature.name == "ball" else self.race_speeds)
            for number in signature.harmonics
            if (gap := abs(frequency / (number * getattr(orders, signature.order) * hertz) - 1))
            < hypot(orders.tolerance, self.speed_error, error / frequency)
        ]
        if not matches:
            return impacts
        _, name, signature = min(matches, key=lambda match: match[0])
        depth = impacts.depth * (LOCKED if impacts.cause in ("shaft", "mains") else 1)
        return impacts._replace(cause=signature.name, owner=name, depth=depth, signature=signature)

    def is_sideband(
        self, family: HarmonicFamily, impacts: Impacts, carrier: HarmonicFamily, deeper: Impacts
    ) -> bool:
        """Tell whether a family lies up to three spacings from a harmonic of a deeper one.

        Chance puts about one family in twelve there. So only a part's sidebands hide another part.
        """
        if not {impacts.cause, deeper.cause}.isdisjoint(("shaft", "slow")):
            return False
        if impacts.signature and not (deeper.signature and deeper.depth > impacts.depth):
            return False
        kind = deeper.signature.sidebands if deeper.signature else "shaft"
        for step, tolerance in self.spacings[kind]:
            for number in (1, 2, 3):
                offset = abs(family.frequency - number * carrier.frequency)
                side = round(offset / step)
                reach = 2 * hypot(family.error, number * carrier.error) + tolerance * offset
                if 1 <= side <= 3 and abs(offset - side * step) < reach:
                    return True
        return False

    def late_faults(self) -> Iterator[Impacts]:
        """Yield the families at a race's order in the plain spectrum.

        Once a defect has spread, the balls no longer strike it but rock the shaft. The envelope
        then goes quiet, and the order's first ten harmonics stand out in the spectrum itself.
        """
        tones, (frequency, error, _) = self.segment.tones, self.segment.tones.lines
        # A loose rotor has half orders, and hum and forcing orders have harmonics too.
        bases = np.array([self.speed / 2, *MAINS, *(x * self.speed for x in self.forcing.values())])
        gaps = np.abs(frequency - bases[:, None] * np.rint(frequency / bases[:, None]))
        kept = (tones.heights > LATE - 4) & (gaps.min(axis=0) > error)
        frequency, error, heights = frequency[kept], error[kept], tones.heights[kept]
        for (name, orders), race in product(self.bearings.items(), SIGNATURES[:2]):
            expected = getattr(orders, race.order) * np.array(self.race_speeds)
            count = int(min(10, tones.step * (tones.power.shape[1] - 2) / expected.max() / 1.1))
            if min(count, len(frequency)) < 5:
                continue
            # Each line is tried as each harmonic, and a trial is as high as its fifth highest.
            numbers = np.arange(1, count + 1)
            tried = np.divide.outer(frequency, numbers).reshape(-1, 1)
            misfit = np.abs(tried / expected - 1).min(axis=1)
            combs = tried[misfit < hypot(orders.tolerance, self.speed_error)] * numbers
            is_hit = np.abs(combs[..., None] - frequency) < 2 * error
            fifths = np.sort((is_hit * heights).max(axis=2))[:, -5]
            if height := float(fifths.max(initial=0)):
                comb = combs[fifths.argmax()]
                bins = np.rint(comb / tones.step).astype(int)
                row = np.log(tones.power[:, bins] / tones.floor[:, bins]).sum(axis=1).argmax()
                depth, channel = race.limit * 10 ** ((height - LATE) / 20), self.segment.live[row]
                yield Impacts(race.name, name, float(comb[0]), depth, channel, race, height)
