"""info --stats counts fields, sizes, resolutions and classes for each split."""

from collections import Counter

import pytest

from harness import pack, report, run, write_tree
from queries import CLASSES, pack_described
from recordings import wav


@pytest.mark.parametrize(
    "options", [[], ["--images", "trust", "--compress", "gzip"], ["--to", "mds"]]
)
def test_the_counts_are_those_of_the_sources(tmp_path, options):
    dataset, values = pack_described(tmp_path, *options)
    stats = report("shardpack", "info", dataset, "--stats")["stats"]
    assert [split["split"] for split in stats] == ["train", "val"]
    for split in stats:
        own = [one for one in values.values() if one["split"] == split["split"]]
        fields = {field["field"]: field for field in split["fields"]}
        assert {field["samples"] for field in fields.values()} == {split["samples"], len(own)}
        assert sum(field["bytes"] for field in fields.values()) == sum(one["bytes"] for one in own)
        widths = [one["width"] for one in own]
        assert fields["jpg"]["width"] == pytest.approx(
            {"min": min(widths), "mean": sum(widths) / len(own), "max": max(widths)}
        )
        sizes = Counter((one["width"], one["height"]) for one in own)
        assert [tuple(it.values()) for it in fields["jpg"]["common_sizes"]] == [
            (*size, sizes[size]) for size in sorted(sizes, key=lambda it: (-sizes[it], it))[:5]
        ]
        counts = {it["class"]: it["samples"] for it in split["class_counts"]}
        assert counts == Counter(CLASSES[one["cls"]] for one in own)
    part = report("shardpack", "info", dataset, "--where", "split = 'val' and cls = 1")["stats"]
    assert [split["samples"] for split in part] == [0, 2]


def test_durations_and_files_that_cannot_be_measured(tmp_path, output):
    files = {"a.wav": wav(16_000), "b.wav": wav(48_000), "c.wav": b"noise"}
    pack(write_tree(tmp_path / "in", files), output, "--media", "trust")
    (field,) = report("shardpack", "info", output, "--stats")["stats"][0]["fields"]
    assert field["duration"] == {"min": 1, "mean": 2, "max": 3, "total": 4}
    assert field["unmeasured"] == 1
    assert b"1 file could not be measured" in run("shardpack", "info", output, "--stats").stdout


def test_many_classes_are_cut_short_and_names_stay_text(tmp_path, output):
    files = {f"c{n:02}\x1b[2J/{i}.bin": b"" for n in range(50) for i in range(1 + (n == 30))}
    pack(write_tree(tmp_path / "in", files), output, "--labels", "dirs")
    text = run("shardpack", "info", output, "--stats").stdout.decode()
    rows = text[text.index("Samples in 50 classes") :].strip().splitlines()[2:]
    assert (len(rows), rows[0].split()[:2], "\x1b" in text) == (20, ["30", "2"], False)
