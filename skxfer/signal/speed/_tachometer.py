"""Shaft speed from a tachometer's pulses."""

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.ndimage import binary_dilation, median_filter

from skxfer._utils.validation import check_positive

_MOST_LOST = 4  # pulses in a row


def tachometer_speed(
    pulses: ArrayLike, sampling_rate: float, pulses_per_revolution: float = 1
) -> NDArray[np.float64]:
    """Turn a tachometer signal into the shaft speed at each sample.

    A pulse is a rise from the lowest third of the signal's range into the highest, timed between
    samples. The speed is taken over whole revolutions, so that unevenly spaced marks do not ripple
    it. Single lost or doubled pulses are bridged.

    Parameters
    ----------
    pulses : array-like of shape (n_samples,)
        Pulses of any shape, level and polarity.
    sampling_rate : float
        In Hz.
    pulses_per_revolution : float, default=1
        A fraction if the tachometer is on another shaft of a gearbox.

    Returns
    -------
    ndarray of shape (n_samples,)
        In revolutions a minute. Zero for a constant signal, which a stopped shaft gives.

    Raises
    ------
    ValueError
        If there are fewer than two pulses, or they are as irregular as noise.

    Examples
    --------
    >>> rpm = tachometer_speed(np.arange(6000) % 200 < 10, 12_000, pulses_per_revolution=2)
    >>> round(rpm.mean())
    1800
    """
    check_positive("sampling_rate", sampling_rate)
    check_positive("pulses_per_revolution", pulses_per_revolution)
    x = np.asarray(pulses, np.float64)
    if x.ndim != 1 or len(x) < 4 or not np.isfinite(x).all():
        raise ValueError("The tachometer signal must be a vector of finite samples.")
    if x.min() == x.max():
        return np.zeros(len(x))
    # A few spikes may stand above the pulses, so the range is also tried without its extremes.
    ordered = np.sort(x)
    trains = [_rising_edges(x, ordered[n], ordered[-1 - n]) for n in (0, 2, 8, 32) if n < len(x)]
    trains = [train for train in trains if len(train) > 1]
    regular = [train for train in trains if np.mean(abs(_relative_periods(train) - 1) < 0.3) > 0.75]
    edges = max(regular, key=len, default=np.empty(0))
    # The few highest peaks of noise may be evenly spaced by chance, but do not stand out.
    stands_out = np.ptp(x) > 20 * np.median(abs(np.diff(x)))
    if len(edges) < (2 if stands_out else 12):
        raise ValueError("The tachometer signal has no regular pulses. Is it the right channel?")
    # A long silence is a standstill, also at either end. Near a lost or a doubled pulse, the
    # neighbours' pace is kept.
    start = [0] * bool(edges[0] > _MOST_LOST * (edges[1] - edges[0]))
    end = [len(x)] * bool(len(x) - edges[-1] > _MOST_LOST * (edges[-1] - edges[-2]))
    periods = _relative_periods(edges := np.r_[start, edges, end])
    is_bridged = binary_dilation(abs(periods - 1) > 0.3) & (periods < _MOST_LOST)
    count = np.r_[0, np.cumsum(np.where(is_bridged, periods, 1))]
    span = min(max(round(pulses_per_revolution), 1), len(periods))
    speed = (count[span:] - count[:-span]) / (edges[span:] - edges[:-span])
    rpm = 60 * sampling_rate * speed / pulses_per_revolution
    return np.interp(np.arange(len(x)), (edges[span:] + edges[:-span]) / 2, rpm)


def _rising_edges(x: NDArray, low: float, high: float) -> NDArray:
    lower, upper = low + (high - low) / 3, high - (high - low) / 3
    outside = np.flatnonzero((x < lower) | (x > upper))
    after = outside[1:][np.diff((x[outside] > upper).astype(np.int8)) == 1]
    return after - (x[after] - upper) / (x[after] - x[after - 1])


def _relative_periods(edges: NDArray) -> NDArray:
    """Each time between pulses over that of its neighbours: 2 where a pulse was lost."""
    periods = np.diff(edges)
    return periods / median_filter(periods, 5, mode="mirror")
