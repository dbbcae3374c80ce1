"""What every Display shares."""

from typing import Any, Self

import numpy as np

from skxfer._utils.errors import require

# Okabe and Ito's colours, which stay apart for colour-blind readers, then three more.
COLOURS = (
    *("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00"),
    *("#56B4E9", "#000000", "#882255", "#999933", "#777777"),
)


class Display:
    """Holds the numbers of a plot, and draws them.

    Attributes
    ----------
    ax_ : Axes or ndarray of Axes
        Where it was drawn.
    figure_ : Figure
        The figure of those axes.
    """

    _n_panels = 1

    def plot(self, ax: Any = None) -> Self:
        """Draw the plot.

        Parameters
        ----------
        ax : Axes or sequence of Axes, default=None
            One for each panel. None makes a new figure.

        Returns
        -------
        self
            With ``ax_`` and ``figure_``.
        """
        count = self._n_panels
        if ax is None:
            size = (7, 3.2) if count == 1 else (4.2 * count, 3.6)
            pyplot = require("matplotlib.pyplot", "plot")
            ax = pyplot.subplots(1, count, figsize=size, layout="constrained")[1]
        axes = np.ravel(ax)
        if len(axes) != count:
            raise ValueError(f"{type(self).__name__} needs {count} axes; got {len(axes)}.")
        self._draw(*axes)
        for each in axes:
            each.spines[["top", "right"]].set_visible(False)
        self.ax_, self.figure_ = axes[0] if count == 1 else axes, axes[0].figure
        return self

    def _draw(self, *axes: Any, **_: Any) -> None:
        """Draw on one Axes for each panel."""
        raise NotImplementedError


def plain(text: object) -> str:
    """Keep a user's text from being read as a formula, or hidden from a legend."""
    return str(text).replace("$", r"\$").replace("_", "\N{WORD JOINER}_", str(text)[:1] == "_")
