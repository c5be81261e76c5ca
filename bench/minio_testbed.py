"""MinioTestbed: a corpus, and a MinIO that is reached directly or with a delay."""

import contextlib
import shutil
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import offline
import s3_servers
from bench.measure import Run, timed
from bench.testbed import Testbed

DELAY_SECONDS = 0.03
BUCKET = "s3://bench"


@dataclass(frozen=True)
class MinioTestbed:
    local: Testbed
    server: s3_servers.Server
    proxy_port: int | None = None

    @property
    def title(self) -> str:
        way = [*(["TLS"] if self.server.authority else []), *(["30 ms"] if self.proxy_port else [])]
        return ", ".join([self.local.corpus.name, "MinIO", *way])

    @property
    def address(self) -> str:
        return self.server.address(self.proxy_port)

    @property
    def s5cmd(self) -> Path:
        return self.local.build.parent / "s3-servers/bin/s5cmd"

    def enter(self) -> None:
        """Makes this the store of every program that is started from now on."""
        offline.enter(offline.environment(self.address, **self.server.variables))

    def run_s5cmd(self, *arguments: str | Path) -> Run:
        """With its output thrown away. It can report an error and still exit with 0."""
        quietly = ["sh", "-c", 'exec "$@" 2>&1 >/dev/null', "sh", self.s5cmd, "--log", "error"]
        run = timed([*quietly, *arguments])
        assert not run.stdout, run.stdout
        return run

    @contextlib.contextmanager
    def untimed(self) -> Iterator[None]:
        """Without the delay, for preparing and checking."""
        MinioTestbed(self.local, self.server).enter()
        yield
        self.enter()

    def upload(self, folder: Path, name: str) -> str:
        with self.untimed():
            self.run_s5cmd("cp", f"{folder}/", f"{BUCKET}/{name}/")
        return f"{BUCKET}/{name}"

    def remove(self, url: str) -> None:
        with self.untimed():
            self.run_s5cmd("rm", f"{url}/*")
        # MinIO keeps removed objects for minutes, and they would fill the memory.
        for removed in self.local.output.with_name("minio").glob("data/.minio.sys/tmp/.trash/*"):
            shutil.rmtree(removed, ignore_errors=True)


@contextlib.contextmanager
def minio_testbeds(local: Testbed, tls: bool = False) -> Iterator[list[MinioTestbed]]:
    """The direct way and the delayed way to a new MinIO, whose data lies beside the corpus."""
    folder = local.output.with_name("minio")
    with s3_servers.minio(local.build.parent / "s3-servers/bin", folder, tls) as server:
        server.client().create_bucket(Bucket=BUCKET.removeprefix("s3://"))
        script = Path(__file__).with_name("delaying_proxy.py")
        command = [sys.executable, script, str(server.port), str(DELAY_SECONDS)]
        with subprocess.Popen(command, stdout=subprocess.PIPE) as proxy:
            try:
                port = int(proxy.stdout.readline())
                yield [MinioTestbed(local, server), MinioTestbed(local, server, port)]
            finally:
                proxy.kill()
    shutil.rmtree(folder)
