"""Fixtures and helpers for the tests that use a mock of a store."""

import io
import os
import random

import pytest

import offline
from harness import read_tree
from hub_mock import HubMock


@pytest.fixture
def use(monkeypatch, tmp_path):
    """Points this process and its children at a mock, with changes to the usual variables."""
    (tmp_path / "tmp").mkdir()

    def point_at(mock, **changes):
        own = {"TMPDIR": str(tmp_path / "tmp"), "HOME": str(tmp_path)}
        variables = offline.environment(mock.address, **own | changes)
        for name in os.environ.keys() - variables.keys():
            monkeypatch.delenv(name)
        for name, value in variables.items():
            monkeypatch.setenv(name, value)
        return mock

    return point_at


@pytest.fixture
def s3(use):
    from s3_mock import S3Mock

    with S3Mock() as mock:
        yield use(mock)


@pytest.fixture
def hub(use):
    with HubMock() as mock:
        yield use(mock)


def published(dataset):
    """The files of a local dataset that one in a store has too."""
    files = read_tree(dataset)
    files.pop(".shardpack/lock", None)
    return files


def photos(count, broken=()):
    """JPEGs in three classes. Those with the numbers in `broken` are truncated."""
    from PIL import Image

    rng, files = random.Random(1), {}
    for number in range(count):
        file = io.BytesIO()
        Image.frombytes("RGB", (40, 30), rng.randbytes(3600)).save(file, "JPEG")
        files[f"c{number % 3}/{number}.jpg"] = file.getvalue()[: 900 if number in broken else None]
    return files


def blobs(count, size):
    rng = random.Random(2)
    return {f"{number:04}.bin": rng.randbytes(size) for number in range(count)}


def is_read_of(suffix):
    return lambda request: request.method == "GET" and request.path.endswith(suffix)


def codes(result):
    return {finding["code"] for finding in result["findings"]}
