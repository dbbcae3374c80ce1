import numpy as np
import pytest


@pytest.fixture
def x():
    """A signal that five decimals spell exactly."""
    return np.random.default_rng(0).normal(size=1200).round(5)


@pytest.fixture
def write(tmp_path):
    """Write text, byte for byte, to a file in a temporary folder."""

    def write(text, name="pump.csv", encoding="utf-8"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text.encode(encoding))
        return path

    return write
