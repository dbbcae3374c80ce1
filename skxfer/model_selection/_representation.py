"""The space in which a scorer compares the two domains.

Distances in different features cannot be compared. So the space follows from the samples alone, and
is the same for every candidate of a search.
"""

from dataclasses import replace
from itertools import compress
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import issparse
from sklearn import config_context
from sklearn.base import clone
from sklearn.impute import SimpleImputer
from sklearn.metrics import r2_score
from sklearn.utils import check_array
from sklearn.utils.extmath import randomized_svd

from skxfer._utils.arrays import group_means, row_shapes, shrunk_whitening
from skxfer.model_selection._fold import are_recordings, take
from skxfer.signal import FaultEvidenceTransformer, Recording, SpectrumTransformer

N_COMPONENTS = 30  # further ones hold mostly noise, which makes all distances alike
SHORTEST_WINDOW = 64
# Windows start at any phase, so the mean window of a class explains next to none of their variance.
MOST_EXPLAINED_IN_WINDOWS = 0.1


def represent(representation: Any, X: Any, labels: NDArray) -> list[NDArray]:
    """Return the source's rows, which come first in `X` and have the `labels`, and the target's."""
    codes = np.unique(labels, return_inverse=True)[1]
    if not isinstance(representation, str):
        features = clone(representation).fit(take(X, np.arange(len(labels))), labels).transform(X)
    else:
        with config_context(transform_output="default"):
            features = X if representation == "features" else _features(representation, X, codes)
    return np.split(_whitened(_clipped(_as_table(features)), codes), [len(codes)])


def _features(representation: str, X: Any, codes: NDArray[np.intp]) -> Any:
    if are_recordings(X):
        is_live = np.array([np.ptp(r.signal, axis=0).any() for r in X])
        live = list(compress(X, is_live))
        if representation == "auto" and _are_other_machines(X[: len(codes)], X[len(codes) :]):
            rows = FaultEvidenceTransformer().fit_transform(live)
        else:
            rows = _recording_spectra(live)
        features = np.full((len(X), rows.shape[1]), np.nan)  # a dead sensor has no features
        features[is_live] = rows
        return features
    if representation == "waveform" or hasattr(X, "sampling_rate") or np.ndim(X) == 3:
        return _window_spectra(np.asarray(X))
    # A plain matrix holds windows if its spectra tell the classes apart and its columns do not.
    table = _as_table(X)
    if table.shape[1] < SHORTEST_WINDOW:
        return table
    in_columns = _explained_variance(row_shapes(table[: len(codes)]), codes)
    if in_columns > MOST_EXPLAINED_IN_WINDOWS:
        return table
    spectra = _window_spectra(table)
    return spectra if _explained_variance(spectra[: len(codes)], codes) > in_columns else table


def _are_other_machines(source: list[Recording], target: list[Recording]) -> bool:
    """Tell whether the domains state other machines or bearings, which only orders can compare."""
    stated = [{(r.machine, *r.bearings.values()) for r in side} for side in (source, target)]
    has_orders = all(r.bearings and r.mean_rpm for r in (*source, *target))
    return has_orders and stated[0].isdisjoint(stated[1])


def _recording_spectra(X: list[Recording]) -> NDArray:
    """Return the default spectra. If recordings differ in their channels, those are averaged."""
    if not all(r.mean_rpm for r in X):
        X = [replace(r, rpm=None) for r in X]
    if len({(r.channel_names, len(r.channels)) for r in X}) == 1:
        return SpectrumTransformer().fit_transform(X)
    channels = [Recording(signal, r.sampling_rate, rpm=r.rpm) for r in X for signal in r.channels]
    owners = np.repeat(np.arange(len(X)), [len(r.channels) for r in X])
    return group_means(SpectrumTransformer().fit_transform(channels), owners)


def _window_spectra(X: NDArray) -> NDArray:
    """Return the default spectra, in single precision and at a gain that cannot overflow it."""
    peaks = np.abs(X).max(axis=-1, keepdims=True)
    return SpectrumTransformer().fit_transform((X / np.where(peaks, peaks, 1)).astype(np.float32))


def _explained_variance(X: NDArray, codes: NDArray[np.intp]) -> float:
    """Return the share of the variance that the class means explain beyond chance (adjusted R²)."""
    share = r2_score(X, group_means(X, codes)[codes], multioutput="variance_weighted")
    return 1 - (1 - share) * (len(X) - 1) / max(len(X) - codes.max() - 1, 1)


def _as_table(X: Any) -> NDArray[np.float64]:
    """Return the numbers in `X`, with each missing one replaced by its column's median."""
    if hasattr(X, "select_dtypes"):
        X = X.select_dtypes(["number", "bool"])
    try:
        X = X.toarray() if issparse(X) else X
        X = check_array(X, dtype=np.float64, ensure_all_finite="allow-nan", input_name="X")
    except (TypeError, ValueError) as error:
        raise ValueError(
            f"The scorer cannot read X as a table of numbers ({error}). Give it a transformer that "
            "makes one, as its representation."
        ) from error
    imputer = SimpleImputer(strategy="median", keep_empty_features=True)
    return np.asarray(imputer.fit_transform(X)) if np.isnan(X).any() else X


def _clipped(X: NDArray) -> NDArray:
    """Clip overload codes. Beyond its middle 98%, a column may reach as far again on each side."""
    tail = 1 + len(X) // 100 if len(X) >= 20 else 0  # among fewer, one row may be a whole class
    low, high = np.sort(X, axis=0)[[tail, -1 - tail]]
    return X.clip(2 * low - high, 2 * high - low)


def _whitened(X: NDArray, codes: NDArray[np.intp]) -> NDArray:
    """Project standardised rows on the leading axes of the variance within each domain.

    As in a shrunk linear discriminant, a direction then counts for less the more the source's
    classes scatter along it.
    """
    within = np.concatenate([rows - rows.mean(axis=0) for rows in np.split(X, [len(codes)])])
    X = X - X[: len(codes)].mean(axis=0)
    scales = np.where(np.ptp(X, axis=0) > 0, X.std(axis=0), np.inf)
    X /= scales
    if X.shape[1] > N_COMPONENTS:
        within = (within / scales).astype(np.float32)
        X = X @ randomized_svd(within, N_COMPONENTS, n_iter=2, random_state=0)[2].T
    residuals = X[: len(codes)] - group_means(X[: len(codes)], codes)[codes]
    return X @ shrunk_whitening(residuals.T @ residuals / len(codes))
