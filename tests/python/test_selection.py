"""where= makes a Loader or a Dataset act as if the dataset had only the selected samples."""

import functools
import multiprocessing
import pickle
import random

import pytest

import shardpack
from harness import TARGETS, damage, keys, pack, report, write_tar
from http_mock import WebMock
from images import encoded, photograph
from loading import firsts, run_ranks
from queries import pack_described

WHERE = "width > 30 and json->>'similarity' > 0.3"


def wanted(dataset, values):
    return [
        key
        for key in keys(dataset)
        if (v := values[key])["split"] == "train" and v["width"] > 30 and v["similarity"] > 0.3
    ]


@pytest.mark.parametrize("target", ["tar", "tar.gz", "mds"])
def test_a_dataset_has_only_the_selection(tmp_path, target):
    path, values = pack_described(tmp_path, *TARGETS[target], count=100)
    expected = wanted(path, values)
    dataset = pickle.loads(pickle.dumps(shardpack.Dataset(path, split="train", where=WHERE)))
    assert [sample["__key__"] for sample in dataset] == expected
    assert [dataset[i]["__key__"] for i in range(len(dataset))] == expected
    assert [key for key in keys(path) if key in dataset] == expected
    assert dataset[expected[-1]]["txt"].decode() == values[expected[-1]]["txt"]
    assert list(dataset.image_sizes()[:, 1]) == [values[key]["width"] for key in expected]


@pytest.mark.parametrize("seed", range(12))
def test_ranks_get_each_selected_sample_once_also_after_a_resume(source, output, seed):
    rng = random.Random(seed)
    pack(source, output, "--shards", "7")
    order = keys(output)
    expected = rng.sample(
        order[: rng.choice([25, 50])], rng.randint(13, 24)
    )  # some shards have none
    where = f"key in ({', '.join(map(repr, expected))})"
    make = functools.partial(
        shardpack.Loader, output, where=where, seed=seed, remainder="pad", shuffle_buffer=5
    )
    start, state = run_ranks(make, 2, 3, steps=1)
    rest, _ = run_ranks(make, 3, 2, state)
    assert sorted(firsts(start + rest)) == sorted(expected)
    assert {len(batch["__key__"]) for batch in rest} == {2}
    assert {key for batch in rest for key in batch["__key__"]} <= set(expected)


def test_a_state_belongs_to_its_selection(dataset):
    state = shardpack.Loader(dataset, 2, where="txt < 'caption 3'").state_dict()
    shardpack.Loader(dataset, 2, where="not txt >= 'caption 3'").load_state_dict(state)
    for where in (None, "txt > 'caption 3'"):
        with pytest.raises(shardpack.UsageError, match="dataset"):
            shardpack.Loader(dataset, 2, where=where).load_state_dict(state)


def test_buckets_and_mixes_count_only_the_selection(tmp_path):
    path, values = pack_described(tmp_path, count=100)
    loader = shardpack.Loader(
        path, 4, split="train", where=WHERE, decode=shardpack.Buckets(32, step=8)
    )
    assert sorted(firsts(list(loader))) == sorted(wanted(path, values))
    ants, bees = (shardpack.Dataset(path, split="train", where=f"cls = {n}") for n in range(2))
    mixed = [key for batch in shardpack.Loader({ants: 3, bees: 1}, 4) for key in batch["__key__"]]
    assert len(mixed) == len(ants) + len(bees)
    assert sum("/ant/" in key for key in mixed) == pytest.approx(0.75 * len(mixed), abs=1)
    both = firsts(list(shardpack.Loader([ants, bees], 4, where=WHERE)))
    assert sorted(both) == sorted(key for key in wanted(path, values) if "/cow/" not in key)
    with pytest.raises(shardpack.UsageError, match="listed twice"):
        shardpack.Loader([ants, shardpack.Dataset(path, split="train", where="cls < 2")], 4)


def test_damage_counts_only_in_the_selection_and_replacements_come_from_it(dataset):
    damage(dataset, b"caption 7")
    assert len(firsts(list(shardpack.Loader(dataset, 5, where="key != 'c1/s7'")))) == 49
    loader = shardpack.Loader(dataset, 1, where="key like 'c1/%'", on_corrupt="replace")
    with pytest.warns(Warning, match="s7"):
        assert {batch["__key__"][0][:2] for batch in loader} == {"c1"}


def test_bad_expressions_raise_and_null_warns(dataset):
    for where, cause in [
        ("widht", "where=? is not valid"),
        ("0", "no sample"),
        (5, "SQL"),
        ("", "SQL"),
    ]:
        with pytest.raises(shardpack.UsageError, match=cause):
            shardpack.Loader(dataset, 2, where=where)
    with pytest.warns(Warning, match="NULL for 1 sample"):
        assert len(shardpack.Dataset(dataset, where="nullif(key, 'c0/s0') != ''")) == 49


def count_selected(path):
    return len(shardpack.Dataset(path, where="key like 'c0/%'"))


def test_a_forked_child_can_select_after_its_parent(dataset):
    assert count_selected(dataset) == 17
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(count_selected, [dataset]).get(60) == 17


def test_the_loader_reads_remote_shards_through_a_local_index(tmp_path, output):
    entries = [(f"k{n}.jpg", encoded(photograph((20 + 8 * n, 32)), "JPEG")) for n in range(6)]
    with WebMock({"0.tar": write_tar(tmp_path / "0.tar", entries).read_bytes()}) as web:
        report("shardpack", "index", web.address + "/0.tar", "-o", output)
        decode, cache = shardpack.Buckets(32, step=8), tmp_path / "cache"
        loader = shardpack.Loader(output, 2, where="width > 30", decode=decode, cache_dir=cache)
        assert sorted(firsts(list(loader))) == ["k2", "k3", "k4", "k5"]
        assert any(path.is_file() for path in cache.rglob("*"))
