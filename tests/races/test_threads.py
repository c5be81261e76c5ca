"""Every concurrent path, with more threads than cores. `./dev races` adds ThreadSanitizer."""

import os
import zipfile

import pytest

from harness import convert, pack, pairs, read_tree, report, run, write_tree
from images import IMAGES

THREADS = str(max(8, 2 * os.cpu_count()))


@pytest.fixture(params=["auto", "threads", "uring"])
def crowded(request):
    return ["--threads", THREADS, "--io", request.param]


@pytest.fixture(scope="module")
def images(tmp_path_factory):
    files = {f"c{n % 3}/{n}.jpg": path.read_bytes() for n, path in enumerate(IMAGES.glob("*g"))}
    return write_tree(tmp_path_factory.mktemp("images"), files)


def test_images_skips_and_rebalancing(images, tmp_path, crowded):
    options = ["--labels", "dirs", "--resize", "32", "--shards", "5", "--even"]
    pack(images, tmp_path / "alone", *options, "--threads", "1")
    pack(images, tmp_path / "ds", *options, *crowded)
    assert read_tree(tmp_path / "ds") == read_tree(tmp_path / "alone")
    assert report("shardcheck", tmp_path / "ds", "--images", "--reader", "hf", *crowded)["ok"]
    assert not report("shardcheck", images, *crowded, expect=1)["ok"]
    demand = ["--gpus", "3", "--batch", "2", "--step-time", "50ms", "--duration", "300ms"]
    result = report("shardbench", tmp_path / "ds", *demand, *crowded, expect=None)
    assert result["corrupt_samples"] == 0


def test_parts_with_archives_and_a_table(tmp_path, crowded):
    source = write_tree(tmp_path / "source", pairs(40))
    for number in range(6):
        with zipfile.ZipFile(source / f"z{number}.zip", "w", number % 2 * 8) as archive:
            archive.writestr(f"m{number}.bin", b"x" * 5000)
    rows = [f"c{n % 3}/s{n}.bin" for n in range(40)] + [f"z{n}/m{n}.bin" for n in range(6)]
    (tmp_path / "t.csv").write_text("path,n\n" + "".join(f"{row},1\n" for row in rows))
    options = ["--archives", "open", "--table", tmp_path / "t.csv", "--parts", "2", *crowded]
    run("shardpack", "plan", source, "-o", tmp_path / "ds", *options)
    for part in ("0", "1", "1"):
        run("shardpack", "run", tmp_path / "ds", "--part", part, *crowded)
    assert report("shardpack", "finish", tmp_path / "ds", *crowded)["samples"] == 46
    assert report("shardcheck", tmp_path / "ds", "--part", "1/2", *crowded)["ok"]


@pytest.mark.parametrize("target", ["webdataset", "mds"])
def test_converting_and_editing(tmp_path, crowded, target):
    files = {f"{n}.bin": bytes([n]) * 300_000 for n in range(60)}
    pack(write_tree(tmp_path / "source", files), tmp_path / "ds", "--shards", "6")
    options = ["--to", target, "--compress", "zstd", "--shards", "2", *crowded]
    convert(tmp_path / "ds", tmp_path / "small", *options)
    (tmp_path / "keys").write_text("7\n8\n")
    run(
        "shardpack",
        "remove",
        tmp_path / "small",
        "--keys",
        tmp_path / "keys",
        "--rebalance",
        *crowded,
    )
    run("shardpack", "repair", tmp_path / "small", "-o", tmp_path / "saved", *crowded)
    run("shardpack", "unpack", tmp_path / "saved", "-o", tmp_path / "back", *crowded)
    assert read_tree(tmp_path / "back").keys() == files.keys() - {"7.bin", "8.bin"}


def test_a_walk_and_sorts_that_spill(tmp_path):
    long = "/".join(["x" * 200] * 3)
    source = write_tree(tmp_path / "source", {f"{long}/{n % 3000}/{n}": b"" for n in range(24_000)})
    result = pack(source, tmp_path / "ds", "--memory", "32M", "--threads", THREADS)
    assert result["samples"] == 24_000


def test_a_failure_in_one_worker_ends_the_others(tmp_path, crowded):
    source = write_tree(tmp_path / "source", pairs(200))
    result = pack(source, tmp_path / "ds", *crowded, under=["prlimit", "--fsize=60000"], expect=2)
    assert "File too large" in result["error"]


def test_an_audit_and_dedup(images, tmp_path, crowded):
    pack(images, tmp_path / "ds", "--labels", "dirs", "--dedup", "--images", "trust", *crowded)
    options = ["--duplicates", "near", "--quality", "--by", "cls", "--against", images]
    alone = report("shardcheck", tmp_path / "ds", *options, "--threads", "1", expect=1)
    found = report("shardcheck", tmp_path / "ds", *options, *crowded, expect=1)
    assert found | {"seconds": 0} == alone | {"seconds": 0}
    assert report("shardcheck", tmp_path / "ds", "--sample", "20", *crowded)["samples"] == 20


def test_querying_and_attaching(tmp_path, crowded):
    dataset = tmp_path / "ds"
    pack(write_tree(tmp_path / "source", pairs(60)), dataset, "--shards", "6")
    keys = run("shardpack", "ls", dataset, text=True).stdout.split()
    files = write_tree(tmp_path / "new", {f"{key}.npy": b"x" * 100 for key in keys})
    table = tmp_path / "t.csv"
    table.write_text("key,n\n" + "".join(f'{key},"[{n}]"\n' for n, key in enumerate(keys)))
    inputs = [files, "--table", table, "--column", "n=json"]
    assert report("shardpack", "attach", dataset, *inputs, *crowded)["matched_samples"] == 60
    where = ["--where", "json->>0 < 20", *crowded]
    assert run("shardpack", "ls", dataset, *where, text=True).stdout.split() == keys[:20]
    assert convert(dataset, tmp_path / "part", *where)["samples"] == 20
    run("shardpack", "show", dataset, "-o", tmp_path / "page.html", *where)
    assert all(key in (tmp_path / "page.html").read_text() for key in keys[:20])
