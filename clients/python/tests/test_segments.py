"""The JSON of a transfer's segments."""

import json

import numpy as np
import pytest

from boltmem._arrays import segments

EDGES = [0, *(10**power + step for power in range(19) for step in (-1, 0, 1)), 100_000_000_005, 2**63 - 1]


@pytest.mark.parametrize("most", [0, 9, 9999, 10_000, 2**32, 2**63 - 1])
@pytest.mark.parametrize("count", [1, 5000])
@pytest.mark.parametrize("form", [np.asarray, np.ndarray.tolist, np.asfortranarray, lambda rows: rows.astype("uint64")])
def test_any_number_of_segments_is_written_as_json_writes_it(most, count, form):
    rows = np.random.default_rng(1).choice([edge for edge in EDGES if edge <= most], (count, 3))
    assert segments.encode(form(rows)) == json.dumps(rows.tolist(), separators=(",", ":")).encode()


def test_a_negative_number_among_many_reaches_the_broker_as_it_is():
    rows = [[0, 0, 1]] * 5000 + [[-7, 0, 1]]
    assert json.loads(segments.encode(rows)) == rows
