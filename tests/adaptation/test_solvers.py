from itertools import permutations

import numpy as np
import pytest
from dense import DenseMKJDA
from numpy.testing import assert_allclose, assert_array_equal
from scipy.io import loadmat
from scipy.linalg import eigh
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import normalize, scale

from skxfer import MKJDAClassifier, stack_domains
from skxfer.adaptation._eigen import leading_directions
from skxfer.adaptation._kernel import Kernel

NEAREST = KNeighborsClassifier(1)
FILES = {"C": "Caltech10", "A": "amazon", "W": "webcam", "D": "dslr"}
PUBLISHED = (44.78, 41.69, 45.22, 39.36, 37.97, 39.49, 31.17, 32.78, 89.17, 31.52, 33.09, 89.49)


@pytest.mark.parametrize(
    "settings",
    [
        {"max_iter": 1},
        {"regularization": 1e-4, "bandwidth": 0.2},
        {"regularization": 10, "bandwidth": 5, "balance": 0.9},
    ],
)
def test_exact_solver_equals_the_dense_equations(blobs, settings):
    X, y = stack_domains(*blobs(target=(40, 20, 0, 30))[:3])
    settings = {"n_components": 8, "balance": 0.5, "max_iter": 10} | settings
    dense = DenseMKJDA(NEAREST, **settings).fit(X, y)
    fast = MKJDAClassifier(NEAREST, target_prior="source", solver="exact", **settings).fit(X, y)
    assert_array_equal(fast.transduction_, dense.transduction_)
    assert_allclose(np.abs(fast.transform(X)), np.abs(dense.transform(X)), atol=1e-5)


@pytest.mark.parametrize("decay", [1.0, 0.999, 0.9], ids=["flat", "slow", "steep"])
@pytest.mark.parametrize("regularization", [1e-6, 1.0])
def test_low_rank_update_equals_the_generalised_eigenproblem(decay, regularization):
    rng = np.random.default_rng(0)
    variances = np.sort(rng.uniform(0.9, 1, 300))[::-1] * decay ** np.arange(300)
    gaps = rng.normal(size=(300, 4)) * np.sqrt(variances)[:, None]
    cost = gaps @ gaps.T + regularization * np.eye(300)
    expected = normalize(eigh(np.diag(variances), cost)[1][:, :-11:-1], axis=0)
    found = leading_directions(variances, gaps, regularization, 10)
    assert_allclose(np.abs(np.sum(found * expected, axis=0)), 1, atol=1e-6)


@pytest.mark.parametrize(
    ("pair", "published"), list(zip(permutations(FILES, 2), PUBLISHED, strict=True))
)
def test_published_jda_accuracy(data_folder, pair, published):
    files = [loadmat(data_folder / "jda" / f"{FILES[name]}_SURF_L10.mat") for name in pair]
    X_s, X_t = (scale(normalize(file["fts"].astype(float), "l1")) for file in files)
    jda = MKJDAClassifier(
        NEAREST,
        kernel="linear",
        n_components=100,
        regularization=1.0,
        balance=0.5,
        target_prior="source",
        solver="exact",
    ).fit(*stack_domains(X_s, files[0]["labels"].ravel(), X_t))
    assert 100 * jda.score(X_t, files[1]["labels"].ravel()) == pytest.approx(published, abs=0.2)


@pytest.mark.parametrize(
    "settings",
    [{}, {"regularization": 1e-9}, {"bandwidth": 0.1}, {"bandwidth": 1e4}, {"kernel": "linear"}],
    ids=str,
)
@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_landmarks_give_the_exact_labels(blobs, settings, dtype):
    X_s, y_s, X_t, y_t = blobs((80,) * 4, (80,) * 4, shift=0.55)
    X, y = stack_domains(X_s.astype(dtype), y_s, X_t.astype(dtype))
    exact, fast = (
        MKJDAClassifier(solver=solver, **settings).fit(X, y).score(X_t, y_t)
        for solver in ("exact", "nystroem")
    )
    assert fast >= exact - 0.002 > 0.9


@pytest.mark.parametrize("rare_in_source", [False, True])
def test_a_rare_fault_survives_among_many_healthy_rows(blobs, rare_in_source):
    source = (10_000, 6, 6, 6) if rare_in_source else (300,) * 4
    X_s, y_s, X_t, y_t = blobs(source, (20_000, 0, 5, 0), shift=0.4)
    fitted = MKJDAClassifier().fit(*stack_domains(X_s, y_s, X_t))
    assert fitted.score(X_t[y_t > 0], y_t[y_t > 0]) == 1
    assert fitted.score(X_t, y_t) >= MKJDAClassifier().fit(X_s, y_s).score(X_t, y_t) > 0.99


def test_an_exact_solve_beyond_memory_is_refused():
    y = np.arange(3_000_000) % 2
    with pytest.raises(ValueError, match=r"GiB.*solver='auto'"):
        MKJDAClassifier(solver="exact").fit(np.zeros((len(y), 1)), y)


def test_the_kernel_is_the_same_far_from_the_origin():
    rows, weights = np.random.default_rng(0).normal(size=(20, 3)), np.full(5, 0.2)
    near, far = (Kernel(X[:5], 6.0, weights)(X) for X in (rows, rows + 1e8))
    np.testing.assert_allclose(far, near, atol=1e-6)
