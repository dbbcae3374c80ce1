"""What the classifiers that are fitted on several domains have in common."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import ClassifierMixin
from sklearn.metrics import accuracy_score
from sklearn.utils.validation import check_consistent_length, check_is_fitted, validate_data

from skxfer._utils.validation import FLOATS, check_share
from skxfer.adaptation._matching import Matching
from skxfer.adaptation._rows import are_among
from skxfer.domains import encode_labels, label_vector, target_mask, target_mask_among

DOMAIN_REQUEST = {"sample_domain": True}


class DomainClassifierMixin(ClassifierMixin):
    """Scores labelled rows only, judges novelty, and asks for `sample_domain` under routing."""

    __metadata_request__fit = __metadata_request__score = DOMAIN_REQUEST
    __metadata_request__predict = __metadata_request__predict_proba = DOMAIN_REQUEST

    _matching: Matching
    _hidden_target: NDArray | None  # stands for the target's rows, if `y` held their labels

    def score(
        self,
        X: ArrayLike,
        y: Any,
        sample_weight: ArrayLike | None = None,
        sample_domain: ArrayLike | None = None,
    ) -> float:
        """Return the accuracy on the rows of `X` whose label in `y` is not the marker.

        If `sample_domain` shows rows of both kinds of domain, only the sources' are scored.

        A search with no `scoring` calls this method on its folds, and must not choose by the
        target's labels. So if the fit's `y` held those, hidden by `sample_domain` alone, then `X`
        must be the fit's own target rows, or `sample_domain` must show source rows in it.
        """
        predicted, y = self.predict(X, sample_domain), label_vector(y)
        check_consistent_length(predicted, y)
        kept = ~target_mask_among(y, self.classes_, self.unlabeled)
        if sample_domain is not None and not (in_target := target_mask(y, sample_domain)).all():
            kept &= ~in_target
        elif self._hidden_target is not None and not are_among(
            self._check_rows(X), self._hidden_target
        ):
            raise ValueError(
                "The fit's y held labels on target rows, so a search could choose by them. Replace "
                "them by the marker, as stack_domains does. For the accuracy on new rows, call "
                "sklearn.metrics.accuracy_score(y, model.predict(X))."
            )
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
        X = self._check_rows(X)
        return self._matching.known(X, sample_domain)

    def predict_novelty(
        self, X: ArrayLike, sample_domain: ArrayLike | None = None
    ) -> NDArray[np.bool_]:
        """Flag the rows whose :meth:`score_samples` is below `novelty_threshold`."""
        check_share("novelty_threshold", self.novelty_threshold)
        return self.score_samples(X, sample_domain) < self.novelty_threshold

    def _check_rows(self, X: ArrayLike) -> NDArray:
        check_is_fitted(self, "classes_")
        return validate_data(self, X, reset=False, dtype=FLOATS)
