"""The transformers on recordings, beside the bare SciPy calls that each needs at the least.

Times are of the processor, in milliseconds, and the best of several runs.
"""

import time
import timeit
from collections.abc import Callable
from fractions import Fraction

import numpy as np
from scipy import fft, signal, stats

from skxfer import Recording, SpectrumTransformer, StatisticalFilter
from skxfer.signal import (
    EnvelopeTransformer,
    StatisticsTransformer,
    make_segments,
    power_spectrum,
    velocity_rms,
)

GOAL = 1.2


def cases() -> dict[str, list[Recording]]:
    rng = np.random.default_rng(0)

    def draw(rate: int, seconds: float, n_channels: int = 1) -> Recording:
        samples = rng.standard_normal((int(rate * seconds), n_channels))
        return Recording(samples, rate, rpm=1770, unit="g")

    return {
        "200 of 32 revolutions": list(make_segments([draw(12_000, 218)], revolutions=32).X),
        "8 of 10 s, 3 channels": [draw(25_600, 10, 3) for _ in range(8)],
        "20 at 12 and 48 kHz": [draw(rate, 5) for rate in (12_000, 48_000) * 10],
    }


def jobs(recordings: list[Recording]) -> dict[str, tuple[Callable, Callable]]:
    """Return each of our calls on all the recordings, with SciPy's on one of them."""
    rates = {recording.sampling_rate for recording in recordings}
    labels = np.arange(len(recordings)) // 2 % 2

    def resampled(r: Recording) -> np.ndarray:
        if len(rates) == 1:
            return r.channels
        ratio = Fraction(4 * min(rates), 5 * r.sampling_rate)
        return signal.resample_poly(r.channels, *ratio.as_integer_ratio(), axis=1)

    def envelope(x: np.ndarray) -> np.ndarray:
        size = fft.next_fast_len(x.shape[1], real=True)
        return signal.welch(np.abs(signal.hilbert(x, size)), nperseg=1024)

    def combined(r: Recording) -> tuple:
        return signal.welch(x := resampled(r), nperseg=1024), envelope(x)

    def statistics(r: Recording) -> tuple:
        return stats.describe(x := resampled(r), axis=1), signal.welch(x, 1, "boxcar", 1024, 0)

    def filtered(r: Recording) -> tuple:
        size = fft.next_fast_len(len(r.signal), real=True)
        return signal.welch(resampled(r), 1, "boxcar", 1024, 0), fft.irfft(
            fft.rfft(r.channels, size)
        )

    def velocity(r: Recording) -> np.ndarray:
        band = signal.butter(3, (10, 1000), "band", fs=r.sampling_rate, output="sos")
        return signal.sosfilt(band, np.cumsum(r.channels, axis=1)).std(axis=1)

    def ours(transformer) -> Callable:
        return lambda: transformer.fit_transform(recordings, labels)

    return {
        "power_spectrum": (
            lambda: [power_spectrum(r.channels) for r in recordings],
            lambda r: signal.welch(r.channels),
        ),
        "velocity_rms": (lambda: [velocity_rms(r) for r in recordings], velocity),
        "log spectrum": (ours(SpectrumTransformer("log")), lambda r: signal.welch(resampled(r))),
        "default spectrum": (ours(SpectrumTransformer()), combined),
        "statistics": (ours(StatisticsTransformer()), statistics),
        "envelope": (ours(EnvelopeTransformer()), lambda r: envelope(r.channels)),
        "filter": (ours(StatisticalFilter(remove="all", threshold=0.9)), filtered),
    }


def milliseconds(job: Callable) -> float:
    return 1000 * min(timeit.repeat(job, timer=time.process_time, repeat=5, number=1))


def main() -> None:
    for case, recordings in cases().items():
        print(f"{case:26}{'ours':>8}{'SciPy':>8}{'ratio':>8}")
        for name, (ours, bare) in jobs(recordings).items():
            a, b = milliseconds(ours), milliseconds(lambda: [bare(r) for r in recordings])
            print(f"  {name:24}{a:8.1f}{b:8.1f}{a / b:8.2f}{'' if a <= GOAL * b else '  MISSED'}")


if __name__ == "__main__":
    main()
