"""One vibration recording, and the bearing that it listens to."""

import math
from collections.abc import Hashable
from dataclasses import KW_ONLY, dataclass, field, fields

import numpy as np
from numpy.typing import NDArray

from skxfer._validation import check_count, check_positive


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

    def __post_init__(self) -> None:
        for order in fields(self):
            check_positive(f"The {order.name} fault order", getattr(self, order.name))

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


@dataclass(frozen=True, eq=False)
class Recording:
    """One channel of vibration, with what is known about it.

    Parameters
    ----------
    signal : array-like of shape (n_samples,)
        The samples, in any unit. Floating-point arrays are kept without a copy.
    sampling_rate : float
        In Hz.
    rpm : float, default=None
        Shaft speed in revolutions a minute. A nominal speed a few percent off will do.
    label : str or int, default=None
        The machine's condition, if known.
    fault_orders : FaultOrders, default=None
        The bearing's fault orders, if known.
    name : str, default=None
        Shown in results and errors.

    Examples
    --------
    >>> Recording(np.sin(np.arange(6000)), 12_000, rpm=1800, label="normal").duration
    0.5
    """

    signal: NDArray[np.floating] = field(repr=False)
    sampling_rate: float
    _: KW_ONLY
    rpm: float | None = None
    label: Hashable | None = None
    fault_orders: FaultOrders | None = None
    name: str | None = None

    def __post_init__(self) -> None:
        try:
            object.__setattr__(self, "signal", _as_samples(self.signal))
            check_positive("sampling_rate", self.sampling_rate)
            if self.rpm is not None:
                check_positive("rpm", self.rpm)
            if self.label != self.label:
                raise ValueError("The label is NaN. Use None for a recording without a label.")
            if not isinstance(self.fault_orders, FaultOrders | None):
                raise ValueError(f"fault_orders must be a FaultOrders; got {self.fault_orders!r}.")
        except ValueError as error:
            raise ValueError(f"{self.name}: {error}" if self.name else str(error)) from None

    @property
    def duration(self) -> float:
        """Length in seconds."""
        return len(self.signal) / self.sampling_rate


def _as_samples(signal: NDArray) -> NDArray[np.floating]:
    samples = np.asarray(signal)
    if samples.dtype.kind not in "fiu":
        raise ValueError(f"The signal must hold real numbers; got dtype {samples.dtype}.")
    if samples.size == 0:
        raise ValueError("The signal is empty.")
    if samples.size != max(samples.shape, default=0):
        raise ValueError(f"The signal must be one channel; got shape {samples.shape}. Choose one.")
    samples = samples.reshape(-1)
    if samples.dtype not in (np.float32, np.float64):
        samples = samples.astype(np.float64)
    low, high = samples.min(), samples.max()
    if not (np.isfinite(low) and np.isfinite(high)):
        first = np.argmin(np.isfinite(samples))
        raise ValueError(f"The signal has NaN or infinite values, first at sample {first}.")
    if low == high:
        raise ValueError("The signal is constant. Check the channel and the sensor.")
    return samples
