"""The loop of MKJDA: solve the eigenproblem, train the classifier, label the target, and repeat."""

from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from threading import current_thread, main_thread
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax
from sklearn.base import clone
from threadpoolctl import threadpool_limits

from skxfer._utils.arrays import group_means, group_sums, unit_rows
from skxfer._utils.sampling import balanced_head
from skxfer.adaptation._eigen import leading_directions
from skxfer.adaptation._kernel import Kernel, principal_axes

SETTLED = 0.002  # the share of labels that may still change
WIDENING = 2  # of the default's kernels, as its few landmarks must each reach further


class Start(NamedTuple):
    """The rows that the loop runs on: the `source`'s with their `codes`, and the `target`'s.

    A code is a class's place among the classes. The target's rows have first `labels`, which are
    -1 if there are none. `anchors` holds the code of each row whose class is known, and else -1.
    The rows of one of the `groups` get one label.
    """

    source: NDArray
    codes: NDArray
    target: NDArray
    labels: NDArray
    anchors: NDArray
    groups: NDArray | None


@dataclass(frozen=True, eq=False)
class Answer:
    """Where the loop ends: an embedding, the `estimator` trained in it, and each pass's figures."""

    kernel: Kernel
    projection: NDArray
    estimator: Any
    history: dict[str, NDArray]

    def embed(self, rows: NDArray) -> NDArray:
        """Return ``Z = AᵀK`` for some rows, at unit length."""
        return unit_rows(self.kernel(rows) @ self.projection.astype(rows.dtype, copy=False))

    def proba(self, rows: NDArray) -> NDArray:
        """Return the probability of each class for some rows."""
        return class_proba(self.estimator, self.embed(rows))


@dataclass(frozen=True, eq=False)
class Loop:
    """The checked parameters of a classifier. Without `n_landmarks` the kernel is exact.

    `as_published`, every row counts the same, and otherwise every class does. The target's labels
    steer the embedding alone: an estimator that was taught them could simply recall them.
    """

    estimator: Any
    classes: NDArray
    n_components: int
    regularization: float
    bandwidth: float
    kernel_weights: NDArray | None
    balance: float | None
    as_published: bool
    n_landmarks: int | None
    max_iter: int
    verbose: bool

    def run(self, start: Start) -> Answer:
        """Make passes until the target's labels settle."""
        codes, labels, history = start.codes, start.labels, []
        kernel, variances, axes, coordinates = self._decompose(start)
        given = np.r_[codes, start.anchors]
        is_given = given >= 0
        for n_passes in range(1, self.max_iter + 1):
            gaps, norm, balance = self._mmd(coordinates, codes, labels)
            A = leading_directions(variances, gaps / norm, self.regularization, self.n_components)
            Z = unit_rows(coordinates @ A)
            estimator = train(self.estimator, Z[is_given], self.classes, given[is_given])
            before = labels
            if np.any(start.anchors < 0):
                proba = class_proba(estimator, Z[len(codes) :])
                labels = shared_labels(proba, start.anchors, start.groups)

            changed = np.count_nonzero(labels != before) / max(1, len(labels))
            spread = np.sqrt(len(self.classes) * variances @ np.sum(A**2, axis=1) / len(Z))
            history.append((balance, np.linalg.norm(A.T @ gaps) / spread, changed))
            if self.verbose:
                print(f"[MKJDA] pass {n_passes}, {changed:.1%} of labels changed", flush=True)
            if changed <= (0 if self.as_published else SETTLED):
                break
        figures = zip(("balance", "mmd", "changed"), np.transpose(history), strict=True)
        return Answer(kernel, axes @ A, estimator, dict(figures))

    def _decompose(self, start: Start) -> tuple[Kernel, NDArray, NDArray, NDArray]:
        """Return the kernel and its `principal_axes`, which no pass changes."""
        landmarks = rows = np.r_[start.source, start.target]
        # A set is one class of one domain. Rows without a label are dealt out to the classes.
        dealt = np.where(start.labels < 0, np.arange(len(start.labels)), start.labels)
        sets = np.r_[start.codes, len(self.classes) + dealt % len(self.classes)]
        sets, sizes = np.unique(sets, return_inverse=True, return_counts=True)[1:]
        if self.n_landmarks:
            # The means are landmarks too: under strong noise, single rows point elsewhere.
            means = group_means(rows, sets)
            landmarks = np.r_[means, rows[balanced_head(sets, self.n_landmarks)]]
        mean_distance = 2 * rows.var(axis=0).sum() or 1
        width = self.bandwidth * mean_distance * (1 if self.as_published else WIDENING)
        kernel = Kernel(landmarks, width, self.kernel_weights)
        weights = np.ones(len(rows)) if self.as_published else sizes.mean() / sizes[sets]
        return kernel, *principal_axes(kernel, rows, weights, as_published=self.as_published)

    def _mmd(self, rows: NDArray, codes: NDArray, labels: NDArray) -> tuple[NDArray, float, float]:
        """Return ``K V`` for ``V Vᵀ = M = (1 - μ) C M₀ + μ Σ M_c`` (Eq. 4), the norm of V, and μ.

        A column of V is constant within a class of a domain, and takes the gap between two means.
        """
        if not len(labels):
            return np.zeros((rows.shape[1], 1)), 1.0, self.balance or 0.0
        n_classes = len(self.classes)
        sets = np.r_[codes, n_classes + labels.clip(0)]
        counts = np.bincount(sets, minlength=2 * n_classes)
        in_source, in_target = np.split(counts, 2)
        sums, shares = group_sums(rows, sets, len(counts)).T, in_target / len(labels)
        by_class = np.r_[np.diag(1 / in_source.clip(1)), -np.diag(1 / in_target.clip(1))]
        if self.as_published:
            marginal = np.repeat([1 / len(codes), -1 / len(labels)], n_classes)
            conditional = by_class * (in_target > 0)
        else:
            # The source's classes are weighted to the target's shares, so a mix is no shift.
            by_class *= in_source > 0
            marginal, conditional = by_class @ shares, by_class * np.sqrt(n_classes * shares)
        marginal *= np.sqrt(n_classes)
        if (balance := self.balance if labels.min() >= 0 else 0.0) is None:
            lengths = np.linalg.norm(sums @ marginal), np.linalg.norm(sums @ conditional)
            balance = float(lengths[1] / (sum(lengths) or 1))
        V = np.c_[np.sqrt(1 - balance) * marginal, np.sqrt(balance) * conditional]
        return sums @ V, np.sqrt(np.linalg.norm(V.T @ (counts[:, None] * V))) or 1.0, balance


def one_blas_thread() -> AbstractContextManager:
    """Keep NumPy's idle threads from fighting an estimator's own, which slows a fit up to sixfold.

    The limit is the whole process's. Only the main thread sets it, so that it is restored rightly.
    """
    return threadpool_limits(1, "blas") if current_thread() is main_thread() else nullcontext()


def train(classifier: Any, X: Any, classes: NDArray, codes: NDArray) -> Any:
    """Fit a clone on the user's labels, which its `class_weight` may name, or else on the codes."""
    try:
        return clone(classifier).fit(X, classes[codes])
    except ValueError:  # some classifiers, such as XGBoost's, take only the labels 0, 1, ...
        return clone(classifier).fit(X, codes)


def class_proba(classifier: Any, X: Any) -> NDArray:
    """Return a classifier's probability of each of its classes, or its vote if it has none."""
    if hasattr(classifier, "predict_proba"):
        return classifier.predict_proba(X)
    votes = 1.0 * (np.asarray(classifier.predict(X))[:, None] == classifier.classes_)
    if not hasattr(classifier, "decision_function"):
        return votes
    # A trace of its scores breaks ties among votes, and keeps the rows' ranks.
    scores = classifier.decision_function(X)
    scores = np.c_[-scores, scores] if scores.ndim == 1 else scores
    return 0.999 * votes + 0.001 * softmax(scores, axis=1) if scores.shape == votes.shape else votes


def shared_labels(proba: NDArray, anchors: NDArray, groups: NDArray | None) -> NDArray[np.intp]:
    """Return each row's likeliest class. An anchor keeps its own, and a group's rows get one."""
    if groups is not None:
        given = anchors[:, None] == np.arange(proba.shape[1])
        proba = group_means(proba + len(proba) * given, groups)[groups]
    return np.where(anchors >= 0, anchors, proba.argmax(axis=1))
