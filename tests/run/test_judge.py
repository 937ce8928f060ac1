from dataclasses import replace

import numpy as np
import pytest

from sasstream.config.model import Model
from sasstream.config.stop import Stop
from sasstream.errors import BadInput
from sasstream.inference.methods import estimate
from sasstream.run.findings import assessed
from sasstream.run.judge import Judge
from sasstream.run.rule.streak import Streak
from sasstream.run.rule.targets import figure_error
from sasstream.run.snapshot import Progress
from sasstream.simulation.sizes import lognormal
from tools.calibration.sample import RATE, Sample, Stream

SAMPLE = Sample(lognormal(8, 0.2), q_max=3.0, bins=80)
PLENTY = 1e7


def stop_of(stream, until=1e9, growth=1.15):
    return next((found for found in stream.grow(until, growth) if found.stop), None)


def test_a_first_batch_that_is_plainly_enough_stops_at_once_and_only_once():
    stream = Stream(SAMPLE)
    first, second = stream.add(PLENTY), stream.add(PLENTY)
    assert (first.stop, first.reason, second.stop, second.valid) == (True, "precise", False, True)


@pytest.mark.parametrize(
    ("ratios", "firm"),
    [
        ([1.3, 0.5, 1.2, 0.9, 0.9], False),
        ([1.3, 0.9, 0.9, 0.9, 0.9, 0.9], False),
        ([1.3, 0.9, 0.9, 0.9, 0.9, 0.9, 0.9], True),
        ([0.9], False),
        ([0.7], True),
    ],
)
def test_a_chance_dip_is_not_firm(ratios, firm):
    streak, seen = Streak(), False
    for number, ratio in enumerate(ratios):
        reason = "precise" if ratio <= 1 else "collecting"
        streak = streak.after(reason, ratio, round(1e6 * 1.02**number))
        seen = seen or (streak.firm and reason == "precise")
    assert seen == firm


def test_the_target_has_held_for_a_tenth_more_events_at_the_stop():
    widths = {}
    for found in (stream := Stream(replace(SAMPLE, batch=100))).grow(1e9, 1.03):
        widths[stream.events] = found.estimate.width
        if found.stop:
            break
    assert found.reason == "precise"
    assert max(width for events, width in widths.items() if events >= stream.events / 1.1) <= 0.1


def test_peeks_change_nothing_and_never_stop():
    plain, peeked = Stream(SAMPLE), Stream(SAMPLE)
    for found in plain.grow(1e6, 1.5):
        ahead = peeked.part(
            peeked.counts + SAMPLE.simulator.counts(PLENTY, np.random.default_rng(0)), 1
        )
        assert not peeked.judge.peek(replace(peeked.snapshot(), parts=(ahead,))).stop
        other = next(peeked.grow(1e6, 1.5))
        assert (assessed(other), other.stop) == (assessed(found), found.stop)


@pytest.mark.parametrize("key", ["mean_radius", "median_radius", "spread"])
def test_a_figure_can_be_the_only_target(key):
    target = 0.15 if key == "spread" else 0.02
    found = stop_of(Stream(SAMPLE, stop={key: target}))
    assert found.snapshot.stop.threshold is None
    assert target / 3 < figure_error(found.estimate.summary, key) <= target


def test_every_target_must_hold():
    loose = {"width": 0.5, "median_radius": 0.5}
    assert Stream(SAMPLE, stop=loose).add(1e5).stop
    assert not Stream(SAMPLE, stop=loose | {"spread": 1e-3}).add(1e5).stop


def test_intensity_error_serves_a_sample_that_no_shape_describes():
    sample = replace(SAMPLE, bragg=30)
    stream = Stream(sample, stop={"intensity_error": 0.03, "intensity_q_max_nm": 1.2})
    early = stream.add(1e5)
    found = stop_of(stream)
    least = stream.counts[sample.setup.sampling.q <= 1.2].min()
    assert found.reason == "precise"
    assert 1 / 0.03**2 <= least < 1.6 / 0.03**2
    assert early.eta_events == pytest.approx(stream.events, rel=0.6)
    assert Stream(sample).add(stream.events).reason == "misfit"


def test_a_q_window_without_points_is_said_and_one_without_a_target_is_refused():
    found = Stream(SAMPLE, stop={"intensity_error": 0.5, "intensity_q_min_nm": 50}).add(PLENTY)
    assert (found.stop, "q window" in found.message) == (False, True)
    with pytest.raises(BadInput, match="intensity_error"):
        Stop.parse({"intensity_q_max_nm": 1})


@pytest.mark.parametrize("least", [{"min_batches": 3}, {"min_seconds": 2.5 * PLENTY / RATE}])
def test_minimums_delay_the_stop(least):
    stream = Stream(SAMPLE, stop=least)
    said = [stream.add(PLENTY) for _ in range(3)]
    assert [found.stop for found in said] == [False, False, True]
    assert next(iter(least)) in said[0].message


@pytest.mark.parametrize("role", ["sample", "background", "dark"])
@pytest.mark.parametrize("most", [{"max_events": 1500}, {"max_seconds": 1500 / RATE}])
def test_limits_stop_any_run(most, role):
    stream = Stream(SAMPLE, stop=most | {"min_batches": 9}, role=role)
    assert [(f.stop, f.reason) for f in (stream.add(1000), stream.add(1000))][1] == (True, "limit")


@pytest.mark.parametrize(
    "change",
    [
        {"role": "background"},
        {"undeclared_totals": True},
        {"awaiting": ("buffer",)},
        {"unlit": ("bank",)},
        {"lagging": ("bank",)},
    ],
)
def test_faulty_input_and_background_runs_are_never_precise(change):
    found = Stream(SAMPLE, **change).add(PLENTY)
    assert (found.stop, found.reason) == (False, "collecting")


def test_counts_inflated_by_undeclared_totals_do_not_reach_max_events():
    assert not Stream(SAMPLE, stop={"max_events": 10}, undeclared_totals=True).add(1000).stop


def test_a_further_segment_gets_its_own_stop_and_adds_to_the_counts():
    stream = Stream(SAMPLE)
    first = stream.add(PLENTY)
    part = first.snapshot.parts[0]
    both = replace(first.snapshot, parts=(part, replace(part, segment=1)), segment=1)
    second = stream.judge.check(replace(both, total=Progress(2 * stream.events, 2)))
    assert second.stop
    assert [seen.values.sum() for seen in second.observations] == [2 * stream.events]


@pytest.mark.parametrize(("instrument", "events"), [("far", 0), ("far", 1e5), ("default", 5)])
def test_a_further_segment_with_the_shutter_closed_does_not_stop(instrument, events):
    stream = Stream(SAMPLE)
    first = stream.add(PLENTY).snapshot
    dark = stream.rng.poisson(events * SAMPLE.setup.acceptance / SAMPLE.setup.acceptance.sum())
    part = replace(first.parts[0], segment=1, instrument=instrument, counts=dark)
    done = Progress(int(dark.sum()), 1)
    found = stream.judge.check(
        replace(first, parts=(*first.parts, part), segment=1, in_segment=done)
    )
    assert (found.stop, found.failed) == (False, False)


@pytest.mark.parametrize("fault", ["raises", "wanders"])
def test_a_failed_fit_gives_no_stop_and_harms_no_later_one(fault):
    broken = True

    def fit(*args):
        if broken and fault == "raises":
            raise MemoryError("planted")
        return replace(estimate(*args), converged=not broken)

    stream = Stream(SAMPLE, stop={"max_events": int(2.5 * PLENTY)})
    stream.judge = Judge(fit)
    found = stream.add(PLENTY)
    assert (found.failed, found.stop, found.estimate) == (True, False, None)
    broken = False
    assert stream.add(PLENTY).reason == "precise"


def test_a_limit_holds_even_if_the_fit_fails():
    stream = Stream(SAMPLE, stop={"max_seconds": 1})
    stream.judge = Judge(lambda *args: 1 / 0)
    found = stream.add(PLENTY)
    assert (found.failed, found.stop, found.reason) == (True, True, "limit")


def test_the_forecast_is_near_the_truth_for_a_plain_sample():
    ratios = []
    for seed in range(3):
        stream = Stream(SAMPLE, seed, {"median_radius": 0.015})
        early, begun = stream.add(5000), stream.events
        stop_of(stream, growth=1.3)
        assert early.eta_seconds == pytest.approx(early.eta_events / RATE, rel=0.1)
        ratios.append(early.eta_events / (stream.events - begun))
    assert 0.5 < np.median(ratios) < 2


def test_a_plateau_names_settings_that_do_stop():
    sample = Sample(lognormal(8, 0.2), q_min=0.15, q_max=0.7, bins=60, q_smear=0.1, scatter=0.02)
    stream = Stream(sample, stop={"width": 0.03, "also_on": ["plateau"]})
    found = stop_of(stream, growth=1.5)
    assert (found.reason, found.eta_events) == ("plateau", None)
    options = found.message.removesuffix(".").split("; set ")[1].split(" or ")
    for key, _, value, *_ in map(str.split, options):
        model = Model(resolution=float(value)) if key == "resolution" else Model()
        stop = Stop(width=0.03) if key == "resolution" else Stop(**{key: float(value)})
        stream.judge, stream.changes = Judge(), {"model": model, "stop": stop}
        assert stop_of(stream, 3 * stream.events).reason == "precise"
