"""The spectra of some segments, each brought to a steady speed.

Segments of one shape are transformed together. The FFT runs three times as fast on four rows or
more, and a short segment would otherwise spend most of its time in the overhead of NumPy's calls.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from skxfer._utils.arrays import row_blocks
from skxfer.signal.evidence._repair import Segment
from skxfer.signal.evidence._signatures import is_mains
from skxfer.signal.spectra._envelope import Baseband, demodulate, line_power
from skxfer.signal.spectra._families import LineSpectra, line_spectra
from skxfer.signal.spectra._levels import band_edges, band_power
from skxfer.signal.spectra._power import padded_transform
from skxfer.signal.speed._angle import at_even_angles
from skxfer.signal.speed._tracking import speed_profiles

BATCH_SIZE = 2**20  # samples that are transformed at once
WELCH_REVOLUTIONS = 50  # slip smears a fault's line over a finer resolution
USUAL_SPEED = 30.0  # Hz, for a first look when none is stated


@dataclass(frozen=True, eq=False)
class Spectra:
    """The spectra of one segment's live channels.

    `tones` is the low end of their own spectra, and `envelopes` has a row for each band of each.
    `halves` holds the frequencies and the power of the envelope in each half of the segment, and
    `bands` the power between the `band_edges`. `profile` is the speed profile that was removed.
    """

    tones: LineSpectra
    envelopes: LineSpectra
    halves: tuple[NDArray, NDArray]
    bands: NDArray
    profile: NDArray | None

    @property
    def sharpness(self) -> float:
        """The highest standard score among the tones plus that in the envelope, but for hum."""
        every = self.tones.lines, self.envelopes.lines
        return sum(own.score[~is_mains(own.frequency, own.error)].max(initial=0) for own in every)


def settings(segment: Segment, speed: float | None) -> tuple[float, float]:
    """Return the highest frequency and the resolution that suit a speed in Hz, or an unknown one.

    The speed is rounded to steps of 6%, so that a machine's recordings share their settings.
    """
    rounded = USUAL_SPEED * 2 ** (round(12 * np.log2((speed or USUAL_SPEED) / USUAL_SPEED)) / 12)
    # Forty orders suit most bearings, and every inner race must show three harmonics.
    max_order = max([40, *(3.5 * own.inner for own in segment.recording.bearings.values())])
    resolution = rounded / WELCH_REVOLUTIONS if speed else min(0.5, 3 / segment.recording.duration)
    return rounded * max_order, resolution


def steady_spectra(segments: list[Segment], speed: float | None) -> list[Spectra]:
    """Return the spectra of segments that have the same shape and `settings`."""
    stated = [np.asarray(own.recording.rpm) for own in segments]
    if stated[0].ndim and speed:
        profiles = [rpm / rpm.mean() for rpm in stated]
        return _spectra(segments, speed, profiles)[0]
    spectra, baseband = _spectra(segments, speed, [None] * len(segments))
    for index, profile in enumerate(speed_profiles(baseband)):
        if profile is not None:
            (followed,), _ = _spectra([segments[index]], speed, [profile])
            # In noise some profile always fits. The right one makes the lines stand out more, by
            # at least twice the standard error of a sum of two standard scores.
            if followed.sharpness > spectra[index].sharpness + 2 * np.sqrt(2):
                spectra[index] = followed
    return spectra


def _spectra(
    segments: list[Segment], speed: float | None, profiles: list[NDArray | None]
) -> tuple[list[Spectra], Baseband]:
    recording, live = segments[0].recording, segments[0].live
    n, rate = len(recording.signal), recording.sampling_rate
    max_frequency, resolution = settings(segments[0], speed)
    edges = band_edges(recording.duration, rate)
    rows = [(own.rows[i], p) for own, p in zip(segments, profiles, strict=True) for i in live]
    parts = []
    for block in row_blocks(len(rows), n, BATCH_SIZE):
        # The speed is steadied first. A tone that sweeps is not seen as one, and would beat.
        steady = [row if p is None else at_even_angles(row, p) for row, p in rows[block]]
        transform = padded_transform(np.array(steady))
        *signals, slow_rate = demodulate(transform, n, rate, max_frequency)
        parts.append([*signals, band_power(transform, n, rate, edges)])
    envelopes, tones, bands = (
        np.concatenate(own).reshape(len(segments), len(live), *own[0].shape[1:])
        for own in zip(*parts, strict=True)
    )
    for own, segment, profile in zip(envelopes, segments, profiles, strict=True):
        for channel, index in zip(own, live, strict=True):
            _blank(channel, segment.gaps[index], profile)

    half = envelopes.shape[-1] // 2
    halves = envelopes[:, :, 0, : 2 * half].reshape(len(segments), len(live), 2, half)
    frequencies, half_power = line_power(halves, slow_rate)
    columns = (
        line_spectra(*line_power(tones, slow_rate, resolution)),
        line_spectra(*line_power(envelopes, slow_rate, resolution)),
        [(frequencies, own) for own in half_power],
        bands,
        profiles,
    )
    return list(map(Spectra, *columns)), Baseband(envelopes, tones, slow_rate)


def _blank(envelopes: NDArray, gaps: NDArray, profile: NDArray | None) -> None:
    """Hold the envelopes at their mean through each dropout, as its filling is no measurement."""
    if not len(gaps):
        return
    if profile is not None:
        angles = np.cumsum(profile) / profile.sum()
        gaps = np.interp(gaps, np.linspace(0, 1, len(angles)), angles)
    is_lost = np.zeros(envelopes.shape[1], bool)
    for start, stop in (gaps * len(is_lost)).astype(int):
        is_lost[max(0, start - 20) : stop + 20] = True  # the joins ring on for a quarter of a turn
    envelopes[:, is_lost] = 0 if is_lost.all() else envelopes[:, ~is_lost].mean(axis=1)[:, None]
