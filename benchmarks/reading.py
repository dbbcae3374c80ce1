"""The time to read many files, beside the bare NumPy, pandas and SciPy calls.

python benchmarks/reading.py [--files N] [--formats NAME ...] [--cpu]
"""

import argparse
import os
import tempfile
import time
from collections.abc import Callable, Iterable
from datetime import datetime, timedelta
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import soundfile
from scipy.io import loadmat, savemat

from skxfer.io import iter_recordings

RATE = 12_800
SHAPES = ((4096, 1), (11_000, 2), (25_600, 3))  # from a route collector's block to 2 s of 3 axes
N_DISTINCT = 20  # the other files are links to these, which spares the disk


def frame(signal: np.ndarray) -> pd.DataFrame:
    columns = {f"{axis} (g)": x for axis, x in zip("xyz", signal.T, strict=False)}
    return pd.DataFrame({"time (s)": np.arange(len(signal)) / RATE, **columns})


def save_stamped(path: Path, signal: np.ndarray) -> None:
    table = frame(signal).round(6)
    stamps = pd.Timestamp("2024-01-01 10:00") + pd.to_timedelta(table.pop("time (s)"), "s")
    table.set_index(stamps.rename("time")).to_csv(path)


# How to save a signal, and how a skilled user gets it back as an array.
FORMATS: dict[str, tuple[Callable, Callable]] = {
    "csv": (
        lambda path, x: frame(x).to_csv(path, index=False, float_format="%.6f"),
        lambda path: pd.read_csv(path).to_numpy()[:, 1:],
    ),
    "timestamps.csv": (
        save_stamped,
        lambda path: pd.read_csv(path, index_col=0, parse_dates=True).to_numpy(),
    ),
    "aligned.txt": (
        lambda path, x: np.savetxt(path, x, "%16.7e"),
        lambda path: pd.read_csv(path, sep=r"\s+", header=None).to_numpy(),
    ),
    "parquet": (
        lambda path, x: frame(x).to_parquet(path),
        lambda path: pd.read_parquet(path).to_numpy()[:, 1:],
    ),
    "wav": (lambda path, x: soundfile.write(path, x / 8, RATE), soundfile.read),
    "npy": (np.save, np.load),
    "mat": (lambda path, x: savemat(path, {"x": x}), lambda path: loadmat(path)["x"]),
}


def write_files(folder: Path, kind: str, shape: tuple[int, int], n_files: int) -> Path:
    """Write a folder with 100 subfolders, and return a manifest that lists its files."""
    rng, rows = np.random.default_rng(0), []
    for i in range(n_files):
        machine, day = f"machine-{i % 100}", datetime(2024, 1, 1) + timedelta(i // 100)
        path = folder / machine / f"{day:%Y-%m-%d}.{kind}"
        path.parent.mkdir(parents=True, exist_ok=True)
        rows.append((path, machine, day + timedelta(seconds=i), 1480, 6205))
        if i < N_DISTINCT:
            FORMATS[kind][0](path, rng.normal(size=shape))
        else:
            os.link(rows[i % N_DISTINCT][0], path)
    table = pd.DataFrame(rows, columns=["path", "machine", "time", "rpm", "bearing"])
    table.to_csv(manifest := folder.with_suffix(".csv"), index=False)
    return manifest


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--files", type=int, default=10_000)
    parser.add_argument("--formats", nargs="+", choices=FORMATS, default=FORMATS)
    parser.add_argument("--cpu", action="store_true", help="processor time, and not wall-clock")
    arguments = parser.parse_args()
    clock = time.process_time if arguments.cpu else time.perf_counter

    def seconds(items: Iterable) -> float:
        start = clock()
        for _ in items:
            pass
        return clock() - start

    print("| format | samples | bare, ms a file | plant | labelled folder | manifest | n_jobs=-1 |")
    print("|---|---|--:|--:|--:|--:|--:|")
    for kind, shape in product(arguments.formats, SHAPES):
        with tempfile.TemporaryDirectory() as name:
            manifest = write_files(folder := Path(name, "files"), kind, shape, arguments.files)
            read, options = FORMATS[kind][1], {"sampling_rate": RATE, "channel": "all"}
            read(first := next(folder.rglob(f"*.{kind}")))  # both sides import their libraries
            next(iter_recordings(first, **options))
            bare = seconds(read(path) for top in [folder] for path in sorted(top.glob("*/*")))
            ours = [
                seconds(iter_recordings(folder, labels=[], **options)),
                seconds(iter_recordings(folder, **options)),
                seconds(iter_recordings(manifest, **options)),
                seconds(iter_recordings(folder, labels=[], n_jobs=-1, **options)),
            ]
        ratios = " | ".join(f"{own / bare:.2f}" for own in ours)
        each = 1000 * bare / arguments.files
        print(f"| {kind} | {shape[0]} × {shape[1]} | {each:.2f} | {ratios} |", flush=True)


if __name__ == "__main__":
    main()
