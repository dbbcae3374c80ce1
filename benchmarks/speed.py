"""Speed against the peers, and against the number of rows, on real spectra.

Every ratio is between medians taken in this one run.
"""

import argparse
import sys
import time
import tracemalloc
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np
import sklearn
from scipy import fft
from scipy.signal.windows import hann
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier
from tasks import GRID, cwru

from skxfer import (
    HTMScorer,
    MKJDAClassifier,
    SpectrumTransformer,
    StatisticalFilter,
    diagnose,
)
from skxfer.datasets import simulate_domain
from skxfer.model_selection import TransductiveSplit
from skxfer.signal import make_windows

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from dense import DenseMKJDA

NEAREST = KNeighborsClassifier(1)


def raw(load: int, n_rows: int) -> tuple[np.ndarray, np.ndarray]:
    """Draw windows of 1,024 samples from CWRU's ten classes, overlapping as much as needed."""
    overlap = 0.5 if n_rows <= 1000 else 0.9 if n_rows <= 5000 else 0.99
    windows = make_windows(cwru(load=load, by_size=True), 1024, overlap=overlap)
    rows = np.resize(np.random.default_rng(0).permutation(len(windows.X)), min(n_rows, 80_000))
    return windows.X[rows], np.unique(windows.labels, return_inverse=True)[1][rows]


def spectra(n_rows: int, dtype: type = np.float64) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return 512-bin spectra at 0 hp and 3 hp, stacked, with labels and the hidden ones.

    Past 160,000 rows the windows repeat, each time with a little noise.
    """
    X = np.empty((n_rows, 512), dtype)
    rng, labels = np.random.default_rng(0), []
    for half, load in zip(np.split(X, 2), (0, 3), strict=True):
        windows, codes = raw(load, len(half))
        values = SpectrumTransformer("log", segment_length=None).fit_transform(windows)
        for start in range(0, len(half), len(values)):
            part = half[start : start + len(values)]
            part[:] = values[: len(part)] + (start and 0.1 * rng.standard_normal(part.shape, dtype))
        labels.append(np.resize(codes, len(half)))
    return X, np.r_[labels[0], np.full(n_rows // 2, -1)], labels[1]


def seconds(job: Callable, repeats: int = 5) -> float:
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        job()
        times.append(time.perf_counter() - start)
    return float(np.median(times))


def peak_bytes(job: Callable) -> int:
    tracemalloc.start()
    job()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def line(job: str, ours: float, other: float, goal: str, note: str = "") -> None:
    ratio = other / ours if goal.startswith("≥") else ours / other
    met = ratio >= float(goal[1:]) if goal.startswith("≥") else ratio <= float(goal[1:])
    verdict = "met" if met else "MISSED"
    print(f"{job:48}{ours:8.3f}{other:9.3f}{ratio:8.1f}  {goal:5}{verdict:7}{note}", flush=True)


def accuracy(model, y: np.ndarray, truth: np.ndarray) -> str:
    return f"{100 * np.mean(model.transduction_[y < 0] == truth):.2f}%"


def against_skada() -> None:
    with sklearn.config_context():  # importing skada turns metadata routing on
        from skada import SubspaceAlignmentAdapter, TransferComponentAnalysisAdapter
    X, y, truth = spectra(2400)
    ours, tca = MKJDAClassifier(), TransferComponentAnalysisAdapter(n_components=30)
    domain = np.where(y < 0, -2, 1)
    fast, slow = (
        seconds(lambda: ours.fit(X, y), 9),
        seconds(lambda: tca.fit(X, y, sample_domain=domain), 3),
    )
    Z = tca.transform(X, sample_domain=domain, allow_source=True)
    peer = 100 * NEAREST.fit(Z[y >= 0], y[y >= 0]).score(Z[y < 0], truth)
    note = f"{accuracy(ours, y, truth)}; TCA and 1-NN {peer:.2f}%"
    line("fit, 2400 rows, against skada's TCA", fast, slow, "≥40", note)

    def aligned(X: np.ndarray, y: np.ndarray) -> np.ndarray:
        adapter = SubspaceAlignmentAdapter(n_components=30, random_state=0)
        Z = adapter.fit_transform(X, y, sample_domain=np.where(y < 0, -2, 1))
        return LinearDiscriminantAnalysis().fit(Z[y >= 0], y[y >= 0]).predict(Z[y < 0])

    for n_rows in (500, 2000, 7000, 20_000, 60_000):
        X, y, truth = spectra(n_rows)
        target, repeats = X[n_rows // 2 :], 7 if n_rows < 50_000 else 3
        fast = seconds(lambda: ours.fit(X, y).predict(target), repeats)
        slow = seconds(lambda: aligned(X, y), repeats)
        note = f"{accuracy(ours, y, truth)}; theirs {100 * np.mean(aligned(X, y) == truth):.2f}%"
        line(f"fit and predict, {n_rows} rows, against SA and LDA", fast, slow, "≥2", note)


def against_dense() -> None:
    X, y, truth = spectra(2000)
    ours, dense = MKJDAClassifier(), DenseMKJDA(NEAREST)
    exact = MKJDAClassifier(NEAREST, balance=0.5, target_prior="source", solver="exact")
    slow = seconds(lambda: dense.fit(X, y), 3)
    fast = seconds(lambda: ours.fit(X, y))
    note = f"{accuracy(ours, y, truth)}; dense {accuracy(dense, y, truth)}"
    line("default fit, 2000 rows, against ten dense passes", fast, slow, "≥20", note)
    fast = seconds(lambda: exact.fit(X, y), 3)
    note = f"{np.count_nonzero(exact.transduction_ != dense.transduction_)} labels differ"
    line("exact solver, 2000 rows, against the same", fast, slow, "≥3", note)


def search() -> None:
    X, y, truth = spectra(1000)
    ours, dense = (
        GridSearchCV(model, GRID, scoring=HTMScorer(), cv=TransductiveSplit())
        for model in (MKJDAClassifier(), DenseMKJDA(NEAREST))
    )
    fast, slow = seconds(lambda: ours.fit(X, y), 3), seconds(lambda: dense.fit(X, y), 1)
    found = [accuracy(each.best_estimator_, y, truth) for each in (ours, dense)]
    line("36-point search, 1000 rows, against dense", fast, slow, "≥20", "; dense ".join(found))


def transformers() -> None:
    for n_rows in (200, 2000, 20_000):
        X, y = raw(0, n_rows)
        spectrum, bands, taper = (
            SpectrumTransformer("log").fit(X),
            StatisticalFilter(remove="all"),
            hann(256, False),
        )
        frames = np.lib.stride_tricks.sliding_window_view(X, 256, axis=1)[:, ::128]
        long = hann(1024, False)
        whole = SpectrumTransformer("amplitude", segment_length=None).fit(X)
        jobs = {
            "Welch spectrum": (lambda: spectrum.transform(X), lambda: fft.rfft(frames * taper)),
            "amplitude spectrum": (lambda: whole.transform(X), lambda: np.abs(fft.rfft(X * long))),
            "filter's fit": (lambda: bands.fit(X, y), lambda: np.abs(fft.rfft(X))),
            "filter": (lambda: bands.transform(X), lambda: fft.irfft(fft.rfft(X))),
        }
        for name, pair in jobs.items():
            times = [seconds(job, 9 if n_rows > 5000 else 51) for job in pair]
            line(f"{name}, {n_rows} windows, against scipy.fft", *times, "≤1.5")


def long_signal() -> None:
    source, figures = cwru(load=0, size=7)[1:], []
    for minutes in (6, 60):
        faults = cwru(load=3, size=7)[1:]
        target = [replace(r, signal=np.resize(r.signal, minutes * 20 * 12_000)) for r in faults]
        job = lambda: diagnose(source, target)  # noqa: E731
        figures.append((seconds(job, 3), peak_bytes(job) / 2**20))
    (short, low), (long, high) = figures
    note = f"peak {high:.0f} MiB and {low:.0f} MiB"
    line("diagnose, an hour against six minutes", long, short, "≤12", note)
    (slow,) = simulate_domain(["outer"], rpm=60, duration=60, sampling_rate=25_600)
    wide = replace(slow, signal=np.tile(slow.signal.astype(np.float32)[:, None], 30))
    peak = peak_bytes(lambda: diagnose([], [wide])) / 2**20
    print(
        f"30 channels of a minute at 60 rpm: {peak:.0f} MiB beside {wide.signal.nbytes / 2**20:.0f}"
    )


def scaling(picture: Path | None) -> None:
    sizes, times, peaks, notes = (2000, 6000, 20_000, 60_000, 200_000), [], [], []
    for n_rows in sizes:
        X, y, truth = spectra(n_rows)
        model = MKJDAClassifier()
        times.append(seconds(lambda: model.fit(X, y), 3))
        peaks.append(peak_bytes(lambda: model.fit(X, y)))
        notes.append(f"{peaks[-1] / X.nbytes:.2f}× the input, {accuracy(model, y, truth)}")
    line("fit, 200,000 against 20,000 rows", times[4], times[2], "≤12", f"{notes[4]}; {notes[2]}")
    if picture:
        import matplotlib.pyplot as plt

        figure, (left, right) = plt.subplots(1, 2, figsize=(8, 3), layout="constrained")
        left.loglog(sizes, times, "o-")
        left.set(xlabel="Rows of 512 columns", ylabel="Fit (s)")
        right.loglog(sizes, np.array(peaks) / 2**20, "o-", label="extra memory")
        right.loglog(sizes, np.array(sizes) * 4096 / 2**20, "--", color="grey", label="the input")
        right.set(xlabel="Rows of 512 columns", ylabel="MiB")
        right.legend()
        figure.savefig(picture, dpi=100)


def million() -> None:
    X, y, truth = spectra(1_000_000, np.float32)
    model, start = MKJDAClassifier(), time.perf_counter()
    peak = peak_bytes(lambda: model.fit(X, y)) / 2**20
    print(
        f"1,000,000 × 512 in float32 ({X.nbytes / 2**20:.0f} MiB): "
        f"{time.perf_counter() - start:.0f} s, {peak:.0f} MiB more, {accuracy(model, y, truth)}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    jobs = {
        "skada": against_skada,
        "dense": against_dense,
        "search": search,
        "transformers": transformers,
        "signal": long_signal,
        "scaling": lambda: scaling(options.picture),
        "million": million,
    }
    parser.add_argument("jobs", nargs="*", help=f"any of {', '.join(jobs)}; default all")
    parser.add_argument("--picture", type=Path, help="draw time and memory against rows here")
    options = parser.parse_args()
    print(f"{'job':48}{'ours, s':>8}{'other, s':>9}{'ratio':>8}  goal")
    for name in options.jobs or jobs:
        jobs[name]()


if __name__ == "__main__":
    main()
