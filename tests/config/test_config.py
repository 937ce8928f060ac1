from pathlib import Path

import pytest

from sasstream import BadInput, load_config
from tools import reference
from tools.harness import run


@pytest.mark.parametrize("path", sorted(Path("config").glob("*.toml")), ids=str)
def test_example_loads(path):
    assert load_config(path).model_fields_set


def test_reference_and_schemas_are_current():
    for path, content in reference.pages().items():
        assert path.read_text(encoding="utf-8") == content, "run `make reference`"


def test_paths_start_at_the_files_folder(tmp_path):
    (tmp_path / "a.toml").write_text('[storage]\ndirectory = "runs"\n')
    assert load_config(tmp_path / "a.toml").storage.directory == tmp_path / "runs"


def test_a_choice_may_be_typed_in_any_case(tmp_path):
    (tmp_path / "a.toml").write_text(
        '[bins]\nspacing = "Linear"\nq_unit = "1/a"\n[instrument]\nacceptance = "RING"\n'
        '[stop]\nalso_on = ["Drift"]\n'
    )
    config = load_config(tmp_path / "a.toml")
    assert (config.bins.spacing, config.bins.q_unit) == ("linear", "1/A")
    assert (config.instrument.acceptance, config.stop.also_on) == ("ring", ("drift",))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("[stop]\nwidht = 0.1", "did you mean 'width'"),
        ("[stpo]", "did you mean 'stop'"),
        ("[bins]\nq_min = 0.1", "need a unit"),
        ('[bins]\nq_min = 2\nq_max = 1\nq_unit = "1/nm"', "below q_max"),
        ("[bins]\ncount = 1000000", "4096"),
        ("[stop]\nwidth = nan", "finite"),
        ("[stop]\nwidth = true", "number"),
        ("[stop\n", "line 1"),
        ("a = " + "[" * 10_000, "recursion"),
    ],
    ids=lambda value: value[:20],
)
def test_bad_config_names_the_cause(tmp_path, text, cause):
    (tmp_path / "bad.toml").write_text(text)
    with pytest.raises(BadInput, match=cause):
        load_config(tmp_path / "bad.toml")


def test_serve_exits_2_on_a_bad_config(tmp_path):
    done = run("serve", "--config", tmp_path / "absent.toml")
    assert done.returncode == 2
    assert "absent.toml" in done.stderr
    assert "Traceback" not in done.stderr
