"""Plots of the shift between domains."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from skxfer.diagnosis import Transfer
from skxfer.metrics import SharedComponents, shared_components
from skxfer.plotting._base import COLOURS, Display, plain


@dataclass(eq=False)
class ComponentsDisplay(Display):
    """The variance curve of the shared sparse components, and both domains on the first two.

    Parameters
    ----------
    components : SharedComponents
        From :func:`~skxfer.metrics.shared_components`.
    """

    components: SharedComponents
    _n_panels = 2

    @classmethod
    def from_domains(cls, X_source: ArrayLike, X_target: ArrayLike, *, ax: Any = None) -> Self:
        """Find the components of two domains, and plot them on two axes."""
        return cls(shared_components(X_source, X_target)).plot(ax)

    def _draw(self, left: Any, right: Any) -> None:
        shared = self.components
        counts = np.arange(len(shared.cumulative_variance)) + 1
        left.plot(counts, shared.cumulative_variance, "o-", color=COLOURS[0])
        left.axhline(shared.kept_variance, c="0.6", ls="--", label=f"{shared.kept_variance:.0%}")
        left.set(xlabel="Sparse components", ylabel="Share of their variance", xticks=counts)
        left.set(ylim=(0, 1.05), title=f"{shared.n_kept} kept")
        for name, colour, marker in zip(("source", "target"), COLOURS, "ox", strict=False):
            points = np.pad(getattr(shared, name), ((0, 0), (0, 1)))
            right.scatter(*points.T[:2], s=14, color=colour, marker=marker, alpha=0.6, label=name)
        right.set(xlabel="Component 1", ylabel="Component 2", title="Projection")
        left.legend(frameon=False, loc="lower right")
        right.legend(frameon=False)


@dataclass(eq=False)
class RankingDisplay(Display):
    """Sources by their HTM, best on top, with its two parts and its interval.

    Parameters
    ----------
    ranking : list of Transfer
        From :func:`~skxfer.rank_sources`.
    """

    ranking: Sequence[Transfer]

    @classmethod
    def from_ranking(cls, ranking: Sequence[Transfer], *, ax: Any = None) -> Self:
        """Plot the result of :func:`~skxfer.rank_sources`."""
        return cls(ranking).plot(ax)

    def _draw(self, ax: Any) -> None:
        places = -np.arange(len(self.ranking))
        csm, htm, low, high = np.array([(t.csm, t.htm, t.low, t.high) for t in self.ranking]).T
        ax.barh(places, csm / 2, color=COLOURS[0], label="shift (CSM)")
        ax.barh(places, htm - csm / 2, left=csm / 2, color=COLOURS[4], label="missing class (DSM)")
        ax.errorbar(htm, places, xerr=[htm - low, high - htm], fmt="none", color="k", capsize=3)
        ax.set_yticks(places, [plain(transfer.name) for transfer in self.ranking])
        ax.set(xlabel="HTM (lower transfers better)", xlim=(0, 1.05 * high.max() or 1))
        ax.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=2, frameon=False)
