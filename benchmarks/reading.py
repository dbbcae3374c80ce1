"""The time to read a folder or a manifest, over that of the bare NumPy, pandas and SciPy calls.

Times are of the processor, and the best of three runs.
"""

import os
import tempfile
import time
import timeit
from collections import deque
from collections.abc import Callable
from datetime import datetime, timedelta
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import soundfile
from scipy.io import loadmat, savemat

from skxfer.io import iter_recordings

RATE = 12_800
N_FILES = 200
SHAPES = ((4096, 1), (25_600, 3))  # from a route collector's block to 2 s of 3 axes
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


def write_files(folder: Path, kind: str, shape: tuple[int, int]) -> Path:
    """Write a folder with 100 subfolders, and return a manifest that lists its files."""
    rng, rows = np.random.default_rng(0), []
    for i in range(N_FILES):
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


def seconds(items: Callable) -> float:
    runs = timeit.repeat(lambda: deque(items(), 0), timer=time.process_time, repeat=3, number=1)
    return min(runs)


def main() -> None:
    print("| format | samples | bare, ms a file | folder | manifest |\n|---|---|--:|--:|--:|")
    options = {"sampling_rate": RATE, "channel": "all"}
    for (kind, (_, read)), shape in product(FORMATS.items(), SHAPES):
        with tempfile.TemporaryDirectory() as name:
            manifest = write_files(folder := Path(name, "files"), kind, shape)
            bare = seconds(lambda: map(read, sorted(folder.glob("*/*"))))
            ours = [seconds(lambda: iter_recordings(p, **options)) for p in (folder, manifest)]
        ratios = " | ".join(f"{taken / bare:.2f}" for taken in ours)
        print(f"| {kind} | {shape[0]} × {shape[1]} | {1000 * bare / N_FILES:.2f} | {ratios} |")


if __name__ == "__main__":
    main()
