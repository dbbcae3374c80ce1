"""Domain adaptation on any numeric features."""

from skxfer.adaptation._classifier import MKJDAClassifier

__all__ = ["MKJDAClassifier"]
