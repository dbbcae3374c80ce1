"""Recordings beside their own machine's baseline, and a fleet over time."""

from dataclasses import replace
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest

from skxfer import Diagnoser, diagnose
from skxfer.datasets import simulate_domain
from skxfer.signal import velocity_rms


def pump(condition="normal", seed=9, **settings):
    (recording,) = simulate_domain([condition], duration=2, random_state=seed, **settings)
    return replace(recording, machine="pump", unit="g", label=None)


BASELINE = [replace(pump(seed=seed), label="normal") for seed in range(3)]
MODEL = Diagnoser().fit(BASELINE)


def verdict(recording, model=MODEL):
    return model.diagnose([recording]).recordings[0]


@pytest.mark.parametrize("condition", ["normal", "unbalance", "outer"])
def test_what_has_grown_is_named(condition):
    found = verdict(pump(condition))
    assert (found.label, found.is_doubtful) == (condition, False)


def test_ten_times_the_level_is_a_change_of_this_machine_alone():
    loud = replace(pump(), signal=10 * pump().signal)
    found = verdict(loud)
    assert (found.label, found.status) == ("unknown", "alarm")
    assert found.reason.startswith("Something has changed")
    assert found.severity == pytest.approx(20, abs=1)
    assert verdict(replace(loud, machine="fan")).label == "normal"
    assert verdict(replace(loud, machine=None)).label == "normal"


def test_the_baselines_own_scatter_is_allowed_for():
    varied = [replace(r, signal=gain * r.signal) for r in BASELINE for gain in (0.3, 1, 3)]
    loud = replace(pump(), signal=4 * pump().signal)
    assert (verdict(loud).label, verdict(loud, Diagnoser().fit(varied)).label) == (
        "unknown",
        "normal",
    )


def test_a_higher_speed_may_be_louder():
    faster = pump(rpm=3000)
    assert verdict(replace(faster, signal=2.7 * faster.signal)).label == "normal"


@pytest.mark.parametrize(
    "recording",
    [
        pump(sampling_rate=11_000),
        pump(disturbance="knocks"),
        pump(disturbance="spikes"),
        replace(pump(), signal=9.80665 * pump().signal, unit="m/s2"),
    ],
)
def test_what_is_no_change(recording):
    assert verdict(recording).label == "normal"


@pytest.mark.parametrize("rpm", [1500, 3000])
def test_hum_at_a_shaft_harmonic_is_no_rotor_fault(rpm):
    model = Diagnoser().fit([replace(pump(seed=0, rpm=rpm), label="normal")])
    assert verdict(pump(rpm=rpm, disturbance="hum"), model).label == "unknown"


def test_records_too_short_for_orders_are_judged_on_levels():
    pieces = [replace(pump(), signal=piece) for piece in pump().signal.reshape(20, -1)]
    model = Diagnoser().fit(pieces[:10], ["normal"] * 10)
    louder = replace(pieces[-1], signal=3 * pieces[-1].signal)
    assert model.predict([*pieces[10:], louder]).tolist() == ["normal"] * 10 + ["unknown"]


def test_channels_that_cannot_be_matched_to_the_baseline_clear_nothing():
    found = verdict(pump(n_channels=2))
    assert (found.status, "of the baseline is missing" in found.reason) == ("unjudged", True)


@pytest.mark.parametrize("names", [(None, None), ("pump", None), (None, "pump")])
def test_a_labelled_target_recording_is_the_targets_own(names):
    target = [
        replace(r, machine=n) for r, n in zip((BASELINE[0], pump("unbalance")), names, strict=True)
    ]
    assert diagnose([], target).recordings[1].label == "unbalance"


def test_a_recording_without_a_speed_is_compared_at_the_measured_one():
    model = Diagnoser().fit([replace(pump(rpm=1300), label="normal")])
    found = verdict(replace(pump(rpm=1300, seed=3), rpm=None), model)
    assert found.rpm == pytest.approx(1300, rel=0.012)


def test_velocity_and_zone():
    tone = 0.2 * np.sin(2 * np.pi * 50 * np.arange(24_000) / 12_000)
    found = verdict(replace(pump(), signal=tone, iso_group=2, support="rigid"))
    assert (found.velocity_rms, found.zone) == (pytest.approx(4.414, rel=0.01), "C")
    assert verdict(replace(pump(), unit=None)).velocity_rms is None


def life(name, severities, zone=None):
    """One recording a month; None is a stop. The first is labelled healthy."""
    for month, severity in enumerate(severities):
        recording = pump("outer" if severity else "normal", month, severity=severity or 1)
        if severity is None:
            recording = replace(recording, signal=np.zeros(999))
        time = datetime(2024, 1, 1, tzinfo=zone) + timedelta(30 * month)
        yield replace(recording, machine=name, time=time, label=None if month else "normal")


def test_machines_come_worst_first_with_their_onsets_and_trends():
    fleet = [
        *life("sound", [0, 0, 0, 0, 0, 0]),
        *life("mended", [0, 1, 2, 0, 0, 0]),
        *life("mild", [0, 1, 0, 0.6, None, 0.6], UTC),
        *life("bad", [0, 0, 1, 2, 4, 8]),
    ]
    result = diagnose([], fleet[::-1])
    states = [(m.name, m.label, m.since and m.since.month) for m in result.machines]
    assert states[:2] == [("bad", "outer", 3), ("mild", "outer", 3)]
    assert sorted(states[2:]) == [("mended", "normal", None), ("sound", "normal", None)]
    trends = {machine.name: machine.trend for machine in result.machines}
    assert (trends["bad"], trends["sound"]) == ("rising", "steady")
    assert np.all(np.diff([v.severity for v in result.machines[0].history[1:]]) > 3)
    assert result.to_frame().groupby("machine").size().tolist() == [6] * 4


SECONDS = np.arange(24_000) / 12_000


def with_tone(recording, order, size):
    tone = size * recording.signal.std() * np.sin(2 * np.pi * 30 * order * SECONDS)
    return replace(recording, signal=recording.signal + tone)


@pytest.mark.parametrize("frequencies", [(50, 150, 250, 350, 450), (16.3,)])
@pytest.mark.parametrize("length", [24_000, 1500])
def test_a_stop_with_hum_or_a_neighbour_is_not_health(frequencies, length):
    tones = sum(np.sin(2 * np.pi * f * SECONDS) for f in frequencies)
    signal = 1e-3 * pump().signal.std() * (tones + np.random.default_rng(0).normal(size=24_000))
    assert verdict(replace(pump(), signal=signal[:length])).status == "unjudged"


def test_a_slow_whirl_is_a_change_of_velocity():
    found = verdict(with_tone(pump(), 0.4, 1))
    assert (found.status, "the velocity has risen" in found.reason) == ("alarm", True)


def test_unbalance_is_named_beside_a_strong_vane_pass():
    model = Diagnoser().fit([with_tone(recording, 4, 6) for recording in BASELINE])
    found = verdict(with_tone(pump("unbalance", severity=0.5), 4, 2), model)
    assert (found.label, found.rpm) == ("unbalance", pytest.approx(1800, rel=0.012))


def test_a_brief_record_does_not_clear_a_machine_that_has_long_ones():
    assert verdict(replace(pump(), signal=pump().signal[:2400])).status == "unjudged"


def test_a_dead_channel_matters_only_if_the_baseline_has_it():
    whole = pump(n_channels=2)
    half = replace(whole, signal=whole.signal * [1, 0])
    assert verdict(whole, Diagnoser().fit([half], ["normal"])).label == "normal"
    found = verdict(half, Diagnoser().fit([whole], ["normal"]))
    assert (found.status, "channel 1 is dead" in found.reason) == ("unjudged", True)


def test_the_velocity_is_that_of_the_whole_recording():
    quiet, shaking = simulate_domain(["normal", "unbalance"], duration=10)
    both = replace(pump(), signal=np.r_[quiet.signal, shaking.signal, quiet.signal[:60_000]])
    each = [velocity_rms(replace(r, unit="g")) for r in (quiet, shaking)]
    expected = np.sqrt(np.dot([0.6, 0.4], np.square(each)))
    assert verdict(both).velocity_rms == pytest.approx(expected, rel=0.02)
