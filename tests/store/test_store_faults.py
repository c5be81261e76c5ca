"""A store that cuts, stalls, throttles or damages its replies, and the errors that name a cause."""

import dataclasses
import signal
import ssl
import subprocess
import threading
import time

import pytest

import offline
from harness import convert, pack, read_tree, report, start, wait_until, write_tree
from http_mock import Reply, WebMock, flipped
from s3_mock import Object, S3Mock, error
from stores import blobs, is_read_of


@pytest.fixture
def url(s3, dataset):
    return s3.put_tree("ds", read_tree(dataset))


def cause(*arguments):
    return report("shardcheck", *arguments, expect=2)["error"]


def test_a_cut_body_goes_on_at_its_offset(s3, url):
    s3.fault = lambda request, answer: (
        dataclasses.replace(answer(request), cut_at=3000) if is_read_of(".tar")(request) else None
    )
    assert report("shardcheck", url)["samples"] == 24
    starts = [it.headers["range"].split("-")[0] for it in filter(is_read_of("0.tar"), s3.requests)]
    assert starts == [
        f"bytes={n}" for n in range(0, len(s3.objects["ds/train-000000.tar"].content), 3000)
    ]


def test_silence_has_a_time_limit_and_slow_progress_has_none(s3, url, use):
    use(s3, SHARDPACK_HTTP_TIMEOUT="1.5")
    s3.fail_once(
        is_read_of("0.tar"), lambda reply: dataclasses.replace(reply, cut_at=10, pause=100)
    )
    assert report("shardcheck", url)["ok"]
    s3.requests.clear()
    s3.fail_once(is_read_of("0.tar"), lambda it: dataclasses.replace(it, pause=3000 / len(it.body)))
    assert report("shardcheck", url)["seconds"] > 2
    assert len(list(filter(is_read_of("0.tar"), s3.requests))) == 1


@pytest.mark.parametrize(
    "reply", [Reply(cut_at=-1, pause=100), Reply(429, headers={"retry-after": 100})]
)
def test_a_signal_ends_the_wait_for_a_store(s3, url, reply):
    s3.fault = lambda request, _: reply if is_read_of(".tar")(request) else None
    with start("shardcheck", url) as process:
        wait_until(lambda: any(map(is_read_of(".tar"), s3.requests)))
        process.terminate()
        assert process.wait(20) == 128 + signal.SIGTERM


def test_queued_requests_do_not_each_wait_for_a_dead_store(s3, use, output):
    use(s3, SHARDPACK_HTTP_TIMEOUT="0.5", AWS_MAX_ATTEMPTS="2")
    source = s3.put_tree("raw", blobs(2000, 10))
    s3.fault = lambda request, _: Reply(cut_at=-1, pause=2) if is_read_of(".bin")(request) else None
    assert "Check the" in pack(source, output, "--shards", "1", expect=2)["error"]
    assert len(s3.requests) < 1000


def test_throttling_lowers_the_concurrency(s3, output):
    source, slots, refused = s3.put_tree("raw", blobs(400, 100)), threading.Semaphore(4), []

    def throttle(request, answer):
        if not slots.acquire(blocking=False):
            refused.append(request)
            return error(503, "SlowDown")
        time.sleep(0.01)
        slots.release()
        return answer(request)

    s3.fault = throttle
    assert pack(source, output, "--shards", "1")["samples"] == 400
    assert 0 < len(refused) < 400


def test_the_certificate_counts_retries(s3, url):
    reads = []

    def throttle(request, _):
        reads.append(request)
        return error(503, "SlowDown") if len(reads) % 20 == 0 else None

    s3.fault = throttle
    remote = report("shardbench", url, "--duration", "1")["remote"]
    assert remote["requests"] > remote["retries"] >= remote["throttled"] > 0


@pytest.mark.parametrize("offset", [10, 520, -1, -1500, None])
@pytest.mark.parametrize("suffix", ["1.tar", "1.idx"])
def test_a_bit_that_flips_on_the_way_is_fetched_again(dataset, tmp_path, suffix, offset):
    with WebMock({f"ds/{name}": it for name, it in read_tree(dataset).items()}) as web:
        for command in (["shardcheck"], ["shardpack", "convert", "-o", tmp_path / "out"]):
            met = web.fail_once(
                lambda request: (
                    is_read_of(suffix)(request) and request.headers["range"] != "bytes=0-0"
                ),
                lambda reply: flipped(reply, offset and offset % len(reply.body)),
            )
            result = report(*command, f"{web.address}/ds")
            assert (result["samples"], result["findings"], len(met)) == (24, [], 1)


def test_a_flip_in_a_compressed_shard_is_not_blamed_on_the_store(s3, source):
    pack(source, url := f"{s3.url}/ds", "--compress", "zstd")
    s3.fail_once(is_read_of("0.tar.zst"), flipped)
    assert "intact in the store" in cause(url)


def test_a_flip_in_a_loose_object_never_reaches_the_dataset(s3, tmp_path):
    files = blobs(5, 1000)
    url = s3.put_tree("raw", files)
    s3.objects["raw/0000.bin"].etag = f'"{"0" * 32}"'  # not an MD5, as with some encryption
    s3.fault = lambda request, answer: (
        flipped(answer(request))
        if is_read_of("3.bin")(request) and len(list(filter(is_read_of("3.bin"), s3.requests))) == 1
        else None
    )
    pack(url, tmp_path / "remote")
    pack(write_tree(tmp_path / "raw", files), tmp_path / "local")
    assert read_tree(tmp_path / "remote") == read_tree(tmp_path / "local")


@pytest.mark.parametrize("ignores_condition", [False, True])
def test_a_shard_that_is_replaced_meanwhile_is_not_read(s3, url, tmp_path, ignores_condition):
    def replace(request, _):
        if is_read_of("1.tar")(request):
            s3.objects["ds/train-000001.tar"] = Object(
                s3.objects["ds/train-000002.tar"].content, '"new"'
            )
            if ignores_condition:
                request.headers.pop("if-match")
                del request.headers["authorization"]

    s3.fault, s3.is_public = replace, True
    assert "replaced while" in convert(url, tmp_path / "out", expect=2)["error"]


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        (error(403, "AccessDenied"), "access was denied"),
        (error(404, "NoSuchKey"), "does not exist"),
        (error(503, "SlowDown"), "still throttling"),
        (error(500, "InternalError"), "failed 2 times"),
        (error(301, "PermanentRedirect"), "AWS_REGION"),
        (error(403, "InvalidObjectState"), "archived"),
        (error(403, "RequestTimeTooSkewed"), "clock"),
        (Reply(cut_at=-1), "lost the connection"),
    ],
)
def test_an_error_names_its_cause(s3, url, use, reply, expected):
    use(s3, AWS_MAX_ATTEMPTS="2")
    s3.fault = lambda request, _: reply if is_read_of("1.tar")(request) else None
    message = cause(url)
    assert expected in message
    assert f"{url}/train-000001.tar" in message


def test_a_failed_head_is_explained_by_a_listing(s3, url, use):
    assert "no such file or folder" in cause(f"{url}2")
    assert "bucket does not exist" in cause("s3://other/ds")
    use(s3, AWS_SECRET_ACCESS_KEY="wrong")
    assert "does not accept the credentials from the environment" in cause(url)
    use(s3, AWS_ACCESS_KEY_ID=None)
    assert "No AWS credentials were found" in cause(url)
    s3.is_public = True
    assert report("shardcheck", url)["ok"]
    # A policy that allows listing only one prefix makes HEAD deny what is missing.
    s3.fault = lambda request, answer: (
        Reply(403) if request.method == "HEAD" and answer(request).status == 404 else None
    )
    assert report("shardcheck", url)["ok"]


def test_the_region_is_found(s3, url):
    s3.region = "eu-west-3"
    assert report("shardcheck", url)["ok"]


def test_a_server_that_is_not_there_fails_quickly():
    started = time.monotonic()
    assert f"cannot connect to {offline.CLOSED_ADDRESS}" in cause("s3://bucket/ds")
    assert time.monotonic() - started < 20


@pytest.mark.parametrize(
    "body",
    [
        b"<ListBucketResult><IsTruncated>true</IsTruncated></ListBucketResult>",
        b"<ListBucketResult><Contents><Key>raw/a</Key><Si",
        b"<ListBucketResult><Contents><Key>elsewhere</Key><Size>1</Size></Contents></ListBucketResult>",
        b'<!DOCTYPE a [<!ENTITY b "c">]><ListBucketResult/>',
        b"<a>" * 100,
        b"<html>Welcome</html>",
        b" " * (33 << 20),
    ],
    ids=range(7),
)
def test_a_broken_listing_is_an_error(s3, use, output, body):
    use(s3, AWS_MAX_ATTEMPTS="2")
    url = s3.put_tree("raw", blobs(3, 10))
    s3.fault = lambda request, _: (
        Reply(body=body)
        if request.query.keys() == {"list-type", "encoding-type", "prefix"}
        else None
    )
    assert url in pack(url, output, expect=2)["error"]
    assert not output.exists()


def test_a_server_without_ranges_is_named(tmp_path):
    pack(write_tree(tmp_path / "raw", blobs(3, 4 << 20)), tmp_path / "ds", "--shards", "1")
    with WebMock({f"ds/{name}": it for name, it in read_tree(tmp_path / "ds").items()}) as web:
        web.fault = lambda request, _: request.headers.pop("range") and None
        assert "range requests" in cause(f"{web.address}/ds")


def test_tls_is_verified_and_never_dropped(use, dataset, tmp_path):
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    names = ["-subj", "/CN=mock", "-addext", "subjectAltName=IP:127.0.0.1"]
    files = ["-keyout", key, "-out", certificate]
    subprocess.run(
        ["openssl", "req", "-x509", "-nodes", *names, *files], check=True, capture_output=True
    )
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key)
    with S3Mock(tls=tls) as store, WebMock() as plain:
        url = use(store).put_tree("ds", read_tree(dataset))
        assert "certificate" in cause(url)
        assert not store.requests
        use(store, AWS_CA_BUNDLE=str(certificate), SSL_CERT_FILE=str(certificate))
        assert report("shardcheck", url)["ok"]
        store.fault = lambda *_: Reply(302, headers={"location": f"{plain.address}/a.tar"})
        assert "not encrypted" in cause(f"{store.address}/a.tar")
        assert not plain.requests
