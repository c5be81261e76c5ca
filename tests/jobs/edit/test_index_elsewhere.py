"""shardpack index -o makes a dataset of shards that stay where they are."""

import json

import pytest

from edits import sound
from harness import convert, flip, keys, read_tree, report, run, samples, write_tar
from http_mock import WebMock
from images import encoded, photograph
from queries import selected
from recordings import wav


@pytest.fixture
def tars(tmp_path):
    folder = tmp_path / "shared"
    folder.mkdir()
    for shard in range(2):
        entries = []
        for number in range(3 * shard, 3 * shard + 3):
            image = encoded(photograph((20 + number, 16)), "JPEG")
            entries += [(f"k{number}.jpg", image), (f"k{number}.wav", wav(1600 * (number + 1)))]
        write_tar(folder / f"train-{shard}.tar", entries)
    return folder


def index(shards, output, *options, **more):
    return report("shardpack", "index", shards, "-o", output, *options, **more)


def test_every_tool_opens_the_index_of_a_read_only_folder(tars, tmp_path, output, unprivileged):
    before = read_tree(tars)
    tars.chmod(0o555)
    assert "-o DIR" in report("shardpack", "index", tars, under=unprivileged, expect=2)["error"]
    assert index("shared", output, under=unprivileged, cwd=tmp_path)["shard_folder"] == str(tars)
    tars.chmod(0o755)
    assert (read_tree(tars), sound(output)) == (before, 6)
    assert report("shardcheck", output, "--quick")["ok"]
    assert run("shardpack", "get", output, "k4", "wav").stdout == wav(8000)
    assert str(tars).encode() in run("shardpack", "info", output).stdout
    convert(output, tmp_path / "copy")
    assert samples(tmp_path / "copy") == samples(tars)
    assert report("shardpack", "unpack", output, "-o", tmp_path / "files")["files"] == 12
    assert report("shardpack", "show", output, "-o", tmp_path / "a.html")["selected"] == 6
    bench = report("shardbench", output, "--device", "host", "--duration", "100ms", expect=None)
    assert "error" not in bench


def test_a_tar_that_arrives_later_causes_a_warning(tars, output):
    index(tars, output)
    write_tar(tars / "train-2.tar", [("new.txt", b"x")])
    assert [it["code"] for it in report("shardcheck", output)["findings"]] == ["unindexed_shard"]


def test_sizes_and_durations_are_recorded(tars, output):
    index(tars, output)
    report("shardpack", "index", tars)
    for shard in tars.glob("*.tar"):
        shard.unlink()
    for dataset in (output, tars):
        assert selected(dataset, "width > 22 and duration < 0.55") == {"k3", "k4"}


def test_the_size_of_a_jpeg_is_found_wherever_its_header_ends(tmp_path, output):
    image = encoded(photograph((640, 400)), "JPEG", quality=100)
    assert len(image) > 32 << 10
    entries = []
    for length in [2, *range(15_700, 16_400, 7), 60_000]:
        comment = b"\xff\xfe" + length.to_bytes(2, "big") + b"x" * (length - 2)
        entries.append((f"k{length}.jpg", image[:2] + comment + image[2:]))
    write_tar(tmp_path / "a.tar", entries)
    index(tmp_path / "a.tar", output)
    (tmp_path / "a.tar").unlink()
    assert len(selected(output, "width = 640 and height = 400")) == len(entries)


def test_shards_on_a_web_server(tars, output, tmp_path):
    with WebMock({f"d/{name}": content for name, content in read_tree(tars).items()}) as web:
        index(web.address + "/d/train-{0..1}.tar?token=SECRET", output)
        assert b"SECRET" not in b"".join(read_tree(output).values())
        assert (sound(output), keys(output)) == (6, [f"k{n}" for n in range(6)])
        convert(output, tmp_path / "copy", "--where", "width = 21")
        assert samples(tmp_path / "copy") == {"k1": samples(tars)["k1"]}
        assert selected(output, "length(field('wav')) > 0 and key = 'k5'") == {"k5"}


def test_changed_and_missing_shards_are_noticed(tars, output):
    index(tars, output)
    flip(tars / "train-0.tar", 600)
    (tars / "train-1.tar").unlink()
    found = report("shardcheck", output, expect=1)["finding_counts"]
    assert {"checksum_mismatch", "missing_shard"} <= found.keys()
    assert "has changed" in index(tars, output, expect=1)["error"]


def test_the_place_of_the_shards_is_covered_by_the_manifests_checksum(tars, output):
    index(tars, output)
    path = output / ".shardpack/manifest.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | {"shard_folder": "/elsewhere"}))
    assert "damaged" in report("shardpack", "info", output, expect=1)["error"]


def test_edits_and_unsuitable_folders_are_refused(tars, dataset, source, tmp_path):
    own = tmp_path / "index"
    index(tars, own)
    before = read_tree(tars)
    for edit in (["add", source], ["attach", source], ["remove", "--where", "key = 'k0'"]):
        assert "never changed" in report("shardpack", edit[0], own, *edit[1:], expect=2)["error"]
    assert "folder of its own" in index(tars, dataset, expect=2)["error"]
    moved = tars.rename(tmp_path / "moved")
    assert "--overwrite" in index(moved, own, expect=2)["error"]
    index(moved, own, "--overwrite")
    assert (sound(own), read_tree(moved)) == (6, before)
