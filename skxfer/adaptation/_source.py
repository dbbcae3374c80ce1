"""The labelled rows, and the units in which a target is compared with them."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from skxfer._utils.arrays import group_means, inverse_root

OUTSIDE_WEIGHT = 0.2  # of a squared distance in the directions that part no classes
LEAST_VARIANCE = 0.005  # along one direction, so that no row is ever quite sure of its class


@dataclass(frozen=True, eq=False)
class Space:
    """Coordinates in which the source's class `means` have a mean of zero and a variance near one.

    `noise` is the variance within the classes there, summed over all directions. `precision` is the
    inverse of that along one of the directions that part the classes. Both hold for the mean of
    `size` rows.
    """

    origin: NDArray
    matrix: NDArray
    means: NDArray
    noise: float
    precision: float
    size: float

    def __call__(self, rows: NDArray) -> NDArray:
        """Return the coordinates of reduced rows."""
        return (rows - self.origin) @ self.matrix


class Source:
    """A sample of reduced `rows`, their class `codes`, and each class's share of all rows.

    `means` are those of the classes, and `covariance` is that of the `residuals` from them.
    """

    def __init__(self, rows: NDArray, codes: NDArray, shares: NDArray) -> None:
        self.rows, self.codes, self.shares = rows, codes, shares
        self.means = group_means(rows, codes)
        self.residuals = rows - self.means[codes]
        self.covariance = self.residuals.T @ self.residuals / len(rows)
        self.whitening = _shrunk_whitening(self.covariance)

    def space(self, covariance: NDArray, size: float) -> Space:
        """Return the space for a target that has this `covariance` within its clusters.

        A direction counts for less if either domain is noisy along it. It also does if it parts no
        classes, because a new sensor moves rows mostly there. Each point of the target is the mean
        of `size` rows.
        """
        whitening = _shrunk_whitening(self.covariance + covariance)
        origin = self.means.mean(axis=0)
        means = (self.means - origin) @ whitening
        variances, axes = np.linalg.eigh(means @ means.T)
        kept = variances > 1e-10 * variances[-1]
        span = means.T @ (axes[:, kept] / np.sqrt(variances[kept]))
        noise = whitening.T @ self.covariance @ whitening
        between, within = np.sum(means**2) / len(means), np.trace(noise) + 1e-12
        inside = np.sum(span * (noise @ span)) + 1e-12
        # Classes whose means all but coincide must not magnify every distance.
        unit = between + 0.05 * (between + within)
        outside = np.sqrt(OUTSIDE_WEIGHT)
        matrix = outside * whitening + (1 - outside) * (whitening @ span) @ span.T
        weighted = (inside + OUTSIDE_WEIGHT * (within - inside)) / unit / size
        precision = 1 / (inside / unit / size / max(1, span.shape[1]) + LEAST_VARIANCE)
        return Space(
            origin, matrix / np.sqrt(unit), means / np.sqrt(unit), weighted, precision, size
        )


def _shrunk_whitening(covariance: NDArray) -> NDArray:
    """Return a matrix that shortens the directions of much variance, and lengthens none."""
    scaled = covariance / (covariance.diagonal().mean() / 2 + 1e-9)
    return inverse_root(scaled + np.eye(len(scaled)))
