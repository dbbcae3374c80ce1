from dataclasses import replace

import numpy as np
import pytest

from skxfer import Recording
from skxfer.datasets import simulate_domain
from skxfer.signal import estimate_speed, follow_speed, resample_to_angle, velocity_rms

SECONDS = np.arange(48_000) / 12_000


def shaft(rpm):
    """Harmonics of a shaft whose speed is known exactly, in noise."""
    turns = np.cumsum(np.broadcast_to(rpm, SECONDS.shape)) / 60 / 12_000
    tones = sum(np.sin(2 * np.pi * k * turns + k) / k for k in (1, 2, 3, 4, 7, 23))
    return tones + np.random.default_rng(0).normal(size=len(turns))


@pytest.mark.parametrize("hint", [None, 1150, 1480])
def test_the_speed_is_measured(hint):
    assert estimate_speed(Recording(shaft(1300), 12_000, rpm=hint)) == pytest.approx(
        1300, rel=0.002
    )


@pytest.mark.parametrize("stated", [1300 / 60, 650, 1000, 1800, 2600])
def test_a_stated_speed_is_not_replaced(stated):
    found = estimate_speed(Recording(shaft(1300), 12_000, rpm=stated))
    assert found == pytest.approx(stated, rel=0.03)


def test_mains_hum_is_no_shaft():
    hum = sum(3 * np.sin(2 * np.pi * 50 * k * SECONDS) for k in (1, 2, 3, 5))
    assert estimate_speed(Recording(shaft(1300) + hum, 12_000)) == pytest.approx(1300, rel=0.002)


def test_in_noise_the_hint_stands():
    noise = np.random.default_rng(0).normal(size=48_000)
    assert estimate_speed(Recording(noise, 12_000)) is None
    assert estimate_speed(Recording(noise, 12_000, rpm=1234)) == pytest.approx(1234, rel=0.001)


@pytest.mark.parametrize(
    "rpm", [900 + 225 * SECONDS, 1800 - 225 * SECONDS, 1500 + 45 * np.sin(2 * SECONDS)]
)
def test_a_changing_speed_is_followed(rpm):
    error = follow_speed(Recording(shaft(rpm), 12_000, rpm=1500)) / rpm - 1
    assert np.quantile(np.abs(error), 0.95) < 0.01


@pytest.mark.parametrize("condition", ["normal", "inner", "outer", "ball"])
def test_a_simulated_run_up_is_followed(condition):
    (recording,) = simulate_domain([condition], speed_change=(0.5, 1))
    ratio = follow_speed(recording) / np.linspace(900, 1800, 48_000)
    assert np.median(ratio) == pytest.approx(1, abs=0.011)  # as is the simulator's true speed
    assert np.quantile(np.abs(ratio / np.median(ratio) - 1), 0.95) < 0.01


def strongest_order(samples, per_revolution):
    spectrum = np.abs(np.fft.rfft(samples - samples.mean()))
    return np.fft.rfftfreq(len(samples), 1 / per_revolution)[spectrum.argmax()]


def test_the_envelope_of_a_run_up_has_the_fault_order():
    (recording,) = simulate_domain(["outer"], speed_change=(0.5, 1), n_channels=2)
    even = resample_to_angle(recording, 32, envelope=True)
    assert even.shape[1] == 2
    harmonic = strongest_order(even[:, 0], 32) / 3.585
    assert harmonic == pytest.approx(round(harmonic), rel=0.006)


def test_resampling_does_not_alias():
    turns = np.cumsum(rpm := 900 + 225 * SECONDS) / 60 / 12_000
    signal = np.sin(4 * np.pi * turns) + 5 * np.sin(2 * np.pi * 29 * turns)
    even = resample_to_angle(Recording(signal, 12_000, rpm=rpm), 16)
    assert (strongest_order(even, 16), even.std()) == pytest.approx((2, 0.707), abs=0.02)


@pytest.mark.parametrize(
    ("unit", "mm_per_s"), [("g", 9806.65 / 500), ("m/s2", 2), ("mm/s", 1), ("in/s", 25.4)]
)
def test_velocity_counts_only_its_band(unit, mm_per_s):
    outside = np.sin(2 * np.pi * 2 * SECONDS) + np.sin(2 * np.pi * 3000 * SECONDS)
    signal = np.c_[outside, outside + np.sqrt(2) * np.sin(500 * SECONDS)]
    recording = Recording(signal, 12_000, unit=unit)
    assert velocity_rms(recording) == pytest.approx(mm_per_s, rel=0.02)
    with pytest.raises(ValueError, match="unit"):
        velocity_rms(replace(recording, unit=None))
