"""Source files and a dataset of photographs for the tests of the Python package."""

import pytest

from harness import pack, pairs, write_tree
from images import encoded, photograph


@pytest.fixture
def source(tmp_path):
    """Fifty samples of a `bin` and a `txt`."""
    return write_tree(tmp_path / "source", pairs(50))


@pytest.fixture(scope="session")
def photos(tmp_path_factory):
    """Forty labelled JPEGs, which no test may change."""
    folder = tmp_path_factory.mktemp("photos")
    files = {
        f"c{n % 4}/p{n}.jpg": encoded(photograph((90 + 7 * n, 200 - 3 * n), n), "JPEG", quality=92)
        for n in range(40)
    }
    pack(write_tree(folder / "source", files), folder / "ds", "--labels", "dirs", "--shards", "3")
    return folder / "ds"
