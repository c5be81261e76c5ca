"""shardpack.Dataset: samples by number and by key."""

import pickle
import shutil

import pytest

import shardpack
from harness import TARGETS, convert, damage, keys, pack, pairs, samples, shards, write_tree


@pytest.mark.parametrize("target", TARGETS)
def test_every_format_reads_in_order_by_number_and_by_key(dataset, tmp_path, target):
    stored = samples(dataset)
    expected = [{"__key__": key, **stored[key]} for key in keys(dataset)]
    convert(dataset, tmp_path / "other", *TARGETS[target])
    opened = shardpack.Dataset(tmp_path / "other")
    assert len(opened) == 50
    assert list(opened) == expected
    assert [opened[number] for number in range(-1, -51, -1)] == expected[::-1]
    assert [opened[sample["__key__"]] for sample in expected] == expected
    loaded = [batch["txt"] for batch in shardpack.Loader(tmp_path / "other", 50, shuffle_buffer=9)]
    assert sorted(loaded[0]) == sorted(sample["txt"] for sample in expected)


def test_what_is_absent_raises_as_in_a_list_or_a_dict(dataset):
    opened = shardpack.Dataset(dataset)
    assert "c0/s0" in opened
    assert "c0/s1" not in opened
    with pytest.raises(KeyError):
        opened["c0/s1"]
    with pytest.raises(IndexError):
        opened[50]


def test_a_split_must_be_named_where_there_are_several(tmp_path):
    write_tree(tmp_path / "source/train", pairs(5))
    write_tree(tmp_path / "source/val", {"x.bin": b"", "x.txt": b""})
    pack(tmp_path / "source", tmp_path / "ds", "--splits", "dirs")
    assert len(shardpack.Dataset(tmp_path / "ds", split="val")) == 1
    for split in (None, "test"):
        with pytest.raises(shardpack.UsageError, match=r"train.*val"):
            shardpack.Dataset(tmp_path / "ds", split=split)
        with pytest.raises(shardpack.UsageError, match=r"train.*val"):
            shardpack.Loader(tmp_path / "ds", 1, split=split)


def test_damage_names_its_shard_and_key_and_spares_the_rest(dataset):
    shard = damage(dataset, b"caption 17")
    opened = shardpack.Dataset(dataset)
    for read in (list, lambda data: data["c2/s17"]):
        with pytest.raises(shardpack.DataError) as caught:
            read(opened)
        assert (caught.value.shard, caught.value.key) == (shard.name, "c2/s17")
    assert pickle.loads(pickle.dumps(caught.value)).key == "c2/s17"
    assert opened["c0/s18"]["txt"] == b"caption 18"


@pytest.mark.parametrize("harm", [lambda path: path.unlink(), lambda path: path.write_bytes(b"")])
def test_a_lost_shard_is_never_passed_over(dataset, harm):
    harm(shard := shards(dataset)[2])
    for source in (shardpack.Dataset, lambda path: shardpack.Loader(path, 4)):
        with pytest.raises(shardpack.DataError, match=shard.name):
            list(source(dataset))


def test_it_reads_without_indexes(dataset):
    expected = list(shardpack.Dataset(dataset))
    shutil.rmtree(dataset / ".shardpack")
    assert list(shardpack.Dataset(dataset)) == expected


def test_a_copy_in_another_process_notices_a_replaced_dataset(dataset, tmp_path):
    pickled = pickle.dumps(shardpack.Dataset(dataset, transform=len))
    assert pickle.loads(pickled)[0] == 3
    pack(tmp_path / "source", dataset, "--overwrite", "--seed", "5")
    with pytest.raises(shardpack.DataError, match="has changed"):
        pickle.loads(pickled)[0]


def test_what_is_no_dataset_is_refused(tmp_path):
    for path in (tmp_path, tmp_path / "absent"):
        with pytest.raises(shardpack.Error, match=str(path)):
            shardpack.Dataset(path)
