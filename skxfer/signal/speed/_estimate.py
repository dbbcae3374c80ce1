"""The shaft's speed and angle, from the vibration itself."""

from itertools import chain

import numpy as np
from numpy.typing import NDArray

from skxfer._utils.validation import check_count
from skxfer.signal.evidence._segments import analyse
from skxfer.signal.recordings._recording import Recording
from skxfer.signal.spectra._envelope import demodulate
from skxfer.signal.spectra._power import scaled_transform
from skxfer.signal.speed._angle import at_even_angles


def follow_speed(recording: Recording) -> NDArray:
    """Follow the shaft's speed over a recording.

    A change of speed moves all lines along a log-frequency axis, which gives the speed profile.
    Its scale is the speed at which the shaft's harmonics and the bearings' orders best explain the
    lines of the spectrum and of the envelope.

    Parameters
    ----------
    recording : Recording
        A stated ``rpm`` is refined by 20% at most, and stands unless the lines are clear. Without
        one, speeds from 25 to 24,000 rpm are tried. ``fault_orders`` help.

    Returns
    -------
    ndarray of shape (n_samples,)
        In rpm. NaN where there is neither a line nor a stated speed.

    See Also
    --------
    estimate_speed : The mean of this.

    Examples
    --------
    >>> from skxfer.datasets import simulate_domain
    >>> (run_up,) = simulate_domain(["outer"], rpm=1500, speed_change=(0.8, 1.2))
    >>> follow_speed(run_up)[[4800, -4800]].round(-2).tolist()
    [1300.0, 1700.0]
    """
    parts = []
    for segment in chain.from_iterable(analyse([recording])):
        profile = np.ones(2) if segment.profile is None else segment.profile
        places = np.linspace(0, len(profile) - 1, segment.rows.shape[1])
        speed = segment.speed or np.nan
        parts.append(60 * speed * np.interp(places, np.arange(len(profile)), profile))
    n_left_over = len(recording.signal) - sum(map(len, parts))
    return np.pad(np.concatenate(parts), (0, n_left_over), "edge")


def estimate_speed(recording: Recording) -> float | None:
    """Estimate the shaft's mean speed, as :func:`follow_speed` does.

    Parameters
    ----------
    recording : Recording
        With or without an ``rpm``.

    Returns
    -------
    float or None
        In rpm. None if there is neither a line nor a stated speed.

    Examples
    --------
    >>> from dataclasses import replace
    >>> from skxfer.datasets import simulate_domain
    >>> (recording,) = simulate_domain(["normal"], rpm=1300)
    >>> round(estimate_speed(replace(recording, rpm=None)), -2)
    1300.0
    """
    speed = follow_speed(recording)
    return None if np.isnan(speed).all() else float(np.nanmean(speed))


def resample_to_angle(
    recording: Recording, samples_per_revolution: int = 128, *, envelope: bool = False
) -> NDArray:
    r"""Resample a recording at even steps of the shaft's angle (computed order tracking).

    The angle is the integral of the speed, :math:`\theta(t) = \int_0^t f(u)\,du`. The signal is
    interpolated at the times when it reaches each step, and orders that the steps cannot carry are
    filtered out.

    Parameters
    ----------
    recording : Recording
        With one ``rpm`` a sample, or else :func:`follow_speed` gives it.
    samples_per_revolution : int, default=128
        Orders above half of this are filtered out.
    envelope : bool, default=False
        Resample the log envelope of :func:`envelope_spectrum` instead. Take it here and not
        afterwards, as the resonances that carry it lie above those orders.

    Returns
    -------
    ndarray of shape (n_angles,) or (n_angles, n_channels)
        With as many dimensions as the signal.

    References
    ----------
    K. R. Fyfe and E. D. S. Munck, Analysis of computed order tracking, Mechanical Systems and
    Signal Processing 11(2), 1997.

    Examples
    --------
    >>> rpm = np.linspace(600, 1200, 8000)
    >>> twice_a_turn = np.sin(4 * np.pi * np.cumsum(rpm) / 60 / 2000)
    >>> even = resample_to_angle(Recording(twice_a_turn, 2000, rpm=rpm), 16)
    >>> round(float(np.fft.rfftfreq(len(even), 1 / 16)[np.abs(np.fft.rfft(even)).argmax()]), 1)
    2.0
    """
    check_count("samples_per_revolution", samples_per_revolution)
    rpm = recording.rpm if isinstance(recording.rpm, np.ndarray) else follow_speed(recording)
    if not (speed := rpm.mean() / 60) > 0:
        raise ValueError("No shaft speed was found in the signal. Give the rpm.")
    rows = recording.channels
    if envelope:
        transform, _ = scaled_transform(rows)
        highest = speed * samples_per_revolution
        rows = demodulate(transform, len(rpm), recording.sampling_rate, highest).envelopes[:, 0]
    n_angles = max(1, round(speed * recording.duration * samples_per_revolution))
    return at_even_angles(rows, rpm, n_angles).T.reshape(-1, *recording.signal.shape[1:])
