"""The verdicts of `diagnose` on real recordings, its speed, and the fit of its trust."""

import argparse
import time
import tracemalloc
from collections import Counter, defaultdict
from dataclasses import replace
from functools import partial
from itertools import permutations, product

import numpy as np
from rigs import BEARING, ROTOR, listed, machines
from scipy.signal import hilbert, lfilter, welch
from sklearn.linear_model import LogisticRegression
from tasks import cwru, hit, noisy, real_tasks, severity_tasks, unlabelled, without

from skxfer import MKJDAClassifier, diagnose
from skxfer.datasets import simulate_domain
from skxfer.diagnosis._likeness import Layout, Likeness
from skxfer.diagnosis._recordings import measure_all
from skxfer.signal import FingerprintTransformer, add_noise


def tally(pairs) -> str:
    """Count the (truth, label) pairs that are right / unknown / wrong."""
    counts = Counter(0 if said == truth else 1 if said == "unknown" else 2 for truth, said in pairs)
    return " / ".join(str(counts[kind]) for kind in range(3))


def in_noise(r, seed=0):
    return replace(r, signal=add_noise(r.channels, 0, random_state=seed).T)


def knocked(r, seed):
    """Add five random knocks a second, with the recording's own power."""
    rng, n = np.random.default_rng(seed), len(r.signal)
    strikes = rng.normal(size=n) * (rng.random(n) < 5 / r.sampling_rate)
    pole = np.exp((-500 + 2j * np.pi * rng.uniform(1000, 4000)) / r.sampling_rate)
    knocks = lfilter([1], np.poly([pole, pole.conjugate()]).real, strikes)
    added = np.outer(r.channels.std(axis=1), knocks / (knocks.std() or 1))
    return replace(r, signal=(r.channels + added).T)


def alone() -> None:
    """No source: each recording by itself, and each life against its first fifth."""
    every = [
        r
        for (rig, _), conditions in (machines() | listed("more_rigs")).items()
        for group in conditions.values()
        for r in group[:: 3 if rig == "ims" else 1]
        if r.fault_orders and rig != "femto" and r.label in BEARING
    ]
    ways = {
        "Its speed stated": lambda r, i: r,
        "A speed 12% off": lambda r, i: replace(r, rpm=r.rpm * (0.88, 1.12)[i % 2]),
        "No speed": lambda r, i: replace(r, rpm=None),
        "White noise at 0 dB": in_noise,
        "Five knocks a second": knocked,
    }
    print("| The recording has | Healthy | Race faults | Ball faults |\n|---|--:|--:|--:|")
    for name, way in ways.items():
        verdicts = diagnose([], (way(r, i) for i, r in enumerate(every))).recordings
        kinds = (["normal"], ["inner", "outer"], ["ball"])
        pairs = [(v.given_label, v.label) for v in verdicts]
        print(f"| {name} |", *(tally(p for p in pairs if p[0] in k) + " |" for k in kinds))
    statuses = defaultdict(Counter)
    for life, *_ in (conditions.values() for conditions in machines().values()):
        if life[0].time is not None:
            n = sum(r.time - life[0].time <= (life[-1].time - life[0].time) / 5 for r in life)
            target = [replace(r, label="normal" if i < n else None) for i, r in enumerate(life)]
            for r, v in zip(life[n:], diagnose([], target).recordings[n:], strict=True):
                statuses[r.label and r.label != "normal"][v.status] += 1
    print("\nLives, before the onset:", dict(statuses[False]), "after it:", dict(statuses[True]))


def transfer() -> None:
    """With a source: the mean accuracy of the tasks, with and without adaptation."""
    suites = real_tasks()
    across = suites.pop("machine") + suites.pop("other-bearing")
    within = [task for suite in suites.values() for task in suite]
    adi = [
        (a, b)
        for labels in (BEARING, ROTOR)
        for sides in [machines()["adi", "adi"].values()]
        for a, b in permutations([[r for r in side if r.label in labels] for side in sides], 2)
        if 0.5 <= a[0].rpm / b[0].rpm <= 2
    ]
    rows = {
        "Sensor, fault size, load or speed (CWRU, UESTC, HIT)": within,
        "The same, in white noise at -4 dB": noisy(within, -4),
        "The same, with a target of one recording": [
            (source, [r]) for i, (source, t) in enumerate(within) for r in (t[0], t[1 + i % 3])
        ],
        "Load or speed (ADI)": adi,
        "Fault size, from the far sensor (CWRU)": severity_tasks(load=2, sensor="FE"),
        "Another machine or bearing": across,
        "A fault that the source lacks (CWRU)": [
            (without(source, r.label), [r]) for source, target in suites["load"] for r in target[1:]
        ],
    }
    print("| Shift | Tasks | Accuracy | Unadapted | Verdicts |\n|---|--:|--:|--:|--:|")
    readings, healthy = defaultdict(list), []
    for name, tasks in rows.items():
        scores, pairs = [], []
        for source, target in tasks:
            result = diagnose(source, unlabelled(target))
            said = list(zip((r.label for r in target), result.recordings, strict=True))
            scores.append(np.mean([(v.label == t, v.baseline_label == t) for t, v in said], axis=0))
            pairs += (labels := [(truth, v.label) for truth, v in said])
            readings[result.transfer.reading[:21]] += labels
        healthy += [pair for pair in pairs if pair[0] == "normal"]
        adapted, plain = 100 * np.mean(scores, axis=0)
        print(f"| {name} | {len(tasks)} | {adapted:.1f} | {plain:.1f} | {tally(pairs)} |")
    print("\nHealthy recordings:", tally(healthy))
    print(*(f"{words}... {tally(pairs)}" for words, pairs in readings.items()), sep="\n")


def speed() -> None:
    """The processor time of `diagnose` over that of one SciPy envelope spectrum a recording."""

    def envelope_spectra(recordings):
        for r in recordings:
            welch(np.abs(hilbert(r.channels)), nperseg=8192)

    def seconds(job):
        start = time.process_time()
        job()
        return time.process_time() - start

    short = [r for k in range(100) for r in simulate_domain(machine=8, duration=2, random_state=k)]
    cases = {
        "CWRU and HIT": (cwru(load=0), hit(600)),
        "CWRU alone": (cwru(load=0), cwru(load=2)),
        "8 of 60 s": [
            simulate_domain(machine=m, duration=60, sampling_rate=25_600) for m in (7, 8)
        ],
        "400 of 2 s": ([], short),
    }
    for name, (source, target) in cases.items():
        jobs = partial(diagnose, source, target), partial(envelope_spectra, source + target)
        ours, peer = np.median([[seconds(job) for job in jobs] for _ in range(5)], axis=0)
        print(f"{name:16}{ours / peer:5.2f}")
    (fault,) = simulate_domain(["outer"], duration=60)
    hour = partial(diagnose, [], [replace(fault, signal=np.tile(fault.signal, 60))])
    taken = seconds(hour)
    tracemalloc.start()
    hour()
    print(f"An hour at 12 kHz: {taken:.1f} s, {tracemalloc.get_traced_memory()[1] >> 20} MiB")
    tracemalloc.stop()


def trust() -> None:
    """Fit `SAME_MACHINE`, on all rigs and without each. Simulated machines add many strangers."""
    domains = [
        (rig, [r for r in group if r.label][:: 1 + len(group) // 13])
        for (rig, _), conditions in (machines() | listed("more_rigs")).items()
        for group in list(conditions.values())[:4]
        if rig not in ("femto", "engine")
    ]
    domains += [("cwru", cwru(load=n, size=21, sensor=s)) for n, s in product((0, 2), ("DE", "FE"))]
    for machine, rpm in product(range(8), (1800, 1500)):
        domains.append((f"simulated {machine}", simulate_domain(machine=machine, rpm=rpm)))
    rng, rows = np.random.default_rng(0), []
    for version in (lambda r: r, lambda r: in_noise(r, rng.integers(2**31))):
        measured = [(rig, measure_all(rig, list(map(version, some)))) for rig, some in domains]
        measured = [(rig, [r for r in some if r.running]) for rig, some in measured]
        for (rig, source), (other, target) in permutations(measured, 2):
            classes = sorted({r.label for r in source})
            if len(classes) > 1 and target and (rig == other or rng.random() < 0.3):
                likeness = Likeness(source, classes, (FingerprintTransformer(), MKJDAClassifier()))
                fitted = likeness.source(likeness.layout.shared_with(min(map(Layout.of, target))))
                _, prints = fitted.transform([(r, r.running[0]) for r in target])
                figures = fitted.correlations(prints, fitted.unadapted.trusted)
                rows += [(row, rig == other, rig, other) for row in figures]
    X, same, sources, targets = map(np.array, zip(*rows, strict=True))
    model = LogisticRegression(C=3, class_weight="balanced").fit(X, same)
    caution = np.log(4)  # to trust a stranger costs more than to doubt a twin
    print("SAME_MACHINE:", np.r_[model.intercept_ - caution, model.coef_[0]].round(1))
    for rig in sorted({name.split()[0] for name in sources[same]}):
        left = np.char.startswith(sources, rig) | np.char.startswith(targets, rig)
        trusted = model.fit(X[~left], same[~left]).decision_function(X[left]) > caution
        itself, others = trusted[same[left]].mean(), trusted[~same[left]].mean()
        print(f"Without {rig}: trusts {itself:.0%} of that rig, and {others:.1%} of others")


if __name__ == "__main__":
    jobs = {job.__name__: job for job in (alone, transfer, speed, trust)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jobs", nargs="*", help=f"any of {', '.join(jobs)}; default all but trust")
    for name in parser.parse_args().jobs or list(jobs)[:3]:
        jobs[name]()
