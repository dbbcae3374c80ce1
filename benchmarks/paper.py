"""The MKJDA paper's comparison of methods, and its noise levels.

Tasks I to III are on CWRU, and the paper's second rig is the Paderborn excerpts in more_rigs/.
Every method has one setting for all tasks. Figures are the mean recall of the classes in percent.
"""

import argparse
import warnings
from functools import cache
from itertools import permutations

import numpy as np
from rigs import BEARING, domains
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import balanced_accuracy_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from tasks import Task, noisy, real_tasks

from skxfer import MKJDAClassifier, SpectrumTransformer, StatisticalFilter, stack_domains
from skxfer.signal import StatisticsTransformer, make_windows

TASKS = {"I": "sensor", "II": "severity", "III": "load"}
WINDOWS = 112  # from each recording, as in the paper
FILTER = StatisticalFilter(healthy_label="normal", remove="all")
MKJDA = MKJDAClassifier(
    KNeighborsClassifier(1), target_prior="source", n_components=50, regularization=0.1
)


def on_statistics(model) -> Pipeline:
    return make_pipeline(FILTER, StatisticsTransformer(), StandardScaler(), model)


BASELINES = {
    "SVM": on_statistics(SVC()),
    "neural network": on_statistics(MLPClassifier((32,), random_state=0)),
    "TCA": on_statistics(clone(MKJDA).set_params(kernel="linear", balance=0, max_iter=1)),
    "JDA": on_statistics(clone(MKJDA).set_params(kernel="linear", balance=0.5)),
}
PIPELINES = {
    "MKJDA as published": make_pipeline(
        FILTER, SpectrumTransformer("amplitude", segment_length=None), MKJDA
    ),
    "skxfer's default": make_pipeline(SpectrumTransformer(), MKJDAClassifier()),
}


@cache
def groups() -> dict[str, list[Task]]:
    suites = real_tasks()
    paderborn = list(permutations(domains("paderborn", BEARING), 2))
    return {name: suites[key] for name, key in TASKS.items()} | {"Paderborn": paderborn}


def recall(method: Pipeline, tasks: list[Task], length: int = 1024) -> float:
    scores = []
    for source, target in tasks:
        windows = make_windows([*source, *target], length)
        kept = windows.start * windows.sampling_rate < length * WINDOWS
        is_target = windows.recording >= len(source)
        X, y = windows.X[kept & ~is_target], windows.labels[kept & ~is_target]
        X_target, truth = windows.X[kept & is_target], windows.labels[kept & is_target]
        if isinstance(method[-1], MKJDAClassifier):
            X, y = stack_domains(X, y, X_target)
        scores.append(balanced_accuracy_score(truth, clone(method).fit(X, y).predict(X_target)))
    return 100 * np.mean(scores)


def row(name: str, scores) -> None:
    print(name, *(f"{score:.1f}" for score in scores), sep=" | ", flush=True)


def comparison() -> None:
    print("\nMethod", *groups(), sep=" | ")
    for name, method in (BASELINES | PIPELINES).items():
        row(name, [recall(method, tasks) for tasks in groups().values()])
    for name, method in PIPELINES.items():
        row(f"{name}, Paderborn at 4,096 samples", [recall(method, groups()["Paderborn"], 4096)])


def noise() -> None:
    levels = -10, -4, 0, 10
    cwru = [task for name in TASKS for task in groups()[name]]
    print("\nSignal-to-noise ratio, dB", *levels, sep=" | ")
    for rig, tasks in (("CWRU", cwru), ("Paderborn", groups()["Paderborn"])):
        for name, method in PIPELINES.items():
            row(f"{rig}: {name}", [recall(method, noisy(tasks, snr)) for snr in levels])


def main() -> None:
    jobs = {job.__name__: job for job in (comparison, noise)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jobs", nargs="*", help=f"any of {', '.join(jobs)}; default all")
    warnings.simplefilter("ignore", ConvergenceWarning)
    for name in parser.parse_args().jobs or jobs:
        jobs[name]()


if __name__ == "__main__":
    main()
