"""Running totals count once, whatever happens to the run while the memory goes on."""

import numpy as np
import pytest

from sasstream import BadInput
from tests.sample import TABLES, counts

TOTALS = np.cumsum([counts(1000, seed) for seed in range(4)], axis=0)


def poll(bench, totals, seq, source="poller", **fields):
    return bench.send("a", totals, source=source, seq=seq, cumulative=True, **fields).events


@pytest.mark.parametrize("source", ["poller", "restarted"])
def test_memory_that_goes_on_through_a_resume_adds_only_its_increase(bench, source):
    poll(bench, TOTALS[2], 0, seconds=3)
    bench.start("a", resume=True)
    assert poll(bench, TOTALS[3], 1, source, seconds=4) == 1000
    bench.open()
    assert (bench.status("a").events, bench.status("a").seconds) == (4000, 4)


def test_new_run_does_not_count_what_the_memory_holds_of_the_last_sample(bench):
    poll(bench, TOTALS[2], 0)
    bench.start("a")
    assert poll(bench, TOTALS[3], 1) == 1000
    bench.open()
    assert bench.result("a").counts.tolist() == (TOTALS[3] - TOTALS[2]).tolist()


@pytest.mark.parametrize("resume", [False, True])
def test_memory_may_be_cleared_once_just_after_a_start(bench, resume):
    poll(bench, TOTALS[3], 0)
    bench.start("a", resume=resume)
    assert poll(bench, TOTALS[3], 1) == 0
    assert poll(bench, counts(500, 9), 2) == 500
    with pytest.raises(BadInput, match="decreased"):
        poll(bench, counts(100, 8), 3)


def test_totals_are_not_overtaken_by_those_of_another_set_up(bench):
    bench.open(TABLES | {"instruments": {"far": TABLES["instrument"]}})
    poll(bench, TOTALS[0], 0)
    poll(bench, TOTALS[0], 2, instrument="far")
    assert poll(bench, TOTALS[1], 1) == 1000


def test_second_of_two_undeclared_totals_does_not_stop(bench):
    bench.start("a", stop={"intensity_error": 0.02, "intensity_q_max_nm": 0.11})
    first, second = counts(1_000_000, 1), counts(1_000_000, 2)
    size = 0.02**-2 * 0.6 / first[:2].min()  # once is too little, and three times is plenty
    first, second = (counts(int(size * 1_000_000), seed) for seed in (1, 2))
    bench.send("a", first)
    assert bench.result("a").decision == "continue"
    bench.send("a", first + second)
    assert bench.result("a").decision == "continue"
