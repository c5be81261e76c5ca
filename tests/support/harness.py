"""Runs the built tools as a user does, and reads what they wrote. All suites share it."""

import io
import json
import os
import random
import subprocess
import tarfile
import time
from pathlib import Path

# Every way to write shards but Parquet, which needs its component.
TARGETS = {
    "tar": [],
    "tar.zst": ["--compress", "zstd"],
    "tar.gz": ["--compress", "gzip"],
    "tfrecord": ["--to", "tfrecord"],
    "tfrecord.gz": ["--to", "tfrecord", "--compress", "gzip"],
    "mds": ["--to", "mds"],
    "mds.zstd": ["--to", "mds", "--compress", "zstd"],
}
ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("SHARD_BUILD", ROOT / "build/release"))


def run(tool, *arguments, expect=0, under=(), **options):
    """`under` is a command that runs the tool, such as strace. `expect=None` takes any code."""
    result = subprocess.run(
        [*under, BUILD / "bin" / tool, *map(os.fspath, arguments)],
        capture_output=True,
        timeout=120,
        check=False,
        **options,
    )
    if expect is not None:
        assert result.returncode == expect, result.stderr + result.stdout
    return result


def start(tool, *arguments, under=(), **options):
    """Starts a tool and does not wait for it."""
    command = [*under, BUILD / "bin" / tool, *map(os.fspath, arguments)]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, **options)


def wait_until(condition, seconds=60, pause=0.0005):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(pause)


def report(tool, *arguments, **options):
    return json.loads(run(tool, *arguments, "--json", **options).stdout)


def pack(source, output, *arguments, **options):
    return report("shardpack", "pack", source, "-o", output, *arguments, **options)


def convert(source, output, *arguments, **options):
    sources = source if isinstance(source, list) else [source]
    return report("shardpack", "convert", *sources, "-o", output, *arguments, **options)


def keys(dataset):
    """In their stored order."""
    return [sample["key"] for sample in report("shardpack", "ls", dataset)["sample_list"]]


def flip(path, offset):
    content = bytearray(path.read_bytes())
    content[offset] ^= 0x10
    path.write_bytes(content)


def damage(dataset, content):
    """Changes a bit in the member that is just `content`, and returns its shard."""
    (shard,) = (path for path in shards(dataset) if content + b"\0" in path.read_bytes())
    flip(shard, shard.read_bytes().index(content + b"\0"))
    return shard


def refusal(source, output, *arguments, expect, **options):
    """The message of a pack that must fail."""
    return pack(source, output, *arguments, expect=expect, **options)["error"]


def errors(*arguments):
    """The error findings of a check that must fail."""
    found = report("shardcheck", *arguments, expect=1)
    assert found["ok"] is False
    return [finding for finding in found["findings"] if finding["severity"] == "error"]


def write_tree(folder, files):
    for name, content in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
    return folder


def read_tree(folder):
    files = filter(Path.is_file, folder.rglob("*"))
    return {str(path.relative_to(folder)): path.read_bytes() for path in files}


def shard_bytes(dataset):
    return {path.name: path.read_bytes() for path in shards(dataset)}


def pairs(count, seed=0):
    """Samples of a `.bin` and a `.txt`, in three folders."""
    rng = random.Random(seed)
    files = {}
    for number in range(count):
        size = rng.choice([0, 1, 511, 512, 513, rng.randrange(20_000)])
        files[f"c{number % 3}/s{number}.bin"] = rng.randbytes(size)
        files[f"c{number % 3}/s{number}.txt"] = b"caption %d" % number
    return files


def shards(dataset, split=""):
    return sorted(dataset.glob(f"{split}*.tar"))


def members(dataset, split=""):
    """Every member's bytes by name, as Python's tarfile finds them."""
    found = {}
    for shard in shards(dataset, split):
        with tarfile.open(shard) as archive:
            for member in archive:
                assert member.name not in found
                found[member.name] = archive.extractfile(member).read()
    return found


def samples(dataset, split=""):
    """For each key, its fields' bytes."""
    found = {}
    for name, content in members(dataset, split).items():
        dot = name.index(".", name.rfind("/") + 1)
        found.setdefault(name[:dot], {})[name[dot + 1 :]] = content
    return found


def skipped(dataset):
    lines = (dataset / ".shardpack/skipped.jsonl").read_bytes().splitlines()
    return [json.loads(line) for line in lines]


def write_tar(path, entries, dialect=tarfile.USTAR_FORMAT):
    """`entries` holds (name, bytes) pairs and TarInfo objects."""
    with tarfile.open(path, "w", format=dialect) as archive:
        for entry in entries:
            if isinstance(entry, tarfile.TarInfo):
                archive.addfile(entry)
            else:
                info = tarfile.TarInfo(entry[0])
                info.size = len(entry[1])
                archive.addfile(info, io.BytesIO(entry[1]))
    return path
