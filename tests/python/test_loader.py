"""shardpack.Loader's batches: order, ranks, resuming and damage."""

import json
import random

import pytest

import shardpack
from harness import damage, keys, pack, pairs, samples, shards, write_tree
from loading import firsts
from shardpack import Loader


def order(batches):
    return [batch["__key__"] for batch in batches]


def test_batches_hold_the_stored_bytes(dataset):
    found = {
        key: {"bin": content, "txt": caption}
        for batch in Loader(dataset, 8)
        for key, content, caption in zip(batch["__key__"], batch["bin"], batch["txt"], strict=True)
    }
    assert found == samples(dataset)
    assert firsts(Loader(dataset, 8, shuffle=False)) == keys(dataset)
    assert set(next(iter(Loader(dataset, 8, fields=["txt"])))) == {"__key__", "__repeat__", "txt"}


def test_the_order_follows_from_seed_and_epoch(dataset):
    loader = Loader(dataset, 8)
    first, second = order(loader), order(loader)
    assert first != second
    assert order(Loader(dataset, 8, seed=1)) != first
    loader = Loader(dataset, 8, threads=5, prefetch=0)
    loader.set_epoch(1)
    assert order(loader) == second


@pytest.mark.parametrize("seed", range(6))
def test_ranks_take_equal_steps_and_each_sample_once(tmp_path, seed):
    rng = random.Random(seed)
    count = rng.randrange(40, 90)
    source = write_tree(tmp_path / "source", pairs(count))
    pack(source, tmp_path / "ds", "--shards", str(rng.choice([1, 2, 7, 13])))
    for remainder in ["keep", "drop", "pad"] * 3:
        ranks, size = rng.randint(1, 6), rng.randint(2, 6)
        options = {
            "world_size": ranks,
            "remainder": remainder,
            "shuffle_buffer": rng.randint(1, 30),
        }
        loaders = [Loader(tmp_path / "ds", size, rank=rank, **options) for rank in range(ranks)]
        shares = [list(loader) for loader in loaders]
        assert {len(share) for share in shares} == {len(loaders[0])}
        seen = [key for share in shares for key in firsts(share)]
        dropped = count % (ranks * size) if remainder == "drop" else 0
        assert len(seen) == len(set(seen)) == count - dropped
        if remainder != "keep":
            assert {len(batch) for share in shares for batch in order(share)} == {size}
        padded = sum(loader.stats().padded for loader in loaders)
        assert padded == (-count % (ranks * size) if remainder == "pad" else 0)


@pytest.mark.parametrize("remainder", ["keep", "drop", "pad"])
def test_any_ranks_state_resumes_at_the_exact_sample(dataset, remainder):
    def make(rank):
        return Loader(dataset, 3, rank=rank, world_size=3, remainder=remainder, shuffle_buffer=5)

    whole, saver = make(2), make(0)
    expected = order(whole) + order(whole) + order(whole)
    states = [json.dumps(saver.state_dict()) for _ in range(2) for _ in saver]
    for done, state in enumerate(states, 1):
        resumed = make(2)
        resumed.load_state_dict(json.loads(state))
        rest = []
        for epoch in range(resumed.epoch, 3):
            resumed.set_epoch(epoch)
            rest += order(resumed)
        assert rest == expected[done:]


def test_a_state_that_does_not_fit_is_refused(dataset, tmp_path):
    state = Loader(dataset, 4).state_dict()
    with pytest.raises(shardpack.UsageError, match="seed=0"):
        Loader(dataset, 4, seed=1).load_state_dict(state)
    pack(tmp_path / "source", dataset, "--overwrite", "--seed", "5")
    with pytest.raises(shardpack.UsageError, match="the state has"):
        Loader(dataset, 4).load_state_dict(state)


def test_a_corrupt_sample_raises_with_its_shard_and_key(dataset):
    shard = damage(dataset, b"caption 17")
    with pytest.raises(shardpack.DataError, match=rf"{shard.name}.*c2/s17"):
        list(Loader(dataset, 4))


@pytest.mark.parametrize("size", [1, 4])
def test_or_it_is_replaced_and_counted(dataset, size):
    stored = samples(dataset)
    sizes = [len(batch) for batch in order(Loader(dataset, size))]
    lost = shards(dataset)[0].stem
    shards(dataset)[0].unlink()
    loader = Loader(dataset, size, on_corrupt="replace")
    with pytest.warns(UserWarning, match=lost):
        batches = list(loader)
    assert [len(batch) for batch in order(batches)] == sizes
    assert sorted(firsts(batches)) == sorted(samples(dataset))
    assert loader.stats().replaced == 50 - len(samples(dataset))
    for batch in batches:
        assert batch["txt"] == [stored[key]["txt"] for key in batch["__key__"]]


def test_replacing_gives_up_when_nothing_is_intact(dataset):
    for shard in shards(dataset):
        shard.write_bytes(b"")
    with pytest.raises(shardpack.DataError, match="are corrupt too"):
        list(Loader(dataset, 4, on_corrupt="replace"))


@pytest.mark.parametrize(
    ("options", "told"),
    [
        ({"batch_size": 0}, "batch_size"),
        ({"batch_size": 2.5}, "batch_size"),
        ({"rank": 2, "world_size": 2}, "rank"),
        ({"rank": 0}, "together"),
        ({"rank": 0, "world_size": 64}, "remainder='pad'"),
        ({"batch_size": 64, "remainder": "drop"}, "cannot fill one batch"),
        ({"fields": ["jpg"]}, "no field 'jpg'"),
        ({"decode": shardpack.Resize(8)}, "image_field="),
        ({"on_corrupt": "skip"}, "'replace'"),
    ],
)
def test_mistakes_are_refused_at_once(dataset, options, told):
    with pytest.raises(shardpack.UsageError, match=told):
        Loader(dataset, **{"batch_size": 4} | options)


def test_a_launched_rank_does_not_take_itself_for_the_only_one(dataset, monkeypatch):
    monkeypatch.setenv("WORLD_SIZE", "2")
    with pytest.raises(shardpack.UsageError, match="init_process_group"):
        Loader(dataset, 4)


def test_labels_can_be_integers_without_decoding(photos, dataset):
    stored = samples(photos)
    for batch in Loader(photos, 16, parse_labels=True):
        assert batch["cls"].tolist() == [int(stored[key]["cls"]) for key in batch["__key__"]]
        assert batch["jpg"] == [stored[key]["jpg"] for key in batch["__key__"]]
    with pytest.raises(shardpack.UsageError, match="needs the field 'cls'"):
        Loader(dataset, 4, parse_labels=True)
