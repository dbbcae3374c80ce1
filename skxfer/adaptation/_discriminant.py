"""The default estimator inside MKJDAClassifier."""

from typing import Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin

from skxfer._utils.arrays import group_sums, row_blocks, softmax

SHRINKAGE = 0.1  # of the mean variance within classes
FLOOR = 1e-4  # rows have unit length


class Discriminant(ClassifierMixin, BaseEstimator):
    """Shrunk linear discriminant in which every class counts the same, for embedded rows.

    scikit-learn's linear models call SciPy's BLAS, whose threads then fight NumPy's for the cores.
    That made a whole fit three times slower.
    """

    def fit(self, X: NDArray, y: NDArray) -> Self:
        """Learn the class means and their pooled covariance."""
        self.classes_, codes, counts = np.unique(y, return_inverse=True, return_counts=True)
        means = group_sums(X, codes, len(counts)) / counts[:, None]
        covariance = np.zeros((X.shape[1], X.shape[1]))
        for block in row_blocks(*X.shape):
            weighted = (X[block] - means[codes[block]]) / np.sqrt(counts[codes[block], None])
            covariance += weighted.T @ weighted / len(counts)
        covariance += (SHRINKAGE * covariance.diagonal().mean() + FLOOR) * np.eye(X.shape[1])
        self.coef_ = np.linalg.solve(covariance, means.T).T
        self.intercept_ = -np.sum(self.coef_ * means, axis=1) / 2
        return self

    def decision_function(self, X: NDArray) -> NDArray:
        """Return each class's log likelihood, or the log odds of the second of two."""
        scores = self._scores(X)
        return scores[:, 1] - scores[:, 0] if len(self.classes_) == 2 else scores

    def predict(self, X: NDArray) -> NDArray:
        """Return the likeliest class."""
        return self.classes_[self._scores(X).argmax(axis=1)]

    def predict_proba(self, X: NDArray) -> NDArray:
        """Return the probability of each class."""
        return softmax(self._scores(X))

    def _scores(self, X: NDArray) -> NDArray:
        return X @ self.coef_.T + self.intercept_
