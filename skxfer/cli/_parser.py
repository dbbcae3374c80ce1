"""The command's arguments."""

import argparse
from importlib.metadata import version
from pathlib import Path
from typing import NoReturn

from skxfer._utils.labels import HEALTHY
from skxfer._utils.sensors import QUANTITIES

_SIDES = """\
A source or a target is any of:
  a folder      its subfolders' names are conditions, such as normal, machines or points
  a file        CSV, Excel, Parquet, MAT, WAV, NPY, NPZ, TDMS, UFF or LVM
  a manifest    a table with columns such as path, label, machine, point, time, rate and rpm
  a data set    cwru:FOLDER,load=0   uestc:FOLDER,rpm=800   hit:FOLDER,rpm=600   paderborn:FOLDER

If some target recordings have a label, they are used in the fit: those in MACHINE/normal/ are that
machine's baseline. If all have one, the labels are only shown beside the verdicts."""

_BEARING = (
    "a designation, 'OUTER INNER BALL CAGE', or 'balls=9 [ball_diameter=D pitch_diameter=D]'; "
    "several as in 'DE: 6205; NDE: 6203'"
)
_FORCING = "the orders of the healthy machine, as in 'gear mesh=23; vanes=5'"
_CHANNEL = "or a position from 0, several joined by +, or all"


def _channel(text: str) -> str | int:
    return int(text) if text.isdecimal() else text


# Like --rate, each of these has a twin for the target, such as --target-rpm.
_FACTS: dict[str, dict] = {
    "rpm": {"type": float, "metavar": "RPM", "help": "shaft speed"},
    "channel": {"type": _channel, "metavar": "NAME", "help": _CHANNEL},
    "speed-channel": {"type": _channel, "metavar": "NAME", "help": "gives the rpm"},
    "tachometer-channel": {"type": _channel, "metavar": "NAME", "help": "gives the rpm"},
    "pulses": {"type": float, "metavar": "N", "help": "a revolution; default: 1"},
    "unit": {"choices": list(QUANTITIES)},
    "bearing": {"action": "append", "metavar": "TEXT", "help": _BEARING},
    "forcing-orders": {"action": "append", "metavar": "TEXT", "help": _FORCING},
    "machine": {"metavar": "NAME", "help": "its healthy recordings are its baseline"},
}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: error: {message} (see {self.prog} --help)\n")


def build_parser() -> argparse.ArgumentParser:
    """Return the parser of ``skxfer demo``, ``diagnose`` and ``rank``."""
    parser = _Parser(prog="skxfer", description="Diagnose machine faults from vibration.")
    parser.add_argument("--version", action="version", version=f"skxfer {version('skxfer')}")
    commands = parser.add_subparsers(dest="command", required=True)

    def add(name: str, summary: str, epilog: str | None = None) -> argparse.ArgumentParser:
        style = argparse.RawDescriptionHelpFormatter
        return commands.add_parser(
            name, help=summary, description=summary, epilog=epilog, formatter_class=style
        )

    demo = add("demo", "Diagnose a simulated machine from another one, or a simulated plant.")
    data = demo.add_mutually_exclusive_group()
    data.add_argument("--fleet", action="store_true", help="twelve machines over a year")
    data.add_argument("--cwru", metavar="FOLDER", type=Path, help="use the CWRU files in FOLDER")

    diagnose = add(
        "diagnose", "Say what is wrong with a machine, or with each of a plant's.", _SIDES
    )
    # One path alone lands in "source". With nargs="?", no option could stand between two paths.
    diagnose.usage = "%(prog)s [SOURCE] TARGET [options]"
    diagnose.add_argument("source", metavar="SOURCE", help="labelled recordings, if there are any")
    target = diagnose.add_argument("target", metavar="TARGET", help="the recordings to diagnose")
    target.required = False
    diagnose.add_argument("--healthy", default=HEALTHY, metavar="LABEL", help=f"default: {HEALTHY}")
    diagnose.add_argument(
        "--fail-on-fault",
        action="store_true",
        help="exit with 3 if a machine is in alarm, and else 4 if one has a warning or is unjudged",
    )

    rank = add("rank", "Order sources by how well they should transfer to the target.", _SIDES)
    rank.add_argument("sources", metavar="SOURCE", nargs="+", help="labelled recordings")
    rank.add_argument("target", metavar="TARGET", help="the recordings to diagnose")

    for command in (diagnose, rank):
        facts = command.add_argument_group("facts that the files lack")
        for prefix, whose in (("", "both sides"), ("target-", "the target, if it differs")):
            facts.add_argument(f"--{prefix}rate", type=float, metavar="HZ", help=f"for {whose}")
            for name, settings in _FACTS.items():
                facts.add_argument(f"--{prefix}{name}", **settings)
        facts.add_argument("--bearings", type=Path, metavar="FILE", help="your table of bearings")
        facts.add_argument("--iso-group", type=int, choices=(1, 2), help="in ISO 20816-3")
        facts.add_argument("--support", choices=("rigid", "flexible"), help="in ISO 20816-3")
        facts.add_argument(
            "--label",
            action="append",
            default=[],
            metavar="NAME",
            help="a subfolder of the target that is a condition, though no source has it",
        )
    for command in (demo, diagnose, rank):
        outputs = command.add_argument_group("files to write")
        outputs.add_argument("--json", type=Path, metavar="FILE", help="every figure")
        outputs.add_argument("--csv", type=Path, metavar="FILE", help="the table")
        if command is not rank:
            outputs.add_argument("--report", type=Path, metavar="FILE", help="an HTML page")
    return parser
