"""Evaluation of an estimator on pairs of domains."""

import warnings
from collections.abc import Iterable, Mapping
from dataclasses import replace
from itertools import permutations
from time import perf_counter
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn import get_config
from sklearn.base import clone
from sklearn.exceptions import FitFailedWarning
from sklearn.metrics import check_scoring
from sklearn.pipeline import Pipeline
from sklearn.semi_supervised import LabelPropagation, LabelSpreading, SelfTrainingClassifier
from sklearn.utils.parallel import Parallel, delayed
from sklearn.utils.validation import check_consistent_length, has_fit_parameter

from skxfer._utils.validation import check_labels
from skxfer.domains import is_marker
from skxfer.model_selection._fold import are_recordings, has_learnt_marker, marker_of, take

SEMI_SUPERVISED = LabelPropagation | LabelSpreading | SelfTrainingClassifier


def cross_domain_validate(
    estimator: Any,
    X: Any,
    y: ArrayLike | None,
    domains: ArrayLike,
    *,
    pairs: Iterable[tuple[Any, Any]] | None = None,
    scoring: Any = None,
    n_jobs: int | None = None,
    params: Mapping[str, Any] | None = None,
    return_estimator: bool = False,
) -> dict[str, NDArray]:
    """Score an estimator from each domain to each other, with and without adaptation.

    For each pair, a clone of `estimator` is fitted on the source's samples with their labels and
    the target's samples without them. A second clone, with the same settings, is fitted on the
    source alone. Both are scored against the target's true labels, which neither has seen.

    Parameters
    ----------
    estimator : classifier, Pipeline or search
        A search is run anew for each pair, and the settings that it chose serve for the fit
        without adaptation too. An ordinary classifier, which cannot take unlabelled
        samples, is trained on the source alone, so its two scores are equal.
    X : array-like of shape (n_samples, ...), or list of Recording
        The features, windows or recordings of all domains.
    y : array-like of shape (n_samples,) or None
        The true label of every sample. With None, recordings give their own.
    domains : array-like of shape (n_samples,)
        The name or number of each sample's domain, such as its load, speed or machine.
    pairs : iterable of (source, target), default=None
        The pairs of domains to evaluate. None takes every ordered pair.
    scoring : str, callable, list or dict, default=None
        As in :func:`sklearn.model_selection.cross_validate`. None is the accuracy.
    n_jobs : int, default=None
        Pairs to evaluate at once, through joblib.
    params : dict, default=None
        Arguments of ``fit``, such as the ``groups`` that a search's splitter needs. Those with one
        value a sample are cut to the samples of each fit.
    return_estimator : bool, default=False
        Whether to return the adapted estimators too.

    Returns
    -------
    dict of ndarray of shape (n_pairs,)
        ``pandas.DataFrame`` turns it into a table. The keys are:

        ``source``, ``target``
            The two domains.
        ``test_score``, ``unadapted_score``
            The scores with and without adaptation. With several metrics, each one's name takes
            the place of ``score``. An estimator that cannot fit without a target, as many of
            skada's cannot, gives a warning and has NaN as its unadapted score.
        ``fit_time``, ``score_time``
            The seconds that the adapted estimator took.
        ``estimator``
            With `return_estimator`, the adapted estimator.

    See Also
    --------
    skxfer.plotting.CrossDomainDisplay : Plots the result as a matrix.

    Examples
    --------
    >>> from skxfer import MKJDAClassifier
    >>> y, load = np.tile([0, 1, 2], 60), np.repeat(["idle", "full"], 90)
    >>> X = 8 * np.eye(3)[y] + np.random.default_rng(0).normal(size=(180, 3))
    >>> X[load == "full"] += [12, 0, 0]
    >>> study = cross_domain_validate(MKJDAClassifier(), X, y, load)
    >>> study["source"].tolist(), study["test_score"].tolist()
    (['full', 'idle'], [1.0, 1.0])
    >>> bool(study["unadapted_score"].mean() < 0.9)
    True
    """
    if are_recordings(X):
        y = [recording.label for recording in X] if y is None else y
        # An estimator could read a recording's own label, so labels travel in y alone.
        X = [replace(recording, label=None) for recording in X]
    (labels,), (domains,) = check_labels(y=y), check_labels(domains=domains)
    check_consistent_length(X, labels, domains)
    if is_marker(labels, marker := marker_of(estimator)).any():
        raise ValueError(
            f"y contains {marker!r}, which marks target rows. Give every sample its true label, "
            "as the study hides them itself, and rename a class of that name."
        )
    scorer = _accuracy if scoring is None else check_scoring(estimator, scoring)

    rows = {name: np.flatnonzero(domains == name) for name in np.unique(domains).tolist()}
    pairs = _check_pairs(pairs, list(rows))

    def task(source: Any, target: Any) -> Any:
        both = np.r_[rows[source], rows[target]]
        return delayed(_evaluate_pair)(
            estimator,
            take(X, both),
            labels[rows[source]],
            labels[rows[target]],
            scorer,
            _take_params(params or {}, both, len(labels)),
            return_estimator,
        )

    results = Parallel(n_jobs)(task(*pair) for pair in pairs)
    study = dict(zip(("source", "target"), np.array(pairs, domains.dtype).T, strict=True))
    for key in results[0]:
        dtype = object if key == "estimator" else float
        study[key] = np.fromiter((result[key] for result in results), dtype)
    return study


def _check_pairs(pairs: Iterable[tuple[Any, Any]] | None, names: list) -> list[tuple[Any, Any]]:
    pairs = list(permutations(names, 2) if pairs is None else pairs)
    if not pairs:
        raise ValueError(f"There is no pair of domains to evaluate. The domains are {names}.")
    for pair in pairs:
        if np.shape(pair) != (2,) or pair[0] == pair[1] or any(name not in names for name in pair):
            raise ValueError(f"A pair must be two different domains of {names}; got {pair!r}.")
    return pairs


def _evaluate_pair(
    estimator: Any,
    X: Any,
    y_source: NDArray,
    y_target: NDArray,
    scorer: Any,
    params: dict[str, Any],
    return_estimator: bool,
) -> dict[str, Any]:
    """Fit and score one pair. `X` and `params` hold the source's samples, then the target's."""
    n_samples = len(y_source) + len(y_target)
    source, target = np.split(np.arange(n_samples), [len(y_source)])
    X_source, X_target = take(X, source), take(X, target)
    source_params = _take_params(params, source, n_samples)
    if _takes_sample_domain(estimator):
        params = {"sample_domain": np.repeat([1, -1], [len(source), len(target)])} | params

    started = perf_counter()
    y = _mark_target(estimator, y_source, len(target))
    model = _fit_adapted(estimator, X, y, params)
    if not (adapts := model is not None):
        started = perf_counter()
        model = clone(estimator).fit(X_source, y_source, **source_params)
    fitted = perf_counter()
    scores = unadapted = _named(scorer(model, X_target, y_target))
    result = {"fit_time": fitted - started, "score_time": perf_counter() - fitted}

    if adapts:
        if y_source.dtype.kind == "U":
            y_source = y[source]  # as objects, for the semi-supervised estimators
        if hasattr(model, "best_estimator_"):
            source_params.pop("groups", None)  # they were for the search's splitter
        try:
            baseline = _with_chosen_settings(model).fit(X_source, y_source, **source_params)
            unadapted = _named(scorer(baseline, X_target, y_target))
        except Exception as error:  # another library's adapter may fail in any way without a target
            message = f"The unadapted score is NaN, as the source alone gave {error!r}."
            warnings.warn(message, FitFailedWarning, stacklevel=2)
            unadapted = dict.fromkeys(scores, np.nan)
    result |= {f"test_{name}": score for name, score in scores.items()}
    result |= {f"unadapted_{name}": score for name, score in unadapted.items()}
    return result | ({"estimator": model} if return_estimator else {})


def _fit_adapted(estimator: Any, X: Any, y: NDArray, params: dict[str, Any]) -> Any:
    """Return a clone fitted on both domains, or None if `estimator` is an ordinary classifier.

    Only a trial shows whether another library's classifier knows the marker. One that does not will
    take it for one more class, or fail.
    """
    parts = _parts(estimator)
    has_adapter = "sample_domain" in params or any(map(_is_adapter, parts))
    # A search may put any classifier in its estimator's place.
    if not has_adapter and all(
        type(part).__module__.startswith("sklearn.") and not hasattr(part, "refit")
        for part in parts
        if hasattr(part, "predict")
    ):
        return None
    try:
        model = clone(estimator).fit(X, y, **params)
    except Exception:
        if has_adapter:
            raise
        return None
    if not has_learnt_marker(model):
        return model
    if has_adapter:
        warnings.warn(
            "A step around or after the adapter took the target's marker for a class, so the study "
            "fits on the source alone. Put that step inside, as in MKJDAClassifier(SVC()).",
            stacklevel=2,
        )
    return None


def _is_adapter(part: Any) -> bool:
    is_ours = type(part).__module__.startswith("skxfer.")
    return isinstance(part, SEMI_SUPERVISED) or (is_ours and hasattr(part, "predict"))


def _parts(estimator: Any) -> list[Any]:
    return [part for part in (estimator, *estimator.get_params().values()) if hasattr(part, "fit")]


def _takes_sample_domain(estimator: Any) -> bool:
    """Tell whether `estimator` learns of the target through ``sample_domain``, as skada's do."""
    if any(name.endswith("unlabeled") for name in estimator.get_params()):
        return False
    return has_fit_parameter(estimator, "sample_domain") or (
        get_config()["enable_metadata_routing"]
        and bool(estimator.get_metadata_routing().consumes("fit", ["sample_domain"]))
    )


def _mark_target(estimator: Any, y_source: NDArray, n_target: int) -> NDArray:
    """Return the source's labels, followed by the estimator's marker for each target sample."""
    marker = marker_of(estimator)
    is_text = y_source.dtype.kind == "U"
    if is_text and not any(isinstance(part, SEMI_SUPERVISED) for part in _parts(estimator)):
        marker = str(marker)  # scikit-learn's splitters cannot sort text among numbers
    dtype = object if is_text != isinstance(marker, str) else None
    return np.array([*y_source.tolist(), *[marker] * n_target], dtype)


def _with_chosen_settings(model: Any) -> Any:
    """Return an unfitted clone of `model`, in which a search gives way to its best candidate."""
    if hasattr(model, "best_estimator_"):
        return _with_chosen_settings(model.best_estimator_)
    fresh = clone(model)
    if isinstance(model, Pipeline):
        fresh.steps[-1] = (model.steps[-1][0], _with_chosen_settings(model[-1]))
    return fresh


def _take_params(params: Mapping[str, Any], rows: NDArray, n_samples: int) -> dict[str, Any]:
    return {
        name: take(value, rows) if np.shape(value)[:1] == (n_samples,) else value
        for name, value in params.items()
    }


def _accuracy(model: Any, X: Any, y: NDArray) -> float:
    # scikit-learn's accuracy refuses an answer such as "unknown" among numeric labels.
    return float(np.mean(np.asarray(model.predict(X), object) == y))


def _named(scores: float | dict[str, float]) -> dict[str, float]:
    return scores if isinstance(scores, dict) else {"score": scores}
