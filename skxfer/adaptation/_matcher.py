"""Which of the source's classes each cluster of the target is."""

from collections.abc import Sequence
from typing import Any, Self

from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator

from skxfer._utils.arrays import unit_sums
from skxfer._utils.validation import check_share
from skxfer.adaptation._base import DomainClassifierMixin
from skxfer.adaptation._domains import Matched, match_domains
from skxfer.adaptation._hypotheses import Priors
from skxfer.adaptation._reduction import check_views
from skxfer.adaptation._rows import Rows, read_rows
from skxfer.domains import UNLABELED

SAMPLE_SIZE = 2048  # rows of the sources, and of the targets


class ConditionMatcher(DomainClassifierMixin, BaseEstimator):
    """Cluster the target's rows, and match the clusters to the source's classes.

    It gives :class:`MKJDAClassifier` one of its starts. In its model a class of the target is that
    of the source, scaled, plus a shift that all classes share, plus a deviation of its own. A
    class may have any number of clusters or none, and a cluster may be an unknown condition.
    Nothing is random.

    Parameters
    ----------
    views : list of slices or of lists of column numbers, default=None
        Groups of columns that are each scaled on their own. None is one group of all.
    view_weights : array-like of shape (n_views,), default=None
        How much each view counts. None gives equal weights.
    single_prior : float, default=0.1
        Prior probability that all clusters of a target are one class, as in a healthy fleet.
    unknown_prior : float, default=0.01
        Prior probability that a target holds a condition that the source lacks.
    novelty_threshold : float, default=0.5
        :meth:`predict_novelty` flags the rows whose :meth:`score_samples` is below this.
    unlabeled : int or str, default=-1
        The label of target rows. None and NaN mark them too.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The labels, without the marker.
    labels_ : ndarray of shape (n_samples,)
        The cluster of each target row of the fit; -1 on source rows and gross outliers.
    cluster_centers_ : ndarray of shape (n_clusters, n_features)
        The mean row of each cluster. Each class of each source comes first. A target's clusters are
        followed by the places at which it would have the classes that it lacks.
    cluster_proba_ : ndarray of shape (n_clusters, n_classes + 1)
        The posterior probability of each class for each cluster, and last that of "unknown".
    view_weights_ : ndarray of shape (n_views,)
        `view_weights`, raised for the views in which matched clusters lie closer.
    source_weights_ : ndarray of shape (n_sources,)
        The weight of each source, in the order of their numbers in `sample_domain`.
    n_features_in_ : int
        Columns of `X`.

    See Also
    --------
    MKJDAClassifier : Starts from this match, and adds an embedding and any classifier.

    References
    ----------
    J. H. Ward, Journal of the American Statistical Association 58(301), 1963.

    Examples
    --------
    >>> import numpy as np
    >>> from skxfer import stack_domains
    >>> rng = np.random.default_rng(0)
    >>> labels = np.repeat([0, 1, 2], 30)
    >>> source, target = 8 * np.eye(3)[labels] + rng.normal(size=(2, 90, 3))
    >>> target += [12, 0, 0]
    >>> ConditionMatcher().fit(*stack_domains(source, labels, target)).score(target, labels)
    1.0
    """

    def __init__(
        self,
        *,
        views: Sequence[Any] | None = None,
        view_weights: ArrayLike | None = None,
        single_prior: float = 0.1,
        unknown_prior: float = 0.01,
        novelty_threshold: float = 0.5,
        unlabeled: Any = UNLABELED,
    ) -> None:
        self.views = views
        self.view_weights = view_weights
        self.single_prior = single_prior
        self.unknown_prior = unknown_prior
        self.novelty_threshold = novelty_threshold
        self.unlabeled = unlabeled

    def fit(
        self,
        X: Any,
        y: Any,
        sample_domain: ArrayLike | None = None,
        anchors: ArrayLike | None = None,
        groups: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> Self:
        """Find the clusters of each target, and match them.

        Parameters
        ----------
        X, y, sample_domain, anchors, groups, sample_weight
            As in :meth:`MKJDAClassifier.fit`.

        Returns
        -------
        self
            The fitted matcher.
        """
        fit_matcher(self, *read_rows(self, X, y, sample_domain, anchors, groups, sample_weight))
        return self

    def predict(self, X: ArrayLike, sample_domain: ArrayLike | None = None) -> NDArray:
        """Predict a class of the source for each row of `X`, novel or not."""
        likeliest = self.predict_proba(X, sample_domain).argmax(axis=1)
        return self.classes_[likeliest]

    def predict_proba(self, X: ArrayLike, sample_domain: ArrayLike | None = None) -> NDArray:
        """Return each row's class probabilities, averaged over the likely matches."""
        proba = self._by_blocks(X, sample_domain, lambda _, *row: self._matching.proba(*row))
        return unit_sums(proba[:, :-1] + 1e-12)


def fit_matcher(
    matcher: ConditionMatcher, X: NDArray, rows: Rows, size: int | None = SAMPLE_SIZE
) -> Matched:
    """Fit a `matcher` to rows that are already read, and return what the loop starts from."""
    for name in ("single_prior", "unknown_prior", "novelty_threshold"):
        check_share(name, getattr(matcher, name))
    views = check_views(matcher.views, matcher.view_weights, X.shape[1])
    priors = Priors(matcher.single_prior, matcher.unknown_prior)
    matched = match_domains(X, rows, views, priors, size)
    matcher._matching = matching = matched.matching
    matcher.classes_, matcher.n_features_in_ = rows.classes, X.shape[1]
    matcher.labels_, matcher.cluster_proba_ = matching.labels, matching.posterior
    matcher.cluster_centers_ = matching.means + matching.reduction.centre
    matcher.view_weights_, matcher.source_weights_ = matched.view_weights, matched.source_weights
    return matched
