"""The features in which a scorer compares the two domains."""

import pickle
from copy import deepcopy
from functools import lru_cache
from hashlib import sha256
from itertools import takewhile
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn import config_context, get_config
from sklearn.base import clone
from sklearn.pipeline import Pipeline
from sklearn.utils import check_array

from skxfer._utils.arrays import group_means
from skxfer._utils.validation import FLOATS
from skxfer.metrics import correlation_shift
from skxfer.model_selection._fold import CACHED_FOLDS, are_recordings, take
from skxfer.signal import Recording, SpectrumTransformer


def split_pipeline(estimator: Any) -> tuple[list[Any], Any]:
    """Return the steps of `estimator` that only compute features, and the classifier on them.

    A step that adapts belongs to the classifier. In its own embedding, a candidate that drew the
    whole target onto any one class would look perfect.
    """
    if type(estimator) is not Pipeline:  # a subclass may pass its steps more than X
        return [], estimator
    steps = [step for _, step in estimator.steps]
    for place, step in enumerate(steps[:-1]):
        if hasattr(step, "predict") and hasattr(step, "classes_"):
            return _active(steps[:place]), estimator[place:]
    inner, classifier = split_pipeline(steps[-1])
    return _active(steps[:-1]) + inner, classifier


def _active(steps: list[Any]) -> list[Any]:
    return [step for step in steps if step is not None and step != "passthrough"]


def apply_steps(steps: list[Any], X: Any) -> Any:
    """Return `X` after the fitted `steps`.

    Most candidates of a search share their first steps, which cost more than the rest of a score.
    So the result of skxfer's own is remembered. Another step may depend on more than its state.
    """
    own = list(takewhile(_is_ours, steps))
    if own and isinstance(X, np.ndarray) and X.dtype.kind == "f":
        facts = (
            X.shape,
            X.dtype,
            getattr(X, "sampling_rate", None),
            get_config()["transform_output"],
        )
        slot = _slot(pickle.dumps((own, facts)), sha256(np.ascontiguousarray(X).data).digest())
        if not slot:
            slot.append(_transform(own, X))
        X, steps = deepcopy(slot[0]), steps[len(own) :]  # a later step may work in place
    return _transform(steps, X)


@lru_cache(maxsize=CACHED_FOLDS)
def _slot(state: bytes, digest: bytes) -> list[Any]:
    """Return the same list for the same arguments, as a place to keep a result."""
    return []


def _transform(steps: list[Any], X: Any) -> Any:
    for step in steps:
        X = step.transform(X)
    return X


def _is_ours(estimator: Any) -> bool:
    return type(estimator).__module__.startswith("skxfer.")


def features_to_compare(
    representation: Any, classifier: Any, X: Any, seen: Any, labels: NDArray
) -> NDArray:
    """Return a row of features for each sample of `X`, whose first samples have the `labels`.

    `seen` is what `classifier` gets of `X`, after the steps of its Pipeline.
    """
    if not isinstance(representation, str):
        features = clone(representation).fit(take(X, np.arange(len(labels))), labels).transform(X)
    elif representation != "auto":
        features = _spectra(X) if representation == "waveform" else X
    elif are_recordings(seen):
        features = (
            classifier.transform(seen) if hasattr(classifier, "transform") else _spectra(seen)
        )
    else:
        features = seen
        # Another library's estimator may compute its features inside, where they cannot be seen.
        if seen is X and not _is_ours(classifier):
            _check_separation(take(X, np.arange(len(labels))), labels)
    return check_array(features, dtype=FLOATS, input_name="X")


def _spectra(X: Any) -> NDArray:
    """Return the default spectra. Recordings may differ in their channels, which are averaged."""
    with config_context(transform_output="default"):
        if not are_recordings(X):
            return SpectrumTransformer().fit_transform(X)
        channels = [Recording(signal, r.sampling_rate) for r in X for signal in r.channels]
        owners = np.repeat(np.arange(len(X)), [len(r.channels) for r in X])
        return group_means(SpectrumTransformer().fit_transform(channels), owners)


def _check_separation(source: Any, labels: NDArray) -> None:
    if np.ndim(source) != 2 or (
        len(set(labels.tolist())) > 1 and correlation_shift(source, source, y_source=labels) == 1
    ):
        raise ValueError(
            "The source's classes do not separate in the columns of X, and the estimator is no "
            "Pipeline whose features could serve. Give the scorer representation='waveform' for "
            "raw windows, a transformer, or 'features' to use X all the same."
        )
