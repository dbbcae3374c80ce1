"""From recordings to repaired segments, each at a steady speed and with its spectra.

Segments of one shape are transformed together. The FFT runs three times as fast on four rows or
more, and a short segment would otherwise spend most of its time in the overhead of NumPy's calls.
"""

from collections.abc import Iterable, Iterator
from copy import copy
from dataclasses import replace
from itertools import chain, groupby, islice, repeat, starmap

import numpy as np
from numpy.typing import NDArray

from skxfer._utils.arrays import row_blocks
from skxfer.signal.recordings._cutting import make_segments
from skxfer.signal.recordings._recording import Recording
from skxfer.signal.spectra._envelope import Baseband, demodulate, line_power
from skxfer.signal.spectra._families import LineSpectra, is_mains, line_spectra
from skxfer.signal.spectra._levels import band_edges, band_power
from skxfer.signal.spectra._power import padded_transform
from skxfer.signal.spectra._velocity import drift
from skxfer.signal.speed._angle import at_even_angles, speed_profiles
from skxfer.signal.speed._shaft import CLEAR, FASTEST, SLIP, ShaftSpeed, SpeedModel

SHORTEST_DROPOUT = 32  # equal samples in a row; neither a live sensor nor clipping gives so many
SPIKE, OVERLOAD = 3.0, 1000.0  # times the level that 99% of the samples stay below
REVOLUTIONS = 128  # at least, in a segment of a longer recording
SECONDS = 16.0  # the same without a speed: eight revolutions of the slowest shaft
BATCH_SIZE = 2**20  # samples that are transformed at once
WELCH_REVOLUTIONS = 50  # slip smears a fault's line over a finer resolution
USUAL_SPEED = 30.0  # Hz, for a first look when none is stated


class Segment:
    """A piece of a recording while it is measured. `origin` is the recording's place in its list.

    `rows`, `peaks`, `gaps` and `repairs` hold what `_repair` gives for each channel. `analyse` adds
    the other attributes, of which the spectra are those of the `live` channels. Speeds are in Hz.
    """

    tones: LineSpectra  # the low end of the plain spectrum
    envelopes: LineSpectra  # a row for each band of each channel
    halves: tuple[NDArray, NDArray]  # frequencies, and the envelope's power in each half
    bands: NDArray  # the power between the `band_edges`
    profile: NDArray | None = None  # the speed over its mean, if it changes
    shaft: ShaftSpeed | None = None  # the speed that the lines show
    rival: float | None = None  # a speed that they point to against the stated one

    def __init__(self, recording: Recording, origin: int, start: float) -> None:
        self.recording, self.origin, self.start = recording, origin, start
        self.rows: NDArray = np.zeros(recording.channels.shape, np.float32)
        repaired = map(_repair, recording.channels, self.rows)
        peaks, self.gaps, self.repairs = zip(*repaired, strict=True)
        self.peaks = np.array(peaks)
        self.live: list[int] = self.peaks.nonzero()[0].tolist() or [0]
        self.stated = (recording.mean_rpm or 0) / 60 or None
        self.slowest = 8 / recording.duration  # of the speeds whose harmonics it can part
        if self.stated and isinstance(recording.rpm, np.ndarray):
            self.profile = recording.rpm / recording.rpm.mean()

    @property
    def speed(self) -> float | None:
        """The measured speed, or else the stated one."""
        return self.shaft.frequency if self.shaft else self.stated

    @property
    def sharpness(self) -> float:
        """The highest standard score among the tones plus that in the envelope, but for hum."""
        both = self.tones.lines, self.envelopes.lines
        return sum(x.score[~is_mains(x.frequency, x.error)].max(initial=0) for x in both)

    def settings(self, speed: float | None) -> tuple[float, float]:
        """Return the highest frequency and the resolution that suit a speed, or an unknown one."""
        # The speed is rounded to steps of 6%, so that a machine's recordings share their settings.
        hertz = USUAL_SPEED * 2 ** (round(12 * np.log2((speed or USUAL_SPEED) / USUAL_SPEED)) / 12)
        # Forty orders suit most bearings, and every inner race must show three harmonics.
        max_order = max([40, *(3.5 * orders.inner for orders in self.recording.bearings.values())])
        resolution = hertz / WELCH_REVOLUTIONS if speed else min(0.5, 3 / self.recording.duration)
        return hertz * max_order, resolution

    def speed_model(self, speed: float) -> SpeedModel:
        """Return the model that scores speeds around this one."""
        bearings = self.recording.bearings.values()
        return SpeedModel(self.tones, self.envelopes, speed, bearings, self.stated)


def analyse(recordings: Iterable[Recording]) -> Iterator[list[Segment]]:
    """Yield the segments of each recording in turn, in batches of one shape and rate."""

    def kind(segment: Segment) -> tuple:
        rate, settings = segment.recording.sampling_rate, segment.settings(segment.stated)
        return segment.rows.shape, segment.live, segment.profile is None, rate, settings

    segments = chain.from_iterable(starmap(_cut, enumerate(recordings)))
    for (shape, *_), alike in groupby(segments, kind):
        # Larger batches are slower, as their arrays leave the processor's cache.
        while batch := list(islice(alike, min(16, max(1, BATCH_SIZE // (shape[0] * shape[1]))))):
            yield list(map(_with_speed, _with_spectra(batch, batch[0].stated)))


def _cut(origin: int, recording: Recording) -> Iterator[Segment]:
    """Cut a recording into equal segments of 4,096 to four million samples."""
    n, rpm = len(recording.signal), recording.mean_rpm
    count = int(recording.duration / (REVOLUTIONS * 60 / rpm if rpm else SECONDS))
    count = max(min(count, n // 2**12), -(-n // 2**22))
    if count == 1:
        return iter([Segment(recording, origin, 0.0)])
    pieces = make_segments([recording], seconds=n // count / recording.sampling_rate)
    return map(Segment, pieces.X, repeat(origin), pieces.start.tolist())


def _with_spectra(segments: list[Segment], speed: float | None) -> list[Segment]:
    """Take the spectra of segments of one kind, and follow each speed that was not given."""
    baseband = _transform(segments, speed)
    for i, profile in enumerate(speed_profiles(baseband) if segments[0].profile is None else ()):
        if profile is not None:
            followed = copy(segments[i])
            followed.profile = profile
            _transform([followed], speed)
            # In noise some profile always fits. The right one makes the lines stand out more, by
            # at least twice the standard error of a sum of two standard scores.
            if followed.sharpness > segments[i].sharpness + 2 * np.sqrt(2):
                segments[i] = followed
    return segments


def _transform(segments: list[Segment], speed: float | None) -> Baseband:
    """Set the spectra of each segment, and return the slow signals that they were taken of."""
    recording, live = segments[0].recording, segments[0].live
    n, rate = len(recording.signal), recording.sampling_rate
    max_frequency, resolution = segments[0].settings(speed)
    edges = band_edges(recording.duration, rate)
    rows, parts = [(segment, channel) for segment in segments for channel in live], []
    for block in row_blocks(len(rows), n, BATCH_SIZE):
        transform = padded_transform(np.array([_steady(*row) for row in rows[block]]))
        *signals, slow_rate = demodulate(transform, n, rate, max_frequency)
        parts.append([*signals, band_power(transform, n, rate, edges)])
    envelopes, tones, bands = (
        np.concatenate(blocks).reshape(len(segments), len(live), *blocks[0].shape[1:])
        for blocks in zip(*parts, strict=True)
    )
    for (segment, channel), row in zip(rows, chain.from_iterable(envelopes), strict=True):
        _blank(row, segment.gaps[channel], segment.profile)

    half = envelopes.shape[-1] // 2
    halves = envelopes[:, :, 0, : 2 * half].reshape(len(segments), len(live), 2, half)
    frequencies, half_power = line_power(halves, slow_rate)
    plain = line_spectra(*line_power(tones, slow_rate, resolution))
    demodulated = line_spectra(*line_power(envelopes, slow_rate, resolution))
    for i, segment in enumerate(segments):
        segment.tones, segment.envelopes = plain[i], demodulated[i]
        segment.halves, segment.bands = (frequencies, half_power[i]), bands[i]
    return Baseband(envelopes, tones, slow_rate)


def _steady(segment: Segment, channel: int) -> NDArray:
    """Return a channel without its drift, and as if the shaft had turned at one speed."""
    row = segment.rows[channel]
    # An offset that drifts would leak into every band, as the transform has no taper.
    sums = row[: len(row) // 16 * 16].reshape(16, -1).sum(axis=1).tolist()
    if max(sums) - min(sums) > np.sqrt(row @ row * len(row)) / 64:  # a quarter of the RMS
        lowest = min(segment.stated or 2, 2)  # Hz
        row = row - np.float32(drift(row, lowest * segment.recording.duration))
    # A tone that sweeps is not seen as one, and would beat in the envelope.
    return row if segment.profile is None else at_even_angles(row, segment.profile)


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


def _with_speed(segment: Segment) -> Segment:
    """Measure the speed, near the stated one if there is one."""
    recording, stated, slowest = segment.recording, segment.stated, segment.slowest
    if recording.mean_rpm == 0:
        return segment
    model = segment.speed_model(stated or USUAL_SPEED)
    if stated is None:
        if guess := model.anywhere(slowest):
            segment.profile = None
            (segment,) = _with_spectra([segment], guess.frequency)
            segment.shaft = segment.speed_model(guess.frequency).anywhere(slowest)
        return segment
    is_channel, lowest, highest = isinstance(recording.rpm, np.ndarray), stated, stated
    if segment.profile is not None and not is_channel:
        # One stated figure may be any of the speeds that the shaft passed through.
        lowest, highest = stated / segment.profile.max(), stated / segment.profile.min()
    shaft = model.near(lowest, highest) if stated >= slowest else None
    if shaft and is_channel and abs(shaft.frequency / stated - 1) > SLIP:
        # A speed channel is believed, and lines that disagree with it put it in doubt.
        segment.rival = shaft.frequency
        return segment

    # The usual mistakes are pulses miscounted by two, and Hz given for rpm. A machine with a strong
    # second harmonic is told from those by its lines at the stated speed.
    rival = model.dominant_near(stated / 2, slowest)
    has_line = np.any(np.abs(segment.tones.lines.frequency / stated - 1) < SLIP)
    if not (has_line or (shaft and shaft.evidence > CLEAR)):
        rival = rival or model.dominant_near(2 * stated, slowest)
        if not rival and 60 * stated < FASTEST:
            first = next(_cut(0, replace(recording, rpm=3600 * stated)))
            (first,) = _with_spectra([first], 60 * stated)
            rival = first.speed_model(60 * stated).dominant_near(60 * stated, first.slowest)
    segment.shaft, segment.rival = shaft, rival
    return segment


def _repair(samples: NDArray, out: NDArray) -> tuple[float, NDArray, tuple[str, ...]]:
    """Write one channel to `out`, centred and over its peak, with the recorder's faults bridged.

    Return the peak, which is zero for a channel that is constant most of the time; the start and
    stop of each dropout as shares of the length; and what was done, in words.
    """
    gaps = _dropouts(samples)
    n_lost, remarks, peak = sum(stop - start for start, stop in gaps), [], 0.0
    if 2 * n_lost < len(samples):
        centred = samples - _quantile(samples, 0.5)
        if count := _bridge_spikes(centred):
            remarks.append(f"had {count} overloaded sample{'s' * (count > 1)}, now bridged")
        if n_lost:
            _bridge_dropouts(centred, gaps)
            remarks.append(f"lost {n_lost / len(samples):.1%} of its samples, now bridged")
        peak = float(max(centred.max(), -centred.min()))
    if not peak:
        return 0.0, gaps[:0], ("is dead",)
    np.divide(centred, peak, out=out, casting="unsafe")
    out -= out.mean()
    return peak, gaps / len(samples), tuple(remarks)


def _quantile(samples: NDArray, share: float) -> np.floating:
    """Return a quantile of about a thousand of the samples."""
    some = np.sort(samples[:: 1 + len(samples) // 1000 | 1])
    return some[int((len(some) - 1) * share)]


def _dropouts(samples: NDArray) -> NDArray:
    """Return where each long run of equal samples starts and stops, one run a row."""
    sparse = samples[:: SHORTEST_DROPOUT // 4]
    repeats = sparse[1:] == sparse[:-1]
    if not np.any(repeats[2:] & repeats[1:-1] & repeats[:-2]):
        return np.zeros((0, 2), int)
    changes = np.r_[0, 1 + np.flatnonzero(samples[1:] != samples[:-1]), len(samples)]
    lengths = np.diff(changes)
    # A coarse converter repeats its values anyway, so a run must also be far longer than usual.
    is_long = lengths >= SHORTEST_DROPOUT * np.median(lengths)
    is_long |= 2 * lengths >= len(samples)
    return np.c_[changes[:-1], changes[1:]][is_long]


def _bridge_spikes(centred: NDArray) -> int:
    """Interpolate over impossible samples in place, and return how many were overloads.

    A large sample between two small ones is electrical, as no anti-alias filter passes it. But
    if such samples come regularly they are impacts, from a sensor that has no such filter.
    """
    magnitudes = np.abs(centred)
    level = _quantile(magnitudes, 0.99)
    places = np.flatnonzero(magnitudes > SPIKE * float(level))
    if not len(places):
        return 0
    before, sizes, after = (magnitudes.take(places + step, mode="wrap") for step in (-1, 0, 1))
    is_overload = (sizes / OVERLOAD > level) & (level > 0)
    is_alone = np.maximum(before, after) < sizes / 4
    spoiled = places[is_overload | (is_alone & ~_is_regular(places[is_alone]))]
    beside = np.setdiff1d(np.r_[spoiled - 1, spoiled + 1].clip(0, len(centred) - 1), spoiled)
    if len(beside):
        centred[spoiled] = np.interp(spoiled, beside, centred[beside])
    return int(is_overload.sum())


def _is_regular(places: NDArray) -> np.bool_:
    """Tell whether most intervals between many places are within a tenth of the usual one."""
    intervals = np.diff(places)
    if len(intervals) < 16:
        return np.False_
    return np.mean(np.abs(intervals / np.median(intervals) - 1) < 0.1) > 0.5


def _bridge_dropouts(centred: NDArray, gaps: NDArray) -> None:
    """Fill each gap in place, fading from the mirror image of one side into that of the other.

    The filling has the signal's own spectrum and level, and it joins both sides without a step.
    """
    is_kept = np.ones(len(centred), bool)
    for start, stop in gaps:
        is_kept[start:stop] = False
    kept, n_lost = centred[is_kept], 0
    for start, stop in gaps:
        steps, place = np.arange(stop - start), start - n_lost
        left = kept.take(place - 1 - steps, mode="wrap")
        right = kept.take(place + steps[::-1], mode="wrap")
        fade = np.pi / 2 * (steps + 0.5) / len(steps)
        centred[start:stop] = np.cos(fade) * left + np.sin(fade) * right
        n_lost += len(steps)
