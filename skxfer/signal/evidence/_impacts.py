"""What makes each family of impacts: a bearing, the shaft, a forcing order or the mains."""

from math import hypot, inf
from typing import NamedTuple

from skxfer.signal.evidence._signatures import (
    RACE_DEPTH,
    SIGNATURES,
    Kinematics,
    Signature,
    is_mains,
)
from skxfer.signal.spectra._families import HarmonicFamily, without_multiples

SLOWEST_IMPACTS = 1.5  # orders; no race strikes so seldom, but belts and slower shafts do
LOCKED = 0.4  # of its depth counts for a part, if the shaft or the mains could have made it
# The depth at which impacts of no part are as likely to be a fault as not. Healthy gears, belts and
# pistons strike in step with a shaft, and a healthy motor or pump at its mains or forcing orders.
LIMITS = {"unknown": 0.16, "shaft": 0.7, "slow": 0.7, "forcing": inf, "mains": inf}
RINGING = 250.0  # Hz; faster impacts overlap as they ring down, which makes them shallower
STEEPNESS = 10  # the odds of a fault grow with this power of the depth


class Impacts(NamedTuple):
    """A harmonic family of the envelope, and what makes it.

    Attributes
    ----------
    cause : str
        The ``name`` of a `signature`; ``"shaft"``, ``"forcing"`` or ``"mains"``; ``"slow"`` below
        1.5 orders; or ``"unknown"``.
    owner : str
        The name of the bearing or of the forcing order, if it has one.
    frequency, depth : float
        As in :class:`HarmonicFamily`.
    channel : int
        The position of the channel that shows it deepest.
    signature : Signature or None
        The row of ``SIGNATURES`` that it matches.
    """

    cause: str
    owner: str
    frequency: float
    depth: float
    channel: int
    signature: Signature | None = None

    @property
    def limit(self) -> float:
        """The depth at which such impacts are as likely to be a fault as not."""
        if self.cause != "unknown":
            return self.signature.limit if self.signature else LIMITS[self.cause]
        return max(RACE_DEPTH, LIMITS["unknown"] / hypot(1, self.frequency / RINGING))

    def probability(self, limit: float | None = None) -> float:
        """Return the probability that they are a fault, at their own `limit` or another."""
        odds = (self.depth / (limit or self.limit)) ** STEEPNESS
        return odds / (1 + odds)


def identify(
    families: list[HarmonicFamily], channels: list[int], machine: Kinematics | None, is_exact: bool
) -> list[Impacts]:
    """Ask of each family what it is, and leave out the sidebands and harmonics of deeper ones.

    `channels` gives that of each `row`. The speed `is_exact` if the shaft's own lines gave it.
    """
    slowest = SLOWEST_IMPACTS * machine.speed if machine else 0.0
    fast = without_multiples([family for family in families if family.frequency >= slowest])
    slow = [family for family in families if family.frequency < slowest]
    kept = fast + slow
    hum = is_mains([own.frequency for own in kept], [own.error for own in kept]).tolist()
    found: list[tuple[HarmonicFamily, Impacts]] = []
    for family, is_hum in zip(kept, hum, strict=True):
        cause = "slow" if family.frequency < slowest else "mains" if is_hum else "unknown"
        own = Impacts(cause, "", family.frequency, family.depth, channels[family.row])
        if machine:
            own = _named(own, family.error, machine, is_exact, slow)
            if any(_is_sideband(family, own, *deeper, machine) for deeper in found):
                continue
        found.append((family, own))
    return sorted((own for _, own in found), key=lambda own: -own.depth)


def _named(
    own: Impacts, error: float, machine: Kinematics, is_exact: bool, slow: list[HarmonicFamily]
) -> Impacts:
    """Give impacts the cause at whose order they lie: a forcing order, a part, or the shaft."""

    def modulation(order: str | None) -> float:
        """Return the depth of the `slow` family at the frequency of the shaft or of a cage."""
        steps = machine.frequencies(order) if order else []
        near = (a for a in slow for _, step, _ in steps if abs(a.frequency / step - 1) < 0.03)
        return max((family.depth for family in near), default=0.0)

    def is_multiple_of(frequency: float) -> bool:
        number = max(1, round(own.frequency / frequency))
        return abs(own.frequency - number * frequency) < hypot(2 * error, 0.004 * own.frequency)

    speed_error = 0.0 if is_exact else 0.015  # without its own lines, the shaft may be so far out
    for name, frequency, _ in machine.frequencies("forcing"):
        # Higher multiples of a slow order, such as a belt's, would cover a race's by chance.
        is_harmonic = is_multiple_of(frequency) and own.frequency < 3.5 * frequency
        if is_harmonic or abs(own.frequency / frequency - 1) < speed_error:
            return own._replace(cause="forcing", owner=name)
    # At a speed that is not exact a whole order may be chance, unless the shaft modulates too.
    if own.cause != "mains" and is_multiple_of(machine.speed) and (is_exact or modulation("shaft")):
        own = own._replace(cause="shaft")
    # Where two orders nearly coincide, the modulation that goes with each tells them apart.
    matches = [
        (gap - modulation(signature.sidebands) / 20, name, signature)
        for signature in SIGNATURES
        if signature.domain == "envelope"
        for name, frequency, tolerance in machine.frequencies(signature.order)
        for number in signature.harmonics
        if (gap := abs(own.frequency / (number * frequency) - 1))
        < hypot(tolerance, speed_error, error / own.frequency)
    ]
    if not matches:
        return own
    _, name, signature = min(matches, key=lambda match: match[0])
    depth = own.depth * (LOCKED if own.cause in ("shaft", "mains") else 1)
    return own._replace(cause=signature.name, owner=name, depth=depth, signature=signature)


def _is_sideband(
    family: HarmonicFamily,
    own: Impacts,
    carrier: HarmonicFamily,
    deeper: Impacts,
    machine: Kinematics,
) -> bool:
    """Tell whether a family lies up to three spacings from a harmonic of a deeper one.

    Chance puts about one family in twelve there. So only a part's sidebands hide another part.
    """
    spacing = deeper.signature.sidebands if deeper.signature else "shaft"
    if spacing is None or not {own.cause, deeper.cause}.isdisjoint(("shaft", "slow")):
        return False
    if own.signature and not (deeper.signature and deeper.depth > own.depth):
        return False
    for _, step, tolerance in machine.frequencies(spacing):
        for number in (1, 2, 3):
            offset = abs(family.frequency - number * carrier.frequency)
            side = round(offset / step)
            reach = 2 * hypot(family.error, number * carrier.error) + tolerance * offset
            if 1 <= side <= 3 and abs(offset - side * step) < reach:
                return True
    return False
