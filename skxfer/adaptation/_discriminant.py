"""The default estimator inside MKJDAClassifier."""

from typing import Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin

from skxfer._utils.arrays import group_means, inverse_root, unit_sums
from skxfer._utils.kernels import squared_distances

SHRINKAGE = 0.2  # of the covariance within classes, towards its mean variance
FLOOR = 1e-4  # rows have a length of about one


class Discriminant(ClassifierMixin, BaseEstimator):
    """Shrunk linear discriminant in which every class counts the same.

    Its classes follow Cauchy's distribution. A Gaussian grows surer as a row moves away from all
    classes, which is just where rows of another domain lie. Heavy tails make it less sure there.
    """

    def fit(self, X: NDArray, y: NDArray) -> Self:
        """Find the directions that part the classes, scaled to unit variance within them."""
        self.classes_, codes, counts = np.unique(y, return_inverse=True, return_counts=True)
        means = group_means(X, codes)
        weighted = (X - means[codes]) / np.sqrt(len(counts) * counts)[codes, None]
        covariance = weighted.T @ weighted
        ridge = (SHRINKAGE * covariance.diagonal().mean() + FLOOR) * np.eye(X.shape[1])
        whitening = inverse_root((1 - SHRINKAGE) * covariance + ridge)
        self.scalings_ = whitening @ np.linalg.qr(((means[1:] - means[0]) @ whitening).T)[0]
        self.means_ = means @ self.scalings_
        return self

    def predict_proba(self, X: NDArray) -> NDArray:
        """Return the probability of each class."""
        squares = 1 + squared_distances(X @ self.scalings_, self.means_)
        nearness = squares.min(axis=1, keepdims=True) / squares
        return unit_sums(nearness ** ((1 + self.scalings_.shape[1]) / 2))

    def predict(self, X: NDArray) -> NDArray:
        """Return the likeliest class."""
        return self.classes_[self.predict_proba(X).argmax(axis=1)]
