"""The accuracy of `diagnose`: shifts, class mixes, unseen faults, anchors and confidence.

Accuracy is the share of right verdicts, averaged over tasks. Without adaptation, the same evidence
is weighed with the likeness that the source alone gives.
"""

import argparse
from dataclasses import replace
from itertools import permutations, product

import numpy as np
from rigs import disturbed, listed, machines, with_impacts
from sklearn.metrics import roc_auc_score
from tasks import (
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
from skxfer.metrics import false_alarm_rate, missing_alarm_rate

JUDGED = []  # (confidence, whether right) of each verdict that names a class


def run(source: Domain, target: Domain, anchors: Domain = ()) -> list[tuple]:
    verdicts = diagnose(source, [*unlabelled(target), *anchors]).recordings[: len(target)]
    pairs = list(zip(target, verdicts, strict=True))
    JUDGED.extend(
        (v.confidence, v.label == r.label) for r, v in pairs if r.label and v.label != "unknown"
    )
    return pairs


def report(name: str, tasks: list[tuple]) -> None:
    scores, verdicts, invented = [], [], 0
    for task in tasks:
        pairs = run(*task)
        shares = [(v.label == r.label, v.baseline_label == r.label) for r, v in pairs]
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


def neighbours(labels: tuple[str, ...]) -> list[Task]:
    """Return ADI's tasks between two loads, or two speeds that differ twofold at most."""
    sides = [[r for r in own if r.label in labels] for own in machines()["adi", "adi"].values()]
    return [(a, b) for a, b in permutations(sides, 2) if 0.5 <= a[0].rpm / b[0].rpm <= 2]


def shifts() -> None:
    others = {
        "severity, 2 and 3 hp": severity_tasks(load=2) + severity_tasks(load=3),
        "severity, from the far sensor": severity_tasks(load=2, sensor="FE"),
        "simulated": simulated_tasks(),
        "Paderborn": paderborn_tasks(),
        "Paderborn's excerpts": list(
            permutations(listed("more_rigs")["paderborn", "paderborn"].values(), 2)
        ),
        "ADI's bearings": neighbours(("normal", "inner", "outer", "ball")),
        "ADI's rotor": neighbours(("normal", "unbalance", "misalignment")),
    }
    for name in ("severity", "machine"):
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
                new.append(is_new)
                flagged.append(v.label not in {known.label for known in source})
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


def plant() -> None:
    """No source: each recording alone, and each life against its own first fifth."""
    ways = {
        "stated speed": lambda r, i: r,
        "speed 12% off": lambda r, i: replace(r, rpm=r.rpm * (0.88, 1.12)[i % 2]),
        "no speed": lambda r, i: replace(r, rpm=None),
        "white noise at 0 dB": lambda r, i: disturbed(r, np.random.default_rng(i))[0],
        "knocks": lambda r, i: disturbed(r, np.random.default_rng(i))[1],
        "other impacts": lambda r, i: with_impacts(r, np.random.default_rng(i)),
        "no bearing stated": lambda r, i: replace(r, fault_orders=None),
    }
    every = [
        r
        for (rig, _), conditions in (machines() | listed("more_rigs")).items()
        for group in conditions.values()
        for r in group[:: 3 if rig == "ims" else 1]
        if r.fault_orders and rig != "femto"
    ]
    races = [r for r in every if r.label in ("normal", "outer", "inner")]
    for name, way in ways.items():
        for kind, own in (
            ("healthy", [r.label == "normal" for r in races]),
            ("races", [r.label != "normal" for r in races]),
        ):
            report(f"{kind}, {name}", [([], [way(r, i)]) for i, r in enumerate(races) if own[i]])
    report("balls, stated speed", [([], [r]) for r in every if r.label == "ball"])
    before, after = [], []
    for conditions in machines().values():
        life = next(iter(conditions.values()))
        if life[0].time is not None:
            n = sum(r.time - life[0].time <= (life[-1].time - life[0].time) / 5 for r in life)
            for r, v in run([], life[n:], [replace(r, label="normal") for r in life[:n]]):
                if r.label is not None:
                    (before if r.label == "normal" else after).append(v.label == "normal")
    for name, said in (("before", before), ("after", after)):
        print(f"lives: {sum(said)} of {len(said)} recordings {name} the onset are called healthy")


def readings() -> None:
    """How often verdicts are right in each range of CSM, for which `Transfer.reading` has words."""
    sides = [g for (rig, _), c in machines().items() for g in c.values() if rig != "femto"]
    sides = [[r for r in side if r.label][:: 1 + len(side) // 13] for side in sides]
    rows = []
    for source, target in permutations(sides, 2):
        classes = {r.label for r in source}
        if len(classes) > 1 and (known := [r for r in target if r.label in classes]):
            result = diagnose(source, unlabelled(known))
            pairs = zip(known, result.recordings, strict=True)
            rows += [
                (result.transfer.reading[:26], v.label == r.label, v.label == "unknown")
                for r, v in pairs
            ]
    for words in sorted({row[0] for row in rows}):
        right, unknown = np.array([row[1:] for row in rows if row[0] == words]).T
        print(
            f"{words}...  {len(right)} verdicts, {right.mean():.0%} right,",
            f"{unknown.mean():.0%} unknown",
        )


def main() -> None:
    jobs = {job.__name__: job for job in (shifts, mixes, noise, unseen, knowledge, plant, readings)}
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
