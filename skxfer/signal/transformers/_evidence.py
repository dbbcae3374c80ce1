"""Evidence of a fault at the orders of a bearing."""

from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike, NDArray

from skxfer._utils.validation import check_option, check_positive
from skxfer.signal.evidence._impacts import STEEPNESS, Impacts, evidence_of_each
from skxfer.signal.evidence._measurement import MIN_SAMPLES
from skxfer.signal.recordings._bearing import BEARINGS, FaultOrders
from skxfer.signal.recordings._recording import Recording, map_recordings
from skxfer.signal.transformers._base import Samples, SignalTransformer

CAUSES = ("outer", "inner", "ball", "shaft")
FAINT_SHARE = 0.05


class FaultEvidenceTransformer(SignalTransformer):
    """How far impacts stand out at each fault order of a bearing.

    The columns mean the same for every bearing, speed and sensor, so that one machine can teach
    another. They come from :func:`envelope_evidence`, as a :class:`~skxfer.Diagnoser`'s orders do:
    each holds the deepest family of impacts of the outer race, the inner race, a ball or the shaft,
    in any channel. A recording is read at its own speed, and with its own bearings.

    Parameters
    ----------
    fault_orders : FaultOrders, default=None
        The bearing of windows, and of recordings that state none. For windows, None is a 6205.
    revolutions : float, default=20.0
        Shaft revolutions a window. Recordings have their own speeds.
    output : {"share", "score"}, default="share"
        ``"score"`` is the depth, scaled to be 0 without impacts and above 2 for a likely fault.
        ``"share"`` is near 1 for the part that stands out most, and below 0.05 for those that do
        not stand out. It transfers better: how severe a fault is, and how faint a healthy bearing's
        lines are, differs between machines, and a classifier would learn those differences too.

    Attributes
    ----------
    n_features_in_ : int
        Samples a window.

    Examples
    --------
    >>> from skxfer.datasets import simulate_domain
    >>> evidence = FaultEvidenceTransformer()
    >>> evidence.fit_transform(simulate_domain(["normal", "outer"])).round(1).tolist()
    [[0.0, 0.0, 0.0, 0.0], [1.0, 0.0, 0.0, 0.0]]
    >>> evidence.get_feature_names_out().tolist()
    ['outer', 'inner', 'ball', 'shaft']
    """

    _pools_channels = True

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

    def _transform_block(self, X: NDArray, recordings: list[Recording]) -> NDArray:
        if X.shape[-1] < max(MIN_SAMPLES, X.shape[1]):
            return np.zeros((len(X), len(CAUSES)))
        # A window has no rate. At one revolution a second, no order is taken for mains hum.
        rate, bearing = X.shape[-1] / self.revolutions, self.fault_orders or BEARINGS["6205"]
        windows = (Recording(rows.T, rate, rpm=60, fault_orders=bearing) for rows in X)
        return np.array([self._row(evidence.impacts) for evidence in evidence_of_each(windows)])

    def _transform_recordings(self, recordings: list[Recording]) -> list[NDArray]:
        evidence = evidence_of_each(map_recordings(self._with_bearing, recordings))
        # Each is drawn beside its recording, so that an error gets that one's name.
        return map_recordings(lambda _: self._row(next(evidence).impacts), recordings)

    def _with_bearing(self, recording: Recording) -> Recording:
        if recording.bearings:
            return recording
        if self.fault_orders is None:
            raise ValueError("It has no fault_orders. Give it some, or give them here.")
        return replace(recording, fault_orders=self.fault_orders)

    def _row(self, impacts: list[Impacts]) -> NDArray:
        ratios = [[x.depth / x.limit for x in impacts if x.cause == c] for c in CAUSES]
        deepest = np.array([max(of_cause, default=0) for of_cause in ratios])
        if self.output == "score":
            return 2 * deepest
        odds = np.array([np.sum(np.power(of_cause, STEEPNESS)) for of_cause in ratios])
        odds[odds < 1] = 0
        # Without a trace of faint impacts, a faint fault and health would have the very same rows.
        return np.where(odds > 0, odds / (odds.sum() or 1), FAINT_SHARE * deepest)

    def _names(self) -> tuple[str, ...]:
        return CAUSES
