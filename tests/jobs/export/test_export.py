"""shardpack export writes side files that match the tars, and that expire with any edit."""

import json
import struct
import tarfile

import pytest

from edits import add, attach, remove, sound
from foreign import codes
from harness import keys, pack, read_tree, report, shards, write_tar, write_tree
from images import tiny
from recordings import wav


def export(dataset, output, trainer="energon", *options, **more):
    return report("shardpack", "export", dataset, "--for", trainer, "-o", output, *options, **more)


def first_headers(tar):
    """As Energon finds them, followed by the end of the last member."""
    with tarfile.open(tar) as archive:
        files = [member for member in archive if member.isfile()]
    starts = {member.name.partition(".")[0]: member.offset for member in reversed(files)}
    return [*sorted(starts.values()), files[-1].offset_data + -(-files[-1].size // 512) * 512]


def offsets(path):
    return [offset for (offset,) in struct.iter_unpack("<Q", path.read_bytes())]


def test_energon_gets_counts_and_offsets_and_no_shard_is_opened(dataset, tmp_path, unprivileged):
    for shard in shards(dataset):
        shard.chmod(0)
    export(dataset, tmp_path / "out", under=unprivileged)
    for shard in shards(dataset):
        shard.chmod(0o644)
        link = tmp_path / "out" / shard.name
        assert link.samefile(shard)
        assert offsets(link.with_suffix(".tar.idx")) == first_headers(shard)
    counts = json.loads((tmp_path / "out/.nv-meta/.info.json").read_text())
    assert counts == {"shard_counts": {shard.name: 8 for shard in shards(dataset)}}
    assert sound(dataset) == 24


def test_other_tools_tars_with_long_names_and_an_index_elsewhere(tmp_path):
    (tmp_path / "tars").mkdir()
    entries = [("a.txt", b"1"), ("n" * 200 + ".json", b"{}"), ("n" * 200 + ".txt", b"2" * 600)]
    tar = write_tar(tmp_path / "tars/{x}.tar", entries, tarfile.PAX_FORMAT)
    report("shardpack", "index", tmp_path / "tars", "-o", tmp_path / "index")
    assert export(tmp_path / "index", tmp_path / "out")["sample_type"] == "TextSample"
    assert (tmp_path / "out/train-000000.tar").samefile(tar)
    assert offsets(tmp_path / "out/train-000000.tar.idx") == first_headers(tar)


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        ("a.jpg a.txt b.png b.txt", "CaptioningSample"),
        ("a.jpg a.cls", "ImageClassificationSample"),
        ("a.jpg", "ImageSample"),
        ("a.jpg a.txt b.jpg", "CrudeWebdataset"),
        ("a.jpg a.json", "CrudeWebdataset"),
    ],
)
def test_a_sample_type_is_chosen_only_if_it_fits_every_sample(tmp_path, output, names, expected):
    content = {"jpg": tiny("JPEG"), "png": tiny("PNG"), "txt": b"t", "cls": b"1", "json": b"{}"}
    pack(write_tree(tmp_path / "in", {name: content[name[2:]] for name in names.split()}), output)
    assert export(output, tmp_path / "out")["sample_type"] == expected


@pytest.mark.parametrize("edit", ["add", "remove", "attach", "overwrite"])
def test_any_edit_breaks_an_export_until_it_is_made_again(dataset, source, tmp_path, edit):
    out, other = tmp_path / "out", tmp_path / "other"
    for folder in (out, other):
        export(dataset, folder)
    (out / ".nv-meta/dataset.yaml").write_text("edited")
    more = write_tree(tmp_path / "more", {"c0/s0.npy": b"", "new.txt": b""})
    {
        "add": lambda: add(dataset, more, "--include", "new.txt"),
        "remove": lambda: remove(dataset, keys(dataset)[:8]),
        "attach": lambda: attach(dataset, more),
        "overwrite": lambda: pack(source, dataset, "--overwrite", "--shards", "2"),
    }[edit]()
    assert "sample_type" not in export(dataset, out)
    assert not any(path.exists() for path in [*shards(other), other / ".nv-meta/.info.json"])
    assert [link.resolve() for link in shards(out)] == shards(dataset)
    assert len(list(out.glob("*.idx"))) == len(shards(dataset))
    assert (out / ".nv-meta/dataset.yaml").read_text() == "edited"


def test_a_read_only_dataset_is_exported_with_a_warning(dataset, tmp_path, unprivileged):
    (dataset / ".shardpack").chmod(0o555)
    assert codes(export(dataset, tmp_path / "out", under=unprivileged)) == {"unguarded_export"}
    assert [link.resolve() for link in shards(tmp_path / "out")] == shards(dataset)


def test_unsuitable_datasets_and_folders_are_refused(dataset, source, tmp_path):
    before = read_tree(source)
    assert "new folder" in export(dataset, source, expect=2)["error"]
    assert read_tree(source) == before
    assert "inside the dataset" in export(dataset, dataset / "meta", expect=2)["error"]
    assert "no audio" in export(dataset, tmp_path / "out", "nemo", expect=2)["error"]
    pack(source, tmp_path / "zstd", "--compress", "zstd")
    assert "uncompressed" in export(tmp_path / "zstd", tmp_path / "out", expect=2)["error"]
    shards(dataset)[1].unlink()
    assert "missing" in export(dataset, tmp_path / "out", expect=1)["error"]
    assert not (tmp_path / "out/.nv-meta/.info.json").exists()


def test_nemo_gets_a_line_for_each_audio_member(tmp_path):
    (tmp_path / "tars").mkdir()
    entries = [("d/A.WAV", wav(8000)), ("d/A.txt", 'say "é"\r\n'.encode()), ("b.wav", wav(16_000))]
    tar = write_tar(tmp_path / "tars/val-0.tar", entries)
    report("shardpack", "index", tmp_path / "tars")
    assert codes(export(tmp_path / "tars", tmp_path / "out", "nemo")) == {"no_transcript"}
    assert (tmp_path / "out/val/audio_0.tar").samefile(tar)
    assert list(map(json.loads, (tmp_path / "out/val/manifest_0.json").open())) == [
        {"audio_filepath": "d/A.WAV", "duration": 0.5, "text": 'say "é"', "shard_id": 0},
        {"audio_filepath": "b.wav", "duration": 1, "text": "", "shard_id": 0},
    ]


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"a-sub1.wav": wav()}, "-sub"),
        ({"a.wav": wav(), "b.txt": b""}, "no audio"),
        ({"a.wav": wav(), "a.flac": b"x"}, "several audio"),
        ({"a.m4a": b"x"}, "cannot decode"),
        ({"a.wav": b"noise"}, "duration"),
        ({"a.wav": wav(), "a.txt": b"\xff"}, "UTF-8"),
    ],
)
def test_what_nemo_would_skip_is_refused(tmp_path, files, cause):
    (tmp_path / "tars").mkdir()
    write_tar(tmp_path / "tars/0.tar", files.items())
    report("shardpack", "index", tmp_path / "tars")
    assert cause in export(tmp_path / "tars", tmp_path / "out", "nemo", expect=1)["error"]
    assert not list((tmp_path / "out").rglob("*.tar"))
