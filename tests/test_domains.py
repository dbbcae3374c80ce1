import numpy as np
import pandas as pd
import pytest

from skxfer import stack_domains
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


def test_data_frames_are_matched_by_column_name():
    source = pd.DataFrame(ROWS, columns=["a", "b"])
    X, _ = stack_domains(source, [0, 1], source[["b", "a"]])
    assert X["a"].tolist() == [1, 0, 1, 0]


@pytest.mark.parametrize(
    ("labels", "target", "message"),
    [
        ([0, -1], ROWS, "contains -1"),
        ([1, 1], ROWS, "one class"),
        (["a", None], ROWS, "missing labels"),
        ([0, 1], np.eye(3), "same columns"),
    ],
)
def test_bad_domains_are_named(labels, target, message):
    with pytest.raises(ValueError, match=message):
        stack_domains(ROWS, labels, target)
