from dataclasses import replace

import numpy as np
import pytest

from sasstream.config.model import Model
from sasstream.physics.shapes import intensity
from sasstream.run.backgrounds import backgrounds
from sasstream.run.findings import detailed
from sasstream.run.snapshot import Reference
from sasstream.simulation.score import score
from sasstream.simulation.sizes import R_NM, lognormal
from tools.calibration.sample import Sample, Stream

SAMPLE = Sample(lognormal(9, 0.15), cell=1.0, background=1e-4)


def scored(found):
    fit = found.estimate
    return score(fit.r_nm, fit.density, fit.lower, fit.upper, SAMPLE.sizes.density(fit.r_nm, 0.05))


def part(level, seconds, monitor):
    return replace(Stream(SAMPLE).part(np.full(SAMPLE.bins, level), seconds), monitor=monitor)


def test_a_buffer_scales_with_monitor_and_transmission_and_a_dark_with_time():
    buffer = Reference("background", (part(1000, 20, 500),), 0.9)
    dark = Reference("dark", (part(400, 40, 0),), None)
    terms = backgrounds(part(5000, 10, 1000), 0.45, [buffer, dark]).terms
    scale = 1000 / 500 * 0.45 / 0.9
    assert terms[0].counts == pytest.approx(scale * (1000 - 400 * 20 / 40))
    assert terms[1].counts == pytest.approx(400 * 10 / 40)
    variance = scale**2 * 1000 + (10 / 40 - scale * 20 / 40) ** 2 * 400
    assert terms[0].variance + terms[1].variance == pytest.approx(variance)


def test_a_cell_that_would_pass_for_particles_is_accounted_for_and_not_subtracted():
    stream = Stream(SAMPLE)
    found = stream.add(1e8)
    assert (found.reason, scored(found).error < 0.04) == ("precise", True)
    assert (found.observations[0].values == stream.counts).all()
    assert scored(Stream(SAMPLE, references=()).add(1e8)).error > 0.3


def test_a_short_background_run_widens_the_band_and_limits_what_beam_can_reach():
    short, long = (Stream(replace(SAMPLE, cell_events=n)).add(1e9) for n in (3e4, 1e9))
    assert short.estimate.width > 2 * long.estimate.width
    assert scored(short).coverage > 0.9
    assert (short.reason, "background for longer" in short.message) == ("plateau", True)


@pytest.mark.parametrize("known", ["wrong transmission", "no exposure"])
def test_the_scale_of_a_background_is_fitted(known):
    stream = Stream(SAMPLE, transmission=0.85)
    if known == "no exposure":
        (cell,) = stream.references
        stream.references = (replace(cell, parts=(replace(cell.parts[0], seconds=0),)),)
    found = stream.add(1e8)
    assert scored(found).error < 0.05
    if known == "wrong transmission":
        assert detailed(found)["background_scales"] == pytest.approx([0.9 / 0.85], rel=0.02)


@pytest.mark.parametrize("share", [1.0, 0.7])
def test_a_sample_that_is_only_its_buffer_or_less_has_no_signal(share):
    stream = Stream(SAMPLE)
    cell = SAMPLE.rates(np.random.default_rng(0))[1]
    assert {found.reason for found in stream.grow(1e8, 10, share * cell)} == {"no_signal"}


def test_calibrated_counts_give_the_volume_fraction():
    sample, fraction, contrast = replace(SAMPLE, cell=0, background=0), 0.02, 3e-6
    curve = sample.sizes.shares @ intensity(Model(), R_NM, sample.setup.sampling.q)
    per_cm = fraction * (contrast * 1e16) ** 2 * curve * 1e-21
    stream = Stream(sample, model=Model(contrast_per_a2=contrast, intensity_per_cm=0.01))
    stream.counts = stream.rng.poisson(per_cm / 0.01 * sample.setup.acceptance * 0.9 * 1e4)
    stream.seconds = 1e4
    found = detailed(stream.add(0))["volume_fraction"]
    assert 0.9 * fraction < found.lower < fraction < found.upper < 1.1 * fraction
