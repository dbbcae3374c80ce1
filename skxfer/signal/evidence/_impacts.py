"""What makes each family of impacts: a bearing, the shaft, a forcing order or the mains."""

from collections.abc import Iterator
from math import hypot, inf
from typing import NamedTuple

import numpy as np

from skxfer.signal.evidence._segments import Segment
from skxfer.signal.spectra._families import MAINS, HarmonicFamily, is_mains, without_multiples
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
        For a late fault's family in the plain spectrum, the dB that half of its harmonics stand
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


def identify(segment: Segment) -> list[Impacts]:
    """Give each family its cause, and leave out the sidebands and harmonics of deeper ones."""
    families, speed = segment.envelopes.families, segment.speed
    n_bands, slowest = (
        len(segment.envelopes.power) // len(segment.live),
        SLOWEST_IMPACTS * (speed or 0),
    )
    slow = [family for family in families if family.frequency < slowest]
    kept = without_multiples([family for family in families if family.frequency >= slowest]) + slow
    hum = is_mains([f.frequency for f in kept], [f.error for f in kept]).tolist() if kept else []
    machine = _Machine(segment, speed, slow) if speed else None
    found: list[tuple[HarmonicFamily, Impacts]] = []
    for family, is_hum in zip(kept, hum, strict=True):
        cause = "slow" if family.frequency < slowest else "mains" if is_hum else "unknown"
        impacts = Impacts(
            cause, "", family.frequency, family.depth, segment.live[family.row // n_bands]
        )
        if machine:
            impacts = machine.named(impacts, family.error)
            if any(machine.is_sideband(family, impacts, *deeper) for deeper in found):
                continue
        found.append((family, impacts))
    every = [impacts for _, impacts in found]
    # One race's sidebands can pass for the other's harmonics, so the envelope speaks first.
    if machine and not any(x.signature and x.depth > x.limit for x in every):
        every += sorted(machine.late_faults(), key=lambda impacts: impacts.depth)[-1:]
    return sorted(every, key=lambda impacts: -impacts.depth)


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
        for step, tolerance in self.spacings[
            deeper.signature.sidebands if deeper.signature else "shaft"
        ]:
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
        tones = self.segment.tones
        heights = 30 * np.log10(1 + tones.lines.score * tones.spread)  # in dB; see `Lines`
        frequency, error, _ = (column[heights > LATE - 4] for column in tones.lines)
        # A loose rotor has half orders, and hum and forcing orders have harmonics too.
        bases = np.array([self.speed / 2, *MAINS, *(x * self.speed for x in self.forcing.values())])
        gaps = np.abs(frequency - bases[:, None] * np.rint(frequency / bases[:, None]))
        is_free = gaps.min(axis=0) > error
        if is_free.sum() < 3:
            return
        frequency, error, heights = (
            frequency[is_free],
            error[is_free],
            heights[heights > LATE - 4][is_free],
        )
        for name, orders in self.bearings.items():
            for signature in SIGNATURES[:2]:
                expected = getattr(orders, signature.order) * np.array(self.race_speeds)
                numbers = np.arange(
                    1, min(10, tones.step * tones.power.shape[1] // expected[0]) + 1
                )
                tried = np.divide.outer(frequency, numbers).ravel()
                misfit = np.abs(np.divide.outer(tried, expected) - 1).min(axis=1)
                tried = tried[misfit < hypot(orders.tolerance, self.speed_error)]
                if len(tried) and len(numbers) > 4:
                    is_hit = np.abs(np.outer(tried, numbers)[..., None] - frequency) < 2 * error
                    medians = np.sort((is_hit * heights).max(axis=2))[:, len(numbers) // 2]
                    if height := float(medians.max()):
                        best = float(tried[medians.argmax()])
                        bins = np.rint(best * numbers[:-1] / tones.step).astype(int)
                        row = (
                            np.log(tones.power[:, bins] / tones.floor[:, bins]).sum(axis=1).argmax()
                        )
                        depth = signature.limit * 10 ** ((height - LATE) / 20)
                        yield Impacts(
                            signature.name,
                            name,
                            best,
                            depth,
                            self.segment.live[row],
                            signature,
                            height,
                        )
