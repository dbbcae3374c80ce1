import numpy as np
import pytest
from numpy.testing import assert_allclose

from skxfer import Recording
from skxfer.signal import iso_zone, velocity_rms

GRAVITY = 9806.65  # mm/s²


def tone(hz, mm_per_s, rate=25_600, seconds=4.0, phase=1.0):
    """Return the acceleration, in g, of a sine with this velocity RMS."""
    angle = 2 * np.pi * hz * np.arange(round(seconds * rate)) / rate + phase
    return np.sqrt(2) * mm_per_s * 2 * np.pi * hz / GRAVITY * np.sin(angle)


@pytest.mark.parametrize("rate", [2560, 25_600])
@pytest.mark.parametrize("seconds", [0.8, 4.001])
@pytest.mark.parametrize("hz", [12.3, 24.7, 333, 980])
def test_a_sine_in_the_band_reads_its_velocity(hz, seconds, rate):
    recording = Recording(tone(hz, 5, rate, seconds), rate, unit="g")
    assert velocity_rms(recording) == pytest.approx(5, rel=0.02)


@pytest.mark.parametrize("rpm", [150, 480, 600, 615, 670])
@pytest.mark.parametrize("phase", [0, 1, 2])
def test_unbalance_counts_at_any_speed(rpm, phase):
    recording = Recording(tone(rpm / 60, 8, phase=phase), 25_600, rpm=rpm, unit="g")
    assert velocity_rms(recording) == pytest.approx(8, rel=0.03)


@pytest.mark.parametrize("hz", [1.3, 4.1, 1100, 5003])
def test_a_sine_outside_the_band_hardly_counts(hz):
    assert velocity_rms(Recording(tone(hz, 10), 25_600, rpm=1500, unit="g")) < 0.2


@pytest.mark.parametrize("second", range(4))
def test_a_burst_counts_the_same_wherever_it_falls(second):
    burst = tone(99, 7) * (np.arange(4 * 25_600) // 25_600 == second)
    assert velocity_rms(Recording(burst, 25_600, unit="g")) == pytest.approx(3.5, rel=0.02)


def test_gravity_and_drift_do_not_count():
    signal = tone(8, 1) + 1 + np.linspace(0, 2, 4 * 25_600)
    recording = Recording(signal.astype(np.float32), 25_600, rpm=480, unit="g")
    assert velocity_rms(recording) == pytest.approx(1, rel=0.02)


@pytest.mark.parametrize(("rpm", "seconds"), [(1500, 0.1), (1500, 0.5), (1500, 3), (480, 1)])
@pytest.mark.parametrize("duration", [2, 30])
def test_an_offset_that_settles_does_not_count(rpm, seconds, duration):
    signal = tone(rpm / 60, 1, 5120, duration) + 2 * np.exp(
        -np.arange(duration * 5120) / 5120 / seconds
    )
    assert velocity_rms(Recording(signal, 5120, rpm=rpm, unit="g")) == pytest.approx(1, rel=0.03)


def test_each_channel_is_read_in_its_own_unit():
    sine = np.sqrt(2) * np.sin(np.arange(4 * 25_600) / 50)
    channels = [tone(50, 1), tone(50, 2) * GRAVITY / 1000, 3 * sine, 4 / 25.4 * sine, 99 * sine]
    recording = Recording(np.transpose(channels), 25_600, unit=["g", "m/s2", "mm/s", "in/s", None])
    assert_allclose(velocity_rms(recording, per_channel=True), [1, 2, 3, 4, np.nan], rtol=0.01)
    assert velocity_rms(recording) == pytest.approx(4, rel=0.01)


@pytest.mark.parametrize("signal", [[1], [1, 2], [1, 2, 4], np.ones(1000)])
def test_a_signal_with_nothing_in_the_band_reads_zero(signal):
    assert velocity_rms(Recording(signal, 25_600, unit="g")) == 0


def test_a_recording_without_a_unit_is_named():
    with pytest.raises(ValueError, match="pump has no unit"):
        velocity_rms(Recording(tone(50, 1), 25_600, name="pump"))


def test_zones():
    assert [iso_zone(v, 2, "rigid") for v in (1.4, 1.5, 4.5, 47)] == list("ABCD")
