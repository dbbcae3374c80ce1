"""Measures of domain shift and of a diagnosis, as plain functions on arrays."""

from skxfer.metrics._classification import diagnosis_report, false_alarm_rate, missing_alarm_rate
from skxfer.metrics._correlation_shift import correlation_shift, correlation_shift_samples
from skxfer.metrics._discrepancy import multi_kernel_mmd, proxy_a_distance
from skxfer.metrics._published_shift import published_correlation_shift
from skxfer.metrics._sparse_pca import SharedComponents, shared_components
from skxfer.metrics._transferability import diversity_shift, hybrid_transferability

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
