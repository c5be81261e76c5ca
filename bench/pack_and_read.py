"""Benchmarks of packing and reading, with the target that each ratio must reach."""

import functools
import json

from bench.measure import timed, with_seconds
from bench.resident import resident_peer

# As ours are, fio's buffers are in huge pages and aligned. Otherwise it can be four times slower.
FIO = ["env", "GLIBC_TUNABLES=glibc.malloc.hugetlb=1", "fio", "--iomem_align=4096"]
FIO += ["--output-format=json"]


def without_start_up(run, direction, total):
    """Times fio by the rate that it reports, so that its start-up is free while ours is counted."""
    return with_seconds(run, total / json.loads(run.stdout)["jobs"][0][direction]["bw_bytes"])


def packing(results, testbed):
    photos = testbed.corpus.name == "photos"

    def python_packer(packers, name):
        testbed.prepare_to_write()
        labelled = ["labelled"] if testbed.corpus.labelled else []
        run = packers(name, testbed.corpus.folder, testbed.output, *labelled)
        assert int(run.stdout) == testbed.corpus.samples
        if name != "litdata":
            assert testbed.check(testbed.output)["samples"] == testbed.corpus.samples
        return run

    @functools.cache
    def packed_bytes():
        return testbed.check(testbed.output)["bytes"]

    def pack():
        run = testbed.pack("--images", "trust")
        packed_bytes()
        return run

    def only_writing():
        """As many bytes, made durable, with nothing read."""
        command = [*FIO, "--name=out", f"--directory={testbed.output}", f"--size={packed_bytes()}"]
        options = ["--rw=write", "--bs=2M", "--direct=1", "--ioengine=io_uring", "--iodepth=4"]
        run = testbed.write([*command, *options, "--end_fsync=1"])
        return without_start_up(run, "write", packed_bytes())

    candidates = {"pack": pack, "tar": testbed.tar}
    if not testbed.cold:
        results.compare(testbed.title, candidates, {("pack", "tar"): 2 if photos else 1.7})
        return
    with resident_peer(testbed.build.parent / "peers/bin/python", "bench.packers") as packers:
        for name in ("ShardWriter", "MDSWriter", "litdata"):
            candidates[name] = functools.partial(python_packer, packers, name)
        candidates["fio, only writing"] = only_writing
        targets = {
            ("pack", "tar"): 3 if photos else 5,
            ("pack", "ShardWriter"): 3.5 if photos else 6,
            ("pack", "MDSWriter"): None,
            ("pack", "litdata"): None,
            ("pack", "fio, only writing"): None,
        }
        if photos:
            candidates["pack, validating"] = testbed.pack
            targets["pack, validating", "tar"] = 2
        results.compare(testbed.title, candidates, targets)


def fio_command(shards, cold):
    command = [*FIO, "--readonly", "--rw=read", "--bs=1M"]
    command += ["--file_service_type=sequential", "--group_reporting"]
    if cold:
        command += ["--ioengine=io_uring", "--direct=1", "--iodepth=16"]
    jobs = 1 if cold else 2
    for job in range(jobs):
        names = [str(shard).replace(":", r"\:") for shard in shards[job::jobs]]
        command += [f"--name=job{job}", "--filename=" + ":".join(names)]
    return command


def fio_reading(testbed, folder):
    shards = sorted(folder.glob("*.tar"))
    total = sum(shard.stat().st_size for shard in shards)
    testbed.prepare(folder)
    return without_start_up(timed(fio_command(shards, testbed.cold)), "read", total)


def reading(results, testbed):
    testbed.pack("--images", "trust")
    total = sum(shard.stat().st_size for shard in testbed.output.glob("*.tar"))

    def ours(tool, expected, *options):
        testbed.prepare(testbed.output)
        run = timed([testbed.tool(tool), testbed.output, "--json", "--quiet", *options])
        expected = {"samples": testbed.corpus.samples, "bytes": total, **expected}
        assert expected.items() <= json.loads(run.stdout).items()
        return run

    def shardbench():
        expected = {"cache": "cold" if testbed.cold else "warm", "verified": True}
        return ours("shardbench", expected, "--device", "host")

    candidates = {"shardbench": shardbench, "fio": lambda: fio_reading(testbed, testbed.output)}
    if testbed.cold:
        candidates["shardcheck"] = lambda: ours("shardcheck", {"coverage": "full"})
        targets = {("shardbench", "fio"): 1, ("shardcheck", "fio"): 1}
    else:
        targets = {("shardbench", "fio"): 1}
    results.compare(testbed.title, candidates, targets)
