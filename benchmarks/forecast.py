"""How well each measure of shift ranks tasks by the error made without adaptation.

With --speed, it times the two correlation shifts instead.
"""

import sys
import timeit
from functools import partial
from itertools import product

import numpy as np
import ot
import pandas as pd
from rigs import tasks_by_rig, window_features
from scipy.spatial.distance import cdist
from sklearn.decomposition import SparsePCA
from sklearn.metrics import euclidean_distances
from sklearn.neighbors import KNeighborsClassifier
from tasks import cwru, simulated_tasks

from skxfer import SpectrumTransformer, cross_domain_validate
from skxfer.metrics import (
    correlation_shift,
    multi_kernel_mmd,
    proxy_a_distance,
    published_correlation_shift,
)
from skxfer.signal import make_windows

# The exponents of d₁ / d₂ and of w / d₁ among which CSM's 4 and 1 were chosen.
VARIANTS = {f"exponents {p}, {q}": (p, q) for p, q in product((1, 2, 4, 8), (0, 0.5, 1, 2))}


def variants(S: np.ndarray, y: np.ndarray, T: np.ndarray) -> dict[str, float]:
    """Return CSM's formula with other exponents."""
    classes = [S[y == label] for label in np.unique(y)]
    d1, d2 = np.sort([euclidean_distances(T, rows).min(axis=1) for rows in classes], axis=0)[:2]
    width = np.sqrt(2 * sum(len(rows) * rows.var(axis=0).sum() for rows in classes) / len(S))
    return {
        name: np.mean(1 - (1 - (d1 / d2) ** p) * np.minimum(1, width / d1) ** q)
        for name, (p, q) in VARIANTS.items()
    }


def measure(X: np.ndarray, y: np.ndarray, is_target: np.ndarray) -> dict[str, float]:
    study = cross_domain_validate(KNeighborsClassifier(1), X, y, is_target, pairs=[(False, True)])
    S, T, y_source = X[~is_target], X[is_target], y[~is_target]
    return variants(S, y_source, T) | {
        "error": 1 - study["unadapted_score"][0],
        "CSM": correlation_shift(S, T, y_source=y_source),
        "the paper's CSM": published_correlation_shift(S, T),
        "multi-kernel MMD": multi_kernel_mmd(S, T),
        "A-distance": proxy_a_distance(S, T),
    }


def correlations(table: pd.DataFrame, by: str) -> pd.DataFrame:
    """Return each measure's rank correlation with the error, for each value of the column `by`."""
    ranks = table.groupby(by).corr("spearman", numeric_only=True)["error"]
    return ranks.unstack(by).drop("error")


def with_each_rig_left_out(table: pd.DataFrame) -> pd.Series:
    """Forecast each rig's tasks by the variant that is best within the other rigs.

    Variants differ in scale, so a forecast is its percentile among those other tasks.
    """
    forecasts = pd.Series(np.nan, table.index)
    for rig, own in table.groupby("rig"):
        others = table[~table.rig.isin([rig, "across rigs"])]
        best = correlations(others, "features").loc[list(VARIANTS)].mean(axis=1).idxmax()
        print(f"without {rig}: {best}")
        for features, rows in own.groupby("features"):
            known = np.sort(others[best][others.features == features])
            forecasts[rows.index] = np.interp(rows[best], known, np.linspace(0, 1, len(known)))
    return forecasts


def forecast() -> None:
    rng, rows = np.random.default_rng(0), []
    for rig, tasks in (tasks_by_rig() | {"simulated": simulated_tasks()}).items():
        for features, y, is_target in (window_features(task, rng) for task in tasks):
            for name, X in features.items():
                rows.append({"rig": rig, "features": name} | measure(X, y, is_target))
    table = pd.DataFrame(rows)
    real = table[table.rig != "simulated"].copy()
    real["CSM, each rig left out"] = with_each_rig_left_out(real)
    spectra = real[real.features == "spectra"]
    for title, rows, by in (
        (f"{len(spectra)} real tasks", real, "features"),
        ("the default spectra, within each rig", spectra, "rig"),
        ("simulated machines", table[table.rig == "simulated"], "features"),
    ):
        print(f"\nRank correlation with the error of 1-NN: {title}")
        print(correlations(rows, by).drop(list(VARIANTS)).round(2).to_string())
    print("\nMean error in each range of CSM")
    ranges = pd.cut(real.CSM, [0, 0.6, 0.8, 0.9, 1])
    errors = real.pivot_table("error", ranges, "features", ["mean", "count"], observed=True)
    print(errors.round(2).to_string())


def as_published(source: np.ndarray, target: np.ndarray) -> float:
    """The paper's procedure and settings: 8 components, a penalty of 1 and the 90% rule."""
    model = SparsePCA(8, alpha=1, method="cd", random_state=0)
    Z = model.fit_transform(np.vstack([source, target]))
    variance = Z.var(axis=0)
    order = np.argsort(variance)[::-1]
    kept = order[: np.searchsorted(variance[order].cumsum() / variance.sum(), 0.9) + 1]
    rebuilt = Z[:, kept] @ np.linalg.qr(model.components_[kept].T, mode="r").T
    cost = cdist(rebuilt[: len(source)], rebuilt[len(source) :])
    return ot.emd2([], [], cost, numItermax=10**9) / source.var()


def speed() -> None:
    sides = []
    for load in (0, 3):
        windows = make_windows(cwru(load=load), 1024, overlap=0.5)
        rows = np.random.default_rng(0).choice(len(windows.X), 1000, replace=False)
        spectra = SpectrumTransformer("log", segment_length=None).fit_transform(windows.X[rows])
        sides.append((spectra, windows.labels[rows]))
    (source, y), (target, _) = sides
    jobs = {
        "CSM": partial(correlation_shift, source, target, y_source=y),
        "the paper's CSM": partial(published_correlation_shift, source, target, max_samples=None),
        "the same by scikit-learn's SparsePCA": partial(as_published, source, target),
    }
    print("\n2,000 rows × 512 columns")
    for (name, job), repeats in zip(jobs.items(), (9, 5, 1), strict=True):
        print(f"{name:38}{np.median(timeit.repeat(job, number=1, repeat=repeats)):8.3f} s")


if __name__ == "__main__":
    speed() if "--speed" in sys.argv else forecast()
