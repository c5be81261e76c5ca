"""Hugging Face `datasets` reads our tars."""

import datasets
import pytest


@pytest.mark.parametrize("streaming", [False, True])
@pytest.mark.parametrize("way", ["builder", "folder"])
def test_datasets_gets_every_byte_in_its_split(packed, tmp_path, way, streaming):
    folder, expected = packed
    where = (
        {"path": "webdataset", "data_dir": str(folder)}
        if way == "builder"
        else {"path": str(folder)}
    )
    loaded = datasets.load_dataset(**where, streaming=streaming, cache_dir=str(tmp_path))
    assert set(loaded) == {"train", "validation"}
    for ours, theirs in [("train", "train"), ("val", "validation")]:
        rows = loaded[theirs].cast_column("jpg", datasets.Image(decode=False))
        assert (
            sorted((row["jpg"]["bytes"], row["txt"], row["cls"]) for row in rows) == expected[ours]
        )
