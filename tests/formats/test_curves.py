import h5py
import numpy as np
import pytest

from sasstream.errors import BadInput
from sasstream.formats.curves.background import subtract
from sasstream.formats.curves.read import read_blocks, read_curve
from sasstream.inference.merge import merged

Q = np.linspace(0.1, 2, 20)


@pytest.mark.parametrize(
    ("name", "points", "first", "last", "unit", "dropped", "smeared"),
    [
        ("curves/Alumina_usaxs.csv", 112, 0.000246465, 0.675764, None, 0, False),
        ("curves/Ludox_silica.xml", 92, 0.00714, 0.251694, "1/A", 0, True),
        ("curves/ffsas_i22_corrected.txt", 1024, 0.002, 0.2, None, 0, False),
        ("curves/ffsas_i22_raw.txt", 1024, 0.002, 0.2, None, 0, False),
        ("curves/ffsas_ludox_1pct.dat", 258, 0.000125563, 0.195079, None, 0, False),
        ("curves/ffsas_ludox_20pct.dat", 259, 0.000117202, 0.195078, None, 0, False),
        ("curves/latex_smeared.xml", 383, 0.003797, 0.00554976, "1/A", 0, True),
        ("curves/nist_Apoferritin.abs", 170, 0.009163, 0.3638, None, 0, True),
        ("curves/nist_PolySpheres.txt", 128, 0.003, 0.289398, None, 0, False),
        ("curves/nist_SmallSphere.txt", 301, 0.003797, 0.401, None, 0, True),
        ("curves/npsize4_gold_cubes.dat", 737, 0.0306804, 1.15972, "1/nm", 0, False),
        ("curves/round_robin_dataset_1.dat", 737, 0.0306804, 1.15972, None, 0, False),
        ("curves/round_robin_dataset_2.dat", 737, 0.0306804, 1.15972, None, 0, False),
        ("curves/xrsdkit_spheres_0.dat", 560, 0.04, 0.599, "1/A", 0, False),
        ("formats/1_33_1640_22.874115.csv", 60, 0.02732, 0.29882, None, 0, False),
        ("formats/33837rear_1D_1.75_16.5_CanSAS1D.xml", 66, 0.00416, 0.618924, "1/A", 0, False),
        ("formats/33837rear_1D_1.75_16.5_NXcanSAS_v3.h5", 66, 0.00416, 0.618924, "1/A", 0, False),
        ("formats/APS_DND-CAT.TXT", 733, 0.00264719, 0.151145, None, 0, False),
        ("formats/AUSANS_run3_2_no_buffer.ABS", 115, 0.01943, 0.229, None, 0, True),
        ("formats/Anton-Paar.pdh", 673, 0.06604, 4.5017, "1/nm", 0, False),
        ("formats/Lew_Sa3_DSM_QinA.h5", 490, 0.00011211, 1.63637, "1/A", 0, True),
        ("formats/apoferritin.txt", 395, 0.0055, 0.3995, None, 0, True),
        ("formats/encoding_ANSI.txt", 969, 0.000201634, 1.07018, "1/A", 4, False),
        ("formats/nans_in_1d_data.dat", 2421, 0, 0.613088, "1/A", 26, False),
        ("formats/xenocs_ethanol_background.dat", 905, 7.64061e-05, 0.138219, "1/A", 0, False),
        ("formats/xenocs_silica_sample.dat", 905, 7.64061e-05, 0.138219, "1/A", 0, False),
    ],
)
def test_real_files_are_read_whole(data, name, points, first, last, unit, dropped, smeared):
    blocks = read_blocks(data / name)
    q = np.concatenate([block.q for block in blocks])
    assert (len(q), q[0], q[-1]) == pytest.approx((points, first, last), rel=1e-5)
    assert blocks[0].unit == unit
    curve = read_curve(data / name, unit or "1/A")
    assert curve.dropped == dropped
    assert sum(len(one.values) for one in curve.observations) == points - dropped
    assert all((one.sigma > 0).all() for one in curve.observations)
    assert curve.observations[0].sampling.sigma.any() == smeared
    assert not any("damaged" in note for note in curve.notes)


def test_xml_and_nexus_give_the_same_curve(data):
    xml, nexus = (read_curve(path) for path in sorted(data.glob("formats/33837*")))
    for name in "values", "sigma":
        one, other = (getattr(curve.observations[0], name) for curve in (xml, nexus))
        np.testing.assert_allclose(one, other, rtol=1e-5)


def test_each_block_keeps_its_own_resolution_and_scale(data):
    pinhole, slit = read_curve(data / "curves/latex_smeared.xml").observations
    assert (pinhole.sampling.sigma[0], pinhole.sampling.slit.max()) == pytest.approx((0.0109, 0))
    assert (slit.sampling.sigma.max(), slit.sampling.slit[0]) == pytest.approx((0, 1.17))
    assert pinhole.group != slit.group


@pytest.fixture
def saved(tmp_path):
    def save(header, *columns, **options):
        path = tmp_path / "curve.txt"
        np.savetxt(path, np.transpose(columns), header=header, comments="")
        return read_curve(path, **options)

    return save


@pytest.mark.parametrize(
    ("header", "order"),
    [
        ("q(1/nm) I(q) Sig(q) dq", [0, 1, 2, 3]),
        ("q in nm^-1\nx y z w", [0, 1, 2, 3]),
        ("Intensity Q_nm q_err I_err", [1, 0, 3, 2]),
        ("index q[1/nm] resolution I sigma", [4, 0, 3, 1, 2]),
    ],
)
def test_columns_go_by_name_or_else_by_place(saved, header, order):
    columns = np.array([Q, 100 / Q, 1 / Q, Q / 20, np.arange(20)])
    (seen,) = saved(header, *columns[order][:, ::-1]).observations
    found = [seen.sampling.q, seen.values, seen.sigma, seen.sampling.sigma]
    np.testing.assert_allclose(found, columns[:4])


def test_a_negative_fourth_column_is_a_slit_length(saved):
    (seen,) = saved("", Q, 1 / Q, Q, np.full(20, -0.117), unit="1/A", q_smear=0.1).observations
    assert (seen.sampling.sigma.max(), seen.sampling.slit[0]) == pytest.approx((0, 1.17))


def test_the_configs_resolution_stands_in_for_the_files(saved):
    (seen,) = saved("", Q, 1 / Q, Q, unit="1/A", q_smear=0.1).observations
    np.testing.assert_allclose(seen.sampling.sigma, Q)


def test_unusable_rows_are_dropped_and_named_but_zero_and_negative_intensities_stay(saved):
    q, intensity, error = Q.copy(), np.ones(20), np.ones(20)
    q[0], intensity[1:5], error[5:8] = 0, [np.nan, np.inf, 0, -1], [0, -1, np.nan]
    curve = saved("q_nm I error", q, intensity, error)
    assert curve.observations[0].values[:3].tolist() == [0, -1, 1]
    assert curve.dropped == 6
    assert [note.split()[1] for note in curve.notes] == ["2", "1", "3"]


def test_missing_errors_are_estimated_from_the_scatter(saved):
    q = np.geomspace(0.1, 10, 500)
    true = 1e6 / (1 + q**4)
    noisy = np.random.default_rng(0).normal(true, 0.03 * true)
    ratio = saved("q_nm I", q, noisy).observations[0].sigma / (0.03 * true)
    assert np.median(ratio) == pytest.approx(1, abs=0.15)
    assert 0.4 < ratio.min() < ratio.max() < 2


@pytest.mark.parametrize(
    ("header", "columns", "cause"),
    [
        ("2theta I", [Q, Q], "convert it to q"),
        ("q_nm I q_nm I", [Q] * 4, "keep one curve a file"),
        ("q_nm", [Q], "one column"),
        ("q_nm I", [Q[:5]] * 2, "5 usable rows"),
        ("q_nm I", [Q * 0 + 1, Q], "check its columns"),
        ("q in 1/nm\nq in 1/A\nx y", [Q, Q], "both in 1/A and in 1/nm"),
    ],
)
def test_a_doubtful_curve_is_refused_with_the_cause(saved, header, columns, cause):
    with pytest.raises(BadInput, match=cause):
        saved(header, *columns)


def entry(title, extra=""):
    rows = "".join(f'<Idata><Q unit="1/nm">{q}</Q><I>{len(title)}</I>{extra}</Idata>' for q in Q)
    return f"<SASentry><Title>{title}</Title><SASdata>{rows}</SASdata></SASentry>"


def test_curves_of_several_samples_are_not_mixed(tmp_path):
    path = tmp_path / "series.xml"
    width = '<Qdev unit="1/A">0.001</Qdev>'
    path.write_text(f"<SASroot>{entry('gold')}{entry('silver', width)}</SASroot>")
    with pytest.raises(BadInput, match="choose one with --block: 1 'gold', 2 'silver'"):
        read_curve(path)
    (seen,) = read_curve(path, block=2).observations
    assert (seen.values[0], seen.sampling.sigma[0]) == pytest.approx((6, 0.01))
    with pytest.raises(BadInput, match="has no block 3"):
        read_curve(path, block=3)


@pytest.mark.parametrize("name", ["curves/Ludox_silica.xml", "formats/Lew_Sa3_DSM_QinA.h5"])
def test_a_cut_file_is_refused(data, tmp_path, name):
    (tmp_path / "cut").write_bytes((data / name).read_bytes()[:9000])
    with pytest.raises(BadInput, match=r"cut short|truncated"):
        read_curve(tmp_path / "cut")


def test_a_text_curve_cut_in_a_row_says_so(data, tmp_path):
    rows = (data / "curves/nist_PolySpheres.txt").read_text().splitlines()
    (tmp_path / "cut").write_text("\n".join([*rows[:50], rows[50][:25]]))
    curve = read_curve(tmp_path / "cut", "1/A")
    assert len(curve.observations[0].values) == 50
    assert "cut or damaged row" in curve.notes[0]


@pytest.mark.parametrize(
    ("shape", "cause"), [((20,), None), ((4, 5), "no 1-D curve"), ((10**12,), "the limits are")]
)
def test_nexus_masks_apply_and_other_shapes_are_refused_unread(tmp_path, shape, cause):
    with h5py.File(tmp_path / "c.h5", "w") as file:
        group = file.create_group("entry/data")
        group.attrs["canSAS_class"] = "SASdata"
        group.create_dataset("I", shape, float, chunks=True, fillvalue=1)
        group.update(Q=Q * 1e9, mask=np.arange(20) < 3)
        group["Q"].attrs["units"] = np.bytes_("1/m")
    if cause:
        with pytest.raises(BadInput, match=cause):
            read_curve(tmp_path / "c.h5")
    else:
        np.testing.assert_allclose(read_curve(tmp_path / "c.h5").observations[0].sampling.q, Q[3:])


def test_a_background_on_the_same_grid_is_subtracted_row_by_row(saved):
    sample = saved("q_nm I error", Q, 10 / Q + Q**2, Q * 0 + 3)
    (seen,) = subtract(sample, saved("q(1/A) I error", Q / 10, Q**2 / 2, Q * 0 + 2), 2).observations
    np.testing.assert_allclose([seen.values, seen.sigma], [10 / Q, Q * 0 + 5])


def test_a_coarser_background_is_not_extrapolated_and_its_noise_does_not_average_away(saved):
    fine = np.linspace(0.05, 2, 196)
    sample = saved("q_nm I error", fine, 1 + fine, fine * 0 + 1e-6)
    curve = subtract(sample, saved("q_nm I error", Q, Q, Q * 0 + 1))
    (seen,) = curve.observations
    assert curve.dropped == 5
    np.testing.assert_allclose(seen.values, 1)
    assert (seen.sigma**-2).sum() == pytest.approx(len(Q))
    with pytest.raises(BadInput, match="check the units"):
        subtract(sample, saved("q_nm I error", Q * 100, Q, Q))


def test_a_dense_curve_is_merged_without_losing_shape_or_weight(saved):
    q = np.linspace(0.01, 2, 20_000)
    (dense,) = saved("q_nm I error dq", q, q**-2, q, q / 20).observations
    seen = merged(dense)
    assert len(seen.values) <= 1300
    over_the_box = 1 / (seen.sampling.q**2 - seen.sampling.box**2 / 4)
    np.testing.assert_allclose(seen.values, over_the_box, rtol=1e-7)
    np.testing.assert_allclose(seen.sampling.sigma, seen.sampling.q / 20)
    assert (seen.sigma**-2).sum() == pytest.approx((q**-2).sum())
