"""What an analyst would read off an envelope spectrum."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from skxfer.signal._bearing import FaultOrders
from skxfer.signal._lines import Spectra
from skxfer.signal._recording import Recording
from skxfer.signal._stretch import Stretch, Survey, stretches
from skxfer.signal._trains import PARTS

STANDS_OUT = 0.085  # depth; sound bearings stay below it
CLEAR_PEAK = 0.2  # depth of a single line
LIKELY = 0.02  # the least chance of a speed that is kept


@dataclass(frozen=True, eq=False)
class Evidence:
    """The envelope spectrum of a recording, read at one speed. ``str`` gives it in words.

    Attributes
    ----------
    rpm : float or None
        The measured speed, or else the stated one.
    is_measured : bool
        False if no line shows the speed.
    chance : float
        The probability that this is the shaft's speed.
    frequencies, ratio : ndarray of shape (n_bins,)
        The envelope spectrum: its power over its local floor in the clearest band, against Hz.
    peaks : tuple of float
        Orders of the deepest lines, three at most.
    fault_orders : FaultOrders or None
        The recording's.
    depths, measured_orders : dict
        The deepest train of impacts at the ``"outer"``, ``"inner"`` and ``"ball"`` order if those
        are known, at a whole order (``"shaft"``) and at any ``"other"``. A depth is the geometric
        mean of three harmonics' amplitudes in the log envelope. It is an effect size: a longer
        recording does not raise it. It is scaled up, twofold at most, where white noise dilutes it.
    roughness : float
        Log of the envelope's power below the shaft speed over that just above it. A damaged ball
        raises it, as it strikes in bursts.
    ball_sign : float
        What ties that to a ball: the log ratio of the power around the ball order to that on either
        side, plus a quarter of that of the highest line at one or two cage orders.
    """

    rpm: float | None
    is_measured: bool
    chance: float
    frequencies: NDArray = field(repr=False)
    ratio: NDArray = field(repr=False)
    peaks: tuple[float, ...]
    fault_orders: FaultOrders | None = field(repr=False)
    depths: dict[str, float]
    measured_orders: dict[str, float] = field(repr=False)
    roughness: float = field(repr=False)
    ball_sign: float = field(repr=False)

    @property
    def orders(self) -> NDArray:
        """The `frequencies` as multiples of the shaft speed."""
        return self.frequencies * 60 / (self.rpm or np.nan)

    @property
    def scores(self) -> dict[str, float]:
        """Each part's depth, scaled so that above 2 it stands out. Empty without fault orders."""
        parts = (*PARTS, "shaft") if self.fault_orders and self.rpm else ()
        return {part: 2 * self.depths[part] / STANDS_OUT for part in parts}

    @property
    def part(self) -> str | None:
        """The part whose orders stand out most, or None if none does."""
        best = max(self.scores, key=self.scores.__getitem__, default=None)
        return best if best and self.scores[best] >= 2 else None

    @property
    def is_quiet(self) -> bool:
        """Whether no order stands out, as a part's or as a peak."""
        return not (self.part or self.peaks)

    def __str__(self) -> str:
        if self.part == "shaft":
            return "shaft harmonics"
        if self.part:
            return f"{self.part} order, {self.measured_orders[self.part]:.2f}x"
        if self.peaks:
            return "peaks at " + ", ".join(f"{order:.2f}x" for order in sorted(self.peaks))
        return "no order stands out"


def envelope_evidence(recording: Recording) -> Evidence:
    """Find the orders that stand out in a recording's envelope spectrum.

    Parameters
    ----------
    recording : Recording
        Its speed is measured as in :func:`follow_speed`. Of a long recording, the stretch with the
        deepest impacts is read.

    Returns
    -------
    Evidence
        The spectrum, its peaks and the depth of each part of the bearing.

    Examples
    --------
    >>> from skxfer.datasets import simulate_domain
    >>> print(envelope_evidence(simulate_domain(["outer"])[0]))
    outer order, 3.59x
    """
    found = [read(Stretch(part).survey(), part)[0] for _, part in stretches(recording)]
    evidence = max(found, key=lambda evidence: max(evidence.depths.values()))
    if evidence.rpm is None:
        raise ValueError("No shaft speed was found in the signal. Give the rpm.")
    return evidence


def read(survey: Survey, recording: Recording) -> tuple[Evidence, ...]:
    """Read the envelope spectra at each likely speed, the likeliest first."""
    spectra, lines = survey.envelopes, survey.impacts
    orders = next(iter(recording.bearings.values()), None)
    trains = survey.trains
    ratio = np.max(spectra.power / spectra.floor, axis=0)
    frequencies = np.arange(len(ratio), dtype=np.float32) * np.float32(spectra.step)
    likely = survey.chances >= LIKELY
    chances = survey.chances[likely] / survey.chances[likely].sum()
    speeds = np.nan_to_num(survey.speeds[likely], nan=(recording.mean_rpm or 0) / 60)
    clear = lines.frequency[lines.size > CLEAR_PEAK][:3]
    readings = []
    measured = np.isfinite(survey.speeds[likely]).tolist()
    for speed, is_measured, chance in zip(speeds.tolist(), measured, chances.tolist(), strict=True):
        found = trains.by_part(speed, orders) if speed else {"other": (trains.deepest(), np.nan)}
        if speed and not 0.8 < 60 * speed / (recording.mean_rpm or np.inf) < 1.25:
            # With no word on the speed, a fault's impacts may have been taken for the shaft.
            found["shaft"] = 3 * found["shaft"][0], found["shaft"][1]
        ball_sign = _ball_sign(spectra, speed, orders) if orders else 0.0
        for race in PARTS[:2] if "ball" in found and ball_sign > 1 else ():
            # Where the ball's order is also a race's, its signs tell whose the impacts are.
            if abs(found[race][1] / found["ball"][1] - 1) < 0.005:
                found[race] = 0.0, found[race][1]
        readings.append(
            Evidence(
                rpm=60 * speed or None,
                is_measured=is_measured,
                chance=chance,
                frequencies=frequencies,
                ratio=ratio,
                peaks=tuple((clear / speed).tolist()) if speed else (),
                fault_orders=orders,
                depths={part: depth for part, (depth, _) in found.items()},
                measured_orders={part: order for part, (_, order) in found.items()},
                # Bursts go on. One knock, or a change of load, shows in one half only.
                roughness=min(_roughness(half, speed) for half in survey.halves),
                ball_sign=ball_sign,
            )
        )
    return tuple(readings)


def _roughness(spectra: Spectra, speed: float) -> float:
    below = spectra.between(0.03 * speed, 0.9 * speed)
    above = spectra.between(1.1 * speed, 3 * speed)
    if not (below.size and above.size):
        return 0.0
    # Less its standard error, as a few revolutions can show any slope. Bins are padded twofold.
    error = 3 / np.sqrt(below.size * spectra.n_averages)
    return float(np.log(_middle(below) / _middle(above)).mean() - error)


def _ball_sign(spectra: Spectra, speed: float, orders: FaultOrders) -> float:
    def around(order: float, low: float, high: float) -> NDArray:
        return spectra.between(low * order * speed, high * order * speed)

    hump = around(orders.ball, 0.94, 1.06)
    sides = np.hstack([around(orders.ball, 0.65, 0.88), around(orders.ball, 1.12, 1.35)])
    cage = np.hstack([around(orders.cage, 0.95, 1.07), around(orders.cage, 1.95, 2.07)])
    if not (hump.size and sides.size and cage.size):
        return 0.0
    lines = np.log(cage.max(axis=1) / _middle(around(1, 0.1, 0.9)))
    return float(np.mean(np.log(_middle(hump) / _middle(sides)) + lines / 4))


def _middle(power: NDArray) -> NDArray:
    return np.sort(power)[:, power.shape[1] // 2]
