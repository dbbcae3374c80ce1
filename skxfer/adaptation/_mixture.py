"""Gaussian mixtures, and the probabilities that they give to rows."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from skxfer._utils.arrays import CACHE_SIZED, row_blocks
from skxfer.adaptation._source import Space

EMPTY = 1e-6  # a component of less weight holds no row, and can gain none


def responsibilities(space: Space, means: NDArray, weights: NDArray, rows: NDArray) -> NDArray:
    """Return each row's probability of each component of each mixture, as the E step of EM does.

    The axes of the result run over mixtures, components and rows.
    """
    flat = means.reshape(-1, rows.shape[1])
    scores = (flat @ rows.T - np.sum(flat**2, axis=1)[:, None] / 2).reshape(*weights.shape, -1)
    scores *= space.precision
    scores += np.where(weights > EMPTY, np.log(weights + 1e-30), -np.inf)[:, :, None]
    # The floor keeps later products clear of subnormal numbers, which are slow.
    odds = np.exp(np.maximum(scores - scores.max(axis=1, keepdims=True), -60))
    return odds / odds.sum(axis=1, keepdims=True)


@dataclass(frozen=True, eq=False)
class Mixture:
    """The likely accounts of one domain, best first, with their posterior `chances`.

    Each has components with `means` in the `space`, with `weights`, and with `labels`.
    """

    space: Space
    chances: NDArray
    means: NDArray
    weights: NDArray
    labels: NDArray

    def best(self) -> "Mixture":
        """Return the likeliest account alone."""
        return Mixture(self.space, np.ones(1), self.means[:1], self.weights[:1], self.labels[:1])

    def tempered(self) -> "Mixture":
        """Divide the accounts' log odds, and the rows' log likelihoods, by a temperature.

        The model is only roughly true, which makes it too sure. It is most so if the target shows
        few classes, as their match then rests on the priors and not on a pattern.
        """
        temperature = 1 + np.sum(self.class_shares() ** 2)
        chances = self.chances ** (1 / temperature)
        space = replace(self.space, precision=self.space.precision / temperature)
        return replace(self, space=space, chances=chances / chances.sum())

    def class_shares(self) -> NDArray:
        """Return the share of each class among the known rows, in the likeliest account."""
        totals = np.bincount(self.labels[0], self.weights[0], len(self.space.means) + 1)[:-1]
        return (totals + 1e-12) / (totals + 1e-12).sum()

    def proba(self, reduced: NDArray) -> NDArray:
        """Return each row's probability of each class, and last that of an unknown condition."""
        classes = self.labels[:, :, None] == np.arange(len(self.space.means) + 1)
        classes = (self.chances[:, None, None] * classes).reshape(self.labels.size, -1)
        proba = np.empty((len(reduced), classes.shape[1]))
        for block in row_blocks(len(reduced), len(classes), CACHE_SIZED):
            rows = self.space(reduced[block])
            members = responsibilities(self.space, self.means, self.weights, rows)
            proba[block] = members.reshape(len(classes), -1).T @ classes
        return proba
