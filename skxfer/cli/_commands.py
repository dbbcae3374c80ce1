"""What each command does."""

import textwrap
from argparse import Namespace
from dataclasses import dataclass, field
from typing import Any

from skxfer._utils.errors import require
from skxfer.cli._input import Target, read_source
from skxfer.cli._output import ALARM, FAILED, NOT_CLEARED, check_outputs, complain, write_whole
from skxfer.datasets import load_cwru, simulate_domain, simulate_fleet
from skxfer.diagnosis import diagnose, rank_sources
from skxfer.report import to_csv, to_html, to_json, to_text


@dataclass(frozen=True)
class _Outcome:
    title: str
    result: Any
    inputs: dict[str, str] = field(default_factory=dict)
    unreadable: dict[str, str] = field(default_factory=dict)


def run(options: Namespace) -> int:
    """Do the work, write the files, print the result, and return the exit status."""
    given = vars(options)  # not every command has every option
    outputs = {kind: given[kind] for kind in ("json", "csv", "report") if given.get(kind)}
    check_outputs(list(outputs.values()))
    if "report" in outputs:
        require("matplotlib", "plot")
        require("jinja2", "plot")
    outcome = {"demo": _demo, "diagnose": _diagnose, "rank": _rank}[options.command](options)
    write_whole({path: _written(kind, outcome) for kind, path in outputs.items()})
    text = to_text(outcome.result, unreadable=outcome.unreadable)
    print(textwrap.fill(outcome.title, 100), text, sep="\n\n", flush=True)
    for error in outcome.unreadable.values():
        complain("error", error)
    machines = outcome.result.machines if given.get("fail_on_fault") else []
    statuses = {machine.status for machine in machines}
    if "alarm" in statuses:
        return ALARM
    if statuses - {"healthy"}:
        return NOT_CLEARED
    return FAILED if outcome.unreadable else 0


def _written(kind: str, outcome: _Outcome) -> str:
    result, unreadable = outcome.result, outcome.unreadable
    if kind == "json":
        return to_json(result, unreadable=unreadable)
    if kind == "csv":
        return "\N{BYTE ORDER MARK}" + to_csv(result, unreadable=unreadable)  # for Excel
    return to_html(result, title=outcome.title, inputs=outcome.inputs, unreadable=unreadable)


def _demo(options: Namespace) -> _Outcome:
    if options.fleet:
        title = "Simulated data: twelve machines over a year, each measured at two points"
        fleet = simulate_fleet(points=("DE", "NDE"))
        return _Outcome(title, diagnose([], fleet), {"Source": "none"})
    if options.cwru:
        title = "CWRU recordings: the fan-end sensor diagnosed from the drive-end sensor"
        source, target = (load_cwru(options.cwru, load=0, size=7, sensor=s) for s in ("DE", "FE"))
        inputs = {"Source": "CWRU at 0 hp, with faults of 7 mil", "Channel": "FE"}
    else:
        title = "Simulated data: a machine at 1200 rpm diagnosed from another at 1800 rpm"
        source = simulate_domain(machine=0)
        target = simulate_domain(machine=3, rpm=1200, severity=0.6)
        inputs = {"Source": "a simulated machine at 1800 rpm"}
    return _Outcome(title, diagnose(source, target), inputs)


def _diagnose(options: Namespace) -> _Outcome:
    if options.target is None:
        options.source, options.target = None, options.source
    source = [] if options.source is None else read_source(options.source, options)
    target = Target(options, [source])
    with target.reading() as (recordings, n_jobs):
        result = diagnose(
            source, recordings, healthy_label=options.healthy, n_jobs=n_jobs, on_error=target.skip
        )
    result = result.with_errors(target.errors)
    inputs = {"Source": options.source or "none", "Target": options.target}
    if target.channel is not None:
        inputs["Channel"] = str(target.channel)
    return _Outcome(f"Diagnosis of {options.target}", result, inputs, target.unreadable)


def _rank(options: Namespace) -> _Outcome:
    sources = {spec: read_source(spec, options) for spec in options.sources}
    target = Target(options, sources.values())
    with target.reading() as (recordings, n_jobs):
        ranking = rank_sources(sources, recordings, n_jobs=n_jobs, on_error=target.skip)
    return _Outcome(f"Sources for {options.target}, best first", ranking, {}, target.unreadable)
