"""Packing and reading, with the floor that each ratio must reach."""

import functools
import json
from pathlib import Path

from bench.measure import timed, with_seconds

HERE = Path(__file__).parent


def packing(table, stage):
    photos = stage.corpus.name == "photos"

    def python_packer(name):
        """By the script's own clock, so that its imports do not count."""
        script = [stage.build.parent / "peers/bin/python", HERE / "packers.py", name]
        labelled = ["labelled"] if stage.corpus.labelled else []
        run = stage.write([*script, stage.corpus.folder, stage.output, *labelled])
        samples, seconds = run.stdout.split()[-2:]
        assert int(samples) == stage.corpus.samples
        if name != "litdata":
            assert stage.check(stage.output)["samples"] == stage.corpus.samples
        return with_seconds(run, float(seconds))

    @functools.cache
    def packed_bytes():
        return stage.check(stage.output)["bytes"]

    def pack():
        run = stage.pack("--images", "trust")
        packed_bytes()
        return run

    def only_writing():
        """No packer can beat this: as many bytes, made durable, with nothing read."""
        command = ["fio", "--name=out", f"--directory={stage.output}", f"--size={packed_bytes()}"]
        options = ["--rw=write", "--bs=2M", "--direct=1", "--ioengine=io_uring", "--iodepth=4"]
        return stage.write([*command, *options, "--end_fsync=1"])

    contenders = {"pack": pack, "tar": stage.tar}
    if stage.cold:
        for name in ("ShardWriter", "MDSWriter", "litdata"):
            contenders[name] = functools.partial(python_packer, name)
        contenders["fio, only writing"] = only_writing
        targets = {
            ("pack", "tar"): 3 if photos else 5,
            ("pack", "ShardWriter"): 3.5 if photos else 6,
            ("pack", "MDSWriter"): None,
            ("pack", "litdata"): None,
            ("pack", "fio, only writing"): None,
        }
        if photos:
            contenders["pack, validating"] = stage.pack
            targets["pack, validating", "tar"] = 1.3
    else:
        targets = {("pack", "tar"): 2 if photos else 1.7}
    table.race(stage.title, contenders, targets)


def fio_command(shards, cold):
    command = ["fio", "--output-format=json", "--readonly", "--rw=read", "--bs=1M"]
    command += ["--file_service_type=sequential", "--group_reporting"]
    if cold:
        command += ["--ioengine=io_uring", "--direct=1", "--iodepth=16"]
    jobs = 1 if cold else 2
    for job in range(jobs):
        names = [str(shard).replace(":", r"\:") for shard in shards[job::jobs]]
        command += [f"--name=job{job}", "--filename=" + ":".join(names)]
    return command


def fio_reading(stage, folder):
    shards = sorted(folder.glob("*.tar"))
    total = sum(shard.stat().st_size for shard in shards)
    stage.prepare(folder)
    run = timed(fio_command(shards, stage.cold))
    # By the rate that fio reports, so that its start-up is free while ours is counted.
    return with_seconds(run, total / json.loads(run.stdout)["jobs"][0]["read"]["bw_bytes"])


def reading(table, stage):
    stage.pack("--images", "trust")
    total = sum(shard.stat().st_size for shard in stage.output.glob("*.tar"))

    def ours(tool, expected, *options):
        stage.prepare(stage.output)
        run = timed([stage.tool(tool), stage.output, "--json", "--quiet", *options])
        expected = {"samples": stage.corpus.samples, "bytes": total, **expected}
        assert expected.items() <= json.loads(run.stdout).items()
        return run

    def shardbench():
        expected = {"cache": "cold" if stage.cold else "warm", "verified": True}
        return ours("shardbench", expected, "--device", "host")

    contenders = {"shardbench": shardbench, "fio": lambda: fio_reading(stage, stage.output)}
    if stage.cold:
        contenders["shardcheck"] = lambda: ours("shardcheck", {"coverage": "full"})
        targets = {("shardbench", "fio"): 1, ("shardcheck", "fio"): 1}
    else:
        targets = {("shardbench", "fio"): 1}
    table.race(stage.title, contenders, targets)
