"""The MKJDA paper's comparison on its Tasks I to III, its sweeps, and an ablation.

Every method has one setting for all tasks. Target labels are read only to grade.
"""

import warnings
from collections.abc import Callable
from functools import partial

import numpy as np
import sklearn
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from tasks import Task, noisy, real_tasks

from skxfer import MKJDAClassifier, SpectrumTransformer, StatisticalFilter
from skxfer.diagnosis import default_pipeline
from skxfer.metrics import diagnosis_report
from skxfer.signal import StatisticsTransformer, WaveletDenoiser, make_windows

with sklearn.config_context():  # importing skada turns metadata routing on
    import skada

TASKS = {"I": "sensor", "II": "severity", "III": "load"}
SEGMENTS = 112  # of 1,024 samples, from each recording, as in the paper
NEAREST = KNeighborsClassifier(1)
PUBLISHED = MKJDAClassifier(NEAREST, n_components=50, regularization=0.1, target_prior="source")
JDA = clone(PUBLISHED).set_params(kernel="linear", balance=0.5)
FILTER = StatisticalFilter(healthy_label="normal")
AMPLITUDE = SpectrumTransformer("amplitude", segment_length=None)
STATISTICS = make_pipeline(FILTER, StatisticsTransformer(), StandardScaler())


def short_windows(task: Task, features) -> tuple:
    """Return the features of the paper's windows, their labels with the marker, and the truth."""
    windows = make_windows([*task[0], *task[1]], 1024)
    kept = windows.start * windows.sampling_rate < 1024 * SEGMENTS
    labels, in_target = windows.labels[kept], windows.recording[kept] >= len(task[0])
    y = np.where(in_target, "-1", labels)
    return clone(features).fit_transform(windows.X[kept], y), y, labels[in_target]


def source_only(features, model, task: Task) -> tuple:
    X, y, truth = short_windows(task, features)
    return truth, clone(model).fit(X[y != "-1"], y[y != "-1"]).predict(X[y == "-1"])


def adapted(features, model, task: Task) -> tuple:
    X, y, truth = short_windows(task, features)
    return truth, clone(model).fit(X, y).transduction_[y == "-1"]


def peer(adapter, task: Task) -> tuple:
    X, y, truth = short_windows(task, make_pipeline(FILTER, AMPLITUDE))
    domain = np.where(y == "-1", -2, 1)
    codes = np.unique(y, return_inverse=True)[1] - 1
    Z = clone(adapter).fit_transform(X, codes, sample_domain=domain)
    return truth, NEAREST.fit(Z[domain > 0], y[domain > 0]).predict(Z[domain < 0])


def default(task: Task, filtered: bool = False, **settings) -> tuple:
    windows = make_windows([*task[0], *task[1]])
    in_target = windows.recording >= len(task[0])
    X, y = windows.X, np.where(in_target, "-1", windows.labels)
    if filtered:
        padding = X[:, : windows.length] == 0
        X[:, : windows.length] = ~padding * clone(FILTER).fit_transform(X[:, : windows.length], y)
    pipeline = default_pipeline(windows)
    pipeline[-1].set_params(**settings)
    return windows.labels[in_target], pipeline.fit(X, y)[-1].transduction_[in_target]


def published(task: Task, first=FILTER, **settings) -> tuple:
    return adapted(make_pipeline(first, AMPLITUDE), clone(PUBLISHED).set_params(**settings), task)


METHODS = {
    "SVM": partial(source_only, STATISTICS, SVC()),
    "neural network": partial(source_only, STATISTICS, MLPClassifier((32,), random_state=0)),
    "TCA": partial(adapted, STATISTICS, clone(JDA).set_params(max_iter=1)),
    "JDA": partial(adapted, STATISTICS, JDA),
    "MKJDA with wavelets": partial(published, first=WaveletDenoiser()),
    "MKJDA as published": published,
    "skada CORAL": partial(peer, skada.CORALAdapter(reg=0.1)),
    "skada subspace alignment": partial(peer, skada.SubspaceAlignmentAdapter(n_components=50)),
    "skada optimal transport": partial(peer, skada.OTMappingAdapter()),
    "skxfer's default": default,
}
ABLATIONS = {
    "published": published,
    "  no filter": partial(published, first="passthrough"),
    "  one kernel": partial(published, kernel_weights=[1]),
    "  μ = 0.5": partial(published, balance=0.5),
    "default": default,
    "  with the filter": partial(default, filtered=True),
    "  one kernel ": partial(default, kernel_weights=[1]),
    "  μ = 0.5 ": partial(default, balance=0.5),
    "  published iteration": partial(default, target_prior="source"),
    **{
        f"  no {view}": partial(default, view_weights=[1, 3, 1, 1] * (np.arange(4) != index))
        for index, view in enumerate(("spectrum", "lines", "envelope", "evidence"))
    },
}


def grade(method: Callable, tasks: list[Task]) -> np.ndarray:
    """Return the mean specificity, precision, recall and F, in percent."""
    reports = [diagnosis_report(*method(task))["average"] for task in tasks]
    return 100 * np.mean([list(report.values()) for report in reports], axis=0)


def row(name: str, values, width: int = 8) -> None:
    cells = (
        f"{value:{width}.1f}" if isinstance(value, float) else f"{value:>{width}}"
        for value in values
    )
    print(f"{name:26}", *cells, flush=True)


def main() -> None:
    warnings.simplefilter("ignore", ConvergenceWarning)
    suites = real_tasks()
    groups = [suites[name] for name in TASKS.values()]
    every = [task for group in groups for task in group]
    print("Specificity, precision, recall and F on each of Tasks I, II and III")
    for name, method in METHODS.items():
        row(name, np.concatenate([grade(method, group) for group in groups]), 5)

    print("\nRecall over all three tasks")
    for key, values in (("regularization", (0.001, 0.1, 10)), ("n_components", (5, 15, 50, 210))):
        row(key, map(str, values))
        for method in (published, default):
            row(
                f"  {method.__name__}",
                [grade(partial(method, **{key: v}), every)[2] for v in values],
            )
    levels = {snr: noisy(every, snr) for snr in (-4, 0, 4, 10)}
    row("SNR, dB", levels)
    for name in ("JDA", "MKJDA as published", "skxfer's default"):
        row(f"  {name}", [grade(METHODS[name], tasks)[2] for tasks in levels.values()])

    row("\nAblation: recall", [*TASKS, "-4 dB", "rigs", "healthy"])
    columns = [*groups, levels[-4], suites["machine"] + suites["other-bearing"]]
    columns.append([(source, target[:1]) for source, target in every])
    for name, method in ABLATIONS.items():
        row(name, [grade(method, tasks)[2] for tasks in columns])


if __name__ == "__main__":
    main()
