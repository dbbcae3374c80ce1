from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose

from skxfer.datasets import simulate_domain
from skxfer.signal import FaultEvidenceTransformer, follow_speed, measure, measure_each


def test_recordings_are_measured_the_same_together_and_alone():
    steady = simulate_domain(duration=2, n_channels=2)
    (run_up,) = simulate_domain(["outer"], duration=2, n_channels=2, speed_change=(0.8, 1.2))
    recordings = [
        *steady,
        run_up,
        replace(steady[1], rpm=1790, signal=1e6 * steady[1].signal, unit="g"),
        replace(run_up, rpm=np.linspace(1440, 2160, 24_000)),
        replace(steady[2], signal=steady[2].signal * [0, 1]),
        replace(steady[2], rpm=None),
        replace(steady[2], rpm=0),
        *simulate_domain(["inner"], duration=9),
    ]
    for recording, together in zip(recordings, measure_each(recordings), strict=True):
        for ours, alone in zip(together, measure(recording), strict=True):
            assert (ours.start, ours.repairs) == (alone.start, alone.repairs)
            assert (ours.evidence.rpm or 0) == pytest.approx(alone.evidence.rpm or 0, rel=1e-5)
            assert ours.evidence.depths == pytest.approx(alone.evidence.depths, rel=1e-3)
            for name in ("spectrum", "short_spectra", "octave_levels", "flatness"):
                assert_allclose(getattr(ours, name), getattr(alone, name), atol=1e-3)


def test_segments_are_equally_long_and_the_speed_covers_what_is_left_over():
    (recording,) = simulate_domain(["outer"], duration=13)
    recording = replace(recording, signal=recording.signal[:-1])
    assert [m.duration for m in measure(recording)] == [51_999 / 12_000] * 3
    assert follow_speed(recording).shape == (155_999,)


def test_each_recording_keeps_its_own_evidence_and_error_in_a_batch():
    (long,) = simulate_domain(["inner"], duration=9)
    short = simulate_domain(["outer", "normal"], duration=2)
    recordings = [short[0], long, long, *short]
    evidence = FaultEvidenceTransformer(output="score").fit(recordings)
    alone = [evidence.transform([recording])[0] for recording in recordings]
    assert_allclose(evidence.transform(recordings), alone, rtol=1e-3)
    stopped = replace(short[1], rpm=0, name="The fan")
    with pytest.raises(ValueError, match="The fan: No shaft speed"):
        evidence.transform([short[0], stopped, short[0]])
