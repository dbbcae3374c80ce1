"""Multi-kernel joint distribution adaptation around any classifier."""

from collections.abc import Callable, Sequence
from time import perf_counter
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import (
    BaseEstimator,
    ClassifierMixin,
    ClassNamePrefixFeaturesOutMixin,
    TransformerMixin,
    clone,
    is_classifier,
)
from sklearn.utils import Tags, check_random_state
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_consistent_length, check_is_fitted, validate_data

from skxfer._kernels import convex_weights
from skxfer._validation import FLOATS, check_count, check_option, check_positive, check_share
from skxfer.adaptation._alignment import Alignment, Pass
from skxfer.adaptation._basis import check_exact_memory, decompose
from skxfer.adaptation._discriminant import Discriminant
from skxfer.adaptation._doubt import fall_back, with_doubt
from skxfer.adaptation._embedding import Embedding
from skxfer.adaptation._kernel import Kernel, Views
from skxfer.adaptation._matcher import ConditionMatcher
from skxfer.adaptation._rows import Rows, labelled_accuracy
from skxfer.adaptation._sample import Sample
from skxfer.domains import UNLABELED, label_vector

# Separate clusters span a few directions, which few landmarks find. Classes that overlap spread
# over many, and the published iteration turns a small difference into other labels.
FEW_LANDMARKS, MANY_LANDMARKS = 64, 1024
ROWS_A_LANDMARK = 12  # of each domain; more rows no longer move the embedding
LEAST_DOUBT = 1e-4  # below which a match is taken as certain


def _estimator_has(method: str) -> Callable[[Any], bool]:
    return lambda self: self.estimator is None or hasattr(self.estimator, method)


class MKJDAClassifier(
    ClassNamePrefixFeaturesOutMixin, ClassifierMixin, TransformerMixin, BaseEstimator
):
    """Multi-kernel joint distribution adaptation (MKJDA) around any classifier.

    Fit it on source rows and target rows together (see :func:`stack_domains`). It finds an
    embedding that keeps the rows' variance and draws each class of the target to the same class
    of the source, trains `estimator` there, and refines the target's labels until they settle.
    The first labels come from a :class:`ConditionMatcher`. Where its match is in doubt, the
    unadapted classifier has a say, and the probabilities show the doubt.

    Parameters
    ----------
    estimator : classifier, default=None
        Trained in the embedding, on the labelled rows and on target rows of matched clusters.
        None is a shrunk linear discriminant in which every class counts the same.
    n_components : int, default=30
        Dimensions of the embedding (k), or the rank of the data if that is lower.
    regularization : float, default=0.01
        λ. A higher value aligns less.
    bandwidth : float, default=1.0
        Width of the middle Gaussian kernel, as a multiple of the rows' mean squared distance.
    kernel : {"rbf", "linear"}, default="rbf"
        ``"rbf"`` is a convex combination of Gaussian kernels whose widths double.
    kernel_weights : array-like of shape (n_kernels,), default=None
        Their weights, narrowest first. None gives five equal ones.
    views : list of slices or of lists of column numbers, default=None
        Groups of columns that each get their own scale and kernels. None is one group of all.
    view_weights : array-like of shape (n_views,), default=None
        Weights of the views before the target is seen. None gives equal ones.
    balance : float or "auto", default="auto"
        μ, the weight of the conditional MMD against the marginal one, from 0 to 1. ``"auto"``
        takes it from held-out proxy A-distances in each pass.
    target_prior : {"estimate", "source"}, default="estimate"
        ``"estimate"`` is safe for any class mix in the target: its first labels come from `init`.
        ``"source"`` is the published iteration, which assumes the source's class mix and invents
        faults on a machine that has none.
    init : ConditionMatcher, default=None
        Gives the first labels; pass one to change its priors. It gets `views`, `view_weights` and
        `unlabeled` from this classifier.
    solver : {"auto", "exact", "nystroem"}, default="auto"
        ``"exact"`` takes cubic time and quadratic memory in the rows. ``"nystroem"`` fits on
        landmarks and a bounded sample from every class and cluster. ``"auto"`` picks by size.
    max_iter : int, default=10
        The most passes.
    unlabeled : int or str, default=-1
        The label of target rows. None marks them too.
    random_state : int, RandomState instance or None, default=0
        Seeds `estimator` if it has no seed of its own. Nothing else is random.
    verbose : bool, default=False
        Print a line after the decomposition and after each pass.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The labels, without the marker.
    estimator_ : classifier
        The fitted estimator.
    matcher_ : ConditionMatcher
        The fitted matcher.
    transduction_ : ndarray of shape (n_samples,)
        The label of each row of the fit: as given, or else as predicted.
    n_iter_ : int
        Passes made.
    history_ : dict of ndarray of shape (n_passes,)
        Each pass's ``"balance"`` (μ), ``"mmd"`` (what is left of it, in standard deviations of the
        embedding) and ``"changed"`` (share of target labels; 1 if there were none before).
    view_weights_ : ndarray of shape (n_views,)
        The weights used: `view_weights`, raised for the views that transfer well.
    n_features_in_ : int
        Columns of `X`.

    See Also
    --------
    ConditionMatcher : The matching alone.
    skxfer.HTMScorer : Tunes it without target labels.

    References
    ----------
    The MKJDA paper: Scientific Reports 13, 2023, doi:10.1038/s41598-023-31648-y.

    M. Long et al., "Transfer feature learning with joint distribution adaptation", ICCV 2013.

    Examples
    --------
    >>> from skxfer import stack_domains
    >>> rng = np.random.default_rng(0)
    >>> labels = np.repeat([0, 1, 2], 30)
    >>> source, target = 8 * np.eye(3)[labels] + rng.normal(size=(2, 90, 3))
    >>> target += [12, 0, 0]
    >>> round(MKJDAClassifier().fit(source, labels).score(target, labels), 1) < 0.8
    True
    >>> MKJDAClassifier().fit(*stack_domains(source, labels, target)).score(target, labels)
    1.0
    """

    def __init__(
        self,
        estimator: Any = None,
        *,
        n_components: int = 30,
        regularization: float = 0.01,
        bandwidth: float = 1.0,
        kernel: str = "rbf",
        kernel_weights: ArrayLike | None = None,
        views: Sequence[Any] | None = None,
        view_weights: ArrayLike | None = None,
        balance: float | str = "auto",
        target_prior: str = "estimate",
        init: ConditionMatcher | None = None,
        solver: str = "auto",
        max_iter: int = 10,
        unlabeled: Any = UNLABELED,
        random_state: int | np.random.RandomState | None = 0,
        verbose: bool = False,
    ) -> None:
        self.estimator = estimator
        self.n_components = n_components
        self.regularization = regularization
        self.bandwidth = bandwidth
        self.kernel = kernel
        self.kernel_weights = kernel_weights
        self.views = views
        self.view_weights = view_weights
        self.balance = balance
        self.target_prior = target_prior
        self.init = init
        self.solver = solver
        self.max_iter = max_iter
        self.unlabeled = unlabeled
        self.random_state = random_state
        self.verbose = verbose

    def fit(
        self,
        X: Any,
        y: Any,
        sample_domain: ArrayLike | None = None,
        anchors: ArrayLike | None = None,
        groups: ArrayLike | None = None,
    ) -> Self:
        """Adapt the source to the target. With no target rows, fit on the source.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            Source and target rows.
        y : array-like of shape (n_samples,)
            Labels, with `unlabeled` on target rows.
        sample_domain : array-like of shape (n_samples,), default=None
            Negative on target rows, whose labels are then not read. Give each target machine or
            speed its own number, and each is matched to the source on its own.
        anchors : array-like of bool of shape (n_samples,), default=None
            True on target rows whose label in `y` is known and is to be used.
        groups : array-like of shape (n_samples,), default=None
            The recording of each row. The target rows of one group are taken to be in one
            condition, and share their evidence.

        Returns
        -------
        self
            The fitted classifier.
        """
        started = perf_counter()
        self._check_parameters()
        if y is None:
            raise ValueError("MKJDAClassifier requires y to be passed, but the target y is None.")
        X, y = validate_data(self, X, dtype=FLOATS), label_vector(y)
        check_consistent_length(X, y)
        if self.solver == "exact":
            check_exact_memory(len(X))
        rows = Rows(X, y, sample_domain, anchors, groups, self.unlabeled)
        shared = {name: getattr(self, name) for name in ("views", "view_weights", "unlabeled")}
        matcher = ConditionMatcher() if self.init is None else clone(self.init)
        self.classes_, self.matcher_ = rows.classes, matcher.set_params(**shared)._fit(X, rows)
        estimator = self._seeded_estimator(check_random_state(self.random_state))
        self._adapted, passes = self._embed(X, rows, rows.target, estimator, started)
        self.estimator_, self.view_weights_ = (
            passes[-1].estimator,
            self._adapted.kernel.view_weights,
        )
        self.n_iter_, self._n_features_out = len(passes), len(self._adapted.centre)
        names = "balance", "mmd", "changed"
        self.history_ = {name: np.array([getattr(p, name) for p in passes]) for name in names}

        self._doubt = matcher.cluster_trust_ * (1 - matcher._known_proba().max(axis=1))
        self._doubt[(self._doubt < LEAST_DOUBT) | (self.target_prior == "source")] = 0
        self._unadapted = None
        if np.any(self._doubt * matcher.cluster_fallback_):
            self._unadapted = self._embed(X, rows, rows.target[:0], estimator, None)[0]
        self.transduction_ = rows.classes[rows.codes]
        if len(asked := np.flatnonzero(rows.codes < 0)):
            self.transduction_[asked] = self._predict(X, asked, matcher.labels_[asked])
        return self

    def transform(self, X: ArrayLike) -> NDArray:
        """Embed rows.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            Rows of either domain.

        Returns
        -------
        ndarray of shape (n_samples, n_components)
            Rows of unit length, in the precision of `X`.
        """
        X = self._check_rows(X)
        return self._adapted.apply(lambda embedded: embedded.astype(X.dtype, copy=False), X)

    def predict(self, X: ArrayLike) -> NDArray:
        """Predict a class of the source for each row of `X`, novel or not."""
        return self._predict(self._check_rows(X))

    @available_if(_estimator_has("predict_proba"))
    def predict_proba(self, X: ArrayLike) -> NDArray:
        """Return the class probabilities of each row of `X`, with the doubt of its match."""
        return self._proba(self._check_rows(X))

    @available_if(_estimator_has("decision_function"))
    def decision_function(self, X: ArrayLike) -> NDArray:
        """Return the estimator's decision function, or log odds if any match is in doubt."""
        X = self._check_rows(X)
        if not self._doubt.any():
            return self._adapted.apply(self.estimator_.decision_function, X)
        logs = np.log(self._proba(X) + np.finfo(float).tiny)
        return logs[:, 1] - logs[:, 0] if len(self.classes_) == 2 else logs

    def predict_novelty(self, X: ArrayLike) -> NDArray[np.bool_]:
        """Flag the rows of a condition that the source lacks.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            Rows of either domain.

        Returns
        -------
        ndarray of shape (n_samples,)
            True if the row lies in a target cluster that no source class explains, which then
            took no part in the alignment, or far from every cluster of the fit.
        """
        X = self._check_rows(X)
        return self.matcher_.predict_novelty(X)

    def predict_confidence(self, X: ArrayLike) -> NDArray:
        """Return the probability of each row's prediction, even if the estimator has none."""
        return self._proba(self._check_rows(X)).max(axis=1)

    def score(self, X: ArrayLike, y: Any, sample_weight: ArrayLike | None = None) -> float:
        """Return the accuracy on the rows of `X` whose label in `y` is not the marker."""
        return labelled_accuracy(self, X, y, sample_weight)

    def _check_parameters(self) -> None:
        if self.estimator is not None and not (
            isinstance(self.estimator, BaseEstimator) and is_classifier(self.estimator)
        ):
            raise ValueError(f"estimator must be a classifier or None; got {self.estimator!r}.")
        if not isinstance(self.init, ConditionMatcher | None):
            raise ValueError(f"init must be a ConditionMatcher or None; got {self.init!r}.")
        check_count("n_components", self.n_components)
        check_count("max_iter", self.max_iter)
        check_positive("regularization", self.regularization)
        check_positive("bandwidth", self.bandwidth)
        check_option("kernel", self.kernel, ("rbf", "linear"))
        check_option("target_prior", self.target_prior, ("estimate", "source"))
        check_option("solver", self.solver, ("auto", "exact", "nystroem"))
        if not (isinstance(self.balance, str) and self.balance == "auto"):
            check_share("balance, if not 'auto',", self.balance)

    def _seeded_estimator(self, rng: np.random.RandomState) -> Any:
        if self.estimator is None:
            return Discriminant()
        unset = [
            name
            for name, value in self.estimator.get_params().items()
            if name.split("__")[-1] == "random_state" and value is None
        ]
        return clone(self.estimator).set_params(**dict.fromkeys(unset, rng.randint(2**31 - 1)))

    def _embed(
        self, X: NDArray, rows: Rows, target: NDArray, estimator: Any, started: float | None
    ) -> tuple[Embedding, list[Pass]]:
        """Align the source with these `target` rows, and train `estimator` there."""
        published, linear = self.target_prior == "source", self.kernel == "linear"
        overlap = 1.0 if published else 1 - self.matcher_._trust
        size = round(FEW_LANDMARKS * (MANY_LANDMARKS / FEW_LANDMARKS) ** overlap)
        size = max(size, 2 * self.n_components, 4 * rows.n_classes)
        limit = None if self.solver == "exact" else ROWS_A_LANDMARK * size
        sample = Sample.of(X, rows, target, None if published else self.matcher_, limit)
        views = Views(sample.X, self.views, published=published, centre=not (published and linear))
        weights = convex_weights("view_weights", self.view_weights, len(views.columns))
        if len(target) and not published:
            weights = self.matcher_.view_weights_
        mixture = convex_weights("kernel_weights", self.kernel_weights)
        kernel = Kernel(weights, self.bandwidth, None if linear else mixture)
        small = self.solver == "auto" and len(sample.X) <= (1 + 2 * overlap) * size
        # Single precision is twice as fast, and far finer than the error of taking a sample.
        dtype = np.float32 if len(sample.X) < len(rows.source) + len(target) else X.dtype
        basis = decompose(sample, views, kernel, None if small or limit is None else size, dtype)
        self._log(
            f"decomposed {len(sample.X)} rows on {len(basis.landmarks[0])} landmarks", started
        )

        settings = self.n_components, self.regularization, self.balance, published, linear
        passes = []
        for last in Alignment(basis, sample, estimator, *settings).passes(self.max_iter):
            passes.append(last)
            self._log(f"pass {len(passes)}, {last.changed:.1%} of labels changed", started)
        projection = (
            last.projection if basis.whitening is None else basis.whitening @ last.projection
        )
        return Embedding(
            views, kernel, basis.landmarks, projection, last.centre, last.estimator
        ), passes

    def _predict(self, X: NDArray, rows: Any = None, clusters: NDArray | None = None) -> NDArray:
        if self._unadapted is None:
            return self._adapted.apply(self.estimator_.predict, X, rows)
        return self.classes_[self._proba(X, rows, clusters).argmax(axis=1)]

    def _proba(self, X: NDArray, rows: Any = None, clusters: NDArray | None = None) -> NDArray:
        """Return the probabilities of ``X[rows]``, whose `clusters` are found if not given."""
        proba, matcher = self._adapted.apply(self._adapted.proba, X, rows), self.matcher_
        if not self._doubt.any():
            return proba
        if clusters is None:
            clusters = matcher._clusterer.distances(X, matcher._clusters).argmin(axis=1)
        doubtful = np.flatnonzero((self._doubt[clusters] > 0) & (clusters >= 0))
        own = clusters[doubtful]
        trust = matcher.cluster_trust_[own]
        blended = with_doubt(proba[doubtful], matcher._known_proba()[own], trust)
        if self._unadapted is not None and len(doubtful):
            asked = doubtful if rows is None else rows[doubtful]
            said = self._unadapted.apply(self._unadapted.estimator.predict, X, asked)
            votes = said[:, None] == self.classes_
            blended = fall_back(blended, votes, trust * matcher.cluster_fallback_[own])
        proba[doubtful] = blended
        return proba

    def _log(self, message: str, started: float | None) -> None:
        if self.verbose and started is not None:
            print(f"[MKJDA] {message}, total={perf_counter() - started:.1f}s", flush=True)

    def _check_rows(self, X: ArrayLike) -> NDArray:
        check_is_fitted(self, "estimator_")
        return validate_data(self, X, reset=False, dtype=FLOATS)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags
