"""Starts real MinIO and Garage on 127.0.0.1, for `./dev s3` and the benchmark."""

import contextlib
import socket
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

import botocore.config
import botocore.exceptions
import botocore.session

import offline


@dataclass(frozen=True)
class Server:
    name: str
    port: int
    key_id: str = offline.KEY_ID
    secret: str = offline.SECRET
    region: str = "us-east-1"
    authority: Path | None = None
    """With TLS, the certificate that a client must trust."""

    def address(self, port=None):
        return f"{'https' if self.authority else 'http'}://127.0.0.1:{port or self.port}"

    @property
    def variables(self):
        """What a client needs besides the address, as changes for offline.environment()."""
        trust = ["AWS_CA_BUNDLE", "SSL_CERT_FILE"] if self.authority else []
        return dict.fromkeys(trust, str(self.authority)) | {
            "AWS_ACCESS_KEY_ID": self.key_id,
            "AWS_SECRET_ACCESS_KEY": self.secret,
            "AWS_REGION": self.region,
            "AWS_DEFAULT_REGION": self.region,
        }

    def client(self):
        """botocore, which shares no code with shardpack."""
        config = botocore.config.Config(
            s3={"addressing_style": "path"},
            retries={"total_max_attempts": 1},
            proxies={},
            max_pool_connections=16,
            request_checksum_calculation="when_required",
            response_checksum_validation="when_required",
        )
        return botocore.session.Session().create_client(
            "s3",
            self.region,
            endpoint_url=self.address(),
            verify=self.authority and str(self.authority),
            aws_access_key_id=self.key_id,
            aws_secret_access_key=self.secret,
            config=config,
        )


def free_ports(count):
    with contextlib.ExitStack() as stack:
        sockets = [stack.enter_context(socket.socket()) for _ in range(count)]
        for it in sockets:
            it.bind(("127.0.0.1", 0))
        return [it.getsockname()[1] for it in sockets]


@contextlib.contextmanager
def running(command, folder, **variables):
    """Yields a function that repeats an action until the new server lets it succeed."""
    inherited = offline.environment(HOME=str(folder))
    kept = {k: v for k, v in inherited.items() if not k.startswith(("MINIO_", "GARAGE_"))}
    not_ready = (
        subprocess.CalledProcessError,
        botocore.exceptions.BotoCoreError,
        botocore.exceptions.ClientError,
    )

    def once_ready(action):
        deadline = time.monotonic() + 60
        while process.poll() is None and time.monotonic() < deadline:
            with contextlib.suppress(*not_ready):
                return action()
            time.sleep(0.1)
        raise RuntimeError(f"{command[0]} did not start:\n{(folder / 'log').read_text()}")

    with (
        (folder / "log").open("w") as log,
        subprocess.Popen(command, env=kept | variables, stdout=log, stderr=log) as process,
    ):
        try:
            yield once_ready
        finally:
            process.kill()


def make_certificates(folder):
    """Returns the authority's. litdata refuses a server certificate that is its own authority."""
    folder.mkdir()
    new = ["openssl", "req", "-x509", "-nodes", "-newkey", "ec", "-pkeyopt", "group:P-256"]
    for options in (
        "-subj /CN=authority -keyout authority.key -out authority.crt",
        "-subj /CN=server -keyout private.key -out public.crt -CA authority.crt "
        "-CAkey authority.key -addext subjectAltName=IP:127.0.0.1 "
        "-addext basicConstraints=CA:FALSE",
    ):
        subprocess.run([*new, *options.split()], cwd=folder, check=True, capture_output=True)
    return folder / "authority.crt"


@contextlib.contextmanager
def minio(programs, folder, tls=False):
    (folder / "data").mkdir(parents=True)
    authority = make_certificates(folder / "certificates") if tls else None
    server = Server("minio", *free_ports(1), authority=authority)
    command = [programs / "minio", "server", "--address", f"127.0.0.1:{server.port}"]
    with running(
        [*command, "--certs-dir", folder / "certificates", folder / "data"],
        folder,
        MINIO_UPDATE="off",
        MINIO_BROWSER="off",
        MINIO_CALLHOME_ENABLE="off",
        MINIO_ROOT_USER=server.key_id,
        MINIO_ROOT_PASSWORD=server.secret,
    ) as once_ready:
        once_ready(server.client().list_buckets)
        yield server


GARAGE_CONFIG = """
metadata_dir = "{folder}/metadata"
data_dir = "{folder}/data"
replication_factor = 1
compression_level = "none"
rpc_secret = "{server.secret}"
rpc_bind_addr = "127.0.0.1:{rpc_port}"
rpc_public_addr = "127.0.0.1:{rpc_port}"

[s3_api]
s3_region = "{server.region}"
api_bind_addr = "127.0.0.1:{server.port}"
"""


@contextlib.contextmanager
def garage(programs, folder):
    folder.mkdir(parents=True, exist_ok=True)
    port, rpc_port = free_ports(2)
    server = Server("garage", port, "GK" + "0" * 24, "1" * 64, region="garage")
    config = folder / "garage.toml"
    config.write_text(GARAGE_CONFIG.format(folder=folder, server=server, rpc_port=rpc_port))
    command = [programs / "garage", "--config", config]

    def ask(*words):
        options = {"env": offline.environment(), "capture_output": True, "text": True}
        return subprocess.run([*command, *words], check=True, **options).stdout

    with running([*command, "server"], folder, RUST_LOG="warn") as once_ready:
        once_ready(lambda: ask("status"))
        node = ask("node", "id", "--quiet").partition("@")[0]
        ask("layout", "assign", "--zone", "here", "--capacity", "20G", node)
        ask("layout", "apply", "--version", "1")
        ask("key", "import", "--yes", "-n", "tests", server.key_id, server.secret)
        ask("key", "allow", "--create-bucket", server.key_id)
        once_ready(server.client().list_buckets)
        yield server
