"""Which shaft speed explains the lines of a spectrum and of its envelope.

Each harmonic of the shaft, and each order of a stated bearing, shows as a line with some
probability. A speed's evidence is the log likelihood ratio of that model to lines that fall by
chance, so a missing harmonic counts against it.

Any family of impacts lies on a race's order at some speed. So it takes other lines to choose that
speed, or any family would prove a fault.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from skxfer.signal.recordings._bearing import FaultOrders
from skxfer.signal.spectra._families import MAINS, Lines, LineSpectra, is_mains

SLOWEST, FASTEST = 25 / 60, 24_000 / 60  # Hz
RACE_DEPTH = 0.085  # of the impacts at a race's order; healthy bearings stay below it
SLIP = 0.03  # by which a stated speed may be out and still be right
CLEAR = 4.5  # log evidence that takes two lines or more, as one line gives 3.2 at most
_HARMONICS = np.arange(1, 9)
_SHOWS = 0.8 / _HARMONICS**0.6  # the probability that each harmonic shows
_ARE_PRIME_TO = np.transpose([_HARMONICS % 2 > 0, _HARMONICS % 3 > 0])


class ShaftSpeed(NamedTuple):
    """A speed in Hz, its log evidence, and the probability that it is right.

    It `is_exact` if the shaft's own lines give it. A bearing's give it only to within their slip.
    """

    frequency: float
    evidence: float
    is_exact: bool
    probability: float = 1.0


class SpeedModel:
    """Scores speeds around `speed` against the lines of a spectrum and of its envelope."""

    def __init__(
        self,
        spectrum: LineSpectra,
        envelopes: LineSpectra,
        speed: float,
        bearings: Iterable[FaultOrders],
        stated: float | None,
    ) -> None:
        tones, envelope = spectrum.lines.below(18 * speed), envelopes.lines.below(18 * speed)
        self.frequency, self.error, self.score = np.concatenate([tones, envelope], axis=1)
        self.tones = slice(len(tones.score))
        self.envelope = slice(len(tones.score), None)
        # Hum is no shaft, unless the stated speed or a modulation is at the mains frequency.
        signs = np.append(envelope.frequency[envelope.score > 5], stated or 0)
        is_synchronous = np.abs(signs[:, None] / MAINS - 1).min() < 0.005
        self.is_hum = is_mains(self.frequency, self.error) & ~is_synchronous
        is_real = expit(2 * (self.score - 5))  # noise reaches 4 somewhere in a long spectrum
        self.weight = is_real / np.concatenate([_density(tones), _density(envelope)])
        self.is_real = is_real * ~self.is_hum
        # One row a bearing: its two races, the cage's two lines, and the slip of them all
        table = [(b.outer, b.inner, b.cage, 2 * b.cage, b.tolerance / 2) for b in bearings]
        rows = np.reshape(table, (-1, 5))
        self.orders, self.slip = rows[:, :4], rows[:, 4:]
        rarest = self.frequency[np.argsort(-self.weight * ~self.is_hum / self.frequency)[:24], None]
        self.candidates = (rarest / np.append(_HARMONICS[:6], self.orders[:, :3])).ravel()
        # The speeds at which deep impacts would be those of a race
        deep = [family.frequency for family in envelopes.families[:6] if family.depth > RACE_DEPTH]
        self.race_speeds = np.divide.outer(deep, self.orders[:, :2])
        # The tone that stands out most in velocity is usually the shaft's.
        velocity = ((self.is_real > 0.9) * self.score / self.frequency)[self.tones]
        self.dominant = float(self.frequency[velocity.argmax()]) if velocity.any() else np.nan

    def near(self, lowest: float, highest: float, reach: float = 0.2) -> ShaftSpeed | None:
        """Refine a speed that is stated to lie in a range, or return None if no line shows it."""
        # A race that strikes at the stated speed bears that speed out.
        low, high = lowest * (1 - 2 * self.slip), highest * (1 + 2 * self.slip)
        if np.any((low < self.race_speeds) & (self.race_speeds < high)):
            reach = SLIP
        gaps = np.maximum(1 - self.candidates / lowest, self.candidates / highest - 1).clip(0)
        speeds, gaps = self.candidates[gaps <= reach], gaps[gaps <= reach]
        if not len(speeds):
            return None
        shaft, others, race = self._evidence(speeds)
        evidence, is_close = shaft + others + race, gaps < SLIP
        if lowest * (1 - reach) < self.dominant < highest * (1 + reach):
            # That tone may be the shaft's, so any other speed must have it at some order.
            orders = self.dominant / speeds[:, None] / np.append(self.orders, 1)
            evidence *= is_close | (np.abs(orders - 1).min(axis=1) < SLIP)
        # Beyond slip, a speed must be clear in itself, and clearly better than the stated one.
        best = evidence.argmax()
        if evidence[best] < max(CLEAR, 1.5 * np.max(is_close * evidence)):
            scores = is_close * (evidence - 2 * (gaps / SLIP) ** 2)
            best = scores.argmax()
            if scores[best] < 1:
                return None
        return ShaftSpeed(self._refined(speeds[best]), evidence[best], shaft[best] > 2)

    def dominant_near(self, speed: float, slowest: float) -> float | None:
        """Return a speed near this one, if it is clear and has the dominant tone."""
        if not (abs(self.dominant / speed - 1) < SLIP and self.dominant > slowest):
            return None
        found = self.near(self.dominant, self.dominant, SLIP)
        return found.frequency if found and found.is_exact and found.evidence > CLEAR else None

    def anywhere(self, slowest: float) -> ShaftSpeed | None:
        """Find a speed of which nothing is known, or return None if no line shows one."""
        slowest = max(slowest, SLOWEST)
        speeds = self.candidates[(self.candidates > slowest) & (self.candidates < FASTEST)]
        if not len(speeds):
            return None
        shaft, others, race = self._evidence(speeds)
        support = shaft + others
        # Every multiple of the speed, and every family of impacts, has harmonics too. So beyond
        # those that make a speed clear they count half, and the other signs decide.
        scores = np.minimum(support, (support + CLEAR) / 2) + race
        scores += 3 * (np.abs(self.dominant / speeds - 1) < 0.01)
        # Deep impacts are likelier a stated race's than anything else's.
        scores += 6 * np.any(np.abs(speeds[:, None] / self.race_speeds.ravel() - 1) < 0.01, axis=1)
        scores += np.log(np.exp(-(np.log(speeds / 24) ** 2)) + 0.03)  # most are 500 to 4,000 rpm
        best = scores.argmax()
        if scores[best] < 2:
            return None
        # It is as sure as its lead over the next speed, and as the lines other than a race's.
        lead = scores[best] - scores[np.abs(speeds / speeds[best] - 1) > SLIP].max(initial=0)
        probability = float(expit(min(lead, 2 * (support[best] - 2))))
        evidence = support[best] + race[best]
        return ShaftSpeed(self._refined(speeds[best]), evidence, shaft[best] > 2, probability)

    def _evidence(self, speeds: NDArray) -> tuple[NDArray, NDArray, NDArray]:
        """Return each speed's log evidence from the shaft's tones, other lines, and a race."""
        ratios = self._ratios(speeds[:, None] * _HARMONICS, 1.5 * self.error)
        best = [ratios[..., kind].max(axis=-1, initial=0) for kind in (self.tones, self.envelope)]
        terms = np.log(1 - _SHOWS + _SHOWS * best)
        # Lines at every second or third harmonic alone are a separate family, and say nothing
        # of this speed. Nor do lines that may be hum. So they count no more than the others. And
        # some shafts show no line.
        is_clear_of_hum = ratios[..., self.is_hum].max(axis=-1, initial=0) < 1
        rest = np.minimum(
            (terms @ _ARE_PRIME_TO).min(axis=2), (terms * is_clear_of_hum).sum(axis=2)
        )
        shaft, modulation = np.maximum(np.minimum(terms.sum(axis=2), 2 * rest), 0)

        error = np.hypot(self.error, self.slip[:, :, None] * self.frequency)
        ratios = self._ratios(speeds[:, None, None] * self.orders, error) * ~self.is_hum
        race = np.log1p(ratios[:, :, :2].max(axis=(1, 2, 3), initial=0) / 2)
        cage = np.log1p(ratios[:, :, 2:, self.tones].max(axis=(1, 2, 3), initial=0) / 2)
        # Anything that strikes has harmonics in the envelope, so there they count half.
        return shaft, modulation / 2 + cage, race

    def _ratios(self, expected: NDArray, error: NDArray) -> NDArray:
        """Return the likelihood ratio that each line gives each expected frequency.

        It is 30 at most, as any line may be something else's.
        """
        squares = np.square((self.frequency - expected[..., None]) / error, dtype=np.float32)
        heights = np.minimum(self.weight / (np.sqrt(2 * np.pi) * error), 30, dtype=np.float32)
        return np.exp(-0.5 * np.minimum(squares, 50)) * heights

    def _refined(self, speed: float) -> float:
        """Refine a speed by the lines at 1x and 2x. Other families crowd the higher ones."""
        number = 1 + (self.frequency > 1.5 * speed)
        shown, error = self.frequency / number, self.error / number
        scores = (np.abs(shown - speed) < 3 * error + 0.005 * speed) * self.is_real * self.score
        return float(
            shown @ (scores / error) / np.sum(scores / error) if scores.sum() > 5 else speed
        )


def _density(lines: Lines) -> NDArray:
    """Return how many lines a Hz are at least as large as each, within an octave of it."""
    frequency, rank = lines.frequency, np.arange(len(lines.frequency))
    is_near = (frequency < 2 * frequency[:, None]) & (2 * frequency > frequency[:, None])
    return np.sum(is_near & (rank <= rank[:, None]), axis=1) / (1.5 * frequency)
