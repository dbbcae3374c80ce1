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
from skxfer.signal._families import Lines
from skxfer.signal._signatures import LINE_FREQUENCIES, is_mains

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


class SpeedModel:
    """Scores shaft speeds against the `tones` of a spectrum and the lines of its envelope.

    `dominant` is the tone that stands out most in velocity, which is usually the shaft's.
    """

    def __init__(
        self, tones: Lines, impacts: Lines, bearings: Iterable[FaultOrders], stated: float
    ) -> None:
        self.frequency, self.error, score = map(np.concatenate, zip(tones, impacts, strict=True))
        # Only tones are the shaft's own lines. Anything that strikes has harmonics in the envelope.
        self.is_tone = np.arange(len(score)) < len(tones.score)
        is_real = expit(2 * (score - 5))  # noise reaches 4 somewhere in a long spectrum
        # Hum is no shaft, unless the stated speed or a modulation is at the line frequency.
        signs = np.append(self.frequency[~self.is_tone & (is_real > 0.5)], stated)
        if np.abs(signs[:, None] / LINE_FREQUENCIES - 1).min() > 0.005:
            is_real *= np.where(is_mains(self.frequency, self.error), 0.02, 1)
        background = np.concatenate([_density(tones.frequency), _density(impacts.frequency)])
        self.weight, self.prominence = is_real / background, is_real * score
        velocity = (self.is_tone & (is_real > 0.9)) * score / self.frequency
        self.dominant = float(self.frequency[velocity.argmax()]) if velocity.any() else np.nan

        orders = [(b.outer, b.inner, b.cage, 2 * b.cage, b.tolerance / 2) for b in bearings]
        self.parts, self.slip = np.hsplit(np.reshape(orders, (-1, 5)), [4])
        sharpest = self.frequency[np.argsort(-self.weight / self.frequency)[:24], None]
        self.candidates = (
            sharpest / np.concatenate([_HARMONICS[:6], self.parts[:, :3].ravel()])
        ).ravel()

    def near(self, lowest: float, highest: float, reach: float = REACH) -> ShaftSpeed | None:
        """Refine a speed that is stated to lie in a range, or return None if no line shows it."""

        def gap(speeds: NDArray) -> NDArray:
            return np.abs(speeds / np.clip(speeds, lowest, highest) - 1)

        speeds = self.candidates[gap(self.candidates) <= reach]
        if not len(speeds):
            return None
        shaft, bearing = self._evidence(speeds)
        evidence, gaps = shaft + bearing, gap(speeds)
        close = np.where(gaps < SLIP, evidence + self._is_dominant(speeds), 0)
        # Beyond slip, a speed must be clear in itself and clearly better than the stated one, for
        # which even harmonics alone speak too.
        best = int(evidence.argmax())
        held = np.where(gaps < SLIP, self._terms(speeds, self.is_tone).sum(axis=1), 0).max()
        if not (shaft[best] > CLEAR and self._is_dominant(speeds)[best]):
            held = max(held, close.max())  # a bearing's lines yield only to the shaft's own
        is_confirmed = gap(np.array(self.dominant)) < SLIP and held > CLEAR
        if gaps[best] < SLIP or is_confirmed or evidence[best] < max(CLEAR, 1.5 * held):
            # Within slip no other family can mislead, and the envelope's lines help too.
            close += (gaps < SLIP) * self._harmonics(speeds, ~self.is_tone) - 2 * (gaps / SLIP) ** 2
            best = int(close.argmax())
            if close[best] < 1:
                return None
        return ShaftSpeed(self._refined(speeds[best]), evidence[best], shaft[best] > CLEAR / 2)

    def anywhere(self, slowest: float) -> ShaftSpeed | None:
        """Find a speed of which nothing is known, or return None if no line shows one."""
        speeds = self.candidates
        speeds = speeds[(speeds > max(slowest, SLOWEST)) & (speeds < FASTEST)]
        if not len(speeds):
            return None
        shaft, bearing = self._evidence(speeds)
        # Every multiple of the speed, and every family of impacts, has harmonics too. So beyond
        # those that make a speed clear they count for little, and the other signs decide.
        scores = np.minimum(shaft, CLEAR + (shaft - CLEAR) / 3) + bearing
        scores += CLEAR * self._is_dominant(speeds)
        scores += np.log(np.exp(-(np.log(speeds / 24) ** 2)) + 0.03)  # most are 500 to 4,000 rpm
        best = int(scores.argmax())
        rival = scores[np.abs(speeds / speeds[best] - 1) > SLIP].max(initial=0)
        probability = float(expit(scores[best] - rival))
        found = ShaftSpeed(
            self._refined(speeds[best]),
            shaft[best] + bearing[best],
            shaft[best] > CLEAR / 2,
            probability,
        )
        return found if scores[best] > CLEAR / 2 else None

    def _is_dominant(self, speeds: NDArray) -> NDArray[np.bool_]:
        return np.abs(self.dominant / speeds - 1) < 0.01

    def _terms(self, speeds: NDArray, is_used: NDArray) -> NDArray:
        """Return the log likelihood ratio of each harmonic of each speed, among some lines."""
        ratios = self._ratios(speeds[:, None] * _HARMONICS, 1.5 * self.error, self.weight * is_used)
        return np.log(1 - _SHOWS + _SHOWS * ratios)

    def _harmonics(self, speeds: NDArray, is_used: NDArray) -> NDArray:
        """Return each speed's log likelihood ratio from its harmonics."""
        terms = self._terms(speeds, is_used)
        # Lines at every second or third harmonic alone are a family of their own, and say nothing
        # of this speed. So they count no more than the others.
        rest = np.minimum(*(terms @ (_HARMONICS % k > 0) for k in (2, 3)))
        return np.minimum(terms.sum(axis=1), 2 * rest).clip(0)  # some shafts show no line

    def _evidence(self, speeds: NDArray) -> tuple[NDArray, NDArray]:
        """Return each speed's log likelihood ratio from the shaft's lines and a bearing's."""
        shaft = self._harmonics(speeds, self.is_tone)
        error = np.hypot(self.error, self.slip[:, :, None] * self.frequency)
        ratios = self._ratios(speeds[:, None, None] * self.parts, error, self.weight)
        terms = np.log1p(ratios / 2)
        # The cage's two lines are one family, and count once.
        return shaft, (terms[..., :2].sum(axis=2) + terms[..., 2:].max(axis=2)).max(
            axis=1, initial=0
        )

    def _ratios(self, expected: NDArray, error: NDArray, weight: NDArray) -> NDArray:
        """Return the likelihood ratio of a line at each expected frequency."""
        gaps = np.minimum(((self.frequency - expected[..., None]) / error) ** 2, 50)
        ratios = np.exp(-0.5 * gaps) * np.minimum(weight / (np.sqrt(2 * np.pi) * error), ONE_LINE)
        return ratios.max(axis=-1, initial=0)

    def _refined(self, speed: float) -> float:
        """Return the mean speed of the lines at 1x and 2x. Other families crowd the higher ones."""
        number = np.rint(self.frequency / speed).clip(1, 2)
        speeds, error = self.frequency / number, self.error / number
        weight = (np.abs(speeds - speed) < 3 * error + 0.005 * speed) * self.prominence / error
        return float(speeds @ weight / weight.sum()) if (weight * error).sum() > 5 else speed


def _density(frequency: NDArray) -> NDArray:
    """Return how many lines a Hz are at least as large as each, within an octave of it."""
    is_near = np.abs(np.log2(frequency[:, None] / frequency)) < 1
    return np.tril(is_near).sum(axis=1) / (1.5 * frequency)
