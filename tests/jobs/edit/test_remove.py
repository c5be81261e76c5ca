"""index, add and remove leave indexes, counts and manifest true."""

import gzip
import json
import shutil
import tarfile

import pytest

from harness import (
    TARGETS,
    convert,
    errors,
    flip,
    keys,
    members,
    pack,
    pairs,
    read_tree,
    refusal,
    report,
    run,
    samples,
    shards,
    skipped,
    write_tar,
    write_tree,
)
from images import IMAGES


def add(dataset, source, *options, **more):
    return report("shardpack", "add", dataset, source, *options, **more)


def remove(dataset, lines, *options, **more):
    text = lines if isinstance(lines, bytes) else "\n".join(lines).encode()
    return report("shardpack", "remove", dataset, "--keys", "-", *options, input=text, **more)


def sound(dataset):
    """The number of samples, in a dataset with no finding at all."""
    result = report("shardcheck", dataset)
    assert (result["coverage"], result["findings"]) == ("full", [])
    return result["samples"]


def stamps(dataset):
    return {path.name: path.stat().st_ino for path in dataset.glob("train-*")}


@pytest.fixture
def theirs(tmp_path):
    folder = write_tree(tmp_path / "theirs", {"manifest.json": b'{"theirs": true}'})
    files = [(f"./{name}", content) for name, content in pairs(12).items()]
    above = tarfile.TarInfo("./c0")
    above.type = tarfile.DIRTYPE
    write_tar(folder / "00000.tar", [above, *files[:12]], tarfile.GNU_FORMAT)
    write_tar(
        folder / "val-1.tar",
        [*files[12:], ("é" * 90 + ".BIN", b""), ("é" * 90 + ".txt", b"")],
        tarfile.PAX_FORMAT,
    )
    return folder


def test_index_changes_no_shard_and_adds_nothing_visible(theirs):
    before = read_tree(theirs)
    result = report("shardpack", "index", *shards(theirs))
    assert [(shard["name"], shard["split"]) for shard in result["shard_list"]] == [
        ("00000.tar", "train"),
        ("val-1.tar", "val"),
    ]
    assert {k: v for k, v in read_tree(theirs).items() if not k.startswith(".shardpack/")} == before
    assert sound(theirs) == 13
    assert report("shardbench", theirs)["verified"]
    assert run("shardpack", "get", theirs, "./c1/s7", "txt").stdout == b"caption 7"
    assert "others made" in refusal(IMAGES, theirs, "--overwrite", expect=2)

    member = report("shardpack", "get", theirs, "./c1/s7", "txt")
    flip(theirs / "val-1.tar", member["members"][0]["offset"])
    assert [error["key"] for error in errors(theirs)] == ["./c1/s7"]
    assert "--overwrite" in report("shardpack", "index", theirs, expect=1)["error"]
    report("shardpack", "index", theirs, "--overwrite")
    flip(theirs / "00000.tar", -1)
    assert [error["shard"] for error in errors(theirs)] == ["00000.tar"]


def test_index_takes_further_shards_and_refuses_damaged_ones(theirs, dataset):
    report("shardpack", "index", theirs)
    tar = write_tar(theirs / "00001.tar", [("new.bin", b""), ("new.txt", b"x")]).read_bytes()
    (theirs / "00001.tar").write_bytes(tar[:1024])
    assert "repair" in report("shardpack", "index", theirs, expect=1)["error"]
    (theirs / "00001.tar").unlink()
    (theirs / "00001.tgz").write_bytes(gzip.compress(tar))
    report("shardpack", "index", theirs / "00001.tgz")
    assert sound(theirs) == 14
    assert run("shardpack", "get", theirs, "new", "txt").stdout == b"x"
    assert "needs no adopting" in report("shardpack", "index", dataset, expect=2)["error"]


def test_adopted_tars_can_be_edited(theirs, tmp_path):
    report("shardpack", "index", theirs)
    untouched = (theirs / "val-1.tar").read_bytes()
    assert remove(theirs, ["c0/s3"])["rewritten_shards"] == ["00000.tar"]
    add(theirs, write_tree(tmp_path / "more", {"z.bin": b"", "z.txt": b""}))
    assert sound(theirs) == 13
    assert sorted(path.name for path in theirs.iterdir()) == [
        ".shardpack",
        "00000.tar",
        "manifest.json",
        "train-000000.tar",
        "val-1.tar",
    ]
    assert ((theirs / "val-1.tar").read_bytes(), (theirs / "manifest.json").read_bytes()) == (
        untouched,
        b'{"theirs": true}',
    )


@pytest.mark.parametrize("target", TARGETS)
def test_add_appends_with_the_stored_options_and_classes(tmp_path, output, target):
    picture = (IMAGES / "ok_rgb.png").read_bytes()
    options = ["--labels", "dirs", "--resize", "16", "--exclude", "*.log"]
    old = write_tree(
        tmp_path / "old",
        {f"{c}/{n}.png": picture for c in "bd" for n in range(4)} | {"b/0.log": b""},
    )
    pack(old, output, *options, "--shards", "2", *TARGETS[target])
    assert "shardpack add" in refusal(old, output, expect=2)
    before = stamps(output)
    files = {f"{c}/new.png": picture for c in "adc"} | {
        "b/new.png": picture,
        "b/new.log": b"",
        "b/bad.png": b"",
    }
    result = add(output, write_tree(tmp_path / "new", files))
    assert (result["added"], result["classes"], result["fields"]) == (
        4,
        ["b", "d", "a", "c"],
        ["cls", "jpg"],
    )
    assert stamps(output).items() > before.items()
    assert sound(output) == 12
    assert [skip["path"] for skip in skipped(output)] == ["b/0.log", "b/bad.png", "b/new.log"]
    convert(output, tmp_path / "plain")
    found = samples(tmp_path / "plain")
    assert all(result["classes"][int(fields["cls"])] == key[0] for key, fields in found.items())
    assert len({fields["jpg"] for fields in found.values()}) == 1


def test_add_knows_a_file_with_or_without_its_split_folder(tmp_path, output):
    source = write_tree(tmp_path / "source", {"train/cat/1.txt": b"1", "val/cat/2.txt": b"2"})
    pack(source, output, "--splits", "dirs")
    assert add(output, source / "train", "--split", "train", expect=1)["key"] == "train/cat/1"

    more = write_tree(tmp_path / "more", {"val/cat/1.txt": b"3"})
    assert add(output, more / "val", "--split", "val")["added"] == 1
    assert add(output, more, expect=1)["key"] == "val/cat/1"
    assert sound(output) == 3


def test_add_makes_a_split_and_refuses_repeated_keys(source, dataset, tmp_path):
    before = read_tree(dataset)
    more = write_tree(tmp_path / "more", {"c1/s4.txt": b"", "fresh.txt": b""})
    assert add(dataset, more, expect=1)["key"] == "c1/s4"
    assert add(dataset, more, "--exclude", "c1", "--dry-run")["samples"] == 25
    assert read_tree(dataset) == before

    held = write_tree(tmp_path / "held", {"h.bin": b"", "h.txt": b""})
    assert add(dataset, held, "--split", "test")["shard_list"][-1]["name"] == "test-000000.tar"
    assert add(dataset, held, "--split", "test", "--resume")["was_finished"]
    result = add(dataset, more, "--exclude", "c1")
    assert [shard["name"][:-4] for shard in result["shard_list"]][-2:] == [
        "train-000003",
        "test-000000",
    ]
    assert set(result["finding_counts"]) == {"mixed_fields", "uneven_shards"}
    assert json.loads((dataset / "_info.json").read_text())["splits"]["train"]["num_samples"] == 25
    assert "changed" in refusal(source, dataset, "--shards", "3", "--resume", expect=2)


@pytest.mark.parametrize("target", TARGETS)
def test_remove_erases_the_bytes_and_every_mention(tmp_path, output, target):
    files = pairs(12) | {"c0/Jane Roe.bin": b"SECRET" * 99, "c0/Jane Roe.txt": b"Jane"}
    source = write_tree(tmp_path / "source", files)
    (source / "c1/Jane too.txt").symlink_to("nowhere")
    pack(source, output, "--labels", "dirs", "--shards", "4", *TARGETS[target])
    before, order = stamps(output), keys(output)
    dry = remove(output, ["c0/Jane Roe.txt", "c1/Jane too.txt", "typo"], "--dry-run")
    assert stamps(output) == before
    receipt = remove(output, ["c0/Jane Roe.txt", "c1/Jane too.txt", "typo"])
    assert (receipt["removed"], receipt["removed_mentions"], receipt["not_found"]) == (
        1,
        1,
        ["typo"],
    )
    assert receipt["removed_samples"] == dry["removed_samples"]
    assert [name for name, inode in stamps(output).items() if before[name] != inode] == receipt[
        "rewritten_shards"
    ]
    assert len(receipt["rewritten_shards"]) == 1
    assert not any(
        b"Jane" in content or b"SECRET" in content for content in read_tree(output).values()
    )
    assert (sound(output), receipt["skipped"]) == (12, 0)
    assert keys(output) == [key for key in order if "Jane" not in key]
    report("shardpack", "unpack", output, "-o", tmp_path / "back")
    assert read_tree(tmp_path / "back") == pairs(12)


def test_remove_tells_of_uneven_shards_and_levels_them(dataset):
    original = members(dataset)
    gone = keys(dataset)[:5]
    receipt = remove(dataset, gone)
    assert (receipt["uneven"], list(receipt["finding_counts"])) == (True, ["uneven_shards"])
    receipt = report("shardpack", "remove", dataset, "--rebalance")
    assert sorted(shard["samples"] for shard in receipt["shard_list"]) == [6, 6, 7]
    assert (receipt["uneven"], sound(dataset)) == (False, 19)
    assert members(dataset) == {
        name: content for name, content in original.items() if name[:-4] not in gone
    }


@pytest.mark.parametrize("first", [0, 16])
def test_an_emptied_shard_leaves_no_gap(dataset, first):
    order = keys(dataset)
    assert remove(dataset, order[first : first + 8])["deleted_shards"] == ["train-000002.tar"]
    assert (sound(dataset), len(shards(dataset))) == (16, 2)
    assert not list(dataset.glob(".shardpack/*2.*"))
    assert "no sample would be left" in remove(dataset, order, expect=2)["error"]


@pytest.mark.parametrize(
    "text",
    [
        "c0/s3\r\n\r\nc1/s4.txt\r\n".encode("utf-8-sig"),
        "c0/s3\nc1/s4\n".encode("utf-16"),
        b'key\n "c0/s3",,\n./c1/s4.bin \n',
        b"c0\\s3.bin\0c1/s4\0",
    ],
)
def test_the_list_may_be_saved_in_any_usual_way(dataset, text):
    assert {sample["key"] for sample in remove(dataset, text)["removed_samples"]} == {
        "c0/s3",
        "c1/s4",
    }


def test_an_edit_that_cannot_be_done_changes_nothing(dataset):
    member = report("shardpack", "get", dataset, keys(dataset)[1], "txt")
    flip(dataset / member["shard"], member["members"][0]["offset"])
    before = read_tree(dataset)
    assert "'photos/c0/s3'" in remove(dataset, ["photos/c0/s3"], expect=1)["error"]
    assert "repair" in remove(dataset, keys(dataset)[:1], expect=1)["error"]
    assert read_tree(dataset) == before


def test_a_dataset_that_lost_its_indexes_can_still_lose_a_sample(dataset):
    shutil.rmtree(dataset / ".shardpack")
    assert remove(dataset, ["c0/s3.bin"])["removed"] == 1
    assert report("shardcheck", dataset)["samples"] == 23
