"""shardpack remove erases samples, and keeps indexes, counts and manifest true."""

import shutil

import pytest

from edits import remove, sound, stamps
from harness import TARGETS, flip, keys, members, pack, pairs, read_tree, report, shards, write_tree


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


def test_remove_tells_of_uneven_shards_and_rebalances_them(dataset):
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
    assert "would remove every sample" in remove(dataset, order, expect=2)["error"]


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


@pytest.mark.parametrize(
    ("line", "left"), [("a,", ["a", "b"]), ("a", ["a,", "b"]), ("b,", ["a", "a,"])]
)
def test_a_line_is_tidied_only_if_no_sample_has_its_exact_spelling(tmp_path, line, left):
    source = write_tree(tmp_path / "in", {"a.txt": b"", "a,.txt": b"", "b.txt": b""})
    pack(source, tmp_path / "exact", "--shards", "1")
    remove(tmp_path / "exact", [line])
    assert sorted(keys(tmp_path / "exact")) == left


def test_where_removes_what_ls_lists_and_a_dry_run_has_the_same_receipt(dataset):
    where, order, before = "txt like 'caption 1_'", keys(dataset), read_tree(dataset)
    gone = [key for key in order if 10 <= int(key[4:]) < 20]
    dry = report("shardpack", "remove", dataset, "--where", where, "--dry-run")
    assert read_tree(dataset) == before
    receipt = report("shardpack", "remove", dataset, "--where", where)
    assert receipt["removed_samples"] == dry["removed_samples"]
    assert [sample["key"] for sample in receipt["removed_samples"]] == gone
    assert keys(dataset) == [key for key in order if key not in gone]
    again = report("shardpack", "remove", dataset, "--where", where)
    assert (again["removed"], "nothing_selected" in again["finding_counts"]) == (0, True)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--where", "1"], "every sample"),
        (["--where", "txet = ''"], "no such column"),
        (["--where", "1", "--keys", "list"], "one at a time"),
    ],
)
def test_a_doubtful_where_removes_nothing(dataset, options, cause):
    before = read_tree(dataset)
    assert cause in report("shardpack", "remove", dataset, *options, expect=2)["error"]
    assert read_tree(dataset) == before
