"""The diversity shift metric (DSM) and the hybrid transferability metric (HTM)."""

import math
from collections.abc import Iterable
from numbers import Real

import numpy as np

from skxfer._utils.validation import check_share, encode_labels


def diversity_shift(
    source_labels: Iterable, target_labels: Iterable | None, *, n_shared: int | None = None
) -> float:
    """Measure how much of the target's label space the source lacks (DSM).

    Eq. 8 of the HTM paper (doi:10.3390/pr12091902), for ``Ks`` source classes, ``Kt`` target
    classes and ``Kp`` shared ones::

        DSM = (Kt - Kp) / Ks

    Parameters
    ----------
    source_labels : iterable
        The source's labels. Repeats are ignored.
    target_labels : iterable or None
        The target's labels, or None if they are unknown, for which the paper defines DSM = 1.
    n_shared : int, default=None
        Count only this many classes as shared. ``n_shared=1`` is the paper's extreme imbalance
        (Table 5), where only one of the target's classes has labelled rows.

    Returns
    -------
    float
        0 if the source has every target class. The paper says that DSM is at most 1, but Eq. 8
        exceeds it when the target has more new classes than the source has classes.

    Examples
    --------
    >>> diversity_shift(["normal", "inner"], ["normal", "outer"])
    0.5
    >>> diversity_shift(["normal", "inner"], None)
    1.0
    >>> round(diversity_shift(range(14), range(14), n_shared=1), 3)
    0.929
    """
    if target_labels is None:
        encode_labels(source_labels=source_labels)
        return 1.0
    codes = encode_labels(source_labels=source_labels, target_labels=target_labels)
    source, target = (np.unique(vector) for vector in codes)
    common = len(np.intersect1d(source, target))
    if n_shared is not None and n_shared not in range(common + 1):
        raise ValueError(
            f"n_shared must be an integer from 0 to {common}, the number of classes in both "
            f"domains; got {n_shared!r}."
        )
    return float(len(target) - (common if n_shared is None else n_shared)) / len(source)


def hybrid_transferability(
    csm: float, dsm: float, *, alpha: float = 0.5, beta: float = 0.5
) -> float:
    """Combine the correlation and diversity shifts into one figure (HTM).

    Eq. 10 of the HTM paper (doi:10.3390/pr12091902)::

        HTM = α · CSM + β · DSM

    Parameters
    ----------
    csm : float
        From :func:`correlation_shift`.
    dsm : float
        From :func:`diversity_shift`.
    alpha, beta : float, default=0.5
        The weights of `csm` and `dsm`, each from 0 to 1.

    Returns
    -------
    float
        Lower transfers better.

    Examples
    --------
    >>> round(hybrid_transferability(0.244, 0.714), 3)
    0.479
    """
    for name, shift in (("csm", csm), ("dsm", dsm)):
        if not isinstance(shift, Real) or not 0 <= float(shift) < math.inf:
            raise ValueError(f"{name} must be a finite number of at least 0; got {shift!r}.")
    check_share("alpha", alpha)
    check_share("beta", beta)
    return float(alpha * csm + beta * dsm)
