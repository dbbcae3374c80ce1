"""The ``skxfer`` command."""

from skxfer.cli._commands import main

__all__ = ["main"]
