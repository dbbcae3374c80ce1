"""The two questions, from recordings: what is wrong, and will this source transfer?"""

from skxfer.diagnosis._diagnose import Diagnosis, diagnose
from skxfer.diagnosis._pipeline import default_pipeline
from skxfer.diagnosis._ranking import Ranking, rank_sources
from skxfer.diagnosis._transfer import Transfer
from skxfer.diagnosis._verdict import Verdict

__all__ = [
    "Diagnosis",
    "Ranking",
    "Transfer",
    "Verdict",
    "default_pipeline",
    "diagnose",
    "rank_sources",
]
