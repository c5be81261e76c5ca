"""Writers that are killed, that race, or that find the lease of another machine."""

import json
import random
import signal
import time

import pytest

from harness import pack, pairs, report, start, wait_until, write_tree
from stores import blobs, photos


def is_write(request):
    return request.method not in ("GET", "HEAD")


def pack_and_kill(bucket, arguments, is_fatal):
    """Kills it when the server has carried out a request that `is_fatal`. Returns the exit code."""
    writers = []

    def watch(request):
        if is_fatal(request):
            wait_until(lambda: writers)
            writers[0].kill()

    bucket.proxy.watch = watch
    with start("shardpack", "pack", *arguments, "--quiet") as writer:
        writers.append(writer)
        _, message = writer.communicate(timeout=60)
    wait_until(lambda: not bucket.proxy.connections, pause=0.01)
    bucket.proxy.watch = None
    assert writer.returncode in (0, -signal.SIGKILL), message
    return writer.returncode


def nth_write(number):
    writes = iter(range(1, 1 << 30))
    return lambda request: is_write(request) and next(writes) == number


@pytest.mark.parametrize("job", ["rebalancing", "several parts"])
def test_a_killed_writer_is_resumed_and_leaves_nothing(bucket, tmp_path, output, job):
    """It overwrites. After a kill there is the old dataset, the new one or none."""
    if job == "rebalancing":
        files, shards, kills = photos(30, [1, 4, 9, 11]), "3", 12
    else:
        files, shards, kills = blobs(6, 3 << 20), "2", 5
    options = ["--shards", shards, "--max-skipped", "9", "--overwrite"]
    samples = pack(write_tree(tmp_path / "raw", files), output, *options)["samples"]
    old = write_tree(tmp_path / "old", pairs(8))
    arguments = [bucket.put_tree("raw", files), "-o", bucket.dataset, *options]

    def put_old_dataset():
        pack(old, bucket.dataset, "--shards", "4", "--overwrite")
        bucket.proxy.exchanges.clear()

    put_old_dataset()
    report("shardpack", "pack", *arguments)
    writes = sum(is_write(it.request) for it in bucket.proxy.exchanges)
    rng, killed = random.Random(f"{job} {bucket.server.name}"), 0
    for stretch in range(kills):
        fatal = 1 + int((stretch + rng.random()) * writes / kills)
        print(f"killed at write {fatal} of {writes}")
        put_old_dataset()
        killed += pack_and_kill(bucket, arguments, nth_write(fatal)) != 0
        if "manifest.json" in bucket.names():
            assert report("shardcheck", bucket.dataset)["samples"] in (8, samples)
        if stretch % 2:  # the run that resumes is killed too
            pack_and_kill(bucket, [*arguments, "--resume"], nth_write(rng.randint(1, 12)))
        report("shardpack", "pack", *arguments, "--resume")
        bucket.assert_holds(output, interrupted=True)
        assert not list((tmp_path / "tmp").iterdir())
    assert killed >= kills - 1


def test_overwriting_aborts_the_uploads_of_a_killed_writer(bucket, source, dataset):
    arguments = [source, "-o", bucket.dataset, "--shards", "8"]
    assert pack_and_kill(bucket, arguments, lambda request: "partNumber" in request.query)
    assert any(parts for _, parts in bucket.pending_uploads())
    pack(source, bucket.dataset, "--shards", "3", "--overwrite")
    bucket.assert_holds(dataset, interrupted=True)


@pytest.mark.parametrize("bucket", ["minio"], indirect=True)
def test_of_racing_writers_exactly_one_wins(bucket, source, tmp_path):
    options = [["--shards", str(2 + number), "--seed", str(number)] for number in range(4)]
    for number, own in enumerate(options):
        pack(source, tmp_path / f"local{number}", *own)
    for race in range(4):
        bucket.proxy.misbehave(race, ["delay"], share=0.1 * race)
        command = ["shardpack", "pack", source, "-o", f"{bucket.url}/race{race}", "--json"]
        writers = [start(*command, *own) for own in options]
        reports = [json.loads(writer.communicate(timeout=60)[0]) for writer in writers]
        exit_codes = [writer.returncode for writer in writers]
        assert sorted(exit_codes) == [0, 2, 2, 2], reports
        for refusal in (it["error"] for it in reports if "error" in it):
            assert "another shardpack process" in refusal or "--overwrite" in refusal
        bucket.assert_holds(tmp_path / f"local{exit_codes.index(0)}", f"race{race}")


def test_the_lease_of_a_dead_machine_expires(bucket, source, dataset):
    arguments = [source, "-o", bucket.dataset, "--shards", "3"]
    assert pack_and_kill(bucket, arguments, lambda request: "partNumber" in request.query)
    _, holder = bucket.get("ds/.shardpack/lease").split(b"\n", 1)
    bucket.put("ds/.shardpack/lease", b"another machine\n" + holder)
    started = time.monotonic()
    report("shardpack", "pack", *arguments, "--resume")
    assert 30 <= time.monotonic() - started < 50
    bucket.assert_holds(dataset, interrupted=True)
