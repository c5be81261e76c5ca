"""What is written to S3 has the bytes of a local dataset, and nothing else stays behind."""

import dataclasses
import json
import signal
import threading
import time

import pytest

from harness import TARGETS, convert, pack, pairs, report, run, start, write_tree
from http_mock import Reply
from s3_mock import error
from stores import blobs, codes, photos, published


def assert_same(s3, local):
    assert s3.tree("ds").keys() == published(local).keys()
    assert s3.tree("ds") == published(local)
    assert not s3.uploads


def in_both(s3, local, *words):
    """Runs a command with DS as the local dataset and as the URL, and returns the second report."""
    for place in (local, f"{s3.url}/ds"):
        result = report("shardpack", *(place if word == "DS" else word for word in words))
    assert_same(s3, local)
    return result


def is_part(request):
    return "partNumber" in request.query


@pytest.mark.parametrize("target", [*TARGETS, "parquet"])
def test_each_format_has_the_bytes_of_a_local_pack(s3, tmp_path, output, target):
    source = write_tree(tmp_path / "raw", blobs(5, 4 << 20))
    options = TARGETS.get(target, ["--to", "parquet"])
    in_both(s3, output, "pack", source, "-o", "DS", "--shards", "1", *options)
    writes = [
        it.path for it in s3.requests if it.method in ("PUT", "POST") and "lease" not in it.path
    ]
    assert writes[-1].endswith("/ds/manifest.json")
    assert len(list(filter(is_part, s3.requests))) == 3
    assert not list((tmp_path / "tmp").iterdir())


def test_convert_add_remove_and_overwrite(s3, source, dataset, tmp_path):
    local, more = (
        tmp_path / "local",
        write_tree(tmp_path / "more", {"new.bin": b"1", "new.txt": b"2"}),
    )
    (tmp_path / "keys").write_text("c1/s7\nc0/s0\n")
    in_both(s3, local, "convert", dataset, "-o", "DS", "--shards", "4")
    assert "--overwrite" in pack(source, f"{s3.url}/ds", expect=2)["error"]
    in_both(s3, local, "add", "DS", more)
    in_both(s3, local, "remove", "DS", "--keys", tmp_path / "keys", "--rebalance")
    in_both(s3, local, "pack", source, "-o", "DS", "--overwrite", "--shards", "2")
    assert in_both(s3, local, "pack", source, "-o", "DS", "--resume", "--shards", "2")[
        "was_finished"
    ]
    in_both(s3, local, "pack", source, "-o", "DS", "--overwrite", "--to", "mds")


def test_other_objects_in_the_output_stay(s3, source):
    url = s3.put_tree("ds", {"README.md": b"mine"})
    s3.put_tree("ds2", {"train-000000.tar": b"mine"})
    assert "not empty" in pack(source, url, expect=2)["error"]
    pack(source, url, "--overwrite")
    assert s3.tree("ds")["README.md"] == s3.tree("ds2")["train-000000.tar"] == b"mine"


def test_an_output_inside_the_source_is_left_out(s3):
    url = s3.put_tree("raw", pairs(6))
    for options in ([], ["--overwrite"]):
        assert pack(url, f"{url}/ds", *options)["samples"] == 6
    assert "contains the source" in pack(url, s3.url, expect=2)["error"]


@pytest.mark.parametrize(
    ("broken", "options"),
    [
        (range(0, 60, 7), ["--shards", "4"]),
        (range(0, 60, 7), ["--shards", "4", "--even"]),
        (range(2, 60), ["--shards", "8"]),
        (range(3, 60), ["--shards", "20", "--compress", "zstd"]),
    ],
)
def test_shards_with_skipped_samples_are_rebalanced_and_renumbered(
    s3, tmp_path, output, broken, options
):
    files = photos(60, broken)
    pack(write_tree(tmp_path / "raw", files), output, "--max-skipped", "60", *options)
    pack(s3.put_tree("raw", files), f"{s3.url}/ds", "--max-skipped", "60", *options)
    assert_same(s3, output)


def test_rebalancing_that_would_more_than_double_the_traffic_is_reported(s3, tmp_path):
    source, url = write_tree(tmp_path / "raw", photos(60, range(0, 60, 2))), f"{s3.url}/ds"
    result = pack(source, url, "--shards", "4", "--max-skipped", "60")
    (warning,) = (it for it in result["findings"] if it["code"] == "uneven_shards")
    assert "remove DS --rebalance" in warning["message"]
    run("shardpack", "remove", url, "--rebalance")
    assert {it["samples"] for it in json.loads(s3.tree("ds")["manifest.json"])["shards"]} == {7, 8}


def test_parts_share_nothing_but_the_bucket(s3, dataset, tmp_path):
    url = f"{s3.url}/ds"
    run(
        "shardpack",
        "plan",
        s3.put_tree("raw", pairs(24)),
        "-o",
        url,
        "--shards",
        "3",
        "--parts",
        "2",
    )
    for part in ("1", "1", "0"):
        assert "missing or unfinished" in report("shardpack", "finish", url, expect=2)["error"]
        assert not [name for name in s3.tree("ds") if not name.startswith(".shardpack/")]
        run("shardpack", "run", url, "--part", part)
        assert not list((tmp_path / "tmp").iterdir())
    assert len(list(filter(is_part, s3.requests))) == 3
    run("shardpack", "finish", url)
    assert report("shardpack", "run", url, "--part", "0")["was_finished"]
    assert report("shardpack", "finish", url)["was_finished"]
    assert_same(s3, dataset)


def test_a_part_that_wakes_up_after_the_finish_leaves_nothing(s3, source, dataset):
    url, paused, go_on = f"{s3.url}/ds", threading.Event(), threading.Event()
    run("shardpack", "plan", source, "-o", url, "--shards", "3", "--parts", "1")

    def pause(request, _):
        if "uploads" in request.query and not paused.is_set():
            paused.set()
            go_on.wait(60)

    s3.fault = pause
    with start("shardpack", "run", url, "--part", "0", "--threads", "1") as late:
        assert paused.wait(60)
        run("shardpack", "run", url, "--part", "0")
        run("shardpack", "finish", url)
        go_on.set()
        assert late.wait(60) == 0
    assert_same(s3, dataset)


@pytest.mark.parametrize("share", range(4))
def test_a_kill_at_any_write_loses_neither_dataset(s3, tmp_path, output, share):
    """It overwrites, and rebalances. Afterwards there is the old dataset, the new one or none."""
    files, url = photos(30, [1, 4, 9, 11]), f"{s3.url}/ds"
    options = ["--shards", "3", "--max-skipped", "9", "--overwrite"]
    pack(write_tree(tmp_path / "raw", files), output, *options)
    pack(write_tree(tmp_path / "old", pairs(8)), url, "--shards", "4")
    source, before = s3.put_tree("raw", files), dict(s3.objects)
    for fatal in range(share, 1000, 4):
        s3.objects, writes, started = dict(before), [], threading.Event()

        def kill(request, answer, writes=writes, fatal=fatal, started=started):
            started.wait()
            with s3.lock:
                # An upload can be aborted only once its note is in the store.
                writes += [request] * (
                    request.method not in ("GET", "HEAD") and "uploads" not in request.query
                )
                if len(writes) <= fatal:
                    return answer(request)
                process.kill()
                return Reply(cut_at=-1)

        s3.fault = kill
        with start("shardpack", "pack", source, "-o", url, *options) as process:
            started.set()
            if process.wait(60) == 0:
                break
        assert process.returncode == -signal.SIGKILL
        s3.fault = None
        if "ds/manifest.json" in s3.objects:
            assert report("shardcheck", url)["samples"] in (8, 26)
        pack(source, url, *options, "--resume")
        s3.uploads = {name: it for name, it in s3.uploads.items() if it.parts}
        assert_same(s3, output)
        assert not list((tmp_path / "tmp").iterdir())
    assert fatal > 30


def test_resuming_uploads_only_what_is_missing_or_was_aborted(s3, source, dataset):
    url = f"{s3.url}/ds"
    s3.fault = lambda request, _: (
        error(403, "AccessDenied") if request.path.endswith("2.tar") and is_part(request) else None
    )
    assert "--resume" in pack(source, url, "--shards", "3", "--threads", "1", expect=2)["error"]
    s3.fault, s3.uploads = (
        None,
        {k: it for k, it in s3.uploads.items() if not it.key.endswith("0.tar")},
    )
    assert pack(source, url, "--shards", "3", "--resume")["kept_shards"] == 1
    assert_same(s3, dataset)


def test_lost_replies_and_errors_within_a_200_are_survived(s3, source, dataset):
    seen = set()

    def fail_first(request, answer):
        with s3.lock:
            name = (request.method, request.target)
            if name in seen or "uploads" in request.query:
                return None
            seen.add(name)
        if request.method == "POST" and request.path.endswith("0.tar"):
            return Reply(200, error(500, "InternalError").body)
        if is_part(request):
            return answer(dataclasses.replace(request, body=request.body[::-1]))
        return dataclasses.replace(answer(request), cut_at=-1)

    s3.fault = fail_first
    assert codes(pack(source, f"{s3.url}/ds", "--shards", "3")) == set()
    assert_same(s3, dataset)


def test_a_second_writer_is_refused(s3, source, dataset):
    url, paused, go_on = f"{s3.url}/ds", threading.Event(), threading.Event()
    s3.fault = lambda request, _: (
        (paused.set(), go_on.wait(60), None)[2] if is_part(request) else None
    )
    with start("shardpack", "pack", source, "-o", url, "--shards", "3") as first:
        assert paused.wait(60)
        assert "another shardpack process" in pack(source, url, "--overwrite", expect=2)["error"]
        go_on.set()
        assert first.wait(60) == 0
    assert_same(s3, dataset)


def test_a_writer_that_has_lost_its_lease_publishes_nothing(s3, source):
    s3.fault = lambda request, _: (
        s3.put_tree("ds", {".shardpack/lease": b"other"}) and None if is_part(request) else None
    )
    assert "taken over" in pack(source, f"{s3.url}/ds", expect=2)["error"]
    assert s3.tree("ds")[".shardpack/lease"] == b"other"
    assert not [name for name in s3.tree("ds") if not name.startswith(".shardpack/")]


def test_a_paused_writer_leaves_its_successors_dataset_alone(s3, source, dataset, tmp_path):
    url, paused, go_on = f"{s3.url}/ds", threading.Event(), threading.Event()

    def pause(request, _):
        if "if-match" in request.headers and request.method == "PUT" and go_on.is_set():
            s3.honours_conditions = False  # MinIO lets it pass for a missing object
        if "uploads" in request.query and not paused.is_set():
            paused.set()
            go_on.wait(60)

    s3.fault = pause
    with start(
        "shardpack",
        "pack",
        write_tree(tmp_path / "other", pairs(9, 1)),
        "-o",
        url,
        "--threads",
        "1",
    ) as stale:
        assert paused.wait(60)
        stale.send_signal(signal.SIGSTOP)
        del s3.objects["ds/.shardpack/lease"]  # in place of waiting until it expires
        pack(source, url, "--shards", "3", "--overwrite")
        time.sleep(5)  # so that a renewal is due
        stale.send_signal(signal.SIGCONT)
        go_on.set()
        assert b"taken over" in stale.communicate(timeout=60)[1]
    assert published(dataset).items() <= s3.tree("ds").items()
    assert report("shardcheck", url)["samples"] == 24


def test_an_upload_that_is_aborted_meanwhile_leaves_the_old_dataset(s3, source, dataset):
    url = s3.put_tree("ds", published(dataset))
    s3.fault = lambda request, _: (
        s3.uploads.clear()
        if request.path.endswith("shards/train-000000") and request.method == "PUT"
        else None
    )
    assert "--resume" in pack(source, url, "--overwrite", "--shards", "1", expect=2)["error"]
    assert published(dataset).items() <= s3.tree("ds").items()
    s3.fault = None
    assert pack(source, url, "--resume", "--shards", "1")["kept_shards"] == 0


def test_the_printed_python_line_has_the_url(s3, source):
    assert (
        f'Loader("{s3.url}/ds"'.encode()
        in run("shardpack", "pack", source, "-o", f"{s3.url}/ds").stdout
    )


def test_a_store_without_conditions_gets_a_warning_and_no_edit(s3, source, dataset):
    s3.honours_conditions, url = False, f"{s3.url}/ds"
    assert codes(pack(source, url, "--shards", "3")) == {"no_conditional_writes"}
    assert (
        "shardpack convert" in report("shardpack", "remove", url, "--rebalance", expect=2)["error"]
    )
    assert_same(s3, dataset)


@pytest.mark.parametrize("is_told", [False, True])
def test_checksums_can_be_left_out(s3, use, source, dataset, is_told):
    s3.takes_checksums = False
    use(s3, AWS_REQUEST_CHECKSUM_CALCULATION="when_required" if is_told else None)
    pack(source, f"{s3.url}/ds", "--shards", "3")
    assert_same(s3, dataset)
    assert is_told != any("x-amz-checksum-crc32c" in it.headers for it in s3.requests)


def test_a_failed_job_leaves_nothing(s3, tmp_path):
    pack(
        write_tree(tmp_path / "raw", photos(20, range(10))),
        f"{s3.url}/ds",
        "--max-skipped",
        "9",
        expect=1,
    )
    assert (s3.objects, s3.uploads) == ({}, {})


def test_a_web_server_and_the_hub_are_no_outputs(hub, dataset):
    for url in (f"{hub.address}/ds", hub.commit({})):
        assert "can only be read" in convert(dataset, url, expect=2)["error"]
