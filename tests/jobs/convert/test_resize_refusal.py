"""When convert refuses a resize, it names the image and the member that holds the coordinates."""

import json

from harness import convert, pack, write_tar, write_tree
from images import encoded, photograph

IMAGE = encoded(photograph((64, 48)), "JPEG")
BOX = {"bbox": [10, 10, 20, 20]}


def test_a_member_that_came_from_a_table(tmp_path, output):
    rows = json.dumps([{"file_name": "zebra.jpg"} | BOX]).encode()
    write_tree(tmp_path, {"in/zebra.jpg": IMAGE, "rows.json": rows})
    pack(tmp_path / "in", output, "--table", tmp_path / "rows.json")
    error = convert(output, tmp_path / "small", "--resize", "24", expect=2)["error"]
    assert "train-000000.tar/zebra.jpg: " in error
    assert "sample's json field" in error


def test_a_member_of_a_plain_tar(tmp_path, output):
    members = [("a.jpg", IMAGE), ("a.objects.json", json.dumps(BOX).encode())]
    error = convert(write_tar(tmp_path / "a.tar", members), output, "--resize", "24", expect=2)
    assert "a.objects.json" in error["error"]
