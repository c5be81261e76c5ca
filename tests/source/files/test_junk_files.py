"""Junk files are left out of folders, archives and shards alike, and real data never is."""

import pytest

from harness import convert, members, pack, read_tree, report, write_tar, write_tree

JUNK = [
    "cat/@eaDir/1.bin/SYNOPHOTO_THUMB_M.bin",
    "cat/1.bin@SynoResource",
    "cat/1.bin@SynoEAStream",
    "#recycle/cat/9.bin",
    "#snapshot/GMT+01/cat/1.bin",
    "cat/.@__thumb/s1001.bin",
    "@Recycle/9.bin",
    "@Recently-Snapshot/9.bin",
    "$Recycle.Bin/S-1-5/$R9.bin",
    "System Volume Information/IndexerVolumeGuid",
    "cat/EHTHUMBS.DB",
    "cat/1.bin:Zone.Identifier",
    "cat/1.bin\uf03aZone.Identifier",
    "~$labels.xlsx",
    ".Spotlight-V100/Store-V2/x.db",
    ".Trashes/501/9.bin",
    ".fseventsd/0001",
    ".TemporaryItems/9.bin",
    "cat/.AppleDouble/1.bin",
    "cat/Icon\r",
    "cat/._1.bin",
    "cat/PaxHeader/1.bin",
    "cat/PaxHeaders.4711/1.bin",
    ".Trash-1000/files/9.bin",
    "cat/.directory",
    "cat/.nfs000000000a3b00000001",
    ".snapshot/hourly.0/cat/1.bin",
    ".cache/huggingface/download/cat/1.bin.metadata",
]
REAL = [
    "cat/1.bin",
    "cat/Icon.bin",
    "cat/~$1.bin",
    "cat/thumbs.bin",
    "cat/zone.identifier",
    "cat/.nfs-notes.bin",
    "recycle/1.bin",
    "snapshot/1.bin",
    "trash/1.bin",
    "x/.cache/huggingface/datasets/1.bin",
]


@pytest.mark.parametrize("kind", ["folder", "tar"])
def test_pack_leaves_out_junk_and_only_junk(tmp_path, output, kind):
    files = dict.fromkeys(JUNK, b"junk") | {name: name.encode() for name in REAL}
    make = write_tree if kind == "folder" else lambda path, files: write_tar(path, files.items())
    result = pack(make(tmp_path / f"in.{kind}", files), output)
    assert sorted(members(output).values()) == sorted(name.encode() for name in REAL)
    assert (result["litter"], result["skipped"]) == (len(JUNK), 0)


FILES = {f"d/{n}.{field}": f"{field} {n}".encode() for n in range(3) for field in ("bin", "txt")}


@pytest.fixture
def from_macos(tmp_path):
    """A folder with a tar that has junk before each member."""
    entries = [("._d", b"junk"), ("d/.DS_Store", b"junk")]
    for name, content in FILES.items():
        entries += [(name.replace("/", "/._"), b"junk"), (name, content)]
    (tmp_path / "in").mkdir()
    write_tar(tmp_path / "in/a.tar", [*entries, ("__MACOSX/d/._9.bin", b"")])
    return tmp_path / "in"


def test_check_counts_the_junk_in_a_shard(from_macos):
    result = report("shardcheck", from_macos)
    (finding,) = (f for f in result["findings"] if f["severity"] != "note")
    assert (result["samples"], finding["code"]) == (3, "junk_members")
    assert "9 junk files (first: ._d)" in finding["message"]


def test_convert_repair_and_unpack_leave_out_the_junk_in_a_shard(tmp_path, from_macos, output):
    result = convert(from_macos, output)
    assert (members(output), result["samples"], result["litter"]) == (FILES, 3, 9)
    report("shardpack", "repair", from_macos, "-o", tmp_path / "saved")
    assert members(tmp_path / "saved") == FILES
    report("shardpack", "unpack", from_macos, "-o", tmp_path / "files")
    assert read_tree(tmp_path / "files") == FILES


def test_an_index_passes_over_junk_and_can_be_lost(from_macos):
    assert report("shardpack", "index", from_macos)["samples"] == 3
    assert report("shardcheck", from_macos)["samples"] == 3
    for index in (from_macos / ".shardpack").glob("a.*"):
        index.unlink()
    assert report("shardcheck", from_macos)["samples"] == 3
