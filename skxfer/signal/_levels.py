"""Absolute levels: power in bands, velocity, and the zones of ISO 20816-3."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from scipy import fft

from skxfer.signal._demodulation import padded_spectrum
from skxfer.signal._recording import Recording

# Each unit in mm/s or mm/s², and whether it is an acceleration
IN_MILLIMETRES = {
    "g": (9806.65, True),
    "m/s2": (1e3, True),
    "mm/s": (1, False),
    "in/s": (25.4, False),
}
# Velocity RMS in mm/s at the ends of zones A, B and C
ZONE_LIMITS = {
    (1, "rigid"): (2.3, 4.5, 7.1),
    (1, "flexible"): (3.5, 7.1, 11.0),
    (2, "rigid"): (1.4, 2.8, 4.5),
    (2, "flexible"): (2.3, 4.5, 7.1),
}
FRAME_STEP = 32.0  # Hz


def band_levels(
    spectrum: NDArray, peaks: NDArray, recording: Recording, *edges: NDArray
) -> list[NDArray]:
    """Return the level in dB between each two neighbours, for each series of edges in Hz.

    `spectrum` and `peaks` are from `padded_spectrum`. There is no taper, with which the level of a
    line would vary more from one recording to the next.
    """
    size = 2 * (spectrum.shape[1] - 1)
    totals = np.cumsum(spectrum.real**2 + spectrum.imag**2, axis=1, dtype=float)
    centres = recording.sampling_rate / size * (np.arange(totals.shape[1]) + 0.5)
    sums = (np.diff([np.interp(series, centres, row) for row in totals]) for series in edges)
    return [decibels(power * (2 / size / len(recording.signal)), peaks) for power in sums]


def velocity_of(spectrum: NDArray, peaks: NDArray, sampling_rate: float, unit: str) -> float:
    """Return `velocity_rms`, from a `padded_spectrum`."""
    scale, is_acceleration = IN_MILLIMETRES[unit]
    size = 2 * (spectrum.shape[1] - 1)
    low = spectrum[:, : int(1000 * size / sampling_rate) + 2]
    # Through a Hann taper, or a drifting sensor would leak into the band
    power = np.abs(np.diff(low, 2)) ** 2 / (3.0 * size**2)
    frequencies = sampling_rate / size * np.arange(1, power.shape[1] + 1)
    weights = (frequencies >= 10) / (2 * np.pi * frequencies) ** (2 * is_acceleration)
    return float(scale * np.max(np.abs(peaks) * np.sqrt(power @ weights)))


def decibels(power: NDArray, peaks: NDArray) -> NDArray:
    """Return the level of each channel's `power`, which is relative to its peak."""
    offset = 20 * np.log10(np.where(peaks > 0, peaks, 1e-150))
    levels = 10 * np.log10(power + 1e-16) + offset.reshape(-1, *[1] * (power.ndim - 1))
    return levels.astype(np.float32)


def frame_power(recording: Recording, peaks: NDArray) -> NDArray:
    """Return the power over `peaks` by channel, frame (64 at most) and `FRAME_STEP` bin."""
    rows = recording.channels
    length = max(2, round(recording.sampling_rate / FRAME_STEP))
    size = min(length, rows.shape[1])
    count = min(64, 2 * rows.shape[1] // size - 1)
    starts = np.linspace(0, rows.shape[1] - size, count).astype(int)
    frames = sliding_window_view(rows, size, axis=1)[:, starts]
    frames -= frames.mean(axis=2, keepdims=True)
    taper = np.sin(np.pi * (np.arange(size) + 0.5) / size) ** 2
    scale = np.sqrt(2 / length / (taper @ taper)) / (peaks + (peaks == 0))
    spectra = fft.rfft(np.float32(frames * np.outer(scale, taper)[:, None]), length)
    return spectra.real**2 + spectra.imag**2


def velocity_rms(recording: Recording) -> float:
    """Return the vibration velocity's RMS from 10 to 1,000 Hz, in mm/s.

    An acceleration is integrated by dividing its spectrum by ``2πf``.

    Parameters
    ----------
    recording : Recording
        With a ``unit``. Of several channels the highest counts, as in ISO 20816.

    Returns
    -------
    float
        Up to half the sampling rate, if that is below 1,000 Hz.

    Examples
    --------
    >>> tone = np.sin(2 * np.pi * 50 * np.arange(5000) / 5000)
    >>> round(velocity_rms(Recording(0.1 * tone, 5000, unit="g")), 2)
    2.21
    """
    if (unit := recording.units[0]) is None:
        raise ValueError("A velocity needs the signal's unit. Give the Recording a unit.")
    return velocity_of(*padded_spectrum(recording.channels), recording.sampling_rate, unit)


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
    if (group, support) not in ZONE_LIMITS:
        raise ValueError(
            f"group must be 1 or 2, and support 'rigid' or 'flexible'; got {group!r}, {support!r}."
        )
    return "ABCD"[np.searchsorted(ZONE_LIMITS[group, support], velocity)]
