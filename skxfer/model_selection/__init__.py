"""Scorers and splitters for tuning without target labels."""

from skxfer.model_selection._shift_scorers import CSMScorer, HTMScorer
from skxfer.model_selection._source_scorer import SourceScorer
from skxfer.model_selection._split import DomainKFold, TransductiveSplit

__all__ = ["CSMScorer", "DomainKFold", "HTMScorer", "SourceScorer", "TransductiveSplit"]
