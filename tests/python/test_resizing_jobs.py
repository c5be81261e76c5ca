"""A Loader resumes at another world size or batch size with exactly the samples not yet seen."""

import collections
import functools
import random

import pytest

import shardpack
from harness import keys, pack, pairs, write_tree
from loading import firsts, marked, run_ranks
from shardpack import Loader, UsageError


@pytest.mark.parametrize("remainder", ["keep", "drop", "pad"])
@pytest.mark.parametrize("codec", ["none", "gzip"])
def test_each_sample_is_seen_once_through_several_changes(tmp_path, remainder, codec):
    write_tree(tmp_path / "source", pairs(150))
    pack(tmp_path / "source", tmp_path / "ds", "--shards", "5", "--compress", codec)
    for seed in range(8):
        rng = random.Random(seed)
        options = {
            "remainder": remainder,
            "shuffle": seed > 0,
            "shuffle_buffer": rng.randint(1, 60),
        }
        make = functools.partial(Loader, tmp_path / "ds", seed=seed, **options)
        seen, state = [], None
        for steps in [2, 1, 2, None]:
            ranks, size = rng.randint(1, 4), rng.randint(2, 6)
            batches, state = run_ranks(make, ranks, size, state, steps)
            seen += batches
        dropped = set(keys(tmp_path / "ds")) - set(firsts(seen))
        assert len(firsts(seen)) + len(dropped) == 150
        assert len(dropped) < (ranks * size if remainder == "drop" else 1)
        assert (state["epoch"], state["step"], state["version"]) == (1, 0, 1)


def test_a_changed_epoch_resumes_exactly_and_the_next_one_is_whole(dataset):
    make = functools.partial(Loader, dataset, shuffle_buffer=7)
    _, state = run_ranks(make, 3, 2, steps=2)
    rest, _ = run_ranks(make, 1, 4, state)
    begun, later = run_ranks(make, 1, 4, state, steps=3)
    assert later["earlier"] == [[3, 2, 2]]
    assert later["version"] == 2, "the first release would ignore `earlier`"

    loader, fresh = make(4), make(4)
    loader.load_state_dict(later)
    loader.set_epoch(0)
    assert marked(begun) + marked(loader) == marked(rest)
    fresh.set_epoch(1)
    assert marked(loader) == marked(fresh)


def test_crops_do_not_depend_on_the_change(photos):
    def crops(batches):
        return {
            key: image.tobytes()
            for batch in batches
            for key, image in zip(batch["__key__"], batch["image"], strict=True)
        }

    make = functools.partial(Loader, photos, decode=shardpack.RandomResizedCrop(8, flip=True))
    begun, state = run_ranks(make, 2, 4, steps=2)
    assert crops(begun + run_ranks(make, 3, 2, state)[0]) == crops(make(5))


def test_a_rank_with_nothing_left_gets_a_marked_repeat(dataset):
    make = functools.partial(Loader, dataset)
    count = len(keys(dataset))
    begun, state = run_ranks(make, 1, count - 2, steps=1)
    rest, _ = run_ranks(make, 5, 4, state)
    assert sorted(firsts(begun + rest)) == sorted(keys(dataset))
    assert collections.Counter(is_repeat for *_, is_repeat in marked(rest)) == {False: 2, True: 3}


def test_a_rest_too_small_to_keep_is_dropped_and_counted(dataset):
    make = functools.partial(Loader, dataset, remainder="drop")
    _, state = run_ranks(make, 1, 1, steps=len(keys(dataset)) - 3)
    loader = make(4)
    loader.load_state_dict(state)
    assert (loader.epoch, list(loader), loader.epoch) == (0, [], 1)
    assert loader.stats().dropped == 3
    assert len(list(loader)) == len(loader)


@pytest.mark.parametrize(
    ("change", "told"),
    [
        ({"step": 10**6}, "step must be"),
        ({"step": 10**6, "batch_size": 3}, "its epoch has only"),
        ({"earlier": [[1, 2]]}, "not from state_dict"),
        ({"earlier": [[0, 2, 1]]}, "world_size must be"),
        ({"earlier": [[1, 1, 0]] * 1001}, "more than 1,000 times"),
        ({"version": 3}, "Upgrade shardpack"),
        ({"buckets": "8x8"}, "buckets='8x8'"),
    ],
)
def test_an_impossible_state_is_refused(dataset, change, told):
    loader = Loader(dataset, 4)
    with pytest.raises(UsageError, match=told):
        loader.load_state_dict(loader.state_dict() | change)
