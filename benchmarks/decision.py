"""Fit the decision's constants, and grade each rig with that rig left out of the fit."""

from itertools import permutations, product

import numpy as np
from rigs import disturbed, listed, machines
from sklearn.linear_model import LogisticRegression
from tasks import data_folder

from skxfer import MKJDAClassifier
from skxfer.datasets import load_cwru, simulate_domain
from skxfer.diagnosis._likeness import Layout, Likeness
from skxfer.diagnosis._record import as_records
from skxfer.signal import FingerprintTransformer, envelope_evidence

RACES = ("outer", "inner")


def every_machine():
    return machines() | listed("more_rigs")


def fit_race_depth():
    """Choose the depth that parts healthy races from damaged ones, counting each rig the same."""
    rows = []
    for (rig, _), conditions in every_machine().items():
        own = [r for group in conditions.values() for r in group if r.label in ("normal", *RACES)]
        for recording in own if rig != "femto" and own and own[0].bearings else ():
            depths = envelope_evidence(recording).depths
            parts = RACES if recording.label == "normal" else [recording.label]
            rows.append((rig, recording.label != "normal", max(depths.get(p, 0) for p in parts)))
    rigs, is_fault, depths = map(np.array, zip(*rows, strict=True))
    trials = np.arange(0.03, 0.2, 0.005)

    def chosen(kept):
        """Return the middle of the depths that cost least. A false alarm costs three misses."""
        _, group, sizes = np.unique(
            rigs + is_fault.astype(str), return_inverse=True, return_counts=True
        )
        weights = kept * np.where(is_fault, 1, 3) / sizes[group]
        costs = ((depths > trials[:, None]) != is_fault) @ weights
        return trials[costs < costs.min() + 0.05].mean()

    print(f"Race depth from all rigs: {chosen(np.ones(len(rigs))):.3f}")
    print("\n| Rig left out | Depth | Healthy races accused | Damaged races found |")
    print("|---|--:|--:|--:|")
    for rig in np.unique(rigs):
        limit, own = chosen(rigs != rig), rigs == rig
        counts = [
            f"{np.sum(depths[k] > limit)} of {k.sum()}" for k in (own & ~is_fault, own & is_fault)
        ]
        print(f"| {rig} | {limit:.3f} |", " | ".join(counts), "|")


def pairs():
    """Return the correlations of many a source and recording, whether they are of one rig, and the
    rigs of both. Simulated machines add many strangers that share a speed."""
    rng, domains = np.random.default_rng(0), []
    for (rig, _), conditions in every_machine().items():
        for group in list(conditions.values())[:4] if rig not in ("femto", "engine") else ():
            domains.append((rig, [r for r in group if r.label][:: 1 + len(group) // 13]))
    for load, sensor in product((0, 2), ("DE", "FE")):
        domains.append(
            ("cwru", load_cwru(data_folder() / "cwru", load=load, size=21, sensor=sensor))
        )
    for machine, rpm in product(range(8), (1800, 1500)):
        domains.append((f"simulated {machine}", simulate_domain(machine=machine, rpm=rpm)))
    rows, steps = [], (FingerprintTransformer(), MKJDAClassifier())
    for version in (lambda r: r, lambda r: disturbed(r, rng)[0]):
        measured = [(rig, as_records(rig, list(map(version, own)))) for rig, own in domains]
        measured = [(rig, [r for r in own if r.running]) for rig, own in measured]
        for (rig, source), (other, target) in permutations(measured, 2):
            classes = sorted({record.label for record in source})
            if len(classes) > 1 and target and (rig == other or rng.random() < 0.3):
                likeness = Likeness(source, classes, steps)
                own = likeness.source(likeness.layout.shared_with(min(map(Layout.of, target))))
                _, prints = own.transform([(record, record.running[0]) for record in target])
                figures = own.correlations(prints, own.unadapted.trusted)
                rows += [(row, rig == other, rig, other) for row in figures]
    return [np.array(column) for column in zip(*rows, strict=True)]


def fit_trust():
    X, same, sources, targets = pairs()
    model = LogisticRegression(C=3, class_weight="balanced").fit(X, same)
    caution = np.log(4)  # to trust a stranger costs more than to doubt a twin
    coefficients = np.r_[model.intercept_ - caution, model.coef_[0]]
    print("\nSame machine:", tuple(coefficients.round(1).tolist()))
    print("\n| Rig left out | Its own recordings trusted | Others' trusted |\n|---|--:|--:|")
    for rig in sorted({name.split()[0] for name in sources[same]}):
        own = np.char.startswith(sources, rig) | np.char.startswith(targets, rig)
        trusted = model.fit(X[~own], same[~own]).decision_function(X[own]) > caution
        print(f"| {rig} | {trusted[same[own]].mean():.0%} | {trusted[~same[own]].mean():.1%} |")


if __name__ == "__main__":
    fit_race_depth()
    fit_trust()
