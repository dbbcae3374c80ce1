"""The envelope spectrum, in which repeated impacts show as lines."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import fft
from scipy.ndimage import minimum_filter1d

from skxfer._utils.arrays import row_blocks
from skxfer._utils.validation import check_positive
from skxfer.signal.spectra._power import check_signal, power_spectrum, quantile, scaled_transform

TONE = 6.0  # times the local power, which noise passes in one bin of 400
MAX_OCTAVES = 5


def envelope_spectrum(
    signal: ArrayLike,
    sampling_rate: float,
    *,
    max_frequency: float,
    resolution: float | None = None,
) -> tuple[NDArray, NDArray]:
    r"""Return the amplitude spectrum of the log envelope, in the whole band and in each octave.

    The signal is first whitened: its spectrum is divided by its smooth level, and lone tones are
    cut down, as any two of them would beat. Each band of it then gives an analytic signal
    :math:`z`, whose squared envelope :math:`e = |z|^2` is averaged down to twice `max_frequency`.
    The result is the amplitude spectrum of

    .. math:: \log(1 + e / \tilde e),

    where :math:`\tilde e` is the geometric mean of :math:`e`. On this scale a few knocks count
    for little, and an amplitude is a depth of modulation that does not depend on gain or length.
    It is scaled up, at most twofold, by the share of white noise that dilutes it.

    Parameters
    ----------
    signal : array-like of shape (..., n_samples)
        One signal, or a batch of them.
    sampling_rate : float
        In Hz. Give samples a revolution to work in orders.
    max_frequency : float
        The highest frequency of the envelope that is wanted. Forty shaft orders suit most
        bearings. The octaves reach down to 0.4 of it.
    resolution : float, default=None
        Average Welch segments that last about ``1 / resolution``. None takes one segment.

    Returns
    -------
    frequencies : ndarray of shape (n_frequencies,)
        From 0 to about `max_frequency`, two to each step of the resolution.
    amplitude : ndarray of shape (..., n_bands, n_frequencies)
        For the whole band, and then for up to five octaves, from the lowest to the one that ends
        at half the sampling rate. It is zero for a constant signal.

    References
    ----------
    R. B. Randall and J. Antoni, Rolling element bearing diagnostics: a tutorial, Mechanical
    Systems and Signal Processing 25(2), 2011.

    P. Borghesani and J. Antoni, CS2 analysis in presence of non-Gaussian background noise,
    Mechanical Systems and Signal Processing 90, 2017, for the logarithm.

    Examples
    --------
    >>> seconds = np.arange(20_000) / 10_000
    >>> noise = np.random.default_rng(0).normal(size=20_000)
    >>> modulated = noise * (1 + 0.5 * np.cos(2 * np.pi * 107 * seconds))
    >>> frequencies, amplitude = envelope_spectrum(modulated, 10_000, max_frequency=1000)
    >>> float(frequencies[amplitude[0].argmax()].round())
    107.0
    """
    samples = check_signal(signal)
    check_positive("sampling_rate", sampling_rate)
    check_positive("max_frequency", max_frequency)
    if resolution is not None:
        check_positive("resolution", resolution)
    rows, parts = samples.reshape(-1, samples.shape[-1]), []
    for block in row_blocks(len(rows), rows.shape[1]):
        transform, _ = scaled_transform(rows[block])
        envelopes, _, rate = demodulate(transform, rows.shape[1], sampling_rate, max_frequency)
        frequencies, power = line_power(envelopes, rate, resolution)
        parts.append(np.sqrt(power))
    return frequencies, np.concatenate(parts).reshape(*samples.shape[:-1], -1, len(frequencies))


class Baseband(NamedTuple):
    """The slow signals of some channels, all sampled at `rate`.

    `envelopes` holds the log envelope of each channel and band. `tones` holds each channel's own
    lowest frequencies, whitened.
    """

    envelopes: NDArray[np.float32]
    tones: NDArray[np.float32]
    rate: float


def line_power(
    rows: NDArray, rate: float, resolution: float | None = None
) -> tuple[NDArray, NDArray]:
    """Return frequencies and squared amplitudes, from segments that cover the rows to the end."""
    n = rows.shape[-1]
    n_segments = max(1, round(2 * n * (resolution or 0) / rate - 1))
    length = max(2, n // (n_segments + 1) * 2)
    n_fft = 2 * fft.next_fast_len(length, real=True)
    frequencies, power = power_spectrum(
        rows, rate, segment_length=length, n_fft=n_fft, window="cosine", scaling="spectrum"
    )
    return frequencies, 2 * power


def demodulate(
    spectrum: NDArray, n_samples: int, sampling_rate: float, max_frequency: float
) -> Baseband:
    """Return the baseband up to about `max_frequency`, from a `padded_transform`."""
    n_bins = spectrum.shape[1] - 1
    step = sampling_rate / 2 / n_bins
    size = fft.next_fast_len(max(4, min(n_bins, round(2 * max_frequency / step))), real=True)
    kept = slice(max(4, size * n_samples // (2 * n_bins)))
    power = np.square(np.abs(spectrum))
    # Four shaft orders are narrower than a resonance, and wider than a tone.
    floor = _smooth_floor(power, max(16, round(max_frequency / 10 / step)))
    low = slice(size // 2 + 1)
    tones = fft.irfft(spectrum[:, low] / np.sqrt(floor[:, low]), size)[:, kept]

    ceiling = _tone_ceiling(power / floor, max(16, round(max_frequency / 4 / step)))
    white = spectrum * (1 / np.sqrt(np.maximum(floor, power / ceiling)))
    # Within an octave, impacts are clearest at its resonances, and other noise everywhere else.
    ringing = white * (floor / floor.max(axis=1, keepdims=True))
    n_octaves = int(np.clip(np.log2(sampling_rate / 2 / (0.4 * max_frequency)), 0, MAX_OCTAVES))
    edges = [n_bins >> k for k in range(n_octaves, -1, -1) if n_bins >> k]
    bands = [white[:, :n_bins], *(ringing[:, first:last] for first, last in pairwise(edges))]
    envelopes = np.stack([_squared_envelope(band, size)[:, kept] for band in bands], axis=1)
    envelopes += np.float32(1e-30)
    envelopes /= np.exp(np.log(envelopes).mean(axis=2, keepdims=True))
    envelopes = np.log(envelopes + 1) * _dilution(floor, power)[:, None, None]
    return Baseband(envelopes, tones, size * step)


def _tone_ceiling(ratio: NDArray, width: int) -> NDArray:
    """Return the multiple of the floor to which each bin is cut down.

    A lone tone is cut to the level of noise. Very regular impacts are a comb of tones, with one in
    each of several neighbouring spans of `width` bins, and that must stay.
    """
    peaks = np.maximum.reduceat(ratio, np.arange(0, ratio.shape[1], width), axis=1)
    comb = minimum_filter1d(peaks, 5, mode="mirror") / 4
    return np.repeat(np.maximum(TONE, comb), width, axis=1)[:, : ratio.shape[1]]


def _dilution(floor: NDArray, power: NDArray) -> NDArray:
    """Return the factor by which white noise, at the level of the upper band, hides impacts."""
    n_bins = floor.shape[1]
    upper = floor[:, 2 * n_bins // 5 : 1 + 4 * n_bins // 5 : 1 + n_bins // 200]
    white_share = quantile(upper, 0.25) / (power.mean(axis=1) + 1e-10)
    return 1 / (1 - np.minimum(0.5, 0.6 * white_share))


def _smooth_floor(power: NDArray, width: int) -> NDArray:
    """Return the mean power of the noise, from geometric means over `width` bins."""
    starts = np.arange(0, max(1, power.shape[1] - width // 2), width)
    sizes = np.diff(starts, append=power.shape[1])
    logs = np.add.reduceat(np.log(power + np.float32(1e-20)), starts, axis=1) / sizes
    levels = np.exp(logs + np.euler_gamma).astype(np.float32)
    # A band that a filter has emptied holds only rounding errors, which must stay small.
    levels += np.float32(1e-7) * levels.max(axis=1, keepdims=True)
    levels = np.concatenate([levels[:, :1], levels, levels[:, -1:], levels[:, -1:]], axis=1)
    ramp = np.arange(width, dtype=np.float32) / width
    floor = levels[:, :-1, None] + (levels[:, 1:] - levels[:, :-1])[:, :, None] * ramp
    return floor.reshape(len(power), -1)[:, width // 2 : width // 2 + power.shape[1]]


def _squared_envelope(band: NDArray, size: int) -> NDArray:
    """Return the squared envelope of some bins, averaged down to `size` samples."""
    factor = fft.next_fast_len(-(-band.shape[1] // size))
    parts = fft.ifft(band, size * factor).view(np.float32).reshape(len(band), size, 2 * factor)
    return np.square(parts, out=parts) @ np.ones(2 * factor, np.float32)
