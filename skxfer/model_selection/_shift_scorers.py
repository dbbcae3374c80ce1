"""Scorers that judge a classifier on the target without its labels."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.utils.metadata_routing import MetadataRequest

from skxfer._utils.sampling import balanced_head
from skxfer._utils.validation import check_count, check_option, check_share
from skxfer.metrics import diversity_shift, hybrid_transferability
from skxfer.model_selection._features import apply_steps, features_to_compare, split_pipeline
from skxfer.model_selection._fold import NO_TARGET, read_fold, score_request, take
from skxfer.model_selection._remaining_shift import remaining_shift, whitened_components


@dataclass(eq=False, kw_only=True)
class CSMScorer:
    """Score a classifier on the target, without its labels.

    Pass it as ``scoring=``. A *correlation shift* is a change in how the rows of a class look. The
    score is minus the one that the predictions imply: how far the target's rows lie from the source
    rows of their predicted classes, after each class has been moved half of the way to them::

        moved row = source row + 0.5 (mean of the rows predicted as its class - mean of its class)
        d = distance from a target row to the nearest moved row of its predicted class
        score = -mean(d / (d + w))

    ``w`` is the root mean square distance of the source's rows from their mean. The score is high
    when the predictions follow the target's own clusters, and give each cluster a class that lies
    near it. Distances are taken on 30 principal components, whitened by the shrunk covariance
    within the source's classes.

    Every target row is taken to be of one of the source's classes. Where some may not be, use
    :class:`HTMScorer`.

    Parameters
    ----------
    representation : {"auto", "waveform", "features"} or transformer, default="auto"
        Where the domains are compared. ``"auto"`` takes the features that a Pipeline gives its
        classifier, before any adaptation. The others judge all candidates in one space:
        ``"features"`` is `X` itself, ``"waveform"`` the default spectra of raw windows or
        recordings, and a transformer is fitted on each fold's source rows. For recordings
        outside a Pipeline, ``"auto"`` takes the estimator's own ``transform``, or else those
        spectra.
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

    def __call__(
        self,
        estimator: Any,
        X: Any,
        y: ArrayLike | None = None,
        *,
        sample_domain: ArrayLike | None = None,
    ) -> float:
        """Score a fitted classifier on a fold.

        Parameters
        ----------
        estimator : classifier or Pipeline
            It predicts target samples only.
        X : array-like of shape (n_samples, n_features), or list of Recording
            Source and target samples.
        y : array-like of shape (n_samples,), default=None
            Labels, with None or the estimator's ``unlabeled`` marker (else -1) on target samples.
            Recordings give their own.
        sample_domain : array-like of shape (n_samples,), default=None
            Negative on target samples. Overrides the marker; their labels are then not read.

        Returns
        -------
        float
            From -1 to 0. Greater is better.

        Raises
        ------
        ValueError
            If `X` holds no target samples. The score never turns into an accuracy.
        """
        source, labels, target = read_fold(estimator, X, y, sample_domain)
        if not len(source):
            raise ValueError(
                "No sample has a label. Give the scorer source and target together, as "
                "cv=TransductiveSplit() does."
            )
        if not len(target):
            raise ValueError(NO_TARGET)

        classes, codes = np.unique(labels, return_inverse=True)
        if len(classes) < 2:
            raise ValueError("The labelled samples hold one class, and the score needs two.")

        rng = np.random.default_rng(self.random_state)
        kept = rng.permutation(len(source))
        kept = kept[balanced_head(codes[kept], self.max_samples)]
        target = rng.permutation(target)[: self.max_samples]
        sample = take(X, np.r_[source[kept], target])
        steps, classifier = split_pipeline(estimator)
        seen = apply_steps(steps, sample)
        features = features_to_compare(self.representation, classifier, sample, seen, labels[kept])
        source_rows, target_rows = whitened_components(features, codes[kept])
        asked = take(seen, np.arange(len(kept), len(features)))
        predicted = self._predict(classifier, asked, classes)
        return -self._shift(source_rows, codes[kept], target_rows, predicted)

    def get_metadata_routing(self) -> MetadataRequest:
        """Request ``sample_domain``."""
        return score_request(self, "sample_domain")

    def _predict(self, classifier: Any, X: Any, classes: NDArray) -> NDArray[np.intp]:
        """Return the place in `classes` of each sample's prediction, or the next for any other."""
        places = {label: place for place, label in enumerate(classes.tolist())}
        labels = np.asarray(classifier.predict(X)).tolist()
        return np.array([places.get(label, len(places)) for label in labels])

    def _shift(self, source: NDArray, codes: NDArray, target: NDArray, predicted: NDArray) -> float:
        shifts = remaining_shift(source, codes, target, predicted)
        return float(np.where(predicted > codes.max(), 1, shifts).mean())


@dataclass(eq=False, kw_only=True)
class HTMScorer(CSMScorer):
    """Score a classifier on a target that may hold a condition which the source lacks.

    The score is ``-(α CSM + β DSM)``. CSM is that of :class:`CSMScorer`, with "new" as one more
    class, which starts amid the others. DSM is the :func:`~skxfer.metrics.diversity_shift` of the
    predictions. A candidate calls a row new through ``predict_novelty``, or by a label that the
    source lacks, such as ``"unknown"``. Such rows score well only if they lie together, and apart
    from every known class. So it prefers the candidate that flags a new condition and nothing else.
    :class:`CSMScorer` ignores the flags, and gives the worst value to a row of any other label.

    Parameters
    ----------
    representation, max_samples, random_state
        As in :class:`CSMScorer`.
    alpha, beta : float, default=0.99 and 0.01
        The weights. With the paper's equal ones, DSM would punish a candidate for admitting a new
        condition.

    References
    ----------
    The HTM paper, Eq. 10, doi:10.3390/pr12091902.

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

    def _shift(self, source: NDArray, codes: NDArray, target: NDArray, predicted: NDArray) -> float:
        csm = remaining_shift(source, codes, target, predicted).mean()
        dsm = diversity_shift(codes, predicted)
        return hybrid_transferability(csm, dsm, alpha=self.alpha, beta=self.beta)
