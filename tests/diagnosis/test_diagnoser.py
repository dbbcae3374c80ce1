import pickle
from dataclasses import replace
from enum import Enum

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.svm import SVC

from skxfer import Diagnoser, HTMScorer, MKJDAClassifier, SpectrumTransformer, diagnose
from skxfer.datasets import simulate_domain
from skxfer.model_selection import TransductiveSplit
from skxfer.signal import FingerprintTransformer

CLASSES = ["normal", "inner", "outer", "ball"]
SOURCE = simulate_domain(duration=2)
TARGET = [replace(r, label=None) for r in simulate_domain(rpm=1700, duration=2)]
LATER = [
    *simulate_domain(rpm=1701, duration=1.3, sampling_rate=20_000, random_state=1),
    *simulate_domain(["outer"], sampling_rate=5000, n_channels=2),
    replace(TARGET[1], rpm=None),
    replace(TARGET[2], fault_orders=None),
    replace(TARGET[0], signal=np.random.default_rng(0).normal(size=9000)),
]
SAID = [*CLASSES, "outer", "inner", "outer", "unknown"]


@pytest.fixture(scope="module")
def model():
    return Diagnoser().fit(SOURCE + TARGET)


def test_later_recordings_get_the_same_answer_alone_and_in_a_batch(model):
    before = pickle.dumps(model)
    assert model.predict(LATER).tolist() == SAID
    alone = np.vstack([model.predict_proba([recording]) for recording in LATER])
    assert_allclose(alone, model.predict_proba(LATER), atol=1e-4)
    assert pickle.dumps(model) == before


def test_the_confidence_is_the_probability_of_the_label(model):
    proba, verdicts = model.predict_proba(LATER), model.diagnose(LATER).recordings
    assert_allclose(proba.sum(axis=1), 1)
    assert model.classes_.tolist() == sorted(CLASSES)
    assert model.classes_[proba.argmax(axis=1)].tolist()[:-1] == [v.label for v in verdicts[:-1]]
    assert_allclose(proba.max(axis=1)[:-1], [v.confidence for v in verdicts[:-1]], atol=0.06)
    assert_allclose(proba[-1], 0.25)  # what cannot be judged says nothing between the classes


def test_it_clones_and_pickles(model):
    assert pickle.loads(pickle.dumps(model)).predict(LATER).tolist() == SAID
    with pytest.raises(NotFittedError):
        clone(model).predict(LATER)


@pytest.mark.parametrize(
    "classifier", [MKJDAClassifier(SVC()), MKJDAClassifier(target_prior="source", n_components=3)]
)
def test_it_takes_any_classifier(classifier):
    assert Diagnoser(classifier).fit(SOURCE + TARGET).predict(TARGET).tolist() == CLASSES
    assert classifier.views is None


@pytest.mark.parametrize(("y", "healthy"), [([3, 0, 1, 2], 3), (["ok", "IR", "OR", "B"], "OK")])
def test_y_replaces_the_labels(y, healthy):
    model = Diagnoser(healthy_label=healthy).fit(SOURCE + TARGET, [*y, -1, -1, None, None])
    other = simulate_domain(machine=4, duration=2)
    assert model.predict(TARGET + other).tolist() == y + y
    assert model.score(TARGET, y) == 1


def test_a_generator_is_read_once_and_no_waveform_is_kept():
    long = simulate_domain(duration=4, sampling_rate=100_000)
    model = Diagnoser(n_jobs=2).fit(recording for recording in long)
    assert len(pickle.dumps(model)) < long[0].signal.nbytes / 4
    assert model.predict(iter(long)).tolist() == CLASSES


def test_it_is_searched_and_cross_validated():
    grid = {"classifier__bandwidth": [0.3, 3]}
    search = GridSearchCV(
        Diagnoser(MKJDAClassifier()),
        grid,
        scoring=HTMScorer(),
        cv=TransductiveSplit(),
        error_score="raise",
    )
    assert search.fit(SOURCE + TARGET).predict(TARGET).tolist() == CLASSES
    assert cross_val_score(Diagnoser(), SOURCE * 2, CLASSES * 2, cv=2).tolist() == [1, 1]


def test_machines_do_not_affect_each_other():
    def machine(name, seed, **settings):
        made = simulate_domain(["normal", *CLASSES], machine=seed, duration=2, **settings)
        return [replace(r, machine=name, label=None if i else "normal") for i, r in enumerate(made)]

    first, second = machine("a", 0, rpm=1700), machine("b", 0, rpm=1600, severity=0.4)
    alone, together = (diagnose(SOURCE, target).recordings for target in (first, first + second))
    assert [v.confidence for v in together[:5]] == [v.confidence for v in alone]


def test_rate_gives_away_no_label():
    source = [*simulate_domain(["normal"], sampling_rate=48_000, duration=2), *SOURCE[1:]]
    target = [TARGET[0], *simulate_domain(CLASSES[1:], sampling_rate=48_000, duration=2)]
    assert Diagnoser().fit(source).predict(target).tolist() == CLASSES


def test_one_machines_labelled_faults_teach_only_that_machine():
    first = [replace(r, machine="a") for r in TARGET]
    names = ["gear", "normal", "pitting", "other"]
    second = [replace(r, machine="b", label=n) for r, n in zip(SOURCE, names, strict=True)]
    second[1] = replace(simulate_domain(["unbalance"])[0], machine="b", label="normal")
    result = diagnose([], [*first, *second, replace(TARGET[2], machine="b")])
    assert [v.label for v in result.recordings[:4]] == CLASSES
    assert result.recordings[-1].label == "pitting"


def test_a_source_of_faults_alone_invents_none():
    result = diagnose(SOURCE[1:], TARGET[:1])
    assert result.recordings[0].label == "normal"
    assert "No class is called 'normal'" in result.notes[0]


@pytest.mark.parametrize("y", [["OK", "a", "b", "c"], [0, 1, 2, 3]])
def test_labels_from_pandas_with_gaps(y):
    model = Diagnoser(healthy_label=y[0] and "normal").fit(
        SOURCE + TARGET, pd.Series(y + [None] * 4)
    )
    assert model.predict(TARGET).tolist() == y
    assert model.diagnose(TARGET).recordings[0].status == "healthy"


@pytest.mark.parametrize("scoring", ["neg_log_loss", "accuracy"])
@pytest.mark.parametrize("y", [CLASSES, [0, 1, 2, 3]])
def test_scikit_learns_scorers_work(scoring, y):
    model = Diagnoser(healthy_label=y[0])
    scores = cross_val_score(
        model, SOURCE + TARGET, y * 2, cv=2, scoring=scoring, error_score="raise"
    )
    assert scores == pytest.approx([float(scoring == "accuracy")] * 2, abs=0.1)


def test_what_is_no_class_among_numbers_is_minus_one():
    model = Diagnoser(healthy_label=0).fit(SOURCE, [0, 1, 2, 3])
    assert model.predict([TARGET[2], LATER[-1]]).tolist() == [2, -1]


@pytest.mark.parametrize("base", [None, str, int])
def test_labels_may_be_members_of_an_enum(base):
    values = CLASSES if base is str else range(4)
    members = list(
        Enum("State", dict(zip(map(str.upper, CLASSES), values, strict=True)), type=base)
    )
    source = [replace(r, label=member) for r, member in zip(SOURCE, members, strict=True)]
    result = diagnose(source, [*TARGET, LATER[-1]])
    assert all(v.label is m for v, m in zip(result.recordings, members, strict=False))
    assert [v.status for v in result.recordings] == ["healthy", *["alarm"] * 3, "unjudged"]
    assert result.diagnoser.score(source) == 1
    assert result.diagnoser.predict_proba(TARGET).shape == (4, 4)


def test_the_likeness_is_a_pipeline_that_runs_on_recordings(model):
    pipeline = model.likeness_[None, None]
    assert [type(step) for step in pipeline] == [FingerprintTransformer, MKJDAClassifier]
    assert model.classes_[pipeline.predict(TARGET)].tolist() == CLASSES
    assert_allclose(model.transform(TARGET), pipeline[0].transform(TARGET), atol=1e-6)


@pytest.mark.parametrize(
    "steps",
    [
        {"features": SpectrumTransformer()},
        {"features": FingerprintTransformer(max_frequency=2000)},
        {"classifier": LogisticRegression(C=100)},
    ],
    ids=str,
)
def test_each_step_of_the_likeness_can_be_replaced(steps):
    model = Diagnoser(**steps).fit(SOURCE + TARGET)
    assert model.predict(TARGET).tolist() == CLASSES
    for name, step in steps.items():
        assert model.likeness_[None][name].get_params() == step.get_params()


def test_a_source_teaches_orders_that_no_bearing_states():
    source, target = ([replace(r, fault_orders=None) for r in side] for side in (SOURCE, TARGET))
    assert Diagnoser().fit(source + target).predict(target).tolist() == CLASSES
    assert diagnose(source[:2], target[2:3]).recordings[0].label == "unknown"
