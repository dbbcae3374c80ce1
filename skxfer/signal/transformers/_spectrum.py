"""Spectra as features."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import fft
from scipy.ndimage import uniform_filter1d

from skxfer._utils.arrays import row_shapes
from skxfer._utils.validation import check_count, check_option, check_positive
from skxfer.signal.spectra._power import power_spectrum, segment_amplitudes
from skxfer.signal.transformers._base import CommonRateTransformer, Samples

# 50 dB below the mean power, so that an emptied band cannot dominate distances between logs.
LOG_FLOOR = 1e-5
# The lines hold far more independent numbers than the rest, so a likeness there is less often luck.
PART_WEIGHTS = {"resonance": 0.6, "line": 1.0, "envelope": 0.35}


class SpectrumTransformer(CommonRateTransformer):
    """Spectrum of each window or recording, averaged over half-overlapping Hann segments.

    The default sets three spectra side by side, none of which needs the shaft speed. Each is
    centred and has a fixed length, so gain, offset and units drop out.

    - ``resonance``: the log spectrum at a quarter of the resolution. It outlasts a change of speed.
      The level of its lowest tenth is added first, so that valleys of noise count for little.
    - ``line``: ``log(1 + power / local level)``, which keeps the peaks and flattens the dips
      between them. It outlasts a change of sensor or fault size.
    - ``envelope``: the amplitude spectrum of the whitened signal's envelope, up to a sixteenth of
      the sampling rate. It shows how often a defect strikes.

    Parameters
    ----------
    scale : {"combined", "log", "amplitude", "power", "lines"}, default="combined"
        A sine of amplitude ``a`` gives ``a`` as amplitude and ``a**2`` as power. ``"log"`` is
        ``log(power + 1e-5 * mean(power))``, centred in each row. ``"lines"`` is that
        less its smoothed self: with long segments, the tones that a change of sensor leaves.
    segment_length : int, "auto" or None, default="auto"
        Samples a segment, at most the window or the shortest recording in ``fit``. ``"auto"`` is
        1,024 for ``"combined"`` and 256 for the other scales. None takes the most.
    sampling_rate : float, default=None
        Of windows, in Hz. It only names the frequencies, which are otherwise in cycles a sample.
        Recordings know their own, and are brought to one rate as in :func:`make_windows`.

    Attributes
    ----------
    frequencies_ : ndarray of shape (n_features_out,)
        Frequency of each output column. 0 Hz is left out.
    n_channels_ : int
        Channels, whose columns stand side by side.
    n_features_in_ : int
        Samples a window. Not set for recordings.

    See Also
    --------
    EnvelopeTransformer : The envelope spectrum in shaft orders, where the speed is known.
    StatisticsTransformer : Classic time and frequency statistics.

    References
    ----------
    P. Welch, IEEE Transactions on Audio and Electroacoustics 15(2), 1967.

    Examples
    --------
    >>> X = 3 * np.sin(2 * np.pi * 1500 * np.arange(1024) / 12_000).reshape(1, -1)
    >>> spectrum = SpectrumTransformer("amplitude", sampling_rate=12_000)
    >>> amplitudes = spectrum.fit_transform(X)[0]
    >>> spectrum.get_feature_names_out()[amplitudes.argmax()], float(amplitudes.max().round(3))
    ('amplitude_1500Hz', 3.0)
    >>> SpectrumTransformer(sampling_rate=10_240).fit(X).get_feature_names_out()[[0, 128, -1]]
    array(['resonance_25Hz', 'line_10Hz', 'envelope_640Hz'], dtype=object)
    """

    def __init__(
        self,
        scale: str = "combined",
        *,
        segment_length: int | str | None = "auto",
        sampling_rate: float | None = None,
    ) -> None:
        self.scale = scale
        self.segment_length = segment_length
        self.sampling_rate = sampling_rate

    def _learn(self, X: Samples, y: ArrayLike | None) -> None:
        check_option("scale", self.scale, ("combined", "log", "amplitude", "power", "lines"))
        if self.sampling_rate is not None:
            check_positive("sampling_rate", self.sampling_rate)
        segment: Any = self.segment_length
        if segment == "auto":
            segment = 1024 if self.scale == "combined" else 256
        if segment is not None:
            check_count("segment_length", segment, least=2)
        self._learn_segment(X, segment)
        rate = self._common_rate.sampling_rate if self._common_rate else self.sampling_rate
        self._unit = "Hz" if rate else ""
        bins = fft.rfftfreq(self._segment, 1 / (rate or 1))[1:]
        self._parts = {self.scale: bins}
        if self.scale == "combined":
            slow = bins[: max(1, self._segment // 16)]
            self._parts = {"resonance": _pooled(bins[None])[0], "line": bins, "envelope": slow}
        self.frequencies_ = np.tile(np.concatenate(list(self._parts.values())), self.n_channels_)

    def _transform_windows(self, X: NDArray) -> NDArray:
        X = X.reshape(-1, X.shape[-1])
        if self.scale == "amplitude" and self._segment == X.shape[1]:
            first, *others = segment_amplitudes(X, self._segment, "hann")
            return np.vstack([first, *others]) if others else first
        _, power = squared_amplitudes(X, self._segment)
        if self.scale == "power":
            return power
        if self.scale == "amplitude":
            return np.sqrt(power)
        logs = _log_spectrum(power)
        if self.scale == "log":
            return logs - logs.mean(axis=1, keepdims=True)
        if self.scale == "lines":
            return logs - _smooth_level(logs)
        _, envelope = squared_amplitudes(_envelope(X), self._segment)
        coarse = _pooled(power)
        parts = {
            "resonance": _log_spectrum(coarse + np.quantile(coarse, 0.1, axis=1, keepdims=True)),
            "line": np.log1p(np.exp(logs - uniform_filter1d(logs, 33, axis=1))),
            "envelope": np.sqrt(envelope[:, : len(self._parts["envelope"])]),
        }
        return np.hstack([PART_WEIGHTS[name] * row_shapes(part) for name, part in parts.items()])

    def _names(self) -> list[str]:
        return [f"{name}_{f:.8g}{self._unit}" for name, part in self._parts.items() for f in part]


def squared_amplitudes(X: NDArray, segment: int, **settings: Any) -> tuple[NDArray, NDArray]:
    """Return the frequencies above 0, in cycles a sample, and the squared amplitude at each.

    The last bin is scaled like the others, so that white noise is flat.
    """
    frequencies, power = power_spectrum(X, segment_length=segment, scaling="spectrum", **settings)
    power *= 2
    if min(segment, X.shape[-1]) % 2 == 0:
        power[..., -1] *= 2
    return frequencies[1:], power[..., 1:]


def _smooth_level(logs: NDArray) -> NDArray:
    """Smooth log spectra over about a thirtieth of the band: resonances stay, and lines go."""
    width = max(5, logs.shape[1] // 13 | 1)
    return uniform_filter1d(uniform_filter1d(logs, width, axis=1), width, axis=1)


def _log_spectrum(power: NDArray) -> NDArray:
    level = power.mean(axis=1, keepdims=True)
    return np.log(power / np.where(level > 0, level, 1) + LOG_FLOOR)


def _envelope(rows: NDArray) -> NDArray:
    """Return the envelope of each row, whitened so that no tone or band rules it."""
    size = fft.next_fast_len(rows.shape[1], real=True)
    spectrum = fft.rfft(rows - rows.mean(axis=1, keepdims=True), size)
    local_power = uniform_filter1d(np.abs(spectrum) ** 2, max(9, size // 32 | 1), axis=1)
    logs = _log_spectrum(np.abs(local_power))
    # Half of the broad shape is put back, so that resonances count for more than sensor noise.
    spectrum *= np.exp(_smooth_level(logs) / 4 - logs / 2)
    return np.abs(fft.ifft(spectrum, size)[:, : rows.shape[1]])


def _pooled(bins: NDArray) -> NDArray:
    """Average each four neighbouring columns."""
    size = min(4, bins.shape[1])
    return bins[:, : bins.shape[1] // size * size].reshape(len(bins), -1, size).mean(axis=2)
