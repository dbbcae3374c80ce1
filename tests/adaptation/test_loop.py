"""The loop, its evidence and its vote, on data that the matcher's model does not describe."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.ndimage import gaussian_filter, rotate
from sklearn.datasets import load_breast_cancer, load_digits, make_circles
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from threadpoolctl import threadpool_info, threadpool_limits

from skxfer import MKJDAClassifier, stack_domains


@pytest.fixture(scope="module")
def digits():
    """Half of the digits as they are, and the other half turned and blurred."""
    X, y = load_digits(return_X_y=True)
    turned = rotate(X[1::2].reshape(-1, 8, 8), 20, axes=(1, 2), reshape=False, order=1)
    return X[::2], y[::2], gaussian_filter(turned, (0, 0.6, 0.6)).reshape(-1, 64), y[1::2]


def fit(X_s, y_s, X_t, *_, **settings):
    return MKJDAClassifier(**settings).fit(*stack_domains(X_s, y_s, X_t))


class Recorder(LogisticRegression):
    calls = []  # noqa: RUF012

    def fit(self, X, y):
        self.calls.append((X, y))
        return super().fit(X, y)

    def predict_proba(self, X):
        self.calls.append(proba := super().predict_proba(X))
        return proba


def test_each_pass_trains_the_estimator_in_a_new_embedding_and_labels_the_target(digits):
    Recorder.calls.clear()
    fit(*digits, estimator=Recorder())
    (first, taught), proba, (second, retaught) = Recorder.calls[:3]
    assert len(proba) == len(digits[2])
    assert_array_equal(np.sort(taught), np.sort(digits[1]))
    assert_array_equal(retaught, taught)
    assert not np.allclose(np.abs(first), np.abs(second))


def test_an_estimator_that_recalls_its_rows_still_improves_the_labels(digits):
    once, settled = (fit(*digits, estimator=KNeighborsClassifier(1), max_iter=n) for n in (1, 10))
    assert settled.n_iter_ > 2
    assert settled.score(*digits[2:]) > max(0.85, once.score(*digits[2:]) + 0.02)


def test_fits_leave_the_number_of_threads_as_it_was(digits):
    with threadpool_limits(2, "blas"), ThreadPoolExecutor(3) as pool:
        before = threadpool_info()
        others = [pool.submit(fit, *digits, estimator=LogisticRegression()) for _ in range(4)]
        fit(*digits, estimator=LogisticRegression())
        assert all(other.result().n_iter_ for other in others)
        assert threadpool_info() == before


def test_a_useless_estimator_is_not_rescued(digits):
    assert fit(*digits, estimator=DummyClassifier()).score(*digits[2:]) < 0.2


def test_the_mmd_aligns_the_classes(digits):
    X_s, y_s, X_t, y_t = digits
    gaps, labels = [], []
    for regularization in (0.01, 1e9):  # the second leaves the MMD no say
        model = fit(*digits, regularization=regularization)
        source, target = model.transform(X_s, np.ones(len(X_s))), model.transform(X_t)
        steps = [source[y_s == c].mean(axis=0) - target[y_t == c].mean(axis=0) for c in range(10)]
        gaps.append(np.linalg.norm(steps))
        labels.append(model.predict(X_t))
    assert gaps[0] < 0.7 * gaps[1]
    assert np.mean(labels[0] != labels[1]) > 0.03
    assert np.mean(labels[0] == y_t) > MKJDAClassifier().fit(X_s, y_s).score(X_t, y_t) + 0.2


@pytest.mark.parametrize("prior", ["estimate", "source"])
def test_the_order_of_the_columns_changes_nothing(digits, prior):
    X_s, y_s, X_t, _ = digits
    columns, settings = np.random.default_rng(0).permutation(64), {"target_prior": prior}
    expected = fit(*digits, solver="nystroem", **settings).transduction_
    permuted = fit(X_s[:, columns], y_s, X_t[:, columns], solver="nystroem", **settings)
    assert_array_equal(permuted.transduction_, expected)


@pytest.mark.parametrize("estimator", [None, KNeighborsClassifier(3)], ids=str)
@pytest.mark.parametrize("shares", [(1, 1), (1, 0.1), (0, 1)])
@pytest.mark.parametrize("name", ["circles", "cancer", "digits"])
def test_a_target_with_no_shift_gets_the_unadapted_answer(name, shares, estimator):
    X, y = {
        "circles": lambda: make_circles(500, noise=0.1, factor=0.5, random_state=0),
        "cancer": lambda: load_breast_cancer(return_X_y=True),
        "digits": lambda: load_digits(return_X_y=True),
    }[name]()
    rng = np.random.default_rng(0)
    known = rng.random(len(y)) < 0.5
    X_t = X[~known & (rng.random(len(y)) < np.take(shares, y % 2))]
    expected = MKJDAClassifier(estimator).fit(X[known], y[known]).predict_proba(X_t)
    assert_allclose(fit(X[known], y[known], X_t, estimator=estimator).predict_proba(X_t), expected)


@pytest.mark.parametrize("digit", [0, 3, 6])
def test_one_condition_keeps_its_unadapted_labels(digits, digit):
    X_s, y_s, X_t, y_t = digits
    X_t = X_t[y_t == digit]
    adapted, alone = fit(X_s, y_s, X_t), MKJDAClassifier().fit(X_s, y_s)
    assert_array_equal(adapted.predict(X_t), alone.predict(X_t))


def test_the_mean_probability_falls_with_the_accuracy(digits):
    X_s, y_s, X_t, _ = digits
    scrambled = X_t[:, np.random.default_rng(0).permutation(64)]
    near, far = (fit(X_s, y_s, X).predict_confidence(X).mean() for X in (X_s[::-1] + 2, scrambled))
    between = fit(*digits).predict_confidence(X_t).mean()
    assert near > 0.9 > between > far + 0.1


def test_healthy_anchors_hide_no_faults(blobs):
    X_s, y_s, X_t, y_t = blobs((60,) * 4, (60,) * 4, shift=0.5)
    rng = np.random.default_rng(0)
    X_s, X_t = (X + 5 * rng.normal(size=X.shape) for X in (X_s, X_t))
    X, y = stack_domains(X_s, y_s, X_t)
    anchors = np.isin(np.arange(480), range(240, 270))
    free = MKJDAClassifier().fit(X, y)
    anchored = MKJDAClassifier().fit(X, np.where(anchors, 0, y), anchors=anchors)
    missed = [np.mean(model.predict(X_t[y_t > 0]) == 0) for model in (free, anchored)]
    assert missed[1] < missed[0] + 0.05
