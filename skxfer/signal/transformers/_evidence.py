"""Evidence of a fault at the orders of a bearing."""

from dataclasses import astuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import expit, softmax

from skxfer._validation import check_option, check_positive
from skxfer.signal._bearing import BEARINGS, FaultOrders
from skxfer.signal.transformers._base import Samples, SignalTransformer
from skxfer.signal.transformers._envelope import STEPS, envelope_power

PARTS = ("outer", "inner", "ball", "shaft")
SPEED_ERROR = 0.05
# Noise alone reaches about 1.5, as the best of many trial speeds is taken.
STANDS_OUT = 2.0
SIDEBAND_WEIGHT = 0.2


class FaultEvidenceTransformer(SignalTransformer):
    """How far the envelope spectrum stands out at each fault order of a bearing.

    The columns mean the same for every bearing, so that one type can teach another. A part's
    score is the mean log ratio of the envelope's power to its local floor, at the first three
    harmonics of the part's order and at their sidebands: one shaft order away for the inner race,
    one cage order for the ball. It is taken at the best speed within 5% of the nominal one, less
    a small penalty for the difference. ``shaft`` scores the first six shaft harmonics, so that
    they are not taken for a fault order next to them.

    Parameters
    ----------
    fault_orders : FaultOrders, default=None
        The bearing; None is a 6205.
    revolutions : float, default=20.0
        Shaft revolutions a window.
    output : {"share", "score"}, default="share"
        ``"score"`` is 0 for a flat spectrum and above 2 for a clear fault. ``"share"`` is near 1
        for the part that stands out most, and near 0 for all others and if none does. It
        transfers better, as it does not tell a mild fault from a severe one.

    Attributes
    ----------
    n_features_in_ : int
        Columns of `X`.

    Examples
    --------
    >>> strikes = np.diff(np.floor(np.linspace(0, 20, 8001) * 3.5848))
    >>> X = np.random.default_rng(0).normal(size=(1, 8000)) + 10 * strikes
    >>> evidence = FaultEvidenceTransformer()
    >>> evidence.fit_transform(X).round(1).tolist(), evidence.get_feature_names_out().tolist()
    ([[1.0, 0.0, 0.0, 0.0]], ['outer', 'inner', 'ball', 'shaft'])
    """

    def __init__(
        self,
        fault_orders: FaultOrders | None = None,
        *,
        revolutions: float = 20.0,
        output: str = "share",
    ) -> None:
        self.fault_orders = fault_orders
        self.revolutions = revolutions
        self.output = output

    def _learn(self, X: Samples, y: ArrayLike | None) -> None:
        check_positive("revolutions", self.revolutions)
        check_option("output", self.output, ("share", "score"))
        if not isinstance(self.fault_orders, FaultOrders | None):
            raise ValueError(f"fault_orders must be a FaultOrders; got {self.fault_orders!r}.")

    def _transform_windows(self, X: NDArray) -> NDArray:
        X = X.reshape(-1, X.shape[-1])
        orders = self.fault_orders or BEARINGS["6205"]
        scores = part_scores(envelope_power(X, self.revolutions), orders)
        if self.output == "score":
            return scores
        return softmax(4 * scores, axis=1) * expit((scores - STANDS_OUT) / 0.4)

    def _names(self) -> tuple[str, ...]:
        return PARTS


def part_scores(power: NDArray, orders: FaultOrders) -> NDArray:
    """Score each of `PARTS`, from `envelope_power`."""
    ratio = log_over_floor(power)
    errors = np.linspace(-1, 1, 41)
    speeds, penalty = 1 + SPEED_ERROR * errors, errors**2 / 2

    def comb(teeth: NDArray) -> NDArray:
        bins = np.rint(STEPS * teeth[:, None] * speeds).astype(int)
        heights = ratio[:, bins.clip(0, ratio.shape[1] - 1)]
        seen = bins < ratio.shape[1]
        return (heights * seen).sum(axis=1) / np.maximum(seen.sum(axis=0), 1)

    outer, inner, ball, cage = astuple(orders)[:4]
    harmonics = np.arange(1, 4)
    combs = [comb(outer * harmonics)]
    for teeth, spacing in ((inner * harmonics, 1), (ball * harmonics, cage)):
        centres, sidebands = comb(teeth), comb(np.hstack([teeth - spacing, teeth + spacing]))
        combs.append(centres + SIDEBAND_WEIGHT * np.minimum(sidebands, centres).clip(0))
    # Every fault that the shaft carries round also raises the shaft's harmonics.
    combs.append(comb(np.arange(1, 7)) - 1)
    return np.max(np.stack(combs, axis=1) - penalty, axis=2)


def log_over_floor(power: NDArray) -> NDArray:
    """Return the log of `envelope_power` over its running level, which peaks do not lift."""
    logs = np.log(power)
    span = 4 * STEPS
    levels = np.median(logs[:, 1:].reshape(len(logs), -1, span), axis=2)
    place = (np.arange(logs.shape[1]) / span - 0.5).clip(0, levels.shape[1] - 1.001)
    below, step = place.astype(int), (place % 1).astype(logs.dtype)
    return logs - levels[:, below] * (1 - step) - levels[:, below + 1] * step
