from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import sklearn
from numpy.testing import assert_array_equal
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import FitFailedWarning
from sklearn.model_selection import GridSearchCV
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.semi_supervised import SelfTrainingClassifier
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.validation import has_fit_parameter

from skxfer import Diagnoser, HTMScorer, MKJDAClassifier, cross_domain_validate, stack_domains
from skxfer.datasets import simulate_domain
from skxfer.model_selection import DomainKFold

NAMES = np.array(["normal", "inner", "outer", "ball"])


@pytest.fixture(scope="module")
def data(blobs):
    X_a, y_a, X_b, y_b = blobs()
    _, _, X_c, y_c = blobs(target=(20,) * 4, shift=0.2)
    return np.r_[X_a, X_b, X_c], np.r_[y_a, y_b, y_c], np.repeat(list("abc"), [120, 120, 80])


class Spy(ClassifierMixin, BaseEstimator):
    """Keeps what it was fitted on, and calls everything normal."""

    def fit(self, X, y, sample_domain=None):
        self.seen_ = X, y, sample_domain
        return self

    def predict(self, X):
        return np.full(len(X), "normal")


@pytest.mark.parametrize("n_jobs", [None, 2])
def test_each_pair_gets_the_scores_of_a_loop_by_hand(data, n_jobs):
    X, y, domains = data
    table = pd.DataFrame(cross_domain_validate(MKJDAClassifier(), *data, n_jobs=n_jobs))
    assert (table.source + table.target).tolist() == ["ab", "ac", "ba", "bc", "ca", "cb"]
    for row in table.itertuples():
        s, t = domains == row.source, domains == row.target
        adapted = MKJDAClassifier().fit(*stack_domains(X[s], y[s], X[t]))
        assert row.test_score == adapted.score(X[t], y[t])
        assert row.unadapted_score == MKJDAClassifier().fit(X[s], y[s]).score(X[t], y[t])
    assert table.test_score.mean() > table.unadapted_score.mean()


@pytest.mark.parametrize(
    "kind", [np.uint8, float, NAMES.__getitem__, lambda y: pd.Series(NAMES[y])]
)
@pytest.mark.parametrize("marker", [-1, "?", 99])
def test_labels_and_markers_of_any_type(data, kind, marker):
    X, y, domains = data
    y = y.astype(float) if kind is float else kind(y)
    frame = pd.DataFrame(X, index=np.arange(len(X))[::-1]).add_prefix("x")
    model = MKJDAClassifier(unlabeled=marker)
    study = cross_domain_validate(model, frame, y, domains, pairs=[("a", "b")])
    assert study["test_score"].tolist() == [1]


def test_no_target_label_reaches_the_fit():
    recordings = simulate_domain(["normal", "outer"], duration=0.2) * 2
    study = cross_domain_validate(Spy(), recordings, None, [1, 1, 2, 2], return_estimator=True)
    for spy in study["estimator"]:
        X, y, sample_domain = spy.seen_
        assert [recording.label for recording in X] == [None] * 4
        assert y.tolist() == ["normal", "outer", "-1", "-1"]
        assert sample_domain.tolist() == [1, 1, -1, -1]
    assert study["test_score"].tolist() == [0.5, 0.5]
    assert recordings[2].label == "normal"


def test_a_diagnoser_on_recordings():
    slow, fast = (simulate_domain(["normal", "outer"], rpm=rpm, duration=2) for rpm in (1700, 1800))
    recordings = np.array([replace(r, label=None) for r in slow + fast])
    study = cross_domain_validate(
        Diagnoser(), recordings, ["normal", "outer"] * 2, [1, 1, 2, 2], pairs=[(2, 1)]
    )
    assert (study["test_score"], study["unadapted_score"]) == (1, 1)


def test_windows_of_several_channels(data):
    X, y, domains = data
    flat = make_pipeline(FunctionTransformer(lambda X: X.reshape(len(X), -1)), MKJDAClassifier())
    study = cross_domain_validate(flat, X.reshape(len(X), 3, -1), y, domains, pairs=[("a", "b")])
    assert study["test_score"] == 1


@pytest.mark.parametrize("search", [False, True])
def test_an_ordinary_classifier_is_trained_on_the_source_alone(data, search):
    X, y, domains = data
    model = make_pipeline(StandardScaler(), GridSearchCV(SVC(), {"C": [1]}) if search else SVC())
    study = cross_domain_validate(model, X, NAMES[y], domains, pairs=[("a", "c")])
    expected = model.fit(X[:120], y[:120]).score(X[240:], y[240:])
    assert study["test_score"] == study["unadapted_score"] == expected > 0.9


class FromZero(DecisionTreeClassifier):
    """Like XGBoost, it takes only classes that are numbered from 0."""

    def fit(self, X, y):
        np.bincount(y)
        return super().fit(X, y)


@pytest.mark.parametrize(
    "model", [FromZero(), GridSearchCV(GaussianNB(priors=[0.25] * 4), {"var_smoothing": [1e-9]})]
)
def test_a_classifier_that_fails_on_the_marker_is_trained_on_the_source_alone(data, model):
    study = cross_domain_validate(model, *data, pairs=[("a", "c")])
    assert study["test_score"] == study["unadapted_score"] > 0.5


def test_an_adapters_error_is_not_hidden(data):
    class Broken(Spy):
        def fit(self, X, y, sample_domain=None):
            if sample_domain is not None:
                raise RuntimeError("no shift found")
            return self

    with pytest.raises(RuntimeError, match="no shift found"):
        cross_domain_validate(Broken(), *data)


def test_a_step_that_loses_the_marker_is_named(data):
    with pytest.warns(UserWarning, match="marker for a class"):
        cross_domain_validate(make_pipeline(MKJDAClassifier(), SVC()), *data, pairs=[("a", "c")])


@pytest.mark.filterwarnings("ignore:y contains no unlabeled")
def test_semi_supervised_estimators_get_their_marker_among_text(data):
    X, y, domains = data
    model = SelfTrainingClassifier(DecisionTreeClassifier())
    study = cross_domain_validate(model, X, NAMES[y], domains, return_estimator=True)
    assert np.sum(study["estimator"][0].labeled_iter_ > 0) == 120
    assert np.isfinite(study["unadapted_score"]).all()


@pytest.mark.parametrize("routing", [False, True])
def test_a_search_is_graded_by_accuracy_and_its_choice_is_the_baseline(data, routing):
    X, y, domains = data
    grid = {"n_components": [9]}
    search = GridSearchCV(MKJDAClassifier(), grid, scoring=HTMScorer(), cv=DomainKFold(2))
    with sklearn.config_context(enable_metadata_routing=routing):
        if routing and has_fit_parameter(search.estimator, "groups"):
            search.estimator.set_fit_request(groups=False)
        study = cross_domain_validate(
            search, *data, pairs=[("a", "b")], params={"groups": np.arange(len(y))}
        )
    baseline = MKJDAClassifier(n_components=9).fit(X[:120], y[:120])
    assert study["test_score"] == 1
    assert study["unadapted_score"] == baseline.score(X[domains == "b"], y[domains == "b"])


def test_a_search_as_the_last_step(data):
    search = GridSearchCV(MKJDAClassifier(), {"n_components": [9]}, scoring=HTMScorer(), cv=2)
    study = cross_domain_validate(
        make_pipeline(StandardScaler(), search), *data, pairs=[("a", "c")]
    )
    assert study["unadapted_score"] > 0.9


def test_an_adapter_that_needs_a_target_has_no_unadapted_score():
    class Strict(Spy):
        def fit(self, X, y, sample_domain):
            return super().fit(X, y, sample_domain)

    with pytest.warns(FitFailedWarning, match="unadapted score is NaN"):
        study = cross_domain_validate(Strict(), np.eye(4), ["normal", "outer"] * 2, [1, 1, 2, 2])
    assert np.isnan(study["unadapted_score"]).all()
    assert study["test_score"].tolist() == [0.5, 0.5]


def test_several_metrics(data):
    one = cross_domain_validate(MKJDAClassifier(), *data, scoring="f1_macro")
    two = cross_domain_validate(MKJDAClassifier(), *data, scoring=["f1_macro", "neg_log_loss"])
    assert_array_equal(two["unadapted_f1_macro"], one["unadapted_score"])
    assert np.all(two["test_neg_log_loss"] <= 0)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"y": [0, 1, -1, -1]}, "its true label"),
        ({"y": [0, 1, None, None]}, "y has missing"),
        ({"y": None}, "y must be"),
        ({"domains": [1, 1, 2]}, "inconsistent numbers"),
        ({"domains": [1, 1, 1, 1]}, "no pair of domains"),
        ({"pairs": [(1, 1)]}, "two different domains"),
        ({"pairs": [(1, 3)]}, r"two different domains of \[1, 2\]"),
        ({"pairs": (1, 2)}, "two different domains"),
    ],
)
def test_bad_input_is_named(change, message):
    arguments = {"X": np.eye(4), "y": [0, 1, 0, 1], "domains": [1, 1, 2, 2]}
    with pytest.raises(ValueError, match=message):
        cross_domain_validate(MKJDAClassifier(), **arguments | change)
