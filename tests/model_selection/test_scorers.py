from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
import pytest
import sklearn
from numpy.testing import assert_array_equal
from scipy.linalg import sqrtm
from scipy.signal import resample_poly
from scipy.sparse import csr_matrix
from scipy.spatial.distance import cdist
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.covariance import shrunk_covariance
from sklearn.decomposition import PCA
from sklearn.dummy import DummyClassifier
from sklearn.model_selection import GridSearchCV, KFold, cross_validate
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer, scale
from sklearn.svm import SVC

from skxfer import CSMScorer, HTMScorer, MKJDAClassifier, SpectrumTransformer, stack_domains
from skxfer.datasets import simulate_domain
from skxfer.model_selection import DomainKFold, SourceScorer, TransductiveSplit
from skxfer.signal import FaultEvidenceTransformer, StatisticsTransformer

both = pytest.mark.parametrize("scorer", [CSMScorer(), HTMScorer()], ids=["CSM", "HTM"])


class Fixed:
    """Gives each known row a set answer."""

    def __init__(self, rows, answers):
        self.answers = {row.tobytes(): answer for row, answer in zip(rows, answers, strict=True)}

    def predict(self, X):
        return np.array([self.answers[row.tobytes()] for row in X])


def nearest(rows, answers):
    return KNeighborsClassifier(1).fit(rows, answers)


@both
@pytest.mark.parametrize("mix", [(30,) * 4, (60,), (50, 0, 10)])
def test_the_truth_beats_every_kind_of_mistake(blobs, scorer, mix):
    X_s, y_s, X_t, y_t = blobs(target=mix, shift=0.3)
    X, y = stack_domains(X_s, y_s, X_t)
    mistakes = [(y_t + 1) % 4, np.full(len(y_t), 3), np.arange(len(y_t)) % 4]
    assert scorer(Fixed(X_t, y_t), X, y) > max(scorer(Fixed(X_t, m), X, y) for m in mistakes)


@both
def test_adapting_beats_staying_with_the_nearest_class(blobs, scorer):
    X_s, y_s, X_t, _ = blobs()
    X, y = stack_domains(X_s, y_s, X_t)
    assert scorer(MKJDAClassifier().fit(X, y), X, y) > scorer(SVC().fit(X_s, y_s), X, y)


def test_the_score_is_the_stated_formula(blobs):
    X_s, y_s, X_t, y_t = blobs(target=(30, 30, 30))
    X, y = stack_domains(X_s, y_s, X_t)
    candidate, (X_s, X_t) = Fixed(X_t, y_t), np.split(scale(X), [len(X_s)])
    moved, residuals = X_s.copy(), X_s - [X_s[y_s == label].mean(0) for label in y_s]
    steps = [X_t[y_t == label].mean(0) - X_s[y_s == label].mean(0) for label in range(3)]
    for label, step in enumerate(steps):
        moved[y_s == label] += 0.5 * step + 0.25 * np.mean(steps, axis=0)
    whiten = np.linalg.inv(sqrtm(shrunk_covariance(np.cov(residuals.T), 1 / 3)))
    nearest = np.where(y_t[:, None] == y_s, cdist(X_t @ whiten, moved @ whiten), np.inf).min(axis=1)
    csm = np.mean(nearest / (nearest + np.sqrt(np.var(X_s @ whiten, axis=0).sum())))
    assert CSMScorer()(candidate, X, y) == pytest.approx(-csm)
    assert HTMScorer(alpha=0.5)(candidate, X, y) == pytest.approx(-csm / 2)


@both
def test_each_further_mistake_lowers_the_score(blobs, scorer):
    X_s, y_s, X_t, y_t = blobs(width=100)
    X, y = stack_domains(X_s, y_s, X_t)
    order = np.random.default_rng(0).permutation(len(y_t))
    scores = [scorer(Fixed(X_t, (y_t + (order < n)) % 4), X, y) for n in (0, 2, 10, 40)]
    assert np.all(np.diff(scores) < 0)


@pytest.mark.parametrize("by_label", [True, False])
def test_only_htm_rewards_flagging_a_condition_that_the_source_lacks(blobs, by_label):
    X_s, y_s, X_t, y_t = blobs(target=(25,) * 5, shift=0.1)
    X, y = stack_domains(X_s, y_s, X_t)
    forced = SVC().fit(X_s, y_s).predict(X_t)

    def flagging(rows):
        candidate = Fixed(X_t, np.where(rows & by_label, 9, forced))
        if not by_label:
            candidate.predict_novelty = Fixed(X_t, rows).predict
        return candidate

    right, none, too_many, every = map(flagging, (y_t == 4, y_t > 4, y_t > 2, y_t >= 0))
    htm, csm = (partial(scorer, X=X, y=y) for scorer in (HTMScorer(), CSMScorer()))
    assert htm(right) > max(htm(none), htm(too_many), htm(every))
    assert csm(right) - csm(none) < (htm(right) - htm(none)) / 5


@both
def test_a_collapsed_embedding_does_not_win(blobs, scorer):
    X_s, y_s, X_t, y_t = blobs(shift=0.3)
    grid = {"n_components": [1, 10], "bandwidth": [0.001, 1]}
    search = GridSearchCV(MKJDAClassifier(SVC()), grid, scoring=scorer, cv=TransductiveSplit())
    assert search.fit(*stack_domains(X_s, y_s, X_t)).best_estimator_.score(X_t, y_t) == 1


@pytest.mark.parametrize("kind", [np.asanyarray, np.asarray, pd.DataFrame])
def test_equal_predictions_score_equally_whatever_their_features(windows, kind):
    X, y, _, truth = windows
    fronts = SpectrumTransformer(), SpectrumTransformer("log"), StatisticsTransformer()
    scores = set()
    for front in fronts:
        pipeline = make_pipeline(front, nearest(front.fit_transform(kind(X))[y == "-1"], truth))
        scores.add(CSMScorer()(pipeline, kind(X), y))
    (score,) = scores
    as_windows = CSMScorer(representation="waveform")(pipeline, kind(X), y)
    assert score == pytest.approx(as_windows, abs=1e-3)  # a table is read in double precision


@pytest.mark.parametrize("routing", [False, True])
@pytest.mark.filterwarnings("error")
def test_a_dict_of_scorers_takes_weights(windows, routing):
    X, y, recording, _ = windows
    X, weights = SpectrumTransformer().fit_transform(X), np.arange(len(y)) % 3
    scoring = {"htm": HTMScorer(), "f1": SourceScorer("f1_macro")}
    with sklearn.config_context(enable_metadata_routing=routing):
        model = MKJDAClassifier()
        if routing:
            model.set_fit_request(sample_weight=True, groups=False)
        search = GridSearchCV(model, {}, scoring=scoring, refit="htm", cv=DomainKFold(2, gap=0))
        search.fit(X, y, groups=recording, sample_weight=weights)
    assert search.cv_results_["mean_test_f1"] == 1
    assert -1 < search.best_score_ < 0


def test_weights_choose_the_mistakes_that_count(blobs):
    X_s, y_s, X_t, y_t = blobs(shift=0.2)
    X, y = stack_domains(X_s, y_s, X_t)
    is_wrong = np.arange(120) % 10 == 0
    candidate, weights = Fixed(X_t, (y_t + is_wrong) % 4), np.r_[np.ones(120), ~is_wrong]
    without, light, equal = (
        CSMScorer()(candidate, X, y, sample_weight=weights + extra) for extra in (0, 0.2, 1e9)
    )
    assert without == pytest.approx(CSMScorer()(candidate, X[weights > 0], y[weights > 0]))
    assert equal == pytest.approx(CSMScorer()(candidate, X, y))
    assert without > light > equal


@pytest.mark.parametrize("width", [6, 200])
@pytest.mark.parametrize(
    "spoil",
    [
        lambda X: np.float32(1e18 * X),
        lambda X: np.float32(1e-25 * X),
        lambda X: X * np.logspace(-3, 6, X.shape[1]),
        lambda X: np.where(X[3, 2] == X, 9.9e37, X).astype(np.float32),
        lambda X: np.where(X[-3, 2] == X, -9.9e37, X),
        lambda X: np.where(X[3, 2] == X, np.nan, X),
        lambda X: pd.DataFrame(X).add_prefix("x").assign(site="north"),
        csr_matrix,
    ],
)
def test_units_overloads_gaps_and_formats_hardly_change_a_score(blobs, spoil, width):
    X_s, y_s, X_t, y_t = blobs(width=width)
    X, y = stack_domains(X_s, y_s, X_t)
    constant = DummyClassifier().fit(X_t, y_t)
    expected = CSMScorer()(constant, X, y)
    assert CSMScorer()(constant, spoil(X), y) == pytest.approx(expected, abs=0.02)


def test_an_overload_in_a_window_hardly_changes_a_score(windows):
    X, y, _, truth = windows
    spoilt, right = X.astype(np.float32), Fixed(X[y == "-1"], truth)
    spoilt[0, 5] = 9.9e37
    assert CSMScorer()(nearest(X[y == "-1"], truth), spoilt, y) == pytest.approx(
        CSMScorer()(right, X, y), abs=0.01
    )


def test_samples_that_are_no_numbers_ask_for_a_transformer():
    with pytest.raises(ValueError, match="Give it a transformer"):
        CSMScorer()(DummyClassifier(), ["a.wav", "b.wav", "c.wav"], [0, 1, -1])


@both
def test_a_classifier_that_learnt_the_marker_is_refused(blobs, scorer):
    X, y = stack_domains(*blobs()[:3])
    with pytest.raises(ValueError, match=r"marker for a class.*MKJDAClassifier\(SVC"):
        scorer(make_pipeline(MKJDAClassifier(), SVC()).fit(X, y), X, y)


@pytest.mark.parametrize("marker", [None, np.nan])
@pytest.mark.parametrize("cv", [TransductiveSplit(), DomainKFold(gap=0)], ids=str)
def test_a_missing_label_marks_the_target_in_a_search(blobs, marker, cv):
    X, y = stack_domains(*blobs(shift=0.2)[:3])
    search = GridSearchCV(MKJDAClassifier(), {}, scoring=HTMScorer(), cv=cv, error_score="raise")
    expected = search.fit(X, y, groups=y).best_score_
    assert search.fit(X, np.where(y < 0, marker, y), groups=y).best_score_ == expected


@pytest.mark.parametrize("routing", [False, True])
@pytest.mark.parametrize("scoring", ["accuracy", "roc_auc"])
def test_source_rows_are_scored_in_their_place(scoring, routing):
    """The target's first class lies right on the source's second."""
    y, in_target = np.tile([0, 1], 400), np.repeat([False, True], 400)
    X = np.random.default_rng(1).normal(size=(800, 5))
    X[:, 0] += 4 * y + 4 * in_target
    y[in_target] = -1
    model = make_pipeline(FunctionTransformer(), MKJDAClassifier()).fit(X, y)
    before = model.predict(X)
    with sklearn.config_context(enable_metadata_routing=routing):
        assert SourceScorer(scoring)(model, X, y) > 0.95
    assert_array_equal(model.predict(X), before)


@both
def test_hidden_labels_are_not_read(blobs, scorer):
    X_s, y_s, X_t, y_t = blobs()
    X, scores = np.r_[X_s, X_t], []
    with sklearn.config_context(enable_metadata_routing=True):
        model = MKJDAClassifier().set_fit_request(sample_domain=True)
        for hidden in (0 * y_t, 0 * y_t + 1):
            result = cross_validate(
                model,
                X,
                np.r_[y_s, hidden],
                scoring=scorer,
                cv=TransductiveSplit(),
                params={"sample_domain": np.repeat([1, -1], 120)},
                error_score="raise",
            )
            scores.append(result["test_score"])
    assert_array_equal(*scores)


def test_a_transformer_can_give_the_space(blobs):
    X_s, y_s, X_t, y_t = blobs(shift=0.2)
    X, y = stack_domains(X_s, y_s, X_t)
    scorer = CSMScorer(representation=PCA(4))
    assert scorer(Fixed(X_t, y_t), X, y) > scorer(Fixed(X_t, y_t[::-1]), X, y)


@both
def test_features_that_tell_nothing_lose(windows, scorer):
    X, y, _, truth = windows
    pipeline = Pipeline([("features", None), ("rest", make_pipeline(MKJDAClassifier()))])
    grid = {"features": [FunctionTransformer(), SpectrumTransformer()]}
    search = GridSearchCV(pipeline, grid, scoring=scorer, cv=TransductiveSplit()).fit(X, y)
    assert search.best_index_ == 1
    assert search.best_estimator_.score(X[y == "-1"], truth) == 1


def test_a_scorer_that_is_used_again_gives_what_a_new_one_does(blobs):
    X, y = stack_domains(*blobs()[:3])
    used, candidate = CSMScorer(), DummyClassifier().fit(X[:120], y[:120])
    for rows, labels in (X, y), (X**2, y), (X, np.minimum(y, 2)), (X, y):
        assert used(candidate, rows, labels) == CSMScorer()(candidate, rows, labels)


def test_an_adapting_step_is_not_judged_in_its_own_embedding(blobs):
    X_s, y_s, X_t, _ = blobs(shift=0.2)
    X, y = stack_domains(X_s, y_s, X_t)
    adapter = MKJDAClassifier().fit(X, y)
    pipeline = make_pipeline(adapter, SVC().fit(adapter.transform(X_s), y_s))
    assert CSMScorer()(pipeline, X, y) == CSMScorer()(Fixed(X_t, pipeline.predict(X_t)), X, y)


def test_a_table_of_faint_classes_is_not_taken_for_windows():
    rng, labels = np.random.default_rng(0), np.arange(200) % 4
    source, target = rng.normal(size=(2, 200, 256)) + 0.2 * rng.normal(size=(4, 256))[labels]
    arguments = Fixed(target, labels), *stack_domains(source, labels, target)
    assert CSMScorer()(*arguments) == CSMScorer(representation="features")(*arguments)


@both
def test_features_whose_classes_overlap_are_still_scored(scorer):
    source, target = np.random.default_rng(0).normal(size=(2, 60, 50))
    X, y = stack_domains(source, np.arange(60) % 3, target)
    assert -1.01 < scorer(MKJDAClassifier().fit(X, y), X, y) < -0.5


@pytest.mark.parametrize("scorer", [CSMScorer(), HTMScorer(), SourceScorer()])
def test_labels_that_only_fit_was_told_to_hide_are_refused(blobs, scorer):
    X_s, y_s, X_t, y_t = blobs()
    search = GridSearchCV(MKJDAClassifier(), {}, scoring=scorer, error_score="raise")
    with pytest.raises(ValueError, match=r"no target rows.*metadata routing"):
        search.fit(np.r_[X_s, X_t], np.r_[y_s, 0 * y_t], sample_domain=np.repeat([1, -1], 120))


@both
@pytest.mark.parametrize("sample_domain", [None, np.ones(120)])
def test_a_fold_without_a_target_is_an_error(blobs, scorer, sample_domain):
    X_s, y_s, _, _ = blobs()
    with pytest.raises(ValueError, match=r"no target rows.*best_estimator_"):
        scorer(Fixed(X_s, y_s), X_s, y_s, sample_domain=sample_domain)


@both
def test_unlabelled_rows_alone_are_an_error(blobs, scorer):
    _, _, X_t, y_t = blobs()
    with pytest.raises(ValueError, match=r"No sample has a label.*TransductiveSplit"):
        scorer(Fixed(X_t, y_t), X_t, np.full(len(y_t), -1))


class ByName(ClassifierMixin, BaseEstimator):
    """Calls a recording by its name, or every one by `always`."""

    def __init__(self, always=None):
        self.always = always

    def fit(self, X, y=None):
        self.classes_ = np.array(["inner", "normal", "outer", "unknown"])
        return self

    def predict(self, X):
        return np.array([self.always or recording.name for recording in X])


@pytest.fixture(scope="module")
def recordings():
    """A source, then a target whose recordings differ in rate, length and channels."""
    conditions = ["normal", "inner", "outer"]
    source, target = (
        [replace(r, name=r.label) for r in simulate_domain(conditions, rpm=rpm, duration=1)]
        for rpm in (1800, 1750)
    )
    a, b, c = (replace(recording, label=None) for recording in target)
    return [
        *source,
        replace(a, signal=resample_poly(a.signal, 2, 1), sampling_rate=2 * a.sampling_rate),
        replace(b, signal=b.signal.reshape(2, -1).T),
        c,
        replace(c, signal=c.signal[:900]),
    ]


@both
@pytest.mark.parametrize("given", [False, True])
def test_a_search_over_recordings(recordings, scorer, given):
    grid = {"always": ["unknown", "normal", None, "ball"]}
    search = GridSearchCV(
        ByName(), grid, scoring=scorer, cv=TransductiveSplit(), error_score="raise"
    )
    if given:
        search.fit([replace(r, label=None) for r in recordings], [r.label for r in recordings])
    else:
        search.fit(recordings)
    assert search.best_params_ == {"always": None}


@pytest.mark.parametrize("change", [{"rpm": None}, {"rpm": 0}, {"signal": np.zeros(9000)}])
def test_a_recording_without_speed_or_signal_does_not_stop_a_search(recordings, change):
    recordings = [*recordings, replace(recordings[-2], **change)]
    assert CSMScorer()(ByName(), recordings) > CSMScorer()(ByName("inner"), recordings)


def test_source_scorer_skips_recordings_without_a_label(recordings):
    assert SourceScorer()(ByName("outer").fit(recordings), recordings) == pytest.approx(1 / 3)


@both
def test_a_source_of_one_class_is_an_error(recordings, scorer):
    with pytest.raises(ValueError, match="one class"):
        scorer(ByName(), [recordings[0], recordings[3]])


@both
def test_other_machines_are_compared_by_their_orders(scorer):
    source, target = (
        simulate_domain(["normal", "inner", "outer"] * 2, machine=seed, duration=2)
        for seed in (0, 1)
    )
    recordings = source + [replace(r, name=r.label, label=None, machine="fan") for r in target]
    by_orders = replace(scorer, representation=FaultEvidenceTransformer())
    assert scorer(ByName(), recordings) == by_orders(ByName(), recordings)
    assert scorer(ByName(), recordings) > scorer(ByName("outer"), recordings) + 0.2


@both
def test_a_pipeline_on_recordings_and_on_windows_of_several_channels(windows, scorer):
    source, target = (
        simulate_domain(["normal", "outer"] * 3, rpm=r, duration=1) for r in (1800, 1750)
    )
    on_recordings = stack_domains(source, [r.label for r in source], target)
    on_channels = windows[0].reshape(-1, 2, 512), windows[1]
    for X, y in on_recordings, on_channels:
        good = make_pipeline(SpectrumTransformer(), MKJDAClassifier()).fit(X, y)
        bad = make_pipeline(good[0], DummyClassifier(strategy="uniform", random_state=0))
        bad[-1].fit(y[y != "-1"], y[y != "-1"])
        assert scorer(good, X, y) > scorer(bad, X, y)


@pytest.mark.parametrize("routing", [False, True])
@pytest.mark.parametrize("cv", [3, KFold(4), TransductiveSplit()], ids=str)
def test_a_search_with_no_scoring_never_reads_the_target_labels(blobs, routing, cv):
    X_s, y_s, X_t, y_t = blobs()
    X, domain = np.r_[X_s, X_t], np.repeat([1, -1], 120)
    search = GridSearchCV(MKJDAClassifier(), {"bandwidth": [1, 3]}, cv=cv, error_score="raise")

    def outcome(labels):
        try:
            with sklearn.config_context(enable_metadata_routing=routing):
                return search.fit(X, np.r_[y_s, labels], sample_domain=domain).best_score_
        except ValueError as error:
            return str(error)

    assert outcome(y_t) == outcome(3 - y_t)
