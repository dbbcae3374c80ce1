"""The metrics of the HTM paper (doi:10.3390/pr12091902), in the order of its equations."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from numbers import Real
from typing import ClassVar

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.spatial.distance import cdist
from sklearn.utils.extmath import randomized_svd

from skxfer._utils.errors import require
from skxfer._utils.validation import check_count, check_labels, check_share
from skxfer.metrics._shift import check_domains, sample_domains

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
        """Rebuild both domains from the kept components (Eq. 4), by least squares.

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

    Each component seeks Eq. 1 of the HTM paper, ``max uᵀXᵀXu`` with ``‖u‖₂ = 1`` and a bounded
    ``‖u‖₁``, on what the earlier ones left unexplained.

    Parameters
    ----------
    X_source, X_target : array-like of shape (n_rows, n_features)
        The rows of each domain.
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
    The solver is a power iteration with a soft threshold, where the paper names OMP. For
    one component it minimises the same objective as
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
    components, variance = _sparse_pca(X, n_components, sparsity)
    curve = np.cumsum(variance) / variance.sum()
    projected = X @ components.T
    n_kept = int(np.searchsorted(curve, SharedComponents.kept_variance)) + 1
    return SharedComponents(
        components, curve, n_kept, projected[: len(source)], projected[len(source) :]
    )


def _sparse_pca(X: NDArray, n_components: int, sparsity: float) -> tuple[NDArray, NDArray]:
    """Return the components of centred `X` and their relative variances, largest first."""
    # R has the same XᵀX, and no more rows than columns.
    X = np.asarray(np.linalg.qr(X / np.linalg.norm(X), mode="r"))
    components: list[NDArray] = []
    variances = []
    while len(components) < n_components and np.linalg.norm(X) > 1e-6:
        scores, (length,), (component,) = randomized_svd(X, 1, n_iter=2, random_state=0)
        threshold, gain = sparsity * length * np.abs(component).max(), 0.0
        loadings = scores[:, 0] @ X
        for _ in range(_MAX_ITER):
            shrunk = loadings - loadings.clip(-threshold, threshold)
            previous, gain = gain, float(np.linalg.norm(shrunk))
            component = shrunk / gain
            scores = X @ component
            length = np.linalg.norm(scores)
            loadings = scores @ X / length
            if gain - previous <= _TOLERANCE * gain:
                break
        components.append(component * np.sign(component[np.abs(component).argmax()]))
        variances.append(length**2)
        X = X - np.outer(scores / length, loadings)
    order = np.argsort(variances)[::-1]
    return np.array(components)[order], np.array(variances)[order]


def published_correlation_shift(
    X_source: ArrayLike,
    X_target: ArrayLike,
    *,
    n_components: int = 8,
    sparsity: float = 0.1,
    max_samples: int | None = 500,
    random_state: int | np.random.RandomState | None = 0,
) -> float:
    """Measure the correlation shift of the HTM paper (Eqs. 1 to 6).

    Both domains are rebuilt from the shared sparse components that explain 90% of the variance.
    The result is the exact Wasserstein-1 distance between the rebuilt rows, divided by the variance
    of all values in `X_source`. It needs the ``transport`` extra, which installs POT.

    It takes no labels, so another class mix counts as a shift, and a wide source looks close.
    :func:`correlation_shift` forecasts the error better.

    Parameters
    ----------
    X_source, X_target : array-like of shape (n_rows, n_features)
        The rows of each domain.
    n_components, sparsity
        As in :func:`shared_components`.
    max_samples : int or None, default=500
        The most rows used from each domain. None uses every row.
    random_state : int, RandomState instance or None, default=0
        Picks those rows. The order of the rows has no effect.

    Returns
    -------
    float
        At least 0, in the inverse of the features' unit, so not within 0 and 1 as the paper says.
        Lower transfers better.

    References
    ----------
    P. Shen, F. Bi, X. Bi and Y. Lu, "Measuring domain shift in vibration signals to improve
    cross-domain diagnosis of piston aero engine faults", doi:10.3390/pr12091902.

    Examples
    --------
    >>> source = np.array([[-1.0], [1.0]])
    >>> round(published_correlation_shift(source, source + 3), 6)
    3.0
    """
    source, target = sample_domains(X_source, X_target, max_samples, random_state)
    if np.all(source[0] == source):
        raise ValueError("X_source has no spread to measure a shift by. Give it differing rows.")
    shared = shared_components(source, target, n_components=n_components, sparsity=sparsity)
    cost = cdist(*shared.reconstructed())
    # The solver's tolerances are absolute, so it is given costs of order one.
    unit = cost.max() or 1
    distance = unit * require("ot", "transport").emd2([], [], cost / unit, numItermax=10**9)
    return float(distance / source.var())


def diversity_shift(
    source_labels: Iterable, target_labels: Iterable | None, *, n_shared: int | None = None
) -> float:
    """Measure how much of the target's label space the source lacks (DSM).

    Eq. 8 of the HTM paper, for ``Ks`` source classes, ``Kt`` target
    classes and ``Kp`` shared ones::

        DSM = (Kt - Kp) / Ks

    Parameters
    ----------
    source_labels : iterable
        The source's labels. Repeats are ignored.
    target_labels : iterable or None
        The target's labels, or None if they are unknown, for which the paper defines DSM = 1.
    n_shared : int, default=None
        Count only this many classes as shared. ``n_shared=1`` is the paper's extreme imbalance
        (Table 5), where only one of the target's classes has labelled rows.

    Returns
    -------
    float
        0 if the source has every target class. The paper says that DSM is at most 1, but Eq. 8
        exceeds it when the target has more new classes than the source has classes.

    Examples
    --------
    >>> diversity_shift(["normal", "inner"], ["normal", "outer"])
    0.5
    >>> diversity_shift(["normal", "inner"], None)
    1.0
    >>> round(diversity_shift(range(14), range(14), n_shared=1), 3)
    0.929
    """
    if target_labels is None:
        check_labels(source_labels=source_labels)
        return 1.0
    labels = check_labels(source_labels=source_labels, target_labels=target_labels)
    source, target = (np.unique(vector) for vector in labels)
    common = len(np.intersect1d(source, target))
    if n_shared is not None and n_shared not in range(common + 1):
        raise ValueError(
            f"n_shared must be an integer from 0 to {common}, the number of classes in both "
            f"domains; got {n_shared!r}."
        )
    return float(len(target) - (common if n_shared is None else n_shared)) / len(source)


def hybrid_transferability(
    csm: float, dsm: float, *, alpha: float = 0.5, beta: float = 0.5
) -> float:
    """Combine the correlation and diversity shifts into one figure (HTM).

    Eq. 10 of the HTM paper::

        HTM = α · CSM + β · DSM

    Parameters
    ----------
    csm : float
        From :func:`correlation_shift` or :func:`published_correlation_shift`.
    dsm : float
        From :func:`diversity_shift`.
    alpha, beta : float, default=0.5
        The weights of `csm` and `dsm`, each from 0 to 1.

    Returns
    -------
    float
        Lower transfers better.

    Examples
    --------
    >>> round(hybrid_transferability(0.244, 0.714), 3)
    0.479
    """
    for name, shift in (("csm", csm), ("dsm", dsm)):
        if not isinstance(shift, Real) or not 0 <= float(shift) < math.inf:
            raise ValueError(f"{name} must be a finite number of at least 0; got {shift!r}.")
    check_share("alpha", alpha)
    check_share("beta", beta)
    return float(alpha * csm + beta * dsm)
