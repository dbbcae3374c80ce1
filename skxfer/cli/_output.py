"""Files, messages and progress."""

import os
import sys
from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

from tqdm import tqdm

from skxfer._utils.console import printable
from skxfer._utils.errors import located
from skxfer._utils.seal import is_intact_result

FAILED, ALARM, NOT_CLEARED = 1, 3, 4  # exit statuses; argparse takes 2
TERMINAL_SECONDS, LOG_SECONDS = (1.0, 0.2), (5.0, 5.0)  # before a bar shows, and between updates


def check_outputs(paths: list[Path]) -> None:
    """Refuse, before any work, the paths that cannot or should not be written."""
    if len({path.resolve() for path in paths}) < len(paths):
        raise ValueError("Two outputs have the same file name.")
    for path in paths:
        if not path.parent.is_dir():
            raise ValueError(f"{path}: The folder {path.parent} does not exist.")
        if path.exists() and not path.is_file():
            raise ValueError(f"{path}: This is not a file. Give a file name.")
        with located(path):
            # A result is never read, so this also keeps every input.
            if path.exists() and not is_intact_result(path):
                raise ValueError(
                    "It exists, and is no earlier result, or has been edited. Use another name."
                )


def write_whole(contents: Mapping[Path, str]) -> None:
    """Write each file beside its place, and move them in only once all are complete."""
    with ExitStack() as stack:
        moves = []
        for path, text in contents.items():
            with located(path):
                place = path.resolve()
                folder = stack.enter_context(TemporaryDirectory(dir=place.parent, prefix="."))
                draft = Path(folder, "draft")
                draft.write_text(text, encoding="utf-8", errors="backslashreplace", newline="")
                if place.exists():
                    draft.chmod(place.stat().st_mode)
                moves.append((draft, place))
        check_outputs(list(contents))  # again, as the work may have taken long
        for draft, place in moves:
            os.replace(draft, place)


def complain(kind: str, message: object) -> None:
    """Print a warning or an error as one line, in place of any progress bar."""
    line = f"skxfer: {kind}: {printable(' '.join(str(message).split()))}"
    print("\r\x1b[K" * sys.stderr.isatty() + line, file=sys.stderr)


class ProgressBar(tqdm):
    """Files read so far, on standard error. A short task shows none, and a log gets few lines."""

    def __init__(self, spec: str) -> None:
        delay, interval = TERMINAL_SECONDS if sys.stderr.isatty() else LOG_SECONDS
        name = printable(Path(spec).name or spec)
        super().__init__(desc=name, unit="file", delay=delay, mininterval=interval, miniters=1)

    def report(self, done: int, total: int) -> None:
        """Take a reader's progress."""
        self.total = total
        self.update(done - self.n)
