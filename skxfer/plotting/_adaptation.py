"""Plots of a fitted classifier and of a search."""

from dataclasses import dataclass
from itertools import cycle
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.decomposition import PCA
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

from skxfer._utils.validation import check_labels
from skxfer.adaptation import MKJDAClassifier
from skxfer.domains import label_vector, target_mask
from skxfer.plotting._base import COLOURS, Display, plain


@dataclass(eq=False)
class AdaptationDisplay(Display):
    """Source and target rows before and after adaptation, on two principal components each.

    Parameters
    ----------
    before, after : ndarray of shape (n_samples, 2)
        The rows.
    labels : ndarray of shape (n_samples,)
        The class that colours each row. On target rows it is the true class if `is_wrong` is
        given, and else the predicted one.
    is_target : ndarray of shape (n_samples,)
        True on target rows.
    is_wrong : ndarray of shape (n_samples,), default=None
        True on the target rows whose prediction is wrong. None if the truth is not known.
    """

    before: NDArray
    after: NDArray
    labels: NDArray
    is_target: NDArray
    is_wrong: NDArray | None = None
    _n_panels = 2

    @classmethod
    def from_estimator(
        cls,
        estimator: MKJDAClassifier | Pipeline,
        X: ArrayLike,
        y: ArrayLike,
        *,
        y_target: ArrayLike | None = None,
        ax: Any = None,
    ) -> Self:
        """Plot a fitted classifier, or a Pipeline that ends in one, on two axes.

        Parameters
        ----------
        estimator : MKJDAClassifier or Pipeline
            Fitted.
        X, y : array-like
            Source and target together, as they were given to ``fit``.
        y_target : array-like of shape (n_target,), default=None
            The true labels of the target rows, in their order. Without them the target is coloured
            by its predictions, and a fit that aligned the wrong classes looks as good as any.
        ax : sequence of two Axes, default=None
            None makes a new figure.

        Returns
        -------
        AdaptationDisplay
            The drawn plot.
        """
        model = _classifier(estimator)
        if isinstance(estimator, Pipeline) and len(estimator) > 1:
            X = estimator[:-1].transform(X)
        y = label_vector(y)
        is_target, is_wrong = target_mask(y, None, model.unlabeled), None
        labels = predicted = model.predict(X).astype(object)
        if y_target is not None:
            _, truth = check_labels(y=y[~is_target], y_target=y_target)
            if len(truth) != is_target.sum():
                raise ValueError(
                    f"y_target must hold one label for each of the {is_target.sum()} rows that y "
                    f"marks as the target's; got {len(truth)}."
                )
            labels = predicted.copy()
            labels[is_target] = truth
            is_wrong = labels != predicted
        labels[~is_target] = y[~is_target]
        labels = np.array(labels.tolist())
        return cls(_plane(X), _plane(model.transform(X)), labels, is_target, is_wrong).plot(ax)

    def _draw(self, *axes: Any) -> None:
        for ax, points, when in (axes[0], self.before, "Before"), (axes[1], self.after, "After"):
            for label, colour in zip(np.unique(self.labels), cycle(COLOURS)):
                is_own = self.labels == label
                source, target = (points[is_own & (self.is_target == side)] for side in (0, 1))
                ax.scatter(*source.T, s=110, edgecolor=colour, facecolor="none", label=plain(label))
                ax.scatter(*target.T, s=22, color=colour, marker="x", linewidth=1, zorder=3)
            ax.set(title=f"{when} adaptation", xlabel="Component 1", ylabel="Component 2")
            ax.set(xticks=[], yticks=[])
        axes[1].scatter([], [], s=110, edgecolor="0.3", facecolor="none", label="source")
        colouring = "as predicted" if self.is_wrong is None else "by true class"
        axes[1].scatter([], [], s=22, color="0.3", marker="x", label=f"target, {colouring}")
        if self.is_wrong is not None:
            right = 1 - self.is_wrong[self.is_target].mean()
            axes[1].set_title(f"After adaptation: {right:.0%} right")
        axes[1].legend(loc="center left", bbox_to_anchor=(1, 0.5), frameon=False)


@dataclass(eq=False)
class ConvergenceDisplay(Display):
    """Each pass's share of changed labels, balance μ and remaining MMD.

    Parameters
    ----------
    history : dict
        A classifier's ``history_``.
    """

    history: dict[str, NDArray]

    @classmethod
    def from_estimator(cls, estimator: MKJDAClassifier | Pipeline, *, ax: Any = None) -> Self:
        """Plot a fitted classifier, or a Pipeline that ends in one."""
        return cls(_classifier(estimator).history_).plot(ax)

    def _draw(self, ax: Any) -> None:
        passes = np.arange(len(self.history["mmd"])) + 1
        names = {"changed": "share of labels changed", "balance": "balance μ", "mmd": "MMD left"}
        for (key, name), colour, marker in zip(names.items(), COLOURS, "os^", strict=False):
            ax.plot(passes, self.history[key], marker=marker, color=colour, label=name)
        ax.set(xlabel="Pass", xticks=passes[:: 1 + len(passes) // 20], title="Convergence")
        ax.legend(frameon=False)


@dataclass(eq=False)
class SearchDisplay(Display):
    """A search's score against each of its parameters, such as λ, k and the bandwidth.

    Parameters
    ----------
    values : dict of list
        Each candidate's value of each parameter.
    scores : ndarray of shape (n_candidates,)
        Their mean test scores.
    """

    values: dict[str, list]
    scores: NDArray

    @classmethod
    def from_search(cls, search: Any, *, ax: Any = None) -> Self:
        """Plot a fitted GridSearchCV or RandomizedSearchCV, on one axis for each parameter.

        With several scorers, it shows the one that ``refit`` names.
        """
        check_is_fitted(search, "cv_results_")
        results = search.cv_results_
        key = f"mean_test_{search.refit if search.multimetric_ else 'score'}"
        if key not in results:
            raise ValueError("The search has several scorers. Name the one to plot in refit.")
        names = dict.fromkeys(name for candidate in results["params"] for name in candidate)
        values = {name: [candidate.get(name) for candidate in results["params"]] for name in names}
        return cls(values, results[key]).plot(ax)

    @property
    def _n_panels(self) -> int:  # type: ignore[override]
        return len(self.values)

    def _draw(self, *axes: Any) -> None:
        for ax, (name, values) in zip(axes, self.values.items(), strict=True):
            numeric = all(isinstance(value, int | float | np.number) for value in values)
            places = np.array(values if numeric else [plain(value) for value in values])
            steps = np.unique(places)
            best = [np.fmax.reduce(self.scores[places == step]) for step in steps]
            ax.plot(steps, best, "o-", color=COLOURS[0], label="best at each value", zorder=3)
            ax.scatter(places, self.scores, s=14, color="0.65", label="candidates")
            if numeric and steps[0] > 0 and steps[-1] > 10 * steps[0]:
                ax.set_xscale("log")
            if numeric and len(steps) <= 8:
                ax.set_xticks(steps, [f"{step:.3g}" for step in steps])
                ax.minorticks_off()
            ax.set_xlabel(name.split("__")[-1])
        axes[0].set_ylabel("Score (higher is better)")
        axes[0].legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=2, frameon=False)


def _classifier(estimator: MKJDAClassifier | Pipeline) -> MKJDAClassifier:
    model = estimator[-1] if isinstance(estimator, Pipeline) else estimator
    if not isinstance(model, MKJDAClassifier):
        raise ValueError(f"Expected an MKJDAClassifier, or a Pipeline that ends in one: {model!r}.")
    check_is_fitted(model)
    return model


def _plane(X: ArrayLike) -> NDArray:
    padded = np.pad(np.asarray(X, float), ((0, 0), (0, 1)))  # so that one column is enough
    return np.asarray(PCA(2, random_state=0).fit_transform(padded))
