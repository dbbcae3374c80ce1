import pickle
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import sklearn
from numpy.testing import assert_array_equal
from scipy.ndimage import uniform_filter1d

from skxfer import FaultOrders, diagnose, rank_sources
from skxfer.datasets import load_cwru, load_hit, simulate_domain
from skxfer.signal import add_noise

CLASSES = ["normal", "inner", "outer", "ball"]
SOURCE = simulate_domain(duration=3)
OTHER_BEARING = FaultOrders.from_geometry(12, 1, 7)
TARGET = simulate_domain(
    machine=3, rpm=1300, duration=3, sampling_rate=20_000, fault_orders=OTHER_BEARING
)


def changed(recordings, **facts):
    return [replace(recording, **facts) for recording in recordings]


def labels(source, target, **options):
    return [verdict.label for verdict in diagnose(source, target, **options).recordings]


@pytest.fixture(scope="module")
def result():
    return diagnose(SOURCE, changed(TARGET, label=None))


def test_another_machine_speed_rate_and_bearing(result):
    assert [verdict.label for verdict in result.recordings] == CLASSES
    assert [verdict.evidence.part for verdict in result.recordings] == [None, *CLASSES[1:]]
    assert not any(verdict.is_doubtful for verdict in result.recordings[1:])
    assert result.notes == []


def test_the_result_judges_later_recordings(result):
    later = simulate_domain(machine=3, rpm=1301, fault_orders=OTHER_BEARING, random_state=1)
    assert pickle.loads(pickle.dumps(result)).diagnoser.predict(later).tolist() == CLASSES


@pytest.mark.parametrize(
    "edit",
    [
        lambda r, i: replace(r, signal=r.signal * 10.0 ** (3 * i - 4) + i),
        lambda r, i: replace(r, signal=r.signal.astype(np.float32) * 10.0 ** (16 * i - 25)),
        lambda r, i: replace(r, label=CLASSES[i - 1]),
    ],
    ids=["gain", "float32", "every label wrong"],
)
def test_what_must_not_matter_does_not(result, edit):
    target = [edit(recording, i) for i, recording in enumerate(TARGET)]
    before = [recording.signal.copy() for recording in target]
    verdicts = diagnose(SOURCE[::-1], target[::-1]).recordings[::-1]
    for verdict, expected in zip(verdicts, result.recordings, strict=True):
        assert verdict.label == expected.label
        assert verdict.confidence == pytest.approx(expected.confidence, abs=0.01)
    assert_array_equal(before, [recording.signal for recording in target])


def test_global_settings_of_scikit_learn_do_not_matter():
    with sklearn.config_context(enable_metadata_routing=True, transform_output="pandas"):
        result = diagnose(SOURCE, TARGET)
        assert [verdict.label for verdict in result.recordings] == CLASSES
        assert 0 < result.transfer.csm < 1


@pytest.mark.parametrize("names", [[7, 0, 1, 3], ["Normal", "a", "b", "c"]])
def test_labels_can_be_renamed(names):
    source = [replace(r, label=name) for r, name in zip(SOURCE, names, strict=True)]
    result = diagnose(
        source, changed(TARGET, label=None), healthy_label=7 if 7 in names else "normal"
    )
    assert [verdict.label for verdict in result.recordings] == names
    assert result.healthy_label == names[0]


@pytest.mark.parametrize("index", range(4))
def test_a_dozen_revolutions_of_one_recording_are_enough(index):
    short = replace(TARGET[index], signal=TARGET[index].signal[: 12 * 20_000 * 60 // 1300])
    assert labels(SOURCE, short) == [CLASSES[index]]


@pytest.mark.parametrize("factor", [None, 0.88, 1.12])
def test_a_missing_or_wrong_speed_is_found(factor):
    target = changed(TARGET[1:], rpm=factor and 1300 * factor)
    verdicts = diagnose([], target).recordings
    assert [verdict.label for verdict in verdicts] == CLASSES[1:]
    assert [verdict.rpm for verdict in verdicts] == pytest.approx([1300] * 3, rel=0.012)
    assert all(("not the stated" in verdict.reason) == bool(factor) for verdict in verdicts)


@pytest.mark.parametrize("factor", [2, 0.5, 1 / 60])
def test_a_speed_that_the_signal_contradicts_stays_and_clears_nothing(factor):
    (found,) = diagnose([], changed(TARGET[:1], rpm=1300 * factor)).recordings
    assert (found.status, found.rpm) == ("unjudged", pytest.approx(1300 * factor, rel=0.03))
    assert "the signal points to 1,3" in found.reason


def test_without_fault_orders_impacts_are_unknown_and_a_note_says_so():
    target = simulate_domain(CLASSES[:3], machine=3, fault_orders=OTHER_BEARING, severity=2)
    result = diagnose([], changed(target, fault_orders=None))
    assert [v.label for v in result.recordings] == ["normal", "unknown", "unknown"]
    assert "impacts at 5.14x" in result.recordings[2].reason
    assert "3 of 3 recordings have no fault orders" in result.notes[0]


@pytest.mark.parametrize("seed", range(6))
def test_healthy_machines_that_differ_get_no_fault(seed):
    fleet = [simulate_domain(["normal"], machine=100 + 3 * seed + i)[0] for i in range(3)]
    assert labels(simulate_domain(machine=seed), fleet) == ["normal"] * 3


@pytest.mark.parametrize("index", [1, 2, 3])
def test_another_machine_that_only_rings_like_a_fault_gets_none(index):
    rng, fault = np.random.default_rng(0), SOURCE[index]
    spectrum = uniform_filter1d(np.abs(np.fft.rfft(fault.signal)), 200)
    ringing = np.fft.irfft(spectrum * np.exp(2j * np.pi * rng.random(len(spectrum))))
    quiet = [
        replace(r, signal=r.signal + rng.normal(0, 3 * r.signal.std(), 36_000)) for r in SOURCE
    ]
    target = replace(fault, signal=ringing, fault_orders=OTHER_BEARING, label=None)
    assert {*labels(SOURCE, target), *labels(quiet, target)} <= {"normal", "unknown"}


def buried(recordings, snr):
    return [
        replace(r, signal=add_noise(r.signal, snr, random_state=i))
        for i, r in enumerate(recordings)
    ]


def test_noise_and_resampling_do_not_make_two_machines_one():
    other = simulate_domain(machine=3, duration=3, sampling_rate=20_000)
    verdicts = diagnose(buried(SOURCE, -10), buried(other, -10)).recordings
    assert all(v.label in (v.given_label, "normal", "unknown") for v in verdicts)


@pytest.mark.parametrize("snr", [-4, -7, -10])
def test_a_real_healthy_machine_in_noise_gets_no_fault(data_folder, snr):
    source = [r for r in load_cwru(data_folder / "cwru", load=0, size=(7, 21)) if r.label != "ball"]
    healthy, *_, outer = buried(load_hit(data_folder / "hit", rpm=600), snr)
    for target in ([healthy], [healthy, outer]):
        assert labels(buried(source, snr), target)[0] in {"normal", "unknown"}


@pytest.mark.parametrize("fault", ["misalignment", "looseness"])
def test_an_unseen_fault_is_unknown(fault):
    result = diagnose(SOURCE, simulate_domain([*CLASSES, fault], rpm=1500, duration=3))
    assert [verdict.label for verdict in result.recordings] == [*CLASSES, "unknown"]
    assert result.transfer.dsm == 0.25


@pytest.mark.parametrize("index", [1, 2, 3])
def test_a_part_that_the_source_lacks_is_named(index):
    assert labels(SOURCE[:index] + SOURCE[index + 1 :], [TARGET[index]]) == [CLASSES[index]]


def test_a_labelled_baseline_is_an_anchor():
    baseline = simulate_domain(
        ["normal"], machine=3, rpm=1300, fault_orders=OTHER_BEARING, random_state=5
    )
    verdicts = diagnose(SOURCE, baseline + changed(TARGET[:2], label=None)).recordings
    assert [(v.label, v.is_anchor) for v in verdicts] == [
        ("normal", 1),
        ("normal", 0),
        ("inner", 0),
    ]


@pytest.mark.parametrize(("source", "given"), [(SOURCE, "Normal"), (SOURCE[1:], "normal")])
def test_an_anchor_may_differ_in_case_or_be_the_only_healthy_recording(source, given):
    target = changed(TARGET[:1], label=given) + changed(TARGET, label=None)
    assert labels(source, target) == ["normal", *CLASSES]


def test_several_sources_and_target_speeds_at_once():
    sources = {"a": SOURCE[:3], "b": simulate_domain(["normal", "ball"], machine=1, duration=3)}
    assert labels(sources, TARGET + simulate_domain(machine=4, rpm=2200, duration=2)) == 2 * CLASSES


def test_one_class_for_all_faults():
    source = [replace(r, label=r.label != "normal") for r in SOURCE]
    assert labels(source, changed(TARGET, label=None), healthy_label=False) == [0, 1, 1, 1]


def test_a_slow_sensor_clears_nothing():
    slow = simulate_domain(machine=3, rpm=600, sampling_rate=1000, duration=10)
    verdicts = diagnose(SOURCE, slow).recordings
    assert all(v.label in (v.given_label, "unknown") for v in verdicts)
    assert (verdicts[0].status, "1000 Hz is too low" in verdicts[0].reason) == ("unjudged", True)


def test_progress_counts_recordings():
    calls = []
    diagnose(SOURCE, TARGET, progress=lambda *call: calls.append(call))
    assert calls[-1] == (4, 4)


@pytest.mark.parametrize(
    ("source", "target", "message"),
    [
        (SOURCE, [], "The target holds no recordings"),
        (SOURCE, np.zeros((3, 9)), "list of Recording objects; got ndarray"),
        (SOURCE + changed(SOURCE, label=None), TARGET, "recording 1 in the source has no label"),
        (SOURCE + changed(SOURCE, label="Unknown "), TARGET, "in the source has no label"),
        (SOURCE + changed(SOURCE, label=3), TARGET, "mix text and numbers"),
    ],
)
def test_mistakes_are_named(source, target, message):
    with pytest.raises(ValueError, match=message):
        diagnose(source, target)


def test_a_misspelt_healthy_label_is_named():
    with pytest.raises(ValueError, match="'good' is not among the classes 'normal'"):
        diagnose(SOURCE, TARGET, healthy_label="good")


def test_sources_are_ranked_by_shift_and_by_missing_classes():
    near = simulate_domain(rpm=1750, duration=3)
    ranking = rank_sources({"far": TARGET, "no ball": near[:3], "near": near}, SOURCE)
    table = pd.DataFrame(ranking).set_index("name")
    assert table.index[0] == "near"
    assert table["dsm"].to_dict() == {"near": 0, "far": 0, "no ball": 1 / 3}
    assert table.eval("low <= htm <= high and htm == (csm + dsm) / 2").all()
    assert "source lacks" in next(t.reading for t in ranking if t.name == "no ball")


def test_real_sensors_and_machines(data_folder):
    drive, fan = (load_cwru(data_folder / "cwru", load=0, size=21, sensor=s) for s in ("DE", "FE"))
    assert labels(drive, fan) == [recording.label for recording in fan]
    assert labels(drive, fan[:1]) == ["normal"]
    other = load_hit(data_folder / "hit", rpm=600)
    source = load_cwru(data_folder / "cwru", load=0, size=7)
    assert labels(source, other) == [recording.label for recording in other]


@pytest.mark.parametrize("speeds", [(600, 1200), (1200, 600)])
def test_one_real_recording_a_class_is_enough_to_follow_a_shift(data_folder, speeds):
    source, target = (load_hit(data_folder / "hit", rpm=rpm, by_size=True) for rpm in speeds)
    assert labels(source, target) == [recording.label for recording in target]
