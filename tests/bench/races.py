"""Packing and reading, with the floor that each ratio must reach."""

import functools
import json
import sys
from pathlib import Path

from bench.measure import timed, with_seconds

HERE = Path(__file__).parent


def packing(table, stage):
    photos = stage.corpus.name == "photos"

    def shard_writer():
        labelled = ["labelled"] if stage.corpus.labelled else []
        script = [sys.executable, HERE / "shard_writer.py"]
        run = stage.write([*script, stage.corpus.folder, stage.output, *labelled])
        assert int(run.stdout) == stage.check(stage.output)["samples"] == stage.corpus.samples
        return run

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
        contenders["ShardWriter"] = shard_writer
        contenders["fio, only writing"] = only_writing
        targets = {
            ("pack", "tar"): 2.5 if photos else 3.5,
            ("pack", "ShardWriter"): 3.5 if photos else 6,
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
        targets = {("shardbench", "fio"): 0.95, ("shardcheck", "fio"): 0.95}
    else:
        targets = {("shardbench", "fio"): 0.8 if stage.corpus.name == "photos" else 0.6}
    table.race(stage.title, contenders, targets)
