"""The time to read a folder of many files, beside the bare NumPy, pandas and SciPy calls.

python benchmarks/reading.py [N_FILES]
"""

import os
import sys
import tempfile
import time
from collections.abc import Callable, Iterable
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.io import loadmat, savemat

from skxfer.io import iter_recordings

RATE = 12_800
SHAPES = ((4096, 1), (25_600, 3))  # a route collector's block, and 2 s of three axes
N_DISTINCT = 20  # the other files are links to these, which spares the disk


def frame(signal: np.ndarray) -> pd.DataFrame:
    columns = {f"{axis} (g)": x for axis, x in zip("xyz", signal.T, strict=False)}
    return pd.DataFrame({"time (s)": np.arange(len(signal)) / RATE, **columns})


# How to save a signal, and how a skilled user gets it back as an array.
FORMATS: dict[str, tuple[Callable, Callable]] = {
    "csv": (
        lambda path, x: frame(x).to_csv(path, index=False, float_format="%.6f"),
        lambda path: pd.read_csv(path).to_numpy()[:, 1:],
    ),
    "parquet": (
        lambda path, x: frame(x).to_parquet(path),
        lambda path: pd.read_parquet(path).to_numpy()[:, 1:],
    ),
    "npy": (np.save, np.load),
    "mat": (lambda path, x: savemat(path, {"x": x}), lambda path: loadmat(path)["x"]),
}


def write_plant(folder: Path, kind: str, shape: tuple[int, int], n_files: int) -> None:
    rng, paths = np.random.default_rng(0), []
    for i in range(n_files):
        day = datetime(2024, 1, 1) + timedelta(i // 100)
        paths.append(path := folder / f"machine-{i % 100}" / f"{day:%Y-%m-%d}.{kind}")
        path.parent.mkdir(exist_ok=True)
        if i < N_DISTINCT:
            FORMATS[kind][0](path, rng.normal(size=shape))
        else:
            os.link(paths[i % N_DISTINCT], path)


def seconds(items: Iterable) -> float:
    start = time.perf_counter()
    for _ in items:
        pass
    return time.perf_counter() - start


def main(n_files: int = 10_000) -> None:
    print("| format | samples | bare, ms a file | skxfer over bare | the same with n_jobs=-1 |")
    print("|---|---|--:|--:|--:|")
    for kind, (_, read) in FORMATS.items():
        for shape in SHAPES:
            with tempfile.TemporaryDirectory() as name:
                write_plant(folder := Path(name), kind, shape, n_files)
                options = {"sampling_rate": RATE, "channel": "all", "labels": []}
                read(first := next(folder.rglob(f"*.{kind}")))  # both sides import their libraries
                next(iter_recordings(first, **options))
                bare = seconds(read(p) for f in [folder] for p in sorted(f.rglob(f"*.{kind}")))
                ours = [seconds(iter_recordings(folder, n_jobs=n, **options)) for n in (1, -1)]
            print(
                f"| {kind} | {shape[0]} × {shape[1]} | {1000 * bare / n_files:.2f} "
                f"| {ours[0] / bare:.2f} | {ours[1] / bare:.2f} |",
                flush=True,
            )


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
