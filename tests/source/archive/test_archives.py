"""Archives as sources: each must give the very dataset that its extracted files give."""

import gzip
import io
import os
import random
import subprocess
import tarfile
import zipfile

import pytest

from harness import (
    members,
    pack,
    pairs,
    read_tree,
    refusal,
    samples,
    shards,
    skipped,
    write_tar,
    write_tree,
)

FILES = pairs(30) | {
    "c0/café ☕.bin": b"accents",
    "c1/" + "long" * 50 + ".bin": b"a long name",
    "c2/large.bin": random.Random(0).randbytes(2_500_001),
}
MAKERS = {
    "gnu.tar": "tar -cf $0 .",
    "pax.tar": "tar --format=pax -cf $0 *",
    "a.tar.gz": "tar -czf $0 *",
    "parts.tgz": "tar -cf $0.0 * && (head -c 9999 $0.0 | gzip; tail -c +10000 $0.0 | gzip) >$0",
    "a.tar.xz": "bsdtar -cJf $0 --options compression-level=0 *",
    "a.tar.bz2": "bsdtar -cjf $0 *",
    "a.tar.zst": "bsdtar --zstd -cf $0 *",
    "deflated.zip": "bsdtar -a -cf $0 *",
    "stored.ZIP": "bsdtar --format zip --options compression=store -cf $0 *",
    "stored64.zip": "bsdtar -a --options compression=store,zip64 -cf $0 *",
    "a.7z": "bsdtar -a --options compression-level=1 -cf $0 *",
    "really_a_tar.zip": "tar -cf $0 *",
}


@pytest.fixture(scope="module")
def loose(tmp_path_factory):
    return write_tree(tmp_path_factory.mktemp("loose"), FILES)


def archive_of(folder, path, maker=None):
    command = ["sh", "-c", maker or MAKERS[path.name], path]
    subprocess.run(command, cwd=folder, check=True, env=os.environ | {"LC_ALL": "C.UTF-8"})
    return path


def tar_bytes(files):
    out = io.BytesIO()
    with tarfile.open(fileobj=out, mode="w") as archive:
        for name, content in files.items():
            info = tarfile.TarInfo(name)
            info.size = len(content)
            archive.addfile(info, io.BytesIO(content))
    return out.getvalue()


def write_zip(path, files, method=zipfile.ZIP_STORED):
    with zipfile.ZipFile(path, "w", method) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return path


def evict(path):
    with path.open("rb") as file:
        os.fsync(file.fileno())
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


@pytest.mark.parametrize("name", MAKERS)
def test_an_archive_gives_the_dataset_of_its_files(tmp_path, loose, output, name):
    options = ["--labels", "dirs", "--memory", "32M"]
    pack(loose, tmp_path / "expected", *options)
    archive = archive_of(loose, tmp_path / name)
    evict(archive)
    pack(archive, output, *options)
    assert read_tree(output) == read_tree(tmp_path / "expected")


@pytest.mark.parametrize("kind", ["tar", "zip"])
def test_cold_archives_are_read_in_place_beside_loose_files(tmp_path, output, kind):
    rng = random.Random(1)
    files = {
        f"{n}.pcm": rng.randbytes(rng.choice([512 * 600, rng.randrange(200_000, 400_000)]))
        for n in range(120)
    }
    path = tmp_path / f"sounds.{kind}"
    write_zip(path, files) if kind == "zip" else path.write_bytes(tar_bytes(files))
    evict(path)
    notes = {f"{n}.note": b"n" * 512 for n in range(0, 120, 2)}
    pack(path, output, write_tree(tmp_path / "notes", notes), "--max-expansion", "1")
    assert members(output) == files | notes


@pytest.mark.parametrize("damage", ["cut", "flipped"])
@pytest.mark.parametrize(
    "name", ["a.tar.gz", "a.tar.xz", "a.tar.bz2", "deflated.zip", "stored.ZIP", "a.7z"]
)
def test_a_damaged_archive_publishes_nothing(tmp_path, loose, output, name, damage):
    archive = archive_of(loose, tmp_path / name)
    content = bytearray(archive.read_bytes())
    content[len(content) * 3 // 4] ^= 1
    archive.write_bytes(content[: len(content) // 2] if damage == "cut" else content)
    message = refusal(archive, output, expect=1)
    assert message.startswith(str(archive))
    assert "the archive is damaged" in message
    assert "Reading stopped at byte" in message or "large.bin" in message
    assert not output.exists()


@pytest.mark.parametrize("compress", [bytes, gzip.compress])
def test_a_tar_that_is_cut_anywhere_says_how_far_it_was_read(tmp_path, output, compress):
    whole = tar_bytes({"a.bin": b"a" * 600, "b.bin": b"b" * 50_000, "c.bin": b"c"})
    for size, last in [
        (1536, "1 (a.bin)"),
        (1700, "1 (a.bin)"),
        (30_000, "2 (b.bin)"),
        (53_248, "3 (c.bin)"),
    ]:
        (tmp_path / "cut.tar").write_bytes(compress(whole[:size]))
        assert f"after reaching member {last}" in refusal(tmp_path / "cut.tar", output, expect=1)
    (tmp_path / "cut.tar").write_bytes(compress(b"<html>Not found</html>" * 99))
    assert "does not start like a tar" in refusal(tmp_path / "cut.tar", output, expect=1)


def test_imagenets_tar_of_tars_has_its_inner_names_for_labels(tmp_path, output):
    inner = {
        f"n0{c}.tar": tar_bytes({f"n0{c}_{n}.bin": b"%d" % c for n in range(4)}) for c in (2, 1, 3)
    }
    outer = tmp_path / "train.tar"
    outer.write_bytes(tar_bytes(inner))
    result = pack(outer, output, "--labels", "dirs")
    assert (result["classes"], result["samples"]) == (["n01", "n02", "n03"], 12)
    assert all(int(sample["bin"]) == int(sample["cls"]) + 1 for sample in samples(output).values())
    expected = [shard.read_bytes() for shard in shards(output)]

    folder = write_tree(tmp_path / "tars", inner)
    assert "--archives open" in refusal(folder, tmp_path / "other", expect=2)
    zipped = write_zip(
        tmp_path / "tars.zip", {f"{name}.gz": gzip.compress(tar) for name, tar in inner.items()}
    )
    for source in (folder, zipped):
        pack(source, output, "--labels", "dirs", "--archives", "open", "--overwrite")
        assert [shard.read_bytes() for shard in shards(output)] == expected
    pack(outer, output, "--archives", "keep", "--overwrite")
    assert members(output) == inner


def test_links_are_content_and_all_else_is_listed(tmp_path, output):
    def special(name, kind, target=""):
        info = tarfile.TarInfo(name)
        info.type, info.linkname = kind, target
        return info

    entries = [
        special("d/early.bin", tarfile.SYMTYPE, "../hard.bin"),
        *[("./a.bin", b"a"), ("/b.bin", b"b"), ("../up.bin", b"x"), ("__MACOSX/._a.bin", b"x")],
        special("hard.bin", tarfile.LNKTYPE, "./a.bin"),
        special("outside.bin", tarfile.SYMTYPE, "/etc/passwd"),
        special("loop.bin", tarfile.SYMTYPE, "loop.bin"),
        special("pipe.bin", tarfile.FIFOTYPE),
    ]
    pack(write_tar(tmp_path / "a.tar", entries), output)
    assert members(output) == {"a.bin": b"a", "b.bin": b"b", "hard.bin": b"a", "d/early.bin": b"a"}
    assert sorted(line["reason"] for line in skipped(output)) == [
        "link_loop",
        "litter",
        "missing",
        "special_file",
        "unsafe_path",
    ]
    twice = write_tar(tmp_path / "twice.tar", [("a.bin", b"1"), ("a.bin", b"2")])
    assert "contains this name twice" in refusal(twice, tmp_path / "other", expect=1)


@pytest.mark.parametrize("dialect", ["gnu", "pax"])
def test_a_sparse_member_has_its_holes(tmp_path, output, dialect):
    folder = write_tree(tmp_path / "in", {"plain.bin": b"plain"})
    with (folder / "holes.bin").open("wb") as file:
        file.seek(100_000)
        file.write(b"middle")
        file.truncate(300_000)
    pack(archive_of(folder, tmp_path / "a.tar", f"tar --format={dialect} -cSf $0 *"), output)
    assert members(output) == read_tree(folder)


def test_a_wrapping_folder_can_be_stripped_and_tables_are_found_within(tmp_path, output):
    files = {"set/cat/1.bin": b"1", "set/dog/2.bin": b"2", "set/dog/2.tmp": b"", "README": b""}
    files["set/metadata.csv"] = b"file_name,text\ncat/1.bin,one\ndog/2.bin,two\n"
    for method in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        archive = write_zip(tmp_path / "set.zip", files, method)
        assert (
            pack(archive, output, "--dry-run", "--overwrite")["suggestions"][0]["options"]
            == "--strip 1"
        )
        options = ["--strip", "1", "--labels", "dirs", "--exclude", "*.tmp", "--column", "text=txt"]
        pack(archive, output, *options, "--overwrite")
        assert samples(output) == {
            "cat/1": {"bin": b"1", "cls": b"0", "txt": b"one"},
            "dog/2": {"bin": b"2", "cls": b"1", "txt": b"two"},
        }


def test_only_compressed_archives_need_room_in_the_scratch_folder(
    tmp_path, loose, output, small_disk
):
    scratch, under = small_disk
    for name in ("a.tar.gz", "deflated.zip", "a.7z"):
        message = refusal(
            archive_of(loose, tmp_path / name), output, "--scratch", scratch, under=under, expect=2
        )
        assert "free. Choose a folder with more space with --scratch" in message
    for name in ("gnu.tar", "stored.ZIP"):
        pack(
            archive_of(loose, tmp_path / name),
            output,
            "--scratch",
            scratch,
            "--overwrite",
            under=under,
        )


@pytest.mark.parametrize("method", [zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED])
def test_no_flipped_bit_in_a_zips_names_goes_unnoticed(tmp_path, output, method):
    path = write_zip(tmp_path / "a.zip", {"cat/1.bin": b"1", "dog/2.bin": b"2"}, method)
    whole = path.read_bytes()
    for at in (whole.index(b"dog"), whole.rindex(b"dog")):
        path.write_bytes(whole[:at] + b"f" + whole[at + 1 :])
        assert "damaged" in refusal(path, output, expect=1)


@pytest.mark.parametrize("method", [zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED])
def test_backslashes_part_folders_but_not_characters(tmp_path, output, method):
    path = write_zip(
        tmp_path / "a.zip", dict.fromkeys(["cat\\cafX.bin", "YY.bin", "YY.txt"], b"x"), method
    )
    path.write_bytes(
        path.read_bytes().replace(b"cafX", b"caf\x82").replace(b"YY.", "表.".encode("shift_jis"))
    )
    pack(path, output)
    assert sorted(
        (key.startswith("cat/"), len(sample)) for key, sample in samples(output).items()
    ) == [(False, 2), (True, 1)]


def test_what_cannot_be_read_from_an_archive_is_refused_as_that(tmp_path, output):
    link = tarfile.TarInfo("train")
    link.type, link.linkname = tarfile.SYMTYPE, "store"
    linked = write_tar(tmp_path / "a.tar", [("store/1.bin", b"1"), link])
    assert "link to a folder" in refusal(linked, output, expect=2)
    assert "split archives" in refusal(linked.rename(tmp_path / "a.7z.001"), output, expect=2)
    path = write_zip(tmp_path / "a.zip", {"1.bin": b"1"}, zipfile.ZIP_DEFLATED)
    path.write_bytes(path.read_bytes().replace(b"\x14\0\0\0\x08", b"\x14\0\0\0\x06"))
    assert "Extract the archive" in refusal(path, output, expect=2)


def test_an_encrypted_archive_is_refused(tmp_path, loose, output):
    archive = archive_of(
        loose, tmp_path / "a.zip", "bsdtar -a --options encryption --passphrase x -cf $0 c0"
    )
    assert "encrypted" in refusal(archive, output, expect=2)
