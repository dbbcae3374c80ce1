"""Errors that say where bad input lies, or which optional dependency is missing."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from importlib import import_module
from types import ModuleType

OnError = Callable[[str, Exception], object]


@contextmanager
def located(place: object) -> Iterator[None]:
    """Put `place`, such as a file or a line, in front of the message of an input error."""
    try:
        yield
    except ValueError as error:
        raise ValueError(f"{place}: {error}") from error
    except OSError as error:
        raise type(error)(f"{place}: {error.strerror or error}") from error


@contextmanager
def parsing(kind: str) -> Iterator[None]:
    """Turn whatever a format's library raises on a bad file into a ValueError."""
    try:
        yield
    except (ImportError, PermissionError):
        raise
    except Exception as error:
        cause = " ".join(str(error).split()) or type(error).__name__
        raise ValueError(f"The file is truncated, damaged or not {kind} ({cause}).") from error


def with_facts(error: Exception, facts: Mapping[str, object]) -> Exception:
    """Prepare an error for `on_error`: it holds no samples, and says whose recording is lost."""
    error.__dict__["facts"] = {key: facts.get(key) for key in ("machine", "point", "time", "label")}
    return error.with_traceback(None)


def listing(names: Sequence[object], most: int = 16) -> str:
    """Quote the first `most` of `names` for a message."""
    shown = ", ".join(map(repr, names[:most]))
    return shown if len(names) <= most else f"{shown} and {len(names) - most} more"


def require(module: str, extra: str) -> ModuleType:
    """Import `module`, or say which extra of skxfer provides it."""
    try:
        return import_module(module)
    except ImportError as error:
        raise ImportError(
            f"This needs {module.partition('.')[0]}, which comes with skxfer's '{extra}' extra. "
            f'In the skxfer checkout, run: pip install ".[{extra}]"'
        ) from error
