"""The model of a target, and the posterior probability of a labelling of its clusters.

About the mean of the source's classes, and in units of their variance::

    a target row = ρ · the mean of its class + a shift + its class's deviation + noise

All classes share the scale ρ and the shift. An unknown condition lies anywhere among the others.
The shift, the deviations and the noise are Gaussian, each with a variance that is not known and has
a scaled inverse chi-squared prior. As in an analysis of variance, a labelling splits the sum of
squares into a part for each, and these parts are independent.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import logit

from skxfer._arrays import row_products
from skxfer.adaptation._clusters import Clusters
from skxfer.adaptation._source import Source

DIMENSIONS = 8  # columns are far from independent, so only this many count
SCALES = np.array([[0.2], [0.35], [0.6], [1], [1.6]])  # the values of ρ that are tried
# The variances that are expected, and the degrees of freedom of that belief
EXTRA_NOISE, DEVIATION, SHIFT, FREEDOM = 0.003, 0.02, 0.08, 10
# The other priors, as log odds for each dimension
SCALE_COST = 2.5  # times the square of log ρ
ENTROPY_COST = 0.04  # times the entropy of the labels of all clusters
SAME_MIX, MIX_COST = (
    4.75,
    120.0,
)  # of the source's class shares, less this times the distance to them
UNKNOWN_GROUP_COST = 3.5  # recordings of one condition differ more than their rows suggest
ONE_CLASS_SPREAD = 0.33  # a target that shows less of the classes' variance is likelier one class
SPREAD_COST = 1.7
SMALL = 0.3
UNKNOWN_COST = 1.3
KN = 0
SHIFT_FREEDOM = 5
APART = 0.08
LEAST = 1.25
ANCHOR = 4.0


class Priors(NamedTuple):
    """The probabilities that a target has a single class, and an unknown condition."""

    single: float
    unknown: float


class Model:
    """The model of one target, whose `anchors` are counted by cluster and class.

    `spread` is :meth:`Source.spread` of its rows, or None if they came in groups. A labelling gives
    each cluster a class, or the number of classes for "unknown".
    """

    def __init__(
        self,
        source: Source,
        clusters: Clusters,
        anchors: NDArray,
        spread: float | None,
        priors: Priors,
    ) -> None:
        self.centres = source.measure(clusters.centres - source.origin)
        self.means = source.measure(source.means - source.origin)
        self.anchors = ANCHOR * anchors / np.sqrt(np.maximum(anchors.sum(axis=1, keepdims=True), 1))
        both, n_clusters = np.r_[self.centres, self.means], len(self.centres)
        self._products = both @ both.T
        self._noise = np.sum(source.measure(clusters.residuals) ** 2) / len(clusters.residuals)
        self._expected_noise = source.scatter + EXTRA_NOISE
        self._shares = np.bincount(clusters.labels, minlength=n_clusters) / len(clusters.labels)
        self._single, self._unknown = logit(priors).clip(-1e6, 1e6) / DIMENSIONS
        self._single += SPREAD_COST * np.log(
            ONE_CLASS_SPREAD / (0.1 if spread is None else spread + 0.02)
        )
        self._unknown -= UNKNOWN_COST
        if spread is None:
            self._weights, self._source_shares = np.ones(n_clusters), 0 * source.shares
            self._unknown -= UNKNOWN_GROUP_COST
            self.anchors *= 10
            self._expected_noise = (
                source.scatter * clusters.sizes.sum() / len(clusters.labels) + EXTRA_NOISE
            )
        else:
            # Each cluster counts about once, so a rare class has a say; but a few rows are noisy.
            weights = clusters.sizes / (clusters.sizes + SMALL * clusters.sizes.mean())
            self._weights, self._source_shares = weights / weights.mean(), source.shares

    def log_posterior(self, labellings: NDArray) -> NDArray:
        """Return that of each labelling, up to a constant."""
        members = (labellings[:, None] == np.arange(len(self.means) + 1)[:, None]).astype(float)
        counts = members @ self._weights
        anchored = self.anchors[np.arange(len(self.centres)), labellings].sum(axis=1)
        prior = self._log_prior(counts, members[:, :-1] @ self._shares) + anchored
        return DIMENSIONS * (prior - self._deviance(members, counts) / 2)

    def _log_prior(self, counts: NDArray, shares: NDArray) -> NDArray:
        """Favour few classes, or the source's class mix among the rows of known conditions."""
        entropy = -row_products(counts, np.log(np.maximum(counts, 1e-12) / len(self.centres)))
        overlap = np.sqrt(shares) @ np.sqrt(self._source_shares)
        hellinger = 1 - overlap / np.sqrt(shares.sum(axis=1) + 1e-12)
        return (
            np.logaddexp(0, SAME_MIX - MIX_COST * hellinger) * shares.sum(axis=1) ** KN
            - ENTROPY_COST * entropy
            + self._single * (np.count_nonzero(counts, axis=1) == 1)
            + self._unknown * (counts[:, -1] > 0)
        )

    def _deviance(self, members: NDArray, counts: NDArray) -> NDArray:
        """Return -2 log likelihood for each dimension at the likeliest ρ. Overwrites `members`."""
        n_clusters, present = len(self.centres), counts > 0
        (tt, ts), (_, ss) = (
            np.hsplit(part, [n_clusters]) for part in np.vsplit(self._products, [n_clusters])
        )
        n_labels, known = present.sum(axis=1), present[:, :-1].astype(float)
        n_known, inverse = known.sum(axis=1), present / np.maximum(counts, 1e-12)
        divisor = np.maximum(n_known, 1)
        # Each label's mean, and the mean of the known ones, as weights of the clusters
        members *= self._weights
        members *= inverse[:, :, None]
        flat = members.reshape(-1, n_clusters)
        squares = row_products(flat @ tt, flat).reshape(counts.shape)
        middle, partner = (
            np.einsum("lck->lk", members[:, :-1]) / divisor[:, None],
            known / divisor[:, None],
        )

        freedom = n_clusters - n_labels
        within = (
            self._weights @ tt.diagonal() - row_products(squares, counts) + freedom * self._noise
        )
        deviance, noise = _fit_variance(
            np.maximum(within, LEAST * freedom * self._expected_noise),
            freedom,
            self._expected_noise,
        )

        powers = np.c_[SCALES**0, -2 * SCALES, SCALES**2]  # |t - ρ s|² from t·t, t·s and s·s
        shift = powers @ [
            row_products(middle @ tt, middle),
            row_products(middle @ ts, partner),
            row_products(partner @ ss, partner),
        ]
        total = powers @ [
            row_products(squares[:, :-1], known),
            np.einsum("lck,kc->l", members[:, :-1], ts),
            known @ ss.diagonal(),
        ]
        expected = DEVIATION + noise * inverse.sum(axis=1) / n_labels
        part, deviation = _fit_variance(total - n_known * shift, divisor - 1, expected)
        deviance = (
            deviance
            + part
            + _fit_variance(shift, n_known > 0, SHIFT + deviation / divisor, SHIFT_FREEDOM)[0]
        )

        apart = (members[:, -1] - middle) * present[:, -1:]
        deviance += _fit_variance(
            row_products(apart @ tt, apart),
            present[:, -1],
            APART * SCALES**2 + deviation,
            SHIFT_FREEDOM,
        )[0]
        return np.min(deviance + 2 * SCALE_COST * np.log(SCALES) ** 2, axis=0)


def _fit_variance(
    squares: NDArray, count: NDArray, expected: NDArray | float, belief: float = FREEDOM
) -> tuple[NDArray, NDArray]:
    """Return the deviance of `count` values with this sum of `squares`, and their variance."""
    variance = (belief * expected + np.maximum(squares, 0)) / (belief + count)
    return (belief + count) * np.log(variance) - belief * np.log(expected) + count, variance
