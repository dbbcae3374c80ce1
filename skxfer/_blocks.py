"""Row blocks that bound working memory."""

from collections.abc import Iterator

CACHE_SIZED = 2**17
MEMORY_SIZED = 2**20


def row_blocks(n_rows: int, width: int, values: int = MEMORY_SIZED) -> Iterator[slice]:
    """Yield slices of about `values` numbers each, for rows of `width` numbers."""
    step = max(1, values // max(1, width))
    for start in range(0, n_rows, step):
        yield slice(start, min(start + step, n_rows))
