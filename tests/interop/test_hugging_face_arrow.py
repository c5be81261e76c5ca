"""We read the Arrow files of Hugging Face `datasets`: saved datasets and the download cache."""

import json

import datasets
import pytest

from foreign import codes
from harness import convert, samples
from images import encoded, photograph

IMAGES = [encoded(photograph((16, 16), seed), "JPEG") for seed in range(10)]


@pytest.fixture
def theirs():
    features = datasets.Features(
        image=datasets.Image(),
        label=datasets.ClassLabel(names=["cat", "dog"]),
        text=datasets.Value("string"),
        grid=datasets.Array2D((1, 2), "int8"),
    )
    columns = {
        "image": IMAGES,
        "label": [n % 2 for n in range(10)],
        "text": [f"{n}" for n in range(10)],
        "grid": [[[n, 1]] for n in range(10)],
    }
    return datasets.Dataset.from_dict(columns, features)


def test_we_read_a_saved_dataset_dict(theirs, tmp_path, output):
    saved = theirs.train_test_split(3, seed=0)
    saved["holdout"] = theirs.select([4, 2])
    saved.save_to_disk(tmp_path / "in", num_shards={"train": 3, "test": 1, "holdout": 1})
    # These leave cache files beside the data.
    datasets.load_from_disk(tmp_path / "in").map(lambda _: {"text": "changed"}).shuffle(seed=1)
    assert list(tmp_path.glob("in/train/cache-*.arrow"))

    result = convert(tmp_path / "in", output)
    assert (result["classes"], codes(result)) == (["cat", "dog"], set())
    for split, rows in saved.items():
        assert list(samples(output, split).values()) == [
            {
                "cls": b"%d" % (n % 2),
                "grid.json": b"[[%d,1]]" % n,
                "jpg": IMAGES[n],
                "txt": b"%d" % n,
            }
            for n in map(int, rows["text"])
        ]


def test_we_read_the_download_cache_and_a_split_saved_from_it(tmp_path, output, monkeypatch):
    monkeypatch.setattr(datasets.config, "MAX_SHARD_SIZE", 10)
    files = {}
    for name, split in [("a", "train"), ("b", "train"), ("c", "validation"), ("d", "extra")]:
        path = tmp_path / f"{name}.jsonl"
        path.write_text("".join(json.dumps({"text": f"{name}{n}"}) + "\n" for n in range(5)))
        files.setdefault(split, []).append(str(path))
    loaded = datasets.load_dataset("json", data_files=files, cache_dir=tmp_path / "cache")
    assert len(loaded["train"].cache_files) == 2
    assert codes(convert(tmp_path / "cache", output)) == set()
    for split, ours in {"train": "train", "validation": "val", "extra": "extra"}.items():
        texts = [fields["txt"].decode() for fields in samples(output, ours).values()]
        assert texts == list(loaded[split]["text"])

    loaded["validation"].select([0, 1]).save_to_disk(tmp_path / "saved")
    convert(tmp_path / "saved", tmp_path / "one")
    assert len(samples(tmp_path / "one", "val")) == 2
