"""The accuracy of `diagnose`: shifts, class mixes, unseen faults, anchors and confidence.

Accuracy is the share of windows labelled rightly, averaged over a target's recordings.
"""

import argparse
from dataclasses import replace
from itertools import product

import numpy as np
from sklearn.metrics import roc_auc_score
from tasks import (
    RIGS,
    Domain,
    Task,
    cwru,
    hit,
    noisy,
    paderborn_tasks,
    part,
    real_tasks,
    severity_tasks,
    simulated_tasks,
    uestc,
    unlabelled,
    without,
)

from skxfer import diagnose
from skxfer.datasets import simulate_domain
from skxfer.diagnosis import default_pipeline
from skxfer.metrics import false_alarm_rate, missing_alarm_rate
from skxfer.signal import make_windows

JUDGED = []  # (confidence, whether right) of each verdict that names a class


def run(source: Domain, target: Domain, anchors: Domain = ()) -> list[tuple]:
    verdicts = diagnose(source, [*unlabelled(target), *anchors]).recordings[: len(target)]
    pairs = list(zip(target, verdicts, strict=True))
    JUDGED.extend((v.confidence, v.label == r.label) for r, v in pairs if v.label != "unknown")
    return pairs


def report(name: str, tasks: list[tuple]) -> None:
    scores, verdicts, invented = [], [], 0
    for task in tasks:
        pairs = run(*task)
        shares = [
            [np.mean(w == r.label) for w in (v.window_labels, v.baseline_window_labels)]
            for r, v in pairs
        ]
        scores.append(100 * np.mean(shares, axis=0))
        verdicts += [(v.label == r.label, v.label == "unknown") for r, v in pairs]
        invented += sum(
            r.label == "normal" and v.label not in (r.label, "unknown") for r, v in pairs
        )
    adapted, plain = np.array(scores).T
    right, unknown = np.sum(verdicts, axis=0)
    print(
        f"{name:42}{len(tasks):4} tasks  {adapted.mean():6.2f}%  unadapted {plain.mean():5.1f}%  "
        f"harmed {np.sum(adapted < plain - 5)}  verdicts: {right} right, {unknown} unknown, "
        f"{len(verdicts) - right - unknown} wrong, {invented} of them a fault on a healthy machine",
        flush=True,
    )


def one_rig_pairs() -> list[Task]:
    return [
        task for name, suite in real_tasks().items() if name != "other-bearing" for task in suite
    ]


def shifts() -> None:
    others = {
        "severity, 2 and 3 hp": severity_tasks(load=2) + severity_tasks(load=3),
        "severity, from the far sensor": severity_tasks(load=2, sensor="FE"),
        "simulated": simulated_tasks(),
        "Paderborn": paderborn_tasks(),
    }
    for name in ("sensor", "severity", "load", "speed", "machine"):
        others[f"{name}, without speeds"] = [
            tuple([replace(r, rpm=None) for r in side] for side in task)
            for task in real_tasks()[name]
        ]
    for name, tasks in (real_tasks() | others).items():
        if tasks:
            report(name, tasks)


def mixes() -> None:
    for kind, pairs in (("real", one_rig_pairs()), ("simulated", simulated_tasks())):
        picks = [(s, t[0], t[1 + i % (len(t) - 1)]) for i, (s, t) in enumerate(pairs)]
        report(f"{kind}: healthy only", [(s, [healthy]) for s, healthy, _ in picks])
        report(f"{kind}: one fault only", [(s, [fault]) for s, _, fault in picks])
        report(f"{kind}: healthy and one fault", [(s, rest) for s, *rest in picks])
    rigs = [cwru(load=0), hit(600), uestc(1000)]
    report("healthy only, from another rig", [(a, b[:1]) for a in rigs for b in rigs if a is not b])
    fleets = [
        [simulate_domain(["normal"], machine=2000 + 3 * i + k)[0] for k in range(3)]
        for i in range(12)
    ]
    report(
        "three healthy simulated machines",
        [(simulate_domain(machine=3000 + i), fleet) for i, fleet in enumerate(fleets)],
    )


def noise() -> None:
    tasks = [task for suite in real_tasks().values() for task in suite]
    for snr in (-4, -10):
        buried = noisy(tasks, snr)
        report(f"{snr} dB", buried)
        report("  healthy only", [(source, target[:1]) for source, target in buried])
        report("  healthy and one fault", [(s, [t[0], t[-1]]) for s, t in buried])


def unseen() -> None:
    suites = real_tasks()
    hidden = [(without(s, r.label), t) for s, t in suites["load"] + suites["speed"] for r in t[1:]]
    groups = {
        "real, beside known ones": hidden,
        "real, alone": [
            (s, [r for r in t if r.label not in {k.label for k in s}]) for s, t in hidden
        ],
        "misalignment and looseness": [
            (
                simulate_domain(machine=4000 + i),
                simulate_domain(
                    (*("normal", "inner", "outer", "ball"), fault),
                    machine=4000 + i + 50 * (i % 2),
                    rpm=1400,
                ),
            )
            for i, fault in enumerate(["misalignment"] * 6 + ["looseness"] * 6)
        ],
    }
    for name, tasks in groups.items():
        new, flagged, healthy = [], [], 0
        for source, target in tasks:
            for r, v in zip(target, diagnose(source, unlabelled(target)).recordings, strict=True):
                is_new = r.label not in {known.label for known in source}
                new += [is_new] * len(v.window_is_novel)
                flagged += list(v.window_is_novel)
                healthy += is_new and v.label == "normal"
        far = "" if all(new) else f"FAR {100 * false_alarm_rate(new, flagged):.1f}%  "
        mar = 100 * missing_alarm_rate(new, flagged)
        print(
            f"unseen: {name:34}{len(tasks):4} tasks  {far}MAR {mar:.1f}%  called healthy {healthy}"
        )


def knowledge() -> None:
    """Half of the target's healthy recording is the anchor, and the other half is judged."""
    rigs = [cwru(load=0), hit(1200), uestc(1000)]
    pairs = real_tasks()["sensor"] + [(a, b) for a in rigs for b in rigs if a is not b]
    lone = [
        (s, [r], [part(t[0], 0, 0.5)])
        for s, t in pairs
        for r in [part(t[0], 0.5, 1), *t[1:4]]
        if r.label in {known.label for known in s}
    ]
    report("one recording, other sensor or rig", [task[:2] for task in lone])
    report("  with a healthy anchor", lone)
    sizes = [(a, b, c) for a, b, c in product((7, 14, 21), repeat=3) if len({a, b, c}) == 3]
    singles = [(a, b, [r]) for a, b, c in sizes for r in cwru(load=3, size=c)]
    report("one recording, one source", [(cwru(load=0, size=a), t) for a, _, t in singles])
    report(
        "  two sources", [(cwru(load=0, size=a) + cwru(load=2, size=b), t) for a, b, t in singles]
    )


def left_out() -> None:
    """Choose the public settings on the other rigs, and score them on the rig left out."""
    settings = list(product((1, 3, 9), (0.3, 1, 3), (10, 30), (0.001, 0.01, 1)))
    suites, scores = real_tasks(), {}
    for rig, names in RIGS.items():
        rows = []
        for source, target in (task for name in names for task in suites[name]):
            windows = make_windows([*source, *target])
            pipeline, in_target = default_pipeline(windows), windows.recording >= len(source)
            X, y = pipeline[0].fit_transform(windows.X), np.where(in_target, "-1", windows.labels)
            rows.append([])
            for lines, bandwidth, k, regularization in settings:
                model = pipeline[1].set_params(bandwidth=bandwidth, n_components=k)
                model.regularization, model.view_weights[1] = regularization, lines
                rows[-1].append(model.fit(X, y).score(X[in_target], windows.labels[in_target]))
        scores[rig] = 100 * np.mean(rows, axis=0)
    print("Settings are (weight of the lines, bandwidth, k, λ); ties among the best are averaged.")
    for rig, own in scores.items():
        others = np.mean([values for name, values in scores.items() if name != rig], axis=0)
        best = others >= others.max() - 1e-9
        print(
            f"{rig:12} chosen elsewhere {own[best].mean():6.2f}% ({best.sum()} tied), "
            f"default {own[settings.index((3, 1, 30, 0.01))]:6.2f}%, worst {own.min():6.2f}%"
        )


def main() -> None:
    jobs = {job.__name__: job for job in (shifts, mixes, noise, unseen, knowledge, left_out)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jobs", nargs="*", help=f"any of {', '.join(jobs)}; default all")
    for name in parser.parse_args().jobs or jobs:
        jobs[name]()
    if JUDGED and not all(right for _, right in JUDGED):
        confidence, right = map(np.array, zip(*JUDGED, strict=True))
        print(
            f"confidence: AUC {roc_auc_score(right, confidence):.2f}; below 0.8 are "
            f"{np.sum(confidence[~right] < 0.8)} of {np.sum(~right)} wrong verdicts and "
            f"{np.sum(confidence[right] < 0.8)} of {right.sum()} right ones"
        )


if __name__ == "__main__":
    main()
