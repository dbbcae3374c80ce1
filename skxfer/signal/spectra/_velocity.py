"""Vibration velocity, and the zones of ISO 20816-3."""

from typing import Literal, overload

import numpy as np
from numpy.typing import NDArray
from scipy import fft
from scipy.interpolate import make_lsq_spline

from skxfer._utils.sensors import IN_MILLIMETRES, QUANTITIES
from skxfer.signal.recordings._recording import Recording
from skxfer.signal.spectra._levels import USABLE

# Velocity RMS in mm/s at the ends of zones A, B and C
ZONE_LIMITS = {
    (1, "rigid"): (2.3, 4.5, 7.1),
    (1, "flexible"): (3.5, 7.1, 11.0),
    (2, "rigid"): (1.4, 2.8, 4.5),
    (2, "flexible"): (2.3, 4.5, 7.1),
}
# The standard's 600 rpm and a tenth, so that the shaft's own line never lies on the 10 Hz edge
SLOW_RPM = 660
HIGHEST = 1000  # Hz


@overload
def velocity_rms(recording: Recording, *, per_channel: Literal[False] = False) -> float: ...
@overload
def velocity_rms(recording: Recording, *, per_channel: Literal[True]) -> NDArray: ...
def velocity_rms(recording: Recording, *, per_channel: bool = False) -> float | NDArray:
    """Return the RMS of the vibration velocity in the band of ISO 20816-3, in mm/s.

    The band is 10 to 1,000 Hz, and starts at 2 Hz if the recording's ``rpm`` is 660 or less. An
    acceleration is integrated first. Every instant has the same weight, and an offset that settles
    or drifts is removed. The result is only a lower bound if the recording is sampled below
    2,500 Hz, or lasts less than two periods of the band's lowest frequency.

    Parameters
    ----------
    recording : Recording
        With a ``unit`` for at least one channel.
    per_channel : bool, default=False
        Return each channel's value, which is NaN where its unit is not known.

    Returns
    -------
    float or ndarray of shape (n_channels,)
        By default the highest of the channels, which is the one that the standard judges.

    References
    ----------
    ISO 20816-3:2022, Measurement and evaluation of machine vibration, Part 3.

    Examples
    --------
    >>> tone = np.sin(2 * np.pi * 50 * np.arange(5000) / 5000)
    >>> round(velocity_rms(Recording(0.1 * tone, 5000, unit="g")), 2)
    2.21
    >>> two = Recording(np.c_[0.1 * tone, tone], 5000, unit=["g", "mm/s"])
    >>> velocity_rms(two, per_channel=True).round(2)
    array([2.21, 0.71])
    """
    if not any(recording.units):
        raise ValueError(
            f"{recording.name or 'The recording'} has no unit, which a velocity needs. "
            "Give the Recording a unit."
        )
    lowest = lowest_frequency(recording.mean_rpm)
    values = np.array(
        [
            _band_rms(samples, recording.sampling_rate, unit, lowest) if unit else np.nan
            for samples, unit in zip(recording.channels, recording.units, strict=True)
        ]
    )
    return values if per_channel else float(np.nanmax(values))


def lowest_frequency(rpm: float | None) -> float:
    """Return the lower end of the standard's band in Hz."""
    return 2 if rpm and rpm <= SLOW_RPM else 10


def covers_band(sampling_rate: float, duration: float, rpm: float | None) -> bool:
    """Tell whether a recording shows the standard's whole band."""
    return USABLE * sampling_rate >= 0.999 * HIGHEST and duration * lowest_frequency(rpm) >= 2


def _band_rms(samples: NDArray, sampling_rate: float, unit: str, lowest: float) -> float:
    """Return one channel's velocity RMS from `lowest` to 1,000 Hz."""
    scale, is_acceleration = IN_MILLIMETRES[unit], QUANTITIES[unit] == "acceleration"
    velocity = np.subtract(samples, samples.mean(), dtype=float)
    if is_acceleration:
        np.cumsum(velocity, out=velocity)
    velocity -= drift(velocity, len(velocity) / sampling_rate * lowest)
    # The cosine transform mirrors the signal, so its ends do not jump and it needs no taper.
    # Holding the last value up to a fast length adds no vibration.
    size = fft.next_fast_len(len(velocity))
    held = np.concatenate([velocity, np.full(size - len(velocity), velocity[-1])])
    step = sampling_rate / (2 * size)
    bins = np.arange(np.ceil(lowest / step), min(size, HIGHEST // step + 1), dtype=int)
    band = fft.dct(held, norm="ortho", overwrite_x=True)[bins]
    if is_acceleration:
        band *= np.sinc(bins / (2 * size)) / sampling_rate  # from a running sum to an integral
    return float(scale * np.sqrt(band @ band / len(velocity)))


def drift(samples: NDArray, n_periods: float) -> NDArray:
    """Return the trend of samples that last `n_periods` of the lowest frequency to be kept.

    It is a least-squares spline with a knot every two periods, as a high-pass filter would ring at
    the start, where a settling sensor drifts most. The spline also takes a little of the vibration
    at both ends, so a parabola is preferred unless it misses more than the vibration amounts to.
    """
    n, degree = len(samples), int(np.clip(n_periods + 1, 2, 5))
    n_pieces = max(1, int(min(n_periods, n / 8) / 2))
    if n <= degree:
        return samples
    edges = np.linspace(0, 1, min(n, 64 * n_pieces) + 1)
    starts = (n * edges).round().astype(int)
    means = np.add.reduceat(samples, starts[:-1], dtype=float) / np.diff(starts)
    middles, knots = (starts[:-1] + starts[1:]) / (2 * n), np.linspace(0, 1, n_pieces + 1)
    spline = make_lsq_spline(middles, means, np.pad(knots, degree, "edge"), degree)
    parabola = np.polynomial.Polynomial.fit(middles, means, 2)
    is_steady = np.var(spline(middles) - parabola(middles)) < np.var(means - spline(middles))
    return np.interp(np.arange(0.5, n), n * edges, (parabola if is_steady else spline)(edges))


def iso_zone(velocity: float, group: int, support: str) -> str:
    """Return the zone of ISO 20816-3 in which a velocity lies.

    A is a new machine's, and B allows unlimited running. C allows it for a limited time, and in D
    the vibration does damage.

    Parameters
    ----------
    velocity : float
        From :func:`velocity_rms`, in mm/s.
    group : {1, 2}
        1 above 300 kW, and 2 from 15 to 300 kW.
    support : {"rigid", "flexible"}
        Flexible if the lowest resonance is not well above the shaft speed.

    Returns
    -------
    str
        ``"A"``, ``"B"``, ``"C"`` or ``"D"``.

    Examples
    --------
    >>> iso_zone(3.0, 2, "rigid"), iso_zone(3.0, 1, "flexible")
    ('C', 'A')
    """
    return "ABCD"[np.searchsorted(iso_limits(group, support), velocity)]


def iso_limits(group: int, support: str) -> tuple[float, float, float]:
    """Return the velocities in mm/s at which zones A, B and C of ISO 20816-3 end.

    Parameters
    ----------
    group, support
        As in :func:`iso_zone`.

    Returns
    -------
    tuple of float
        The three limits.

    Examples
    --------
    >>> iso_limits(2, "rigid")
    (1.4, 2.8, 4.5)
    """
    if (group, support) not in ZONE_LIMITS:
        raise ValueError(
            f"group must be 1 or 2, and support 'rigid' or 'flexible'; got {group!r}, {support!r}."
        )
    return ZONE_LIMITS[group, support]
