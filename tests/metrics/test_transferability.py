import numpy as np
import pandas as pd
import pytest

from skxfer.metrics import diversity_shift, hybrid_transferability

# Table 2 of the HTM paper.
SOURCE = {0, 5, 7, 12, 13, 14, 15, 16, 17, 20, 21, 24, 25, 26}
E2 = {0, 1, 2, 3, 4, 6, 8, 10, 11, 15, 16, 17, 18, 19}
P2 = {0, 5, 7, 9, 12, 16, 17, 18, 19, 21, 22, 23}


@pytest.mark.parametrize(
    ("target", "csm", "table_4", "table_5"),
    [
        (E2, 0.244, (0.714, 0.4790), (0.929, 0.5865)),
        # Table 4 prints (0.286, 0.1740), but Table 2 gives P2 five new labels, not four.
        (P2, 0.062, (0.357, 0.2095), (0.786, 0.4240)),
        (SOURCE, 0.131, (0, 0.0655), (0.929, 0.5300)),
        (SOURCE, 0.173, (0, 0.0865), (0.929, 0.5510)),
        (SOURCE, 0.020, (0, 0.0100), (0.929, 0.4745)),
        (SOURCE, 0.035, (0, 0.0175), (0.929, 0.4820)),
    ],
    ids=["E2", "P2", "C2", "C3", "S2", "S3"],
)
def test_recomputes_the_papers_tables(target, csm, table_4, table_5):
    for n_shared, printed in ((None, table_4), (1, table_5)):
        dsm = diversity_shift(SOURCE, target, n_shared=n_shared)
        assert (dsm, hybrid_transferability(csm, dsm)) == pytest.approx(printed, abs=5e-4)


@pytest.mark.parametrize(
    ("target", "expected"),
    [(["a"], 0), (["c", "d", "e"], 1.5), (["a", "c", "c"], 0.5), (None, 1)],
    ids=["subset", "disjoint", "overlap", "unknown"],
)
def test_the_four_cases_of_diversity_shift(target, expected):
    assert diversity_shift(pd.Series(["a", "b", "b"]), target) == expected


def test_weights_apply_to_their_own_terms():
    assert hybrid_transferability(0.5, 0.1, alpha=0.8, beta=0.2) == pytest.approx(0.42)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: diversity_shift([], [1]), "source_labels must be"),
        (lambda: diversity_shift(["normal"], "normal"), "collection of labels"),
        (lambda: diversity_shift([0, 1], [0, np.nan]), "missing labels"),
        (lambda: diversity_shift([0, 1], [1, 2], n_shared=2), "from 0 to 1"),
        (lambda: hybrid_transferability(np.nan, 0), "csm must be"),
        (lambda: hybrid_transferability(0, 0, beta=-1), "beta must be"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()
