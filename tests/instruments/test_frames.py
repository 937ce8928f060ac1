import numpy as np
import pytest

from sasstream import Config, Monitor
from sasstream.errors import BadInput
from sasstream.run.pattern.strays import screened
from tests.frames import OPEN, PATTERN, SHAPE, TABLES, Q, counted, frame, instead, part


def test_each_pixel_goes_to_one_bin_whole():
    image = frame()
    run = counted([image], {"q_min": 0.2, "q_max": 1.5, "q_unit": "1/nm", "count": 30})
    expected = np.histogram(Q, run.edges, weights=image)[0]
    assert np.array_equal(run.snapshot().parts[0].counts, expected)
    assert run.events + run.outside == image.sum()


def test_the_default_range_is_what_the_detector_sees():
    run = counted([frame()])
    assert run.edges[[0, -1]] == pytest.approx([Q[OPEN].min(), Q.max()], rel=1e-5)
    assert run.outside == 0


def test_counts_in_bins_are_poisson_and_independent():
    bins = {"count": 140, "spacing": "linear"}  # about 1.4 pixels wide
    flat = OPEN * 1.0
    counts = np.array([part([frame(2e4, seed, flat)], bins=bins).counts for seed in range(300)])
    counts = counts[:, counts.mean(axis=0) > 20]
    scaled = (counts - counts.mean(axis=0)) / counts.mean(axis=0) ** 0.5
    assert scaled.var() == pytest.approx(1, abs=0.03)
    assert abs((scaled[:, 1:] * scaled[:, :-1]).mean()) < 0.02


@pytest.mark.parametrize(
    ("dtype", "marker", "fields", "keys"),
    [
        ("i4", -1, {}, {}),
        ("u2", 65535, {}, {}),
        ("u4", 2**32 - 2, {}, {}),
        ("i8", 2**32 - 1, {}, {}),
        ("f4", np.nan, {}, {}),
        ("i4", 5001, {"saturation": 5000}, {}),
        ("i4", 5001, {}, {"saturation": 5000}),
    ],
)
def test_a_marker_acts_as_a_mask_would(tmp_path, dtype, marker, fields, keys):
    gaps = np.zeros(SHAPE, bool)
    gaps[100:117], gaps[:, 140:147], gaps[(Q > 0.5) & (Q < 0.6)] = True, True, True
    np.save(tmp_path / "mask.npy", gaps)
    bins = {"q_min": 0.1, "q_max": 2, "q_unit": "1/nm"}
    image = frame(dtype=dtype)
    masked = part([image], bins=bins, mask=tmp_path / "mask.npy")
    image[gaps] = marker
    run = counted([image], bins, fields=fields, **keys)
    marked = run.snapshot().parts[0]
    assert np.array_equal(marked.counts, masked.counts)
    assert marked.acceptance == pytest.approx(masked.acceptance, rel=1e-5, abs=0)
    assert (marked.acceptance[(run.edges[:-1] > 0.5) & (run.edges[1:] < 0.6)] == 0).all()
    assert run.events + run.outside == image[~gaps].sum()


def test_a_pixel_loses_only_the_exposure_of_the_frames_that_mark_it():
    dead = frame()
    dead[:] = -1
    whole, half = part([frame()]), part([frame(), dead], fields={"seconds": 2.0})
    assert half.acceptance == pytest.approx(whole.acceptance / 2, abs=0)


@pytest.mark.parametrize("photons", [1e3, 1e6])
def test_hot_pixels_leave_their_frame(photons):
    sound = frame(photons)
    places = ([150, 150, 151, 151, 80, 3], [200, 201, 200, 201, 131, 0])
    hot, marked = sound.copy(), sound.copy()
    hot[places], marked[places] = [90_000, 80_000, 70_000, 60_000, 10**9, 50], -1
    found, expected = part([hot]), part([marked])
    assert np.array_equal(found.counts, expected.counts)
    assert found.acceptance == pytest.approx(expected.acceptance, rel=1e-5, abs=0)


@pytest.mark.parametrize("photons", [1e2, 1e5, 1e10])
def test_no_sound_pixel_is_taken_for_hot(photons):
    thin_ring = PATTERN * (1 + 300 * np.exp(-(((Q - 1) / 0.004) ** 2)))
    for pattern in (PATTERN, thin_ring):
        frames = [frame(photons, seed, pattern) for seed in range(10)]
        assert counted(frames, {"count": 400}).outside == 0


def test_a_pixel_too_faint_for_one_frame_does_not_move_its_bin():
    sound = [frame(2e3, seed) for seed in range(150)]
    warm = np.array(sound)
    warm[:, 140, 190] += 2
    truth, raw = part(sound), part(warm)
    k = np.argmax(raw.counts - truth.counts)
    assert raw.counts[k] > truth.counts[k] + 10 * truth.counts[k] ** 0.5
    clean = screened(raw)
    expected = truth.counts[k] * clean.acceptance[k] / truth.acceptance[k]
    assert abs(clean.counts[k] - expected) < 2 * expected**0.5
    assert np.array_equal(screened(truth).counts, truth.counts)


def test_hot_pixels_do_not_decide_the_result():
    results = []
    for heat in (0, 1):
        monitor = Monitor(Config.parse(TABLES))
        frames = np.array([frame(1e5, seed) for seed in range(12)])
        frames[:, [140, 60, 20], [190, 100, 30]] += heat * np.array([10**6, 60, 5], "i4")
        for each in frames:
            monitor.add_frame(each)
        results.append(monitor.update())
    sound, hot = (each.summary.median_radius_nm.value for each in results)
    assert [each.reason for each in results] == ["precise"] * 2
    assert hot == pytest.approx(sound, rel=0.003)


def test_cumulative_frames_count_their_increase():
    frames = [frame(seed=seed) for seed in range(3)]
    totals, apart = part(np.cumsum(frames, 0), fields={"cumulative": True}), part(frames)
    assert np.array_equal(totals.pattern.counts, apart.pattern.counts)


@pytest.mark.parametrize("shape", [SHAPE, (-1,)])
def test_frames_and_pixel_ids_count_the_same_on_a_table(tmp_path, shape):
    np.savez(tmp_path / "pixels.npz", q_nm=Q.reshape(shape), weight=OPEN.ravel())
    keys, image = instead(pixels=tmp_path / "pixels.npz", q_smear=0.0), frame()
    ids = np.repeat(np.arange(image.size), image.ravel())
    assert np.array_equal(part([image], **keys).counts, part([ids], kind="pixel", **keys).counts)


@pytest.mark.parametrize(
    ("image", "cause"),
    [
        (frame()[:-5, :-2], r"\(185, 298\).*\(190, 300\)"),
        (frame().T, r"\(300, 190\).*\(190, 300\)"),
        (frame().ravel(), "rows"),
        (frame() * 0.5, "fractions"),
    ],
)
def test_a_wrong_frame_is_refused_with_its_cause(image, cause):
    with pytest.raises(BadInput, match=cause):
        counted([image])
