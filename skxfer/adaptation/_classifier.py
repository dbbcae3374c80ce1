"""Multi-kernel joint distribution adaptation around any classifier."""

from collections.abc import Callable, Sequence
from functools import partial
from time import perf_counter
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import (
    BaseEstimator,
    ClassNamePrefixFeaturesOutMixin,
    TransformerMixin,
    clone,
    is_classifier,
)
from sklearn.utils import Tags, check_random_state
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted, has_fit_parameter

from skxfer._utils.arrays import row_blocks, unit_sums
from skxfer._utils.kernels import convex_weights
from skxfer._utils.validation import check_count, check_option, check_positive, check_share
from skxfer.adaptation._base import DOMAIN_REQUEST, DomainClassifierMixin
from skxfer.adaptation._basis import check_exact_memory
from skxfer.adaptation._default import Adapted, fit_default
from skxfer.adaptation._discriminant import Discriminant
from skxfer.adaptation._embedding import Settings
from skxfer.adaptation._matcher import ConditionMatcher, fit_matcher
from skxfer.adaptation._published import fit_published
from skxfer.adaptation._rows import Rows, read_rows
from skxfer.domains import UNLABELED


def _estimator_has(method: str) -> Callable[[Any], bool]:
    return lambda self: self.estimator is None or hasattr(self.estimator, method)


class MKJDAClassifier(
    ClassNamePrefixFeaturesOutMixin, DomainClassifierMixin, TransformerMixin, BaseEstimator
):
    """Multi-kernel joint distribution adaptation (MKJDA) around any classifier.

    Fit it on source rows and target rows together (see :func:`stack_domains`). The model is that
    each class of the target is the same class of the source, scaled, moved by a shift that all
    classes share, and moved again by a deviation of its own. The target may hold any mix of the
    classes, and conditions that the source lacks.

    A :class:`ConditionMatcher` gives the first labels, from which the shift follows. Each pass then
    finds a kernel embedding that keeps the classes apart and draws each class of the target to the
    same class of the source, and labels the target again, until the labels settle.

    Parameters
    ----------
    estimator : classifier, default=None
        Trained in the embedding, on the labelled rows and on the target rows as the passes labelled
        them. None is a shrunk linear discriminant in which every class counts the same.
    n_components : int, default=30
        Dimensions of the embedding (k), or the rank of the data if that is lower.
    regularization : float, default=0.01
        λ. A higher value aligns less, and gives a smoother boundary.
    bandwidth : float, default=1.0
        Scales the widths of the Gaussian kernels, which follow the rows' mean squared distance.
    kernel : {"rbf", "linear"}, default="rbf"
        ``"rbf"`` is a convex combination of Gaussian kernels whose widths double.
    kernel_weights : array-like of shape (n_kernels,), default=None
        Their weights, narrowest first. None gives five equal ones.
    views : list of slices or of lists of column numbers, default=None
        Groups of columns that are each scaled on their own. None is one group of all.
    view_weights : array-like of shape (n_views,), default=None
        Weights of the views before the target is seen. None gives equal ones.
    balance : float or "auto", default="auto"
        μ, the weight of the conditional MMD against the marginal one, from 0 to 1. ``"auto"``
        gives more to whichever is larger in each pass.
    target_prior : {"estimate", "source"}, default="estimate"
        ``"estimate"`` is safe for any class mix in the target. ``"source"`` is the published
        iteration, with `estimator` in every pass. It assumes the source's class mix, pools the
        sources, and invents faults on a machine that has none.
    init : classifier, default=None
        Gives the first labels, by ``predict_proba`` or else ``predict``. A clone is fitted on the
        labelled rows or, if its ``fit`` takes `sample_domain`, on all rows with -1 as the label of
        the target's. None is a :class:`ConditionMatcher`; pass one to change its priors. That gets
        `views`, `view_weights`, `novelty_threshold` and `unlabeled` from this classifier.
    novelty_threshold : float, default=0.5
        :meth:`predict_novelty` flags the rows whose :meth:`score_samples` is below this.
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
        Print a line after each pass.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The labels, without the marker.
    estimator_ : classifier
        The fitted estimator.
    matcher_ : ConditionMatcher
        The fitted matcher. It judges novelty and weighs sources and views, whatever `init` is.
    transduction_ : ndarray of shape (n_samples,)
        The label of each row of the fit: as given, or else as predicted.
    n_iter_ : int
        Passes made.
    history_ : dict of ndarray of shape (n_passes,)
        Each pass's ``"balance"`` (μ), ``"mmd"`` (what is left of it, in standard deviations of the
        embedding) and ``"changed"`` (share of target labels; 1 if there were none before).
    view_weights_ : ndarray of shape (n_views,)
        The weights used: `view_weights`, raised for the views that transfer well.
    source_weights_ : ndarray of shape (n_sources,)
        The weight of each source, in the order of their numbers in `sample_domain`. It is higher
        for one that transfers better, and the weights sum to one.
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

    __metadata_request__transform = __metadata_request__decision_function = DOMAIN_REQUEST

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
        init: Any = None,
        novelty_threshold: float = 0.5,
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
        self.novelty_threshold = novelty_threshold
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
        sample_weight: ArrayLike | None = None,
    ) -> Self:
        """Adapt the source to the target. With no target rows, fit on the source.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            Source and target rows.
        y : array-like of shape (n_samples,)
            Labels, with `unlabeled` on target rows.
        sample_domain : array-like of shape (n_samples,), default=None
            Negative on target rows, whose labels are then not read. Each number is a source or a
            target of its own, with its own shift.
        anchors : array-like of bool of shape (n_samples,), default=None
            True on target rows whose label in `y` is known and is to be used.
        groups : array-like of shape (n_samples,), default=None
            The recording of each row. The target rows of one group are taken to be in one
            condition, and share their evidence.
        sample_weight : array-like of shape (n_samples,), default=None
            A row counts as often as its weight says, and not at all at zero. Each class still
            counts the same.

        Returns
        -------
        self
            The fitted classifier.
        """
        started, passes = perf_counter(), []

        def report(balance: float, mmd: float, changed: float) -> None:
            passes.append((balance, mmd, changed))
            if self.verbose:
                done = f"pass {len(passes)}, {changed:.1%} of labels changed"
                print(f"[MKJDA] {done}, total={perf_counter() - started:.1f}s", flush=True)

        settings = self._settings(report)
        X, rows = read_rows(self, X, y, sample_domain, anchors, groups, sample_weight)
        if self.solver == "exact":
            check_exact_memory(len(X))
        has_matcher = isinstance(self.init, ConditionMatcher)
        self.matcher_ = clone(self.init) if has_matcher else ConditionMatcher()
        for name in ("views", "view_weights", "novelty_threshold", "unlabeled"):
            setattr(self.matcher_, name, getattr(self, name))
        matched = fit_matcher(self.matcher_, X, rows)
        self.classes_, self._matching = rows.classes, matched.matching
        self.source_weights_, self.view_weights_ = matched.source_weights, matched.view_weights
        self._adapted: Adapted | None = None
        if self.target_prior == "source":
            fitted = fit_published(X, rows, self.views, self.view_weights, settings)
            self._embedding, self.estimator_ = fitted
            self.view_weights_ = self._embedding.kernel.view_weights
        else:
            first = (
                None if has_matcher or self.init is None else self._first_labels(X, matched.rows)
            )
            unadapted = partial(self._unadapted, X, matched.rows)
            self._adapted = fit_default(matched, settings, first, unadapted)
            self._embedding, self.estimator_ = self._adapted.embedding, self._adapted.estimator
        self.n_iter_, self._n_features_out = len(passes), self._embedding.projection.shape[1]
        self.history_ = dict(zip(("balance", "mmd", "changed"), np.transpose(passes), strict=True))
        self.transduction_ = self._transduce(X, rows, matched.target)
        return self

    def transform(self, X: ArrayLike, sample_domain: ArrayLike | None = None) -> NDArray:
        """Embed rows.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            Rows of any domain.
        sample_domain : array-like of shape (n_samples,), default=None
            Each row's domain, which tells the shift to remove. Without it a row is taken to be of
            the nearest target, unless it is clearly of a source.

        Returns
        -------
        ndarray of shape (n_samples, n_components)
            Rows of unit length, in the precision of `X`.
        """
        X = self._check_rows(X)
        return self._embed(X, sample_domain).astype(X.dtype, copy=False)

    def fit_transform(
        self, X: Any, y: Any = None, sample_domain: ArrayLike | None = None, **facts: Any
    ) -> NDArray:
        """Fit and embed the rows. The arguments are those of :meth:`fit`."""
        return self.fit(X, y, sample_domain, **facts).transform(X, sample_domain)

    def predict(self, X: ArrayLike, sample_domain: ArrayLike | None = None) -> NDArray:
        """Predict a class of the source for each row, novel or not; see :meth:`transform`."""
        embedded = self._embed(self._check_rows(X), sample_domain)
        return _in_blocks(self.estimator_.predict, embedded)

    @available_if(_estimator_has("predict_proba"))
    def predict_proba(self, X: ArrayLike, sample_domain: ArrayLike | None = None) -> NDArray:
        """Return the class probabilities of each row of `X`, with the doubt of its match."""
        return self._proba(X, sample_domain)

    @available_if(_estimator_has("decision_function"))
    def decision_function(self, X: ArrayLike, sample_domain: ArrayLike | None = None) -> NDArray:
        """Return log odds if there is the doubt of a match to carry, and else the estimator's."""
        check_is_fitted(self, "classes_")
        if self._adapted and self._matching.matches and hasattr(self.estimator_, "predict_proba"):
            logs = np.log(self._proba(X, sample_domain) + np.finfo(float).tiny)
            return logs[:, 1] - logs[:, 0] if len(self.classes_) == 2 else logs
        embedded = self._embed(self._check_rows(X), sample_domain)
        return _in_blocks(self.estimator_.decision_function, embedded)

    def predict_confidence(self, X: ArrayLike, sample_domain: ArrayLike | None = None) -> NDArray:
        """Return the probability of each row's prediction, even if the estimator has none."""
        return self._proba(X, sample_domain).max(axis=1)

    def _settings(self, report: Callable[[float, float, float], None]) -> Settings:
        for name in ("estimator", "init"):
            value = getattr(self, name)
            if value is not None and not (
                isinstance(value, BaseEstimator) and is_classifier(value)
            ):
                raise ValueError(f"{name} must be a classifier or None; got {value!r}.")
        check_count("n_components", self.n_components)
        check_count("max_iter", self.max_iter)
        check_positive("regularization", self.regularization)
        check_positive("bandwidth", self.bandwidth)
        check_option("kernel", self.kernel, ("rbf", "linear"))
        check_option("target_prior", self.target_prior, ("estimate", "source"))
        check_option("solver", self.solver, ("auto", "exact", "nystroem"))
        if not (isinstance(self.balance, str) and self.balance == "auto"):
            check_share("balance, if not 'auto',", self.balance)
        mixture = convex_weights("kernel_weights", self.kernel_weights)
        return Settings(
            Discriminant() if self.estimator is None else self._seeded(self.estimator),
            self.n_components,
            self.regularization,
            self.bandwidth,
            None if self.kernel == "linear" else mixture,
            self.balance,
            self.solver,
            self.max_iter,
            report,
        )

    def _seeded(self, estimator: Any) -> Any:
        unset = [
            name
            for name, value in estimator.get_params().items()
            if name.split("__")[-1] == "random_state" and value is None
        ]
        seed = check_random_state(self.random_state).randint(2**31 - 1)
        (estimator := clone(estimator)).set_params(**dict.fromkeys(unset, seed))
        return estimator

    def _first_labels(self, X: NDArray, rows: Rows) -> Callable[[NDArray], NDArray]:
        """Fit `init`, and return a function that gives the probabilities of some row numbers."""
        init = self._seeded(self.init)
        used = np.sort(np.r_[rows.source, rows.target])
        if has_fit_parameter(init, "sample_domain"):
            init.fit(X[used], rows.codes[used], sample_domain=rows.domains[used])
            return lambda asked: _proba_of(init, np.arange(len(rows.classes)), X[asked])
        used = used[rows.codes[used] >= 0]
        init.fit(X[used], rows.classes[rows.codes[used]])
        return lambda asked: _proba_of(init, rows.classes, X[asked])

    def _unadapted(self, X: NDArray, rows: Rows, asked: NDArray) -> NDArray:
        """Return the probabilities that a fit on the source alone gives to some row numbers."""
        source = np.sort(rows.source)
        alone = clone(self).set_params(estimator=None, unlabeled=-1, verbose=False)
        return alone.fit(X[source], rows.codes[source]).predict_proba(X[asked])

    def _transduce(self, X: NDArray, rows: Rows, reduced: NDArray) -> NDArray:
        """Label the rows of the fit. Those of `rows.target` are already `reduced`."""
        labels, asked = rows.classes[rows.codes], rows.codes < 0
        if self._adapted:
            for block in row_blocks(*reduced.shape):
                own = rows.target[block]
                embedded = self._adapted.embed(reduced[block], self._matching.labels[own])
                labels[own] = np.where(asked[own], self.estimator_.predict(embedded), labels[own])
            asked[rows.target] = False
        for block in row_blocks(len(rest := np.flatnonzero(asked)), X.shape[1]):
            own = rest[block]
            labels[own] = self.estimator_.predict(self._embed(X[own], rows.domains[own]))
        return labels

    def _embed(self, X: NDArray, sample_domain: ArrayLike | None) -> NDArray:
        if not self._adapted:
            return self._embedding(X)
        reduced = self._matching.reduction(X)
        return self._adapted.embed(reduced, self._matching.locate(reduced, sample_domain))

    def _proba(self, X: ArrayLike, sample_domain: ArrayLike | None) -> NDArray:
        X, of_estimator = self._check_rows(X), partial(_proba_of, self.estimator_, self.classes_)
        if not self._adapted:
            return _in_blocks(of_estimator, self._embedding(X))
        reduced = self._matching.reduction(X)
        clusters = self._matching.locate(reduced, sample_domain)
        proba = _in_blocks(of_estimator, self._adapted.embed(reduced, clusters))
        return _with_doubt(proba, self._matching.class_proba(reduced, clusters))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


def _in_blocks(method: Callable[[NDArray], NDArray], rows: NDArray) -> NDArray:
    return np.concatenate([method(rows[block]) for block in row_blocks(*rows.shape)])


def _proba_of(classifier: Any, classes: NDArray, X: NDArray) -> NDArray:
    """Return a classifier's probability of each of the `classes`, or its votes if it has none."""
    if hasattr(classifier, "predict_proba") and np.array_equal(classifier.classes_, classes):
        return classifier.predict_proba(X)
    return unit_sums((classifier.predict(X)[:, None] == classes) + 1e-12)


def _with_doubt(proba: NDArray, chances: NDArray) -> NDArray:
    """Blend each row's `proba` with the `chances` that the match gives it.

    Alignment makes the estimator sure even of a wrong match. So it decides only the share of the
    matched class, the other classes keep theirs, and its own class stays the likeliest.
    """
    matched, own = (np.eye(proba.shape[1])[p.argmax(axis=1)] for p in (chances, proba))
    blended = chances * (1 - matched) + chances.max(axis=1, keepdims=True) * proba
    highest = np.sum(blended * own, axis=1, keepdims=True)
    return unit_sums(np.minimum(blended, highest * (0.999 + own)))
