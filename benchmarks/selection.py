"""How much accuracy each label-free scorer loses against the best candidate of a search.

Every scorer chooses among the same 36 fitted pipelines, on each real task with a balanced target
and with a target of two classes. Target labels are read only to grade the choices.
"""

import argparse
import warnings
from collections.abc import Callable, Iterator

import numpy as np
import skada.metrics
from sklearn.base import clone
from sklearn.model_selection import ParameterGrid
from sklearn.pipeline import Pipeline, make_pipeline
from tasks import GRID, RIGS, Task, real_tasks

from skxfer import CSMScorer, HTMScorer, MKJDAClassifier, SpectrumTransformer, stack_domains
from skxfer.datasets import simulate_domain
from skxfer.signal import make_windows

WINDOW = 1024
ROWS = 120  # in a balanced domain, or more if a class would have fewer than MIN_ROWS
MIN_ROWS = 16
OURS = {"CSMScorer": CSMScorer(), "HTMScorer": HTMScorer()}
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


def simulated_tasks() -> list[Task]:
    """Pairs of machines with other resonances, at the same speed or a lower one."""
    return [
        (simulate_domain(machine=20 + i), simulate_domain(machine=30 + i, rpm=rpm))
        for i, rpm in enumerate((1800, 1750, 1500) * 2)
    ]


def problems(task: Task, rng: np.random.Generator) -> Iterator[tuple]:
    """Yield the class mix, the stacked rows, their labels and the hidden target labels."""
    source, target = task
    windows = make_windows([*source, *target], WINDOW)
    classes, codes = np.unique(windows.labels, return_inverse=True)
    in_target = windows.recording >= len(source)
    size = max(MIN_ROWS, ROWS // len(classes))

    def draw(side, wanted):
        pools = [np.flatnonzero(side & (codes == code)) for code in wanted]
        return np.concatenate([rng.permutation(pool)[:size] for pool in pools])

    every = np.arange(len(classes))
    labelled = draw(~in_target, every)
    for mix, wanted in (("balanced", every), ("two-class", rng.permutation(every)[:2])):
        hidden = draw(in_target, wanted)
        X, y = stack_domains(windows.X[labelled], codes[labelled], windows.X[hidden])
        yield mix, X, y, codes[hidden]


def losses(X, y, truth, classifier: MKJDAClassifier, peers: dict[str, Callable]) -> dict:
    """Return the points of accuracy that each scorer's choice loses to the best candidate."""
    spectrum = SpectrumTransformer().fit(X)
    spectra, domain = spectrum.transform(X), np.where(y < 0, -2, 1)
    accuracy, scores = [], {name: [] for name in OURS | peers}
    for parameters in ParameterGrid(GRID):
        fitted = clone(classifier).set_params(**parameters).fit(spectra, y)
        accuracy.append(100 * np.mean(fitted.predict(spectra[y < 0]) == truth))
        for name, scorer in OURS.items():
            scores[name].append(scorer(make_pipeline(spectrum, fitted), X, y))
        # skada's scorers mix rows and estimate densities, which suits spectra, not raw windows.
        wrapped = ForSkada([("mkjda", fitted.set_score_request(sample_weight=True))])
        for name, scorer in peers.items():
            with warnings.catch_warnings(action="ignore"):
                scores[name].append(scorer(wrapped, spectra, y, sample_domain=domain))
    lost = np.max(accuracy) - np.array(accuracy)
    result = {"random choice": lost.mean()}
    for name, values in scores.items():
        ranked = np.nan_to_num(values, nan=-np.inf, neginf=-np.inf)
        result[name] = lost[ranked == ranked.max()].mean()  # a tie is a random choice
    return result


def print_table(results: list[tuple[str, str, dict]]) -> None:
    real = [row for row in results if row[0] != "simulated"]
    columns = {"all real": real}
    columns |= {mix: [row for row in real if row[1] == mix] for mix in ("balanced", "two-class")}
    columns |= {rig: [row for row in results if row[0] == rig] for rig in [*RIGS, "simulated"]}
    mean = {
        name: {title: np.mean([row[2][name] for row in rows]) for title, rows in columns.items()}
        for name in results[0][2]
    }
    print("Points of target accuracy lost against the best candidate (lower is better)")
    print(" " * 28, *(f"{title:>11}" for title in columns))
    print(f"{'searches':28}", *(f"{len(rows):11}" for rows in columns.values()))
    for name, row in mean.items():
        print(f"{name:28}", *(f"{value:11.1f}" for value in row.values()))
    overall = {name: row["all real"] for name, row in mean.items()}
    rivals = {"random choice": 0.25}
    if peers := [name for name in overall if name in PEERS]:
        rivals[min(peers, key=overall.__getitem__)] = 0.5
    for name in OURS:
        for rival, goal in rivals.items():
            share = overall[name] / overall[rival]
            verdict = "met" if share <= goal else "MISSED"
            print(f"{name} loses {share:.3f} of what {rival} loses; goal {goal}: {verdict}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--published", action="store_true", help="tune the published iteration")
    parser.add_argument("--no-peers", action="store_true", help="skip skada's scorers")
    parser.add_argument("--draws", type=int, default=5, help="of windows and pairs of classes")
    options = parser.parse_args()
    classifier = MKJDAClassifier(target_prior="source") if options.published else MKJDAClassifier()
    suites = real_tasks()
    by_rig = {rig: [task for name in names for task in suites[name]] for rig, names in RIGS.items()}
    print_table(
        [
            (rig, mix, losses(X, y, truth, classifier, {} if options.no_peers else PEERS))
            for rng in map(np.random.default_rng, range(options.draws))
            for rig, tasks in (by_rig | {"simulated": simulated_tasks()}).items()
            for task in tasks
            for mix, X, y, truth in problems(task, rng)
        ]
    )


if __name__ == "__main__":
    main()
