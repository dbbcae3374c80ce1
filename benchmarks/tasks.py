"""Transfer tasks on the public recordings in the folder that SKXFER_DATA names."""

import os
from dataclasses import replace
from functools import cache
from itertools import permutations
from pathlib import Path

import numpy as np

from skxfer import FaultOrders, Recording
from skxfer.datasets import load_cwru, load_hit, load_uestc, simulate_domain
from skxfer.signal import add_noise

Domain = list[Recording]
Task = tuple[Domain, Domain]
SIZES = (7, 14, 21)
LOADS = (0, 2, 3)
RIGS = {
    "CWRU": ("sensor", "severity", "load", "load-10-class"),
    "UESTC": ("speed",),
    "HIT": ("speed-7-class",),
    "across rigs": ("machine", "other-bearing"),
}


def data_folder() -> Path:
    if not os.environ.get("SKXFER_DATA"):
        raise SystemExit("Set SKXFER_DATA to the folder that docs/benchmarks.md describes.")
    return Path(os.environ["SKXFER_DATA"])


@cache
def cwru(**selection: object) -> Domain:
    return load_cwru(data_folder() / "cwru", **selection)


@cache
def uestc(rpm: int) -> Domain:
    return load_uestc(data_folder() / "uestc", rpm=rpm)


@cache
def hit(rpm: int, by_size: bool = False) -> Domain:
    return load_hit(data_folder() / "hit", rpm=rpm, by_size=by_size)


def part(recording: Recording, start: float, stop: float) -> Recording:
    """Cut a recording to the span between two shares of its length."""
    n = len(recording.signal)
    return replace(recording, signal=recording.signal[int(start * n) : int(stop * n)])


def without(domain: Domain, label: object) -> Domain:
    return [recording for recording in domain if recording.label != label]


def severity_tasks(**selection: object) -> list[Task]:
    tasks = []
    for a, b in permutations(SIZES, 2):
        # Both sides would use the one healthy record, so each gets its own half.
        (healthy, *source), (_, *target) = cwru(size=a, **selection), cwru(size=b, **selection)
        tasks.append(([part(healthy, 0, 0.5), *source], [part(healthy, 0.5, 1), *target]))
    return tasks


def real_tasks() -> dict[str, list[Task]]:
    """Return 39 (source, target) pairs by kind of shift. Each domain's healthy record is first."""
    races = without(cwru(load=0, size=(7, 21)), "ball")
    fan_end = cwru(load=0, sensor="FE", fault_end="FE")
    return {
        "sensor": [
            (cwru(load=0, size=size, sensor=a), cwru(load=0, size=size, sensor=b))
            for size in SIZES
            for a, b in permutations(("DE", "FE"))
        ],
        "severity": severity_tasks(load=0),
        "load": [(cwru(load=a, size=21), cwru(load=b, size=21)) for a, b in permutations(LOADS, 2)],
        "load-10-class": [
            (cwru(load=a, by_size=True), cwru(load=b, by_size=True))
            for a, b in permutations(LOADS, 2)
        ],
        "speed": [(uestc(a), uestc(b)) for a, b in permutations((800, 1000, 1400), 2)],
        "speed-7-class": [(hit(a, True), hit(b, True)) for a, b in permutations((600, 1200))],
        "machine": [(a, b) for rpm in (600, 1200) for a, b in permutations((races, hit(rpm)))],
        "other-bearing": [(races, fan_end), (hit(1200), fan_end), (fan_end, hit(600))],
    }


def simulated_tasks(count: int = 24) -> list[Task]:
    """Return pairs of machines, speeds, severities and bearings that no default was chosen on."""
    rng, tasks = np.random.default_rng(2027), []

    def draw(machine: int) -> Domain:
        balls = int(rng.integers(7, 15))
        return simulate_domain(
            machine=machine,
            rpm=rng.uniform(900, 2400),
            severity=rng.uniform(0.4, 1.2),
            fault_orders=FaultOrders.from_geometry(balls, rng.uniform(1.5, 2.1) / balls, 1.0),
        )

    for index in range(count):
        tasks.append((draw(1000 + index), draw(1000 + index + count * (index % 3 > 0))))
    return tasks


def noisy(tasks: list[Task], snr: float) -> list[Task]:
    rng = np.random.RandomState(0)
    return [
        tuple(
            [replace(r, signal=add_noise(r.signal, snr, random_state=rng)) for r in side]
            for side in task
        )
        for task in tasks
    ]


def unlabelled(domain: Domain) -> Domain:
    return [replace(recording, label=None) for recording in domain]
