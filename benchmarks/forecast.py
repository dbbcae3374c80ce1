"""How well each measure of shift ranks tasks by the error made without adaptation."""

import numpy as np
import pandas as pd
from rigs import tasks_by_rig, window_features
from sklearn.neighbors import KNeighborsClassifier
from tasks import simulated_tasks

from skxfer.metrics import (
    correlation_shift,
    multi_kernel_mmd,
    proxy_a_distance,
    published_correlation_shift,
)


def measure(X: np.ndarray, y: np.ndarray, is_target: np.ndarray) -> dict[str, float]:
    source, labels, target = X[~is_target], y[~is_target], X[is_target]
    return {
        "error": 1 - KNeighborsClassifier(1).fit(source, labels).score(target, y[is_target]),
        "CSM": correlation_shift(source, target, y_source=labels),
        "the paper's CSM": published_correlation_shift(source, target),
        "multi-kernel MMD": multi_kernel_mmd(source, target),
        "A-distance": proxy_a_distance(source, target),
    }


def main() -> None:
    rng, rows = np.random.default_rng(0), []
    for rig, tasks in (tasks_by_rig() | {"simulated": simulated_tasks()}).items():
        for features, y, is_target in (window_features(task, rng) for task in tasks):
            for name, X in features.items():
                rows.append({"rig": rig, "features": name} | measure(X, y, is_target))
    table = pd.DataFrame(rows)
    real = table[table.rig != "simulated"]
    spectra = real[real.features == "spectra"]
    for title, tasks, by in (
        (f"{len(spectra)} real tasks", real, "features"),
        ("the default spectra, within each rig", spectra, "rig"),
        ("simulated machines", table[table.rig == "simulated"], "features"),
    ):
        ranks = tasks.groupby(by).corr("spearman", numeric_only=True)["error"].unstack(by)
        print(f"\nRank correlation with the error of 1-NN: {title}")
        print(ranks.drop("error").round(2).to_string())
    errors = spectra.error.groupby(pd.cut(spectra.CSM, [0, 0.6, 0.8, 0.9, 1]), observed=True)
    print("\nMean error on the default spectra", errors.agg(["mean", "count"]).round(2), sep="\n")


if __name__ == "__main__":
    main()
