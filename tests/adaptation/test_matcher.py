"""Class mixes, unseen classes, anchors and several domains."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import load_iris, make_classification, make_moons

from skxfer import ConditionMatcher, MKJDAClassifier, SpectrumTransformer, stack_domains
from skxfer.datasets import load_cwru, simulate_domain
from skxfer.metrics import false_alarm_rate, missing_alarm_rate
from skxfer.signal import make_windows


@pytest.mark.parametrize("mix", [(90,), (0, 0, 40), (90, 0, 0, 5), (200, 3, 3, 3), (1, 1, 1, 1)])
@pytest.mark.parametrize("seed", range(3))
def test_any_class_mix_is_labelled_rightly(blobs, mix, seed):
    X_s, y_s, X_t, y_t = blobs(target=mix, shift=0.3, seed=seed)
    assert_array_equal(MKJDAClassifier().fit(*stack_domains(X_s, y_s, X_t)).predict(X_t), y_t)


@pytest.mark.parametrize("seed", range(3))
def test_two_outliers_do_not_take_the_class_of_a_large_cluster(blobs, seed):
    X_s, y_s, X_t, y_t = blobs(target=(1000,) * 4, seed=seed)
    unshifted = blobs(target=(1, 0, 1), shift=0, seed=seed)[2]
    model = MKJDAClassifier().fit(*stack_domains(X_s, y_s, np.r_[X_t, unshifted]))
    assert model.score(X_t, y_t) == 1


@pytest.mark.parametrize("seed", range(3))
def test_a_few_wrong_rows_do_not_draw_their_cluster_along(blobs, seed):
    X_s, y_s, X_t, y_t = blobs(target=(1000,) * 4, shift=0.4, seed=seed)
    X_t += np.random.default_rng(seed).normal(size=X_t.shape)
    first, last = (
        MKJDAClassifier(n_components=2, max_iter=n)
        .fit(*stack_domains(X_s, y_s, X_t))
        .score(X_t, y_t)
        for n in (1, 10)
    )
    assert last > max(0.8, first - 0.02)


@pytest.mark.parametrize("only", range(4))
def test_a_lone_class_on_a_line_of_classes_keeps_its_label(only):
    rng = np.random.default_rng(0)
    y_s = np.repeat(np.arange(4), 30)
    X_s, X_t = y_s[:, None] + rng.normal(0, 0.05, (120, 2)), rng.normal(only - 0.3, 0.05, (30, 2))
    assert set(MKJDAClassifier().fit(*stack_domains(X_s, y_s, X_t)).predict(X_t)) == {only}


@pytest.mark.parametrize("separation", [0.5, 1.0, 2.0])
def test_overlapping_classes_are_not_harmed(separation):
    gains = []
    for seed in range(4):
        X, y = make_classification(
            600, 12, n_informative=6, n_classes=3, class_sep=separation, random_state=seed
        )
        X_s, y_s, X_t, y_t = X[:300], y[:300], X[300:] + 0.2, y[300:]
        adapted = MKJDAClassifier().fit(*stack_domains(X_s, y_s, X_t))
        gains.append(adapted.score(X_t, y_t) - MKJDAClassifier().fit(X_s, y_s).score(X_t, y_t))
    assert np.mean(gains) > -0.04


@pytest.mark.parametrize(("width", "separation"), [(12, 1.0), (12, 2.0), (100, 1.5)])
@pytest.mark.parametrize("n_target", [10, 300])
def test_one_of_several_overlapping_classes_is_not_dealt_out(width, separation, n_target):
    shape = {"n_informative": 6, "n_classes": 4, "n_clusters_per_class": 1, "class_sep": separation}
    gains = []
    for seed in range(8):
        X, y = make_classification(2000, width, **shape, random_state=seed)
        X_s, y_s, X_t = X[:400], y[:400], X[400:][y[400:] == 0][:n_target] + 0.2
        models = (
            MKJDAClassifier().fit(X_s, y_s),
            MKJDAClassifier().fit(*stack_domains(X_s, y_s, X_t)),
        )
        gains.append(np.diff([np.mean(model.predict(X_t) == 0) for model in models]))
    assert np.mean(gains) > -0.05


@pytest.mark.parametrize("seed", range(3))
def test_the_noise_of_a_small_target_does_not_claim_the_axes(blobs, seed):
    X_s, y_s, X_t, y_t = blobs(source=(200,) * 4, target=(20,), shift=0, seed=seed, width=300)
    rng = np.random.default_rng(seed)
    X_s, X_t = (X + 10 * rng.normal(size=X.shape) for X in (X_s, X_t))
    assert MKJDAClassifier().fit(*stack_domains(X_s, y_s, X_t)).score(X_t, y_t) >= 0.85


@pytest.mark.parametrize("seed", range(4))
def test_one_class_in_strong_noise_is_not_cut_up_and_dealt_out(seed):
    rng, y_s = np.random.default_rng(seed), np.arange(400) % 2
    centres = rng.normal(size=(2, 200))
    X_s, X_t = (centres[y] + 3.5 * rng.normal(size=(len(y), 200)) for y in (y_s, [0] * 300))
    assert np.mean(MKJDAClassifier().fit(*stack_domains(X_s, y_s, X_t)).predict(X_t) == 0) > 0.97


@pytest.mark.parametrize("seed", range(3))
def test_noise_does_not_lump_the_classes_of_real_spectra(data_folder, seed):
    rng, sides = np.random.default_rng(seed), []
    for load in (0, 3):
        recordings = load_cwru(data_folder / "cwru", load=load, by_size=True)
        windows = make_windows(recordings, 1024, overlap=0.5)
        rows = rng.permutation(len(windows.X))[:1000]
        spectra = SpectrumTransformer("log", segment_length=None).fit_transform(windows.X[rows])
        sides += [spectra + 3 * rng.normal(size=spectra.shape), windows.labels[rows]]
    assert MKJDAClassifier().fit(*stack_domains(*sides[:3])).score(*sides[2:]) > 0.98


@pytest.mark.parametrize("seed", range(3))
def test_an_unseen_class_is_flagged_and_does_not_pull(blobs, seed):
    X_s, y_s, X_t, y_t = blobs(target=(30, 30, 30, 30, 200), seed=seed)
    model = MKJDAClassifier().fit(*stack_domains(X_s, y_s, X_t))
    flagged, unseen = model.predict_novelty(X_t), y_t == 4
    assert false_alarm_rate(unseen, flagged) == missing_alarm_rate(unseen, flagged) == 0
    assert model.score(X_t[~unseen], y_t[~unseen]) == 1


def test_a_class_that_appears_after_the_fit_is_flagged(blobs):
    X_s, y_s, X_t, y_t = blobs(target=(60, 30, 30, 30, 30))
    model = MKJDAClassifier().fit(*stack_domains(X_s, y_s, X_t[30:-30]))
    assert_array_equal(model.predict_novelty(X_t), y_t == 4)


def test_anchors_settle_what_the_target_alone_cannot(blobs):
    X_s, y_s, X_t, y_t = blobs(target=(40,), shift=0.8)
    X, y = stack_domains(X_s, y_s, X_t)
    assert MKJDAClassifier().fit(X, y).score(X_t, y_t) == 0
    anchors = np.arange(len(y)) >= len(y) - 5
    assert MKJDAClassifier().fit(X, np.where(anchors, 0, y), anchors=anchors).score(X_t, y_t) > 0.8


def test_anchors_teach_a_class_that_the_source_lacks(blobs):
    X_s, y_s, X_t, y_t = blobs(target=(30,) * 5, shift=0.2)
    X, y = stack_domains(X_s, y_s, X_t)
    anchors = np.arange(len(y)) >= len(y) - 10
    assert MKJDAClassifier().fit(X, np.where(anchors, 4, y), anchors=anchors).score(X_t, y_t) == 1


def test_each_target_domain_has_its_own_shift(blobs):
    X_s, y_s, first, y_t = blobs(shift=0.6)
    second = blobs(shift=0)[2] + np.resize([3, -3], 24)
    X, y = stack_domains(X_s, y_s, np.r_[first, second])
    model = MKJDAClassifier().fit(X, y, sample_domain=np.repeat([1, -1, -2], 120))
    assert_array_equal(model.transduction_[120:], np.r_[y_t, y_t])


def test_a_cluster_between_two_classes_is_unconfident(blobs):
    confidences = []
    for shift in (0.0, 0.5):
        X_s, y_s, X_t, _ = blobs(target=(40,), shift=shift)
        model = MKJDAClassifier().fit(*stack_domains(X_s, y_s, X_t))
        proba = model.predict_proba(X_t)
        assert_allclose(proba.sum(axis=1), 1)
        assert_array_equal(proba.argmax(axis=1), model.predict(X_t))
        assert_array_equal(model.decision_function(X_t).argmax(axis=1), model.predict(X_t))
        confidences.append(proba.max(axis=1).mean())
    assert confidences[0] > 0.95 > 0.75 > confidences[1]


def test_wrong_matches_are_less_sure_than_right_ones(blobs):
    rng, said, right = np.random.default_rng(0), [], []
    for seed in range(40):
        X_s, y_s, X_t, _ = blobs(target=(20,), shift=0, seed=seed, width=6)
        X_t += 3 * rng.normal(size=6)
        model = MKJDAClassifier().fit(*stack_domains(X_s, y_s, X_t))
        said.append(model.predict_proba(X_t).max(axis=1).mean())
        right.append(np.mean(model.predict(X_t) == 0))
    said, right = np.array(said), np.array(right)
    assert said[right < 0.5].mean() < said[right > 0.5].mean() - 0.05
    assert right.mean() - 0.3 < said.mean() < right.mean() + 0.05


def test_an_unrelated_target_is_labelled_without_confidence(blobs):
    X_s, y_s, *_ = blobs(width=400)
    X_t = blobs(width=400, seed=1)[0] + 2
    adapted = MKJDAClassifier().fit(*stack_domains(X_s, y_s, X_t))
    assert adapted.predict_confidence(X_t).mean() < 0.7


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize("value", [30, 100, 1e3, 1e6, 9.9e37])
@pytest.mark.parametrize("row", [0, -1], ids=["source", "target"])
def test_one_wild_cell_costs_its_own_row_at_most(blobs, dtype, value, row):
    X_s, y_s, X_t, y_t = blobs()
    X, y = stack_domains(X_s.astype(dtype), y_s, X_t.astype(dtype))
    X[row, 3] = value
    model = MKJDAClassifier().fit(X, y)
    assert_array_equal(model.transduction_[120:-1], y_t[:-1])
    assert np.isfinite(model.predict_proba(X)).all()
    assert model.predict_novelty(X)[row] or value < 1e3


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("name", ["iris", "moons"])
def test_one_class_with_no_shift_is_not_harmed(name, seed):
    X, y = (
        load_iris(return_X_y=True) if name == "iris" else make_moons(400, noise=0.1, random_state=0)
    )
    known, new = np.split(np.random.default_rng(seed).permutation(len(X)), 2)
    plain = MKJDAClassifier().fit(X[known], y[known])
    for label in set(y):
        X_t = X[new][y[new] == label]
        adapted = MKJDAClassifier().fit(*stack_domains(X[known], y[known], X_t))
        assert np.mean(adapted.predict(X_t) == label) >= np.mean(plain.predict(X_t) == label) - 0.05


@pytest.mark.parametrize("n_classes", [30, 33, 60])
def test_many_classes_are_matched_and_none_is_novel(n_classes):
    rng, y = np.random.default_rng(0), np.repeat(np.arange(n_classes), 12)
    X_s, X_t = 2 * rng.normal(size=(n_classes, 40))[y] + 0.5 * rng.normal(size=(2, len(y), 40))
    X_t += 2 * rng.normal(size=40)
    model = MKJDAClassifier().fit(*stack_domains(X_s, y, X_t))
    assert model.score(X_t, y) == 1
    assert model.predict_novelty(X_t).mean() < 0.01


def test_the_seed_changes_nothing(blobs):
    X, y = stack_domains(*blobs((300,) * 4, (900, 0, 40))[:3])
    first, second = (MKJDAClassifier(random_state=s).fit(X, y).predict_proba(X) for s in (0, 1))
    assert_array_equal(first, second)


@pytest.mark.parametrize("model", [ConditionMatcher(), MKJDAClassifier()], ids=str)
@pytest.mark.parametrize("rows", [1, 3])
def test_groups_of_few_rows_are_matched(blobs, model, rows):
    X_s, y_s, X_t, y_t = blobs((2 * rows,) * 4, (3 * rows,) * 4)
    X, y = stack_domains(X_s, y_s, X_t)
    assert model.fit(X, y, groups=np.arange(len(y)) // rows).score(X_t, y_t) == 1


def test_groups_share_evidence_that_single_rows_lack(blobs):
    X_s, y_s, X_t, y_t = blobs((100,) * 4, (100,) * 4)
    rng = np.random.default_rng(0)
    X, y = stack_domains(
        *(X_s + 5 * rng.normal(size=X_s.shape), y_s), X_t + 5 * rng.normal(size=X_t.shape)
    )
    matcher = ConditionMatcher().fit(X, y, groups=np.r_[y_s, y_t + 4].astype(str))
    assert_array_equal(matcher.cluster_proba_[matcher.labels_[400:]].argmax(axis=1), y_t)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("n_machines", [2, 5])
def test_healthy_machines_that_differ_stay_healthy(blobs, n_machines, seed):
    X_s, y_s, X_t, _ = blobs(target=(10 * n_machines,), shift=0, seed=seed, width=100)
    machine = np.arange(len(X_t)) // 10
    X_t += 2 * np.random.default_rng(9 + seed).normal(size=(n_machines, 100))[machine]
    model = MKJDAClassifier().fit(*stack_domains(X_s, y_s, X_t), groups=np.r_[y_s, 4 + machine])
    assert not model.predict(X_t).any()


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("n_classes", [4, 5])
def test_as_many_machines_as_classes_do_not_get_a_class_each(blobs, n_classes, seed):
    X_s, y_s, X_t, y_t = blobs((30,) * n_classes, (20 * n_classes - 20, 0, 20), 0, seed, 100)
    offsets = 1.5 * np.random.default_rng(9 + seed).normal(size=(n_classes, 100))
    X_t += np.repeat(offsets, 20, axis=0)
    assert_array_equal(MKJDAClassifier().fit(*stack_domains(X_s, y_s, X_t)).predict(X_t), y_t)


def test_the_priors_reach_the_matcher(blobs):
    X_s, y_s, X_t, y_t = blobs(target=(30,) * 5)
    model = MKJDAClassifier(init=ConditionMatcher(unknown_prior=0))
    assert not model.fit(*stack_domains(X_s, y_s, X_t)).predict_novelty(X_t[y_t == 4]).any()


def test_novelty_is_a_threshold_on_the_score(blobs):
    X_s, y_s, X_t, y_t = blobs(target=(30,) * 5, shift=0)
    model = MKJDAClassifier().fit(*stack_domains(X_s, y_s, X_t))
    scores = model.score_samples(X_t)
    assert 0 <= scores[y_t == 4].max() < 0.5 < scores[y_t < 4].min() <= 1
    assert not model.set_params(novelty_threshold=0).predict_novelty(X_t).any()


@pytest.mark.parametrize("seed", range(3))
def test_overlapping_classes_that_only_moved_are_told_apart(seed):
    rng = np.random.default_rng(seed)
    labels = rng.integers(0, 2, (2, 400))
    X_s, X_t = rng.normal(size=(2, 400, 5)) + 3 * np.eye(5)[0] * labels[..., None]
    X_t[:, 0] += 2
    assert MKJDAClassifier().fit(*stack_domains(X_s, labels[0], X_t)).score(X_t, labels[1]) > 0.88


def test_a_useless_source_gets_no_weight(blobs):
    X_s, y_s, X_t, y_t = blobs()
    X, y = stack_domains(np.r_[blobs(seed=1)[0], X_s], np.r_[y_s, y_s], X_t)
    model = MKJDAClassifier().fit(X, y, sample_domain=np.repeat([1, 2, -1], 120))
    assert model.source_weights_[1] > 0.99
    assert model.score(X_t, y_t) == 1


@pytest.mark.parametrize("seed", range(3))
def test_a_useless_source_has_no_say_on_a_target_that_is_undecided(blobs, seed):
    X_s, y_s, X_t, _ = blobs(target=(40,), shift=0.45, seed=seed)
    alone = MKJDAClassifier().fit(*stack_domains(X_s, y_s, X_t))
    X, y = stack_domains(np.r_[X_s, 3 * X_s[::-1, ::-1]], np.r_[y_s, y_s], X_t)
    beside = MKJDAClassifier().fit(X, y, sample_domain=np.repeat([1, 2, -1], [120, 120, 40]))
    assert np.mean(beside.predict(X_t) == alone.predict(X_t)) > 0.95


@pytest.mark.parametrize("speeds", [(1800, 1200), (1200, 1800)])
def test_one_anchor_a_class_names_faults_after_a_large_change_of_speed(speeds):
    source, target = (make_windows(simulate_domain(rpm=rpm), 1024) for rpm in speeds)
    X = SpectrumTransformer().fit_transform(np.r_[source.X, target.X])
    domain = np.repeat([1, -1], [len(source.X), len(target.X)])
    first = len(source.X) + np.unique(target.labels, return_index=True)[1]
    y, anchors = np.r_[source.labels, target.labels], np.isin(np.arange(len(X)), first)
    model = MKJDAClassifier().fit(X, np.where(anchors | (domain > 0), y, "-1"), anchors=anchors)
    assert model.score(X[domain < 0], target.labels) > 0.95


def test_sources_with_their_own_shifts_and_classes_add_up(blobs):
    X_s, y_s, X_t, y_t = blobs(shift=0.5)
    first, second = y_s < 3, np.isin(y_s, [0, 1, 3])
    X_s, y_s = np.r_[X_s[first], X_s[second] + 3], np.r_[y_s[first], y_s[second]]
    X, y = stack_domains(X_s, y_s, X_t)
    model = MKJDAClassifier().fit(X, y, sample_domain=np.repeat([1, 2, -1], [90, 90, 120]))
    assert model.score(X_t, y_t) == 1


def test_a_few_wrong_anchors_are_outvoted(blobs):
    X_s, y_s, X_t, y_t = blobs(target=(100,) * 4)
    X, y = stack_domains(X_s, y_s, X_t)
    chosen = np.arange(0, 400, 10)
    y[120 + chosen] = np.where(chosen % 100 == 0, 3 - y_t[chosen], y_t[chosen])
    model = MKJDAClassifier().fit(X, y, anchors=np.isin(np.arange(520), 120 + chosen))
    assert model.score(X_t, y_t) == 1


def test_the_number_of_rows_changes_nothing(blobs):
    X_s, y_s, X_t, y_t = blobs((10_000,) * 4, (10_000,) * 4)
    assert_array_equal(MKJDAClassifier().fit(*stack_domains(X_s, y_s, X_t)).predict(X_t), y_t)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("seed", range(4))
def test_a_target_of_repeated_rows_is_matched(seed):
    rng = np.random.default_rng(seed)
    centres, y_s, y_t = 3 * rng.normal(size=(6, 80)), np.arange(12) % 6, rng.integers(0, 6, 100)
    model = ConditionMatcher().fit(*stack_domains(centres[y_s], y_s, centres[y_t] + 0.3))
    assert model.score(centres[y_t] + 0.3, y_t) == 1
