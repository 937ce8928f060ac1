import sys

import pytest

from sasstream.cli.app import main


@pytest.fixture
def command(monkeypatch, capsys):
    """Runs a command in this process, for its status, output and errors."""

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["sasstream", *map(str, arguments)])
        with pytest.raises(SystemExit) as leaving:
            main()
        return leaving.value.code, *capsys.readouterr()

    return run
