"""The helper that keeps the suites on this machine leaves them only a working loopback."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from harness import ROOT

PROBE = """
import os, socket
with socket.create_server(("127.0.0.1", 0)) as server:
    socket.create_connection(server.getsockname()).close()
addresses = [line.split()[-1] for line in open("/proc/net/fib_trie") if "|--" in line]
print(os.readlink("/proc/self/ns/net"), os.geteuid(), *addresses)
"""


def test_a_command_gets_a_network_with_only_loopback():
    command = [sys.executable, ROOT / "scripts/loopback_only.py", sys.executable, "-c", PROBE]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    if "not allowed" in result.stderr:
        pytest.skip("network namespaces are not allowed here")
    network, user, *addresses = result.stdout.split()
    assert network != str(Path("/proc/self/ns/net").readlink())
    assert int(user) == os.geteuid()
    assert {address.split(".")[0] for address in addresses} == {"127"}
