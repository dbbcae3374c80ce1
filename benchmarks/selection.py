"""How much accuracy each label-free scorer loses against the best candidate of a search.

Every scorer chooses among the same twelve fitted classifiers, on each task with the whole target
and with half of its classes. Target labels are read only to grade the choices.
"""

import argparse
import timeit
import warnings
from collections.abc import Iterator
from functools import partial
from itertools import cycle, permutations
from time import process_time
from unittest.mock import patch

import numpy as np
import pandas as pd
import skada.metrics
from rigs import bearing_segments, tasks_by_rig, window_features
from sklearn.base import clone
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, ParameterGrid
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline, make_pipeline
from tasks import GRID, cwru

from skxfer import (
    CSMScorer,
    HTMScorer,
    MKJDAClassifier,
    SpectrumTransformer,
    StatisticalFilter,
    cross_domain_validate,
    stack_domains,
)
from skxfer.model_selection import TransductiveSplit
from skxfer.signal import FaultEvidenceTransformer, make_windows

CANDIDATES = {"regularization": [0.001, 10], "n_components": [3, 30], "bandwidth": [0.05, 1, 5]}
UNSEEN_CANDIDATES = {"novelty_threshold": [0, 0.01, 0.5, 0.99, 1], "n_components": [3, 30]}
# The share of the way that classes move. The scorers use 0.5.
VARIANTS = {f"CSMScorer({share})": share for share in (0.3, 0.5, 0.7, 0.9)}
BETWEEN_RIGS = ["across rigs", "across rigs, orders"]
PEERS = {
    "skada importance weighted": skada.metrics.ImportanceWeightedScorer(),
    "skada prediction entropy": skada.metrics.PredictionEntropyScorer(),
    "skada neighbourhood density": skada.metrics.SoftNeighborhoodDensity(),
    "skada deep embedded": skada.metrics.DeepEmbeddedValidation(random_state=0),
    "skada circular": skada.metrics.CircularValidation(),
    "skada MixVal": skada.metrics.MixValScorer(random_state=0),
    "skada MaNo": skada.metrics.MaNoScorer(),
}


class ForSkada(Pipeline):
    """Takes the keywords that skada's scorers pass to a pipeline."""

    def fit(self, X, y, sample_domain=None):
        self[-1].fit(X, y, sample_domain=sample_domain)
        return self

    def predict(self, X, **_):
        return self[-1].predict(X)

    def predict_proba(self, X, **_):
        return self[-1].predict_proba(X)

    def score(self, X, y, sample_weight=None, **_):
        return np.average(self.predict(X) == y, weights=sample_weight)


def problems(rng: np.random.Generator) -> Iterator[tuple]:
    """Yield each task's rig, its rows, their classes, and which rows are the target's."""
    kinds = cycle(["spectra", "at -4 dB", "statistics"])
    for rig, tasks in tasks_by_rig().items():
        for features, y, is_target in (window_features(task, rng) for task in tasks):
            yield rig, features[next(kinds)], y, is_target
    for problem in order_problems():
        yield "across rigs, orders", *problem


def order_problems() -> Iterator[tuple]:
    """Yield the same for each pair of rigs, on the evidence at their fault orders."""
    rigs = [
        (FaultEvidenceTransformer().fit_transform(segments), [s.label for s in segments])
        for segments in bearing_segments().values()
    ]
    for (S, y_source), (T, y_target) in permutations(rigs, 2):
        y, is_target = np.unique(y_source + y_target, return_inverse=True)[1], [False, True]
        yield np.r_[S, T], y, np.repeat(is_target, [len(S), len(T)])


def class_mixes(X, y, is_target, rng: np.random.Generator, unseen: bool) -> Iterator[tuple]:
    """Yield stacked rows, their marked labels, and the target's labels, with -1 for a new class."""
    present = rng.permutation(np.unique(y[is_target]))
    source = ~is_target & (y != present[0]) if unseen else ~is_target
    for kept in [present] if unseen else [present, present[: max(1, len(present) // 2)]]:
        target = is_target & np.isin(y, kept)
        if len(set(y[source])) > 1:
            truth = np.where(np.isin(y[target], y[source]), y[target], -1)
            yield *stack_domains(X[source], y[source], X[target]), truth


def losses(X, y, truth, classifier: MKJDAClassifier, peers: dict, unseen: bool) -> dict:
    """Return the points of accuracy that each way of choosing loses to the best candidate."""

    def accuracy(model: MKJDAClassifier) -> float:
        is_new = unseen and model.predict_novelty(X[y < 0])
        return 100 * np.mean(np.where(is_new, -1, model.predict(X[y < 0])) == truth)

    grid = ParameterGrid(UNSEEN_CANDIDATES if unseen else CANDIDATES)
    models = [clone(classifier).set_params(**settings).fit(X, y) for settings in grid]
    scores = {type(s).__name__: [s(m, X, y) for m in models] for s in (CSMScorer(), HTMScorer())}
    for name, share in VARIANTS.items():
        with patch("skxfer.model_selection._scorers.MOVED_SHARE", share):
            scores[name] = [CSMScorer()(model, X, y) for model in models]
    wrapped = [ForSkada([("mkjda", m.set_score_request(sample_weight=True))]) for m in models]
    for name, scorer in peers.items():
        with warnings.catch_warnings(action="ignore"):
            scores[name] = [scorer(m, X, y, sample_domain=np.where(y < 0, -2, 1)) for m in wrapped]

    right = np.array([accuracy(model) for model in models])
    found = {"random choice": right.mean(), "defaults": accuracy(clone(classifier).fit(X, y))}
    for name, values in scores.items():
        ranked = np.nan_to_num(values, nan=-np.inf, neginf=-np.inf)
        found[name] = right[ranked == ranked.max()].mean()  # a tie is a random choice
    return {name: right.max() - value for name, value in found.items()}


def print_table(table: pd.DataFrame) -> None:
    """Print mean losses, with the scorer's constant also chosen without each rig in turn."""
    for rig in table.rig.unique():
        best = table[~table.rig.isin([rig, *BETWEEN_RIGS])][list(VARIANTS)].mean().idxmin()
        table.loc[table.rig == rig, "CSMScorer, each rig left out"] = table[best]
        print(f"without {rig}: {best}")
    groups = {"all": table, "within a rig": table[~table.rig.isin(BETWEEN_RIGS)]}
    groups |= {"whole target": table[table.whole], "half of its classes": table[~table.whole]}
    groups |= dict(list(table.groupby("rig")))
    means = {
        name: {"searches": len(rows), **rows.drop(columns=["rig", "whole"]).mean()}
        for name, rows in groups.items()
    }
    print("Points of target accuracy lost against the best candidate (lower is better)")
    print(pd.DataFrame(means).round(1).to_string())


def between_rigs() -> None:
    """Print how the score ranks unlike classifiers, as settings hardly matter on order features."""
    rows, rng = [], np.random.default_rng(0)
    adapters = [MKJDAClassifier(target_prior=prior) for prior in ("estimate", "source")]
    plain = [KNeighborsClassifier(1), LogisticRegression(), GaussianNB(), DummyClassifier()]
    for problem in order_problems():
        for X, y, truth in class_mixes(*problem, rng, unseen=False):
            models = [clone(model).fit(X, y) for model in adapters]
            models += [clone(model).fit(X[y >= 0], y[y >= 0]) for model in plain]
            right = pd.Series([100 * model.score(X[y < 0], truth) for model in models])
            scores = pd.Series(
                [CSMScorer(representation="features")(model, X, y) for model in models]
            )
            lost, rank = right.max() - right, scores.corr(right, "spearman")
            rows.append([lost.mean(), lost[0], lost[scores.idxmax()], rank, rank < 0])
    names = ["random choice", "defaults", "CSMScorer", "rank correlation", "share backwards"]
    print(f"{len(rows)} searches", pd.DataFrame(rows, columns=names).mean().round(2), sep="\n")


def cost() -> None:
    """Print the time of a search over the three-step Pipeline, in fits of that Pipeline."""
    pipeline = make_pipeline(StatisticalFilter(), SpectrumTransformer(), MKJDAClassifier())
    grid = {f"mkjdaclassifier__{name}": values for name, values in GRID.items()}
    sides = [make_windows(cwru(load=load, by_size=True), 1024, overlap=0.7) for load in (0, 3)]
    for size in (200, 500, 1000, 3000):
        a, b = (np.random.default_rng(0).permutation(len(side.X))[:size] for side in sides)
        X, y = stack_domains(sides[0].X[a], sides[0].labels[a], sides[1].X[b])
        searches = [
            GridSearchCV(pipeline, grid, scoring=scorer, cv=TransductiveSplit())
            for scorer in (HTMScorer(), lambda *_: 0)
        ]
        one, ours, floor = (
            np.median(timeit.repeat(partial(job.fit, X, y), timer=process_time, number=1, repeat=n))
            for job, n in zip([pipeline, *searches], (9, 3, 3), strict=True)
        )
        print(f"{len(X)} rows: {ours / one:.0f} fits; {floor / one:.0f} with a scorer that is free")


def study_cost() -> None:
    """Print the time of a study over that of the same calls in a plain loop."""
    sides = [make_windows(cwru(load=load), 1024) for load in (0, 2, 3)]
    X = SpectrumTransformer().fit_transform(np.concatenate([side.X for side in sides]))
    y = np.concatenate([side.labels for side in sides])
    domains = np.repeat(range(3), [len(side.X) for side in sides])

    def by_hand() -> None:
        for source, target in permutations([domains == number for number in range(3)], 2):
            for fit in stack_domains(X[source], y[source], X[target]), (X[source], y[source]):
                MKJDAClassifier().fit(*fit).score(X[target], y[target])

    ours, bare = (
        np.median(timeit.repeat(job, timer=process_time, number=1, repeat=5))
        for job in (partial(cross_domain_validate, MKJDAClassifier(), X, y, domains), by_hand)
    )
    print(f"cross_domain_validate, {len(X)} rows: {ours / bare:.2f} times a plain loop")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--published", action="store_true", help="tune the published iteration")
    parser.add_argument("--peers", action="store_true", help="try skada's scorers too")
    parser.add_argument("--unseen", action="store_true", help="hide a class from the source")
    parser.add_argument("--every", type=int, default=1, help="take only one task in this many")
    parser.add_argument("--cost", action="store_true", help="time a search and a study instead")
    parser.add_argument("--orders", action="store_true", help="rank classifiers between rigs")
    options, rng = parser.parse_args(), np.random.default_rng(0)
    if options.orders:
        between_rigs()
        return
    if options.cost:
        cost()
        study_cost()
        return
    classifier = MKJDAClassifier(target_prior="source" if options.published else "estimate")
    rows = [
        {"rig": rig, "whole": place == 0}
        | losses(*mix, classifier, PEERS if options.peers else {}, options.unseen)
        for rig, *problem in list(problems(rng))[:: options.every]
        for place, mix in enumerate(class_mixes(*problem, rng, options.unseen))
    ]
    print_table(pd.DataFrame(rows))


if __name__ == "__main__":
    main()
