"""The two questions, from recordings: what is wrong, and will this source transfer?"""

from skxfer.diagnosis._diagnoser import Diagnoser, diagnose, rank_sources
from skxfer.diagnosis._fleet import MachineState
from skxfer.diagnosis._results import Diagnosis, Ranking, Transfer
from skxfer.diagnosis._verdict import Finding, Verdict

__all__ = [
    "Diagnoser",
    "Diagnosis",
    "Finding",
    "MachineState",
    "Ranking",
    "Transfer",
    "Verdict",
    "diagnose",
    "rank_sources",
]
