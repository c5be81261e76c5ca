"""A real Slurm of one node. `./dev slurm` gives it a network with nothing but loopback."""

import contextlib
import os
import secrets
import socket
import subprocess
import tempfile
from pathlib import Path

import pytest

from harness import wait_until

CONFIGURATION = """
ClusterName=test
SlurmctldHost={host}(127.0.0.1)
SlurmUser=root
AuthType=auth/munge
AuthInfo=socket={folder}/munge.socket,cred_expire=5
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd.pid
MailProg=/bin/true
ProctrackType=proctrack/pgid
TaskPlugin=task/none
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
SchedulerParameters=sched_interval=1,batch_sched_delay=0
KillWait=1
NodeName=node NodeHostname={host} NodeAddr=127.0.0.1 CPUs=32 RealMemory=16000
PartitionName=all Nodes=node Default=yes
"""


@contextlib.contextmanager
def daemon(*command):
    with subprocess.Popen(command) as process:
        try:
            yield
        finally:
            process.terminate()


def ask(*command):
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout.strip()


@pytest.fixture(scope="session")
def slurm():
    """Gives a function that runs one of Slurm's commands, and returns what it prints."""
    assert not ask("ip", "route"), "run this through ./dev slurm"
    with contextlib.ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        folder.chmod(0o755)
        (folder / "munge.key").touch(0o600)
        (folder / "munge.key").write_bytes(secrets.token_bytes(128))
        host = socket.gethostname().split(".")[0]
        (folder / "slurm.conf").write_text(CONFIGURATION.format(folder=folder, host=host))
        os.environ["SLURM_CONF"] = str(folder / "slurm.conf")

        files = [f"--{name}-file={folder}/munge.{name}" for name in ("key", "pid", "seed")]
        stack.enter_context(daemon("munged", "-F", f"--socket={folder}/munge.socket", *files))
        wait_until((folder / "munge.socket").exists)
        stack.enter_context(daemon("slurmctld", "-D"))
        stack.enter_context(daemon("slurmd", "-D", "-N", "node"))
        wait_until(lambda: ask("sinfo", "--noheader", "--format=%T") == "idle", pause=0.2)
        yield ask
        ask("scancel", "--partition=all")
        wait_until(lambda: not ask("squeue", "--noheader"), pause=0.2)
