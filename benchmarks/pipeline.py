"""The classifier on bare windows and on tables: what each part adds, and how the peers do.

Figures are percentages of the target's rows, averaged over tasks. Suites marked * were held out
when the classifier's priors were fitted.
"""

import argparse
from collections.abc import Callable
from dataclasses import replace
from functools import cache
from itertools import permutations
from typing import NamedTuple

import numpy as np
import sklearn
from rigs import BEARING, ROTOR, between_sensors, domains, tasks_by_rig, window_features
from scipy.io import loadmat
from scipy.ndimage import rotate
from sklearn.datasets import load_breast_cancer, load_digits, load_wine
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import normalize, scale
from sklearn.svm import SVC
from tasks import RIGS, Task, data_folder, real_tasks

from skxfer import (
    ConditionMatcher,
    MKJDAClassifier,
    SpectrumTransformer,
    StatisticalFilter,
    cross_domain_validate,
)
from skxfer.signal import make_windows

NEAREST = KNeighborsClassifier(1)


class Problem(NamedTuple):
    X: np.ndarray
    y: np.ndarray
    in_target: np.ndarray

    @classmethod
    def of(cls, source: tuple, target: tuple) -> "Problem":
        X, y = (np.concatenate(pair) for pair in zip(source, target, strict=True))
        return cls(X, np.unique(y, return_inverse=True)[1], np.arange(len(y)) >= len(source[1]))

    def where(self, kept: np.ndarray) -> "Problem":
        return Problem(*(values[kept] for values in self))

    def with_classes(self, first: int, count: int) -> "Problem":
        present = np.roll(np.unique(self.y[self.in_target]), -first)[:count]
        return self.where(~self.in_target | np.isin(self.y, present))

    def study(self, model, **options) -> dict:
        result = cross_domain_validate(model, *self[:2], self.in_target, pairs=[(0, 1)], **options)
        return {name: values[0] for name, values in result.items()}

    def score(self, model, name: str = "test_score") -> float:
        return 100 * self.study(model)[name]


def on_windows(tasks: list[Task]) -> dict[str, list[Problem]]:
    rng, found = np.random.default_rng(0), {}
    for task in tasks:
        features, y, in_target = window_features(task, rng)
        for name, X in features.items():
            found.setdefault(name, []).append(Problem(np.asarray(X), y, in_target))
    return found


def published_tables() -> dict[str, list[Problem]]:
    files = [loadmat(path) for path in sorted((data_folder() / "jda").glob("*_SURF_L10.mat"))]
    office = [(scale(normalize(f["fts"].astype(float), "l1")), f["labels"].ravel()) for f in files]
    arrays = np.load(data_folder() / "tables" / "digits.npz")
    names = [key.removesuffix("_X") for key in arrays if key.endswith("_X")]
    digits = [(normalize(arrays[f"{n}_X"].astype(float)), arrays[f"{n}_y"]) for n in names]
    sides = {"Office-Caltech": office, "USPS and MNIST": digits}
    return {name: [Problem.of(*two) for two in permutations(own, 2)] for name, own in sides.items()}


def small_tables() -> dict[str, list[Problem]]:
    """Turn scikit-learn's digits by 15 degrees, and move and stretch the columns of two tables."""
    rng, turned, moved = np.random.default_rng(0), [], []
    for angle in (-15, 15):
        X, y = load_digits(return_X_y=True)
        a, b = np.array_split(rng.permutation(len(y)), 2)
        images = rotate(X[b].reshape(-1, 8, 8), angle, (1, 2), reshape=False, order=1)
        turned.append(Problem.of((X[a], y[a]), (images.reshape(-1, 64), y[b])))
    for load in 3 * (load_wine, load_breast_cancer):
        X, y = load(return_X_y=True)
        X, (a, b) = scale(X), np.array_split(rng.permutation(len(y)), 2)
        gain, offset = rng.lognormal(0, 0.3, X.shape[1]), rng.normal(size=X.shape[1])
        moved.append(Problem.of((X[a], y[a]), (gain * X[b] + offset, y[b])))
    return {"turned digits*": turned, "moved tables*": moved}


@cache
def suites() -> dict[str, list[Problem]]:
    real, rigs = real_tasks(), tasks_by_rig()
    within = [name for rig, names in RIGS.items() if rig != "across rigs" for name in names]
    tasks = [task for name in within for task in real[name]]
    rotor = domains("adi", ROTOR)
    others = [task for rig in ("gearbox", "Paderborn", "fan") for task in rigs[rig]]
    others += [*between_sensors("adi", BEARING)[::3], *zip(rotor[::2], rotor[1::2], strict=True)]
    found = on_windows(tasks[::2])
    found["log spectra*"] = found.pop("log spectra")
    found |= {f"other rigs, {name}*": own for name, own in on_windows(others).items()}
    return found | published_tables() | small_tables()


def table(methods: dict[str, Callable[[Problem], float]], rows: dict[str, list[Problem]]) -> None:
    print("", "Tasks", *methods, sep=" | ")
    for name, found in rows.items():
        cells = (np.mean([method(p) for p in found]) for method in methods.values())
        print(name, len(found), *(f"{cell:.1f}" for cell in cells), sep=" | ", flush=True)


STAGES = {
    "1-NN": lambda p: p.score(NEAREST),
    "No adaptation": lambda p: p.score(MKJDAClassifier(), "unadapted_score"),
    "First labels": lambda p: p.score(ConditionMatcher()),
    "One pass": lambda p: p.score(MKJDAClassifier(max_iter=1)),
    "All passes": lambda p: p.score(MKJDAClassifier()),
}


def stages() -> None:
    table(STAGES, suites())


def estimators() -> None:
    inside = NEAREST, SVC(), LogisticRegression()
    table({str(e): lambda p, e=e: p.score(MKJDAClassifier(e)) for e in inside}, suites())


def mixes() -> None:
    """Leave one class in the target, or half of the classes."""
    rows = {}
    for mark in ("", "*"):
        names = [name for name in suites() if name.endswith("*") == bool(mark)]
        every = list(enumerate(p for name in names for p in suites()[name]))
        rows[f"one class{mark}"] = [p.with_classes(i, 1) for i, p in every]
        rows[f"half of the classes{mark}"] = [
            p.with_classes(i, (p.y.max() + 1) // 2) for i, p in every if p.y.max() > 2
        ]
    table({name: STAGES[name] for name in ("1-NN", "No adaptation", "All passes")}, rows)


def novelty() -> None:
    """Hide one class from the source."""
    print("", "Unseen rows flagged", "Known rows flagged", "Area under the curve", sep=" | ")
    for name in ("spectra", "log spectra*", "other rigs, spectra*"):
        figures = []
        for i, p in enumerate(p for p in suites()[name] if p.y.max() > 1):
            hidden = p.y == i % (p.y.max() + 1)
            study = p.where(p.in_target | ~hidden).study(MKJDAClassifier(), return_estimator=True)
            scores, new = study["estimator"].score_samples(p.X[p.in_target]), hidden[p.in_target]
            flagged = scores < study["estimator"].novelty_threshold
            figures.append([flagged[new].mean(), flagged[~new].mean(), roc_auc_score(~new, scores)])
        print(name, *(f"{100 * value:.1f}" for value in np.mean(figures, axis=0)), sep=" | ")


def peers() -> None:
    with sklearn.config_context():  # importing skada turns metadata routing on
        import skada

    def peer(adapter, p: Problem) -> float:
        y, domain = np.where(p.in_target, -1, p.y), np.where(p.in_target, -2, 1)
        return p._replace(X=adapter.fit_transform(p.X, y, sample_domain=domain)).score(NEAREST)

    adapters = {
        "Subspace alignment": skada.SubspaceAlignmentAdapter(n_components=10, random_state=0),
        "CORAL": skada.CORALAdapter(reg=0.1),
        "Optimal transport": skada.OTMappingAdapter(),
    }
    methods = {name: lambda p, a=adapter: peer(a, p) for name, adapter in adapters.items()}
    rows = {name: suites()[name] for name in ("spectra", "other rigs, spectra*")}
    rows |= {f"{n} (one class)": [p.with_classes(0, 1) for p in own] for n, own in rows.items()}
    table(methods | {"skxfer": STAGES["All passes"]}, rows)


def interference() -> None:
    """Add a drive's wandering tone, 10 or 30 times the RMS, to both domains."""
    rng, real = np.random.default_rng(0), real_tasks()

    def hummed(recording, level: float):
        time = np.arange(len(recording.signal)) / recording.sampling_rate
        phase = 2 * np.pi * 2170 * time + 40 * np.sin(2 * np.pi * (time + rng.random()))
        tone = level * recording.signal.std() * np.sqrt(2) * np.sin(phase)
        return replace(recording, signal=recording.signal + tone)

    def problem(source, target, level: float) -> Problem:
        windows = make_windows([hummed(r, level) for r in (*source, *target)], 1024)
        return Problem(windows.X, windows.labels, windows.recording >= len(source))

    methods = {}
    for kind in ("combined", "amplitude"):
        steps = StatisticalFilter(), SpectrumTransformer(kind), MKJDAClassifier()
        methods[kind] = lambda p, steps=steps: p.score(make_pipeline(*steps[1:]))
        methods[f"{kind}, filtered"] = lambda p, steps=steps: p.score(make_pipeline(*steps))
    tasks = real["sensor"] + real["speed"]
    table(methods, {f"{n} × RMS": [problem(*task, n) for task in tasks] for n in (0, 10, 30)})


def main() -> None:
    jobs = {job.__name__: job for job in (stages, estimators, mixes, novelty, peers, interference)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jobs", nargs="*", help=f"any of {', '.join(jobs)}; default all")
    for name in parser.parse_args().jobs or jobs:
        jobs[name]()


if __name__ == "__main__":
    main()
