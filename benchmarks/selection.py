"""What a search without target labels gains, and how accuracy varies with λ, k and bandwidth.

A figure is the mean recall of the target's classes. Target labels are read only to grade.
"""

import argparse
from collections.abc import Iterator
from itertools import cycle

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from paper import MKJDA
from rigs import tasks_by_rig
from sklearn.base import clone
from sklearn.metrics import recall_score
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler, scale

from skxfer import CSMScorer, HTMScorer, MKJDAClassifier, SpectrumTransformer, stack_domains
from skxfer.model_selection import TransductiveSplit
from skxfer.signal import StatisticsTransformer, add_noise, make_windows

METHODS = {"default": MKJDAClassifier(), "published": MKJDA}
FEATURES = [
    *(SpectrumTransformer(kind) for kind in ("combined", "log", "amplitude", "lines")),
    StatisticsTransformer(),
    make_pipeline(StatisticsTransformer(), StandardScaler()),
]
SETTINGS = [{}, {"regularization": [0.001, 10], "n_components": [3, 50], "bandwidth": [0.05, 5]}]
SWEEPS = {
    "λ": ("regularization", [0.001, 0.01, 0.1, 1, 10]),
    "k": ("n_components", [2, 5, 15, 50, 210]),
    "Bandwidth": ("bandwidth", [0.01, 0.1, 0.3, 1, 10]),
}
BETWEEN = "across rigs"


def problems(every: int) -> Iterator[tuple]:
    """Yield tasks as: the rig, windows, features of one of three kinds, classes, and domains."""
    rng, kinds = np.random.default_rng(0), cycle(["spectra", "at -4 dB", "statistics"])
    for rig, tasks in tasks_by_rig().items():
        for source, target in tasks[::every]:
            windows = make_windows([*source, *target], 1024)
            count = min(40, 240 // max(len(source), len(target)))
            order = pd.Series(windows.recording).sample(frac=1, random_state=rng)
            rows = order.groupby(order).head(count).index.to_numpy()
            X, y = windows.X[rows], np.unique(windows.labels[rows], return_inverse=True)[1]
            if (kind := next(kinds)) == "statistics":
                table = scale(StatisticsTransformer().fit_transform(X).astype(float))
            else:
                noisy = X if kind == "spectra" else add_noise(X, -4, random_state=0)
                table = SpectrumTransformer().fit_transform(noisy)
            yield rig, X, table, y, windows.recording[rows] >= len(source)


def recall(truth: np.ndarray, predicted: np.ndarray) -> float:
    return 100 * recall_score(truth, predicted, labels=np.unique(truth), average="macro")


def search(model, grid, X, y, is_target, hidden: int | None = None) -> dict[str, float]:
    """Grade each way of choosing. The default comes first in `grid`; the source lacks `hidden`."""
    source, target = ~is_target & (y != hidden), X[is_target]

    def grade(candidate, *_) -> float:
        predicted = candidate.predict(target)
        if hidden is not None:
            predicted[candidate.predict_novelty(target)] = hidden
        return recall(y[is_target], predicted)

    scoring = {"CSMScorer": CSMScorer(), "HTMScorer": HTMScorer(), "recall": grade}
    tuned = GridSearchCV(model, grid, scoring=scoring, cv=TransductiveSplit(), refit=False)
    results = tuned.fit(*stack_domains(X[source], y[source], target)).cv_results_
    recalls = results["mean_test_recall"]
    chosen = {name: recalls[results[f"mean_test_{name}"].argmax()] for name in list(scoring)[:2]}
    return {"random": recalls.mean(), "default": recalls[0], **chosen, "best": recalls.max()}


def searches() -> None:
    pipeline = Pipeline([("features", FEATURES[0]), ("classifier", MKJDAClassifier())])
    rows = []
    for rig, windows, table, y, is_target in problems(every=2):
        found = {"features": search(pipeline, {"features": FEATURES}, windows, y, is_target)}
        for name, model in METHODS.items():
            found[f"settings, {name}"] = search(model, SETTINGS, table, y, is_target)
        if len(set(y[~is_target])) > 2:
            grid = {"novelty_threshold": [0.5, 0, 0.01, 0.99, 1]}
            hidden = y[is_target].min()
            found["novelty"] = search(MKJDAClassifier(), grid, table, y, is_target, hidden)
        rows += [{"between rigs": rig == BETWEEN, "grid": name} | found[name] for name in found]
    groups = pd.DataFrame(rows).groupby(["between rigs", "grid"])
    print(groups.mean().round(1).assign(tasks=groups.size()).to_string())


def sweep(picture: str) -> None:
    """Plot each method's recall within a rig, with one setting changed at a time."""
    tasks = [
        (stack_domains(X[~is_target], y[~is_target], X[is_target]), X[is_target], y[is_target])
        for rig, _, X, y, is_target in problems(every=3)
        if rig != BETWEEN
    ]
    figure, axes = plt.subplots(1, 3, figsize=(8, 2.6), sharey=True, layout="constrained")
    for ax, (label, (setting, values)) in zip(axes, SWEEPS.items(), strict=True):
        for (name, method), style in zip(METHODS.items(), ("o-", "s--"), strict=True):
            models = (clone(method).set_params(**{setting: value}) for value in values)
            recalls = [
                np.mean([recall(y, model.fit(*both).predict(X)) for both, X, y in tasks])
                for model in models
            ]
            print(name, setting, dict(zip(values, np.round(recalls, 1).tolist(), strict=True)))
            ax.semilogx(values, recalls, style, label=name)
        ax.set_xticks(values, map(str, values))
        ax.minorticks_off()
        ax.set_xlabel(label)
        ax.grid(axis="y", alpha=0.3)
    axes[0].set_ylabel(f"Mean recall of {len(tasks)} tasks, %")
    axes[1].legend(frameon=False, loc="lower right")
    figure.savefig(picture, dpi=90)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--picture", help="plot the sweep to this file instead")
    picture = parser.parse_args().picture
    sweep(picture) if picture else searches()
