"""Choosing files with --include, --exclude and --files-from."""

import pytest

from harness import pack, refusal, report, samples, skipped, write_tree


def reasons(dataset):
    return {line["path"]: line["reason"] for line in skipped(dataset)}


@pytest.mark.parametrize(
    ("options", "kept"),
    [
        ("--include *.wav", "a/1.wav a/raw/2.WAV b/3.wav top.wav"),
        ("--include a --include top.*", "a/1.txt a/1.wav a/raw/2.WAV top.wav"),
        ("--include **/*.wav --exclude raw/", "a/1.wav b/3.wav top.wav"),
        ("--exclude a/raw --exclude *.txt --exclude /top.wav", "a/1.wav b/3.wav"),
    ],
)
def test_every_file_is_taken_or_listed_as_excluded(tmp_path, output, options, kept):
    names = ["a/1.wav", "a/1.txt", "a/raw/2.WAV", "b/3.wav", "top.wav"]
    source = write_tree(tmp_path / "in", {name: name.encode() for name in names})
    result = pack(source, output, *options.split(), "--max-skipped", "0", "--media", "trust")
    stored = [
        content.decode() for sample in samples(output).values() for content in sample.values()
    ]
    assert sorted(stored) == kept.split()
    assert (result["skipped"], result["excluded"]) == (0, len(reasons(output)))
    assert all(name.startswith(tuple(reasons(output))) for name in set(names) - set(stored))


def test_a_pattern_that_matches_nothing_is_told(source, output):
    assert pack(source, output, "--exclude", "*.tmp")["finding_counts"] == {"unused_pattern": 1}
    assert "--include" in refusal(source, output, "--overwrite", "--include", "*.jpg", expect=1)


@pytest.mark.parametrize(
    "listing",
    [
        "c0/s0.bin\nc0/s0.txt\nc1/é.bin\n".encode(),
        "source\0source/c0\0source/c0/s0.bin\0./source/c0/s0.txt\0source/c1/é.bin\0".encode(),
        '\r\nc0\\s0.bin \r\n"c0/s0.txt"\r\n\r\nc1\\e\u0301.bin\r\nc0/s0.bin'.encode("utf-16"),
        "c0/s0.bin\rc0/s0.txt\rc1/é.bin".encode("cp1252"),
        "\ufeff{0}/c0/s0.bin\n{0}/c0/s0.txt\n{0}/c1/é.bin".encode(),
    ],
)
def test_a_list_of_files_in_any_form_takes_just_those(source, output, listing):
    write_tree(source, {"c1/é.bin": b"x"})
    listing = listing.replace(b"{0}", bytes(source))
    result = pack("source", output, "--files-from", "-", input=listing, cwd=source.parent)
    assert (result["samples"], result["skipped"]) == (2, 0)
    assert sorted(map(sorted, samples(output).values())) == [["bin"], ["bin", "txt"]]


def test_a_listed_file_that_is_absent_is_skipped_and_one_outside_is_refused(source, output):
    (source / "list").write_text("c0/s0.bin\nc0/gone.bin\n")
    report("shardpack", "pack", "--files-from", "list", "-o", output, cwd=source)
    assert reasons(output) == {"c0/gone.bin": "missing"}
    for outside in (b"../elsewhere.bin", b"/etc/passwd"):
        options = ["--files-from", "-", "--overwrite"]
        assert "not inside any source" in refusal(
            source, output, *options, input=outside, cwd=source, expect=2
        )
