"""The classifier and the Pipeline beside plain methods, on every rig and table.

Figures are the balanced accuracy on the target in percent, averaged over tasks.
"""

import argparse
import warnings
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from itertools import permutations
from typing import NamedTuple

import numpy as np
import pandas as pd
import sklearn
from rigs import BEARING, domains, one_channel, tasks_by_rig
from scipy.io import loadmat
from sklearn.covariance import ledoit_wolf
from sklearn.metrics import roc_auc_score
from sklearn.preprocessing import normalize, scale
from tasks import Task, data_folder, real_tasks

from skxfer import MKJDAClassifier, Recording, SpectrumTransformer
from skxfer.datasets import simulate_domain
from skxfer.signal import StatisticsTransformer, add_noise, make_segments, make_windows

with sklearn.config_context():  # importing skada turns metadata routing on
    import skada

HEALTHY = 0
PAIRS_A_RIG, ROWS_A_CLASS = 6, 60
ADAPTERS = {
    "subspace alignment": skada.SubspaceAlignmentAdapter(n_components=10, random_state=0),
    "optimal transport": skada.OTMappingAdapter(),
}


class Problem(NamedTuple):
    """The rows of a source and a target, with every row's true class."""

    X: np.ndarray
    y: np.ndarray
    is_target: np.ndarray

    @classmethod
    def of(cls, X: np.ndarray, labels: np.ndarray, is_target: np.ndarray) -> "Problem":
        """Number the classes from the healthy one, or else the first, and keep the source's."""
        y = np.unique(np.where(labels == "normal", "", labels.astype(str)), return_inverse=True)[1]
        return cls(np.asarray(X), y, is_target).where(np.isin(y, y[~is_target]))

    @property
    def source(self) -> tuple[np.ndarray, np.ndarray]:
        return self.X[~self.is_target], self.y[~self.is_target]

    @property
    def target(self) -> np.ndarray:
        return self.X[self.is_target]

    @property
    def truth(self) -> np.ndarray:
        return self.y[self.is_target]

    @property
    def known(self) -> np.ndarray:
        return np.where(self.is_target, -1, self.y)

    def where(self, kept: np.ndarray) -> "Problem":
        return Problem(*(values[kept] for values in self))

    def ranks(self) -> np.ndarray:
        """Number the rows of each class of each domain, in a random order."""
        rows = pd.DataFrame({"y": self.y, "side": self.is_target}).sample(frac=1, random_state=0)
        return rows.groupby(["y", "side"]).cumcount().sort_index().to_numpy()

    def sampled(self) -> "Problem":
        return self.where(self.ranks() < ROWS_A_CLASS)

    def with_classes(self, first: int, count: int) -> "Problem":
        present = np.roll(np.unique(self.truth), -first)[:count]
        return self.where(~self.is_target | np.isin(self.y, present))

    def mostly_healthy(self) -> "Problem":
        """Keep one faulty row of the target for four healthy ones, but three of each fault."""
        quota = max(3, np.sum(self.truth == HEALTHY) / 4 / (len(set(self.truth)) - 1))
        return self.where(~self.is_target | (self.y == HEALTHY) | (self.ranks() < quota))

    def unshifted(self) -> "Problem":
        """Split the source at random, and take one half as the target."""
        return self._replace(is_target=self.ranks() % 2 == 1).where(~self.is_target)

    def grade(self, predicted: np.ndarray) -> float:
        return 100 * np.mean([np.mean(predicted[self.truth == c] == c) for c in {*self.truth}])


def spread(items: list, count: int = PAIRS_A_RIG) -> list:
    """Return up to `count` of the items, evenly spaced."""
    return [items[i] for i in np.unique(np.linspace(0, len(items) - 1, count).astype(int))]


def wide_tasks(rig: str) -> list[Task]:
    folder, found = data_folder() / "wide" / rig, defaultdict(list)
    for row in pd.read_csv(folder / "manifest.csv").itertuples():
        whole = Recording(np.load(folder / row.file), row.sample_rate, rpm=row.rpm, label=row.label)
        found[row.domain].append(one_channel(whole))
    return list(permutations(found.values(), 2))


def window_problems(tasks: list[Task]) -> Iterator[Problem]:
    """Describe each task's windows by their spectra, their spectra in noise, and statistics."""
    for seed, (source, target) in enumerate(spread(tasks)):
        cut = make_windows([*source, *target], 1024)
        raw = Problem.of(cut.X, cut.labels, cut.recording >= len(source)).sampled()
        for X in (raw.X, add_noise(raw.X, -4, random_state=seed)):
            yield raw._replace(X=SpectrumTransformer().fit_transform(X))
        yield raw._replace(X=scale(StatisticsTransformer().fit_transform(raw.X).astype(float)))


def table_problems() -> Iterator[Problem]:
    for path in sorted((data_folder() / "wide").glob("*.npz")):
        table = np.load(path)
        X, labels, domain = table["X"].astype(float), table["y"], table["domain"]
        X = scale(np.log(X + 1e-3 * X.mean()) if X.min() >= 0 else X)  # amplitudes, or signed
        for source, target in spread(list(permutations(np.unique(domain), 2))):
            rows = np.isin(domain, (source, target))
            yield Problem.of(X[rows], labels[rows], domain[rows] == target).sampled()


@cache
def problems() -> dict[str, list[Problem]]:
    """Return the problems by kind of target."""
    rigs = tasks_by_rig() | {rig: wide_tasks(rig) for rig in ("unimore", "xjtu")}
    across = rigs.pop("across rigs")
    whole = [p for tasks in rigs.values() for p in window_problems(tasks)] + [*table_problems()]
    even, odd = whole[::2], whole[1::2]
    return {
        "every class": whole,
        "half of the classes": [
            p.with_classes(i, (n + 1) // 2) for i, p in enumerate(odd) if (n := len({*p.truth})) > 2
        ],
        "one class": [p.with_classes(i, 1) for i, p in enumerate(even)],
        "mostly healthy": [p.mostly_healthy() for p in odd if HEALTHY in p.truth],
        "no shift": [p.unshifted() for p in even[::2]]
        + [p.unshifted().mostly_healthy() for p in even[1::2]],
        "another rig": [*window_problems(across[::2]), *window_problems(across[1::2])],
    }


def discriminant(p: Problem) -> float:
    """Grade a shrunk linear discriminant. scikit-learn's is too slow on wide spectra."""
    X, y = p.source
    classes, codes = np.unique(y, return_inverse=True)
    means = np.array([X[y == label].mean(axis=0) for label in classes])
    deviations = (X - means[codes]).std(axis=0) + 1e-12
    correlation = ledoit_wolf((X - means[codes]) / deviations, assume_centered=True)[0]
    weights = np.linalg.solve(correlation, (means / deviations).T).T / deviations
    scores = p.target @ weights.T - np.sum(means * weights, axis=1) / 2
    return p.grade(classes[scores.argmax(axis=1)])


def plain_scores(p: Problem) -> dict[str, float]:
    """Grade a linear discriminant after centring each domain, and after each of the `ADAPTERS`."""
    means = np.array([p.source[0].mean(axis=0), p.target.mean(axis=0)])
    moved = {"centring": p.X - means[p.is_target.astype(int)]}
    for name, adapter in ADAPTERS.items():
        with warnings.catch_warnings(action="ignore"):
            domain = np.where(p.is_target, -2, 1)
            moved[name] = adapter.fit_transform(p.X, p.known, sample_domain=domain)
    return {name: discriminant(p._replace(X=X)) for name, X in moved.items()}


def our_scores(p: Problem) -> dict[str, float]:
    model = MKJDAClassifier().fit(p.X, p.known)
    return {
        "unadapted": p.grade(MKJDAClassifier().fit(*p.source).predict(p.target)),
        "skxfer": p.grade(model.predict(p.target)),
        "confidence": model.predict_confidence(p.target).mean(),
    }


def show(title: str, table: pd.DataFrame | pd.Series) -> None:
    print(f"\n{title}\n{table.round(1).to_string()}", flush=True)


def targets() -> None:
    """Print accuracy and harm by kind of target, and accuracy by confidence."""
    kinds = [kind for kind, found in problems().items() for _ in found]
    every = [p for found in problems().values() for p in found]
    scores = pd.DataFrame([plain_scores(p) | our_scores(p) for p in every], kinds)
    bands = pd.cut(scores.pop("confidence"), [0, 0.6, 0.8, 0.9, np.inf], right=False)
    is_harmed = scores.drop(columns="unadapted").lt(scores.unadapted - 10, axis=0)
    for title, table in (("Accuracy", scores), ("Tasks that lose over 10 points", 100 * is_harmed)):
        by_kind = pd.concat([table, table.set_axis(len(table) * ["all"])]).groupby(
            level=0, sort=False
        )
        show(title, by_kind.mean().assign(tasks=by_kind.size()))
    by_band = scores.skxfer.groupby(bands, observed=False)
    trust = {
        "share of tasks": 100 * by_band.size() / len(scores),
        "accuracy": by_band.mean(),
        "under half right": by_band.agg(lambda accuracy: 100 * np.mean(accuracy < 50)),
    }
    show("By the fit's mean confidence", pd.DataFrame(trust))


def anchors() -> None:
    """Label five healthy rows of the target, and grade the others."""
    rows = []
    for p in (p for p in problems()["every class"][::2] if HEALTHY in p.truth):
        is_anchor = p.is_target & (p.y == HEALTHY) & (p.ranks() < 5)
        rest = p.where(~is_anchor)
        for name, given in (("without", np.zeros_like(is_anchor)), ("with", is_anchor)):
            model = MKJDAClassifier().fit(p.X, np.where(given, p.y, p.known), anchors=given)
            predicted, is_healthy = model.predict(rest.target), rest.truth == HEALTHY
            missed = 100 * np.mean(predicted[~is_healthy] == HEALTHY)
            invented = 100 * np.mean(predicted[is_healthy] != HEALTHY)
            rows.append((name, rest.grade(predicted), missed, invented))
    columns = ["anchors", "accuracy", "faulty called healthy", "healthy called faulty"]
    show(f"{len(rows) // 2} tasks", pd.DataFrame(rows, columns=columns).groupby("anchors").mean())


def novelty() -> None:
    """Hide one fault from the source."""
    rows = []
    for i, p in enumerate(problems()["every class"][::2]):
        if len(faults := np.setdiff1d(p.truth, HEALTHY)) > 1:
            hidden = faults[i % len(faults)]
            p = p.where(p.is_target | (p.y != hidden))
            model, is_new = MKJDAClassifier().fit(p.X, p.known), p.truth == hidden
            flagged = model.predict_novelty(p.target)
            area = roc_auc_score(~is_new, model.score_samples(p.target))
            rows.append((flagged[is_new].mean(), flagged[~is_new].mean(), area))
    columns = ["new rows flagged", "known rows flagged", "area under the ROC curve"]
    show(f"A hidden fault, {len(rows)} tasks", 100 * pd.DataFrame(rows, columns=columns).mean())


def images() -> None:
    """Print the plain accuracy on the images on which JDA was published, scaled as it was."""
    files = [loadmat(path) for path in sorted((data_folder() / "jda").glob("*_SURF_L10.mat"))]
    office = [(scale(normalize(f["fts"].astype(float), "l1")), f["labels"].ravel()) for f in files]
    arrays = np.load(data_folder() / "tables" / "digits.npz")
    names = [key.removesuffix("_X") for key in arrays if key.endswith("_X")]
    digits = [(normalize(arrays[f"{n}_X"].astype(float)), arrays[f"{n}_y"]) for n in names]
    rows = []
    for name, sides in (("Office-Caltech", office), ("USPS and MNIST", digits)):
        for source, target in permutations(sides, 2):
            X, y = (np.concatenate(pair) for pair in zip(source, target, strict=True))
            p = Problem.of(X, y, np.arange(len(y)) >= len(source[1]))
            models = MKJDAClassifier().fit(*p.source), MKJDAClassifier().fit(p.X, p.known)
            rows.append((name, *(100 * model.score(p.target, p.truth) for model in models)))
    table = pd.DataFrame(rows, columns=["images", "unadapted", "skxfer"])
    show("Accuracy", table.groupby("images").mean())


def tasks_with_speeds() -> dict[str, list[Task]]:
    real = real_tasks()
    rigs = ("adi", BEARING), ("gearbox", ("normal", "tooth")), ("paderborn", BEARING)
    adi, *steady = (list(permutations(domains(*rig), 2)) for rig in rigs)
    adi = [
        (source, target) for source, target in adi if abs(source[0].rpm / target[0].rpm - 1) > 0.1
    ]
    steady += [
        real["sensor"] + real["severity"] + real["load"],
        *map(wide_tasks, ("unimore", "xjtu")),
    ]
    simulated = [simulate_domain(rpm=rpm) for rpm in (900, 1200, 1800, 2400)]
    return {
        "simulator": list(permutations(simulated, 2)),
        "UESTC": real["speed"],
        "HIT": real["speed-7-class"],
        "ADI": spread(adi, 12),
        "five rigs at one speed": [task for tasks in steady for task in spread(tasks)],
    }


def speeds() -> None:
    """Run the Pipeline's two steps on segments of eight revolutions, with and without the speed."""
    rows = []
    for rig, tasks in tasks_with_speeds().items():
        for source, target in tasks:
            cut = make_segments([*source, *target], revolutions=8)
            raw = Problem.of(cut.X, cut.labels, cut.recording >= len(source)).sampled()
            for speed, X in (
                ("unstated", [replace(s, rpm=None) for s in raw.X]),
                ("stated", raw.X),
            ):
                p = raw._replace(X=SpectrumTransformer().fit_transform(X))
                rows.append({"rig": rig, "speed": speed} | plain_scores(p) | our_scores(p))
    by_rig = pd.DataFrame(rows).drop(columns="confidence").groupby(["rig", "speed"], sort=False)
    show("Accuracy", by_rig.mean().assign(tasks=by_rig.size()))


def main() -> None:
    jobs = {job.__name__: job for job in (targets, anchors, novelty, images, speeds)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jobs", nargs="*", help=f"any of {', '.join(jobs)}; default all")
    for name in parser.parse_args().jobs or jobs:
        jobs[name]()


if __name__ == "__main__":
    main()
