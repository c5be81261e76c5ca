"""Runs a Python program as several ranks on this machine's loopback interface."""

import os
import socket
import subprocess
import sys

from harness import BUILD, ROOT


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return str(server.getsockname()[1])


def run_python(*arguments, folder=None, **variables):
    """Returns what the program prints."""
    environment = {
        "PYTHONPATH": f"{BUILD}/python:{ROOT}/tests/support",
        "GLOO_SOCKET_IFNAME": "lo",
        "CUDA_VISIBLE_DEVICES": "",
        "OMP_NUM_THREADS": "1",
    }
    return subprocess.run(
        [sys.executable, *map(str, arguments)],
        cwd=folder,
        env=os.environ | environment | variables,
        stdout=subprocess.PIPE,
        text=True,
        timeout=600,
        check=True,
    ).stdout


def torchrun(ranks, *arguments, folder=None):
    place = ["--master-addr", "127.0.0.1", "--master-port", free_port()]
    launcher = ["-m", "torch.distributed.run", "--nproc-per-node", ranks, *place]
    return run_python(*launcher, *arguments, folder=folder)
