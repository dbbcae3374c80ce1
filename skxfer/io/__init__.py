"""Recordings from files, folders and manifests."""

from skxfer.io._bearing import parse_bearing
from skxfer.io._clipping import ClippingWarning
from skxfer.io._collection import read_recordings
from skxfer.io._recording import read_recording

__all__ = ["ClippingWarning", "parse_bearing", "read_recording", "read_recordings"]
