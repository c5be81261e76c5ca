"""What pack stores, skips and refuses."""

import os

import pytest

from harness import members, pack, pairs, read_tree, report, run, skipped, write_tree
from recordings import wav


def counts(result):
    return [shard["samples"] for shard in result["shard_list"]]


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ([], [3] * 8),
        (["--shards", "5"], [5, 5, 5, 5, 4]),
        (["--shards", "5", "--even"], [4] * 5),
        (["--shards", "5", "--even", "--order", "name"], [4] * 5),
        (["--shards", "5", "--even", "--split", "val2017"], [5, 5, 5, 5, 4]),
        (["--shards", "100"], [1] * 24),
        (["--shard-size", "1G"], [24]),
        (["--ranks", "3", "--workers", "2"], [4] * 6),
    ],
)
def test_shard_counts_are_as_the_dry_run_foretold(source, output, options, expected):
    planned = pack(source, output, *options, "--dry-run")
    assert not output.exists()
    done = pack(source, output, *options)
    assert counts(done) == expected
    assert done["skipped"] == len(skipped(output)) == 24 - sum(expected)
    assert done["bytes"] == sum(path.stat().st_size for path in output.glob("*.tar"))
    for key in ("shard_list", "skipped_by_reason", "fields"):
        assert planned[key] == done[key] == report("shardpack", "info", output)[key]


def test_the_output_does_not_depend_on_where_or_when_the_files_were_made(source, dataset, tmp_path):
    other = write_tree(tmp_path / "elsewhere", dict(reversed(pairs(24).items())))
    os.utime(other / "c0/s0.bin", (1, 1))
    pack(other, tmp_path / "again", "--shards", "3")
    assert read_tree(tmp_path / "again") == read_tree(dataset)
    assert read_tree(source) == pairs(24)


def test_every_file_is_packed_or_listed(tmp_path, output, unprivileged):
    source = write_tree(
        tmp_path / "source",
        {f"a/{stem}.{field}": b"x" for stem in ("1", "2", "secret") for field in ("jpg", "txt")}
        | dict.fromkeys(
            ["a/orphan.txt", "a/dangling.txt", "top.jpg", "a/.DS_Store", ".git/x"], b""
        ),
    )
    (source / "a/secret.jpg").chmod(0)
    (source / "a/dangling.jpg").symlink_to("nowhere")
    (source / "a/linked.jpg").symlink_to("1.jpg")
    (source / "a/linked.txt").hardlink_to(source / "a/1.txt")
    (source / "a/up").symlink_to("../..")
    os.mkfifo(source / "a/pipe.jpg")

    result = pack(source, output, "--labels", "dirs", "--images", "trust", under=unprivileged)
    assert {line["path"]: (line["reason"], line["files"]) for line in skipped(output)} == {
        ".git": ("litter", [".git"]),
        "a/.DS_Store": ("litter", ["a/.DS_Store"]),
        "a/dangling.jpg": ("missing", ["a/dangling.jpg", "a/dangling.txt"]),
        "a/orphan.txt": ("no_image", ["a/orphan.txt"]),
        "a/pipe.jpg": ("special_file", ["a/pipe.jpg"]),
        "a/secret.jpg": ("forbidden", ["a/secret.jpg", "a/secret.txt"]),
        "a/up": ("link_loop", ["a/up"]),
        "top.jpg": ("no_class", ["top.jpg"]),
    }
    assert (result["samples"], result["skipped"], result["litter"]) == (3, 6, 2)
    assert members(output)["a/linked.jpg"] == members(output)["a/linked.txt"] == b"x"


@pytest.mark.parametrize(("limit", "code"), [("3", 0), ("2", 1), ("12.5%", 0), ("12%", 1)])
def test_too_many_skips_publish_nothing(source, output, unprivileged, limit, code):
    for number in (0, 3, 6):
        (source / f"c0/s{number}.txt").chmod(0)
    result = pack(source, output, "--max-skipped", limit, under=unprivileged, expect=code)
    assert output.exists() == (code == 0)
    assert code == 0 or "--max-skipped" in result["error"]


def test_a_folder_that_cannot_be_listed_stops_the_job(source, output, unprivileged):
    (source / "c1").chmod(0)
    result = pack(source, output, under=unprivileged, expect=2)
    (source / "c1").chmod(0o755)
    assert result["path"] == str(source / "c1")
    assert not output.exists()


@pytest.mark.parametrize(
    ("names", "options", "code", "words"),
    [
        ([".DS_Store"], [], 1, ["no files"]),
        (["a.txt"], ["--labels", "dirs"], 1, ["no_class", "a.txt"]),
        (["a.jpg", "a.png"], [], 1, ["a.jpg", "a.png", "--same-stem"]),
        (["a.txt", "a.TXT"], [], 1, ["a.txt", "a.TXT"]),
        (["x/a.txt", "x/a.cls"], ["--labels", "dirs"], 1, ["a.cls"]),
        (["train/x/a.txt", "val/x/a.txt"], ["--labels", "dirs"], 2, ["--splits dirs"]),
        (["a.txt"], ["--ranks", "2"], 2, ["--ranks"]),
        (["a.txt"], ["--ranks", "4", "--shards", "6"], 2, ["--shards 8"]),
        (["a.txt"], ["--shards", "2", "--shard-size", "1M"], 2, ["not both"]),
        (["a.txt"], ["--split", "../x"], 2, ["--split"]),
    ],
)
def test_refusals_name_the_cause_and_leave_nothing(tmp_path, output, names, options, code, words):
    source = write_tree(tmp_path / "source", dict.fromkeys(names, b"x"))
    message = pack(source, output, *options, expect=code)["error"]
    assert all(word in message for word in words), message
    assert not output.exists()


def test_a_name_that_equals_another_files_hashed_key_is_a_collision(tmp_path, output):
    source = write_tree(tmp_path / "source", {"a b.txt": b"1"})
    pack(source, output)
    (name,) = members(output)
    message = pack(write_tree(source, {name: b"2"}), output, "--overwrite", expect=1)["error"]
    assert "a b.txt" in message
    assert name in message


def test_classes_are_sorted_by_bytes_and_shared_by_the_splits(tmp_path, output):
    names = ["train/b/1", "train/a b/deep/2", "train/a/3", "train/Z/4", "train/train/5", "val/b/6"]
    source = write_tree(tmp_path / "source", {f"{name}.txt": b"x" for name in names})
    (source / "val/empty").mkdir()
    result = pack(source, output, "--labels", "dirs", "--splits", "dirs")
    assert result["classes"] == ["Z", "a", "a b", "b", "empty", "train"]
    assert members(output)["train/b/1.cls"] == members(output)["val/b/6.cls"] == b"3"
    assert result["finding_counts"] == {"empty_class": 1}


def test_sources_pair_by_stem_and_mixed_fields_are_reported(tmp_path, output):
    first = write_tree(tmp_path / "first", dict.fromkeys(["a.wav", "b.wav", "c.wav"], wav()))
    second = write_tree(tmp_path / "second", {"a.txt": b"4", "b.txt": b"5", "unnamed.txt": b"6"})
    result = report("shardpack", "pack", first, second / "a.txt", second / "b.txt", "-o", output)
    assert sorted(members(output)) == ["a.txt", "a.wav", "b.txt", "b.wav", "c.wav"]
    (warning,) = result["findings"]
    assert "2 with txt+wav" in warning["message"]
    assert warning["key"] == "c"


def test_ls_and_get_show_what_is_stored(dataset):
    keys = run("shardpack", "ls", dataset).stdout.decode().split()
    assert keys == [name[:-4] for name in members(dataset) if name.endswith(".bin")]
    listing = report("shardpack", "ls", dataset)
    assert [sample["key"] for sample in listing["sample_list"]] == keys
    for line in run("shardpack", "ls", dataset, "--long").stdout.decode().splitlines():
        _, _, size, shard, offset, path = line.split("\t")
        assert (dataset / shard).read_bytes()[int(offset) :][: int(size)] == pairs(24)[path]
    assert run("shardpack", "get", dataset, "c1/s4", "bin").stdout == pairs(24)["c1/s4.bin"]
    assert b"only bin, txt" in run("shardpack", "get", dataset, "c1/s4", "jpg", expect=2).stderr
    assert run("shardpack", "get", dataset, "c1/s5", "txt", expect=2).stdout == b""


def test_sources_that_overlap_or_fuse_images_do_not_pass_in_silence(tmp_path, output):
    source = write_tree(tmp_path / "source", {"cat/1.jpg": b"x", "dog/1.png": b"y"})
    assert "only once" in pack(source, output, source / "cat", expect=2)["error"]
    result = pack(source / "cat", output, source / "dog", "--images", "trust")
    assert result["finding_counts"] == {"paired_sources": 1}


def test_even_does_not_multiply_the_cost_of_faults(source, output, unprivileged):
    for path in source.glob("c0/s[1-9]*.txt"):
        path.chmod(0)
    options = ["--order", "name", "--even", "--shards", "3", "--max-skipped", "10"]
    assert "even" in pack(source, output, *options, under=unprivileged, expect=1)["error"]
