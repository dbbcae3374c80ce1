"""Every machine's recordings, with those that a recordings.csv lists, and tasks on them."""

import csv
from collections import defaultdict
from copy import deepcopy
from dataclasses import replace
from datetime import datetime, timedelta
from functools import cache
from itertools import permutations

import numpy as np
from sklearn.preprocessing import scale
from tasks import RIGS, Domain, Task, cwru, data_folder, hit, real_tasks, uestc

from skxfer import FaultOrders, Recording, SpectrumTransformer
from skxfer.datasets import load_cwru, load_hit, load_uestc
from skxfer.signal import BEARINGS, StatisticsTransformer, add_noise, make_windows

BEARING = ("normal", "inner", "outer", "ball")
PARTS = ("outer", "inner", "ball", "cage")
ROTOR = ("normal", "unbalance", "misalignment")


@cache
def listed(folder: str):
    """Return ``{(rig, machine): {condition: recordings}}`` for a folder with a recordings.csv."""
    found = defaultdict(lambda: defaultdict(list))
    archives = {path.stem: np.load(path) for path in (data_folder() / folder).glob("*.npz")}
    with (data_folder() / folder / "recordings.csv").open() as file:
        for row in csv.DictReader(file):
            orders = FaultOrders(**{p: float(row[p]) for p in PARTS}) if row["outer"] else None
            seconds = row["seconds"] and timedelta(seconds=float(row["seconds"]))
            recording = Recording(
                archives[row["rig"]][row["key"]],
                float(row["rate"]),
                rpm=float(row["rpm"]),
                label=row["label"] or None,
                fault_orders=orders,
                name=row["key"],
                time=datetime(2020, 1, 1) + seconds if row["seconds"] else None,
                unit=row["unit"] or None,
            )
            found[row["rig"], row["machine"]][row["condition"]].append(recording)
    return found


@cache
def machines():
    """Return the same for the folder rigs/ and for CWRU, HIT and UESTC."""
    found = deepcopy(listed("rigs"))
    for load in (0, 2):
        for sensor, bearing in (("DE", "6205"), ("FE", "6203")):
            loaded = load_cwru(data_folder() / "cwru", load=load, size=7, sensor=sensor)
            found["cwru", f"cwru-{sensor}"][str(load)] += [
                replace(r, fault_orders=BEARINGS[bearing]) for r in loaded if r.label == "normal"
            ]
    for rpm in (600, 1200):
        found["hit", "hit"][rpm] = load_hit(data_folder() / "hit", rpm=rpm)
    for rpm in (800, 1000, 1400):
        found["uestc", "uestc"][rpm] = load_uestc(data_folder() / "uestc", rpm=rpm)
    return found


def domains(rig: str, labels: tuple[str, ...], channel: int = 0) -> list[Domain]:
    """Return one channel of a rig's recordings with these labels, by operating condition."""
    every = machines() | listed("more_rigs")
    groups = [
        g for (name, _), conditions in every.items() if name == rig for g in conditions.values()
    ]
    return [[one_channel(r, channel) for r in group if r.label in labels] for group in groups]


def one_channel(r: Recording, channel: int = 0) -> Recording:
    return Recording(r.channels[channel], r.sampling_rate, rpm=r.rpm, label=r.label)


def between_sensors(rig: str, labels: tuple[str, ...]) -> list[Task]:
    """Return the tasks from each of a rig's three sensors to the next, at each condition."""
    a, b, c = (domains(rig, labels, channel) for channel in range(3))
    return list(zip(a + b + c, b + c + a, strict=True))


def tasks_by_rig() -> dict[str, list[Task]]:
    """Return the tasks within each rig, and under "across rigs" those from one rig to another."""
    suites, adi = real_tasks(), domains("adi", BEARING)
    ims, paderborn = domains("ims", BEARING)[0][::4], domains("paderborn", BEARING)
    tasks = {rig: [task for name in names for task in suites[name]] for rig, names in RIGS.items()}
    tasks["across rigs"] += [
        *permutations((adi[3], cwru(load=2)), 2),
        *permutations((adi[1], uestc(800)), 2),
        *permutations((paderborn[0], hit(600)), 2),
        (adi[5], hit(600)),
        (uestc(1000), paderborn[1]),
        *((source, ims) for source in (cwru(load=2), adi[3], hit(1200))),
    ]
    return tasks | {
        "ADI": [*permutations(adi, 2), *permutations(domains("adi", ROTOR), 2)][1::2]
        + between_sensors("adi", BEARING)[::2],
        "gearbox": list(permutations(domains("gearbox", ("normal", "tooth")), 2))
        + between_sensors("gearbox", ("normal", "tooth"))[::2],
        "FEMTO": list(permutations(domains("femto", ("normal", "faulty")), 2))[1::3],
        "Paderborn": list(permutations(paderborn, 2)),
        "fan": between_sensors("fan", ("normal", "faulty")),
    }


def window_features(task: Task, rng: np.random.Generator) -> tuple[dict, np.ndarray, np.ndarray]:
    """Return four kinds of features of a task's windows, their classes, and which are the target's.

    Each recording gives up to 24 windows of 1,024 samples, and each domain about 400 at most.
    """
    source, target = task
    windows = make_windows([*source, *target], 1024)
    count = min(24, 400 // max(len(source), len(target)))
    owners = [np.flatnonzero(windows.recording == i) for i in np.unique(windows.recording)]
    rows = np.concatenate([rng.permutation(indices)[:count] for indices in owners])
    X = np.asarray(windows.X)[rows]
    noisy = add_noise(X, -4, random_state=rng.integers(2**31))
    features = {
        "spectra": SpectrumTransformer().fit_transform(X),
        "log spectra": SpectrumTransformer("log").fit_transform(X),
        "at -4 dB": SpectrumTransformer().fit_transform(noisy),
        "statistics": scale(StatisticsTransformer().fit_transform(X).astype(float)),
    }
    classes = np.unique(windows.labels[rows], return_inverse=True)[1]
    return features, classes, windows.recording[rows] >= len(source)
