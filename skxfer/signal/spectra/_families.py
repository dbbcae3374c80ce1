"""The lines of a spectrum, and the harmonic families that they form."""

from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

MAINS = 50, 60  # Hz
MAX_FAMILIES = 40
FAINT = 0.02  # a depth of modulation that any healthy machine shows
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
        The deepest first. A multiple of a deeper family is left out.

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
    (spectra,) = line_spectra(np.asarray(frequencies), amplitudes[None] ** 2)
    return without_multiples(spectra.families)


def without_multiples(families: list[HarmonicFamily]) -> list[HarmonicFamily]:
    """Drop each family that is a harmonic of an earlier one, which is deeper."""
    return [f for i, f in enumerate(families) if not any(map(f.is_multiple_of, families[:i]))]


def is_mains(frequency: ArrayLike, error: ArrayLike, in_cable: bool = False) -> NDArray[np.bool_]:
    """Tell which lines lie on one of the first six harmonics of the mains.

    Hum that is picked up `in_cable` has all the higher odd harmonics too.
    """
    mains = np.array(MAINS, float)[:, None]
    number = np.maximum(1, np.rint(frequency / mains))
    is_near = np.abs(frequency - number * mains) < np.multiply(2, error)
    return (is_near & ((number <= 6) | (in_cable and number % 2 == 1))).any(axis=0)


class Lines(NamedTuple):
    """Peaks, the largest first. `score` is the standard score against the noise, as in `_noise`."""

    frequency: NDArray
    error: NDArray
    score: NDArray

    def below(self, frequency: float) -> "Lines":
        """Return the largest of those below a frequency that are seldom noise."""
        kept = np.flatnonzero((self.frequency < frequency) & (self.score > 3.5))[: 2 * MAX_FAMILIES]
        return Lines(*(column[kept] for column in self))


@dataclass(frozen=True, eq=False)
class LineSpectra:
    """Power spectra, one a row with bins `step` apart, and the `lines` of any row.

    `floor` is the running median of the noise, and `spread` is as in `_noise`.
    """

    power: NDArray
    floor: NDArray
    spread: float
    step: float
    lines: Lines

    @property
    def heights(self) -> NDArray:
        """The dB by which each line stands over the floor."""
        return 10 * np.log10(_noise(self.lines.score, self.spread))

    @cached_property
    def families(self) -> list[HarmonicFamily]:
        """Each line that has a second harmonic in range as a fundamental, the deepest first."""
        frequency, error, _ = (column[:MAX_FAMILIES] for column in self.lines)
        bins = np.rint(frequency * np.arange(1, 4)[:, None] / self.step).astype(int)
        is_seen = bins < self.power.shape[1]
        bins *= is_seen
        excess = self.power[:, bins] - self.floor[:, bins] * _noise(HARMONIC, self.spread)
        logs = np.log(np.sqrt(np.maximum(excess, 0)) + FAINT) * (is_seen / is_seen.sum(axis=0))
        depths = (np.exp(logs.sum(axis=1)) - FAINT) * is_seen[1]
        depth = depths.max(axis=0)
        kept = np.argsort(-depth, kind="stable")[: np.count_nonzero(depth > 1.5 * FAINT)]
        columns = frequency, error, depth, depths.argmax(axis=0)
        return list(map(HarmonicFamily, *(column[kept].tolist() for column in columns)))


def line_spectra(frequencies: NDArray, power: NDArray) -> list[LineSpectra]:
    """Find the noise and the lines in `power`, of shape (n_segments, ..., n_bins)."""
    step = float(frequencies[1])
    power = power.reshape(len(power), -1, power.shape[-1]) + np.float32(1e-20)
    floor, spread = _floor(power)
    excess = power - floor * _noise(LINE, spread)[:, None, None]
    top = excess.max(axis=1)
    inner = top[:, 4:-2]
    is_peak = inner > np.maximum(np.maximum(top[:, 2:-4], top[:, 3:-3]), 0)
    is_peak &= inner >= np.maximum(top[:, 5:-1], top[:, 6:])
    owners, peaks = np.divmod(np.flatnonzero(is_peak), inner.shape[1])
    peaks += 4
    rows = excess[owners, :, peaks].argmax(axis=1)

    # The vertex of a parabola through three log powers lies between the bins.
    left, middle, right = np.log(power[owners, rows, peaks + np.arange(-1, 2)[:, None]])
    offset = (left - right) / np.minimum(2 * (left + right - 2 * middle), -1e-6)
    frequency = (peaks + offset.clip(-0.5, 0.5)) * step
    ratio = power[owners, rows, peaks] / floor[owners, rows, peaks]
    error = np.hypot(step * (0.15 + 3 * spread[owners] / np.sqrt(ratio)), 1e-3 * frequency)
    table = np.array([frequency, error, (np.cbrt(ratio) - 1) / spread[owners]])
    table = table[:, np.lexsort([-top[owners, peaks], owners])]
    ends = np.searchsorted(owners, np.arange(len(power) + 1))
    return [
        LineSpectra(power[i], floor[i], float(spread[i]), step, Lines(*table[:, start:stop]))
        for i, (start, stop) in enumerate(pairwise(ends))
    ]


def _noise(score: Any, spread: Any) -> Any:
    """Return the multiple of the floor at which noise has this standard score.

    Averaged noise power has a gamma distribution, whose cube root is nearly normal (Wilson and
    Hilferty). `spread` is the relative standard deviation of that root.
    """
    return (1 + score * spread) ** 3


def _floor(power: NDArray) -> tuple[NDArray, NDArray]:
    """Estimate the noise's floor and spread from its lower quantiles, which lines do not lift."""
    spans, weights = _spans(power.shape[-1])
    lower, median = np.empty((2, *power.shape[:-1], len(spans)), np.float32)
    for i, (first, last) in enumerate(spans):
        ordered = np.sort(power[..., first:last:2])  # the bins come two to a resolution
        lower[..., i], median[..., i] = (ordered[..., ordered.shape[-1] // k] for k in (4, 2))
    ratio = np.cbrt(lower / median).mean(axis=1) @ weights.mean(axis=1)
    return median @ weights, np.maximum((1 - ratio) / 0.6745, 1e-3)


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
