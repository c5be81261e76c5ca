"""Fixtures that pack a few images with a table."""

import pytest

from harness import pack, refusal, write_tree
from tables import JPEG, ROWS, by_file


@pytest.fixture
def photos(tmp_path):
    return write_tree(tmp_path / "photos", {row[0]: JPEG + row[0].encode() for row in ROWS})


@pytest.fixture
def join(tmp_path, photos, output):
    """Packs with a table, and gives what each file got besides its image."""

    def join(content, *options, name="table.csv"):
        table = tmp_path / name
        table.write_bytes(content.encode() if isinstance(content, str) else content)
        join.result = pack(photos, output, "--table", table, "--overwrite", *options)
        return by_file(output)

    return join


@pytest.fixture
def refuse(tmp_path, photos, output):
    def refuse(content, *options, expect=1):
        (tmp_path / "table.csv").write_bytes(
            content.encode() if isinstance(content, str) else content
        )
        message = refusal(
            photos, output, "--table", tmp_path / "table.csv", *options, expect=expect
        )
        assert not output.exists()
        return message

    return refuse
