"""Scorers for searches in which the target has no labels."""

from collections.abc import Callable
from copy import copy
from dataclasses import dataclass
from functools import wraps
from inspect import signature
from typing import Any

import joblib
import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.spatial.distance import cdist
from sklearn.metrics import get_scorer
from sklearn.pipeline import Pipeline
from sklearn.utils.metadata_routing import MetadataRequest

from skxfer._utils.arrays import group_means
from skxfer._utils.sampling import balanced_head
from skxfer._utils.validation import check_count, check_option, check_share
from skxfer.metrics import diversity_shift
from skxfer.model_selection._fold import has_learnt_marker, marker_of, read_domains, take
from skxfer.model_selection._representation import represent

# How much of the shift that all classes share, and of each class's deviation from it, is forgiven.
# Unmoved, the source would favour a candidate that does not adapt. Moved all the way, it would not
# tell right labels from the same clusters under other names. A shared shift is the likelier change.
OF_SHIFT, OF_DEVIATION = 0.75, 0.5
REMEMBERED_FOLDS = 10
NO_TARGET = (
    "The scorer finds no target rows. In a search, pass cv=TransductiveSplit() or DomainKFold(): "
    "other folds can miss the target, and do if None marks it. Label target rows -1 in y, because "
    "sample_domain reaches a scorer only with metadata routing on. For the accuracy on labelled "
    "rows, call search.best_estimator_.score(X, y)."
)


class _RequestsMetadata:
    """Has a search pass `sample_weight` and, with metadata routing on, `sample_domain`."""

    def get_metadata_routing(self) -> MetadataRequest:
        """Request ``sample_weight`` and ``sample_domain``."""
        request = MetadataRequest(owner=type(self).__name__)
        for name in ("sample_weight", "sample_domain"):
            request.score.add_request(param=name, alias=True)
        return request

    def _accept_sample_weight(self) -> bool:
        """With routing off, scikit-learn calls this on each scorer in a dict, even a callable."""
        return True


@dataclass(eq=False, kw_only=True)
class CSMScorer(_RequestsMetadata):
    """Score a classifier on the target, without its labels.

    Pass it as ``scoring=``. The score is minus the *residual distance*: how far the target's rows
    lie from the source rows of their predicted classes, after each class has been moved part of the
    way to them::

        step = mean of the rows predicted as a class - mean of that class in the source
        shift = mean of the steps over the target's rows
        moved row = source row + 0.75 shift + 0.5 (step of its class - shift)
        d = distance from a target row to the nearest moved row of its predicted class
        residual distance = mean(d / (d + w))

    ``w`` is the root mean square distance of the source's rows from their mean. The score is high
    when the predictions follow the target's clusters, and give each cluster a class that lies near
    it. Distances are taken on 30 principal components of the standardised `representation`,
    whitened by the shrunk covariance within the source's classes.

    Every target row is taken to be of one of the source's classes. Where some may not be, use
    :class:`HTMScorer`.

    Parameters
    ----------
    representation : {"auto", "waveform", "features"} or transformer, default="auto"
        The space in which every candidate is judged. ``"features"`` is the numeric columns of `X`,
        ``"waveform"`` the default spectra of windows or recordings, and a transformer is fitted on
        each fold's source samples. ``"auto"`` goes by `X` alone:

        - Windows and recordings get the default spectra.
        - Recordings that all state their speed and bearing, and whose domains share no ``machine``
          with the same bearing, get the :class:`~skxfer.signal.FaultEvidenceTransformer`'s columns.
        - A table gets its columns. A plain matrix is taken for windows if it has 64 columns or
          more, the class means explain under a tenth of their variance, and more in its spectra.
    max_samples : int, default=500
        The most rows used from each domain. The source's largest classes give up rows first.
    random_state : int, default=0
        Picks those rows.

    See Also
    --------
    TransductiveSplit : The folds for this scorer.
    SourceScorer : Any scikit-learn scorer on the labelled rows.

    Examples
    --------
    >>> from sklearn.dummy import DummyClassifier
    >>> from skxfer import MKJDAClassifier, stack_domains
    >>> labels = np.repeat([0, 1, 2], 30)
    >>> source, target = 8 * np.eye(3)[labels] + np.random.default_rng(0).normal(size=(2, 90, 3))
    >>> X, y = stack_domains(source, labels, target + 1)
    >>> good, bad = MKJDAClassifier().fit(X, y), DummyClassifier().fit(source, labels)
    >>> CSMScorer()(good, X, y) > CSMScorer()(bad, X, y)
    True
    """

    representation: Any = "auto"
    max_samples: int = 500
    random_state: int = 0

    def __post_init__(self) -> None:
        if not hasattr(self.representation, "transform"):
            check_option("representation", self.representation, ("auto", "waveform", "features"))
        check_count("max_samples", self.max_samples, least=2)
        # A generator would give each candidate other rows.
        check_count("random_state", self.random_state, least=0)
        self._folds: dict[str, list[NDArray]] = {}

    def __call__(
        self,
        estimator: Any,
        X: Any,
        y: ArrayLike | None = None,
        *,
        sample_weight: ArrayLike | None = None,
        sample_domain: ArrayLike | None = None,
    ) -> float:
        """Score a fitted classifier on a fold.

        Parameters
        ----------
        estimator : classifier or Pipeline
            The candidate.
        X : array-like of shape (n_samples, ...), or list of Recording
            Source and target samples. Without target samples it is an error, so that a score never
            turns into the accuracy on labels that were meant to be hidden.
        y : array-like of shape (n_samples,), default=None
            Labels, with None or the estimator's ``unlabeled`` marker (else -1) on target samples.
            Recordings give their own.
        sample_weight : array-like of shape (n_samples,), default=None
            Weights in the mean over the target. Samples of weight 0 are left out of both domains.
        sample_domain : array-like of shape (n_samples,), default=None
            Negative on target samples. Overrides the marker; their labels are then not read.

        Returns
        -------
        float
            From about -1 to 0. Greater is better.
        """
        source, labels, target = _read_fold(estimator, X, y, sample_weight, sample_domain)
        if not len(target):
            raise ValueError(NO_TARGET)
        if has_learnt_marker(estimator):
            raise ValueError(
                "The estimator took the target's marker for a class, so it has adapted nothing. "
                "Put ordinary classifiers inside the adapter, as in MKJDAClassifier(SVC())."
            )
        classes, codes = np.unique(labels, return_inverse=True)
        if len(classes) < 2:
            raise ValueError("The labelled samples hold one class, and the score needs two.")

        rng = np.random.default_rng(self.random_state)
        kept = rng.permutation(len(source))
        kept = kept[balanced_head(codes[kept], self.max_samples)]
        source, labels, codes = source[kept], labels[kept], codes[kept]
        target = rng.permutation(target)[: self.max_samples]
        rows = self._represent(take(X, np.r_[source, target]), labels)
        predicted = self._predict(*_last_step(estimator, take(X, target)), classes)
        distances = _residual_distances(rows[0], codes, rows[1], predicted)
        weights = None if sample_weight is None else np.asarray(sample_weight)[target]
        return -float(np.average(self._losses(distances, codes, predicted), weights=weights))

    def _represent(self, X: Any, labels: NDArray) -> list[NDArray]:
        """Remember the last folds, whose spectra would otherwise cost as much as each fit."""
        if not isinstance(self.representation, str):
            return represent(self.representation, X, labels)
        key = joblib.hash((self.representation, X, labels), "sha1")
        rows = self._folds.get(key) or represent(self.representation, X, labels)
        self._folds = dict(list((self._folds | {key: rows}).items())[-REMEMBERED_FOLDS:])
        return rows

    def _predict(self, classifier: Any, X: Any, classes: NDArray) -> NDArray[np.intp]:
        """Return the place in `classes` of each sample's prediction, or the next for any other."""
        places = {label: place for place, label in enumerate(classes.tolist())}
        labels = np.asarray(classifier.predict(X)).tolist()
        return np.array([places.get(label, len(places)) for label in labels])

    def _losses(self, distances: NDArray, codes: NDArray, predicted: NDArray) -> NDArray:
        return np.where(predicted > codes.max(), 1, distances)


@dataclass(eq=False, kw_only=True)
class HTMScorer(CSMScorer):
    """Score a classifier on a target that may hold a condition which the source lacks.

    The score is ``-(α residual distance + β DSM)``, after Eq. 10 of the HTM paper. The distance is
    that of :class:`CSMScorer`, with "new" as one more class, which starts amid the others. DSM is
    the :func:`~skxfer.metrics.diversity_shift` of the predictions. A candidate calls a row new
    through ``predict_novelty``, or by a label that the source lacks, such as ``"unknown"``. Such
    rows score well only if they lie together, and apart from every known class. :class:`CSMScorer`
    ignores the flags, and gives the worst value to a row of any other label.

    Parameters
    ----------
    representation, max_samples, random_state
        As in :class:`CSMScorer`.
    alpha, beta : float, default=0.99 and 0.01
        The weights. With the paper's 0.5 each, DSM would punish a candidate for admitting a new
        condition.

    References
    ----------
    The HTM paper, doi:10.3390/pr12091902.

    Examples
    --------
    >>> from sklearn.model_selection import GridSearchCV
    >>> from skxfer import MKJDAClassifier, stack_domains
    >>> labels = np.tile([0, 1, 2], 30)
    >>> source, target = 8 * np.eye(3)[labels] + np.random.default_rng(0).normal(size=(2, 90, 3))
    >>> search = GridSearchCV(MKJDAClassifier(), {"n_components": [1, 5]}, scoring=HTMScorer())
    >>> search.fit(*stack_domains(source, labels, target + 1)).best_params_
    {'n_components': 5}
    >>> search.best_estimator_.score(target + 1, labels)
    1.0
    """

    alpha: float = 0.99
    beta: float = 0.01

    def __post_init__(self) -> None:
        super().__post_init__()
        check_share("alpha", self.alpha)
        check_share("beta", self.beta)

    def _predict(self, classifier: Any, X: Any, classes: NDArray) -> NDArray[np.intp]:
        predicted = super()._predict(classifier, X, classes)
        if hasattr(classifier, "predict_novelty"):
            predicted[np.asarray(classifier.predict_novelty(X), bool)] = len(classes)
        return predicted

    def _losses(self, distances: NDArray, codes: NDArray, predicted: NDArray) -> NDArray:
        return self.alpha * distances + self.beta * diversity_shift(codes, predicted)


@dataclass(eq=False)
class SourceScorer(_RequestsMetadata):
    """Make a scikit-learn scorer skip the target rows, or the recordings without a label.

    By itself, a scorer such as ``"f1_macro"`` counts the marker as a class that the classifier
    always gets wrong.

    Parameters
    ----------
    scoring : str or callable, default="accuracy"
        The name of a scorer, or a scorer.

    Examples
    --------
    >>> from sklearn.tree import DecisionTreeClassifier
    >>> tree = DecisionTreeClassifier().fit([[0], [1]], [0, 1])
    >>> SourceScorer("f1_macro")(tree, [[0], [1], [5]], [0, 1, -1])
    1.0
    """

    scoring: str | Callable[..., float] = "accuracy"

    def __post_init__(self) -> None:
        if not callable(get_scorer(self.scoring)):
            raise ValueError(f"scoring must be a scorer or the name of one; got {self.scoring!r}.")

    def __call__(
        self,
        estimator: Any,
        X: Any,
        y: ArrayLike | None = None,
        *,
        sample_weight: ArrayLike | None = None,
        sample_domain: ArrayLike | None = None,
    ) -> float:
        """Score a fitted `estimator` on the labelled rows or recordings of `X`."""
        rows, labels, _ = _read_fold(estimator, X, y, sample_weight, sample_domain)
        weights = {} if sample_weight is None else {"sample_weight": take(sample_weight, rows)}
        domains = np.ones(len(rows), int) if sample_domain is None else take(sample_domain, rows)
        estimator = _with_domains(estimator, domains)
        return get_scorer(self.scoring)(estimator, take(X, rows), labels, **weights)


def _read_fold(
    estimator: Any, X: Any, y: ArrayLike | None, sample_weight: Any, sample_domain: Any
) -> tuple[NDArray[np.intp], NDArray, NDArray[np.intp]]:
    """Return `read_domains` by the marker of `estimator`, without the samples of weight 0."""
    classes = getattr(estimator, "classes_", ())
    source, labels, target = read_domains(X, y, sample_domain, marker_of(estimator), classes)
    if sample_weight is not None:
        weights = np.asarray(sample_weight, float)
        if weights.shape != (len(source) + len(target),) or not weights.min() >= 0:
            raise ValueError("sample_weight must hold one number a sample, none of them negative.")
        labels = labels[weights[source] > 0]
        source, target = source[weights[source] > 0], target[weights[target] > 0]
    if not len(source):
        raise ValueError(
            "No sample has a label. Give the scorer source and target together, as "
            "cv=TransductiveSplit() and cv=DomainKFold() do."
        )
    # Without routing, a search gives sample_domain to fit alone. Whatever labels it was meant to
    # hide would then be scored as the source's.
    if not len(target) and sample_domain is None:
        raise ValueError(NO_TARGET)
    return source, labels, target


def _last_step(estimator: Any, X: Any) -> tuple[Any, Any]:
    """Return the classifier that ends `estimator`, and what it gets of `X`.

    A Pipeline does not pass on ``predict_novelty``.
    """
    while type(estimator) is Pipeline:  # a subclass may pass its steps more than X
        *steps, estimator = (step for _, step in estimator.steps)
        for step in steps:
            X = X if step is None or step == "passthrough" else step.transform(X)
    return estimator, X


def _with_domains(estimator: Any, domains: ArrayLike) -> Any:
    """Return a shallow copy of `estimator` that predicts with this ``sample_domain``.

    A scikit-learn scorer passes nothing but `X`. An adapter would have to guess the domain, and
    could take the target's shift from a source row.
    """

    def told(method: Callable[..., Any]) -> Callable[..., Any]:
        return wraps(method)(lambda X, *_, **__: method(X, sample_domain=domains))

    result = copy(estimator)
    if isinstance(estimator, Pipeline):
        *steps, (name, last) = estimator.steps
        result.steps = [*steps, (name, _with_domains(last, domains))]
    for name in ("predict", "predict_proba", "decision_function"):
        method = getattr(estimator, name, None)
        if method and "sample_domain" in signature(method).parameters:
            setattr(result, name, told(method))
    return result


def _residual_distances(
    source: NDArray, codes: NDArray[np.intp], target: NDArray, predicted: NDArray[np.intp]
) -> NDArray[np.float64]:
    """Return the ``d / (d + w)`` of :class:`CSMScorer` for each target row.

    Classes are numbered from 0, and the next number is a new condition. That has the shape of the
    largest class, and starts amid all of them.
    """
    means, largest = group_means(source, codes), np.bincount(codes).argmax()
    width = np.sqrt(source.var(axis=0).sum()) or 1
    starts = np.vstack([means, means.mean(axis=0)])
    shift = (target - starts[predicted]).mean(axis=0)
    distances = np.empty(len(target))
    for code in np.unique(predicted):
        rows, shape = predicted == code, code if code < len(means) else largest
        deviation = target[rows].mean(axis=0) - starts[code] - shift
        end = starts[code] + OF_SHIFT * shift + OF_DEVIATION * deviation
        moved = source[codes == shape] - means[shape] + end
        distances[rows] = cdist(target[rows], moved).min(axis=1)
    return distances / (distances + width)
