"""All domains of a fit: the sources weighted and pooled, and each target matched to them."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import expit, softmax

from skxfer._utils.arrays import group_means, group_sums, row_products, shrunk_whitening
from skxfer._utils.kernels import squared_distances
from skxfer._utils.sampling import balanced_head
from skxfer.adaptation._hypotheses import TREE_SIZE, Clusters, Model, Priors, Space
from skxfer.adaptation._reduction import Reduction, Views, blocks_of
from skxfer.adaptation._rows import Rows

SOURCE_ODDS = 5  # in variances of the noise, by which a row must lie nearer to a source
LATER_SHARE = 1e-3  # of a class that the target lacks, as later rows may be of that class
DIMENSIONS = 16  # independent ones that a source's misfit is taken to have
REACH = 4.0  # standard deviations past the usual squared distance at which a row leaves its cluster
GAP_SHARE = 0.3  # of the squared gap between neighbouring classes; a nearer row always stays

# Takes rows, their reduced coordinates and their nearest clusters, and gives a result for each.
Job = Callable[[NDArray, NDArray, NDArray], NDArray]


class Source:
    """A sample of reduced `rows`, their class `codes`, and each class's share of all rows."""

    def __init__(self, rows: NDArray, codes: NDArray, counts: NDArray) -> None:
        self.rows, self.codes, self.shares = rows, codes, counts / counts.sum()
        self.means = group_means(rows, codes)
        residuals = rows - self.means[codes]
        self.covariance = residuals.T @ residuals / len(rows)
        self.whitening = shrunk_whitening(self.covariance)


class Mixture:
    """One target as a Gaussian mixture, matched to a `source`.

    `labels`, `posterior` and `single` are as in :class:`Match`. The components have reduced
    `centres`. Those with rows are followed by the expected places of the classes that the target
    lacks. Each of the shuffled `rows` has one of the `components`.

    `codes` holds the class of each anchor, and -1 for the other rows. The rows of one of the
    `groups` count as one, their mean.
    """

    def __init__(
        self, source: Source, rows: NDArray, codes: NDArray, groups: NDArray | None, priors: Priors
    ) -> None:
        n_classes, places = len(source.means), np.arange(len(rows)) if groups is None else groups
        points = rows if groups is None else group_means(rows, places)
        clusters = Clusters(points, source.whitening, 2 * n_classes + 8)
        anchors = np.zeros((len(clusters.centres), n_classes))
        np.add.at(anchors, (clusters.labels[places][codes >= 0], codes[codes >= 0]), 1)
        self.space = Space(source.means, source.covariance, clusters.covariance)
        model = Model(self.space, clusters, len(rows) / len(points), anchors, source.shares, priors)
        match = model.match()

        self.components, self.variance = match.components[clusters.labels][places], model.variance
        centres, classes = group_means(rows, self.components), np.eye(n_classes + 1)
        shift = mean_shift(centres, match.posterior[:, :-1], source.means)
        absent = np.flatnonzero(match.posterior[:, :-1].sum(axis=0) < 0.5)
        self.centres = np.r_[centres, source.means[absent] + shift]
        self.labels, self.single = np.r_[match.labels, absent], match.single
        self.posterior = np.r_[match.posterior, classes[absent]]
        self.shares = np.r_[match.shares, np.full(len(absent), LATER_SHARE)]

    def responsibilities(self, rows: NDArray) -> NDArray:
        """Return each reduced row's probability of each component."""
        squares = squared_distances(self.space(rows), self.space(self.centres))
        return softmax(np.log(self.shares) - squares / (2 * self.variance), axis=1)


class Sample:
    """A sample of the labelled rows and all of the targets' rows, in a `reduction` fitted to them.

    `source` holds the coordinates of the `chosen` row numbers. Each is in one of the `sets`, which
    are the classes of each source, and have `domains` and `classes`. `target` holds those of
    ``rows.target``, from which unlabelled gross outliers are left out.
    """

    def __init__(self, X: NDArray, rows: Rows, views: Views, size: int | None) -> None:
        n_classes = len(rows.classes)
        # Anchors that stand in for a class count as a source of their own.
        domains, places = np.unique(rows.domains[rows.source].clip(-1), return_inverse=True)
        keys, sets = np.unique(places * n_classes + rows.codes[rows.source], return_inverse=True)
        self.domains, self.classes = domains[keys // n_classes], keys % n_classes
        head = balanced_head(sets, size and max(size, 32 * len(keys)))
        self.chosen, self.sets = rows.source[head], sets[head]
        targets = np.unique(rows.domains[rows.target], return_inverse=True)[1]
        head = balanced_head(targets, size)
        both = np.r_[self.chosen, rows.target[head]], np.r_[self.sets, len(keys) + targets[head]]
        # Single precision is twice as fast, and far finer than the error of taking a sample.
        dtype = np.float32 if len(both[0]) < len(rows.source) + len(rows.target) else np.float64
        self.reduction = Reduction(X[both[0]], both[1], views, dtype)
        self.source = self.reduction.reduce(X, self.chosen)[0].astype(float)
        target, is_far = self.reduction.reduce(X, rows.target)
        kept = ~is_far | (rows.codes[rows.target] >= 0)
        self.target, self.rows = target[kept], replace(rows, target=rows.target[kept])

    def mixtures(self, source: Source, codes: NDArray, priors: Priors) -> dict[float, Mixture]:
        """Match each target to a `source`, among whose classes the fit's rows have `codes`."""
        found, rows = {}, self.rows
        for domain in np.unique(rows.domains[rows.target]):
            members = rows.target[inside := rows.domains[rows.target] == domain]
            groups = rows.groups_of(members)
            found[domain] = Mixture(source, self.target[inside], codes[members], groups, priors)
        return found


class Matching:
    """The clusters of all domains in one table. Each class of each source is one, and comes first.

    Each cluster has one of the `domains`; its `posterior` probability of each class, and last of an
    unknown condition; its `means` in the centred columns of X; and, for a source, the `shifts` that
    pool the sources, which are their `steps` in the columns of X. `labels` holds the cluster of
    each target row of the fit, and -1 for the others. Each target has one of the `mixtures`.
    """

    def __init__(
        self, X: NDArray, sample: Sample, steps: dict[float, NDArray], priors: Priors
    ) -> None:
        self.reduction, rows = sample.reduction, sample.rows
        means, zero = group_means(sample.source, sample.sets), np.zeros(X.shape[1])
        shifts = [steps.get(domain, zero) for domain in sample.domains] @ self.reduction.axes
        pooled, counts = sample.source - shifts[sample.sets], np.bincount(rows.codes[rows.source])
        self.source = Source(pooled, rows.codes[sample.chosen], counts)

        self.mixtures = sample.mixtures(self.source, rows.codes, priors)
        self.labels = np.full(len(X), -1)
        lines = [(means, np.eye(len(counts) + 1)[sample.classes], sample.domains.clip(0))]
        for domain, mixture in self.mixtures.items():
            members = rows.target[rows.domains[rows.target] == domain]
            self.labels[members] = sum(len(line[0]) for line in lines) + mixture.components
            lines.append((mixture.centres, mixture.posterior, np.full(len(mixture.labels), domain)))
        self._centres, self.posterior, self.domains = map(np.concatenate, zip(*lines, strict=True))
        self.shifts = np.r_[shifts, np.zeros_like(self._centres[len(means) :])]
        self._describe(X, sample)

    def by_blocks(self, X: NDArray, sample_domain: ArrayLike | None, job: Job) -> NDArray:
        """Do a `job` on the rows, in blocks that bound the working memory."""
        results, domains = [], None if sample_domain is None else np.reshape(sample_domain, (-1, 1))
        for block in blocks_of(X, len(X)):
            reduced = self.reduction(X[block])
            clusters = self._locate(reduced, None if domains is None else domains[block])
            results.append(job(X[block], reduced, clusters))
        return np.concatenate(results)

    def _locate(self, reduced: NDArray, domains: NDArray | None) -> NDArray[np.intp]:
        """Return the nearest cluster of each row, among those of its domain if the fit had that.

        A row of no stated domain is taken to be of a target, unless it is clearly of a source.
        """
        whitening, is_source = self.source.whitening, self.domains >= 0
        centres = self._centres @ whitening
        # A row's own squared length is the same for every cluster, and is left out.
        products = reduced @ (whitening @ centres.T).astype(reduced.dtype)
        distances = row_products(centres, centres) - 2 * products
        distances += (SOURCE_ODDS * self.source.covariance.diagonal().mean() + 1e-9) * is_source
        if domains is not None:
            misses = 2 * ((domains < 0) == is_source) + (domains != self.domains)
            distances[misses > misses.min(axis=1, keepdims=True)] = np.inf
        return distances.argmin(axis=1)

    def proba(self, reduced: NDArray, clusters: NDArray) -> NDArray:
        """Return each row's probability of each class, and last that of an unknown condition."""
        proba = self.posterior[clusters]
        for domain, mixture in self.mixtures.items():
            if (inside := self.domains[clusters] == domain).any():
                proba[inside] = mixture.responsibilities(reduced[inside]) @ mixture.posterior
        return proba

    def reach(self, X: NDArray) -> NDArray:
        """Return a score that falls from 1 to 0, and is one half at the nearest cluster's edge.

        It is measured on all columns, as a new condition may lie outside the reduction's axes.
        """
        scales = self.reduction.scales
        distances = squared_distances(scales * self.reduction.centred(X)[0], scales * self.means)
        return expit(2 * REACH * (1 - np.min((distances - self._radii) / self._margins, axis=1)))

    def _describe(self, X: NDArray, sample: Sample) -> None:
        """Find the mean and the reach of each cluster in the columns of X, from a few rows."""
        size, target = max(TREE_SIZE, 8 * len(self.domains)), sample.rows.target
        head = balanced_head(sample.sets, size)
        target = target[balanced_head(self.labels[target], size)]
        rows = self.reduction.centred(X[np.r_[sample.chosen[head], target]])[0]
        clusters = np.r_[sample.sets[head], self.labels[target]]
        sizes = np.bincount(clusters, minlength=len(self.domains))
        self.means = group_sums(rows, clusters, len(sizes)) / sizes.clip(1)[:, None]
        self.class_means = group_means(self.means[self.domains >= 0], sample.classes)
        for domain in self.mixtures:
            seen, absent = ((self.domains == domain) & (sizes.clip(0, 1) == n) for n in (1, 0))
            shift = mean_shift(self.means[seen], self.posterior[seen, :-1], self.class_means)
            self.means[absent] = self.posterior[absent, :-1] @ self.class_means + shift

        steps = (rows - self.means[clusters]) * self.reduction.scales
        # A new row also carries the error of the centre, which the rows that made it do not.
        squares = row_products(steps, steps) * ((sizes + 1) / np.maximum(sizes - 1, 1))[clusters]
        squares, clusters = squares[sizes[clusters] > 1], clusters[sizes[clusters] > 1]
        totals = np.bincount(clusters, squares, len(sizes)) + squares.sum() / max(1, len(squares))
        self._radii = totals / np.where(sizes > 1, sizes + 1, 1)
        spread = np.std(squares / (self._radii[clusters] + 1e-12)) if len(squares) else 0
        means = self.class_means * self.reduction.scales
        gap = np.median(np.sort(squared_distances(means, means))[:, 1])
        self._margins = np.maximum(REACH * spread * self._radii, GAP_SHARE * gap) + 1e-4


class Matched(NamedTuple):
    """A `matching`, the `sample` that it was fitted to, and the weights behind that."""

    matching: Matching
    sample: Sample
    source_weights: NDArray
    view_weights: NDArray


def match_domains(
    X: NDArray, rows: Rows, views: Views, priors: Priors, size: int | None
) -> Matched:
    """Match the targets. Several sources or views are first tried, and weighted by the result."""
    sources, sample = np.unique(rows.domains[rows.domains >= 0]), Sample(X, rows, views, size)
    of_sources, steps = softmax(np.zeros(max(1, len(sources)))), {}
    if len(rows.target) and len(sources) > 1:
        of_sources = softmax([-DIMENSIONS / 2 * _misfit(source, sample) for source in sources])
        steps = _steps_from(sources[of_sources.argmax()], X, sample)
        # A source with under half of the best weight keeps only the classes that no better one has.
        domains, codes = rows.domains[rows.source], rows.codes[rows.source]
        of_rows = np.where(domains < 0, 1, of_sources[np.searchsorted(sources, domains)]) + 1e-300
        best = np.zeros(len(rows.classes))
        np.maximum.at(best, codes, of_rows)
        rows = replace(rows, source=rows.source[of_rows > best[codes] / 2])
        sample = Sample(X, rows, views, size)
    matching = Matching(X, sample, steps, priors)
    if len(rows.target) and np.count_nonzero(views.weights) > 1:
        views = _reweighted(views, matching)
        sample = Sample(X, rows, views, size)
        matching = Matching(X, sample, steps, priors)
    return Matched(matching, sample, of_sources, views.weights)


def mean_shift(rows: NDArray, proba: NDArray, means: NDArray) -> NDArray:
    """Return the mean step to `rows` from the `means` of the classes that `proba` gives them."""
    return (proba.sum(axis=1) @ rows - proba.sum(axis=0) @ means) / (proba.sum() + 1e-9)


def _steps_from(best: float, X: NDArray, sample: Sample) -> dict[float, NDArray]:
    """Return each source's mean step from the `best` one, over the classes that both have."""
    means = group_means(sample.reduction.centred(X[sample.chosen])[0], sample.sets)
    in_best = sample.domains == best
    shared = 1.0 * (sample.classes[:, None] == sample.classes[in_best])
    return {
        domain: mean_shift(means, shared * (sample.domains[:, None] == domain), means[in_best])
        for domain in set(sample.domains[sample.domains >= 0])
    }


def _misfit(domain: float, sample: Sample) -> float:
    """Match the targets to one source, and return the log of what a shift and a scale leave.

    The shift itself counts too, and is all that is left if a target has one class. A single class
    and an unknown condition are all but ruled out, as either suits any source alike.
    """
    if not (inside := sample.domains[sample.sets] == domain).any():
        return np.inf
    given = sample.rows.codes
    classes, codes = np.unique(given[sample.chosen[inside]], return_inverse=True)
    source, total = Source(sample.source[inside], codes, np.bincount(codes)), 0.0
    anchors = np.where(np.isin(given, classes), np.searchsorted(classes, given), -1)
    for mixture in sample.mixtures(source, anchors, Priors(single=1e-9, unknown=0)).values():
        shares, partners = mixture.shares, source.means[mixture.posterior[:, :-1].argmax(axis=1)]
        shift = shares @ (mixture.centres - partners)
        seen, steps = mixture.centres - shares @ mixture.centres, partners - shares @ partners
        scale = shares @ row_products(seen, steps) / (shares @ row_products(steps, steps) + 1e-12)
        left = shares @ np.sum((seen - max(scale, 0) * steps) ** 2, axis=1) + 0.02
        total += len(mixture.components) * np.log(left * (left + shift @ shift))
    return total / len(sample.target)


def _reweighted(views: Views, matching: Matching) -> Views:
    """Raise the weights of the `views` in which clusters lie close to their classes."""
    seen, means = np.unique(matching.labels[matching.labels >= 0]), matching.class_means
    centres, proba = matching.means[seen], matching.posterior[seen, :-1]
    shares = proba.sum(axis=1) + 1e-9
    squares = shares @ (centres - means[proba.argmax(axis=1)]) ** 2 / shares.sum()
    # A view may not part the classes at all.
    variances = means.var(axis=0) + 0.1 * np.r_[means, centres].var(axis=0)
    misfits = np.array(
        [squares[view].sum() / (variances[view].sum() or 1) for view in views.columns]
    )
    weights = views.weights / (misfits + 0.5)  # so that no view takes all the weight
    return Views(views.columns, weights / weights.sum())
