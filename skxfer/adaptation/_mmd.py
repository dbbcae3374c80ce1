"""The MMD matrix of Eq. 4, held as the few vectors that span it."""

import numpy as np
from numpy.typing import NDArray

from skxfer._utils.kernels import held_out_a_distance

BALANCE_ROWS = 100


def mmd_terms(source_counts: NDArray, target_counts: NDArray, balance: float) -> NDArray:
    """Return V with ``V Vᵀ = (1 - μ) C M₀ + μ Σ M_c``, from each class's number of rows.

    V is constant within a class of a domain, so it has one line for each class of the source and
    then one for each class of the target.
    """
    n_classes = len(source_counts)
    by_class = np.r_[np.diag(1 / source_counts), -np.diag(1 / target_counts.clip(1))]
    marginal = np.repeat([1 / source_counts.sum(), -1 / target_counts.sum()], n_classes)
    return np.column_stack(
        [
            np.sqrt((1 - balance) * n_classes) * marginal,
            np.sqrt(balance) * by_class[:, target_counts > 0],
        ]
    )


def dynamic_balance(
    source: NDArray, source_codes: NDArray, target: NDArray, target_codes: NDArray
) -> float:
    """Return μ = mean(d_c) / (mean(d_c) + d), from proxy A-distances between shuffled rows."""

    def distance(in_source: NDArray, in_target: NDArray) -> float:
        rows = [np.flatnonzero(chosen)[:BALANCE_ROWS] for chosen in (in_source, in_target)]
        if min(map(len, rows)) < 2:
            return np.nan
        return held_out_a_distance(source[rows[0]], target[rows[1]])

    present = np.unique(target_codes[target_codes >= 0])
    by_class = np.array([distance(source_codes == c, target_codes == c) for c in present])
    if np.isnan(by_class).all():
        return 0.5
    conditional = np.nanmean(by_class)
    total = conditional + distance(source_codes >= 0, target_codes >= 0)
    return float(conditional / total) if total > 0 else 0.5
