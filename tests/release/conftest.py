"""Fixtures for the tests that hold this build to what release 0.1.0 did."""

import pytest

from release_inputs import write_inputs


@pytest.fixture(scope="session")
def inputs(tmp_path_factory):
    return write_inputs(tmp_path_factory.mktemp("inputs"))


@pytest.fixture
def workspace(inputs, tmp_path):
    """A folder to write in, where `in` leads to the inputs."""
    (tmp_path / "in").symlink_to(inputs)
    return tmp_path
