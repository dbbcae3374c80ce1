"""How much of a file is read."""

MAX_BYTES = 2 * 1024**3
MIN_SAMPLES = 8


def check_size(n_bytes: int, what: str) -> None:
    """Refuse `what` before it is read if it takes more than `MAX_BYTES`."""
    if n_bytes > MAX_BYTES:
        raise ValueError(
            f"{what} takes {n_bytes / 1024**3:.3g} GiB, past the limit of "
            f"{MAX_BYTES / 1024**3:.3g} GiB. Export a shorter stretch or fewer channels."
        )
