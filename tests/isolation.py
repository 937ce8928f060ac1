"""For tests that need fixed ports or an address beyond loopback, or whose libraries broadcast."""

import os
import shutil
import socket
import subprocess
import sys
from functools import wraps

import pytest

# The processes get a namespace too, so none outlives the test.
_UNSHARE = ["unshare", "--map-root-user", "--net", "--pid", "--kill-child", "--mount-proc"]
_INSIDE = "SASSTREAM_TEST_ISOLATED"


def need(*programs):
    for program in programs:
        if not shutil.which(program):
            pytest.skip(f"{program} is not installed")


def isolated(test):
    """Runs the test in a network namespace that has only loopback.

    Its fixtures are also set up outside, so start daemons in the test itself.
    """

    @wraps(test)
    def wrapper(*args, **kwargs):
        if os.environ.get(_INSIDE):
            assert [name for _, name in socket.if_nameindex()] == ["lo"]
            subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
            return test(*args, **kwargs)
        need("unshare", "ip")
        if subprocess.run([*_UNSHARE, "true"], capture_output=True).returncode:
            pytest.skip("unshare cannot make a network namespace here")
        name = os.environ["PYTEST_CURRENT_TEST"].rpartition(" ")[0]
        command = [*_UNSHARE, sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", name]
        kept = {k: v for k, v in os.environ.items() if not k.startswith("PYTEST_")}
        done = subprocess.run(command, env=kept | {_INSIDE: "1"}, capture_output=True, text=True)
        if done.returncode:
            pytest.fail(done.stdout + done.stderr, pytrace=False)
        if "1 passed" not in done.stdout:
            pytest.skip(done.stdout)
        return None

    return wrapper
