"""Recordings from files, folders and manifests."""

from skxfer.io._bearing import parse_bearing, parse_forcing_orders, read_bearings
from skxfer.io._collection import iter_recordings, read_recordings
from skxfer.io._recording import ClippingWarning, read_recording

__all__ = [
    "ClippingWarning",
    "iter_recordings",
    "parse_bearing",
    "parse_forcing_orders",
    "read_bearings",
    "read_recording",
    "read_recordings",
]
