"""Benchmarks with millions of files or a slow file system. Each makes its own corpus."""

import json
import os
import shutil
import subprocess
import time

from bench.corpora import Corpus, flatten, make_deep
from bench.measure import timed, with_seconds
from bench.testbed import Testbed

MEMORY = 256 << 20
LIMITED = ("--memory", str(MEMORY))
TRUST = ("--images", "trust")


def note_memory(results, job, run):
    results.note(job, f"peak memory {run.peak_bytes >> 20} MiB")


def read_back(results, testbed):
    samples = testbed.corpus.samples

    def read(job, tool, inputs, code=0):
        run = timed([testbed.tool(tool), *inputs, *LIMITED, "--json", "--quiet"], expect=code)
        note_memory(results, f"{samples:,} files, {testbed.corpus.name}: {job}", run)
        return json.loads(run.stdout)

    for tool in ("shardcheck", "shardbench"):
        assert read(tool, tool, [testbed.output])["samples"] == samples
    duplicate = testbed.output.with_name("duplicate")
    shutil.copytree(testbed.output, duplicate, copy_function=os.link)
    inputs = [testbed.output / "*.tar", duplicate / "*.tar"]
    found = read("shardcheck, each key twice", "shardcheck", inputs, code=1)
    assert found["finding_counts"]["duplicate_key"] == samples
    shutil.rmtree(duplicate)


def scaling(results, build, folder, scale):
    counts = (400_000, 4_000_000)
    deep = [make_deep(folder / str(count) / "deep", int(count * scale)) for count in counts]
    for corpora in (deep, map(flatten, deep)):  # map() moves nothing until its turn
        few, many = (Testbed(build, corpus, cold=True) for corpus in corpora)
        runs = []

        def pack_many(many=many, runs=runs):
            runs.append(many.pack(*TRUST, *LIMITED))
            return runs[-1]

        def ten_times_few(few=few):
            run = few.pack(*TRUST, *LIMITED)
            return with_seconds(run, 10 * run.seconds)

        ours, peer = f"pack {many.corpus.files:,} files", f"10 packs of {few.corpus.files:,}"
        results.compare(many.title, {ours: pack_many, peer: ten_times_few}, {(ours, peer): 0.77})
        note_memory(
            results,
            f"{many.corpus.files:,} files, {many.corpus.name}: pack",
            max(runs, key=lambda run: run.peak_bytes),
        )
        read_back(results, many)
    subprocess.run(["rm", "-r", *folder.iterdir()], check=True)


def planning(results, build, folder, scale):
    names = int(100_000_000 * scale)
    run = timed([build / "bench/plan_names", folder, str(names), str(MEMORY)])
    figures = {name: float(value) for name, value in map(str.split, run.stdout.splitlines())}
    assert figures["samples"] == names
    size = sum(path.stat().st_size for path in folder.rglob("*"))
    results.note(
        f"Planning {figures['shards']:,.0f} shards for {names:,} generated names",
        f"{run.seconds:.0f} s, peak memory {run.peak_bytes >> 20} MiB, "
        f"{size / names:.0f} bytes of disk for each name",
    )


def delaying(results, build, folder, scale):
    files, mount = int(4000 * scale), folder / "2 ms for each open and stat"
    mount.mkdir()
    with subprocess.Popen([build / "bench/slow_mount", mount, str(files), "2000"]) as server:
        try:
            while not mount.is_mount():
                if server.poll() is not None:
                    raise SystemExit(
                        "cannot mount a FUSE file system here; leave this benchmark out"
                    )
                time.sleep(0.01)
            testbed = Testbed(
                build, Corpus(mount.name, mount, files, files, labelled=False), cold=False
            )
            candidates = {
                f"pack --io {engine}": lambda engine=engine: testbed.pack(*TRUST, "--io", engine)
                for engine in ("uring", "threads")
            }
            targets = {(name, "tar"): 30 for name in candidates}
            results.compare(mount.name, candidates | {"tar": testbed.tar}, targets)
        finally:
            server.terminate()


def serial_share(results, testbed):
    """The steps that more cores would not shorten, and the rate that they alone would allow."""

    if not testbed.cold:
        return
    reports = [json.loads(testbed.pack(*TRUST, "--json").stdout) for _ in range(3)]
    steps = [report["seconds_by_step"] for report in reports]
    seconds, report = sorted(step["planning"] + step["finishing"] for step in steps)[1], reports[0]
    results.note(
        f"{testbed.title}: the steps of pack that use one thread",
        f"{seconds / report['samples'] * 1e6:.1f} µs a sample, so at most "
        f"{report['bytes'] / seconds / 1e9:.1f} GB/s with any number of cores (projected)",
    )
