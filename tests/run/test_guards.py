from dataclasses import replace

import numpy as np
import pytest

from sasstream.config.model import Model
from sasstream.inference.calibrated.grid import grid
from sasstream.inference.calibrated.view import reported_range
from sasstream.run.findings import assessed, detailed
from sasstream.run.rule.drift import MARKS, Mark, marked
from sasstream.run.snapshot import Progress
from sasstream.simulation.sizes import lognormal, mixture
from tools.calibration.faults import FAULTS
from tools.calibration.sample import Sample, Stream

SAMPLE = Sample(lognormal(6, 0.15), background=1e-4)
ENDLESS = {"width": 1e-4}


def rates(radius):
    return replace(SAMPLE, sizes=lognormal(radius, 0.15)).simulator.shares


@pytest.mark.parametrize(
    ("fault", "reason", "words"),
    [
        ("background alone", "no_signal", "shutter"),
        ("pure q⁻⁴", "out_of_range", "power law"),
        ("pure q⁻²·⁵", "out_of_range", "power law"),
        ("Bragg peak", "misfit", "Bragg peak"),
        ("hot bin", "misfit", "q = 0.507"),
        ("ring given as flat, or flat as ring", "misfit", "acceptance"),
        ("hard spheres, 5%", "misfit", 'structure = "hard_sphere"'),
        ("hard spheres, 15%", "misfit", "fill 15%"),
        ("30% at 0.4 nm", "out_of_range", "below"),
        ("30% at 50 nm", "out_of_range", "above"),
        ("all at 50 nm", "out_of_range", "lower q"),
        ("all at 200 nm", "out_of_range", "lower q"),
    ],
)
def test_a_fault_never_stops_and_is_named(fault, reason, words):
    said = list(FAULTS[fault](SAMPLE, 0).grow(1e8, 2))
    assert not any(found.stop for found in said)
    assert said[-1].reason == reason
    assert words in said[-1].message


def test_no_counts_are_no_signal_and_no_batches_are_no_concern():
    stream = Stream(SAMPLE, stop={"intensity_error": 1e9})
    assert stream.judge.peek(stream.snapshot()).reason == "collecting"
    found = stream.add(0)
    assert (found.stop, found.reason, found.estimate, found.failed) == (
        False,
        "no_signal",
        None,
        False,
    )


@pytest.mark.parametrize("events", [1, 2, 10])
def test_a_handful_of_events_is_fitted_without_failing(events):
    stream = Stream(SAMPLE)
    stream.counts = SAMPLE.simulator.counts(events, stream.rng)
    found = stream.add(0)
    assert (found.failed, found.stop) == (False, False)


def test_a_ripple_on_the_background_does_not_pass_for_tiny_particles():
    stream = FAULTS["background alone, 2% ripple"](SAMPLE, 0)
    assert not any(found.stop for found in stream.grow(1e12, 4))


def test_the_range_gives_way_to_a_peak_but_not_to_a_rising_tail():
    cells = grid(0.1, 10, None, None)

    def low_end(small):
        shares = sum(np.exp(-0.5 * (np.log(cells.r / r) / 0.25) ** 2) for r in (small, 6))
        return reported_range(cells, Model(), shares * cells.log_steps)[0]

    assert low_end(0.6) < 0.45
    assert low_end(0.3) == pytest.approx(2 * np.pi / 10)


def test_a_background_does_not_hide_crowding():
    sample = Sample(lognormal(12, 0.1), acceptance="flat", background=1e-2, fraction=0.04)
    assert all("crowded" in Stream(sample, seed).add(1e8).message for seed in range(12))


def test_noise_on_a_background_does_not_pass_for_tiny_particles():
    said = [Stream(replace(SAMPLE, background=1e-2), seed).add(1e8) for seed in range(40)]
    assert {found.reason for found in said} <= {"precise", "collecting"}
    assert all(found.estimate.diagnosis.below < 0.15 for found in said if found.stop)


def test_a_doubt_about_large_particles_that_counting_does_not_clear_is_named():
    sample = replace(SAMPLE, sizes=lognormal(11.7, 0.15))
    *_, last = FAULTS["30% at 50 nm"](sample, 0).grow(1e9, 2)
    assert last.estimate.diagnosis.outside_sd > 0.3
    assert (last.reason, "above" in last.message) == ("out_of_range", True)


def test_by_number_small_particles_that_could_hide_withhold_the_stop():
    by_number = {"weighting": "number"}
    assert any(found.stop for found in Stream(replace(SAMPLE, model=by_number)).grow(1e10, 3))
    sizes = mixture((1, lognormal(2.5, 0.15)), (1, lognormal(14, 0.2)))
    said = list(Stream(Sample(sizes, background=1e-2, model=by_number)).grow(1e12, 3))
    assert not any(found.stop for found in said)
    assert (said[-1].reason, "r_min_nm" in said[-1].message) == ("plateau", True)


def test_the_papers_method_is_guarded_too():
    stream = FAULTS["background alone"](SAMPLE, 0)
    stream.changes |= {"model": Model(method="paper", r_max_nm=10, r_step_nm=0.2)}
    stream.changes["stop"] = stream.changes["stop"].model_copy(update={"width": 1e3})
    found = stream.add(1e7)
    assert (found.stop, found.reason, found.failed) == (False, "no_signal", False)


def test_a_concern_ends_the_run_only_if_it_is_named():
    stream = Stream(replace(SAMPLE, bragg=5), stop={"also_on": ["misfit"]})
    found = stream.add(1e7)
    assert (found.stop, found.reason) == (True, "misfit")


def test_no_signal_does_not_end_a_run_on_its_first_few_events():
    stream = Stream(replace(SAMPLE, batch=20), stop={"also_on": ["no_signal"]})
    flat = SAMPLE.setup.acceptance / SAMPLE.setup.acceptance.sum()
    found = next(found for found in stream.grow(1e7, 3, flat) if found.stop)
    assert (found.reason, stream.events >= 1e5) == ("no_signal", True)


def test_a_swap_is_drift_for_good_with_the_last_good_batch_and_its_result():
    stream = Stream(SAMPLE, stop=ENDLESS)
    for _ in range(12):
        stream.add(5000)
    said = [stream.add(events, rates(8)) for events in (5000, 5000, 1e9)]
    assert [found.reason for found in said] == ["drift"] * 3
    before = detailed(said[-1])["before_drift"]
    assert assessed(said[-1])["last_good_batch"] == before.batches == 12
    assert before.summary.median_radius_nm.value == pytest.approx(6, rel=0.02)


def test_far_from_the_target_checkpoints_go_unfitted_but_not_a_change_or_a_limit():
    stream = Stream(SAMPLE, stop=ENDLESS | {"max_events": 1_050_000})
    stream.add(1e6)

    def passed_over(events, shares):
        stream.counts = stream.counts + stream.rng.poisson(events * shares)
        return stream.judge.passes_over(stream.snapshot())

    assert passed_over(2e4, rates(6))
    assert not passed_over(4e4, rates(6))
    assert stream.add(0).reason == "limit"
    assert passed_over(2e4, rates(6))
    assert not passed_over(2e4, rates(8))
    assert stream.add(0).reason == "drift"


def test_slow_growth_is_drift_and_can_end_the_run():
    stream = Stream(SAMPLE, stop=ENDLESS | {"also_on": ["drift"]})
    said = (stream.add(2e4, rates(6 * 1.01**step)) for step in range(15))
    assert next(found for found in said if found.stop).reason == "drift"


def test_a_change_of_flux_a_beam_dump_and_a_tiny_change_are_not_drift():
    stream = Stream(SAMPLE, stop=ENDLESS)
    dark = SAMPLE.setup.acceptance / SAMPLE.setup.acceptance.sum()
    said = [
        stream.add(1e5, flux * stream.rates + 0.02 * dark) for flux in (1, 1, 0.1, 0, 0, 0, 3, 1)
    ]
    said += [
        stream.add(1e10, stream.rates * (1 + tilt * np.log(SAMPLE.edges[1:]))) for tilt in (0, 1e-3)
    ]
    assert "drift" not in {found.reason for found in said}


@pytest.mark.parametrize("change", ["masked from now on", "corrected for all"])
def test_another_acceptance_is_not_drift(change):
    stream = Stream(SAMPLE, stop=ENDLESS)
    part = stream.add(1e6).snapshot.parts[0]
    kept = np.where(np.arange(SAMPLE.bins) < 40, 0.5, 1.0)
    masked = change == "masked from now on"
    counts = part.counts + stream.rng.poisson(1e6 * stream.rates * (kept if masked else 1))
    later = replace(part, counts=counts, acceptance=part.acceptance * (1 + kept) / 2)
    snapshot = replace(stream.snapshot(), parts=(later,), total=Progress(int(counts.sum()), 2))
    assert stream.judge.check(snapshot).reason != "drift"


def test_the_marks_do_not_grow_with_the_run():
    snapshot, marks = Stream(SAMPLE).snapshot(), ()
    for number in range(1500):
        now = replace(snapshot, total=Progress(int(100 * 1.02**number), number))
        marks = marked(marks, Mark(now, (), ()))
    assert len(marks) == MARKS
    assert marks[-5].snapshot.total.batches == 1495


def test_later_data_that_contradict_a_stop_make_it_invalid():
    stream = Stream(SAMPLE)
    assert stream.add(1e6).stop
    assert stream.add(1e8).valid
    found = stream.add(1e8, rates(7))
    assert (found.valid, "contradict" in found.message) == (False, True)


def test_a_clean_run_raises_no_alarm_before_or_after_its_stop():
    said = list(Stream(replace(SAMPLE, batch=300)).grow(1e9, 1.2))
    assert {found.reason for found in said} <= {"no_signal", "collecting", "precise"}
    assert [found.reason for found in said if found.stop] == ["precise"]
    assert all(found.valid and not found.failed for found in said)
