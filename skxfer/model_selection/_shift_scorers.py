"""Scorers that judge a classifier on the target without its labels."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.metadata_routing import MetadataRequest

from skxfer._sampling import balanced_head
from skxfer._validation import check_count, check_option, check_share
from skxfer.metrics import diversity_shift, hybrid_transferability
from skxfer.model_selection._evaluation import Evaluation, evaluate_recordings, evaluate_rows
from skxfer.model_selection._fold import NO_TARGET, are_recordings, read_fold, score_request, take

MARGIN_WEIGHT = 0.01  # a sure candidate must not beat one that is right more often


@dataclass(eq=False, kw_only=True)
class CSMScorer:
    """Score a classifier on the target, without its labels.

    Pass it as ``scoring=``. The score is ``-(CSM + mismatch + 0.01 × (1 - margin))``:

    CSM
        :func:`~skxfer.metrics.correlation_shift` of the target's rows to their predicted classes.
    mismatch
        The chance that a prediction is wrong, according to
        :class:`~skxfer.adaptation.ConditionMatcher`. CSM alone would reward staying with the
        nearest source class, however far the target has moved.
    margin
        The highest predicted probability less the next, on average, or 1 without probabilities.
        Many candidates predict the same labels, and this picks the surest of them.

    Every target row is taken to be of one of the source's classes. Where some may not be, use
    :class:`HTMScorer`.

    Parameters
    ----------
    representation : {"auto", "waveform", "features"} or transformer, default="auto"
        Where the domains are compared. ``"auto"`` takes the features that a Pipeline gives its
        classifier, before any adaptation. The others judge all candidates in one space:
        ``"features"`` is `X` itself, ``"waveform"`` the default spectra of raw windows, and a
        transformer is fitted on each fold's source rows. Recordings are always compared by
        those spectra.
    max_samples : int, default=150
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
    max_samples: int = 150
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
            Greater is better.
        """
        source, labels, target = read_fold(estimator, X, y, sample_domain)
        if not len(source):
            raise ValueError(
                "No sample has a label. Give the scorer source and target together, as "
                "cv=TransductiveSplit() does."
            )
        if not len(target):
            raise ValueError(NO_TARGET)

        rng = np.random.default_rng(self.random_state)
        kept = rng.permutation(len(source))
        codes = np.unique(labels, return_inverse=True)[1]
        kept = kept[balanced_head(codes[kept], self.max_samples)]
        target = rng.permutation(target)[: self.max_samples]
        marks = np.full(len(target), -1) if sample_domain is None else take(sample_domain, target)
        fold = take(X, np.r_[source[kept], target]), labels[kept], np.r_[np.ones(len(kept)), marks]
        if are_recordings(X):
            found = evaluate_recordings(estimator, *fold, self.max_samples)
        else:
            found = evaluate_rows(estimator, *fold, self.representation)
        return -float(self._loss(found) + MARGIN_WEIGHT * (1 - found.margins.mean()))

    def get_metadata_routing(self) -> MetadataRequest:
        """Request ``sample_domain``."""
        return score_request(self, "sample_domain")

    def _loss(self, found: Evaluation) -> float:
        return found.shifts.mean() + 1 - found.agreement.mean()


@dataclass(eq=False, kw_only=True)
class HTMScorer(CSMScorer):
    """Score a classifier on a target that may hold a condition which the source lacks.

    It is :class:`CSMScorer` with ``α CSM + β DSM`` in place of CSM, and with "new" as one more
    answer. A candidate gives that answer through ``predict_novelty``, or by a label that the
    source lacks, such as ``"unknown"``. Those rows then count towards DSM and not CSM, and they
    mismatch unless the matcher finds them new too. So it prefers the candidate that flags a new
    condition and nothing else, where :class:`CSMScorer` prefers one that forces it into a class.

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

    def _loss(self, found: Evaluation) -> float:
        new, classes = found.novel, range(found.n_classes)
        csm = 1.0 if new.all() else found.shifts[~new].mean()
        dsm = diversity_shift(classes, np.where(new, found.predicted.clip(len(classes)), 0))
        agreement = np.where(found.matched_novel, new, ~new * found.agreement)
        htm = hybrid_transferability(csm, dsm, alpha=self.alpha, beta=self.beta)
        return htm + 1 - agreement.mean()
