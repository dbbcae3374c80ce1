from datetime import datetime

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from skxfer import Recording
from skxfer.signal import make_segments

NOISE = np.random.default_rng(0).normal(size=(3000, 2))


def test_segments_keep_their_facts_and_tell_where_they_came_from():
    facts = {"label": "outer", "name": "pump", "time": datetime(2025, 1, 1), "unit": "g"}
    recordings = [Recording(NOISE, 1000, **facts), Recording(NOISE[:, 0], 1500, label="normal")]
    segments = make_segments(recordings, seconds=2, overlap=0.5)
    assert segments.recording.tolist() == [0, 0, 1]
    assert segments.start.tolist() == [0, 1, 0]
    assert segments.labels.tolist() == ["outer", "outer", "normal"]
    second = segments.X[1]
    assert_array_equal(second.signal, NOISE[1000:])
    assert np.shares_memory(second.signal, NOISE)
    assert (second.name, second.time.second, second.unit) == ("pump from 1 s", 1, "g")


def test_rounding_does_not_cost_the_last_segment():
    assert len(make_segments([Recording(NOISE[:300], 1000)], seconds=0.1).X) == 3


def test_revolutions_follow_a_run_up():
    recording = Recording(NOISE, 1000, rpm=np.linspace(600, 1800, 3000))
    pieces = make_segments([recording], revolutions=10).X
    assert_allclose([piece.duration * piece.mean_rpm / 60 for piece in pieces], [10] * 6, 0.005)
    assert pieces[0].duration > 2 * pieces[-1].duration


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({}, "either seconds or revolutions"),
        ({"seconds": 1, "revolutions": 1}, "either seconds or revolutions"),
        ({"seconds": -1}, "seconds must be"),
        ({"seconds": 1e-9}, "too few samples"),
        ({"seconds": 4}, "pump is too short: it lasts 3 s and needs 4 s"),
        ({"revolutions": 4}, "pump has no rpm"),
    ],
)
def test_what_cannot_be_cut_is_refused(settings, message):
    with pytest.raises(ValueError, match=message):
        make_segments([Recording(NOISE, 1000, name="pump")], **settings)
