"""Multi-kernel joint distribution adaptation around any classifier."""

from collections.abc import Callable, Sequence
from contextlib import nullcontext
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
from sklearn.frozen import FrozenEstimator
from sklearn.utils import Tags, _safe_indexing, check_random_state
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted, has_fit_parameter

from skxfer._utils.kernels import convex_weights
from skxfer._utils.validation import check_count, check_option, check_positive, check_share
from skxfer.adaptation._base import DOMAIN_REQUEST, DomainClassifierMixin
from skxfer.adaptation._discriminant import Discriminant
from skxfer.adaptation._kernel import check_exact_memory
from skxfer.adaptation._loop import Loop, class_proba, one_blas_thread, train
from skxfer.adaptation._matcher import SAMPLE_SIZE, ConditionMatcher, fit_matcher
from skxfer.adaptation._reduction import check_views
from skxfer.adaptation._rows import Rows, read_rows
from skxfer.adaptation._starts import Init, default_starts, published_start
from skxfer.adaptation._vote import Vote
from skxfer.domains import UNLABELED

# The paper's start turns a small difference into other labels, so it needs many landmarks.
LANDMARKS, PUBLISHED_LANDMARKS = 96, 1024


def _estimator_has(method: str) -> Callable[[Any], bool]:
    return lambda self: self.estimator is None or hasattr(self.estimator, method)


class MKJDAClassifier(
    ClassNamePrefixFeaturesOutMixin, DomainClassifierMixin, TransformerMixin, BaseEstimator
):
    """Multi-kernel joint distribution adaptation (MKJDA) around any classifier.

    Fit it on source rows and target rows together (see :func:`stack_domains`). A pass of its loop
    finds a kernel embedding that draws each class of the target to the same class of the source,
    trains `estimator` there, and labels the target again, until the labels settle.

    It adapts only on evidence. A target that shows no shift, or only one condition, gets the labels
    of a fit on the source alone. Otherwise the loop runs from two starts: the classes that a
    :class:`ConditionMatcher` gives, and the target centred on the source. Their answers and the
    unadapted one then vote, and the probabilities are the agreement among them.

    Parameters
    ----------
    estimator : classifier, default=None
        Trained in every pass on the labelled rows, and then labels the target. None is a shrunk
        linear discriminant in which every class counts the same.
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
        ``"estimate"`` allows any class mix in the target. ``"source"`` is the published method: one
        run of the loop, from marginal alignment. It assumes the source's class mix, pools the
        sources, and invents faults on a machine that has none.
    init : classifier, default=None
        A :class:`ConditionMatcher` sets the matcher's priors; it gets `views`, `view_weights`,
        `novelty_threshold` and `unlabeled` from this classifier. Any other classifier is believed:
        its labels of the target are the only start, with no test for a shift. A clone is fitted on
        the labelled rows or, if it or one of its steps takes `sample_domain`, on all rows, with the
        classes numbered from 0 and -1 on the target's. Wrap a trained one in ``FrozenEstimator``.
    novelty_threshold : float, default=0.5
        :meth:`predict_novelty` flags the rows whose :meth:`score_samples` is below this.
    solver : {"auto", "exact", "nystroem"}, default="auto"
        ``"exact"`` fits on all rows, in cubic time and quadratic memory. ``"nystroem"`` fits on
        landmarks and a bounded sample from every class and cluster. ``"auto"`` is that too, except
        for the published method on up to about 3,000 rows.
    max_iter : int, default=10
        The most passes from each start.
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
        The estimator of the answer that agrees most with the vote. :meth:`transform`, `n_iter_` and
        `history_` are that answer's too.
    matcher_ : ConditionMatcher
        The fitted matcher. It judges novelty and weighs sources and views, whatever `init` is.
    transduction_ : ndarray of shape (n_samples,)
        The label of each row of the fit: as given, or else as predicted, with one for each group.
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
            Negative on target rows, which must then all have one label, such as the marker, unless
            they are anchors. Each number is a source or a target with a shift of its own.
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
        table, (X, rows) = X, read_rows(self, X, y, sample_domain, anchors, groups, sample_weight)
        loop, size = self._loop(rows), None if self.solver == "exact" else SAMPLE_SIZE
        views = check_views(self.views, self.view_weights, X.shape[1])
        init = self._fitted_init(table, rows)
        self.matcher_ = ConditionMatcher() if init or self.init is None else clone(self.init)
        for name in ("views", "view_weights", "novelty_threshold", "unlabeled"):
            setattr(self.matcher_, name, getattr(self, name))
        matched = fit_matcher(self.matcher_, X, rows, size)
        self._matching, sample, self.source_weights_, self.view_weights_ = matched

        if loop.as_published:
            is_shifted = np.zeros(len(self._matching.domains), bool)
            starts = [published_start(X, rows, views, init, loop, len(is_shifted))]
            self.view_weights_ = views.weights
        else:
            starts, is_shifted = default_starts(X, matched, views, init, size)
        with nullcontext() if self.estimator is None or not loop.n_landmarks else one_blas_thread():
            answers = [(loop.run(start), route) for start, route in starts]
        self._vote = Vote(answers, self._matching, is_shifted)

        self.classes_ = rows.classes
        self.transduction_ = rows.classes[self._vote.transduce(X, sample)]
        self._chief, self._route = self._vote.most_agreeing(X, rows)
        self.estimator_, self.history_ = self._chief.estimator, self._chief.history
        self.n_iter_ = len(self.history_["mmd"])
        self._n_features_out = self._chief.projection.shape[1]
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

        def embed(rows: NDArray, reduced: NDArray, clusters: NDArray) -> NDArray:
            return self._chief.embed(self._route(rows, reduced, clusters)).astype(rows.dtype)

        return self._by_blocks(X, sample_domain, embed)

    def fit_transform(
        self, X: Any, y: Any = None, sample_domain: ArrayLike | None = None, **facts: Any
    ) -> NDArray:
        """Fit and embed the rows. The arguments are those of :meth:`fit`."""
        return self.fit(X, y, sample_domain, **facts).transform(X, sample_domain)

    def predict(self, X: ArrayLike, sample_domain: ArrayLike | None = None) -> NDArray:
        """Predict a class of the source for each row, novel or not; see :meth:`transform`."""
        check_is_fitted(self, "classes_")
        return self.classes_[self._by_blocks(X, sample_domain, self._vote.labels)]

    @available_if(_estimator_has("predict_proba"))
    def predict_proba(self, X: ArrayLike, sample_domain: ArrayLike | None = None) -> NDArray:
        """Return each row's class probabilities, which are the agreement among the answers."""
        return self._proba(X, sample_domain)

    @available_if(_estimator_has("decision_function"))
    def decision_function(self, X: ArrayLike, sample_domain: ArrayLike | None = None) -> NDArray:
        """Return the log probabilities, or the scores of `estimator` if its answer is the only one.

        For two classes, that is the log odds of the second.
        """
        check_is_fitted(self, "classes_")
        if self.estimator is not None and len(self._vote.answers) == 1:
            return self.estimator_.decision_function(np.asarray(self.transform(X, sample_domain)))
        logs = np.log(self._proba(X, sample_domain) + np.finfo(float).tiny)
        return logs[:, 1] - logs[:, 0] if len(self.classes_) == 2 else logs

    def predict_confidence(self, X: ArrayLike, sample_domain: ArrayLike | None = None) -> NDArray:
        """Return the probability of each row's prediction, even if the estimator has none."""
        return self._proba(X, sample_domain).max(axis=1)

    def _proba(self, X: ArrayLike, sample_domain: ArrayLike | None) -> NDArray:
        check_is_fitted(self, "classes_")
        return self._by_blocks(X, sample_domain, self._vote.proba)

    def _loop(self, rows: Rows) -> Loop:
        """Check the parameters."""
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
        if not (is_auto := isinstance(self.balance, str) and self.balance == "auto"):
            check_share("balance, if not 'auto',", self.balance)
        kernel_weights = convex_weights("kernel_weights", self.kernel_weights)
        as_published, n_rows = self.target_prior == "source", len(rows.source) + len(rows.target)
        n_landmarks = PUBLISHED_LANDMARKS if as_published else LANDMARKS
        n_landmarks = max(n_landmarks, 2 * self.n_components, 3 * len(rows.classes))
        is_small = as_published and self.solver == "auto" and n_rows <= 3 * n_landmarks
        if self.solver == "exact":
            check_exact_memory(n_rows)
        return Loop(
            Discriminant() if self.estimator is None else self._seeded(self.estimator),
            rows.classes,
            self.n_components,
            self.regularization,
            self.bandwidth,
            None if self.kernel == "linear" else kernel_weights,
            None if is_auto else float(self.balance),
            as_published,
            None if self.solver == "exact" or is_small else n_landmarks,
            self.max_iter,
            self.verbose,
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

    def _fitted_init(self, table: Any, rows: Rows) -> Init | None:
        """Fit `init` on the caller's `table`, which still has the names of its columns."""
        if self.init is None or isinstance(self.init, ConditionMatcher):
            return None
        table = table if hasattr(table, "columns") else np.asarray(table)
        parts = [self.init, *self.init.get_params().values()]
        parts = [part for part in parts if isinstance(part, BaseEstimator) and is_classifier(part)]
        init, classes = self._seeded(self.init), rows.classes
        used = np.sort(np.r_[rows.source, rows.target])
        labelled = _safe_indexing(table, known := used[rows.codes[used] >= 0])
        if any(isinstance(part, FrozenEstimator) for part in parts):
            init.fit(labelled, classes[rows.codes[known]])
        elif any(has_fit_parameter(part, "sample_domain") for part in parts):
            classes = np.arange(len(classes))
            takes_domains = has_fit_parameter(init, "sample_domain")
            facts = {"sample_domain": rows.domains[used]} if takes_domains else {}
            init.fit(_safe_indexing(table, used), rows.codes[used], **facts)
        else:
            init = train(init, labelled, classes, rows.codes[known])
            classes = init.classes_
        if strange := set(init.classes_.tolist()) - set(classes.tolist()):
            raise ValueError(f"init has learnt classes that y lacks: {sorted(strange)}.")
        columns = init.classes_[:, None] == classes
        return lambda asked: class_proba(init, _safe_indexing(table, asked)) @ columns

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags
