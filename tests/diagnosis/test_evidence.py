"""What one recording says by itself."""

from dataclasses import replace

import numpy as np
import pytest

from skxfer import FaultOrders, Recording, diagnose
from skxfer.datasets import simulate_domain
from skxfer.signal import add_noise

CLASSES = ["normal", "inner", "outer", "ball"]
HEALTHY, INNER, OUTER, _ = MACHINE = simulate_domain(machine=2, duration=3)


def verdict(recording, source=()):
    return diagnose(source, [recording]).recordings[0]


def labels(recordings):
    return [verdict.label for verdict in diagnose([], recordings).recordings]


@pytest.mark.parametrize("disturbance", ["knocks", "spikes", "cavitation", "hum"])
@pytest.mark.parametrize("machine", [0, 5])
def test_disturbances_neither_make_nor_hide_a_fault(disturbance, machine):
    recordings = simulate_domain(CLASSES[:3], machine=machine, rpm=1400, disturbance=disturbance)
    assert labels(recordings) == CLASSES[:3]


@pytest.mark.parametrize("when", [0.2, 0.4, 0.8])
def test_a_change_of_load_is_no_fault(when):
    gain = np.where(np.linspace(0, 1, len(HEALTHY.signal)) < when, 1, 3)
    assert labels([replace(HEALTHY, signal=HEALTHY.signal * gain)]) == ["normal"]


def test_tones_that_sweep_with_the_shaft_do_not_beat_into_a_fault():
    (healthy,) = simulate_domain(["normal"], machine=2, duration=4, speed_change=(0.5, 1))
    rpm = np.linspace(900, 1800, len(healthy.signal))
    angle = 2 * np.pi * np.cumsum(rpm) / 60 / healthy.sampling_rate
    tones = sum(np.sin((60 + k * healthy.fault_orders.outer) * angle) for k in range(4))
    swept = replace(healthy, signal=healthy.signal + 3 * healthy.signal.std() * tones, rpm=rpm)
    assert labels([swept]) == ["normal"]


@pytest.mark.parametrize(
    "settings",
    [
        {"rpm": 30, "duration": 50, "sampling_rate": 8000},
        {"rpm": 20_000, "duration": 0.5, "sampling_rate": 48_000},
        {"speed_change": (0.5, 1)},
        {"speed_change": (1, 1.04, 0.97, 1.02)},
        {"n_channels": 3},
    ],
    ids=str,
)
def test_any_speed_and_channels(settings):
    assert labels(simulate_domain(["normal", "outer"], **settings)) == ["normal", "outer"]


def test_a_tachometer_is_followed():
    (run_up,) = simulate_domain(["inner"], speed_change=(0.3, 1))
    found = verdict(replace(run_up, rpm=np.linspace(540, 1800, len(run_up.signal))))
    assert (found.label, found.rpm) == ("inner", pytest.approx(1170, rel=0.012))


def test_a_fault_in_one_channel_is_found_beside_a_dead_one():
    signal = np.c_[HEALTHY.signal, np.zeros(36_000), OUTER.signal]
    assert verdict(replace(OUTER, signal=signal)).label == "outer"


def test_a_double_fault_shows_both_at_their_measured_orders():
    slipping = FaultOrders(outer=3.55, inner=5.45, ball=4.7, cage=0.395)
    inner, outer = (simulate_domain([part], fault_orders=slipping)[0] for part in CLASSES[1:3])
    found = verdict(replace(INNER, signal=inner.signal + 0.6 * outer.signal))
    orders = {finding.part: finding.order for finding in found.findings}
    assert orders == pytest.approx({"inner": 5.45, "outer": 3.55}, abs=0.01)


def test_a_sideband_on_another_parts_order_is_no_second_fault():
    bearing = FaultOrders(outer=3.05, inner=4.95, ball=3.98, cage=0.38)
    found = verdict(simulate_domain(["inner"], fault_orders=bearing, severity=4)[0])
    assert [finding.part for finding in found.findings] == ["inner"]


@pytest.mark.parametrize("n_balls", [8, 9, 12])
def test_the_number_of_balls_is_enough(n_balls):
    true = FaultOrders.from_geometry(n_balls, 1.7, n_balls)
    recordings = simulate_domain(CLASSES[:3], fault_orders=true)
    guess = FaultOrders.from_ball_count(n_balls)
    assert labels([replace(r, fault_orders=guess) for r in recordings]) == CLASSES[:3]


def test_a_late_fault_is_not_outvoted():
    healthy, inner = simulate_domain(["normal", "inner"], duration=40)
    found = verdict(replace(healthy, signal=np.r_[healthy.signal, inner.signal[:60_000]]))
    assert found.label == "inner"
    assert "from 40 s" in found.reason
    assert "from" not in verdict(inner).reason


def noise(seed):
    rng = np.random.default_rng(seed)
    brown = np.cumsum(rng.normal(size=36_000)) / 30
    return rng.normal(size=36_000) + seed % 2 * (brown + np.sin(np.pi * np.arange(36_000) / 120))


@pytest.mark.parametrize(
    ("facts", "words"),
    [
        *(({"signal": noise(seed)}, "stopped machine") for seed in range(6)),
        ({"signal": np.full(36_000, 2.5)}, "dead sensor"),
        ({"signal": np.r_[HEALTHY.signal[:3000], np.zeros(33_000)]}, "dead sensor"),
        ({"signal": add_noise(HEALTHY.signal, -12, random_state=0)}, "white noise"),
        ({"rpm": 0}, "speed is zero"),
        ({"rpm": np.zeros(36_000)}, "speed is zero"),
        ({"signal": HEALTHY.signal[:1200]}, "fewer than 8 revolutions"),
        ({"signal": HEALTHY.signal[:32], "rpm": None}, "fewer than 8 revolutions"),
    ],
)
@pytest.mark.filterwarnings("error")
def test_what_cannot_be_judged_says_why(facts, words):
    found = verdict(replace(HEALTHY, **facts))
    assert (found.label, found.status) == ("unknown", "unjudged")
    assert words in found.reason


def test_a_mislabelled_source_gets_a_note_and_clears_nothing():
    result = diagnose([*MACHINE, replace(OUTER, label="normal", name="slip")], [OUTER])
    assert result.recordings[0].label == "outer"
    assert "slip was left out" in result.notes[0]
    assert "outer order" in result.notes[0]


def test_the_size_keeps_rising():
    sizes = [verdict(simulate_domain(["outer"], severity=s)[0]).severity for s in (0.4, 1, 2, 4, 8)]
    assert np.all(np.diff(sizes) > 0)


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda: FaultOrders(outer=5.4, inner=3.6, ball=4.7, cage=0.4), "swapped"),
        (lambda: FaultOrders(outer=107, inner=162, ball=141, cage=11.9), "not Hz"),
        (lambda: Recording(HEALTHY.signal, 12_000, rpm=1e9), "No shaft turns at 1e"),
        (lambda: Recording(HEALTHY.signal, 12_000, rpm=np.ones(5)), "each of the 36000 samples"),
        (lambda: verdict(Recording([1, 2, 3], 12_000)), "too short"),
    ],
)
def test_impossible_facts_are_refused(make, words):
    with pytest.raises(ValueError, match=words):
        make()
