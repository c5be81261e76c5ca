"""Benchmarks of reading, packing and loading with MinIO. object_storage.py starts this program."""

import functools
import json
import os
import shutil
import subprocess
import sys
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import offline
from bench.corpora import Corpus
from bench.measure import Run, timed, with_seconds
from bench.minio_testbed import BUCKET, MinioTestbed, minio_testbeds
from bench.resident import resident_peer
from bench.results import Results
from bench.testbed import Testbed

CORES = len(os.sched_getaffinity(0))
# s5cmd's parts at once for each object, and their MiB. The first is its default.
PART_SETTINGS = [("5", "50"), ("2", "16"), ("8", "8")]
WORKER_SETTINGS = [("256",), ("64",), ("16",)]
# A loader's worker processes, and the shards that each downloads ahead.
LOADER_SETTINGS = [(0, 2), (0, 8), (CORES, 2), (CORES, 8), (2 * CORES, 2)]
PEER_SHARD_BYTES = 64 << 20  # what both loaders recommend


def at_its_best(name: str, peer: Callable[..., Run], settings: list[tuple]) -> Callable[[], Run]:
    """Tries each of the settings twice, and keeps the one that gave the fastest run."""
    best = min([*settings, *reversed(settings)], key=lambda it: peer(*it).seconds)
    print(f"{name} is fastest with {best}", flush=True)
    return functools.partial(peer, *best)


def one_after_the_other(first: Run, second: Run) -> Run:
    return Run(
        first.seconds + second.seconds,
        first.cpu_seconds + second.cpu_seconds,
        max(first.peak_bytes, second.peak_bytes),
        "",
    )


def note_cpu(results: Results, size_bytes: int) -> None:
    """For the last comparison. On a large machine with a fast link, this decides the speed."""
    it = results.comparisons[-1]
    ours, theirs = (cpu * 1e9 / size_bytes for cpu in (it.cpu_seconds, it.peer_cpu_seconds))
    results.note(f"{it.data}: {it.job}, CPU", f"{ours:.2f} s for each GB; the peer {theirs:.2f} s")


def reading(results: Results, bed: MinioTestbed, url: str, sizes: dict[str, int]) -> None:
    total = sum(sizes.values())

    def shardcheck() -> Run:
        run = timed([bed.local.tool("shardcheck"), url, "--json", "--quiet"])
        expected = {"samples": bed.local.corpus.samples, "bytes": total, "coverage": "full"}
        assert expected.items() <= json.loads(run.stdout).items()
        return run

    @functools.cache
    def commands(parts: str, mebibytes: str) -> Path:
        """A `cat` for each shard, since one with a wildcard takes them one after the other."""
        path = bed.local.output.with_name(f"cat-{parts}-{mebibytes}")
        path.write_text("".join(f"cat -c {parts} -p {mebibytes} {url}/{it}\n" for it in sizes))
        # What goes to /dev/null cannot be counted, so this counts it once beforehand.
        counting = ["sh", "-c", '"$0" run "$1" | wc -c', bed.s5cmd, path]
        assert int(subprocess.check_output(counting)) == total
        return path

    def cat(workers: str, *settings: str) -> Run:
        return bed.run_s5cmd("--numworkers", workers, "run", commands(*settings))

    settings = [(workers, *it) for workers in ("256", str(CORES)) for it in PART_SETTINGS]
    candidates = {"shardcheck": shardcheck, "s5cmd cat": at_its_best("s5cmd cat", cat, settings)}
    results.compare(bed.title, candidates, {("shardcheck", "s5cmd cat"): 1})
    note_cpu(results, total)


def packing_into_bucket(results: Results, bed: MinioTestbed) -> None:
    local, url = bed.local, f"{BUCKET}/output"

    def checked(run: Run) -> Run:
        with bed.untimed():
            report = local.check(url)
        assert (report["coverage"], report["samples"]) == ("full", local.corpus.samples)
        bed.remove(url)
        return run

    def pack() -> Run:
        command = [local.tool("shardpack"), "pack", local.corpus.folder, "-o", url, "--quiet"]
        return checked(timed([*command, "--labels", "dirs", "--images", "trust"]))

    def pack_and_copy(parts: str, mebibytes: str) -> Run:
        packed = local.pack("--images", "trust")
        copied = bed.run_s5cmd("cp", "-c", parts, "-p", mebibytes, f"{local.output}/", f"{url}/")
        return checked(one_after_the_other(packed, copied))

    job, peer = "pack into a bucket", "local pack, then s5cmd cp"
    candidates = {job: pack, peer: at_its_best(peer, pack_and_copy, PART_SETTINGS)}
    results.compare(bed.title, candidates, {(job, peer): 1.2})


def packing_from_bucket(results: Results, bed: MinioTestbed, url: str, size_bytes: int) -> None:
    local, copy = bed.local, bed.local.output.with_name("copy")

    def copy_and_tar(workers: str) -> Run:
        copied = bed.run_s5cmd("--numworkers", workers, "cp", f"{url}/*", f"{copy}/")
        archived = replace(local, corpus=replace(local.corpus, folder=copy)).tar()
        assert bytes_of_files(copy) == size_bytes
        shutil.rmtree(copy)
        return one_after_the_other(copied, archived)

    job, peer = "pack loose objects", "s5cmd cp, then tar"
    candidates = {
        job: lambda: local.pack("--images", "trust", source=url),
        peer: at_its_best(peer, copy_and_tar, WORKER_SETTINGS),
    }
    results.compare(bed.title, candidates, {(job, peer): 1.5})
    note_cpu(results, size_bytes)


def loading(results: Results, beds: list[MinioTestbed], dataset: Path, size_bytes: int) -> None:
    local = beds[0].local
    cache, expected = local.output.with_name("cache"), [str(local.corpus.samples), str(size_bytes)]
    shard_bytes = min(PEER_SHARD_BYTES, size_bytes // 8)  # so that each worker has some
    shard_samples = local.corpus.samples * shard_bytes // size_bytes

    def checked(run: Run) -> Run:
        assert run.stdout.split()[:2] == expected, (run.stdout, expected)
        shutil.rmtree(cache, ignore_errors=True)
        return run

    def ours(*cache_dir: Path) -> Run:
        run = timed([sys.executable, "-m", "bench.remote_epoch", url, *cache_dir])
        return checked(with_seconds(run, float(run.stdout.split()[2])))

    def peer(name: str, bed: MinioTestbed, *settings: int) -> Run:
        place = [bed.address, f"{BUCKET}/{name}", cache]
        return checked(peers("read", name, *place, *settings, shard_samples))

    url, names = beds[0].upload(dataset, "ds"), ("litdata", "mosaicml-streaming")
    jobs = {"Loader, undecoded": ours, "Loader, filling its cache": functools.partial(ours, cache)}
    with resident_peer(local.build.parent / "peers/bin/python", "bench.streaming_peers") as peers:
        for name in names:
            local.prepare_to_write()
            written = peers("write", name, local.corpus.folder, local.output, shard_bytes)
            assert int(written.stdout) == local.corpus.samples
            beds[0].upload(local.output, name)
        for bed in beds:
            bed.enter()
            tuned = {
                name: at_its_best(name, functools.partial(peer, name, bed), LOADER_SETTINGS)
                for name in names
            }
            targets = {(job, name): 2 for job in jobs for name in names}
            results.compare(bed.title, jobs | tuned, targets)


def bytes_of_files(folder: Path) -> int:
    return sum(path.stat().st_size for path in folder.glob("*/*"))


def main() -> None:
    offline.enter(offline.environment())
    saved, build, folder = map(Path, sys.argv[1:4])
    samples, size_bytes = int(sys.argv[4]), bytes_of_files(folder)
    local = Testbed(build, Corpus("photos", folder, samples, samples, labelled=True), cold=False)
    results = Results.load(saved)
    results.setup["MinIO"] = "On loopback and on the same cores, with its data in memory"
    results.setup["30 ms"] = "Added to each request by a proxy"
    with local.packed() as dataset:
        sizes = {shard.name: shard.stat().st_size for shard in sorted(dataset.glob("*.tar"))}
        with minio_testbeds(local) as beds:
            shards, loose = beds[0].upload(dataset, "ds"), beds[0].upload(folder, "loose")
            for bed in beds:
                bed.enter()
                reading(results, bed, shards, sizes)
                packing_into_bucket(results, bed)
                packing_from_bucket(results, bed, loose, size_bytes)
        with minio_testbeds(local, tls=True) as beds:
            loading(results, beds, dataset, size_bytes)
    results.save(saved)


if __name__ == "__main__":
    main()
