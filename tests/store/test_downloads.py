"""Every tool gives the same result from S3, a web server and the Hub as from a local folder."""

import gzip
import io
import json
import zipfile

import pytest

from harness import (
    TARGETS,
    convert,
    errors,
    members,
    pack,
    pairs,
    read_tree,
    report,
    run,
    write_tar,
    write_tree,
)
from http_mock import Reply, WebMock
from s3_mock import Object
from stores import codes, photos, published


@pytest.fixture(params=["s3", "http", "hub"])
def upload(request):
    """Puts files in a folder of a store, and returns its URL."""
    if request.param == "s3":
        yield lambda files: request.getfixturevalue("s3").put_tree("a b/ds", files)
    elif request.param == "hub":
        hub = request.getfixturevalue("hub")
        hub.page_entries = 3
        yield lambda files: hub.commit({f"a b/ds/{k}": v for k, v in files.items()}) + "/a b/ds"
    else:
        with WebMock(missing=403) as web:

            def serve(files):
                web.files = {f"a b/ds/{name}": content for name, content in files.items()}
                return f"{web.address}/a%20b/ds"

            yield serve


@pytest.mark.parametrize("target", [*TARGETS, "parquet"])
def test_a_dataset_is_checked_listed_and_converted(upload, source, tmp_path, target):
    local = tmp_path / "ds"
    pack(source, local, "--shards", "3", *TARGETS.get(target, ["--to", "parquet"]))
    url = upload(read_tree(local))
    checked = report("shardcheck", url)
    assert (checked["samples"], checked["coverage"], codes(checked)) == (24, "full", set())
    assert report("shardpack", "ls", url) == report("shardpack", "ls", local)
    convert(url, tmp_path / "from_url")
    convert(local, tmp_path / "from_disk")
    assert read_tree(tmp_path / "from_url") == read_tree(tmp_path / "from_disk")


def test_a_dataset_is_unpacked_sampled_and_replayed(upload, source, dataset, tmp_path):
    url = upload(read_tree(dataset))
    run("shardpack", "unpack", url, "-o", tmp_path / "back")
    assert read_tree(tmp_path / "back") == read_tree(source)
    assert report("shardcheck", url, "--sample", "5")["ok"]
    assert report("shardcheck", url, "--quick")["ok"]
    replayed = report("shardbench", url, "--duration", "0.3")
    assert (replayed["cache"], replayed["corrupt_samples"]) == ("cold", 0)
    assert replayed["remote"]["requests"] > 0
    assert replayed["remote"]["first_byte_seconds"]["p50"] > 0
    assert report("shardbench", dataset, "--duration", "0.1")["remote"] is None


def test_other_tools_shards_are_named_by_a_pattern(upload, tmp_path):
    for number in range(6):
        write_tar(tmp_path / f"val-{number}.tar", [(f"{number}.txt", b"x")])
    url = upload({path.name: path.read_bytes() for path in tmp_path.glob("*.tar")})
    convert(f"{url}/val-{{0..5}}.tar", tmp_path / "out")
    assert len(members(tmp_path / "out", "val")) == 6
    assert [it["shard"] for it in errors(f"{url}/val-{{0..6}}.tar")] == ["val-6.tar"]
    if url.startswith("http"):
        assert "cannot list" in report("shardcheck", f"{url}/*.tar", expect=2)["error"]
    else:
        assert report("shardcheck", f"{url}/*-[0-2].tar")["samples"] == 3
        assert report("shardcheck", url)["samples"] == 6


def test_damage_in_the_store_is_named(upload, dataset):
    files = read_tree(dataset)
    shard = next(name for name, content in files.items() if b"caption 7\0" in content)
    files[shard] = files[shard].replace(b"caption 7\0", b"caption 8\0")
    del files[next(name for name in files if name.endswith(".tar") and name != shard)]
    found = {(it["code"], it.get("key")) for it in errors(upload(files))}
    assert found == {("checksum_mismatch", "c1/s7"), ("missing_shard", None)}


@pytest.mark.parametrize("kind", ["s3", "hub"])
def test_loose_objects_are_packed_as_the_same_files_are(request, tmp_path, kind):
    odd = ["a b+c%20.jpg", "é=&?#.jpg", "x/deep/er.jpg", ".DS_Store", ".git/objects/1", "no.tmp"]
    files = photos(40) | {f"c0/{name}": photos(1)["c0/0.jpg"] for name in odd}
    store = request.getfixturevalue(kind)
    store.page_keys = store.page_entries = 4
    url = store.put_tree("raw", files) if kind == "s3" else store.commit(files)
    options = ["--labels", "dirs", "--exclude", "*.tmp"]
    pack(write_tree(tmp_path / "raw", files), tmp_path / "local", *options)
    pack(url, tmp_path / "remote", *options)
    assert read_tree(tmp_path / "remote") == read_tree(tmp_path / "local")
    assert report("shardcheck", url)["images"] == 43


def test_empty_objects_and_folder_markers_are_packed_as_on_disk(s3, source, dataset, tmp_path):
    url = s3.put_tree("raw", pairs(24) | {"": b"", "c0/": b"", "empty/": b""})
    pack(url + "/", tmp_path / "remote", "--shards", "3")
    assert published(tmp_path / "remote") == published(dataset)


def test_a_name_never_leads_out_of_its_folder(s3, output):
    unsafe = ["../up.txt", "a//b.txt", "/root.txt", "./here.txt", "slash/"]
    url = s3.put_tree("raw", dict.fromkeys([*unsafe, "good.txt"], b"x"))
    result = pack(url, output, "--max-skipped", "5")
    assert (result["samples"], result["skipped_by_reason"]) == (1, {"unsafe_path": 5})
    assert {it.path for it in s3.requests if "range" in it.headers} == {
        f"/{s3.bucket}/raw/good.txt"
    }


@pytest.mark.parametrize("kind", ["tar", "stored.zip", "deflated.zip", "tar.gz"])
def test_archives_and_tables_are_read_where_they_are(upload, tmp_path, kind):
    files = photos(30)
    archive = write_tar(tmp_path / "a.tar", files.items()).read_bytes()
    if kind.endswith("zip"):
        with zipfile.ZipFile(file := io.BytesIO(), "w", 8 if "deflated" in kind else 0) as zipped:
            for name, content in files.items():
                zipped.writestr(name, content)
        archive = file.getvalue()
    table = "file,caption\n" + "".join(f"{name},about {name}\n" for name in files)
    inputs = {
        f"a.{kind}": gzip.compress(archive) if kind == "tar.gz" else archive,
        "t.csv": table.encode(),
    }
    for folder, name in (
        (write_tree(tmp_path / "in", inputs), "local"),
        (upload(inputs), "remote"),
    ):
        pack(f"{folder}/a.{kind}", tmp_path / name, "--table", f"{folder}/t.csv")
    assert read_tree(tmp_path / "remote") == read_tree(tmp_path / "local")


def test_a_list_of_files_takes_the_place_of_a_listing(s3, tmp_path, output):
    url = s3.put_tree("raw", {"a.txt": b"a", "b.txt": b"b", "c.txt": b"c"})
    (tmp_path / "list").write_text(f"a.txt\n{url}/b.txt\n")
    assert pack(url, output, "--files-from", tmp_path / "list")["samples"] == 2
    (tmp_path / "list").write_text("a.txt\n")
    local = write_tree(tmp_path / "raw", s3.tree("raw"))
    assert pack(local, f"{s3.url}/ds", "--files-from", tmp_path / "list")["samples"] == 1


def test_a_web_servers_loose_files_are_packed_from_a_list(tmp_path, output):
    (tmp_path / "list").write_text("a.txt\nsub/b.txt\n")
    with WebMock({"raw/a.txt": b"a", "raw/sub/b.txt": b"b"}) as web:
        assert "--files-from" in pack(f"{web.address}/raw", output, expect=2)["error"]
        pack(f"{web.address}/raw", output, "--files-from", tmp_path / "list")
    assert members(output) == {"a.txt": b"a", "sub/b.txt": b"b"}


def test_an_object_that_changes_after_the_listing_is_skipped(s3, output):
    url = s3.put_tree("raw", {"a.txt": b"old", "b.txt": b"b", "c.txt": b"c"})

    def replace(request, _):
        if "range" in request.headers:
            s3.objects["raw/a.txt"] = Object(b"new", '"other"')
            s3.objects.pop("raw/b.txt", None)

    s3.fault = replace
    assert pack(url, output, "--max-skipped", "2")["skipped_by_reason"] == {
        "changed": 1,
        "missing": 1,
    }


def test_quick_compares_the_stores_checksums_and_reads_no_shard(s3, source):
    pack(source, url := f"{s3.url}/ds", "--shards", "3")
    s3.requests.clear()
    assert report("shardcheck", url, "--quick")["server_checksums"] == 3
    assert not [it for it in s3.requests if it.method == "GET" and it.path.endswith(".tar")]
    s3.objects["ds/train-000000.tar"].crc = None
    assert codes(report("shardcheck", url, "--quick")) == {"no_server_checksum"}
    s3.objects["ds/train-000001.tar"].crc = "AAAAAA=="
    assert [it["shard"] for it in errors(url, "--quick")] == ["train-000001.tar"]


def test_the_hub_gets_few_requests_and_keeps_its_token(hub, use, dataset, tmp_path):
    hub.token = "hf_secret"
    url = hub.commit(read_tree(dataset), "refs/pr/1") + "@refs%2Fpr%2F1"
    assert "HF_TOKEN" in report("shardcheck", url, expect=2)["error"]
    use(hub, HF_TOKEN=hub.token)
    assert "no such branch" in report("shardcheck", hub.url, expect=2)["error"]
    hub.requests.clear()
    # Neither a new commit nor an address that expires disturbs a reader.
    hub.fail_once(
        lambda request: request.path.endswith(".tar"),
        lambda reply: hub.commit({}, "refs/pr/1") and reply,
    )
    result = run("shardpack", "convert", url, "-o", tmp_path / "out", "--json")
    assert json.loads(result.stdout)["samples"] == 24
    assert len([it for it in hub.requests if it.path.startswith("/api/")]) <= 3
    assert len([it for it in hub.requests if it.path.endswith(".tar")]) <= 6
    assert not [it for it in hub.storage.requests if "authorization" in it.headers]
    written = b"".join([result.stdout, result.stderr, *read_tree(tmp_path / "out").values()])
    assert b"hf_secret" not in written
    assert b"signature0" not in written


def test_an_expired_address_is_resolved_again_and_a_rate_limit_is_awaited(hub, dataset, tmp_path):
    url, reads = hub.commit(read_tree(dataset)), []
    check_signature = hub.storage.fault

    def expire(request, answer):
        if request.path in reads:
            hub.signature = "signature1"
        reads.append(request.path)
        return check_signature(request, answer)

    hub.storage.fault = expire
    met = hub.fail_once(
        lambda _: True, lambda _: Reply(429, headers={"ratelimit": '"api";r=0;t=1'})
    )
    result = convert(url, tmp_path / "out")
    assert (result["samples"], hub.signature, len(met)) == (24, "signature1", 1)


def test_a_signed_address_and_a_password_are_sent_and_never_shown(dataset, tmp_path):
    with WebMock({f"ds/{name}": it for name, it in read_tree(dataset).items()}) as web:
        web.fault = lambda request, _: (
            None
            if request.query == {"sig": "private1"} and "authorization" in request.headers
            else Reply(403)
        )
        base = web.address.replace("//", "//me:private2@")
        html = tmp_path / "report.html"
        outputs = [
            run("shardcheck", f"{base}/ds?sig=private1", "--report", html),
            run("shardbench", f"{base}/ds?sig=private1", "--duration", "0.1", "--json"),
            run(
                "shardpack",
                "convert",
                f"{base}/ds/train-00000{{0..2}}.tar?sig=private1",
                "-o",
                tmp_path / "out",
            ),
            run("shardcheck", f"{base}/ds?sig=private3", expect=2),
        ]
    assert b"denied" in outputs[-1].stderr
    shown = [html.read_bytes(), *read_tree(tmp_path / "out").values()]
    assert b"private" not in b"".join([*shown, *(it.stdout + it.stderr for it in outputs)])


@pytest.mark.parametrize(
    "url",
    [
        "s3://me:private@bucket/ds",
        "htps://me:private@HOST/ds?private",
        "http://me:private/#@HOST/none",
    ],
)
def test_a_mistyped_url_is_shown_without_its_secrets(tmp_path, url):
    with WebMock() as web:
        url = url.replace("HOST", web.address.removeprefix("http://"))
        (tmp_path / "list").write_text(f"{web.address}/a.txt?private\n")
        for words in (
            ["info", url],
            ["pack", tmp_path, "-o", tmp_path / "ds", "--files-from", tmp_path / "list"],
        ):
            assert b"private" not in run("shardpack", *words, expect=2).stderr


def test_a_buckets_https_address_has_nothing_above_it(tmp_path):
    with WebMock(
        {"bucket/a.tar": write_tar(tmp_path / "a.tar", [("a.txt", b"a")]).read_bytes()}
    ) as web:
        web.fault = lambda request, _: None if request.path.startswith("/bucket/") else Reply(400)
        assert report("shardcheck", f"{web.address}/bucket/a.tar")["samples"] == 1


def test_local_work_loads_no_network_library(dataset, monkeypatch):
    monkeypatch.setenv("LD_DEBUG", "files")
    loaded = run("shardcheck", dataset).stderr
    assert b"libc.so" in loaded
    assert b"libcurl" not in loaded
