"""The plot of a study across domains."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from skxfer.plotting._base import Display, plain


@dataclass(eq=False)
class CrossDomainDisplay(Display):
    """The score from each source (a row) to each target (a column), without and with adaptation.

    Parameters
    ----------
    unadapted, adapted : ndarray of shape (n_sources, n_targets)
        The scores, with NaN for a pair that was not evaluated.
    sources, targets : ndarray
        The names of the rows and of the columns.
    metric : str, default="score"
        The name of the score.
    """

    unadapted: NDArray
    adapted: NDArray
    sources: NDArray
    targets: NDArray
    metric: str = "score"
    _n_panels = 2

    @classmethod
    def from_results(
        cls, results: Mapping[str, ArrayLike], *, metric: str = "score", ax: Any = None
    ) -> Self:
        """Plot the result of :func:`~skxfer.cross_domain_validate`, or its DataFrame, on two axes.

        If the study had several metrics, `metric` names the one to plot.
        """
        metrics = [key.removeprefix("test_") for key in results if key.startswith("test_")]
        if metric not in metrics:
            raise ValueError(f"metric must be one of the study's, {metrics}; got {metric!r}.")
        sources, rows = np.unique(results["source"], return_inverse=True)
        targets, columns = np.unique(results["target"], return_inverse=True)
        unadapted, adapted = np.full((2, len(sources), len(targets)), np.nan)
        unadapted[rows, columns] = results[f"unadapted_{metric}"]
        adapted[rows, columns] = results[f"test_{metric}"]
        return cls(unadapted, adapted, sources, targets, metric).plot(ax)

    def _draw(self, *axes: Any) -> None:
        panels = {"Without adaptation": self.unadapted, "With adaptation": self.adapted}
        both = np.ma.masked_invalid(list(panels.values()))
        # Both panels share one scale, which needs a width even if all scores are equal.
        lowest, highest = both.min() - (both.min() == both.max()), both.max()
        for ax, (title, scores) in zip(axes, panels.items(), strict=True):
            image = ax.imshow(scores, cmap="Blues", vmin=lowest, vmax=highest, aspect="auto")
            for (row, column), score in np.ndenumerate(scores):
                if np.isfinite(score):
                    colour = "white" if image.norm(score) > 0.5 else "black"
                    ax.text(column, row, f"{score:.2f}", color=colour, ha="center", va="center")
            ax.set_xticks(range(len(self.targets)), map(plain, self.targets))
            ax.set_yticks(range(len(self.sources)), map(plain, self.sources))
            ax.set(xlabel="Target", ylabel="Source", title=f"{title}: mean {_mean(scores):.2f}")
        axes[1].figure.colorbar(image, ax=axes, label=plain(self.metric))


def _mean(scores: NDArray) -> float:
    return float(np.nanmean(scores)) if np.isfinite(scores).any() else np.nan
