"""What the classifiers that are fitted on several domains have in common."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import ClassifierMixin
from sklearn.metrics import accuracy_score
from sklearn.utils.validation import check_consistent_length, check_is_fitted, validate_data

from skxfer._utils.validation import FLOATS, check_share
from skxfer.adaptation._domains import Job, Matching
from skxfer.domains import encode_labels, label_vector, target_mask, target_mask_among

DOMAIN_REQUEST = {"sample_domain": True}


class DomainClassifierMixin(ClassifierMixin):
    """Scores labelled rows only, judges novelty, and asks for `sample_domain` under routing."""

    __metadata_request__fit = __metadata_request__score = DOMAIN_REQUEST
    __metadata_request__predict = __metadata_request__predict_proba = DOMAIN_REQUEST

    _matching: Matching

    def score(
        self,
        X: ArrayLike,
        y: Any,
        sample_weight: ArrayLike | None = None,
        sample_domain: ArrayLike | None = None,
    ) -> float:
        """Return the accuracy on the rows of `X` whose label in `y` is not the marker.

        Beside target rows, which the marker or `sample_domain` shows, only the sources' rows are
        scored, and no target's shift is taken from them.
        """
        y = label_vector(y)
        check_consistent_length(X, y)
        check_is_fitted(self, "classes_")
        kept = ~target_mask_among(y, self.classes_, self.unlabeled)
        if sample_domain is None and not kept.all():
            sample_domain = np.where(kept, np.inf, -np.inf)  # of any source, or of any target
        elif sample_domain is not None and not (in_target := target_mask(y, sample_domain)).all():
            kept &= ~in_target
        predicted = self.predict(X, sample_domain)
        if not kept.any():
            raise ValueError("No row has a label to score. For target rows, use HTMScorer.")
        weights = None if sample_weight is None else np.asarray(sample_weight)[kept]
        classes, codes = encode_labels(y[kept])
        return float(accuracy_score(classes[codes], predicted[kept], sample_weight=weights))

    def score_samples(self, X: ArrayLike, sample_domain: ArrayLike | None = None) -> NDArray:
        """Tell how surely each row is of a condition that the source has.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            Rows of any domain.
        sample_domain : array-like of shape (n_samples,), default=None
            Each row's domain. Without it a row is taken to be of the nearest.

        Returns
        -------
        ndarray of shape (n_samples,)
            From 0 to 1. It is low if the row lies in a target cluster that no source class
            explains, which then took no part in the alignment, or far from every cluster.
        """

        def known(rows: NDArray, reduced: NDArray, clusters: NDArray) -> NDArray:
            unknown = self._matching.proba(reduced, clusters)[:, -1]
            return (1 - unknown).clip(0, 1) * self._matching.reach(rows)

        return self._by_blocks(X, sample_domain, known)

    def predict_novelty(
        self, X: ArrayLike, sample_domain: ArrayLike | None = None
    ) -> NDArray[np.bool_]:
        """Flag the rows whose :meth:`score_samples` is below `novelty_threshold`."""
        check_share("novelty_threshold", self.novelty_threshold)
        return self.score_samples(X, sample_domain) < self.novelty_threshold

    def _by_blocks(self, X: ArrayLike, sample_domain: ArrayLike | None, job: Job) -> NDArray:
        """Check `X`, and do a `job` on each block of it."""
        check_is_fitted(self, "classes_")
        rows = validate_data(self, X, reset=False, dtype=FLOATS)
        if sample_domain is not None:
            target_mask(rows[:, 0], sample_domain)
        return self._matching.by_blocks(rows, sample_domain, job)
