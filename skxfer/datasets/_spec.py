"""Recordings named by one piece of text, as on the command line."""

import inspect
import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

from skxfer._utils.errors import located
from skxfer.datasets._public import load_cwru, load_hit, load_paderborn, load_uestc
from skxfer.io import iter_recordings
from skxfer.signal import Recording

_LOADERS: dict[str, Callable[..., list[Recording]]] = {
    "cwru": load_cwru,
    "hit": load_hit,
    "paderborn": load_paderborn,
    "uestc": load_uestc,
}
_SWITCH = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}


def load_dataset(spec: str | PathLike[str], **options: Any) -> list[Recording]:
    """Read a selection from a public data set, or else a folder, a manifest or a file.

    Parameters
    ----------
    spec : str or path-like
        ``NAME:FOLDER,OPTION=VALUE,...``, where the name is cwru, hit, paderborn or uestc and the
        options are its loader's. Join several values with ``+``, as in ``cwru:data,size=7+14``.
        Anything else is a path for `skxfer.io.read_recordings`.
    **options
        Passed to `skxfer.io.iter_recordings`. A public data set takes ``progress``, and
        ``fault_orders``, ``forcing_orders``, ``unit``, ``iso_group`` and ``support`` where it has
        none.

    Returns
    -------
    list of Recording
        What the loader returns.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> import numpy as np
    >>> from scipy.io import savemat
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     for name in ("Normal_600", "IR2_600", "IR2_1200"):
    ...         savemat(pathlib.Path(folder, f"{name}.mat"), {"z": np.sin(np.arange(6000))})
    ...     recordings = load_dataset(f"hit:{folder},rpm=600")
    >>> [recording.label for recording in recordings]
    ['normal', 'inner']
    """
    return list(iter_dataset(spec, **options))


def iter_dataset(spec: str | PathLike[str], **options: Any) -> Iterator[Recording]:
    """Yield what `load_dataset` returns. A folder or a manifest is read one file at a time.

    Parameters
    ----------
    spec : str or path-like
        As in `load_dataset`.
    **options
        As in `load_dataset`.

    Returns
    -------
    iterator of Recording
        In the order of `load_dataset`.
    """
    name, colon, rest = str(spec).partition(":")
    loader = _LOADERS.get(name.lower()) if colon and isinstance(spec, str) else None
    if loader is None:
        if re.match(r"\w\w+:", str(spec)) and not Path(spec).exists():
            raise ValueError(
                f"{spec}: This is neither a path nor one of the data sets {', '.join(_LOADERS)}."
            )
        return iter_recordings(spec, **options)
    # The folder's name may hold commas; the options start at the first "name=" or "by_size".
    folder, *choices = re.split(r",\s*(?=[\w-]+\s*=|by[_-]size\b)", rest.rstrip(", "))
    with located(spec):
        if not folder:
            raise ValueError(f"Give the data set's folder, as in {name}:FOLDER.")
        selection = _parse_options(choices, loader)
    recordings = loader(Path(folder).expanduser(), **selection, progress=options.get("progress"))
    facts: dict[str, Any] = {
        name: options.get(name) for name in ("forcing_orders", "unit", "iso_group", "support")
    }
    orders = options.get("fault_orders")
    return (replace(r, fault_orders=r.fault_orders or orders, **facts) for r in recordings)


def _parse_options(options: list[str], loader: Callable[..., object]) -> dict[str, Any]:
    parameters = inspect.signature(loader).parameters
    known = [name for name in parameters if name not in ("folder", "progress")]
    parsed: dict[str, Any] = {}
    for option in options:
        key, equals, text = (part.strip() for part in option.partition("="))
        key = key.lower().replace("-", "_")
        if key not in known:
            raise ValueError(f"There is no option {key!r}. Choose from {', '.join(known)}.")
        if key in parsed:
            raise ValueError(f"{key} is given twice. Join several values with '+'.")
        if isinstance(parameters[key].default, bool):
            if equals and text.lower() not in _SWITCH:
                raise ValueError(f"{key} must be true or false; got {text!r}.")
            parsed[key] = _SWITCH.get(text.lower(), True)
        else:
            words = re.split(r"\s*[+,]\s*", text.upper())
            values = [int(word) if word.isdecimal() else word for word in words]
            parsed[key] = values[0] if len(values) == 1 else values
    return parsed
