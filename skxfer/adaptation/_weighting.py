"""The weights of sources and of views, from how well each transfers to the target."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from skxfer._utils.arrays import row_products
from skxfer._utils.sampling import rank_in_class

DIMENSIONS = 16  # independent ones that a source's misfit is taken to have
LEAST_SHARE = 0.5  # of the best source's weight; a source with less is left out
VIEW_FLOOR = 0.5  # added to each view's misfit, so that no view takes all the weight


def source_misfit(centres: NDArray, partners: NDArray, shares: NDArray) -> float:
    """Return the log of what a shift and a scale leave between clusters and their partners.

    The shift itself counts too, and is all that is left if the target has one class.
    """
    shift = shares @ (centres - partners)
    seen, steps = centres - shares @ centres, partners - shares @ partners
    scale = shares @ row_products(seen, steps) / (shares @ row_products(steps, steps) + 1e-12)
    left = shares @ np.sum((seen - max(scale, 0) * steps) ** 2, axis=1) + 0.02
    return float(np.log(left) + np.log(left + shift @ shift))


def source_weights(misfits: NDArray) -> NDArray:
    """Turn the sources' misfits into weights that sum to one."""
    weights = np.exp(-DIMENSIONS / 2 * (misfits - misfits.min()))
    return weights / weights.sum()


def kept_rows(weights: NDArray, sources: NDArray, codes: NDArray) -> NDArray[np.bool_]:
    """Keep, of each source's shuffled rows of a class, a share in proportion to its weight.

    The best source that has a class keeps all of it, so no class is lost.
    """
    own, best = weights[sources] + 1e-300, np.zeros(codes.max() + 1)
    np.maximum.at(best, codes, own)
    shares, sets = own / best[codes], sources * len(best) + codes
    return (rank_in_class(sets) + 0.5 < shares * np.bincount(sets)[sets]) & (shares > LEAST_SHARE)


def view_weights(
    weights: NDArray, views: Sequence[Any], means: NDArray, centres: NDArray, proba: NDArray
) -> NDArray:
    """Raise the `weights` of the views in which clusters lie close to their classes' `means`."""
    shares = proba.sum(axis=1) + 1e-9
    squares = shares @ (centres - means[proba.argmax(axis=1)]) ** 2 / shares.sum()
    # A view may not part the classes at all.
    variances = means.var(axis=0) + 0.1 * np.r_[means, centres].var(axis=0)
    misfits = np.array([squares[view].sum() / (variances[view].sum() or 1) for view in views])
    weights = weights / (misfits + VIEW_FLOOR)
    return weights / weights.sum()
