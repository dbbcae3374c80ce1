"""The MKJDA paper's comparison, noise levels and sweeps, an ablation and the solvers.

Tasks I to III are on CWRU, and the paper's second rig is the Paderborn excerpts in more_rigs/.
Every method has one setting for all tasks. Target labels are read only to grade.
"""

import argparse
import warnings
from functools import cache
from itertools import permutations

import numpy as np
from rigs import BEARING, domains
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from speed import spectra
from tasks import Task, noisy, real_tasks

from skxfer import MKJDAClassifier, SpectrumTransformer, StatisticalFilter, cross_domain_validate
from skxfer.metrics import diagnosis_report
from skxfer.signal import StatisticsTransformer, WaveletDenoiser, make_windows

TASKS = {"I": "sensor", "II": "severity", "III": "load"}
METRICS = ("specificity", "precision", "recall", "f")
SEGMENTS = 112  # of 1,024 samples, from each recording, as in the paper
NEAREST = KNeighborsClassifier(1)
MKJDA = MKJDAClassifier(NEAREST, n_components=50, regularization=0.1, target_prior="source")
JDA = clone(MKJDA).set_params(kernel="linear", balance=0.5)
FILTER = StatisticalFilter(healthy_label="normal", remove="all")


def steps(first, features, model) -> Pipeline:
    return Pipeline([("filter", first), ("features", features), ("model", model)])


def changed(method: Pipeline, **settings) -> Pipeline:
    return clone(method).set_params(**settings)


def on_statistics(model) -> Pipeline:
    scaled = Pipeline([("statistics", StatisticsTransformer()), ("scaler", StandardScaler())])
    return steps(FILTER, scaled, model)


PUBLISHED = steps(FILTER, SpectrumTransformer("amplitude", segment_length=None), MKJDA)
DEFAULT = steps(StatisticalFilter(), SpectrumTransformer(), MKJDAClassifier())
METHODS = {
    "SVM": on_statistics(SVC()),
    "neural network": on_statistics(MLPClassifier((32,), random_state=0)),
    "TCA": on_statistics(clone(JDA).set_params(max_iter=1)),
    "JDA": on_statistics(JDA),
    "MKJDA with wavelets": changed(PUBLISHED, filter=WaveletDenoiser()),
    "MKJDA as published": PUBLISHED,
    "skxfer's default": DEFAULT,
}


@cache
def groups() -> dict[str, list[Task]]:
    suites = real_tasks()
    paderborn = list(permutations(domains("paderborn", BEARING), 2))
    return {name: suites[key] for name, key in TASKS.items()} | {"Paderborn": paderborn}


def cwru_tasks() -> list[Task]:
    return [task for name in TASKS for task in groups()[name]]


def report(model, X, y) -> dict[str, float]:
    return diagnosis_report(y, model.predict(X))["average"]


def grade(method: Pipeline, tasks: list[Task], length: int = 1024) -> dict[str, float]:
    """Return the mean of each of the `METRICS`, in percent."""
    studies = []
    for source, target in tasks:
        windows = make_windows([*source, *target], length)
        kept = windows.start * windows.sampling_rate < length * SEGMENTS
        sides = np.where(windows.recording[kept] < len(source), "source", "target")
        X, y, pairs = windows.X[kept], windows.labels[kept], [("source", "target")]
        studies.append(cross_domain_validate(method, X, y, sides, pairs=pairs, scoring=report))
    return {key: 100 * np.mean([study[f"test_{key}"] for study in studies]) for key in METRICS}


def row(name: str, values, width: int = 8) -> None:
    cells = (
        f"{value:{width}.1f}" if isinstance(value, float) else f"{value:>{width}}"
        for value in values
    )
    print(f"{name:26}", *cells, flush=True)


def solvers() -> None:
    """Set the automatic and the landmark solver beside the exact one, where they are weakest."""
    X, y, truth = real = spectra(2000)
    cases = {
        "spectra": (real, {}),
        "  λ = 1e-8": (real, {"regularization": 1e-8}),
        "  bandwidth 0.03": (real, {"bandwidth": 0.03}),
        "  buried in noise": (
            (X + 3 * np.random.default_rng(0).normal(size=X.shape), y, truth),
            {},
        ),
        "  published iteration": (real, {"estimator": NEAREST, "target_prior": "source"}),
    }
    names = "exact", "auto", "nystroem"
    row("\nAccuracy by solver", names)
    for name, ((X, y, truth), settings) in cases.items():
        models = (MKJDAClassifier(solver=solver, **settings).fit(X, y) for solver in names)
        row(name, [100 * model.score(X[y < 0], truth) for model in models])


def comparison() -> None:
    print(f"\n{', '.join(METRICS).capitalize()} on each of {', '.join(groups())}")
    for name, method in METHODS.items():
        row(name, [v for tasks in groups().values() for v in grade(method, tasks).values()], 5)
    lengths = 1024, 4096, 8192
    row("\nPaderborn: recall by length", lengths)
    for name in ("MKJDA as published", "skxfer's default"):
        row(name, [grade(METHODS[name], groups()["Paderborn"], n)["recall"] for n in lengths])


def noise() -> None:
    levels = -10, -7, -4, 0, 4, 10
    methods = {
        "MKJDA as published": PUBLISHED,
        "skxfer's default": DEFAULT,
        "  the paper's filter": changed(DEFAULT, filter=FILTER),
    }
    for rig, tasks in (("CWRU", cwru_tasks()), ("Paderborn", groups()["Paderborn"])):
        row(f"\n{rig}: recall by SNR, dB", levels)
        for name, method in methods.items():
            row(name, [grade(method, noisy(tasks, snr))["recall"] for snr in levels])


def sweeps() -> None:
    for key, values in (("regularization", (0.001, 0.1, 10)), ("n_components", (5, 15, 50, 210))):
        row(f"\nRecall by {key}", map(str, values))
        for name in ("MKJDA as published", "skxfer's default"):
            variants = (changed(METHODS[name], **{f"model__{key}": value}) for value in values)
            row(name, [grade(variant, cwru_tasks())["recall"] for variant in variants])


def ablation() -> None:
    suites = real_tasks()
    columns = groups() | {
        "-4 dB": noisy(cwru_tasks(), -4),
        "rigs": suites["machine"] + suites["other-bearing"],
        "healthy": [(source, target[:1]) for source, target in cwru_tasks()],
    }
    changes = {
        "": {},
        "no filter": {"filter": "passthrough"},
        "one kernel": {"model__kernel_weights": [1]},
        "μ = 0.5": {"model__balance": 0.5},
    }
    methods = {
        f"{name} {change}": changed(method, **settings)
        for name, method in (("published", PUBLISHED), ("default", DEFAULT))
        for change, settings in changes.items()
    }
    methods["default, paper's passes"] = changed(DEFAULT, model__target_prior="source")
    row("\nAblation: recall", columns, 9)
    for name, method in methods.items():
        row(name, [grade(method, tasks)["recall"] for tasks in columns.values()], 9)


def main() -> None:
    jobs = {job.__name__: job for job in (comparison, noise, sweeps, ablation, solvers)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jobs", nargs="*", help=f"any of {', '.join(jobs)}; default all")
    warnings.simplefilter("ignore", ConvergenceWarning)
    for name in parser.parse_args().jobs or jobs:
        jobs[name]()


if __name__ == "__main__":
    main()
