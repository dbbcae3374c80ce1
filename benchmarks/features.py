"""The bare classifier on one kind of feature of 1,024-sample windows, for several class mixes."""

from collections import defaultdict

import numpy as np
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from tasks import RIGS, real_tasks

from skxfer import MKJDAClassifier, SpectrumTransformer, stack_domains
from skxfer.signal import StatisticsTransformer, make_windows

ROWS = 300  # of a domain
FEATURES = {
    "spectrum": SpectrumTransformer(),
    "statistics": make_pipeline(StatisticsTransformer(), StandardScaler()),
}


def main() -> None:
    rng, scores = np.random.default_rng(0), defaultdict(list)
    for suite, tasks in real_tasks().items():
        where = "across rigs" if suite in RIGS["across rigs"] else "one rig"
        for source, target in tasks:
            windows = make_windows([*source, *target], 1024)
            y, new = windows.labels, windows.recording >= len(source)
            fault = target[rng.integers(1, len(target))].label
            known = rng.permutation(np.flatnonzero(~new))[:ROWS]
            mixes = {"every class": new, "healthy": new & (y == "normal")}
            mixes["one fault"] = new & (y == fault)
            for kind, features in FEATURES.items():
                X = features.fit_transform(windows.X)
                plain = MKJDAClassifier().fit(X[known], y[known])
                for mix, wanted in mixes.items():
                    rows = rng.permutation(np.flatnonzero(wanted))[:ROWS]
                    adapted = MKJDAClassifier().fit(*stack_domains(X[known], y[known], X[rows]))
                    pair = [100 * model.score(X[rows], y[rows]) for model in (adapted, plain)]
                    scores[kind, where, mix].append(pair)
    for key, pairs in sorted(scores.items()):
        adapted, plain = np.transpose(pairs)
        print(
            f"{', '.join(key):40}{len(pairs):3} tasks  {adapted.mean():5.1f}%  "
            f"unadapted {plain.mean():5.1f}%  harmed {np.sum(adapted < plain - 5)}"
        )


if __name__ == "__main__":
    main()
