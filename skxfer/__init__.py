"""Diagnose machine faults from vibration across loads, speeds, sensors and machines."""

from importlib import import_module
from typing import TYPE_CHECKING

# Names are imported on first use, so that the command's help does not wait for scikit-learn.
_PUBLIC = {
    "adaptation": ["ConditionMatcher", "MKJDAClassifier"],
    "datasets": [],
    "diagnosis": ["Diagnoser", "diagnose", "rank_sources"],
    "domains": ["stack_domains"],
    "io": [],
    "metrics": [],
    "model_selection": ["CSMScorer", "HTMScorer", "cross_domain_validate"],
    "plotting": [],
    "report": [],
    "signal": ["FaultOrders", "Recording", "SpectrumTransformer", "StatisticalFilter"],
}

if TYPE_CHECKING:
    from skxfer.adaptation import ConditionMatcher, MKJDAClassifier
    from skxfer.diagnosis import Diagnoser, diagnose, rank_sources
    from skxfer.domains import stack_domains
    from skxfer.model_selection import CSMScorer, HTMScorer, cross_domain_validate
    from skxfer.signal import FaultOrders, Recording, SpectrumTransformer, StatisticalFilter
else:

    def __getattr__(name: str) -> object:
        for package, names in _PUBLIC.items():
            if name == package or name in names:
                module = import_module(f"{__name__}.{package}")
                return globals().setdefault(
                    name, getattr(module, name) if name in names else module
                )
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__() -> list[str]:
        return sorted({*__all__, *_PUBLIC, *(name for name in globals() if name.startswith("__"))})


__all__ = [
    "CSMScorer",
    "ConditionMatcher",
    "Diagnoser",
    "FaultOrders",
    "HTMScorer",
    "MKJDAClassifier",
    "Recording",
    "SpectrumTransformer",
    "StatisticalFilter",
    "cross_domain_validate",
    "diagnose",
    "rank_sources",
    "stack_domains",
]
