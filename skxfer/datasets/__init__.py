"""Simulated recordings and public data sets."""

from skxfer.datasets._public import fetch_cwru, load_cwru, load_hit, load_paderborn, load_uestc
from skxfer.datasets._simulator import simulate_domain, simulate_fleet
from skxfer.datasets._spec import iter_dataset, load_dataset

__all__ = [
    "fetch_cwru",
    "iter_dataset",
    "load_cwru",
    "load_dataset",
    "load_hit",
    "load_paderborn",
    "load_uestc",
    "simulate_domain",
    "simulate_fleet",
]
