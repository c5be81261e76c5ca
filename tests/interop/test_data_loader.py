"""A Loader as the dataset of PyTorch's DataLoader and of torchdata's StatefulDataLoader."""

import itertools
import multiprocessing
import os
import pickle
import subprocess
import sys

import pytest
import torch
from torch.utils.data import DataLoader, IterableDataset, get_worker_info
from torchdata.stateful_dataloader import StatefulDataLoader

from harness import BUILD, samples
from shardpack import DataWarning, Loader, RandomResizedCrop, UsageError

pytestmark = pytest.mark.filterwarnings("ignore:This DataLoader will create", "ignore:.*set_vital")


def keys_of(batches):
    return [batch["__key__"] for batch in batches]


def epochs_of(dataset, count, **options):
    loader = Loader(dataset, 4, **options)
    return [keys_of(loader) for _ in range(count)]


class Wrapper(IterableDataset):
    def __init__(self, loader):
        self.loader = loader

    def __iter__(self):
        yield from self.loader


@pytest.mark.parametrize("workers", [0, 1, 2, 3, 9])
def test_workers_give_the_batches_of_a_plain_loop(packed, workers):
    def make():
        crop = RandomResizedCrop(8, flip=True)
        return Loader(packed[0], 3, split="train", decode=crop, rank=1, world_size=2)

    plain, batches = make(), DataLoader(make(), batch_size=None, num_workers=workers)
    assert len(batches) == len(plain) < 9
    for _ in range(2):
        for found, expected in zip(batches, plain, strict=True):
            assert found["__key__"] == expected["__key__"]
            assert found["txt"] == expected["txt"]
            assert torch.equal(found["image"], torch.from_dlpack(expected["image"]))


@pytest.mark.parametrize(
    ("start", "persistent", "wrap"),
    [
        *itertools.product(["fork"], [False, True], [False, True]),
        ("spawn", False, False),
        ("spawn", True, True),
        ("forkserver", False, True),
        ("forkserver", True, False),
    ],
)
def test_the_parent_decides_where_the_workers_start(dataset, start, persistent, wrap):
    multiprocessing.set_forkserver_preload(["torch"])
    expected, saver, loader = epochs_of(dataset, 7), Loader(dataset, 4), Loader(dataset, 4)
    saver.set_epoch(3)
    list(itertools.islice(saver, 3))
    how = {"multiprocessing_context": start, "persistent_workers": persistent}
    batches = DataLoader(Wrapper(loader) if wrap else loader, None, num_workers=2, **how)
    assert keys_of(batches) == expected[0]
    loader.load_state_dict(saver.state_dict())
    loader.set_epoch(3)
    assert keys_of(batches) == expected[3][3:]
    assert keys_of(batches) == expected[4]
    assert loader.epoch == 5
    assert keys_of(loader) == expected[5]
    if persistent or start == "fork":
        assert keys_of(batches) == expected[6]
        loader.set_epoch(1)
        assert keys_of(batches) == expected[1]


@pytest.mark.parametrize("persistent", [False, True])
def test_a_loop_that_ends_early_does_not_confuse_the_next(dataset, persistent):
    wrapper = Wrapper(Loader(dataset, 4))
    batches = DataLoader(wrapper, None, num_workers=4, persistent_workers=persistent)
    for number, expected in enumerate(epochs_of(dataset, 8)):
        torch.manual_seed(0)  # so every set of workers has the same seed
        steps = 1 if number % 2 == 0 else None
        assert keys_of(itertools.islice(batches, steps)) == expected[:steps]


def test_ranks_that_are_forked_from_one_parent_count_their_own_epochs(dataset):
    batches = DataLoader(Loader(dataset, 4), None, num_workers=2)
    expected = epochs_of(dataset, 2)

    def rank():
        assert [keys_of(batches), keys_of(batches)] == expected

    ranks = [multiprocessing.get_context("fork").Process(target=rank) for _ in range(2)]
    for process in ranks:
        process.start()
    for process in ranks:
        process.join()
    assert [process.exitcode for process in ranks] == [0, 0]
    rank()


def test_the_parent_does_not_guess_the_workers_position(dataset):
    loader = Loader(dataset, 4)
    next(iter(DataLoader(loader, None, num_workers=2)))
    for copy in [loader, pickle.loads(pickle.dumps(loader))]:
        with pytest.raises(UsageError, match="StatefulDataLoader"):
            copy.state_dict()
        copy.set_epoch(1)
        assert copy.state_dict().items() >= {"epoch": 1, "step": 0}.items()


def with_threads(batch):
    return len(os.listdir("/proc/self/task"))  # noqa: PTH208


def test_the_workers_divide_the_threads(packed):
    def most_threads(workers):
        loader = Loader(packed[0], 16, split="train", decode=RandomResizedCrop(8), threads=16)
        return max(DataLoader(loader, None, num_workers=workers, collate_fn=with_threads))

    assert most_threads(1) - most_threads(4) >= 4


@pytest.mark.parametrize("kind", [DataLoader, StatefulDataLoader])
def test_batches_of_batches_are_refused(dataset, kind):
    pytest.importorskip("nvidia.dali")  # which replaces a part of isinstance()
    with pytest.raises(UsageError, match="batch_size=None"):
        kind(Loader(dataset, 4), num_workers=2)
    pairs = kind(Loader(dataset, 4), 2, collate_fn=keys_of)
    assert [keys for pair in pairs for keys in pair] == epochs_of(dataset, 1)[0]


def test_torch_may_be_imported_after_the_loader_is_created(dataset):
    program = f"""
import sys, shardpack
loader = shardpack.Loader({str(dataset)!r}, 4)
assert isinstance(next(iter(loader)), dict) and not isinstance(loader, dict)
assert "torch" not in sys.modules
from torch.utils.data import DataLoader
print(*(key for batch in DataLoader(loader, None, num_workers=2) for key in batch["__key__"]))
"""
    environment = os.environ | {"PYTHONPATH": str(BUILD / "python")}
    printed = subprocess.check_output([sys.executable, "-c", program], env=environment, text=True)
    assert printed.split() == [key for keys in epochs_of(dataset, 2)[1] for key in keys]


class OwnRanks(IterableDataset):
    """Each worker takes one of `loaders`, or else creates its own."""

    def __init__(self, folder, loaders):
        self.folder, self.loaders = folder, loaders

    def __iter__(self):
        worker = get_worker_info()
        if self.loaders:
            loader = self.loaders[worker.id]
        else:
            loader = Loader(self.folder, 4, rank=worker.id, world_size=worker.num_workers)
        loader.set_epoch(1)
        return iter(loader)


@pytest.mark.parametrize("in_parent", [False, True])
def test_workers_with_ranks_of_their_own_give_each_sample_once(dataset, in_parent):
    loaders = [Loader(dataset, 4, rank=rank, world_size=2) for rank in range(2 * in_parent)]
    found = keys_of(DataLoader(OwnRanks(dataset, loaders), None, num_workers=2))
    assert sorted(key for keys in found for key in keys) == sorted(samples(dataset))


def test_a_rank_that_may_be_meant_for_one_worker_is_refused_in_the_other(dataset):
    wrapper = Wrapper(Loader(dataset, 4, rank=0, world_size=2))
    with pytest.raises(UsageError, match="would return the same samples"):
        list(DataLoader(wrapper, None, num_workers=2))


class SetsEpoch(Wrapper):
    def __iter__(self):
        self.loader.set_epoch(3)
        return iter(self.loader)


def test_an_epoch_that_is_set_in_the_workers_counts(dataset):
    batches = DataLoader(SetsEpoch(Loader(dataset, 4)), None, num_workers=2)
    assert keys_of(batches) == keys_of(batches) == epochs_of(dataset, 4)[3]


class DividesAgain(Wrapper):
    def __iter__(self):
        worker = get_worker_info()
        return itertools.islice(self.loader, worker.id, None, worker.num_workers)


@pytest.mark.filterwarnings("error::shardpack.DataWarning")
def test_a_dataset_that_divides_the_batches_again_is_warned_of(dataset):
    with pytest.raises(DataWarning, match="samples are lost"):
        list(DataLoader(DividesAgain(Loader(dataset, 4)), None, num_workers=2))


@pytest.mark.parametrize(("workers", "persistent"), [(0, False), (1, False), (3, False), (3, True)])
def test_a_stateful_data_loader_resumes_at_every_step(dataset, workers, persistent):
    def make():
        loader = Loader(dataset, 5)
        return StatefulDataLoader(loader, None, num_workers=workers, persistent_workers=persistent)

    saver, seen, states = make(), [], []
    for _ in range(3):
        for batch in saver:
            seen.append(batch["__key__"])
            states.append((len(seen), saver.state_dict()))
        states.append((len(seen), saver.state_dict()))
    plain = Loader(dataset, 5)
    assert seen == [keys for _ in range(3) for keys in keys_of(plain)]
    for done, state in states[2:9]:
        resumed = make()
        resumed.load_state_dict(pickle.loads(pickle.dumps(state)))
        loops = itertools.chain.from_iterable(itertools.repeat(resumed))
        assert keys_of(itertools.islice(loops, len(seen) - done)) == seen[done:]


def test_a_stateful_data_loaders_workers_refuse_other_sizes(dataset):
    saver = StatefulDataLoader(Loader(dataset, 4), None, num_workers=2)
    next(iter(saver))
    resumed = StatefulDataLoader(Loader(dataset, 5), None, num_workers=2)
    resumed.load_state_dict(saver.state_dict())
    with pytest.raises(UsageError, match="its state has batch_size=4"):
        list(resumed)
