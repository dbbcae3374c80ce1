"""The published iteration, transcribed with dense matrices."""

import numpy as np
from scipy.linalg import eigh
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.metrics.pairwise import euclidean_distances
from sklearn.preprocessing import normalize


class DenseMKJDA(ClassifierMixin, BaseEstimator):
    """Solves Eq. 8 of the MKJDA paper from scratch in each pass. Target rows have y = -1."""

    def __init__(
        self,
        estimator,
        n_components=30,
        regularization=0.01,
        bandwidth=1.0,
        balance=0.5,
        max_iter=10,
    ):
        self.estimator = estimator
        self.n_components = n_components
        self.regularization = regularization
        self.bandwidth = bandwidth
        self.balance = balance
        self.max_iter = max_iter

    def fit(self, X, y):
        n, target = len(X), y == -1
        self.classes_, self.rows_ = np.unique(y[~target]), normalize(X)
        self.width_ = self.bandwidth * 2 * self.rows_.var(axis=0).sum()
        K = self._kernel(X)
        KHK = K @ (K - K.mean(axis=0))
        labels, mu = y.copy(), 0
        for _ in range(self.max_iter):
            M = (1 - mu) * len(self.classes_) * _mmd_matrix(~target, target)
            for c in self.classes_:
                if np.any(target & (labels == c)):
                    M += mu * _mmd_matrix(~target & (labels == c), target & (labels == c))
            cost = K @ (M / np.linalg.norm(M)) @ K + self.regularization * np.eye(n)
            A = eigh(KHK, cost, subset_by_index=(n - self.n_components, n - 1))[1]
            self.A_ = normalize(A[:, ::-1], axis=0)
            Z = normalize(K @ self.A_)
            self.estimator_ = clone(self.estimator).fit(Z[~target], y[~target])
            labels[target], mu = self.estimator_.predict(Z[target]), self.balance
        self.transduction_ = labels
        return self

    def transform(self, X):
        return normalize(self._kernel(X) @ self.A_)

    def predict(self, X):
        return self.estimator_.predict(self.transform(X))

    def _kernel(self, X):
        distances = euclidean_distances(normalize(X), self.rows_, squared=True) / self.width_
        return sum(np.exp(-distances / width) for width in (0.25, 0.5, 1, 2, 4)) / 5


def _mmd_matrix(source, target):
    e = source / source.sum() - target / target.sum()
    return np.outer(e, e)
