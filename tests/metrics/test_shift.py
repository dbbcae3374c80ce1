from functools import partial

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist
from scipy.stats import wasserstein_distance

from skxfer.metrics import (
    correlation_shift,
    correlation_shift_samples,
    multi_kernel_mmd,
    published_correlation_shift,
)


def classes(counts, seed):
    y = np.repeat(np.arange(len(counts)), counts)
    return 8 * np.eye(6)[y] + np.random.default_rng(seed).normal(size=(len(y), 6)), y


def joint(source, target, **options):
    return correlation_shift(
        source[0], target[0], y_source=source[1], y_target=target[1], **options
    )


def test_grows_with_the_shift_and_stays_within_one():
    (X_s, y), (X_t, _) = classes([50, 50], 0), classes([50, 50], 1)
    aside = np.eye(6)[5]
    shifts = [correlation_shift(X_s, X_t + k * aside, y_source=y) for k in (0, 3, 6, 100, 1e30)]
    assert np.all(np.diff(shifts) > 0)
    assert shifts[0] < 0.05
    assert 0.999 < shifts[-1] <= 1


def test_classes_that_overlap_raise_it():
    X, y = classes([100, 100], 0)
    closer = X - 6 * np.eye(6)[y]
    shifts = [correlation_shift(rows[::2], rows[1::2], y_source=y[::2]) for rows in (X, closer)]
    assert shifts[1] > shifts[0] + 0.2


@pytest.mark.parametrize(("gain", "offset"), [(9.81, 0), (1e-12, 0), (1e12, 0), (1, 1e4)])
def test_is_free_of_units(gain, offset):
    source, target = classes([30, 30], 0)[0], classes([30, 30], 1)[0] + 2
    y = np.repeat([0, 1], 30)
    converted = correlation_shift(gain * source + offset, gain * target + offset, y_source=y)
    assert converted == pytest.approx(correlation_shift(source, target, y_source=y), rel=1e-4)


def test_the_published_shift_is_wasserstein_over_the_source_variance():
    source, target = np.random.default_rng(0).normal(scale=3, size=(2, 80, 1))
    expected = wasserstein_distance(source[:, 0], target[:50, 0] + 2) / source.var()
    assert published_correlation_shift(source, target[:50] + 2) == pytest.approx(expected)


@pytest.mark.parametrize("max_samples", [None, 40])
def test_row_order_and_label_names_have_no_effect(max_samples):
    (X_s, y_s), (X_t, y_t) = classes([50, 30, 20], 0), classes([20, 50, 30], 1)
    order, names = np.random.default_rng(0).permutation(100), np.array(["z", "a", "m"])
    moved = (X_s[order], names[y_s[order]]), (X_t[order] + 1, pd.Series(names[y_t[order]]))
    expected = joint((X_s, y_s), (X_t + 1, y_t), max_samples=max_samples)
    assert joint(*moved, max_samples=max_samples) == pytest.approx(expected, rel=1e-4)
    published = partial(published_correlation_shift, max_samples=max_samples)
    assert published(X_s[order], X_t[order] + 3) == published(X_s, X_t + 3)


def test_a_subsample_gives_about_the_full_figure():
    source, target = np.random.default_rng(0).normal(size=(2, 700, 3))
    published = partial(published_correlation_shift, source, target + 2)
    assert published(max_samples=150) == pytest.approx(published(max_samples=None), rel=0.15)


def test_a_row_has_the_value_that_the_formula_gives():
    source, y = [[0, 0], [0, 3], [10, 0], [10, 3]], [0, 0, 1, 1]
    nearest, second, width = np.hypot([0, 2, 2], [1, 0, 30]), np.hypot([10, 8, 8], [1, 0, 30]), 3
    found = correlation_shift_samples(source, [[0, 1], [8, 0], [2, 33]], y_source=y)
    margin, closeness = 1 - (nearest / second) ** 4, np.minimum(1, width / nearest)
    assert found == pytest.approx(1 - margin * closeness)


def test_a_row_has_its_value_alone_and_in_any_company():
    (X_s, y), (X_t, _) = classes([300, 300, 300], 0), classes([2, 2, 2], 1)
    together = correlation_shift_samples(X_s, X_t + 1, y_source=y)
    alone = [correlation_shift(X_s, [row + 1], y_source=y) for row in X_t]
    assert alone == pytest.approx(together, rel=1e-4)


def test_another_class_mix_is_no_shift():
    (X_s, y), (X_t, _) = classes([40, 40, 40], 0), classes([90], 1)
    assert correlation_shift(X_s, X_t, y_source=y) < 0.15


def test_a_shift_toward_another_class_counts_more_than_one_aside():
    (X_s, y), (X_t, _) = classes([50, 50], 0), classes([50], 1)
    toward, aside = (X_t + 4 * np.array(step) for step in ([-1, 1, 0, 0, 0, 0], [0, 0, 1, 1, 0, 0]))
    assert correlation_shift(X_s, toward, y_source=y) > 1.5 * correlation_shift(
        X_s, aside, y_source=y
    )


def test_a_stranger_is_far_even_in_line_with_a_class():
    (X_s, y), (X_t, _) = classes([50, 50], 0), classes([50], 1)
    assert correlation_shift(X_s, X_t + 100 * np.eye(6)[5], y_source=y) > 0.6


@pytest.mark.parametrize("n_classes", [1, 2, 5])
@pytest.mark.parametrize("scale", [0, 1, 100])
def test_a_source_whose_classes_do_not_separate_is_as_far_as_can_be(n_classes, scale):
    source, target = scale * np.random.default_rng(0).normal(size=(2, 60, 100))
    assert correlation_shift(source, target, y_source=np.arange(60) % n_classes) == 1


def test_repeated_source_rows_change_little():
    (X_s, y), (X_t, _) = classes([40, 40], 0), classes([40, 40], 1)
    twice = correlation_shift(np.r_[X_s, X_s], X_t + 2, y_source=np.r_[y, y])
    assert twice == pytest.approx(correlation_shift(X_s, X_t + 2, y_source=y), abs=0.01)


def test_one_row_a_class_is_enough():
    found = correlation_shift_samples([[0], [10]], [[0], [4], [1e300]], y_source=["a", "b"])
    assert found == pytest.approx([0, 1 - (1 - (4 / 6) ** 4) * 2 / 4, 1], abs=1e-3)


def test_a_subsample_keeps_a_rare_class():
    assert joint(classes([5000, 10], 0), classes([0, 10], 1), max_samples=40) < 0.15


def test_target_labels_carry_each_row_to_its_own_class():
    (X_s, y), (X_t, _) = classes([50, 50], 0), classes([50, 50], 1)
    assert joint((X_s, y), (X_t, y)) == pytest.approx(correlation_shift(X_s, X_t, y_source=y))
    assert joint((X_s, y), (X_t, 1 - y)) > 0.7
    assert joint((X_s, y), (X_t, y + 2)) == 1


def test_takes_read_only_float32_and_a_single_target_row():
    source, y = classes([30, 30], 0)
    source = source.astype(np.float32)
    source.flags.writeable = False
    assert published_correlation_shift(source, source[:1] + 100) > 1
    assert correlation_shift(source, 100 * source[:1], y_source=y) > 0.8


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"X_target": np.ones((4, 3))}, "same columns"),
        ({"X_target": np.full((4, 4), np.nan)}, "X_target contains NaN"),
        ({}, "y_source is missing.*published_correlation_shift"),
        ({"y_source": [0, 0, 1, 1], "y_target": [0]}, "one label a row"),
        ({"y_source": [0, 0, 1, 1], "y_target": list("0011")}, "mix text and numbers"),
        ({"y_source": [0, 0, 1, 1], "y_target": [0, 0, 1, None]}, "y_target has missing"),
        ({"max_samples": 1}, "max_samples must be"),
    ],
)
def test_bad_input_is_named(change, message):
    with pytest.raises(ValueError, match=message):
        correlation_shift(**{"X_source": np.eye(4), "X_target": np.eye(4)} | change)


def test_frames_with_other_columns_are_refused():
    frame = pd.DataFrame(np.eye(2), columns=["rms", "peak"])
    with pytest.raises(ValueError, match="same order"):
        correlation_shift(frame, frame[["peak", "rms"]])


def test_the_published_shift_refuses_a_source_without_spread():
    with pytest.raises(ValueError, match="no spread"):
        published_correlation_shift(np.ones((4, 4)), np.eye(4))


@pytest.mark.parametrize("unit", [1e-9, 1, 1e9])
def test_the_mmd_is_that_of_five_gaussian_kernels(unit):
    X = np.c_[np.r_[classes([20, 20], 0)[0], classes([30], 1)[0]], np.full(70, 0.1)]
    squares, sign = cdist(X, X, "sqeuclidean"), np.repeat([1 / 40, -1 / 30], [40, 30])
    kernel = np.mean([np.exp(-squares / squares.mean() / 2.0**k) for k in range(-2, 3)], axis=0)
    found = multi_kernel_mmd(unit * X[:40], unit * X[40:])
    assert found == pytest.approx(np.sqrt(sign @ kernel @ sign))
