import numpy as np
import pandas as pd
import pytest
import sklearn
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone
from sklearn.ensemble import RandomForestClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import KFold, cross_val_predict
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from skxfer import ConditionMatcher, MKJDAClassifier, stack_domains

both_priors = pytest.mark.parametrize("prior", ["estimate", "source"])


def fit(X_s, y_s, X_t, *_, **settings):
    return MKJDAClassifier(**settings).fit(*stack_domains(X_s, y_s, X_t))


@pytest.mark.parametrize(
    "estimator",
    [
        None,
        KNeighborsClassifier(1),
        SVC(),
        LogisticRegression(),
        RandomForestClassifier(20),
        make_pipeline(StandardScaler(), SVC()),
    ],
    ids=lambda estimator: type(estimator).__name__,
)
def test_adaptation_undoes_a_shift_with_any_classifier(blobs, estimator):
    X_s, y_s, X_t, y_t = blobs()
    assert MKJDAClassifier(estimator).fit(X_s, y_s).score(X_t, y_t) < 0.9
    adapted = fit(X_s, y_s, X_t, estimator=estimator)
    assert adapted.score(X_t, y_t) == 1
    for method in ("predict_proba", "decision_function"):
        assert hasattr(adapted, method) == (estimator is None or hasattr(estimator, method))


@both_priors
@pytest.mark.parametrize("size", [30, 120])
def test_row_order_changes_nothing(blobs, prior, size):
    X, y = stack_domains(*blobs((size,) * 4, (size,) * 4)[:3])
    order = np.random.default_rng(0).permutation(len(X))
    model = MKJDAClassifier(RandomForestClassifier(5), target_prior=prior)
    expected, labels = model.fit(X, y).predict_proba(X), model.transduction_
    assert_allclose(model.fit(X[order], y[order]).predict_proba(X), expected)
    assert_array_equal(model.transduction_, labels[order])


@pytest.mark.parametrize(
    "names",
    [
        np.array(["z", "b", "healthy", "a"]),
        np.array([40, 7, 1000, 3]),
        np.array([3, 255, 1, 0], np.uint8),
        pd.Categorical(["z", "b", "c", "a"]),
        pd.array(["z", "b", "c", "a"], "string"),
    ],
    ids=["text", "gaps", "unsigned", "categorical", "pandas text"],
)
def test_label_type_changes_nothing(blobs, names):
    X_s, y_s, X_t, y_t = blobs()
    assert fit(X_s, pd.Series(names[y_s]), X_t).predict(X_t).tolist() == list(names[y_t])


@both_priors
@pytest.mark.parametrize("unit", [1e-9, 9.81, 1e9])
def test_units_change_nothing(blobs, prior, unit):
    X_s, y_s, X_t, _ = blobs()
    expected = fit(X_s, y_s, X_t, target_prior=prior).predict_proba(X_t)
    scaled = fit(X_s * unit, y_s, X_t * unit, target_prior=prior)
    assert_allclose(scaled.predict_proba(X_t * unit), expected, atol=1e-4)


def test_target_rows_may_carry_one_label_but_not_differing_ones(blobs):
    X_s, y_s, X_t, y_t = blobs()
    X, y = stack_domains(X_s, y_s, X_t)
    domain, expected = np.where(y < 0, -2, 1), MKJDAClassifier().fit(X, y).predict_proba(X)
    model = MKJDAClassifier().fit(X, np.r_[y_s, 0 * y_t], sample_domain=domain)
    assert_array_equal(model.predict_proba(X), expected)
    for labels in (y_t, np.where(y_t == 0, 0, -1)):
        with pytest.raises(ValueError, match=r"differing labels.*stack_domains"):
            model.fit(X, np.r_[y_s, labels], sample_domain=domain)


@pytest.mark.parametrize("names", [["z", "b", "healthy", "a"], [40, 7, 1000, 3]])
@pytest.mark.parametrize("marker", [None, np.nan, pd.NA])
def test_a_missing_label_marks_the_target(blobs, names, marker):
    X_s, y_s, X_t, y_t = blobs()
    X, y = np.r_[X_s, X_t], pd.Series([names[code] for code in y_s] + [marker] * len(y_t))
    model = MKJDAClassifier().fit(X, y)
    assert model.predict(X_t).tolist() == [names[code] for code in y_t]
    assert model.score(X, y) == 1


def test_cross_validated_probabilities_have_one_column_a_class(blobs):
    X_s, y_s, X_t, y_t = blobs()
    proba = cross_val_predict(
        MKJDAClassifier(),
        np.r_[X_s, X_t],
        np.r_[y_s, 0 * y_t],
        cv=KFold(3, shuffle=True, random_state=0),
        params={"sample_domain": np.repeat([1, -1], 120)},
        method="predict_proba",
    )
    assert proba.shape == (240, 4)
    assert_array_equal(proba.argmax(axis=1), np.r_[y_s, y_t])


def test_sample_domain_is_routed_through_a_pipeline(blobs):
    X_s, y_s, X_t, y_t = blobs(shift=0.55)
    with sklearn.config_context(enable_metadata_routing=True):
        pipeline = make_pipeline(StandardScaler(), MKJDAClassifier())
        pipeline.fit(np.r_[X_s, X_t], np.r_[y_s, 0 * y_t], sample_domain=np.repeat([1, -1], 120))
    assert_array_equal(pipeline.predict(X_t), y_t)


@both_priors
@pytest.mark.parametrize("solver", ["exact", "nystroem"])
@pytest.mark.parametrize("kernel", ["rbf", "linear"])
@pytest.mark.parametrize("case", ["repeats", "zero rows", "constant", "one row", "no rows", "rank"])
def test_degenerate_input_works(blobs, prior, solver, kernel, case):
    X_s, y_s, X_t, _ = blobs(shift=0)
    if case == "repeats":
        X_s, X_t = np.repeat(X_s[::30], 30, axis=0), np.repeat(X_t[::30], 9, axis=0)
    elif case == "zero rows":
        X_t[:3] = 0
    elif case == "constant":
        X_s[:, :5] = X_t[:, :5] = 0.3
    elif case != "rank":
        X_t = X_t[: case == "one row"]
    k = 5000 if case == "rank" else 30
    model = fit(X_s, y_s, X_t, target_prior=prior, solver=solver, kernel=kernel, n_components=k)
    assert np.isfinite(model.transform(np.r_[X_s, X_t])).all()
    assert model.score(X_s, y_s) > 0.95


def test_far_rows_do_not_go_to_the_most_scattered_class():
    rng, y = np.random.default_rng(0), np.repeat([0, 1], 100)
    X = rng.normal(size=(200, 100)) * np.where(y, 1, 0.6)[:, None] + 8 * np.eye(100)[y]
    assert MKJDAClassifier().fit(X, y).score(X + 14 * np.eye(100)[2], y) == 1


def test_history_follows_the_passes(blobs, capsys):
    model = fit(*blobs(), target_prior="source", verbose=True)
    history = model.history_
    assert {len(values) for values in history.values()} == {model.n_iter_}
    assert (history["balance"][0], history["changed"][0], history["changed"][-1]) == (0, 1, 0)
    assert capsys.readouterr().out.count("[MKJDA] pass") == model.n_iter_ > 1


@both_priors
def test_a_higher_regularization_leaves_more_mmd(blobs, prior):
    X_s, y_s, X_t, y_t = blobs()
    X_t += np.random.default_rng(0).normal(size=(4, 24))[y_t]
    models = (fit(X_s, y_s, X_t, regularization=value, target_prior=prior) for value in (0.01, 1e6))
    low, high = (model.history_["mmd"][-1] for model in models)
    assert low < high / 2


def test_score_skips_unlabelled_rows(blobs):
    X, y = stack_domains(*blobs()[:3])
    model = MKJDAClassifier().fit(X, y)
    assert model.score(X, y) == model.score(X[np.abs(y) == 1], y[np.abs(y) == 1]) == 1
    with pytest.raises(ValueError, match="No row has a label"):
        model.score(X[y < 0], y[y < 0])


def test_a_view_that_does_not_transfer_loses_weight(blobs):
    X_s, y_s, X_t, y_t = blobs(shift=0.1)
    first, second = blobs(seed=1)[0], blobs(seed=2)[2]
    X_s, X_t = np.c_[X_s, first], np.c_[X_t, second]
    model = fit(X_s, y_s, X_t, views=[slice(24), range(24, 48)])
    assert model.view_weights_[0] > 0.7
    assert model.score(X_t, y_t) == 1


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"n_components": 0}, "n_components must be an integer of at least 1"),
        ({"regularization": 0}, "regularization must be a finite number above 0"),
        ({"bandwidth": -1}, "bandwidth must be"),
        ({"balance": 2}, "from 0 to 1"),
        ({"kernel": "poly"}, "'rbf', 'linear'"),
        ({"solver": "fast"}, "'auto', 'exact', 'nystroem'"),
        ({"kernel_weights": [1, -1]}, "none negative"),
        ({"views": [[99]]}, "of the 24 columns"),
        ({"view_weights": [1, 1]}, "must hold 1 numbers"),
        ({"init": "kmeans"}, "init must be a classifier"),
        ({"estimator": LinearRegression()}, "must be a classifier"),
    ],
)
def test_impossible_parameters_are_named(blobs, settings, message):
    with pytest.raises(ValueError, match=message):
        fit(*blobs(), **settings)


def test_bad_rows_are_named(blobs):
    X, y = stack_domains(*blobs()[:3])
    cases = {
        "NaN": (X * np.nan, y),
        "only one class": (X, np.minimum(y, 0)),
        "Every row is a target row": (X, 0 * y - 1),
        "An anchor is labelled -1": (X, y, None, y < 0),
        "one True or False a row": (X, y, None, [0, 1]),
        "groups must hold one": (X, y, None, None, [0, 1]),
        "Source rows are labelled -1": (X, y, np.ones(len(y))),
    }
    for message, arguments in cases.items():
        with pytest.raises(ValueError, match=message):
            MKJDAClassifier().fit(*arguments)


def test_the_classes_minus_one_and_one_are_adapted(blobs):
    X_s, y_s, X_t, y_t = blobs((30, 30), (30, 30))
    X, y = stack_domains(X_s, 2 * y_s - 1, X_t)
    assert_array_equal(MKJDAClassifier().fit(X, y).predict(X_t), 2 * y_t - 1)
    by_hand = np.r_[2 * y_s - 1, -np.ones(60, int)]
    model = MKJDAClassifier().fit(X, by_hand, sample_domain=np.repeat([1, -1], 60))
    assert model.score(X_t, 2 * y_t - 1) == 1
    with pytest.warns(UserWarning, match="only -1 and 1"):
        MKJDAClassifier().fit(X, by_hand)


@both_priors
def test_weights_count_as_repeats(blobs, prior):
    X, y = stack_domains(*blobs()[:3])
    weights = np.random.default_rng(0).integers(0, 4, len(y))
    model = MKJDAClassifier(target_prior=prior)
    expected = clone(model).fit(X.repeat(weights, axis=0), y.repeat(weights)).predict_proba(X)
    assert_allclose(
        model.fit(X, y, sample_weight=weights / 7).predict_proba(X), expected, atol=1e-6
    )


def test_wrong_labels_of_negligible_weight_do_no_harm(blobs):
    X_s, y_s, X_t, y_t = blobs()
    X, y = stack_domains(np.r_[X_s, X_s, X_s], np.r_[y_s, 3 - y_s, 3 - y_s], X_t)
    weights = np.repeat([1, 1e-9, 1e-9, 1], 120)
    assert MKJDAClassifier().fit(X, y, sample_weight=weights).score(X_t, y_t) == 1


def test_sample_domain_tells_predict_which_shift_to_remove():
    rng, y = np.random.default_rng(0), np.tile([0, 1], 400)
    domain = np.repeat([1, -1], 400)
    X = rng.normal(size=(800, 5)) + np.outer(4 * y + 4 * (domain < 0), np.eye(5)[0])
    marked = np.where(domain < 0, -1, y)
    model = MKJDAClassifier().fit(X, marked)
    assert model.score(X, marked) > 0.95
    assert np.mean(model.predict(X, sample_domain=domain) == y) > 0.95
    assert model.score(X[domain < 0], y[domain < 0]) > 0.95
    scrambled = np.where(domain < 0, 1 - y, y)
    assert model.score(X, scrambled, sample_domain=domain) > 0.95


def test_any_classifier_can_give_the_first_labels(blobs):
    X_s, y_s, X_t, y_t = blobs(target=(40,), shift=0.8)
    trained = FrozenEstimator(KNeighborsClassifier(1).fit(*blobs(shift=0.8)[2:]))
    assert [fit(X_s, y_s, X_t, init=init).score(X_t, y_t) for init in (None, trained)] == [0, 1]
    X_s, y_s, X_t, y_t = blobs(shift=0.3)
    for init in (SVC(), MKJDAClassifier(target_prior="source")):
        assert fit(X_s, y_s, X_t, init=init).score(X_t, y_t) == 1


def test_the_published_method_starts_from_init(blobs):
    X_s, y_s, X_t, y_t = blobs(target=(40, 40), shift=0.8)
    trained = FrozenEstimator(KNeighborsClassifier(1).fit(X_t, y_t))
    models = [fit(X_s, y_s, X_t, init=init, target_prior="source") for init in (None, trained)]
    assert models[0].score(X_t, y_t) < 0.8 < 0.9 < models[1].score(X_t, y_t)


def test_an_init_in_a_pipeline_sees_the_target(blobs):
    X_s, y_s, X_t, y_t = blobs(shift=1.2)
    init = make_pipeline(StandardScaler(), ConditionMatcher())
    assert fit(X_s, y_s, X_t, init=init).score(X_t, y_t) == 1


def test_a_frozen_init_must_know_the_classes_and_the_columns(blobs):
    X_s, y_s, X_t, y_t = blobs()
    X_s, X_t = (pd.DataFrame(X).add_prefix("x") for X in (X_s, X_t))
    cases = {"classes that y lacks": (X_t, y_t + 1), "feature names": (X_t.iloc[:, ::-1], y_t)}
    for message, known in cases.items():
        with pytest.raises(ValueError, match=message):
            fit(X_s, y_s, X_t, init=FrozenEstimator(LogisticRegression().fit(*known)))


class NumberedLabels(LogisticRegression):
    """Takes only the labels 0, 1, ..., as XGBoost does."""

    def fit(self, X, y):
        if set(y) != set(range(len(set(y)))):
            raise ValueError("Invalid classes.")
        return super().fit(X, y)


@pytest.mark.parametrize("estimator", [NumberedLabels(), LogisticRegression(class_weight={"z": 2})])
def test_the_estimator_gets_the_labels_that_it_needs(blobs, estimator):
    X_s, y_s, X_t, y_t = blobs()
    names = np.array(["z", "b", "healthy", "a"])
    assert_array_equal(fit(X_s, names[y_s], X_t, estimator=estimator).predict(X_t), names[y_t])


@pytest.mark.parametrize("light", [2, -1], ids=["class", "target"])
def test_light_weights_delete_nothing(blobs, light):
    X_s, y_s, X_t, y_t = blobs()
    X, y = stack_domains(X_s, y_s, X_t)
    model = MKJDAClassifier().fit(X, y, sample_weight=np.where(y == light, 1e-4, 1))
    assert model.score(X_t, y_t) == 1


def test_severe_faults_far_from_the_rest_are_learnt():
    sizes, rng = [90, 50, 50, 3, 20], np.random.default_rng(0)
    y = np.repeat([0, 1, 2, 1, 2], sizes)
    X = np.repeat([[0, 0], [2, 0], [0, 2], [0, 50], [40, 0]], sizes, axis=0)
    X = X + 0.1 * rng.normal(size=X.shape)
    assert MKJDAClassifier(KNeighborsClassifier(1)).fit(X, y).score(X, y) == 1


def test_the_exact_solver_trains_on_every_row(blobs):
    X_s, y_s, *_ = blobs((530,) * 4, width=4)
    model = MKJDAClassifier(KNeighborsClassifier(1), solver="exact").fit(X_s, y_s)
    assert model.estimator_.n_samples_fit_ == len(y_s)


@both_priors
def test_a_group_gets_one_label(blobs, prior):
    X_s, y_s, X_t, _ = blobs()
    X, y = stack_domains(X_s, y_s, X_t + 6 * np.random.default_rng(0).normal(size=X_t.shape))
    model = MKJDAClassifier(target_prior=prior).fit(X, y, groups=np.arange(240) // 10)
    assert not np.ptp(model.transduction_.reshape(-1, 10), axis=1).any()


def test_sparse_rows_are_refused_by_name(blobs):
    X_s, y_s, X_t, _ = blobs()
    with pytest.raises(ValueError, match=r"Sparse.*toarray"):
        stack_domains(sparse.csr_array(X_s), y_s, sparse.csr_array(X_t))


def test_heavy_anchors_do_not_delete_their_class_from_the_source(blobs):
    X_s, y_s, X_t, y_t = blobs(shift=0.3)
    anchors = np.r_[np.zeros(120, bool), y_t == 3]
    y = np.r_[y_s, np.where(y_t == 3, 3, -1)]
    weights = np.where((y == 3) & ~anchors, 1e-6, 1)
    model = MKJDAClassifier().fit(np.r_[X_s, X_t], y, anchors=anchors, sample_weight=weights)
    assert model.score(X_t, y_t) == 1
