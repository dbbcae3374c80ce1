"""The table of fault signatures: where each fault shows, and how strongly it must."""

from collections.abc import Mapping
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from skxfer.signal.recordings._bearing import FaultOrders

LINE_FREQUENCIES = 50, 60  # Hz
RACE_DEPTH = 0.085  # healthy bearings stay below it


class Signature(NamedTuple):
    """How one fault shows. ``SIGNATURES`` holds a row for each way in which one does.

    Attributes
    ----------
    name : str
        The label that a verdict gives it.
    order : str
        What sets its frequency: a field of :class:`FaultOrders`, ``"shaft"``, ``"mains"``, or
        ``"forcing"`` for each of a recording's ``forcing_orders``.
    harmonics : tuple of float
        The multiples of that frequency at which it shows.
    sidebands : str or None
        What spaces the sidebands around them. In the spectrum it is these that must grow.
    domain : {"envelope", "spectrum"}
        Impacts show as a harmonic family in the envelope, and forces as lines in the spectrum.
    limit : float
        In the envelope, the depth at which the fault is as likely as not. In the spectrum, the
        rise over the baseline in dB from which it is named.
    """

    name: str
    order: str
    harmonics: tuple[float, ...]
    sidebands: str | None
    domain: Literal["envelope", "spectrum"]
    limit: float

    @property
    def needs_baseline(self) -> bool:
        """Whether only its growth tells. Every healthy machine has lines in its spectrum."""
        return self.domain == "spectrum"


SIGNATURES = (
    Signature("outer", "outer", (1,), "shaft", "envelope", RACE_DEPTH),
    Signature("inner", "inner", (1,), "shaft", "envelope", RACE_DEPTH),
    Signature("ball", "ball", (1,), "cage", "envelope", 0.125),
    # A damaged ball seldom strikes regularly, but it passes the load once a turn of the cage.
    # Healthy bearings reach a depth of 0.17 there.
    Signature("ball", "cage", (1, 2), None, "envelope", 0.185),
    Signature("unbalance", "shaft", (1,), None, "spectrum", 6),
    Signature("misalignment", "shaft", (2,), None, "spectrum", 6),
    Signature("looseness", "shaft", (0.5, 1, 1.5, 2, 2.5, 3, 4, 5, 6), None, "spectrum", 6),
    Signature("cage", "cage", (1, 2), None, "spectrum", 12),
    Signature("electrical", "mains", (2,), None, "spectrum", 12),
    # Hum that a cable picks up has the odd harmonics of the mains too. It is no machine's fault.
    Signature("unknown", "mains", (1, 2, 3, 5), None, "spectrum", 6),
    Signature("modulation", "forcing", (1, 2), "shaft", "spectrum", 6),
)


class Kinematics(NamedTuple):
    """What sets a machine's frequencies: its shaft speed in Hz, bearings and forcing orders."""

    speed: float
    bearings: Mapping[str, FaultOrders]
    forcing_orders: Mapping[str, float]

    def frequencies(self, order: str) -> list[tuple[str, float, float]]:
        """Return the owner, frequency and relative tolerance of each thing with this `order`."""
        if order == "mains":
            return [(f"{hertz} Hz mains", hertz, 0.0) for hertz in LINE_FREQUENCIES]
        if order == "shaft":
            return [("", self.speed, 0.0)]
        if order == "forcing":
            return [(name, own * self.speed, 0.0) for name, own in self.forcing_orders.items()]
        return [
            (name, getattr(bearing, order) * self.speed, bearing.tolerance)
            for name, bearing in self.bearings.items()
        ]


def is_mains(frequency: ArrayLike, error: ArrayLike, in_cable: bool = False) -> NDArray[np.bool_]:
    """Tell which lines lie on one of the first six harmonics of the mains.

    Hum that is picked up `in_cable` has all the higher odd harmonics too.
    """
    mains = np.array(LINE_FREQUENCIES, float)[:, None]
    number = np.maximum(1, np.rint(frequency / mains))
    is_near = np.abs(frequency - number * mains) < np.multiply(2, error)
    return (is_near & ((number <= 6) | (in_cable and number % 2 == 1))).any(axis=0)
