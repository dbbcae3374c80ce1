"""Machines on which several things strike, and recorders that fail."""

import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
from scipy.signal import lfilter

from skxfer import Diagnoser, FaultOrders, Recording, diagnose
from skxfer.datasets import load_hit, simulate_domain
from skxfer.signal import BEARINGS

HEALTHY, INNER, OUTER = (
    replace(r, label=None) for r in simulate_domain(["normal", "inner", "outer"], machine=2)
)


def verdict(recording, baseline=()):
    model = Diagnoser().fit([replace(r, label="normal", machine="m") for r in baseline])
    return model.diagnose([replace(recording, machine="m")]).recordings[0]


def with_impacts(recording, order, seed=0, is_locked=False):
    """Add impacts of something else, at an order of the recording's true speed."""
    period = 60 * recording.sampling_rate / verdict(recording).rpm / order
    n, rng = len(recording.signal), np.random.default_rng(seed)
    count = int(n / period) - 2
    strikes = np.zeros(n)
    # Something that slips is out of step for good, and what the shaft drives is not.
    errors = rng.normal(0, 0.02, count) if is_locked else np.cumsum(rng.normal(0, 0.005, count))
    strikes[(period * (1 + np.arange(count) + errors)).astype(int)] = 1
    ring = np.convolve(strikes, np.exp(-np.arange(40) / 8) * np.sin(np.arange(40) * 1.2))[:n]
    return replace(recording, signal=recording.signal + ring * recording.signal.std() / ring.std())


@pytest.mark.parametrize("order", [2.1, 4.15, 6.2, 9.3, 14.6])
def test_other_impacts_neither_hide_a_fault_nor_make_one_nor_move_the_speed(order):
    found = verdict(with_impacts(OUTER, order))
    assert (found.label, found.rpm) == ("outer", pytest.approx(1800, rel=0.012))
    found = verdict(with_impacts(HEALTHY, order))
    assert (found.label, found.status) == ("unknown", "warning")
    assert found.findings[0].order == pytest.approx(order, rel=0.005)


def test_impacts_that_the_baseline_had_are_no_fault():
    baseline = [with_impacts(HEALTHY, 6.2)]
    assert verdict(with_impacts(HEALTHY, 6.2, seed=1), baseline).label == "normal"
    assert verdict(with_impacts(OUTER, 6.2, seed=1), baseline).label == "outer"
    assert verdict(with_impacts(HEALTHY, 7.9), baseline).status == "warning"


def test_a_pumps_vanes_are_no_inner_race():
    pump = with_impacts(replace(HEALTHY, fault_orders=BEARINGS["6203"]), 5, is_locked=True)
    assert verdict(pump).label == "inner"
    assert verdict(replace(pump, forcing_orders={"vanes": 5})).label == "normal"


def test_a_finding_names_its_bearing_and_channel():
    other = FaultOrders(outer=6.23, inner=8.77, ball=5.72, cage=0.415)
    both = replace(
        INNER,
        signal=np.c_[HEALTHY.signal, INNER.signal],
        channel_names=["H", "V"],
        fault_orders={"NDE": other, "DE": BEARINGS["6205"]},
    )
    found = verdict(both)
    assert [(f.part, f.bearing, f.channel) for f in found.findings] == [("inner", "DE", "V")]
    assert "channel V" in found.reason
    assert "bearing DE" in found.reason


def test_a_speed_channel_that_the_signal_contradicts_clears_nothing():
    found = verdict(replace(HEALTHY, rpm=np.full(48_000, 1600.0)))
    assert (found.status, found.rpm) == ("unjudged", 1600)
    assert "the signal points to 1," in found.reason


@pytest.mark.parametrize("value", [9.9e37, -1e308, 1e6])
@pytest.mark.filterwarnings("error")
def test_an_overloaded_sample_is_bridged(value):
    for recording, label in ((HEALTHY, "normal"), (OUTER, "outer")):
        signal = recording.signal.copy()
        signal[1234] = value
        intact = replace(recording, unit="g")
        found = verdict(replace(intact, signal=signal), [replace(HEALTHY, unit="g")])
        assert (found.label, "1 overloaded sample" in found.reason) == (label, True)
        assert found.velocity_rms == pytest.approx(verdict(intact).velocity_rms, rel=0.01)
        assert signal[1234] == value


@pytest.mark.parametrize("is_held", [False, True])
def test_dropouts_are_bridged(is_held):
    for recording, label in ((HEALTHY, "normal"), (INNER, "inner")):
        signal = recording.signal.copy()
        for start in (3000, 11_000, 30_000, 41_000):
            signal[start : start + 960] = signal[start] * is_held
        found = verdict(replace(recording, signal=signal), [HEALTHY])
        assert (found.label, "lost 8.0% of its samples" in found.reason) == (label, True)


@pytest.mark.parametrize("height", [10, 100])
def test_regular_clicks_are_impacts_and_no_spikes(height):
    turns = np.arange(48_001) / 12_000 * verdict(HEALTHY).rpm / 60
    clicks = height * HEALTHY.signal.std() * np.diff(np.floor(3.5848 * turns))
    assert verdict(replace(HEALTHY, signal=HEALTHY.signal + clicks)).label == "outer"


def test_a_coarse_converter_has_no_dropouts():
    counts = np.round(HEALTHY.signal / HEALTHY.signal.std())
    assert "lost" not in verdict(replace(HEALTHY, signal=counts)).reason


def test_a_dead_channel_changes_nothing_that_is_measured():
    beside = verdict(replace(INNER, signal=np.c_[np.zeros(48_000), INNER.signal]))
    assert beside.evidence.depths == pytest.approx(verdict(INNER).evidence.depths)
    assert (beside.findings[0].channel, "channel 0 is dead" in beside.reason) == ("1", True)


def test_a_dead_channel_does_not_mislead_the_likeness():
    source = simulate_domain(machine=2, n_channels=2)
    half = [replace(r, signal=r.signal * [0, 1], label=None) for r in source]
    assert [v.label for v in diagnose(source, half).recordings] == [r.label for r in source]


def test_memory_follows_the_input():
    signal = np.random.default_rng(0).normal(size=(400_000, 24))
    tracemalloc.start()
    diagnose([], [Recording(signal, 10_000, rpm=60)])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2 * signal.nbytes


@pytest.mark.parametrize("seed", range(4))
def test_a_shaft_that_shows_only_in_the_envelope_holds_the_stated_speed(seed):
    """At 10.8% more speed, its sixth harmonic would be the inner race's and a tone the cage's."""
    rng, turns = np.random.default_rng(seed), np.arange(96_000) / 12_000 * 13
    load = sum(0.2 * np.cos(2 * np.pi * k * turns) for k in (1, 2, 3, 4))
    signal = rng.normal(size=len(turns)) * np.exp(load + 0.6 * (6 * turns % 1 < 0.15))
    signal += 0.2 * np.sin(2 * np.pi * 2 * 0.3983 * 6 / 5.4152 * turns)
    found = verdict(Recording(signal, 12_000, rpm=780, fault_orders=BEARINGS["6205"]))
    assert found.rpm == pytest.approx(780, rel=0.005)
    assert found.label in ("normal", "unknown")


@pytest.mark.parametrize("seed", range(4))
def test_knocks_move_no_real_healthy_machine_to_the_speed_of_a_fault(data_folder, seed):
    healthy, rng = load_hit(data_folder / "hit", rpm=600)[0], np.random.default_rng(seed)
    n, rate = len(healthy.signal), healthy.sampling_rate
    strikes = rng.normal(size=n) * (rng.random(n) < 5 / rate)
    pole = np.exp((-500 + 2j * np.pi * rng.uniform(1000, 4000)) / rate)
    knocks = lfilter([1], np.poly([pole, pole.conjugate()]).real, strikes)
    found = verdict(
        replace(healthy, signal=healthy.signal + knocks * healthy.signal.std() / knocks.std())
    )
    assert (found.label, found.rpm) == ("normal", pytest.approx(600, rel=0.02))


@pytest.mark.parametrize(("cage_tone", "label"), [(0.2, "outer"), (0, "unknown")])
def test_without_a_speed_impacts_are_named_only_if_another_line_confirms_it(cage_tone, label):
    turns = np.arange(48_000) / 12_000 * 23
    noise = np.random.default_rng(0).normal(size=len(turns))
    signal = noise * (1 + 2 * (3.5848 * turns % 1 < 0.15))
    signal += cage_tone * np.sin(2 * np.pi * 2 * 0.3983 * turns)
    assert verdict(Recording(signal, 12_000, fault_orders=BEARINGS["6205"])).label == label


def test_a_generator_may_fill_one_array_again_and_again():
    def stream(buffer):
        for recording in (HEALTHY, INNER, OUTER):
            buffer[:] = recording.signal
            yield replace(recording, signal=buffer)

    found = diagnose([], stream(np.empty(48_000))).recordings
    assert [v.label for v in found] == ["normal", "inner", "outer"]


@pytest.mark.parametrize(("machine", "rpm"), [(0, 2950), (4, 2900)])
def test_hum_does_not_pull_a_two_pole_motor_to_the_mains_frequency(machine, rpm):
    conditions = ["normal", "outer"]
    for r in simulate_domain(conditions, machine=machine, rpm=rpm, duration=2, disturbance="hum"):
        found = verdict(replace(r, label=None))
        assert (found.label, found.rpm) == (r.label, pytest.approx(rpm, rel=0.011))


SECONDS = np.arange(48_000) / 12_000
XJTU = FaultOrders(outer=3.083, inner=4.917, ball=4.133, cage=0.385)


def machine(*parts, rpm=1800, seed=0):
    """Return noise and the lines of a shaft at 30 Hz, with whatever else is given."""
    shaft = sum(np.sin(2 * np.pi * 30 * k * SECONDS + k) / k for k in (1, 2, 3))
    noise = np.random.default_rng(seed).normal(size=len(SECONDS))
    return Recording(noise + shaft + sum(parts), 12_000, rpm=rpm, fault_orders=XJTU)


def strikes(order, size=2):
    return size * np.random.default_rng(1).normal(size=48_000) * (30 * order * SECONDS % 1 < 0.1)


def harmonics(order, count=10):
    phases = np.random.default_rng(2).random(count)
    return sum(
        1.3 * np.sin(2 * np.pi * (30 * order * k * SECONDS + p)) for k, p in enumerate(phases, 1)
    )


@pytest.mark.parametrize("part", ["outer", "inner"])
def test_a_late_fault_is_named_from_its_harmonics_in_the_plain_spectrum(part):
    order = 1.005 * getattr(XJTU, part)
    for baseline in ([], [machine(seed=1)]):
        found = verdict(machine(harmonics(order, 6)), baseline)
        assert (found.label, found.status) == (part, "alarm")
        assert found.findings[0].order == pytest.approx(order, rel=0.002)
        assert "as in a late fault" in found.reason


def test_harmonics_of_the_shaft_or_of_a_forcing_order_are_no_late_fault():
    assert verdict(machine(harmonics(3))).label == "normal"
    assert verdict(machine(harmonics(5, 8))).label == "normal"
    geared = replace(machine(harmonics(3.1)), forcing_orders={"mesh": 3.1})
    assert verdict(geared).label == "normal"


def test_a_race_that_fits_only_the_stated_speed_is_named():
    found = verdict(machine(strikes(1.03 * XJTU.outer), rpm=1836))
    assert (found.label, found.rpm) == ("outer", pytest.approx(1800, rel=0.002))


def test_a_race_that_strikes_at_the_stated_speed_holds_that_speed():
    neighbour = machine(strikes(XJTU.outer / 1.16), rpm=1800 / 1.16)
    found = verdict(neighbour)
    assert (found.label, found.rpm) == ("outer", pytest.approx(1800 / 1.16, rel=0.01))


@pytest.mark.parametrize("width", [0.01, 0.03, 0.06])
def test_a_cracked_tooth_is_no_race_near_a_whole_order(width):
    once_a_turn = 9 * np.random.default_rng(1).normal(size=48_000) * (width > 30 * SECONDS % 1)
    found = verdict(replace(machine(once_a_turn), fault_orders=BEARINGS["6203"]))
    assert found.label in ("normal", "unknown")
    assert set(found.evidence.depths).isdisjoint(["outer", "inner", "ball"])
