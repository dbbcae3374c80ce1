"""Import of optional dependencies."""

from importlib import import_module
from types import ModuleType


def require(module: str, extra: str) -> ModuleType:
    """Import `module`, or say which extra of skxfer provides it."""
    try:
        return import_module(module)
    except ImportError as error:
        raise ImportError(
            f"This needs {module.partition('.')[0]}, which comes with skxfer's '{extra}' extra. "
            f'In the skxfer checkout, run: pip install ".[{extra}]"'
        ) from error
