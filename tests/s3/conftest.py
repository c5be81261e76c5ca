"""Fixtures for the tests against real servers: each test gets its own bucket and its own proxy."""

import shutil

import pytest

pytest.register_assert_rewrite("real_bucket")

import s3_servers  # noqa: E402
from faulty_proxy import FaultyProxy  # noqa: E402
from harness import BUILD  # noqa: E402
from real_bucket import Bucket  # noqa: E402


@pytest.fixture(scope="session")
def minio(tmp_path_factory):
    yield from serving(s3_servers.minio, tmp_path_factory)


@pytest.fixture(scope="session")
def garage(tmp_path_factory):
    yield from serving(s3_servers.garage, tmp_path_factory)


def serving(start, tmp_path_factory):
    folder = tmp_path_factory.mktemp("server")
    with start(BUILD.parent / "s3-servers/bin", folder) as server:
        yield server, server.client()
    shutil.rmtree(folder)


@pytest.fixture(params=["minio", "garage"])
def bucket(request, use):
    server, client = request.getfixturevalue(request.param)
    with FaultyProxy(server.port) as proxy:
        use(proxy, **server.variables)
        yield Bucket(server, client, proxy)


@pytest.fixture
def impatient(bucket, monkeypatch):
    """So that a stall costs a second."""
    monkeypatch.setenv("SHARDPACK_HTTP_TIMEOUT", "1")
