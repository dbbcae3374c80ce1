"""The transformers on 10,000 segments, beside the bare SciPy calls on the same samples.

SciPy gets the samples as the rows of one array, in blocks of 100, where it is fastest. Our times
include `fit`. All are seconds of the processor, and the best of three runs.
"""

import time
import timeit
from collections.abc import Callable
from functools import partial

import numpy as np
from scipy import fft, signal, stats

from skxfer import Recording, SpectrumTransformer, StatisticalFilter
from skxfer.signal import EnvelopeTransformer, StatisticsTransformer, make_segments

N_SEGMENTS, RATE, RPM, REVOLUTIONS = 10_000, 12_000, 1800, 8


def envelope(X: np.ndarray) -> tuple:
    return signal.welch(np.abs(signal.hilbert(X)), nperseg=1024)


JOBS = {
    "default spectrum": (
        SpectrumTransformer(),
        lambda X: (signal.welch(X, nperseg=1024), envelope(X)),
    ),
    "log spectrum": (SpectrumTransformer("log"), signal.welch),
    "envelope": (EnvelopeTransformer(), envelope),
    "statistics": (
        StatisticsTransformer(),
        lambda X: (stats.describe(X, axis=1), signal.welch(X, 1, "boxcar", 1024, 0)),
    ),
    "filter": (
        StatisticalFilter(remove="all", threshold=0.9),
        lambda X: (signal.welch(X, 1, "boxcar", 1024, 0), fft.irfft(fft.rfft(X))),
    ),
}


def seconds(job: Callable) -> float:
    return min(timeit.repeat(job, timer=time.process_time, repeat=3, number=1))


def by_blocks(call: Callable, rows: np.ndarray) -> None:
    for block in np.split(rows, len(rows) // 100):
        call(block)


def main() -> None:
    rows = np.random.default_rng(0).standard_normal((N_SEGMENTS, REVOLUTIONS * 60 * RATE // RPM))
    cut = partial(make_segments, [Recording(rows.ravel(), RATE, rpm=RPM)], revolutions=REVOLUTIONS)
    segments, labels = cut().X, np.arange(N_SEGMENTS) % 2
    print(f"{'':18}{'skxfer':>8}{'SciPy':>8}{'ratio':>8}\n{'make_segments':18}{seconds(cut):8.2f}")
    for name, (transformer, call) in JOBS.items():
        ours = seconds(partial(transformer.fit_transform, segments, labels))
        bare = seconds(partial(by_blocks, call, rows))
        print(f"{name:18}{ours:8.2f}{bare:8.2f}{ours / bare:8.2f}")


if __name__ == "__main__":
    main()
