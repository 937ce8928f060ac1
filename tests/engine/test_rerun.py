"""A journal under another config."""

from sasstream import Config
from sasstream.engine.replay import Log
from sasstream.errors import refuse
from tests.sample import TABLES, counts


def test_tables_that_were_not_edited_leave_what_start_stated(bench):
    bench.start("a", instrument={"acceptance": "flat"})
    bench.send("a", counts(100))
    bench.close()
    edited = Config.parse(TABLES | {"stop": {"width": 0.2}})
    *_, result = Log([bench.folder], edited, None, refuse).replay()
    assert (result.threshold, result.settings["instrument"]["acceptance"]) == (0.2, "flat")
