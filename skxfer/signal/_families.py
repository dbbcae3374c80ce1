"""The lines of a spectrum, and the harmonic families that they form."""

from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

MAX_LINES, MAX_FAMILIES = 200, 40
FAINT = 0.02  # a depth of modulation that any sound machine shows
LINE, HARMONIC = 2.9, 2.05  # standard scores: noise passes them in one bin of 500, and of 50


class HarmonicFamily(NamedTuple):
    """Lines at the multiples of one frequency, as regular impacts give them.

    Attributes
    ----------
    frequency, error : float
        The fundamental, and its standard error.
    depth : float
        The geometric mean of the first three harmonics' amplitudes above the noise.
    row : int
        Which of the spectra shows it deepest.
    """

    frequency: float
    error: float
    depth: float
    row: int

    def is_multiple_of(self, other: "HarmonicFamily") -> bool:
        """Tell whether this fundamental is the second or a higher harmonic of another."""
        if self.frequency < 1.5 * other.frequency:
            return False
        number = round(self.frequency / other.frequency)
        gap = abs(self.frequency - number * other.frequency)
        return gap < 2 * (self.error + number * other.error)


def find_families(frequencies: ArrayLike, amplitude: ArrayLike) -> list[HarmonicFamily]:
    r"""Find the harmonic families in an envelope spectrum.

    Each line that stands out of the noise is tried as a fundamental :math:`f`. Its depth is

    .. math:: d = \prod_{k=1}^{3} (a(kf) + a_0)^{1/3} - a_0

    in the spectrum where that is greatest. Here :math:`a` is the amplitude less what noise
    reaches, and :math:`a_0 = 0.02` keeps one missing harmonic from cancelling the others. A load
    that comes round smoothly gives one line, and only impacts give all three. The depth is an
    effect size: a longer recording does not raise it.

    Parameters
    ----------
    frequencies : array-like of shape (n_frequencies,)
        Evenly spaced from zero.
    amplitude : array-like of shape (..., n_frequencies)
        As :func:`envelope_spectrum` gives it, for any number of channels and bands.

    Returns
    -------
    list of HarmonicFamily
        The deepest first. A multiple of a family that is about as deep is none of its own.

    References
    ----------
    R. B. Randall, Vibration-based Condition Monitoring, Wiley, 2011, on harmonic cursors.

    Examples
    --------
    >>> from skxfer.signal import envelope_spectrum
    >>> rng = np.random.default_rng(0)
    >>> signal = rng.normal(size=40_000)
    >>> signal[np.cumsum(rng.normal(93, 1, 420)).astype(int)] += 8
    >>> spectrum = envelope_spectrum(signal, 10_000, max_frequency=1000)
    >>> round(find_families(*spectrum)[0].frequency)
    108
    """
    steps, amplitudes = np.diff(np.asarray(frequencies, float)), np.asarray(amplitude, np.float32)
    if steps.ndim != 1 or not len(steps) or amplitudes.shape[-1:] != (len(steps) + 1,):
        raise ValueError("amplitude must have one value for each frequency along its last axis.")
    if np.asarray(frequencies)[0] != 0 or not np.allclose(steps, steps[0]):
        raise ValueError("frequencies must be evenly spaced from zero.")
    return without_multiples(LineSpectra.of(amplitudes**2, float(steps[0])).families, 0.8)


def without_multiples(families: list[HarmonicFamily], share: float = 1.0) -> list[HarmonicFamily]:
    """Drop each family that is a harmonic of another with at least this `share` of its depth."""
    return [
        family
        for family in families
        if not any(
            other.depth >= share * family.depth and family.is_multiple_of(other)
            for other in families
        )
    ]


class Lines(NamedTuple):
    """Peaks, the largest first, with the standard score of each against the noise."""

    frequency: NDArray
    error: NDArray
    score: NDArray

    def below(self, frequency: float) -> "Lines":
        """Return the largest of those below a frequency."""
        kept = np.flatnonzero(self.frequency < frequency)[: 2 * MAX_FAMILIES]
        return Lines(*(column[kept] for column in self))


@dataclass(frozen=True, eq=False)
class LineSpectra:
    """Power spectra, one a row with bins `step` apart, and the noise in them.

    Averaged noise power has a gamma distribution, whose cube root is nearly normal (Wilson and
    Hilferty). `floor` is its running median, and `spread` the relative deviation of that root.
    """

    power: NDArray
    floor: NDArray
    spread: float
    step: float

    @classmethod
    def of(cls, power: NDArray, step: float) -> "LineSpectra":
        """Estimate the noise from the lower quantiles, which lines do not lift."""
        power = power.reshape(-1, power.shape[-1]) + np.float32(1e-20)
        spans, weights = _spans(power.shape[1])
        quartiles = np.empty((2, len(power), len(spans)), np.float32)
        for i, (first, last) in enumerate(spans):
            ordered = np.sort(power[:, first:last:2])  # the bins come two to a resolution
            quartiles[:, :, i] = ordered[:, [ordered.shape[1] // 4, ordered.shape[1] // 2]].T
        ratios = np.cbrt(quartiles[0] / quartiles[1]).mean(axis=0)
        spread = (1 - float(ratios @ weights.mean(axis=1))) / 0.6745
        return cls(power, quartiles[1] @ weights, max(spread, 1e-3), step)

    def noise(self, score: float) -> float:
        """Return the multiple of the floor that has this standard score."""
        return (1 + score * self.spread) ** 3

    @cached_property
    def lines(self) -> Lines:
        """The peaks of any row that noise does not explain."""
        excess = self.power - self.floor * self.noise(LINE)
        top = excess.max(axis=0)
        inner = top[4:-2]
        is_peak = (inner > 0) & (inner > top[3:-3]) & (inner >= top[5:-1])
        peaks = 4 + np.flatnonzero(is_peak & (inner > top[2:-4]) & (inner >= top[6:]))
        peaks = peaks[np.argsort(-top[peaks], kind="stable")[:MAX_LINES]]
        rows = excess[:, peaks].argmax(axis=0)
        # The vertex of a parabola through three log powers lies between the bins.
        left, middle, right = np.log(self.power[rows, peaks + np.arange(-1, 2)[:, None]])
        offset = (left - right) / np.minimum(2 * (left + right - 2 * middle), -1e-6)
        frequency = (peaks + offset.clip(-0.5, 0.5)) * self.step
        ratio = self.power[rows, peaks] / self.floor[rows, peaks]
        error = np.hypot(self.step * (0.15 + 3 * self.spread / np.sqrt(ratio)), 1e-3 * frequency)
        return Lines(frequency, error, (np.cbrt(ratio) - 1) / self.spread)

    @cached_property
    def families(self) -> list[HarmonicFamily]:
        """Each line that has a second harmonic in range as a fundamental, the deepest first."""
        frequency, error, _ = (column[:MAX_FAMILIES] for column in self.lines)
        bins = np.rint(frequency * np.arange(1, 4)[:, None] / self.step).astype(int)
        is_seen = bins < self.power.shape[1]
        bins *= is_seen
        excess = self.power[:, bins] - self.floor[:, bins] * self.noise(HARMONIC)
        logs = np.log(np.sqrt(excess.clip(0)) + FAINT) * (is_seen / is_seen.sum(axis=0))
        depths = (np.exp(logs.sum(axis=1)) - FAINT) * is_seen[1]
        columns = frequency, error, depths.max(axis=0), depths.argmax(axis=0)
        found = map(
            HarmonicFamily._make, zip(*(column.tolist() for column in columns), strict=True)
        )
        return sorted((own for own in found if own.depth > 1.5 * FAINT), key=lambda own: -own.depth)


@lru_cache(maxsize=32)
def _spans(n: int) -> tuple[list[tuple[int, int]], NDArray]:
    """Return spans that widen along `n` bins, and weights that interpolate between them."""
    edges = [0]
    while edges[-1] < n:
        edges.append(edges[-1] + max(96, edges[-1] // 2))
    edges[max(1, len(edges) - 2) :] = [n]
    spans = list(pairwise(edges))
    weights = [np.interp(np.arange(n), np.mean(spans, axis=1), row) for row in np.eye(len(spans))]
    return spans, np.array(weights, np.float32)
