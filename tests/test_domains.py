import numpy as np
import pandas as pd
import pytest

from skxfer import Recording, stack_domains
from skxfer.domains import target_mask

ROWS = np.eye(2)


@pytest.mark.parametrize(
    ("labels", "marker"),
    [([0, 5], -1), (np.array([0, 255], np.uint8), -1), (["a", "b"], "-1"), ([True, False], -1)],
)
def test_the_marker_suits_the_labels(labels, marker):
    _, y = stack_domains(ROWS, labels, ROWS)
    assert y.tolist() == [*labels, marker, marker]
    assert target_mask(y).tolist() == [False, False, True, True]


def test_minus_one_and_one_alone_are_two_classes():
    assert not target_mask([1, -1, 1]).any()


def test_the_classes_minus_one_and_one_get_another_marker():
    _, y = stack_domains(ROWS, [-1, 1], ROWS)
    assert y.tolist() == [-1, 1, None, None]
    assert target_mask(y).tolist() == [False, False, True, True]


@pytest.mark.parametrize(
    "labels",
    [
        [0, 2, np.nan],
        [-1, 1, np.nan],
        ["a", "b", None],
        pd.Series(["a", "b", None]),
        pd.Series(["a", "b", None], dtype="string"),
        pd.Series(["a", "b", None], dtype="category"),
        pd.Series([0, 2, None], dtype="Int64"),
        pd.Series([True, False, None], dtype="boolean"),
        ["a", "b", np.nan],
    ],
)
def test_a_missing_label_marks_a_target_row(labels):
    assert target_mask(labels).tolist() == [False, False, True]


@pytest.mark.parametrize("first", ["pandas", "polars"])
@pytest.mark.parametrize("second", ["pandas", "polars"])
def test_data_frames_are_matched_by_column_name(first, second):
    source = pytest.importorskip(first).DataFrame({"a": [1, 0], "b": [0, 1]})
    target = pytest.importorskip(second).DataFrame({"b": [0.0, 1.0], "a": [1.5, 0.0]})
    X, _ = stack_domains(source, [0, 1], target)
    assert np.asarray(X)[:, 0].tolist() == [1, 0, 1.5, 0]
    assert isinstance(X, type(source)) == (first == second)


def test_windows_of_several_channels_are_stacked():
    X, y = stack_domains(np.zeros((2, 3, 8)), [0, 1], np.ones((4, 3, 8)))
    assert (X.shape, y.shape) == ((6, 3, 8), (6,))


def test_recordings_become_a_vector_of_objects():
    recordings = [Recording(np.arange(100.0 + i), 1000) for i in range(3)]
    X, y = stack_domains(recordings[:2], ["a", "b"], recordings[2:])
    assert X[[2, 0]].tolist() == [recordings[2], recordings[0]]
    assert y.tolist() == ["a", "b", "-1"]
    with pytest.raises(ValueError, match="lists of recordings"):
        stack_domains(recordings[:2], ["a", "b"], ROWS)


@pytest.mark.parametrize(
    ("labels", "target", "message"),
    [
        ([0, -1], ROWS, "contains -1"),
        ([1, 1], ROWS, "one class"),
        (["a", None], ROWS, "missing labels"),
        ([0, np.nan], ROWS, "missing labels"),
        (pd.array(["a", None], "string"), ROWS, "missing labels"),
        ([0, 1], np.eye(3), "same columns"),
    ],
)
def test_bad_domains_are_named(labels, target, message):
    with pytest.raises(ValueError, match=message):
        stack_domains(ROWS, labels, target)
