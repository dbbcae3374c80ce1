"""From recordings to repaired segments, each with its spectra and its shaft speed."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain, groupby, islice, repeat, starmap
from typing import NamedTuple

import numpy as np

from skxfer.signal.evidence._repair import Segment, repair
from skxfer.signal.evidence._spectra import (
    BATCH_SIZE,
    USUAL_SPEED,
    Spectra,
    settings,
    steady_spectra,
)
from skxfer.signal.recordings._cutting import make_segments
from skxfer.signal.recordings._recording import Recording
from skxfer.signal.speed._shaft import CLEAR, FASTEST, SLIP, ShaftSpeed, SpeedModel

REVOLUTIONS = 128  # at least, in a segment of a longer recording
SECONDS = 16.0  # the same without a speed: eight revolutions of the slowest shaft


class Analysis(NamedTuple):
    """A segment, its spectra, and the speed that their lines show, if they show one.

    `rival` is a speed in Hz that the signal points to against the stated one.
    """

    segment: Segment
    spectra: Spectra
    found: ShaftSpeed | None
    rival: float | None

    @property
    def speed(self) -> float | None:
        """In Hz: the measured speed, or else the stated one."""
        return self.found.frequency if self.found else _stated(self.segment)


def analyse(recordings: Iterable[Recording]) -> Iterator[list[Analysis]]:
    """Analyse each segment of each recording in turn, in batches of one shape and rate."""
    segments = chain.from_iterable(starmap(_segments, enumerate(recordings)))
    for (_, shape, *_), alike in groupby(segments, _batch_key):
        # Larger batches are slower, as their arrays leave the processor's cache.
        size = min(16, max(1, BATCH_SIZE // (shape[0] * shape[1])))
        while batch := list(islice(alike, size)):
            yield list(map(_with_speed, batch, steady_spectra(batch, _stated(batch[0]))))


def _segments(origin: int, recording: Recording) -> Iterator[Segment]:
    """Cut a recording into equal segments of 4,096 to four million samples, and repair each."""
    n, rpm = len(recording.signal), recording.mean_rpm
    count = int(recording.duration / (REVOLUTIONS * 60 / rpm if rpm else SECONDS))
    count = max(min(count, n // 2**12), -(-n // 2**22))
    if count == 1:
        return iter([repair(recording, origin, 0.0)])
    pieces = make_segments([recording], seconds=n // count / recording.sampling_rate)
    return map(repair, pieces.X, repeat(origin), pieces.start.tolist())


def _batch_key(segment: Segment) -> tuple:
    recording, speed = segment.recording, _stated(segment)
    has_profile = bool(speed) and isinstance(recording.rpm, np.ndarray)
    rate, shape = recording.sampling_rate, segment.rows.shape
    return rate, shape, segment.live, has_profile, settings(segment, speed)


def _stated(segment: Segment) -> float | None:
    return (segment.recording.mean_rpm or 0) / 60 or None


def _with_speed(segment: Segment, spectra: Spectra) -> Analysis:
    """Measure the speed, near the stated one if there is one."""
    recording, stated = segment.recording, _stated(segment)
    if recording.mean_rpm == 0:
        return Analysis(segment, spectra, None, None)
    model, slowest = _model(segment, spectra, stated or USUAL_SPEED), _slowest(segment)
    if stated is None:
        if found := model.anywhere(slowest, spectra.envelopes.families):
            (spectra,) = steady_spectra([segment], found.frequency)
            model = _model(segment, spectra, found.frequency)
            found = model.anywhere(slowest, spectra.envelopes.families)
        return Analysis(segment, spectra, found, None)
    is_channel, lowest, highest = isinstance(recording.rpm, np.ndarray), stated, stated
    if spectra.profile is not None and not is_channel:
        # One stated figure may be any of the speeds that the shaft passed through.
        lowest, highest = stated / spectra.profile.max(), stated / spectra.profile.min()
    found = model.near(lowest, highest) if stated >= slowest else None
    if found and is_channel and abs(found.frequency / stated - 1) > SLIP:
        # A speed channel is believed, and lines that disagree with it put it in doubt.
        return Analysis(segment, spectra, None, found.frequency)

    # The usual mistakes are pulses miscounted by two, and Hz given for rpm. A machine with a strong
    # second harmonic is told from those by its lines at the stated speed.
    rival = _dominant_near(model, stated / 2, slowest)
    has_line = np.any(np.abs(spectra.tones.lines.frequency / stated - 1) < SLIP)
    if not (has_line or (found and found.evidence > CLEAR)):
        rival = rival or _dominant_near(model, 2 * stated, slowest)
        if not rival and 60 * stated < FASTEST:
            first = next(_segments(0, replace(recording, rpm=3600 * stated)))
            model = _model(first, steady_spectra([first], 60 * stated)[0], 60 * stated)
            rival = _dominant_near(model, 60 * stated, _slowest(first))
    return Analysis(segment, spectra, found, rival)


def _model(segment: Segment, spectra: Spectra, speed: float) -> SpeedModel:
    tones, envelope = (own.lines.below(18 * speed) for own in (spectra.tones, spectra.envelopes))
    return SpeedModel(tones, envelope, segment.recording.bearings.values(), _stated(segment))


def _slowest(segment: Segment) -> float:
    """Return the lowest speed whose harmonics the segment is long enough to part."""
    return 8 / segment.recording.duration


def _dominant_near(model: SpeedModel, speed: float, slowest: float) -> float | None:
    """Return a speed near this one, if it is clear and has the dominant tone."""
    if not (abs((dominant := model.dominant) / speed - 1) < SLIP and dominant > slowest):
        return None
    found = model.near(dominant, dominant, SLIP)
    return found.frequency if found and found.is_exact and found.evidence > CLEAR else None
