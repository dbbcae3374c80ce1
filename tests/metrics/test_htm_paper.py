import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from sklearn.decomposition import PCA, SparsePCA

from skxfer.metrics import diversity_shift, hybrid_transferability, shared_components

# Table 2 of the HTM paper.
SOURCE = {0, 5, 7, 12, 13, 14, 15, 16, 17, 20, 21, 24, 25, 26}
E2 = {0, 1, 2, 3, 4, 6, 8, 10, 11, 15, 16, 17, 18, 19}
P2 = {0, 5, 7, 9, 12, 16, 17, 18, 19, 21, 22, 23}


def planted(n_rows=200, n_columns=24):
    """Three hidden factors, each on its own four columns, in noise."""
    rng = np.random.default_rng(0)
    loadings = np.zeros((3, n_columns))
    loadings[:, :12] = np.kron(np.diag([2.0, 6.0, 4.0]), [1, -0.8, 0.6, 0.9])
    return rng.normal(size=(n_rows, 3)) @ loadings + 0.2 * rng.normal(size=(n_rows, n_columns))


def test_one_component_equals_scikit_learns_at_the_same_penalty():
    X = planted()
    X -= X.mean(axis=0)
    _, singular, axes = np.linalg.svd(X, full_matrices=False)
    alpha = 0.3 * singular[0] * np.abs(axes[0]).max()
    expected = SparsePCA(1, alpha=alpha, random_state=0).fit(X).components_
    found = shared_components(X[:100], X[100:], n_components=1, sparsity=0.3).components
    assert_allclose(np.abs(found), np.abs(expected), atol=1e-3)


@pytest.mark.parametrize("shape", [(200, 24), (60, 150)], ids=["tall", "wide"])
def test_finds_scikit_learns_components_in_order_of_variance(shape):
    X = planted(*shape)
    found = shared_components(X[:30], X[30:], n_components=3, sparsity=0.3).components
    expected = SparsePCA(3, alpha=5, random_state=0).fit(X).components_
    assert [np.flatnonzero(row)[0] for row in found] == [4, 8, 0]
    assert_array_equal(np.count_nonzero(found, axis=1), 4)
    assert np.abs(found @ expected.T).max(axis=1).min() > 0.99


def test_without_sparsity_it_is_ordinary_pca():
    X = planted()
    shared = shared_components(X[:120], X[120:], n_components=3, sparsity=0)
    pca = PCA(3).fit(X)
    variance = pca.explained_variance_
    assert_allclose(shared.cumulative_variance, variance.cumsum() / variance.sum(), atol=1e-6)
    assert_allclose(np.abs(shared.target), np.abs(pca.transform(X[120:])), atol=1e-4)


def test_keeps_the_fewest_components_that_reach_ninety_percent():
    X = planted()
    shared = shared_components(X[:100], X[100:])
    assert shared.n_kept == 2
    assert shared.cumulative_variance[0] < 0.9 <= shared.cumulative_variance[1]


def test_reconstruction_has_the_distances_of_the_least_squares_fit():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(60, 10)) @ rng.normal(size=(10, 10))
    shared = shared_components(X[:30], X[30:], sparsity=0.4)
    kept = shared.components[: shared.n_kept]
    rebuilt = X @ np.linalg.pinv(kept) @ kept
    assert_allclose(cdist(*shared.reconstructed()), cdist(rebuilt[:30], rebuilt[30:]))


def test_data_of_low_rank_gives_fewer_components():
    X = np.outer(np.arange(10.0), [1, 2, 0, 2])
    shared = shared_components(X[:5], X[5:])
    assert shared.components.shape == (1, 4)
    assert shared.cumulative_variance.tolist() == [1]


def test_constant_data_is_refused():
    with pytest.raises(ValueError, match="nothing varies"):
        shared_components(np.ones((3, 2)), np.ones((3, 2)))


@pytest.mark.parametrize(
    ("target", "csm", "table_4", "table_5"),
    [
        (E2, 0.244, (0.714, 0.4790), (0.929, 0.5865)),
        # Table 4 prints (0.286, 0.1740), but Table 2 gives P2 five new labels, not four.
        (P2, 0.062, (0.357, 0.2095), (0.786, 0.4240)),
        (SOURCE, 0.131, (0, 0.0655), (0.929, 0.5300)),
        (SOURCE, 0.173, (0, 0.0865), (0.929, 0.5510)),
        (SOURCE, 0.020, (0, 0.0100), (0.929, 0.4745)),
        (SOURCE, 0.035, (0, 0.0175), (0.929, 0.4820)),
    ],
    ids=["E2", "P2", "C2", "C3", "S2", "S3"],
)
def test_recomputes_the_papers_tables(target, csm, table_4, table_5):
    for n_shared, printed in ((None, table_4), (1, table_5)):
        dsm = diversity_shift(SOURCE, target, n_shared=n_shared)
        assert (dsm, hybrid_transferability(csm, dsm)) == pytest.approx(printed, abs=5e-4)


@pytest.mark.parametrize(
    ("target", "expected"),
    [(["a"], 0), (["c", "d", "e"], 1.5), (["a", "c", "c"], 0.5), (None, 1)],
    ids=["subset", "disjoint", "overlap", "unknown"],
)
def test_the_four_cases_of_diversity_shift(target, expected):
    assert diversity_shift(pd.Series(["a", "b", "b"]), target) == expected


def test_weights_apply_to_their_own_terms():
    assert hybrid_transferability(0.5, 0.1, alpha=0.8, beta=0.2) == pytest.approx(0.42)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: diversity_shift([], [1]), "source_labels must be"),
        (lambda: diversity_shift(["normal"], "normal"), "collection of labels"),
        (lambda: diversity_shift([0, 1], [0, np.nan]), "missing labels"),
        (lambda: diversity_shift([0, 1], [1, 2], n_shared=2), "from 0 to 1"),
        (lambda: hybrid_transferability(np.nan, 0), "csm must be"),
        (lambda: hybrid_transferability(0, 0, beta=-1), "beta must be"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()
