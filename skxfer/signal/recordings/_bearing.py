"""A rolling bearing's fault frequencies."""

import math
from dataclasses import dataclass, field, replace

from skxfer._utils.validation import check_count, check_positive


@dataclass(frozen=True, kw_only=True)
class FaultOrders:
    """A bearing's fault frequencies as multiples of the shaft speed.

    Parameters
    ----------
    outer, inner : float
        Impacts a revolution from a defect on the outer or the inner race.
    ball : float
        Impacts a revolution from a defect on a rolling element: twice its spin frequency.
    cage : float
        Turns of the cage a revolution.
    approximate : bool, default=False
        Whether the orders are a guess from the number of balls, so that a fault is looked for
        further from them.

    Examples
    --------
    >>> orders = FaultOrders.from_geometry(n_balls=9, ball_diameter=7.94, pitch_diameter=39.04)
    >>> round(orders.outer, 3), round(orders.inner, 3)
    (3.585, 5.415)
    """

    outer: float
    inner: float
    ball: float
    cage: float
    approximate: bool = field(default=False, repr=False)

    def __post_init__(self) -> None:
        for part in ("outer", "inner", "ball", "cage"):
            check_positive(f"The {part} fault order", getattr(self, part))
        if self.cage >= 1 or self.outer > self.inner:
            raise ValueError(
                f"{self} fit no bearing. Give multiples of the shaft speed, not Hz, and check that "
                "none are swapped: outer is below inner, and cage below 1."
            )

    @property
    def tolerance(self) -> float:
        """How far a fault may lie from its order, as a share: slip and load move the cage."""
        return 0.07 if self.approximate else 0.02

    @classmethod
    def from_ball_count(cls, n_balls: int) -> "FaultOrders":
        """Guess the orders from the number of rolling elements alone.

        Balls fill about 0.6 of the pitch circle in most bearings, which fixes their size. The
        races' orders are then within some 5%.

        Parameters
        ----------
        n_balls : int
            Rolling elements in one row.

        Returns
        -------
        FaultOrders
            The four orders, marked as approximate.
        """
        check_count("n_balls", n_balls, least=3)
        return replace(cls.from_geometry(n_balls, 0.6 * math.pi, n_balls), approximate=True)

    @classmethod
    def from_geometry(
        cls, n_balls: int, ball_diameter: float, pitch_diameter: float, contact_angle: float = 0.0
    ) -> "FaultOrders":
        """Compute the orders of a bearing whose inner race turns with the shaft.

        Parameters
        ----------
        n_balls : int
            Rolling elements in one row.
        ball_diameter, pitch_diameter : float
            In the same unit.
        contact_angle : float, default=0.0
            In degrees.

        Returns
        -------
        FaultOrders
            The four orders.
        """
        check_count("n_balls", n_balls, least=3)
        check_positive("ball_diameter", ball_diameter)
        check_positive("pitch_diameter", pitch_diameter)
        if ball_diameter >= pitch_diameter:
            raise ValueError("ball_diameter must be below pitch_diameter; are they swapped?")
        if not 0 <= contact_angle <= 90:
            raise ValueError(f"contact_angle must be from 0 to 90 degrees; got {contact_angle!r}.")
        ratio = ball_diameter / pitch_diameter * math.cos(math.radians(contact_angle))
        return cls(
            outer=n_balls * (1 - ratio) / 2,
            inner=n_balls * (1 + ratio) / 2,
            ball=pitch_diameter / ball_diameter * (1 - ratio**2),
            cage=(1 - ratio) / 2,
        )


# As published by the Case Western Reserve University Bearing Data Center for SKF bearings.
BEARINGS = {
    "6203": FaultOrders(outer=3.0530, inner=4.9469, ball=3.9874, cage=0.3817),
    "6205": FaultOrders(outer=3.5848, inner=5.4152, ball=4.7135, cage=0.3983),
}
