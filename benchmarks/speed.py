"""The classifier's processor time beside skada's, with one thread, on real spectra."""

import time
import tracemalloc
from collections.abc import Callable
from functools import partial

import numpy as np
import sklearn
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from tasks import cwru
from threadpoolctl import threadpool_limits

from skxfer import MKJDAClassifier, SpectrumTransformer, stack_domains
from skxfer.signal import make_windows

with sklearn.config_context():  # importing skada turns metadata routing on
    from skada import SubspaceAlignmentAdapter, TransferComponentAnalysisAdapter

SUBSPACES = SubspaceAlignmentAdapter(n_components=30, random_state=0)
TCA = TransferComponentAnalysisAdapter(n_components=30)
CASES = [(TCA, 2400), *((SUBSPACES, n_rows) for n_rows in (500, 2400, 20_000, 100_000))]


def spectra(load: int, n_rows: int) -> tuple[np.ndarray, np.ndarray]:
    """Return 512-bin spectra of CWRU's ten classes, from windows that overlap as much as needed."""
    overlap = 0.5 if n_rows <= 1000 else 0.9 if n_rows <= 10_000 else 0.98
    windows = make_windows(cwru(load=load, by_size=True), 1024, overlap=overlap)
    rows = np.resize(np.random.default_rng(0).permutation(len(windows.X)), n_rows)
    X = SpectrumTransformer("log", segment_length=None).fit_transform(windows.X[rows])
    return X.astype(float), np.unique(windows.labels, return_inverse=True)[1][rows]


def fit_ours(X: np.ndarray, y: np.ndarray) -> Callable:
    """Fit, and return the function that predicts the target's rows."""
    return MKJDAClassifier().fit(X, y).predict


def fit_peer(adapter, X: np.ndarray, y: np.ndarray) -> Callable:
    """Do the same with one of skada's adapters and a linear discriminant."""
    adapter.fit(X, y, sample_domain=np.where(y < 0, -2, 1))

    def embed(rows: np.ndarray, domain: int) -> np.ndarray:
        return adapter.transform(rows, sample_domain=np.full(len(rows), domain), allow_source=True)

    model = LinearDiscriminantAnalysis().fit(embed(X[: len(X) // 2], 1), y[: len(X) // 2])
    return lambda target: model.predict(embed(target, -2))


def measure(fit: Callable, target: np.ndarray, truth: np.ndarray, repeats: int) -> np.ndarray:
    """Return the median ms of the fit and of fit plus predict, and the accuracy in percent."""
    runs = []
    for _ in range(repeats):
        start = time.process_time()
        predict = fit()
        fitted = time.process_time()
        predicted = predict(target)
        runs.append((fitted - start, time.process_time() - start, np.mean(predicted == truth)))
    return np.median(runs, axis=0) * (1000, 1000, 100)


def peak_mib(job: Callable) -> float:
    tracemalloc.start()
    job()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 2**20


def main() -> None:
    print("Peer | Rows | Fit, ms | Times as fast | With predict, ms | Times as fast | Accuracies")
    for adapter, n_rows in CASES:
        target, truth = spectra(3, n_rows // 2)
        X, y = stack_domains(*spectra(0, n_rows // 2), target)
        fits = partial(fit_ours, X, y), partial(fit_peer, adapter, X, y)
        repeats = 9 if adapter is SUBSPACES and n_rows <= 20_000 else 3
        ours, peer = (measure(fit, target, truth, repeats) for fit in fits)
        times = (f"{ours[i]:.0f} | {peer[i] / ours[i]:.1f}" for i in (0, 1))
        accuracies = f"{ours[2]:.1f} against {peer[2]:.1f}"
        print(type(adapter).__name__, n_rows, *times, accuracies, sep=" | ", flush=True)
    ours, peer = (peak_mib(lambda: fit()(target)) for fit in fits)
    print(f"Peak extra MiB: {ours:.0f} against {peer:.0f}, for an input of {X.nbytes / 2**20:.0f}")


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
