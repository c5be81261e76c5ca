"""The Loader, the Dataset and the Writer with URLs, and the Loader's disk cache."""

import multiprocessing
import os
import pickle
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

import shardpack
from harness import TARGETS, pack, read_tree, wait_until, write_tree
from http_mock import Reply, WebMock, flipped
from shardpack import Loader
from stores import blobs, is_read_of

FILES = blobs(64, 100_000)
EXPECTED = {name.removesuffix(".bin"): content for name, content in FILES.items()}


@pytest.fixture
def remote(s3, tmp_path):
    def make(name="ds", target="tar"):
        source = write_tree(tmp_path / "raw", FILES)
        pack(source, f"{s3.url}/{name}", "--shards", "32", *TARGETS[target])
        return f"{s3.url}/{name}"

    return make


def epoch(loader):
    pairs = [pair for batch in loader for pair in zip(batch["__key__"], batch["bin"], strict=True)]
    assert len(pairs) == len(dict(pairs))
    return dict(pairs)


def shard_reads(s3):
    reads = [it for it in s3.requests if "range" in it.headers and "/.shardpack/" not in it.path]
    s3.requests.clear()
    return [it for it in reads if "train-" in it.path]


def cached(folder):
    return [path for path in folder.rglob("*") if path.is_file() and path.name != "lock"]


def with_package():
    return os.environ | {"PYTHONPATH": str(Path(shardpack.__file__).parents[1])}


def in_child(work):
    child = multiprocessing.get_context("fork").Process(target=work)
    child.start()
    return child


@pytest.mark.parametrize("has_cache", [False, True])
@pytest.mark.parametrize("target", ["tar", "tar.zst", "tar.gz", "mds"])
def test_an_epoch_survives_a_flipped_bit(s3, remote, tmp_path, target, has_cache):
    url = remote(target=target)
    met = s3.fail_once(
        lambda it: is_read_of(f"000003.{target}")(it) and len(s3.answer(it).body) > 50_000,
        flipped,
    )
    assert epoch(Loader(url, 8, cache_dir=tmp_path / "cache" if has_cache else None)) == EXPECTED
    assert met


def test_the_order_and_the_state_are_those_of_a_local_copy(s3, remote, tmp_path):
    url = remote()
    local, loader = Loader(write_tree(tmp_path / "copy", s3.tree("ds")), 8), Loader(Path(url), 8)
    next(batches := iter(local))
    loader.load_state_dict(local.state_dict())
    assert [it["__key__"] for it in loader] == [it["__key__"] for it in batches]
    assert shardpack.Dataset(url)[5] == shardpack.Dataset(tmp_path / "copy")[5]
    assert list(shardpack.Dataset(url)) == list(shardpack.Dataset(tmp_path / "copy"))


def test_damage_a_missing_shard_and_a_stall_are_told_apart(s3, remote):
    url = remote()
    shard = s3.objects["ds/train-000003.tar"]
    shard.content = flipped(Reply(body=shard.content), 5000).body
    with pytest.raises(shardpack.DataError, match="checksum"):
        epoch(Loader(url, 8))
    del s3.objects["ds/train-000003.tar"]
    with pytest.raises(shardpack.DataError, match="missing"):
        epoch(Loader(url, 8))
    s3.fault = lambda request, _: time.sleep(2) if is_read_of(".tar")(request) else None
    with pytest.raises(shardpack.StallError):
        epoch(Loader(url, 8, timeout=0.3))


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_forked_child_makes_its_own_client(remote):
    loader = Loader(remote(), 8)
    next(batches := iter(loader))

    def work():
        loader.set_epoch(5)
        assert epoch(loader) == EXPECTED

    (child := in_child(work)).join(60)
    assert child.exitcode == 0
    assert len(list(batches)) == 7


def test_a_signed_address_survives_pickling_and_is_not_shown(dataset):
    with WebMock({f"ds/{name}": it for name, it in read_tree(dataset).items()}) as web:
        web.fault = lambda request, _: None if request.query == {"sig": "hidden"} else Reply(403)
        opened = shardpack.Dataset(f"{web.address}/ds?sig=hidden")
        assert "hidden" not in repr(opened)
        with multiprocessing.get_context("spawn").Pool(1) as pool:
            assert pool.apply(list, [pickle.loads(pickle.dumps(opened))]) == list(opened)


def test_ctrl_c_ends_the_wait_for_a_silent_store(s3):
    s3.fault = lambda *_: Reply(cut_at=-1, pause=100)
    program = f"import shardpack; shardpack.Loader('{s3.url}/ds', 4)"
    with subprocess.Popen(
        [sys.executable, "-c", program], env=with_package(), stderr=subprocess.PIPE
    ) as child:
        wait_until(lambda: s3.requests)
        child.send_signal(signal.SIGINT)
        assert b"KeyboardInterrupt" in child.communicate(timeout=20)[1]


def test_a_program_may_exit_while_a_daemon_thread_loads(remote):
    program = f"""
import shardpack, threading, time
loader = shardpack.Loader("{remote()}", 1)
threading.Thread(target=lambda: [len(list(loader)) for _ in range(10**6)], daemon=True).start()
class Slow:
    def __del__(self, sleep=time.sleep):
        sleep(0.5)
slow = Slow()
time.sleep(0.5)
"""
    subprocess.run([sys.executable, "-c", program], env=with_package(), check=True, timeout=60)


def test_a_writer_writes_to_a_bucket(s3):
    with shardpack.Writer(f"{s3.url}/ds") as writer:
        writer.write({"txt": "a"})
    assert shardpack.check(f"{s3.url}/ds")["samples"] == 1


def test_the_cache_serves_later_epochs_and_jobs_and_is_verified(s3, remote, tmp_path):
    url, cache = remote(), tmp_path / "cache"
    assert epoch(Loader(url, 8, cache_dir=cache)) == EXPECTED
    assert len(shard_reads(s3)) == 32
    assert epoch(Loader(url, 4, cache_dir=cache, seed=1)) == EXPECTED
    assert not shard_reads(s3)
    first, second, third, *_ = cached(cache)
    first.write_bytes(bytes(first.stat().st_size))
    second.write_bytes(b"short")
    third.unlink()
    assert epoch(Loader(url, 8, cache_dir=cache)) == EXPECTED
    assert len(shard_reads(s3)) == 3
    assert (cache / f"shardpack-{os.geteuid()}").stat().st_mode & 0o777 == 0o700


def test_a_full_cache_keeps_its_own_blocks_and_evicts_others(s3, remote, tmp_path):
    first, second, cache = remote(), remote("other"), tmp_path / "cache"
    for url in (first, second):
        loader = Loader(url, 8, cache_dir=cache, cache_size=3_500_000)
        assert epoch(loader) == EXPECTED
        kept = cached(cache)
        assert 0 < sum(path.stat().st_size for path in kept) <= 3_500_000
        shard_reads(s3)
        assert epoch(loader) == EXPECTED
        assert cached(cache) == kept
        assert len({it.path for it in shard_reads(s3)}) <= 24


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_ranks_and_jobs_keep_the_limit_together_and_a_kill_harms_none(remote, tmp_path):
    urls, cache = [remote(), remote("other")], tmp_path / "cache"
    options = {"cache_dir": cache, "cache_size": 3_500_000}

    def train(url, rank):
        loader = Loader(url, 4, rank=rank, world_size=2, **options)
        while True:
            assert epoch(loader).items() <= EXPECTED.items()

    children = [in_child(lambda u=url, r=rank: train(u, r)) for url in urls for rank in (0, 1)]
    wait_until(lambda: len(cached(cache)) > 8, pause=0.05)
    time.sleep(1)
    for child in children:
        child.kill()
        child.join()
        assert child.exitcode == -signal.SIGKILL
    assert sum(path.stat().st_size for path in cached(cache)) <= 3_500_000
    assert epoch(Loader(urls[0], 8, **options)) == EXPECTED


def test_a_cache_that_cannot_be_written_fails_nothing(remote, tmp_path):
    own = tmp_path / f"shardpack-{os.geteuid()}"
    write_tree(own, {f"{group:x}": b"not a folder" for group in range(16)})
    assert epoch(Loader(remote(), 8, cache_dir=tmp_path)) == EXPECTED


@pytest.mark.parametrize(
    "options",
    [{"cache_size": "1G"}, {"cache_dir": "s3://a/b"}, {"cache_dir": "a", "cache_size": 0}],
)
def test_bad_cache_options_are_refused(dataset, options):
    with pytest.raises(shardpack.UsageError, match=r"cache_|URL"):
        Loader(dataset, 8, **options)
