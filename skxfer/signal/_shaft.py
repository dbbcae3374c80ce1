"""Which shaft speed explains the lines of a spectrum and of its envelope.

Each harmonic of the shaft, and each order of a stated bearing, shows as a line with some
probability. A speed's evidence is the log likelihood ratio of that model to lines that fall by
chance, so a missing harmonic counts against it.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from skxfer.signal._bearing import FaultOrders
from skxfer.signal._families import HarmonicFamily, Lines
from skxfer.signal._signatures import LINE_FREQUENCIES, RACE_DEPTH, is_mains

SLOWEST, FASTEST = 25 / 60, 24_000 / 60  # Hz
SLIP, REACH = 0.03, 0.2  # by which a stated speed may be out and still be right, and be moved
# Any line may be something else's. So its likelihood ratio is capped, and it takes two lines or
# more to reach the log evidence that is CLEAR.
ONE_LINE, CLEAR = 30.0, 4.0
_HARMONICS = np.arange(1, 9)
_SHOWS = 0.8 / _HARMONICS**0.6  # the probability that each harmonic shows


class ShaftSpeed(NamedTuple):
    """A speed in Hz, its log evidence, and its probability among the speeds that were tried.

    It `is_exact` if the shaft's own lines give it. A bearing's give it only to within their slip.
    """

    frequency: float
    evidence: float
    is_exact: bool
    probability: float = 1.0


class _Evidence(NamedTuple):
    """The log likelihood ratios of some speeds.

    `shaft` is from its harmonics among the tones, and `any_harmonics` the same if they need not
    include odd ones. `envelope` is from its harmonics there, and `bearing` from a bearing's orders.
    """

    shaft: NDArray
    any_harmonics: NDArray
    envelope: NDArray
    bearing: NDArray


class SpeedModel:
    """Scores shaft speeds against the `tones` of a spectrum and the lines of its envelope.

    `dominant` is the tone that stands out most in velocity, which is usually the shaft's.
    """

    def __init__(
        self, tones: Lines, impacts: Lines, bearings: Iterable[FaultOrders], stated: float
    ) -> None:
        self.frequency, self.error, score = map(np.concatenate, zip(tones, impacts, strict=True))
        # Only tones are the shaft's own lines. Anything that strikes has harmonics in the envelope.
        self.n_tones = len(tones.score)
        is_tone = np.arange(len(score)) < self.n_tones
        is_real = expit(2 * (score - 5))  # noise reaches 4 somewhere in a long spectrum
        # Hum is no shaft, unless the stated speed or a modulation is at the line frequency.
        signs = np.append(self.frequency[~is_tone & (is_real > 0.5)], stated)
        if np.abs(signs[:, None] / LINE_FREQUENCIES - 1).min() > 0.005:
            is_real *= np.where(is_mains(self.frequency, self.error), 0.02, 1)
        background = np.concatenate([_density(tones.frequency), _density(impacts.frequency)])
        self.weight, self.prominence = is_real / background, is_real * score
        velocity = (is_tone & (is_real > 0.9)) * score / self.frequency
        self.dominant = float(self.frequency[velocity.argmax()]) if velocity.any() else np.nan

        orders = [(b.outer, b.inner, b.cage, 2 * b.cage, b.tolerance / 2) for b in bearings]
        table = np.reshape(orders, (-1, 5))
        self.parts, self.slip = table[:, :4], table[:, 4:]
        sharpest = self.frequency[np.argsort(-self.weight / self.frequency)[:24], None]
        divisors = np.concatenate([_HARMONICS[:6], self.parts[:, :3].ravel()])
        self.candidates = (sharpest / divisors).ravel()

    def near(self, lowest: float, highest: float, reach: float = REACH) -> ShaftSpeed | None:
        """Refine a speed that is stated to lie in a range, or return None if no line shows it."""

        def gap(speeds: NDArray) -> NDArray:
            return np.abs(speeds / np.minimum(np.maximum(speeds, lowest), highest) - 1)

        speeds = self.candidates[gap(self.candidates) <= reach]
        if not len(speeds):
            return None
        found, gaps, is_dominant = self._evidence(speeds), gap(speeds), self._is_dominant(speeds)
        evidence, is_close = found.shaft + found.bearing, gaps < SLIP
        close, best = is_close * (evidence + is_dominant), int(evidence.argmax())
        # What holds the stated speed in place. A bearing's lines yield only to the shaft's own.
        held = np.max(is_close * found.any_harmonics)
        if not (found.shaft[best] > CLEAR and is_dominant[best]):
            held = max(held, close.max())
        is_confirmed = gap(np.array(self.dominant)) < SLIP and held > CLEAR
        # Beyond slip, a speed must be clear in itself, and clearly better than the stated one.
        if is_close[best] or is_confirmed or evidence[best] < max(CLEAR, 1.5 * held):
            # Within slip no other family can mislead, and the envelope's lines help too.
            close += is_close * found.envelope - 2 * (gaps / SLIP) ** 2
            best = int(close.argmax())
            if close[best] < 1:
                return None
        return self._speed(speeds, found, best)

    def anywhere(self, slowest: float, families: list[HarmonicFamily]) -> ShaftSpeed | None:
        """Find a speed of which nothing is known, or return None if no line shows one."""
        # Deep impacts are likelier a stated race's than anything else's.
        deep = np.array([own.frequency for own in families[:6] if own.depth > RACE_DEPTH])
        of_races = (deep[:, None, None] / self.parts[:, :2]).ravel()
        speeds = np.concatenate([self.candidates, of_races])
        speeds = speeds[(speeds > max(slowest, SLOWEST)) & (speeds < FASTEST)]
        if not len(speeds):
            return None
        found = self._evidence(speeds)
        # Every multiple of the speed, and every family of impacts, has harmonics too. So beyond
        # those that make a speed clear they count for little, and the other signs decide.
        scores = np.minimum(found.shaft, CLEAR + (found.shaft - CLEAR) / 3) + found.bearing
        scores += CLEAR * self._is_dominant(speeds)
        scores += 2 * CLEAR * np.any(np.abs(speeds[:, None] / of_races - 1) < 0.01, axis=1)
        scores += np.log(np.exp(-(np.log(speeds / 24) ** 2)) + 0.03)  # most are 500 to 4,000 rpm
        best = int(scores.argmax())
        if scores[best] < CLEAR / 2:
            return None
        rival = scores[np.abs(speeds / speeds[best] - 1) > SLIP].max(initial=0)
        speed = self._speed(speeds, found, best)
        # Without the shaft's own lines, any family could be taken for any of a bearing's orders.
        most = 1.0 if speed.is_exact else 0.4
        return speed._replace(probability=min(most, float(expit(scores[best] - rival))))

    def _is_dominant(self, speeds: NDArray) -> NDArray[np.bool_]:
        return np.abs(self.dominant / speeds - 1) < 0.01

    def _evidence(self, speeds: NDArray) -> _Evidence:
        ratios = self._ratios(speeds[:, None] * _HARMONICS, 1.5 * self.error)
        sides = ratios[..., : self.n_tones], ratios[..., self.n_tones :]
        terms = np.log(1 - _SHOWS + _SHOWS * [own.max(axis=-1, initial=0) for own in sides])
        # Lines at every second or third harmonic alone are a family of their own, and say nothing
        # of this speed. So they count no more than the others. And some shafts show no line.
        rest = np.minimum(*(terms @ (_HARMONICS % k > 0) for k in (2, 3)))
        shaft, envelope = np.maximum(np.minimum(terms.sum(axis=2), 2 * rest), 0)

        error = np.hypot(self.error, self.slip[:, :, None] * self.frequency)
        parts = np.log1p(self._ratios(speeds[:, None, None] * self.parts, error).max(axis=-1) / 2)
        # The cage's two lines are one family, and count once.
        bearings = parts[..., :2].sum(axis=2) + parts[..., 2:].max(axis=2)
        return _Evidence(shaft, terms[0].sum(axis=1), envelope, bearings.max(axis=1, initial=0))

    def _ratios(self, expected: NDArray, error: NDArray) -> NDArray:
        """Return the likelihood ratio that each line gives each expected frequency."""
        gaps = ((self.frequency - expected[..., None]) / error).astype(np.float32)
        heights = np.minimum(self.weight / (np.sqrt(2 * np.pi) * error), ONE_LINE)
        return np.exp(-0.5 * np.minimum(gaps * gaps, 50)) * heights.astype(np.float32)

    def _speed(self, speeds: NDArray, found: _Evidence, best: int) -> ShaftSpeed:
        """Refine the best speed by the lines at 1x and 2x. Other families crowd the higher ones."""
        speed = speeds[best]
        number = np.rint(self.frequency / speed).clip(1, 2)
        shown, error = self.frequency / number, self.error / number
        prominence = (np.abs(shown - speed) < 3 * error + 0.005 * speed) * self.prominence
        if prominence.sum() > 5:
            speed = np.average(shown, weights=prominence / error)
        evidence = found.shaft[best] + found.bearing[best]
        return ShaftSpeed(float(speed), evidence, found.shaft[best] > CLEAR / 2)


def _density(frequency: NDArray) -> NDArray:
    """Return how many lines a Hz are at least as large as each, within an octave of it."""
    is_near = (frequency < 2 * frequency[:, None]) & (2 * frequency > frequency[:, None])
    return np.cumsum(is_near, axis=0).diagonal() / (1.5 * frequency)
