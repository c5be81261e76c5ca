"""A Loader concatenates a list of datasets, and mixes a dict of them by weight."""

import collections
import functools
import random

import pytest

import shardpack
from harness import damage, pack, write_tree
from loading import marked, run_ranks
from shardpack import Dataset, Loader, UsageError


def labelled(folder, counts):
    """A dataset whose `txt` is the class's name, and whose keys recur in other such datasets."""
    with shardpack.Writer(folder, classes=list(counts)) as writer:
        names = [name for name, count in counts.items() for _ in range(count)]
        for number, name in enumerate(names):
            writer.write({"__key__": f"k{number}", "txt": name, "cls": list(counts).index(name)})
    return folder


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    return labelled(tmp_path_factory.mktemp("small") / "ds", {"cat": 10, "dog": 10})


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    return labelled(tmp_path_factory.mktemp("large") / "ds", {"dog": 40, "eel": 40})


def test_a_list_is_concatenated(small, large):
    expected = [
        (i, it["__key__"], False) for i, ds in enumerate([small, large]) for it in Dataset(ds)
    ]
    assert marked(Loader([small, large], 7, shuffle=False)) == expected
    shuffled, _ = run_ranks(functools.partial(Loader, (small, large)), 3, 4)
    assert sorted(marked(shuffled)) == sorted(expected)
    assert marked(Loader([small], 7)) == marked(Loader(small, 7))


def test_a_mix_follows_the_weights_in_every_batch(small, large):
    loader = Loader({small: 0.7, large: 0.3}, 10)
    batches = list(loader)
    assert len(batches) == len(loader) == 10
    assert {int(batch["__dataset__"].sum()) for batch in batches} == {3}
    seen = collections.Counter()
    for dataset, key, is_repeat in marked(batches):
        assert is_repeat == ((dataset, key) in seen)
        seen[dataset, key] += 1
    assert collections.Counter((dataset, n) for (dataset, _), n in seen.items()) == {
        (0, 3): 10,
        (0, 4): 10,
        (1, 1): 30,
    }
    assert loader.stats().padded == 0
    assert marked(Loader({small: 7, large: 3}, 10)) == marked(batches)


def test_later_epochs_take_other_samples_of_a_large_dataset(small, large):
    loader = Loader({small: 1, large: 1}, 10)
    assert len({key for _ in range(12) for dataset, key, _ in marked(loader) if dataset == 1}) == 80


@pytest.mark.parametrize("remainder", ["keep", "pad"])
@pytest.mark.parametrize("seed", range(4))
def test_a_mix_resumes_exactly_at_any_size(small, large, remainder, seed):
    rng = random.Random(seed)
    options = {"remainder": remainder, "seed": seed, "shuffle_buffer": rng.randint(1, 40)}
    make = functools.partial(Loader, {small: 0.55, large: 0.45}, **options)
    whole = marked(make(1))
    begun, state = run_ranks(make, 1, 1, steps=rng.randrange(1, 100))
    assert marked(begun + run_ranks(make, 1, 1, state)[0]) == whole

    seen, state = [], None
    for steps in [2, 2, None]:
        batches, state = run_ranks(make, rng.randint(1, 4), rng.randint(2, 5), state, steps)
        seen += marked(batches)
    assert sorted(it for it in seen if not it[2]) == sorted(it for it in whole if not it[2])
    assert collections.Counter(seen) >= collections.Counter(whole)
    assert len(seen) - len(whole) < (20 if remainder == "pad" else 4)


@pytest.mark.parametrize("parse_labels", [False, True])
def test_classes_are_matched_by_name(small, large, parse_labels):
    loader = Loader([small, large], 16, parse_labels=parse_labels)
    assert loader.classes == ["cat", "dog", "eel"]
    for batch in loader:
        assert [loader.classes[int(label)].encode() for label in batch["cls"]] == batch["txt"]
        assert isinstance(batch["cls"], list) != parse_labels


def test_labels_without_class_names_are_not_trusted_in_silence(small, tmp_path):
    with shardpack.Writer(tmp_path / "ds") as writer:
        writer.write({"__key__": "a", "cls": 1})
    with pytest.warns(shardpack.DataWarning, match="has no class names"):
        Loader([small, tmp_path / "ds"], 4)
    assert len(Loader([small, tmp_path / "ds"], 4, fields=["txt"])) == 6


def test_a_field_that_one_dataset_lacks_is_none(small, dataset):
    for batch in Loader([small, dataset], 16):
        assert [value is None for value in batch["bin"]] == list(batch["__dataset__"] == 0)


def test_a_dataset_object_brings_its_own_split(tmp_path):
    write_tree(tmp_path / "source", {"train/a.txt": b"a", "train/b.txt": b"b", "val/c.txt": b"c"})
    pack(tmp_path / "source", tmp_path / "ds", "--splits", "dirs")
    both = [Dataset(tmp_path / "ds", split=split) for split in ["train", "val"]]
    assert sorted(next(iter(Loader(both, 3)))["txt"]) == [b"a", b"b", b"c"]


def test_damage_names_its_own_dataset(small, dataset):
    damage(dataset, b"caption 17")
    with pytest.raises(shardpack.DataError) as raised:
        list(Loader({small: 0.1, dataset: 0.9}, 4))
    assert str(dataset) in str(raised.value)


def test_a_state_of_other_weights_or_datasets_is_refused(small, large):
    state = Loader({small: 1, large: 1}, 4).state_dict()
    for other, told in [
        ({small: 1, large: 2}, "same weights"),
        ([small, large], "same weights"),
        ({large: 1, small: 1}, "dataset="),
    ]:
        with pytest.raises(UsageError, match=told):
            Loader(other, 4).load_state_dict(state)


def test_mistakes_are_refused(small, large):
    for sources, told in [
        ([], "at least one dataset"),
        ({small: 0, large: 1}, "above 0, not 0"),
        ({small: float("nan"), large: 1}, "above 0, not nan"),
        ({small: "1", large: 1}, "above 0, not '1'"),
        ({small: 1e308, large: 1e308}, "finite"),
        ({small: 1e-9, large: 1}, "would have none from this dataset"),
        ([small, small / ".." / "ds"], "listed twice"),
        ([Dataset(small, transform=len)], "Pass transform= to the Loader"),
    ]:
        with pytest.raises(UsageError, match=told):
            Loader(sources, 4)
