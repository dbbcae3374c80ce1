"""Measures of domain shift and of a diagnosis, as plain functions on arrays."""

from skxfer.metrics._classification import diagnosis_report, false_alarm_rate, missing_alarm_rate
from skxfer.metrics._htm_paper import (
    SharedComponents,
    diversity_shift,
    hybrid_transferability,
    published_correlation_shift,
    shared_components,
)
from skxfer.metrics._shift import (
    correlation_shift,
    correlation_shift_samples,
    multi_kernel_mmd,
    proxy_a_distance,
)

__all__ = [
    "SharedComponents",
    "correlation_shift",
    "correlation_shift_samples",
    "diagnosis_report",
    "diversity_shift",
    "false_alarm_rate",
    "hybrid_transferability",
    "missing_alarm_rate",
    "multi_kernel_mmd",
    "proxy_a_distance",
    "published_correlation_shift",
    "shared_components",
]
