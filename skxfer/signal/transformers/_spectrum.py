"""Spectra as features."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import fft
from scipy.ndimage import uniform_filter1d

from skxfer._utils.arrays import row_shapes
from skxfer._utils.validation import check_count, check_option, check_positive
from skxfer.signal.recordings._recording import Recording, map_recordings
from skxfer.signal.spectra._envelope import envelope_spectrum
from skxfer.signal.spectra._power import power_spectrum, quantile
from skxfer.signal.transformers._base import CommonRateTransformer, Samples
from skxfer.signal.transformers._envelope import ORDERS, check_revolutions, order_envelope

# 50 dB below the mean power, so that an emptied band cannot dominate distances between logs.
LOG_FLOOR = 1e-5
# The length of each part. Lines hold far more independent numbers than resonances or an envelope in
# Hz, so a likeness there is less often luck. In orders, the envelope names a fault at any speed.
RESONANCE_WEIGHT, LINE_WEIGHT, ENVELOPE_WEIGHT, ORDER_WEIGHT = 0.6, 1.0, 0.35, 1.0


class SpectrumTransformer(CommonRateTransformer):
    """Spectrum of each window or recording, averaged over half-overlapping Hann segments.

    The default sets three spectra side by side. Each is centred and has a fixed length, so gain,
    offset and units drop out.

    - ``resonance``, of length 0.6: the log spectrum at a quarter of the resolution. The level of
      its lowest tenth is added first, so that valleys of noise count for little. It outlasts a
      change of load or speed.
    - ``line``, of length 1: ``log(1 + power / local level)`` against the 33 bins around, which
      keeps the peaks and flattens the dips. It outlasts a change of sensor or fault size.
    - ``envelope``: the :func:`envelope_spectrum`, which shows how often a defect strikes. If the
      recordings in ``fit`` state their ``rpm``, it is in shaft orders as in
      :class:`EnvelopeTransformer`, has length 1 and outlasts a change of speed. Every recording
      then needs a speed, right to about 3%, or a speed profile. Otherwise it is in Hz, up to a
      sixteenth of the sampling rate, and has length 0.35.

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
        Frequency or shaft order of each output column, as in its name. 0 Hz is left out.
    n_channels_ : int
        Channels, whose columns stand side by side.
    n_features_in_ : int
        Samples a window. Not set for recordings.

    See Also
    --------
    EnvelopeTransformer : The envelope spectrum in shaft orders alone.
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
    >>> SpectrumTransformer().fit([Recording(X[0], 12_000, rpm=1800)]).get_feature_names_out()[-1]
    'envelope_20.00x'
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
        self._parts, self._in_orders = {self.scale: bins}, False
        if self.scale == "combined":
            if isinstance(X, list) and any(recording.mean_rpm for recording in X):
                map_recordings(self._check_speed, X)
                self._in_orders = True
            slow = ORDERS if self._in_orders else bins[: max(1, self._segment // 16)]
            self._parts = {"resonance": _pooled(bins[None])[0], "line": bins, "envelope": slow}
        self.frequencies_ = np.tile(np.concatenate(list(self._parts.values())), self.n_channels_)

    def _check_speed(self, recording: Recording) -> None:
        check_revolutions(
            recording,
            "Recordings in fit state theirs, so the envelope is in shaft orders. Give every "
            "recording its rpm, which estimate_speed can find, or else use make_windows.",
        )

    def _check_recording(self, recording: Recording) -> None:
        super()._check_recording(recording)
        if self._in_orders:
            self._check_speed(recording)

    def _transform_block(self, X: NDArray, recordings: list[Recording]) -> NDArray:
        X = self._at_common_rate(X, recordings)
        if self.scale == "combined":
            return self._combined(X, recordings)
        _, power = squared_amplitudes(X.reshape(-1, X.shape[-1]), self._segment)
        if self.scale == "power":
            return power
        if self.scale == "amplitude":
            return np.sqrt(power)
        logs = _log_spectrum(power)
        return logs - (logs.mean(axis=1, keepdims=True) if self.scale == "log" else _smooth(logs))

    def _combined(self, X: NDArray, recordings: list[Recording]) -> NDArray:
        rows = X.reshape(-1, X.shape[-1])
        _, power = squared_amplitudes(rows, self._segment)
        logs, coarse = _log_spectrum(power), _pooled(power)
        resonance = _log_spectrum(coarse + quantile(coarse, 0.1)[:, None])
        line = np.log1p(np.exp(logs - uniform_filter1d(logs, 33, axis=1)))
        if self._in_orders:
            weight, envelope = ORDER_WEIGHT, order_envelope(X, recordings).reshape(len(rows), -1)
        else:
            weight, envelope = ENVELOPE_WEIGHT, self._envelope(rows)
        parts = (RESONANCE_WEIGHT, resonance), (LINE_WEIGHT, line), (weight, envelope)
        return np.hstack([length * row_shapes(part) for length, part in parts])

    def _envelope(self, rows: NDArray) -> NDArray:
        """Return the whole band's envelope spectrum at the lowest bins of a segment."""
        frequencies, bands = envelope_spectrum(
            rows, self._segment, max_frequency=self._segment / 16, resolution=1
        )
        nearest = np.rint(np.arange(1, len(self._parts["envelope"]) + 1) / frequencies[1])
        return bands[:, 0].take(nearest.astype(int), axis=1, mode="clip")

    def _names(self) -> list[str]:
        return [
            f"{name}_{f:.2f}x"
            if name == "envelope" and self._in_orders
            else f"{name}_{f:.8g}{self._unit}"
            for name, frequencies in self._parts.items()
            for f in frequencies
        ]


def squared_amplitudes(X: NDArray, segment: int, **settings: Any) -> tuple[NDArray, NDArray]:
    """Return the frequencies above 0, in cycles a sample, and the squared amplitude at each.

    The last bin is scaled like the others, so that white noise is flat.
    """
    frequencies, power = power_spectrum(X, segment_length=segment, scaling="spectrum", **settings)
    power *= 2
    if min(segment, X.shape[-1]) % 2 == 0:
        power[..., -1] *= 2
    return frequencies[1:], power[..., 1:]


def _smooth(logs: NDArray) -> NDArray:
    """Smooth log spectra over about a thirtieth of the band: resonances stay, and lines go."""
    width = max(5, logs.shape[1] // 13 | 1)
    return uniform_filter1d(uniform_filter1d(logs, width, axis=1), width, axis=1)


def _log_spectrum(power: NDArray) -> NDArray:
    level = power.mean(axis=1, keepdims=True)
    return np.log(power / np.where(level > 0, level, 1) + LOG_FLOOR)


def _pooled(bins: NDArray) -> NDArray:
    """Average each four neighbouring columns."""
    size = min(4, bins.shape[1])
    return bins[:, : bins.shape[1] // size * size].reshape(len(bins), -1, size).mean(axis=2)
