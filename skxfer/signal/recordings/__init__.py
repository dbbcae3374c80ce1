"""Recordings, and their cutting into segments and windows."""
