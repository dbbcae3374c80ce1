"""The model of a target, and the posterior probability of a labelling of its clusters.

About the mean of the source's classes, and in units of their variance::

    a target row = ρ · the mean of its class + a shift + its class's deviation + noise

All classes share the scale ρ and the shift. An unknown condition has no mean of its own, and is
expected among the others. The shift, the deviations and the noise are Gaussian, each with a
variance that has a scaled inverse chi-squared prior. As in an analysis of variance, a labelling
splits the sum of squares into a part for each of them, and these parts are independent.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import logit

from skxfer._arrays import row_products
from skxfer.adaptation._clusters import Clusters
from skxfer.adaptation._source import Source

DIMENSIONS = 1.5  # neither columns nor clusters are independent, so the evidence counts this often
SCALES = np.array([[0.2], [0.35], [0.6], [1], [1.6]])  # the values of ρ that are tried
# The expected variances. The noise is in addition to the source's own.
NOISE, DEVIATION, SHIFT = 0.003, 0.02, 0.05
GROUP_SHIFT = 0.12  # the mean of a group has little noise, so it would otherwise be too sure
# The other priors, as log odds for each dimension
SCALE_COST = 2.5  # times the square of log ρ
ENTROPY_COST = 0.04  # times the entropy of the labels, summed over the clusters
SAME_MIX = 5.5  # for a labelling that gives the source's class shares
MIX_COST = 400  # less this times the squared Hellinger distance from them
SPREAD_COST = 1.6  # against a single class, times the log of the target's spread
UNKNOWN_GROUP_COST = 3.5  # recordings of one condition differ more than their rows suggest
ANCHOR_GAIN = 10.0  # for the class of an anchor


class Priors(NamedTuple):
    """The probabilities that a target has a single class, and that it has an unknown condition."""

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
        self.merges = clusters.merges
        # Anchors of one cluster are alike, so their evidence grows as the root of their number.
        self.anchors = ANCHOR_GAIN * anchors / np.sqrt(anchors.sum(axis=1, keepdims=True).clip(1))
        self._noise = np.sum(source.measure(clusters.residuals) ** 2) / len(clusters.residuals)
        self._shares = np.bincount(clusters.labels, minlength=len(anchors)) / len(clusters.labels)
        self._single, self._unknown = logit(priors).clip(-1e6, 1e6) / DIMENSIONS
        self._shift = SHIFT if spread is not None else GROUP_SHIFT
        if spread is None:
            rows_a_group = len(clusters.labels) / clusters.sizes.sum()
            self._expected_noise = source.scatter / rows_a_group + NOISE
            self._weights, self._source_shares = np.ones(len(anchors)), 0 * source.shares
            self._unknown -= UNKNOWN_GROUP_COST
            self.anchors *= 4  # a label of a whole group is as good as certain
            spread = (
                0.08  # which a few groups cannot show, so it stands at a value that is in doubt
            )
        else:
            self._expected_noise = source.scatter + NOISE
            # Each cluster counts about once, so a rare class has a say; but a few rows are noisy.
            weights = clusters.sizes / (clusters.sizes + 0.3 * clusters.sizes.mean())
            self._weights, self._source_shares = weights / weights.mean(), source.shares
        # One class is easily cut in two equal parts, so the shares of few classes prove less.
        self._same_mix = min(1, (len(self.means) - 1) / 3)
        self._single -= SPREAD_COST * np.log(1.5 * spread + 0.03)

    def log_posterior(self, labellings: NDArray) -> NDArray:
        """Return that of each labelling, up to a constant."""
        members = (labellings[:, None] == np.arange(len(self.means) + 1)[:, None]).astype(float)
        by_label = members.reshape(-1, len(self.centres))
        counts = (by_label @ self._weights).reshape(len(members), -1)
        shares = (by_label @ self._shares).reshape(counts.shape)[:, :-1]
        anchored = self.anchors[np.arange(len(self.centres)), labellings].sum(axis=1)
        members *= self._weights
        members /= np.maximum(counts, 1e-12)[:, :, None]
        log_likelihood = -self._deviance(members, counts) / 2
        return DIMENSIONS * (self._log_prior(counts, shares) + anchored + log_likelihood)

    def _log_prior(self, counts: NDArray, shares: NDArray) -> NDArray:
        """Favour few classes, or else the source's class mix among the rows of known conditions."""
        entropy = -row_products(counts, np.log(np.maximum(counts, 1e-12) / len(self.centres)))
        overlap = np.sqrt(shares) @ np.sqrt(self._source_shares)
        hellinger = 1 - overlap / np.sqrt(shares.sum(axis=1) + 1e-12)
        return (
            self._same_mix * np.logaddexp(0, SAME_MIX - MIX_COST * hellinger)
            - ENTROPY_COST * entropy
            + self._single * (np.count_nonzero(counts, axis=1) == 1)
            + self._unknown * (counts[:, -1] > 0)
        )

    def _deviance(self, members: NDArray, counts: NDArray) -> NDArray:
        """Return -2 log likelihood for one dimension, at the likeliest ρ.

        Each label's mean t is a weighted sum of the centres, and `members` holds the weights. With
        s for the source's means, all that is needed follows from the products t·t, t·s and s·s.
        """
        tt, ts = self.centres @ self.centres.T, self.centres @ self.means.T
        ss, present = self.means @ self.means.T, counts > 0
        n_labels, known = present.sum(axis=1), present[:, :-1].astype(float)
        n_known = known.sum(axis=1)
        by_label = members.reshape(-1, len(tt))
        squares = row_products(by_label @ tt, by_label).reshape(counts.shape)

        # The noise. A split gains nothing by explaining scatter that the source's classes have too.
        freedom, expected = len(tt) - n_labels, self._expected_noise
        within = self._weights @ tt.diagonal() - row_products(squares, counts)
        within = np.maximum(within + freedom * self._noise, 1.25 * freedom * expected)
        of_noise, noise = _fit_variance(within, freedom, expected, 10)

        # The shift is the step between the means t̄ and s̄ of the known labels.
        divisor, powers = np.maximum(n_known, 1), np.hstack([SCALES**0, -2 * SCALES, SCALES**2])
        t = np.einsum("lck->lk", members[:, :-1]) / divisor[:, None]
        s = known / divisor[:, None]
        shift = powers @ [row_products(t @ tt, t), row_products(t @ ts, s), row_products(s @ ss, s)]
        paired = np.einsum("lck,kc->l", members[:, :-1], ts)
        total = powers @ [row_products(squares[:, :-1], known), paired, known @ ss.diagonal()]
        error = noise * np.sum(present / np.maximum(counts, 1e-12), axis=1) / n_labels
        between = total - n_known * shift
        of_deviations, deviation = _fit_variance(between, divisor - 1, DEVIATION + error, 10)
        of_shift = _fit_variance(shift, n_known > 0, self._shift + deviation / divisor, 5)[0]

        apart = (members[:, -1] - t) * present[:, -1:]
        distance, room = row_products(apart @ tt, apart), self._shift * SCALES**2 + deviation
        of_unknown = _fit_variance(distance, present[:, -1], room, 5)[0]
        of_scale = 2 * SCALE_COST * np.log(SCALES) ** 2
        return of_noise + np.min(of_deviations + of_shift + of_unknown + of_scale, axis=0)


def _fit_variance(
    squares: NDArray, count: NDArray, expected: NDArray | float, freedom: float
) -> tuple[NDArray, NDArray]:
    """Return the deviance of `count` values with this sum of `squares`, and their variance.

    Its prior has the `expected` value and these degrees of `freedom`.
    """
    variance = (freedom * expected + np.maximum(squares, 0)) / (freedom + count)
    return (freedom + count) * np.log(variance) - freedom * np.log(expected) + count, variance
