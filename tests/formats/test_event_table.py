import pytest

from sasstream.errors import BadInput
from sasstream.formats.event_table import EventTable


@pytest.fixture
def read(tmp_path):
    def read(text):
        (tmp_path / "t.csv").write_bytes(text.encode())
        pieces = list(EventTable(tmp_path / "t.csv").pieces(None, finished=True))
        fields = [piece.fields for piece in pieces if piece.fields]
        values = [value for one in fields for value in one["data"].tolist()]
        return values, fields[0], [piece.fault for piece in pieces if piece.fault]

    return read


@pytest.mark.parametrize(
    ("text", "unit"),
    [
        ("q\n0.5\n1.25", None),
        ("Q\r0,5\r1,25\r", None),
        ("# q (1/A)\n0.5\n\n1.25\n", "1/A"),
        ("Run 7, q in nm^-1\ntime;q\n1;0,5\n2;1,25\nEnd of run 7\n", "1/nm"),
        ("time,q\ns,1/nm\n1,0.5\ntime,q\n2,1.25\n", "1/nm"),
        ('bank,q_nm,note\nrear,0.5,"1 2, 3 4"\nrear,1.25,"5 6, 7 8"\n', "1/nm"),
        ("date\tq\n5 Jan 2027\t0.5\n6 Jan 2027\t1.25\nTotal\t1.75\n", None),
        ("pixel qx q[1/m]\n7 0 5e8\n8 0 1.25e9\n", "1/nm"),
    ],
)
def test_q_events_read_the_same_however_they_were_saved(read, text, unit):
    values, fields, faults = read(text)
    assert values == pytest.approx([0.5, 1.25])
    assert (fields["kind"], fields["unit"], faults) == ("q", unit, [])


@pytest.mark.parametrize("row", ["1,x", "1,", "1,2.5", "#N/A,nan", "about 1,5", "1", "1,2,3"])
@pytest.mark.parametrize("place", [0, 20, 40])
def test_a_damaged_row_is_reported_and_the_others_count(read, row, place):
    rows = [f"{i},{i}" for i in range(40)]
    rows.insert(place, row)
    values, fields, faults = read("\n".join(["time,Pixel ID", *rows, ""]))
    assert (values, fields["kind"]) == (list(range(40)), "pixel")
    assert ["left out 1 of its rows" in fault for fault in faults] == [True]


def test_a_word_in_a_single_column_is_a_loss_but_a_footer_is_not(read):
    values, _, faults = read("pixel\nabout 1\n2\n3\nEnd of run 7\n")
    assert values == [2, 3]
    assert faults == ["left out 1 of its rows for want of a valid pixel, such as 'about 1'"]


def test_a_total_among_many_rows_is_no_event(read):
    assert read("bank,pixel\n" + ("rear,1\n" * 50 + "Subtotal,50\n") * 2)[0] == [1] * 100


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("q,I,error\n0.1,5,1\n", "give a reduced curve to `sasstream fit`"),
        ("0.1\n0.2\n", "no column named q or pixel"),
        ("q (deg)\n0.1\n", "not a known unit"),
    ],
)
def test_a_table_of_something_else_is_refused(read, text, cause):
    with pytest.raises(BadInput, match=cause):
        read(text)
