"""The envelope spectrum as features, in orders of the shaft speed."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from skxfer._utils.validation import check_positive
from skxfer.signal.recordings._recording import Recording, rounded_rpm
from skxfer.signal.spectra._envelope import envelope_spectrum
from skxfer.signal.spectra._power import quantile
from skxfer.signal.speed._angle import at_even_angles
from skxfer.signal.speed._shaft import SLIP
from skxfer.signal.transformers._base import Samples, SignalTransformer

# Evenly spaced up to 2.5 orders, and then 2% apart, as slip is a share of the order.
ORDERS = np.concatenate([np.arange(8, 50) / 20, 2.5 * 1.02 ** np.arange(106)])


class EnvelopeTransformer(SignalTransformer):
    """Envelope spectrum of each window or recording in shaft orders, over its noise floor.

    A defect strikes a fixed number of times a revolution, so its peaks stay in place when the
    speed, the sensor or the mounting changes. This is :func:`envelope_spectrum`, averaged over its
    bands and over segments of ten revolutions, as slip would smear a line at any finer resolution.
    Each value is the highest within 3% of its order, which allows for slip too.

    Parameters
    ----------
    revolutions : float, default=20.0
        Shaft revolutions a window. A recording uses its own ``rpm``, which may be a profile.

    Attributes
    ----------
    orders_ : ndarray of shape (n_features_out,)
        Order of each output column, from 0.4 to 20 for each channel.
    n_channels_ : int
        Channels, whose columns stand side by side.
    n_features_in_ : int
        Samples a window. Not set for recordings.

    See Also
    --------
    FaultEvidenceTransformer : Columns that mean the same for every type of bearing.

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
        self.orders_ = np.tile(ORDERS, self.n_channels_)

    def _check_recording(self, recording: Recording) -> None:
        check_revolutions(recording, "Give it one; estimate_speed can find it.")

    def _transform_block(self, X: NDArray, recordings: list[Recording]) -> NDArray:
        return order_envelope(X, recordings) if recordings else _peaks(X, self.revolutions)

    def _names(self) -> list[str]:
        return [f"envelope_{order:.2f}x" for order in ORDERS]


def check_revolutions(recording: Recording, advice: str) -> None:
    """Refuse a recording that states no speed, or is shorter than one revolution."""
    if not (rpm := recording.mean_rpm):
        raise ValueError(f"It has no rpm above 0. {advice}")
    if recording.duration < 60 / rpm:
        raise ValueError(
            f"It is too short: it lasts {recording.duration:.3g} s, and one revolution "
            f"{60 / rpm:.3g} s. Shaft orders need several, so cut segments of eight or more."
        )


def order_envelope(X: NDArray, recordings: list[Recording]) -> NDArray:
    """Return the envelope's peaks at `ORDERS`, for one of the `stacked_blocks` of recordings.

    `X` holds a copy of their samples, at any rate, and is overwritten.
    """
    for channels, recording in zip(X, recordings, strict=True):
        if isinstance(recording.rpm, np.ndarray):
            channels[:] = at_even_angles(channels, recording.rpm)
    return _peaks(X, recordings[0].duration * rounded_rpm(recordings[0]) / 60)


def _peaks(X: NDArray, revolutions: float) -> NDArray:
    """Return the highest amplitude near each of `ORDERS` over the floor, along the last axis."""
    samples_a_turn = X.shape[-1] / revolutions
    orders, bands = envelope_spectrum(X, samples_a_turn, max_frequency=40, resolution=0.1)
    amplitude = bands.mean(axis=-2)[..., : np.searchsorted(orders, 1.1 * ORDERS[-1]) + 1]
    # Below the median, which a strong fault's harmonics and sidebands would lift.
    floor = quantile(amplitude, 0.35)[..., None]
    ratio = amplitude / np.where(floor > 0, floor, np.inf)
    # Orders that the sampling rate cannot carry read as the floor.
    return highest_near_orders(np.concatenate([ratio, np.ones_like(floor)], axis=-1), orders[1])


def highest_near_orders(spectra: NDArray, step: float) -> NDArray:
    """Return the highest value within slip of each of `ORDERS`, from bins `step` orders apart."""
    edges = np.rint(ORDERS[:, None] * [1 - SLIP, 1 + SLIP] / step).astype(int) + np.arange(2)
    edges = np.minimum(edges.ravel(), spectra.shape[-1] - 1)
    return np.maximum.reduceat(spectra, edges, axis=-1)[..., ::2]
