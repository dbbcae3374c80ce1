"""Sparse principal components that two domains share."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.utils.extmath import randomized_svd

from skxfer._utils.validation import check_count, check_share
from skxfer.metrics._domains import check_domains

_MAX_ITER = 50
_TOLERANCE = 1e-5


@dataclass(frozen=True, eq=False)
class SharedComponents:
    """The result of :func:`shared_components`.

    Attributes
    ----------
    components : ndarray of shape (n_components, n_features)
        Sparse rows of unit length, by falling variance.
    cumulative_variance : ndarray of shape (n_components,)
        The share of all the components' variance that the first few explain (Eq. 3).
    n_kept : int
        The fewest components that reach `kept_variance`, 90%, on that curve.
    source, target : ndarray of shape (n_rows, n_components)
        Each domain's rows, centred on the mean of both and projected on the components.
    """

    components: NDArray[np.float64]
    cumulative_variance: NDArray[np.float64]
    n_kept: int
    source: NDArray[np.float64]
    target: NDArray[np.float64]
    kept_variance: ClassVar[float] = 0.9

    def reconstructed(self) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """Rebuild both domains from the kept components by least squares (Eq. 4).

        Returns
        -------
        source, target : ndarray of shape (n_rows, n_kept)
            Coordinates in an orthonormal basis of the kept components. Distances between them
            are those between the rebuilt rows, at a fraction of the columns.
        """
        kept = self.n_kept
        to_basis = np.linalg.inv(np.linalg.qr(self.components[:kept].T, mode="r"))
        return self.source[:, :kept] @ to_basis, self.target[:, :kept] @ to_basis


def shared_components(
    X_source: ArrayLike, X_target: ArrayLike, *, n_components: int = 8, sparsity: float = 0.1
) -> SharedComponents:
    """Find the sparse principal components of two domains taken together.

    Each component solves Eq. 1 of the HTM paper, ``max uᵀXᵀXu`` with ``‖u‖₂ = 1`` and a
    bounded ``‖u‖₁``, on what the earlier ones left unexplained.

    Parameters
    ----------
    X_source : array-like of shape (n_source, n_features)
        Source rows.
    X_target : array-like of shape (n_target, n_features)
        Target rows.
    n_components : int, default=8
        The most components to find. Data of lower rank gives fewer.
    sparsity : float, default=0.1
        Loadings are shrunk by this share of the largest, so that smaller ones become zero.
        0 gives ordinary principal components. Must be below 1.

    Returns
    -------
    SharedComponents
        The components, their variance curve, the number kept and both projections.

    Notes
    -----
    The solver is a power iteration with a soft threshold, where the paper names matching
    pursuit. For one component it minimises the same objective as
    :class:`sklearn.decomposition.SparsePCA`. The penalty is a share, where the paper's is an
    absolute number, so that the components do not depend on units. Sparse components are
    correlated, so each one's variance leaves out what earlier ones already explain.

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> X = rng.normal(size=(400, 4)) * [1, 9, 1, 5]
    >>> shared = shared_components(X[:200], X[200:])
    >>> shared.n_kept
    2
    >>> shared.components[:2].round(2) + 0
    array([[0., 1., 0., 0.],
           [0., 0., 0., 1.]])
    """
    source, target = check_domains(X_source, X_target)
    check_count("n_components", n_components)
    check_share("sparsity", sparsity)
    if sparsity == 1:
        raise ValueError("sparsity=1 would zero every loading. Use a number below 1.")
    X = np.concatenate([source, target], dtype=np.float64)
    if np.all(X[0] == X):
        raise ValueError("All rows of X_source and X_target are the same, so nothing varies.")
    X -= X.mean(axis=0)
    components, variance = _sparse_pca(X, min(n_components, *X.shape), sparsity)
    curve = np.cumsum(variance) / variance.sum()
    projected = X @ components.T
    n_kept = int(np.searchsorted(curve, SharedComponents.kept_variance)) + 1
    return SharedComponents(
        components, curve, n_kept, projected[: len(source)], projected[len(source) :]
    )


def _sparse_pca(X: NDArray, n_components: int, sparsity: float) -> tuple[NDArray, NDArray]:
    """Return the components of centred `X` and their relative variances, largest first."""
    X = X / np.linalg.norm(X)
    # The scatter matrix is all that Eq. 1 needs, but for wide data it is larger than the data.
    scatter = X.T @ X if X.shape[1] <= 2 * len(X) else None

    def times_scatter(v: NDArray) -> NDArray:
        return X.T @ (X @ v) if scatter is None else scatter @ v

    # Each search starts from the best direction left among the leading ordinary components.
    leading = randomized_svd(
        X if scatter is None else scatter,
        min(n_components + 4, *X.shape),
        n_oversamples=0,
        n_iter=2,
        transpose=False,
        flip_sign=False,
        random_state=0,
    )[2].T
    left = leading.T @ times_scatter(leading)
    explained = np.empty((0, X.shape[1]))
    components, variances = [], []
    for _ in range(n_components):
        values, vectors = np.linalg.eigh(left)
        if values[-1] < 1e-12:
            break
        component = leading @ vectors[:, -1]
        threshold, gain = sparsity * np.sqrt(values[-1]) * np.abs(component).max(), 0.0
        for step in range(_MAX_ITER + 1):
            loadings = times_scatter(component) - (explained @ component) @ explained
            variance = component @ loadings
            loadings /= np.sqrt(variance)
            shrunk = loadings - loadings.clip(-threshold, threshold)
            previous, gain = gain, np.sqrt(shrunk @ shrunk)
            if step == _MAX_ITER or gain - previous <= _TOLERANCE * gain:
                break
            component = shrunk / gain
        components.append(component * np.sign(component[np.abs(component).argmax()]))
        variances.append(variance)
        explained = np.vstack([explained, loadings])
        left -= np.outer(loadings @ leading, loadings @ leading)
    order = np.argsort(variances)[::-1]
    return np.array(components)[order], np.array(variances)[order]
