"""A machine is healthy only if each of its points is known to be well now."""

import re
from dataclasses import replace
from datetime import UTC, datetime
from itertools import count

import numpy as np
import pytest

from skxfer import diagnose
from skxfer.datasets import simulate_domain
from skxfer.signal import BEARINGS, velocity_rms

SEEDS = count()
SECONDS = np.arange(36_000) / 12_000


def visit(month, condition="normal", label=None, gain=1.0, lines=(), settings=None, **facts):
    """Return a recording with 1 mm/s of vibration, and further `lines` of order and mm/s."""
    options = {"duration": 3, "random_state": next(SEEDS), "rpm": 1480} | (settings or {})
    healthy, made = (simulate_domain([name], **options)[0] for name in ("normal", condition))
    signal = made.signal / velocity_rms(replace(healthy, unit="g"))
    speed = diagnose([], [healthy]).recordings[0].rpm / 60 if lines else 0
    for order, velocity in lines:
        radians = 2 * np.pi * order * speed
        signal = signal + np.sqrt(2) * velocity * radians / 9806.65 * np.sin(radians * SECONDS)
    usual = {"machine": "fan", "unit": "g", "time": datetime(2025, month, 5), "label": label}
    return replace(made, signal=gain * signal, **usual | facts)


def baseline(label="normal", **facts):
    return [visit(month, label=label, **facts) for month in (1, 2, 3)]


def state(*recordings):
    (machine,) = diagnose([], recordings).machines
    return machine


@pytest.mark.parametrize(
    ("lines", "label", "status"),
    [
        ([(1, 5)], "unbalance", "alarm"),
        ([(2, 3), (3, 1)], "unknown", "alarm"),
        ([(order, 1.5) for order in (0.5, 1, 1.5, 2, 2.5, 3, 4, 5, 6)], "unknown", "alarm"),
        ([(BEARINGS["6205"].cage, 1)], "unknown", "warning"),
        ([(120 * 60 / 1480, 1)], "unknown", "warning"),
        ([(7.3, 0.6)], "unknown", "warning"),
    ],
)
def test_only_unbalance_is_named_from_lines_and_one_line_is_a_warning(lines, label, status):
    recordings = [replace(r, machine=None) for r in (*baseline(), visit(4, lines=lines))]
    result = diagnose([], recordings)
    assert (result.recordings[-1].label, result.recordings[-1].status) == (label, status)
    assert result.diagnoser.predict(recordings[-1:]).tolist() == [label]


@pytest.mark.parametrize("unit", ["g", None])
def test_the_reason_gives_a_lines_place_and_its_amplitude_before_and_now(unit):
    facts = {"unit": unit, "forcing_orders": {"vanes": 7}}
    found = state(*baseline(lines=[(7, 0.2)], **facts), visit(4, lines=[(7, 1)], **facts))
    pattern = r"line at (\S+) Hz \(7.00x, on vanes\) has risen from (\S+) to (\S+) (mm/s|RMS)"
    *figures, word = re.search(pattern, found.reason).groups()
    hertz = 7 * found.present.rpm / 60
    scale = 1 if unit else 2 * np.pi * hertz / 9806.65
    assert [*map(float, figures)] == pytest.approx([hertz, 0.2 * scale, scale], rel=0.15)
    assert word == ("mm/s" if unit else "RMS")


def test_hum_is_a_warning_that_names_the_mains_and_comes_between_alarms_and_health():
    hum = visit(4)
    hum = replace(hum, signal=hum.signal + 0.06 * np.sin(2 * np.pi * 120 * SECONDS))
    others = [visit(4, machine="well"), visit(4, "outer", machine="ill")]
    machines = diagnose([], [*others, *baseline(), hum]).machines
    assert [m.status for m in machines] == ["alarm", "warning", "healthy"]
    assert "on 2 × 60 Hz mains" in machines[1].reason


@pytest.mark.parametrize(("gain", "status"), [(0.45, "healthy"), (0.15, "alarm")])
def test_a_level_far_below_the_baseline_ends_no_alarm(gain, status):
    found = state(*baseline(), visit(4, "outer"), visit(5, gain=gain))
    assert (found.status, "dB below its baseline" in found.reason) == (status, status == "alarm")


def test_a_warning_beside_a_dead_channel_ends_no_alarm():
    half = TWO | {"gain": np.array([1, 0])}
    now = visit(5, **half)
    now = replace(now, signal=now.signal + np.outer(np.sin(1100 * SECONDS), [0.1, 0]))
    found = state(*baseline(**TWO), visit(4, "outer", **TWO), now)
    assert (found.status, found.history[-1].status) == ("alarm", "unjudged")
    assert "the line at 175" in found.history[-1].reason


@pytest.mark.parametrize("seconds", [0.2, 1, 4])
def test_a_sensor_that_settles_changes_nothing(seconds):
    now = visit(4)
    found = state(*baseline(), replace(now, signal=now.signal + 2 * np.exp(-SECONDS / seconds)))
    assert (found.status, found.present.velocity_rms) == ("healthy", pytest.approx(1, rel=0.05))


@pytest.mark.parametrize(("gain", "zone"), [(1, None), (2, None), (3.5, "C"), (9, "D")])
def test_part_of_the_band_can_show_only_zone_c_or_d(gain, zone):
    found = state(
        visit(4, gain=gain, settings={"sampling_rate": 2000}, iso_group=2, support="rigid")
    )
    assert (found.present.zone, "lower bound" in found.reason) == (zone, True)


def test_growing_sidebands_of_a_gear_mesh_are_a_warning():
    def mesh(depth):
        lines = [(61, 0.05), (60, 0.025 * depth), (62, 0.025 * depth)]
        return {"lines": lines, "forcing_orders": {"gear mesh": 61}}

    before = baseline(**mesh(0.1))
    assert state(*before, visit(4, **mesh(0.1))).status == "healthy"
    found = state(*before, visit(4, **mesh(0.8)))
    assert (found.status, "one order beside gear mesh" in found.reason) == ("warning", True)


def test_heavy_unbalance_is_the_headline_over_a_weak_bearing_line():
    found = state(*baseline(), visit(4, "outer", lines=[(1, 25)], settings={"severity": 0.5}))
    assert [finding.part for finding in found.present.findings][:2] == ["unbalance", "outer"]
    assert found.label == "unbalance"


@pytest.mark.parametrize(("gain", "zone", "status"), [(3.5, "C", "warning"), (9, "D", "alarm")])
def test_zone_c_is_a_warning_and_d_an_alarm_whatever_the_baseline(gain, zone, status):
    facts = {"gain": gain, "iso_group": 2, "support": "rigid"}
    for before in ([], baseline(**facts)):
        for label in (None, "repaired") if before else [None]:
            found = state(*before, visit(3, **facts), visit(4, label=label, **facts))
            assert (found.status, f"zone {zone}" in found.reason) == (status, True)


def test_each_point_has_its_own_baseline_and_the_worst_counts():
    known = [*baseline(point="H"), *baseline(point="A", gain=0.1), visit(5, point="H")]
    assert state(*known, visit(4, point="A", gain=0.1)).status == "healthy"
    found = state(*known, visit(4, point="A", gain=0.5))
    assert (found.status, found.point) == ("alarm", "A")
    assert [p.status for p in found.points] == ["alarm", "healthy"]


def test_impacts_at_two_points_come_from_the_stronger():
    (strong,) = simulate_domain(["outer"], severity=3)
    (weak,) = simulate_domain(["outer"], severity=0.7)
    found = state(*(replace(r, machine="m", point=p) for r, p in ((weak, "2"), (strong, "1"))))
    assert [(p.point, p.label, p.source_point) for p in found.points] == [
        ("1", "outer", None),
        ("2", "unknown", "1"),
    ]


TWO = {"settings": {"n_channels": 2}, "gain": np.array([1, 0.1]), "channel_names": ["x", "y"]}


def test_channels_are_matched_by_name_and_unit():
    now = visit(4, **TWO)
    swapped = replace(now, signal=now.signal[:, ::-1] * [9.80665, 1], unit=["m/s2", "g"])
    assert state(*baseline(**TWO), replace(swapped, channel_names=["Y", "X"])).status == "healthy"
    assert state(*baseline(**TWO), replace(swapped, channel_names=["x", "y"])).status == "alarm"


@pytest.mark.parametrize(
    ("facts", "words"),
    [
        ({"gain": np.array([1, 0])}, "channel y is dead"),
        ({"gain": np.array([1, 1e-4])}, "below its baseline"),
        ({"settings": {}, "gain": 1, "channel_names": ["x"]}, "y of the baseline is missing"),
        ({"unit": None}, "cannot be compared"),
        ({"gain": 0}, "dead sensor"),
    ],
)
def test_last_month_does_not_clear_what_cannot_be_heard_now(facts, words):
    found = state(*baseline(**TWO), visit(4, **TWO), visit(5, **TWO | facts))
    assert (found.status, words in found.reason) == ("unjudged", True)


def test_a_few_revolutions_of_a_slow_shaft_clear_nothing():
    slow = {"settings": {"rpm": 45}}
    assert state(*baseline(**slow), visit(4, **slow)).status == "unjudged"


def test_a_dead_channel_or_a_low_rate_in_the_baseline_blinds_no_other_recording():
    dead = visit(1, label="normal", **TWO | {"gain": np.array([1, 0])})
    louder = visit(4, **TWO | {"gain": np.array([1, 0.5])})
    assert state(dead, *baseline(**TWO), louder).status == "alarm"
    slow, now = visit(1, label="normal", settings={"sampling_rate": 3000}), visit(4)
    high = np.fft.rfft(now.signal) * np.where(np.fft.rfftfreq(36_000, 1 / 12_000) > 3000, 4, 1)
    assert "3,000 to" in state(slow, *baseline(), replace(now, signal=np.fft.irfft(high))).reason


def test_a_latest_recording_that_is_labelled_as_a_fault_is_an_alarm():
    assert state(*baseline(), visit(4), visit(5, "outer", "outer")).status == "alarm"
    assert state(*baseline(), visit(5, label="cracked foot")).status == "alarm"


def test_a_repair_starts_a_new_baseline_from_then_on():
    repaired = [visit(month, label="Repaired", gain=0.2) for month in (5, 6)]
    result = diagnose([], [*baseline(), visit(4), *repaired, visit(7, gain=0.2), visit(8)])
    assert [v.status for v in result.recordings] == [*["healthy"] * 7, "alarm"]


@pytest.mark.parametrize("label", ["Healthy", " normal ", "OK"])
def test_other_words_for_health_give_a_baseline(label):
    fleet = [*baseline(), *baseline(label, machine="pump"), visit(4, label="Unknown ")]
    result = diagnose([], [*fleet, visit(4, machine="pump", lines=[(1, 5)])])
    assert [(m.name, m.label) for m in result.machines] == [
        ("pump", "unbalance"),
        ("fan", "normal"),
    ]
    assert any("'OK'" in note for note in result.notes) == (label == "OK")


def test_a_label_that_gives_no_baseline_gets_a_message():
    with pytest.raises(ValueError, match="fan has no baseline, as its label 0"):
        state(*baseline(0), visit(4))
    assert "fan has no baseline" in diagnose([], [*baseline("fine"), visit(4)]).notes[0]


def test_naive_and_zoned_times_of_one_machine_are_refused():
    with pytest.raises(ValueError, match="Some times of fan have a time zone"):
        state(*baseline(), visit(4, time=datetime(2025, 4, 5, tzinfo=UTC)))


def test_a_machine_that_missed_its_visits_is_overdue():
    fleet = [*baseline(), *baseline(machine="pump"), visit(7)]
    assert {m.name: m.is_overdue for m in diagnose([], fleet).machines} == {
        "fan": False,
        "pump": True,
    }
