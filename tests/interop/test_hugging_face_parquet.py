"""Hugging Face `datasets` reads our Parquet, and we read its."""

import json

import datasets
import pytest

from harness import (
    convert,
    samples,
)
from images import IMAGES


@pytest.mark.parametrize("compression", ["none", "zstd"])
def test_hugging_face_reads_ours(packed, tmp_path, compression):
    folder, expected = packed
    classes = convert(folder, tmp_path / "ds", "--to", "parquet", "--compress", compression)[
        "classes"
    ]
    loaded = datasets.load_dataset(str(tmp_path / "ds"), cache_dir=tmp_path / "cache")
    assert loaded["train"].features["label"].names == classes
    assert loaded["train"][0]["image"].mode == "RGB"
    for theirs, ours in {"train": "train", "validation": "val"}.items():
        rows = loaded[theirs].cast_column("image", datasets.Image(decode=False))
        assert (
            sorted((row["image"]["bytes"], row["txt"], row["label"]) for row in rows)
            == expected[ours]
        )


def test_we_read_hugging_faces(packed, tmp_path):
    triples = packed[1]["train"]
    columns = {
        "image": [{"bytes": image, "path": None} for image, _, _ in triples],
        "text": [caption for _, caption, _ in triples],
        "kind": [label for _, _, label in triples],
        "objects": [{"bbox": [[0.5, 1.0]], "crowd": [False]}] * len(triples),
        "note": [None] * (len(triples) - 1) + ["last"],
    }
    names = [f"class {n}" for n in range(9)]
    theirs = datasets.Dataset.from_dict(columns).cast_column("image", datasets.Image())
    (tmp_path / "in/data").mkdir(parents=True)
    theirs.cast_column("kind", datasets.ClassLabel(names=names)).to_parquet(
        tmp_path / "in/data/test-00000-of-00001.parquet"
    )
    assert convert(tmp_path / "in", tmp_path / "ds")["classes"] == names
    found = list(samples(tmp_path / "ds", "test").values())
    assert [(s["jpg"], s["txt"].decode(), int(s["cls"])) for s in found] == triples
    assert json.loads(found[0]["objects.json"]) == columns["objects"][0]
    assert [s.get("note.txt") for s in found][-2:] == [None, b"last"]


def test_mixed_images_and_several_class_labels_come_back_to_hugging_face(tmp_path):
    images = [(IMAGES / name).read_bytes() for name in ("odd_1x1.jpg", "ok_rgb.png")]
    features = datasets.Features(
        img=datasets.Image(),
        fine=datasets.ClassLabel(names=["apple", "bear"]),
        coarse=datasets.ClassLabel(names=["animal", "fruit"]),
        grid=datasets.Array2D((1, 2), "int8"),
    )
    columns = {"img": images, "fine": [0, 1], "coarse": [1, 0], "grid": [[[1, 2]], [[3, 4]]]}
    datasets.Dataset.from_dict(columns, features).to_parquet(tmp_path / "a.parquet")
    options = ["--to", "parquet", "--shards", "1", "--rename", "fine.cls=cls"]
    convert(tmp_path / "a.parquet", tmp_path / "ds", *options)

    loaded = datasets.load_dataset(str(tmp_path / "ds"), cache_dir=tmp_path / "cache")["train"]
    assert loaded.features["label"].names == ["apple", "bear"]
    assert [
        (row["image"].format, row["label"], row["coarse.cls"], row["grid.json"]) for row in loaded
    ] == [("JPEG", 0, 1, "[[1,2]]"), ("PNG", 1, 0, "[[3,4]]")]
