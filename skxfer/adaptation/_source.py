"""The labelled rows, and what the model needs to know of their classes."""

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from skxfer._arrays import group_means, softmax
from skxfer._kernels import squared_distances

OUTSIDE_WEIGHT = 0.1  # of a squared distance in the directions that part no classes
SHIFT_COST = 0.2  # in log likelihood a row, by which a shift must fit better than none
SHARPNESS = 10.0  # the log odds between two classes whose squared distances differ by `between`


class Source:
    """A sample of reduced `rows`, their class `codes`, and each class's share of all rows.

    `span` holds the directions that part the classes. `between` is the variance of the class
    `means`, and `inside` and `outside` are the variances within classes, in the span and out of it.
    """

    def __init__(self, rows: NDArray, codes: NDArray, shares: NDArray) -> None:
        order = np.argsort(codes, kind="stable")
        self.rows, self.codes, self.shares = rows[order], codes[order], shares
        self.means = group_means(rows, codes)
        self.origin = self.means.mean(axis=0)
        steps, residuals = self.means - self.origin, rows - self.means[codes]
        variances, axes = np.linalg.eigh(steps @ steps.T)
        kept = variances > 1e-10 * variances[-1]
        self.span = steps.T @ (axes[:, kept] / np.sqrt(variances[kept]))
        self.between = float(np.sum(steps**2)) / len(steps) + 1e-12
        self.inside = float(np.sum((residuals @ self.span) ** 2)) / len(rows)
        self.outside = float(np.sum(residuals**2)) / len(rows) - self.inside
        # Classes whose means all but coincide must not magnify every distance.
        self._unit = self.between + 0.05 * (self.between + self.inside + self.outside)
        self.scatter = (self.inside + OUTSIDE_WEIGHT * self.outside) / self._unit

    def measure(self, steps: NDArray) -> NDArray:
        """Express differences between rows in the model's units, as `scatter` is.

        A new sensor moves rows far in directions that part no classes, so those count for less.
        """
        outside = np.sqrt(OUTSIDE_WEIGHT)
        inside = steps @ self.span @ self.span.T
        return (outside * steps + (1 - outside) * inside) / np.sqrt(self._unit)

    def spread(self, rows: NDArray) -> float:
        """Return the share of the variance between classes that a target's rows show.

        No shift changes a variance. The variance outside the span tells how noisy the target is.
        """
        rows = rows - rows.mean(axis=0)
        inside = np.sum((rows @ self.span) ** 2) / len(rows)
        outside = np.sum(rows**2) / len(rows) - inside
        noise = min(1.5, outside / self.outside) if self.outside > 1e-9 * self.between else 1
        return float(np.clip((inside - noise * self.inside) / self.between, 0, 1))

    def unshifted(self, rows: NDArray, means: NDArray) -> float:
        """Return the probability that a target's classes lie at the source's means, not at `means`.

        Either way the rows are a mixture, in any shares, of Gaussians shaped as the source's
        classes are within the span.
        """
        rows = rows[:512] @ self.span
        gaps = [squared_distances(rows, m @ self.span).min(axis=1) for m in (self.means, means)]
        if np.median(gaps[0]) > 4 * max(self.inside, np.median(gaps[1])):
            return 0.0  # plainly shifted
        residuals = (self.rows - self.means[self.codes]) @ self.span
        pooled = residuals.T @ residuals / len(residuals)
        pooled += 1e-6 * self.between * np.eye(len(pooled))
        own = np.split(residuals, np.searchsorted(self.codes, np.arange(1, len(self.means))))
        weight = 2 * len(pooled) + 2  # in rows, of the pooled covariance in that of each class
        roots = np.linalg.cholesky([(R.T @ R + weight * pooled) / (len(R) + weight) for R in own])
        whitening = np.linalg.inv(roots).transpose(0, 2, 1)
        volumes = np.log(roots.diagonal(axis1=1, axis2=2)).sum(axis=1)
        fits = []
        for centres in (self.means @ self.span, means @ self.span):
            steps = (rows - centres[:, None]) @ whitening
            fits.append(_mixture_fit(-np.einsum("cij,cij->ic", steps, steps) / 2 - volumes))
        cost = SHIFT_COST + len(self.means) / len(rows)
        return float(expit(min(len(rows), 50) * (fits[0] - fits[1] + cost)))

    def lacks(self, centres: NDArray) -> NDArray[np.bool_]:
        """Tell which `centres` lie further from every row than rows lie from their class's mean."""
        return squared_distances(centres, self.rows).min(axis=1) > self.inside + self.outside

    def proba(self, rows: NDArray, means: NDArray | None = None) -> NDArray:
        """Classify rows by their distances from `means`.

        Without `means` the rows are taken as unshifted, and the distance from a class is half that
        from its mean and half that from its nearest row, as a class may have any shape.
        """
        distances = squared_distances(rows, self.means if means is None else means)
        if means is None:
            starts = np.searchsorted(self.codes, np.arange(len(self.means)))
            closest = np.minimum.reduceat(squared_distances(rows, self.rows), starts, axis=1)
            distances = (distances + closest) / 2
        return softmax(-SHARPNESS / self.between * distances)


def _mixture_fit(log_densities: NDArray) -> float:
    """Return the mean log likelihood of rows at the class shares that EM finds."""
    densities = np.exp(np.maximum(log_densities - (top := log_densities.max(axis=1))[:, None], -60))
    shares = np.ones(densities.shape[1])
    for _ in range(10):
        shares *= (1 / (densities @ shares)) @ densities / len(densities)
    return float(np.mean(top + np.log(densities @ shares)))
