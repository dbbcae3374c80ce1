"""A fitted embedding, and what an iteration hands back."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from skxfer._utils.arrays import CACHE_SIZED, row_blocks, unit_rows
from skxfer.adaptation._kernel import Kernel, Views


@dataclass(frozen=True, eq=False)
class Embedding:
    """Projects a row's kernel values with the `landmarks`, and sets the result to unit length.

    Rows are first split into `views`, if there are any.
    """

    views: Views | None
    kernel: Kernel
    landmarks: list[NDArray]
    projection: NDArray

    def __call__(self, X: NDArray) -> NDArray:
        dtype = self.landmarks[0].dtype
        projection = self.projection.astype(dtype, copy=False)
        embedded = np.empty((len(X), projection.shape[1]), dtype)
        for block in row_blocks(len(X), max(X.shape[1], len(projection)), CACHE_SIZED):
            parts = self.views.split(X[block], dtype) if self.views else [X[block].astype(dtype)]
            embedded[block] = unit_rows(self.kernel(parts, self.landmarks) @ projection)
        return embedded


@dataclass(frozen=True, eq=False)
class Settings:
    """The checked parameters of a classifier, and a function to `report` each pass to.

    `mixture` holds the weights of the Gaussian kernels, or None for a linear one. `report` takes
    the pass's balance, its MMD and the share of labels that it changed.
    """

    estimator: Any
    n_components: int
    regularization: float
    bandwidth: float
    mixture: NDArray | None
    balance: float | str
    solver: str
    max_iter: int
    report: Callable[[float, float, float], None]
