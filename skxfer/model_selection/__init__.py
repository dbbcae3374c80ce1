"""Scorers and splitters for tuning without target labels, and studies across domains."""

from skxfer.model_selection._scorers import CSMScorer, HTMScorer, SourceScorer
from skxfer.model_selection._split import DomainKFold, TransductiveSplit
from skxfer.model_selection._study import cross_domain_validate

__all__ = [
    "CSMScorer",
    "DomainKFold",
    "HTMScorer",
    "SourceScorer",
    "TransductiveSplit",
    "cross_domain_validate",
]
