"""The vote among the loop's answers, and the probabilities that their agreement gives."""

from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import NDArray

from skxfer._utils.arrays import unit_sums
from skxfer.adaptation._domains import Matching, Sample
from skxfer.adaptation._loop import Answer, shared_labels
from skxfer.adaptation._reduction import blocks_of
from skxfer.adaptation._rows import Rows
from skxfer.adaptation._starts import Route


@dataclass(frozen=True, eq=False)
class Vote:
    """The `answers` of a fit, each with its route, the unadapted one last.

    `is_shifted` tells, for each cluster of the `matching`, whether its target has moved. Most
    methods take rows `X` with their `reduced` coordinates and nearest `clusters` in that matching.
    """

    answers: list[tuple[Answer, Route]]
    matching: Matching
    is_shifted: NDArray[np.bool_]

    def mean(
        self, X: NDArray, reduced: NDArray, clusters: NDArray, *, only_labels: bool = False
    ) -> NDArray:
        """Return the weighted mean of the answers' probabilities.

        For `only_labels`, a row is not asked further once the weight left cannot change its class.
        """
        total = np.zeros((len(X), self.matching.posterior.shape[1] - 1))
        left = np.sum([route.weights for _, route in self.answers], axis=0)
        for answer, route in self.answers:
            second, first = np.sort(total, axis=1).T[-2:]
            asked = (route.weights[clusters] > 0) & ~(
                only_labels & (first - second > left[clusters])
            )
            if asked.any():
                rows = slice(None) if asked.all() else asked
                proba = answer.proba(route(X[rows], reduced[rows], clusters[rows]))
                total[rows] += route.weights[clusters[rows], None] * proba
            left = left - route.weights
        return unit_sums(total)

    def labels(self, X: NDArray, reduced: NDArray, clusters: NDArray) -> NDArray[np.intp]:
        """Return the code of each row's likeliest class."""
        return self.mean(X, reduced, clusters, only_labels=True).argmax(axis=1)

    def proba(self, X: NDArray, reduced: NDArray, clusters: NDArray) -> NDArray:
        """Ask the matcher's posterior too, as a loop that aligns its own labels is too sure.

        Its dissent counts for more the fewer answers there are. It is spread over all classes, so
        it lowers a probability and changes no label.
        """
        proba = self.mean(X, reduced, clusters)
        assent = self.matching.proba(reduced, clusters)[np.arange(len(X)), proba.argmax(axis=1)]
        weights = self.is_shifted / np.maximum(sum(route.weights for _, route in self.answers), 1)
        doubt = (weights[clusters] * (1 - assent).clip(0, 0.99))[:, None]
        return (1 - doubt) * proba + doubt / proba.shape[1]

    def transduce(self, X: NDArray, sample: Sample) -> NDArray[np.intp]:
        """Return the code of each row of the fit: as given, or else by the vote of its group."""
        rows, clusters = sample.rows, self.matching.labels
        job = partial(self.mean, only_labels=rows.groups is None)
        proba = np.zeros((len(X), len(rows.classes)))
        for block in blocks_of(X, len(rows.target)):
            members = rows.target[block]
            proba[members] = job(X[members], sample.target[block], clusters[members])
        # The sample has not reduced the gross outliers and the rows without weight.
        if len(rest := np.flatnonzero((rows.domains < 0) & (clusters < 0))):
            proba[rest] = self.matching.by_blocks(X[rest], rows.domains[rest], job)
        codes, asked = rows.codes.copy(), np.flatnonzero(rows.domains < 0)
        codes[asked] = shared_labels(proba[asked], codes[asked], rows.groups_of(asked))
        return codes

    def most_agreeing(self, X: NDArray, rows: Rows) -> tuple[Answer, Route]:
        """Return the first answer that labels the most of some target rows as the vote does."""

        def agreements(*row: NDArray) -> NDArray:
            labels = [answer.proba(route(*row)).argmax(axis=1) for answer, route in self.answers]
            return np.transpose(labels == self.labels(*row))

        if len(self.answers) == 1:
            return self.answers[0]
        some = rows.target[:128]
        counts = self.matching.by_blocks(X[some], rows.domains[some], agreements).sum(axis=0)
        return self.answers[counts.argmax()]
