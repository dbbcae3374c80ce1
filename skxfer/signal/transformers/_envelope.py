"""The envelope spectrum of windows, in orders of the shaft speed."""

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import fft
from scipy.ndimage import uniform_filter1d

from skxfer._validation import check_positive
from skxfer.signal._recording import Recording
from skxfer.signal._spectrum import power_spectrum
from skxfer.signal.transformers._base import Samples, SignalTransformer
from skxfer.signal.transformers._spectrum import LOG_FLOOR, smooth_level

STEPS = 40  # bins an order
MAX_ORDER = 64
SEGMENT = 10  # revolutions; slip smears a fault's line over a finer resolution
SLIP = 0.03
# Evenly spaced up to 2.5 orders, and then 2% apart, as slip is a share of the order.
ORDERS = np.concatenate([np.arange(8, 50) / 20, 2.5 * 1.02 ** np.arange(106)])


def envelope_power(rows: NDArray, revolutions: float) -> NDArray:
    """Return the squared envelope's power at orders ``0, 1 / STEPS, ... MAX_ORDER``."""
    envelope = _envelope(rows, revolutions)
    segment = min(2 * MAX_ORDER * SEGMENT, envelope.shape[1])
    power = power_spectrum(
        envelope, segment_length=segment, overlap=0.75, n_fft=2 * MAX_ORDER * STEPS
    )[1]
    return power + LOG_FLOOR * power.mean(axis=1, keepdims=True) + np.finfo(rows.dtype).tiny


def _envelope(rows: NDArray, revolutions: float) -> NDArray:
    """Return the squared envelope of the whitened rows, at ``2 * MAX_ORDER`` samples a turn."""
    size = fft.next_fast_len(rows.shape[1], real=True)
    turns = revolutions * size / rows.shape[1]
    spectrum = fft.rfft(rows - rows.mean(axis=1, keepdims=True), size)
    power = spectrum.real**2 + spectrum.imag**2
    level = power.mean(axis=1, keepdims=True)
    level[level == 0] = 1
    # Dividing by the level over one order flattens the tones of shafts and gears. Half of the
    # broad shape is put back, so that resonances count for more than bands of sensor noise.
    local = np.abs(uniform_filter1d(power / level, max(9, round(turns) | 1), axis=1)) + LOG_FLOOR
    spectrum *= np.exp(smooth_level(np.log(local)) / 4) / np.sqrt(local * level * size)
    analytic = fft.ifft(spectrum, size)
    ripple = fft.rfft(analytic.real**2 + analytic.imag**2)
    ripple[:, 0] = 0
    envelope = fft.irfft(ripple, max(4, round(2 * MAX_ORDER * turns)))
    return envelope[:, : max(4, round(2 * MAX_ORDER * revolutions))]


class EnvelopeTransformer(SignalTransformer):
    """Envelope spectrum of each window in shaft orders, over its noise floor.

    A defect strikes a fixed number of times a revolution, so its peaks stay in place when the
    speed, the sensor or the mounting changes. The window is whitened first, so there is no band
    to choose. Each value is the highest within 3% of its order, which allows for slip.

    Parameters
    ----------
    revolutions : float, default=20.0
        Shaft revolutions a window. For recordings of several speeds, see :func:`measure`.

    Attributes
    ----------
    orders_ : ndarray of shape (n_features_out,)
        Order of each output column, from 0.4 to 20.
    n_features_in_ : int
        Columns of `X`.

    Examples
    --------
    >>> turns = np.linspace(0, 20, 8000)
    >>> noise = np.random.default_rng(0).normal(size=(1, 8000))
    >>> envelope = EnvelopeTransformer(revolutions=20)
    >>> peaks = envelope.fit_transform(noise * (1 + np.cos(2 * np.pi * 3.6 * turns)))[0]
    >>> round(float(envelope.orders_[peaks == peaks.max()].mean()), 1)
    3.6
    """

    def __init__(self, revolutions: float = 20.0) -> None:
        self.revolutions = revolutions

    def _learn(self, X: Samples, y: ArrayLike | None) -> None:
        check_positive("revolutions", self.revolutions)
        self.orders_ = ORDERS.copy()

    def _transform_windows(self, X: NDArray) -> NDArray:
        return self._peaks(X.reshape(-1, X.shape[-1]), self.revolutions)

    def _transform_recording(self, recording: Recording) -> NDArray:
        if not recording.mean_rpm:
            raise ValueError("It has no rpm, which EnvelopeTransformer needs.")
        return self._peaks(recording.channels, recording.duration * recording.mean_rpm / 60)

    def _peaks(self, X: NDArray, revolutions: float) -> NDArray:
        power = envelope_power(X, revolutions)[:, : 21 * STEPS]
        edges = np.rint(STEPS * ORDERS[:, None] * [1 - SLIP, 1 + SLIP]).astype(int) + np.arange(2)
        peaks = np.maximum.reduceat(power, edges.ravel(), axis=1)[:, ::2]
        # Below the median, which a strong fault's harmonics and sidebands would lift.
        floor = np.quantile(power, 0.35, axis=1, keepdims=True)
        return np.sqrt(peaks / floor)

    def _names(self) -> list[str]:
        return [f"envelope_{order:.2f}x" for order in self.orders_]
