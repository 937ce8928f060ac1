"""Which run a message goes to, and what counts once."""

import numpy as np
import pytest

from sasstream import BadInput
from sasstream.engine import engine
from tests.sample import ENOUGH, TABLES, counts, events


def test_resent_batch_is_counted_once_in_any_order_and_gaps_are_reported(bench):
    for seq in (3, 0, 3, 0):
        bench.send("a", counts(10, seq), source="s", seq=seq)
    assert (bench.status("a").events, bench.status("a").missing_batches) == (20, 2)
    bench.open()
    for seq in range(4):
        bench.send("a", counts(10, seq), source="s", seq=seq)
    assert (bench.status("a").events, bench.status("a").missing_batches) == (40, 0)


def test_repeat_with_other_counts_is_an_error(bench):
    bench.send("a", counts(10), source="s", seq=0)
    with pytest.raises(BadInput, match="other counts"):
        bench.send("a", counts(11), source="s", seq=0)
    assert bench.status("a").events == 10


def test_batch_with_no_number_always_counts(bench):
    for fields in ({}, {}, {"source": "s"}, {"source": "s"}):
        bench.send("a", counts(10), **fields)
    assert bench.status("a").events == 40


def test_start_opens_a_fresh_run_and_a_repeat_does_nothing(bench):
    old = bench.send("a", counts(ENOUGH), source="s", seq=0).run_id
    assert bench.result("a").decision == "stop"
    for seq in range(2):
        bench.start("a", run_id="new")
        bench.send("a", counts(10, seq), source="s", seq=seq)
    now = bench.result("a")
    assert (now.run_id, now.events, now.decision) == ("new", 20, "continue")
    assert bench.status("a", old).state == "ended"
    with pytest.raises(BadInput, match="belongs to 'a'"):
        bench.start("b", run_id="new")


def test_producer_that_missed_a_start_neither_doubles_nor_shows_a_gap(bench):
    for seq in range(3):
        bench.send("a", counts(10, seq), source="s", seq=seq)
    bench.start("a")
    assert bench.send("a", counts(10, 2), source="s", seq=2, resent=True).repeat
    bench.send("a", counts(7), source="s", seq=3, resent=True)
    assert (bench.status("a").events, bench.status("a").missing_batches) == (7, 0)


@pytest.mark.parametrize("restart", [False, True])
def test_after_the_end_a_late_batch_counts_and_any_other_opens_a_run(bench, restart):
    first = bench.send("a", counts(10), source="s", seq=0).run_id
    bench.end("a")
    bench.judge()
    if restart:
        bench.open()
    assert bench.send("a", counts(10), source="s", seq=0).repeat
    assert bench.send("a", counts(5), source="s", seq=1).run_id == first
    assert (bench.result("a").events, bench.result("a").state) == (15, "ended")
    assert bench.send("a", counts(3), source="t", seq=0).run_id != first
    assert (bench.status("a").events, bench.status("a", first).events) == (3, 15)


def test_abandoned_run_is_closed(bench):
    bench.send("old", counts(10))
    bench.send("new", counts(10))
    bench.engine.runs.loaded(bench.status("old").run_id).touched -= 3601
    bench.engine.tidy(0.0)
    assert (bench.status("old").state, bench.status("new").state) == ("ended", "open")


def test_open_runs_are_limited_but_a_quiet_one_makes_room(bench, monkeypatch):
    monkeypatch.setattr(engine, "MAX_OPEN_RUNS", 2)
    bench.start("a")
    bench.start("b")
    with pytest.raises(BadInput, match="2 runs are open"):
        bench.start("c")
    bench.engine.runs.loaded(bench.status("b").run_id).touched -= 61
    bench.start("c")
    assert [bench.status(name).state for name in "abc"] == ["open", "ended", "open"]


def test_instrument_is_never_guessed_and_a_refused_batch_opens_no_run(bench):
    bench.open({})
    with pytest.raises(BadInput, match=r'acceptance = "ring".*q_smear = 0.0'):
        bench.send("a", events(10), "q", unit="1/nm")
    assert bench.engine.runs.find("a") is None
    bench.start("a", instrument=TABLES["instrument"])
    with pytest.raises(BadInput, match="q_unit"):
        bench.send("a", events(10), "q")
    assert bench.send("a", events(10), "q", unit="1/nm").events == 10


def test_stop_holds_while_the_result_moves_on_and_after_a_restart(bench):
    bench.send("a", counts(ENOUGH))
    stop = bench.result("a").stopped_at
    bench.send("a", counts(ENOUGH, 1))
    bench.amend("a", stop={"width": 1e-6})
    later = bench.result("a")
    assert (later.decision, later.stopped_at, later.events) == ("stop", stop, 2 * ENOUGH)
    assert later.width < stop.width
    bench.open()
    assert (bench.status("a").stopped_at, bench.status("a").width) == (stop, later.width)


def test_resumed_segment_gets_its_own_stop(bench):
    bench.send("a", counts(ENOUGH))
    bench.end("a")
    assert bench.result("a").decision == "stop"
    for _ in range(2):
        bench.start("a", resume=True, stop={"width": 1e-6, "max_events": 100})
    assert (bench.result("a").decision, bench.result("a").segment) == ("continue", 1)
    bench.send("a", counts(100))
    assert (bench.result("a").reason, bench.result("a").events) == ("limit", ENOUGH + 100)


def test_amended_instrument_applies_to_the_counts_so_far(bench):
    bench.start("wrong", instrument={"acceptance": "flat"})
    for name in ("wrong", "right"):
        bench.send(name, counts(ENOUGH))
    bench.amend("wrong", instrument={"acceptance": "ring"})
    assert bench.result("wrong").width == pytest.approx(bench.result("right").width, rel=0.05)


def test_cumulative_totals_count_their_increase(bench):
    totals = np.cumsum([counts(1000, seed) for seed in range(4)], axis=0)
    for seq in (0, 2, 1):
        bench.send("a", totals[seq], source="s", seq=seq, cumulative=True, seconds=seq + 1)
    with pytest.raises(BadInput, match="decreased"):
        bench.send("a", totals[0], source="s", seq=3, cumulative=True)
    bench.open()
    bench.send("a", totals[3], source="restarted", seq=0, cumulative=True, seconds=4)
    bench.send("a", counts(2000, 9), source="other memory", seq=0, cumulative=True)
    assert bench.result("a").counts.tolist() == (totals[3] + counts(2000, 9)).tolist()
    assert bench.status("a").seconds == 4


@pytest.mark.parametrize("growth", [1, 4, 11, 100])
def test_restarted_poller_and_a_second_memory_are_told_apart(bench, growth):
    for seed in range(10):
        first, more, other = counts(500, seed), counts(500 * growth, 10 + seed), counts(500, 20)
        for name in (f"restart{seed}", f"two{seed}"):
            bench.send(name, first, source="old", cumulative=True)
        bench.send(f"restart{seed}", first + more, source="new", cumulative=True)
        bench.send(f"two{seed}", more, source="new", cumulative=True)
        bench.send(f"two{seed}", first + other, source="old", cumulative=True)
        assert bench.status(f"restart{seed}").events == 500 + 500 * growth
        assert bench.status(f"two{seed}").events == 1000 + 500 * growth


@pytest.mark.parametrize("size", [30, 1000, 20_000])
def test_undeclared_totals_never_stop_but_growing_batches_do(bench, size):
    batches = [counts(size, seed) for seed in range(120)]
    bench.start("totals", stop={"width": 0.03})  # more than the first batch, which is honest, gives
    for number, total in enumerate(np.cumsum(batches, axis=0)):
        bench.send("totals", total)
        bench.send("growing", counts(size * (number + 1), number))
    assert bench.state("totals").snapshot().undeclared_totals
    assert not bench.state("growing").snapshot().undeclared_totals
    assert bench.result("totals").decision == "continue"


def test_amend_can_resume_too(bench):
    bench.send("a", counts(10))
    bench.end("a")
    bench.amend("a", resume=True, instrument={"acceptance": "flat"})
    bench.open()
    assert (bench.status("a").state, bench.status("a").segment) == ("open", 1)
    assert np.ptp(bench.state("a").snapshot().parts[0].acceptance) > 0


def test_metadata_that_the_journal_could_not_read_back_is_refused(bench):
    nested = []
    for _ in range(198):
        nested = [nested]
    with pytest.raises(ValueError, match="nested"):
        bench.start("a", metadata={"deep": nested})
