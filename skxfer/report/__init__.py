"""Results as files: an HTML page, JSON and CSV."""

from skxfer.report._data import to_csv, to_json
from skxfer.report._page import to_html

__all__ = ["to_csv", "to_html", "to_json"]
