"""What the property tests of Parquet, TFRecord and MDS share."""

import shutil

from harness import convert, samples

# None of these has a documented meaning.
NAMES = ["bbox", "objects/label", "Image/Object/Area", "id", "tokens", "labels", "X", "é", "a b"]


def stem_of(name):
    return name.lower().replace("/", "_")


def rows_by_key(dataset):
    """For each sample with a generated key, its shard's name and its row's number."""
    found = {}
    for key, fields in samples(dataset).items():
        shard, _, row = key.rpartition("/")
        found[shard, int(row)] = fields
    return found


def assert_round_trip(dataset, target, *options):
    """Converts `dataset` to one shard of `target`, which it returns, and that alone back."""
    there = dataset.with_name("there")
    convert(dataset, there, "--to", target, "--shards", "1", *options)
    (shard,) = there.glob("train-*")
    convert(shutil.copy(shard, dataset.parent), dataset.with_name("back"))
    assert samples(dataset.with_name("back")) == samples(dataset)
    return shard
