"""Checking and sampling the two domains that a measure of shift is given."""

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.utils import check_array, check_random_state

from skxfer._utils.sampling import shuffled_rows
from skxfer._utils.validation import FLOATS, check_count


def check_domains(X_source: ArrayLike, X_target: ArrayLike) -> tuple[NDArray, NDArray]:
    """Return both domains as finite matrices with the same columns."""
    names = [getattr(X, "columns", None) for X in (X_source, X_target)]
    if names[0] is not None and names[1] is not None and list(names[0]) != list(names[1]):
        raise ValueError("X_source and X_target must have the same columns in the same order.")
    source = check_array(X_source, dtype=FLOATS, input_name="X_source")
    target = check_array(X_target, dtype=FLOATS, input_name="X_target")
    if source.shape[1] != target.shape[1]:
        raise ValueError(
            "X_source and X_target must have the same columns; "
            f"got {source.shape[1]} and {target.shape[1]}."
        )
    return source, target


def check_max_samples(max_samples: int | None) -> None:
    """Refuse a limit on the rows that would leave fewer than two."""
    if max_samples is not None:
        check_count("max_samples", max_samples, least=2)


def sample_domains(
    X_source: ArrayLike,
    X_target: ArrayLike,
    max_samples: int | None,
    random_state: int | np.random.RandomState | None,
) -> list[NDArray[np.float64]]:
    """Return up to `max_samples` shuffled rows of each domain."""
    rng = check_random_state(random_state)
    return [
        X[shuffled_rows(X, np.zeros(len(X)), rng)[:max_samples]].astype(np.float64)
        for X in check_domains(X_source, X_target)
    ]
