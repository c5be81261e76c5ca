"""The options that pack suggests for the layout of its sources."""

import pytest

from harness import pack, refusal, run, write_tree
from images import tiny

JPEG, PNG = tiny("JPEG"), tiny("PNG")


@pytest.mark.parametrize(
    ("names", "suggested"),
    [
        ("train/cat/1.jpg train/dog/2.jpg val/cat/3.jpg", ["--splits dirs", "--labels dirs"]),
        ("cat/1.jpg dog/2.jpg", ["--labels dirs"]),
        ("images/1.jpg images/2.jpg labels/1.txt labels/2.txt", ["in/images in/labels"]),
        ("images/1.jpg masks/1.png", ["in/images in/masks --field in/masks=mask"]),
        ("1.jpg 2.jpg labels.csv", ["--table in/labels.csv"]),
        ("x/1.jpg x/2.jpg instances_train.json", ["--coco in/instances_train.json"]),
        ("1.jpg 1.txt 2.v2.jpg 2.v2.txt", []),
    ],
)
def test_a_dry_run_suggests_what_the_layout_wants(tmp_path, output, names, suggested):
    write_tree(tmp_path / "in", dict.fromkeys(names.split(), b""))
    result = pack("in", output, "--dry-run", cwd=tmp_path)
    assert [suggestion["options"] for suggestion in result["suggestions"]] == suggested
    shown = run("shardpack", "pack", "in", "-o", output, "--dry-run", cwd=tmp_path).stdout.decode()
    assert all(words in shown for words in [*suggested, "pairing", "fields", "split"])
    assert not output.exists()


def test_a_job_that_fails_for_its_layout_says_what_that_wants(tmp_path, output):
    source = write_tree(tmp_path / "in", {"1.jpg": JPEG, "2.jpg": JPEG, "labels.csv": b""})
    assert "suggests: --table" in refusal(source, output, "--max-skipped", "0", expect=1)
