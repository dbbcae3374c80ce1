"""What an analyst would read off an envelope spectrum."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import chain, groupby

import numpy as np
from numpy.typing import NDArray

from skxfer.signal.evidence._impacts import Impacts, identify
from skxfer.signal.evidence._segments import Segment, analyse
from skxfer.signal.recordings._bearing import FaultOrders
from skxfer.signal.recordings._recording import Recording
from skxfer.signal.spectra._families import LineSpectra
from skxfer.signal.spectra._power import quantile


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
    recording, speed, shaft, spectra = (
        segment.recording,
        segment.speed,
        segment.shaft,
        segment.envelopes,
    )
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
        impacts=identify(segment),
        bursts=_bursts(*segment.halves, speed) if speed else 0.0,
        ball_hump=max((_hump(spectra, ball) for ball in balls), default=0.0),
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


def _hump(spectra: LineSpectra, ball: float) -> float:
    hump, below, above = (
        _between(spectra.power, spectra.step / ball, *limits)
        for limits in ((0.94, 1.06), (0.65, 0.88), (1.12, 1.35))
    )
    if not (hump.size and below.size):
        return 0.0
    return float(np.log(_median(hump) / _median(np.hstack([below, above]))).mean())


def _between(power: NDArray, step: float, low: float, high: float) -> NDArray:
    return power[..., round(low / step) : round(high / step)]


def _median(power: NDArray) -> NDArray:
    return quantile(power, 0.5) + np.float32(1e-20)
