"""The time of every other public function, estimator and command, on small and large inputs."""

import subprocess
import sys
import tempfile
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from scipy.io import wavfile
from scipy.signal import hilbert, welch
from speed import seconds
from tasks import cwru, hit

from skxfer import (
    HTMScorer,
    MKJDAClassifier,
    SpectrumTransformer,
    diagnose,
    metrics,
    rank_sources,
    signal,
)
from skxfer.datasets import simulate_domain
from skxfer.io import read_recording
from skxfer.model_selection import DomainKFold
from skxfer.report import to_html


def python(*arguments: str) -> None:
    subprocess.run([sys.executable, *arguments], check=True, capture_output=True)


def jobs(duration: float, folder: Path) -> dict[str, Callable]:
    source, target = (simulate_domain(machine=m, duration=duration) for m in (5, 6))
    short, long = (signal.make_windows(source + target, length) for length in (1024, None))
    y = np.where(short.recording < 4, short.labels, "-1")
    spectra = SpectrumTransformer().fit_transform(short.X)
    S, T = spectra[y != "-1"], spectra[y == "-1"]
    model, result = MKJDAClassifier().fit(spectra, y), diagnose(source, target)
    samples = source[0].signal
    np.savetxt(folder / "a.csv", np.c_[np.arange(len(samples)) / 12_000, samples], "%.7f", ",")
    for side, recordings in (("source", source), ("target", target)):
        for r in recordings:
            (folder / side / r.label).mkdir(parents=True, exist_ok=True)
            wavfile.write(folder / side / r.label / "a.wav", 12_000, r.signal)
    sides = [str(folder / "source"), str(folder / "target"), "--rpm", "1800", "--bearing", "6205"]
    evidence = signal.FaultEvidenceTransformer()
    return {
        "simulate_domain": partial(simulate_domain, duration=duration),
        "read_recording, CSV": partial(read_recording, folder / "a.csv"),
        "make_windows, mixed rates": partial(
            signal.make_windows, [*source, *(replace(r, sampling_rate=20_000) for r in target)]
        ),
        "EnvelopeTransformer": partial(signal.EnvelopeTransformer().fit_transform, long.X),
        "FaultEvidenceTransformer": partial(evidence.fit_transform, long.X),
        "StatisticsTransformer": partial(signal.StatisticsTransformer().fit_transform, short.X),
        "WaveletDenoiser": partial(signal.WaveletDenoiser().fit_transform, short.X),
        "MKJDAClassifier.fit": partial(MKJDAClassifier().fit, spectra, y),
        "  published iteration": partial(MKJDAClassifier(target_prior="source").fit, spectra, y),
        "  predict": partial(model.predict, T),
        "  predict, one row": partial(model.predict, T[:1]),
        "correlation_shift": partial(metrics.correlation_shift, S, T, y_source=y[y != "-1"]),
        "multi_kernel_mmd": partial(metrics.multi_kernel_mmd, S, T),
        "proxy_a_distance": partial(metrics.proxy_a_distance, S, T),
        "HTMScorer": partial(HTMScorer(), model, spectra, y),
        "DomainKFold": lambda: list(DomainKFold(gap=0).split(spectra, y, short.recording)),
        "diagnose": partial(diagnose, source, target),
        "Diagnoser.predict, one recording": partial(result.diagnoser.predict, target[:1]),
        "follow_speed": partial(signal.follow_speed, target[1]),
        "rank_sources, two sources": partial(rank_sources, [source, target], target),
        "to_html": partial(to_html, result),
        "import sklearn.pipeline": partial(python, "-c", "import sklearn.pipeline"),
        "skxfer --help": partial(python, "-m", "skxfer", "--help"),
        "skxfer diagnose": partial(python, "-m", "skxfer", "diagnose", *sides),
    }


def envelope_spectra(recordings: list) -> None:
    for recording in recordings:
        welch(np.abs(hilbert(recording.channels)), nperseg=8192)


def against_one_envelope_spectrum() -> None:
    short = [r for k in range(100) for r in simulate_domain(machine=8, duration=2, random_state=k)]
    long = [simulate_domain(machine=m, duration=60, sampling_rate=25_600) for m in (7, 8)]
    cases = {
        "real, two rigs": (cwru(load=0), hit(600)),
        "real, one rig": (cwru(load=0), cwru(load=2)),
        "8 of 60 s": long,
        "400 of 2 s": ([], short),
    }
    print("diagnose over welch(abs(hilbert(x)), nperseg=8192), on every core and on one")
    for name, (source, target) in cases.items():
        peer = seconds(partial(envelope_spectra, source + target), 3)
        own = [seconds(partial(diagnose, source, target, n_jobs=n), 3) for n in (-1, 1)]
        print(f"{name:20}{own[0] / peer:6.2f}{own[1] / peer:6.2f}   ({1000 * peer:.0f} ms)")


def main() -> None:
    against_one_envelope_spectrum()
    times: dict[str, list[float]] = {}
    for duration in (2, 60):
        with tempfile.TemporaryDirectory() as folder:
            for name, job in jobs(duration, Path(folder)).items():
                times.setdefault(name, []).append(1000 * seconds(job, 3))
    print(f"{'ms, on 8 simulated recordings of':34}{'2 s':>9}{'60 s':>9}")
    for name, (small, large) in times.items():
        print(f"{name:34}{small:9.1f}{large:9.1f}")


if __name__ == "__main__":
    main()
