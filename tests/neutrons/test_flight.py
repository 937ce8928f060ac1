import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import constants

from sasstream import Config, Monitor
from sasstream.config.instrument import Instrument
from sasstream.engine.engine import Engine
from sasstream.engine.replay import Log
from sasstream.errors import BadInput, refuse
from sasstream.instruments.lookup import setup_of
from sasstream.run.messages import Amend, Batch, Start
from sasstream.run.pairs import pairs
from tools import flight_sim as sim

EDGES = np.geomspace(0.06, 3.0, 49)


def setup(beam, **changes):
    return setup_of(Config.model_validate(beam.tables(**changes)).instrument, EDGES)


def plain_q(rows, angstrom):
    """By trigonometry; NaN behind the beam stop."""
    table = sim.pixel_table()
    x, y, z = (table[f"{axis}_m"][rows] for axis in "xyz")
    speed = constants.h / (constants.m_n * angstrom * 1e-10)
    fall = constants.g / 2 * (x**2 + y**2 + z**2) / speed**2
    q = 40 * np.pi / angstrom * np.sin(np.arctan2(np.hypot(x, y + fall), z) / 2)
    return np.where(np.hypot(x, y) < 0.045, np.nan, q)


def test_events_land_where_trigonometry_puts_them(beam):
    table, rows = sim.pixel_table(), beam.ids - sim.FIRST_ID
    path = sim.FLIGHT_PATH + np.linalg.norm([table[f"{a}_m"][rows] for a in "xyz"], axis=0)
    expected = 0
    for pulses in 0, 1:
        seconds = beam.times * 1e-9 - sim.DELAY + pulses / sim.HZ
        angstrom = 1e10 * constants.h / constants.m_n * seconds / path
        used = (angstrom >= 3) & (angstrom <= 11.5)
        assert used.sum() > 10_000
        expected += np.histogram(plain_q(rows[used], angstrom[used]), EDGES)[0]
    assert np.abs(beam.counts(beam.ids, beam.times) - expected).sum() < 1e-4 * expected.sum()


def test_the_acceptance_is_the_plain_sum_over_pixels_and_wavelengths(beam):
    table, expected = sim.pixel_table(), 0
    weights = np.prod(list(sim.BY_WAVELENGTH.values()), axis=0)
    for angstrom in np.geomspace(3, 11.5, 501)[1::2]:
        weight = table["solid_angle"] * angstrom * np.interp(angstrom, sim.WAVELENGTHS, weights)
        expected += np.histogram(plain_q(slice(None), angstrom), EDGES, weights=weight)[0]
    found = setup(beam, **sim.instrument(beam.folder, monitored=False)).acceptance
    assert found / found.sum() == pytest.approx(expected / expected.sum(), rel=0.01)


def test_the_resolution_follows_the_apertures_and_the_pulse_width(beam):
    wing = [[sim.FIRST_ID + sim.SIDE**2, 10**6]]
    at = setup(beam, band_angstrom=[5.95, 6.05], masked_ids=wing, spectrum="flat").sampling
    divergence = 3 * (0.010 / 5) ** 2 + 3 * (0.004 * 2 / 5) ** 2 + (0.008 / 5) ** 2
    chromatic = at.q * 3956.034 * 400e-6 / 28 / 6
    lit = at.sigma > 0
    assert lit.sum() > 10
    expected = np.sqrt(np.pi**2 / (3 * 0.6**2) * divergence + chromatic**2)
    assert at.sigma[lit] == pytest.approx(expected[lit], rel=0.01)


@pytest.mark.parametrize("monitored", [True, False])
def test_known_spheres_come_back_within_two_percent(beam, monitored):
    monitor = beam.monitor(**sim.instrument(beam.folder, monitored=monitored))
    if monitored:
        monitor.add_monitor(beam.incident)
    for part in range(4):
        monitor.add_tof(beam.ids[part::4], beam.times[part::4])
    result = monitor.update()
    assert (result.decision, result.reason) == ("stop", "precise")
    assert result.events + result.outside == len(beam.ids)
    assert result.summary.median_radius_nm.value == pytest.approx(sim.MEDIAN_NM, rel=0.02)
    assert result.chi2 < 2


def test_nothing_is_decided_until_the_monitor_has_given_a_spectrum(beam):
    monitor = beam.monitor()
    monitor.add_tof(beam.ids, beam.times)
    monitor.add_monitor(beam.incident[:2000])
    monitor.add_monitor(beam.incident, bank="transmitted")
    result = monitor.update()
    assert (result.decision, result.width) == ("continue", None)
    assert "monitor" in result.message


def test_an_oriented_sample_does_not_stop_as_precise(beam):
    monitor = beam.monitor()
    monitor.add_monitor(beam.incident)
    monitor.add_tof(*sim.events(300_000, np.random.default_rng(1), stretch=1.3))
    result = monitor.update()
    assert result.decision == "continue"
    assert "anisotropic" in result.message


@pytest.mark.parametrize(("lag", "reason"), [(0, "precise"), (2, "limit"), (99, "limit")])
def test_only_a_limit_stops_a_run_while_a_bank_is_behind(beam, lag, reason):
    tables = beam.tables(banks=2, **sim.instrument(beam.folder, monitored=False))
    monitor = Monitor(Config.model_validate(tables | {"stop": {"max_seconds": 49.5}}))
    rear = beam.ids < sim.FIRST_ID + sim.SIDE**2
    for now in range(50):
        for bank, own, n in ("rear", rear, now), ("wing", ~rear, now - lag):
            if n >= 0:
                events = beam.ids[own][n::50], beam.times[own][n::50]
                monitor.add_tof(*events, bank=bank, span=(n, n + 1))
    result = monitor.update()
    assert (result.reason, result.seconds) == (reason, 50)


def test_a_pause_or_a_wild_time_adds_no_beam_time(beam):
    monitor = beam.monitor()
    for span in (10, 12), (4e9, 4e9), (12.1, 13), (100, 101), (9, 11):
        monitor.add_tof(beam.ids[:50], beam.times[:50], span=span)
    assert monitor.update().seconds == pytest.approx(5)


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"pulse_hz": None, "efficiency": None}, "add pulse_hz.*efficiency"),
        ({"collimation_m": None}, "collimation_m"),
        ({"monitor_path_m": None}, "monitor_path_m"),
        ({"beam_stop_radius_mm": None}, "beam_stop_radius_mm"),
        ({"band_angstrom": [2.5, 13]}, "only 10.0.. Å can be told"),
        ({"band_angstrom": [1, 9]}, "covers 2.5 to 12"),
        ({"band_angstrom": [9, 4]}, "must rise"),
        ({"masked_ids": [[0, 10**6]]}, "every pixel is masked"),
        ({"tof_unit": None}, "tof_unit"),
        ({"tof_unit": "us"}, "pulse periods"),
    ],
)
def test_an_instrument_that_is_unstated_or_impossible_is_refused(beam, changes, words):
    with pytest.raises(BadInput, match=words):
        beam.monitor(**changes).add_tof(beam.ids[:999], beam.times[:999])


def test_a_bad_batch_is_refused_and_a_stray_event_is_outside(beam):
    monitor, ids, times = beam.monitor(), beam.ids[:999], beam.times[:999]
    for words, send in {
        "is the unit wrong": lambda: monitor.add_tof(ids, times / 1000),
        "101 to 18532": lambda: monitor.add_tof(ids + 5000, times),
        "not pairs": lambda: monitor.add_tof(ids, times[1:]),
        "rows of": lambda: monitor.add_batch("pixel_tof", ids),
        "not totals": lambda: monitor.add_monitor(times, cumulative=True),
        "monitor_name": lambda: beam.monitor(monitor_name=None).add_monitor(times, bank="m1"),
    }.items():
        with pytest.raises(BadInput, match=words):
            send()
    monitor.add_tof([*ids, 3, 500], [*times, 1e6, np.nan])
    result = monitor.update()
    assert (result.counts.tolist(), result.batches) == (beam.counts(ids, times), 1)
    assert result.events + result.outside == 1001


def test_tables_count_the_same_as_people_save_them(beam, tmp_path):
    rows = np.column_stack(list(sim.pixel_table().values()))[::-1]
    lines = (";".join(map(repr, row)).replace(".", ",") for row in rows.tolist())
    pixels, efficiency = tmp_path / "pixels.csv", tmp_path / "efficiency.csv"
    pixels.write_text("Both banks\nID;X (m);Y (m);Z (m);Solid angle\n" + "\r\n".join(lines))
    table = np.column_stack([sim.BY_WAVELENGTH["efficiency"], sim.WAVELENGTHS / 10])
    np.savetxt(efficiency, table, delimiter=",", header="efficiency,wavelength (nm)", comments="")
    theirs, clean = setup(beam, positions=str(pixels), efficiency=str(efficiency)), setup(beam)
    assert theirs.mapping == clean.mapping
    assert theirs.acceptance == pytest.approx(clean.acceptance)


def test_ids_too_far_apart_are_refused(beam, tmp_path):
    np.savez(path := tmp_path / "far.npz", id=[0, 10**12], x_m=[1, 1], y_m=[0, 1], z_m=[4, 4])
    with pytest.raises(BadInput, match="may span at most"):
        setup(beam, positions=str(path))


@given(
    st.sampled_from(["i4", ">u4", "i8", "u8", "f4", "f8", "i2"]).flatmap(
        lambda dtype: arrays(dtype, st.tuples(st.integers(0, 30), st.just(2)))
    )
)
def test_any_ids_and_times_are_counted_or_outside(beam, rows):
    good = pairs(beam.ids[:4000], beam.times[:4000] // 10**6).astype(rows.dtype)
    both = np.concatenate([rows, good], dtype=rows.dtype)
    counted = setup(beam).count(Batch(run="a", kind="pixel_tof", unit="ms", data=both))
    assert counted.counts.sum() > 1000
    assert counted.outside >= 0
    assert counted.counts.sum() + counted.outside == len(both)


def test_counts_binned_on_another_geometry_are_refused(beam):
    with pytest.raises(BadInput, match="another geometry"):
        beam.monitor().add_counts(np.ones(48), mapping=setup(beam, tof_offset_us=0).mapping)


def test_a_corrected_efficiency_applies_to_the_counts_and_the_spectrum_so_far(beam):
    engine = Engine(Config.model_validate(beam.tables()), None, refuse)
    right = Instrument(efficiency=beam.keys["efficiency"])
    found = []
    for first, then in (Instrument(efficiency="flat"), right), (right, None):
        run_id = engine.accept(Start(run="a", instrument=first), 0).run_id
        engine.accept(Batch(run="a", kind="monitor", data=beam.incident), 0)
        engine.accept(Batch(run="a", kind="pixel_tof", data=pairs(beam.ids, beam.times)), 0)
        engine.accept(Amend(run="a", instrument=then), 0)
        found += engine.runs.active[run_id].run.snapshot().parts
    engine.runs.catalog.close()
    assert found[0].monitor == found[1].monitor > 200_000
    assert found[0].acceptance == pytest.approx(found[1].acceptance, abs=0)
    assert found[0].sampling.sigma == pytest.approx(found[1].sampling.sigma, rel=0.05)


def test_a_restart_and_a_replay_give_the_stop_of_an_unbroken_run(beam, serve):
    daemon, unbroken = serve(beam.tables()), Monitor(Config.model_validate(beam.tables()))
    parts = [np.array_split(each, 16) for each in (beam.ids, beam.times, beam.incident[:60_000])]
    with daemon.client() as client:
        for number, (ids, times, incident) in enumerate(zip(*parts, strict=True)):
            client.send_monitor("a", incident)
            client.send_tof("a", ids, times, seconds=1)
            unbroken.add_monitor(incident)
            unbroken.add_tof(ids, times, seconds=1)
            if number == 1:
                assert client.status("a")["decision"] == "continue"
                daemon.kill()
                daemon.start()
        live = client.result("a")
    *_, replayed = Log([daemon.storage], None, None, refuse).replay()
    restated = Config.model_validate(beam.tables(monitor_name="other"))
    *_, recounted = Log([daemon.storage], restated, None, refuse).replay()
    assert live["reason"] == "precise"
    for result in unbroken.update(), replayed, recounted:
        assert result.counts.tolist() == live["counts"]
        assert result.stopped_at.events == live["stopped_at"]["events"]
        assert result.stopped_at.width == pytest.approx(live["stopped_at"]["width"], rel=1e-4)
