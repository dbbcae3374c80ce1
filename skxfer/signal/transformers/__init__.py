"""Thin estimators on the functions of `skxfer.signal`, which exports them."""
