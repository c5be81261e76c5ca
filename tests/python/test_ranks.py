"""No sample is repeated or lost under launchers, in DataLoader workers, or by an idle iterator."""

import copy
import os
import pickle
import sys
from types import SimpleNamespace

import pytest

from harness import keys
from shardpack import DataWarning, Loader, UsageError

pytestmark = pytest.mark.filterwarnings("error")


def keys_of(batches):
    return [key for batch in batches for key in batch["__key__"]]


@pytest.fixture
def launch(monkeypatch):
    def set_variables(**variables):
        for name, value in variables.items():
            monkeypatch.setenv(name, str(value))

    return set_variables


@pytest.fixture
def become_worker(monkeypatch):
    def become(number, workers):
        info = SimpleNamespace(id=number, num_workers=workers)
        fake = SimpleNamespace(get_worker_info=lambda: info)
        monkeypatch.setitem(sys.modules, "torch.utils.data", fake)

    return become


@pytest.mark.parametrize(
    ("rank", "size"),
    [
        ("SLURM_PROCID", "SLURM_STEP_NUM_TASKS"),
        ("OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"),
        ("PMI_RANK", "PMI_SIZE"),
        ("HOROVOD_RANK", "HOROVOD_SIZE"),
    ],
)
def test_a_launchers_ranks_are_warned_of_or_taken(dataset, launch, rank, size):
    launch(SLURM_PROCID=0, SLURM_STEP_NUM_TASKS=1)  # mpirun may itself run under srun
    seen = []
    for number in range(2):
        launch(**{rank: number, size: 2})
        with pytest.warns(DataWarning, match=f'{size} is 2.*rank="env"'):
            assert len(keys_of(Loader(dataset, 5))) == 50
        assert len(keys_of(Loader(dataset, 5, rank=0, world_size=1))) == 50
        seen += keys_of(Loader(dataset, 5, rank="env"))
    assert sorted(seen) == sorted(keys(dataset))


def test_torchruns_variables_need_no_group(dataset, launch):
    launch(RANK=1, WORLD_SIZE=2, SLURM_PROCID=0, SLURM_STEP_NUM_TASKS=5)
    expected = keys_of(Loader(dataset, 5, rank=1, world_size=2))
    assert keys_of(Loader(dataset, 5, rank="env")) == expected


def test_the_script_of_a_batch_job_is_one_rank(dataset, launch):
    launch(SLURM_NTASKS=4, SLURM_PROCID=0)
    assert len(Loader(dataset, 5)) == len(Loader(dataset, 5, rank="env")) == 10


def test_a_rank_without_a_count_is_not_guessed(dataset, launch):
    launch(PMIX_RANK=3)
    with pytest.warns(DataWarning, match="PMIX_RANK is 3"):
        Loader(dataset, 5)
    with pytest.raises(UsageError, match="number of ranks"):
        Loader(dataset, 5, rank="env")


def test_a_group_that_is_made_after_the_loader_is_noticed(dataset, monkeypatch):
    early, alone = Loader(dataset, 5), Loader(dataset, 5, rank=0, world_size=1)
    group = SimpleNamespace(
        is_available=lambda: True, is_initialized=lambda: True, get_world_size=lambda: 2
    )
    monkeypatch.setitem(sys.modules, "torch.distributed", group)
    list(alone)
    with pytest.warns(DataWarning, match="after init_process_group"):
        list(early)


@pytest.mark.parametrize("ranks", [{}, {"rank": 0, "world_size": 1}, {"rank": 1, "world_size": 3}])
def test_workers_that_would_share_a_rank_are_refused(dataset, become_worker, ranks):
    loader = pickle.loads(pickle.dumps(Loader(dataset, 5, **ranks)))
    become_worker(1, 2)
    with pytest.raises(UsageError, match=r"2 workers .* num_workers=0"):
        list(loader)


@pytest.mark.parametrize("rank", range(4))
def test_two_workers_never_share_a_rank_in_silence(dataset, become_worker, monkeypatch, rank):
    loader = Loader(dataset, 5, rank=rank, world_size=4, shuffle=False)
    become_worker(1 - rank % 2, 2)
    with pytest.warns(DataWarning, match="repeats the samples of any other"):
        list(loader)
    monkeypatch.setattr(os, "getpid", lambda: 0)  # now it is a copy of another process's Loader
    with pytest.raises(UsageError, match="would return the same samples"):
        list(loader)


def test_workers_with_ranks_of_their_own_go_on(dataset, become_worker):
    seen = []
    for rank in range(3):
        for worker in range(2):
            become_worker(worker, 2)
            loader = Loader(dataset, 3, rank=2 * rank + worker, world_size=6)
            loader.set_epoch(1)
            seen += keys_of(loader)
    assert sorted(seen) == sorted(keys(dataset))


def test_a_single_worker_is_told_to_set_the_epoch(dataset, become_worker):
    become_worker(0, 1)
    list(Loader(dataset, 5, shuffle=False))
    with pytest.warns(DataWarning, match="set_epoch"):
        assert len(keys_of(Loader(dataset, 5))) == 50


@pytest.mark.parametrize("shuffle", [False, True])
def test_a_worker_does_not_resume_every_epoch_in_silence(dataset, become_worker, shuffle):
    loader = Loader(dataset, 5, shuffle=shuffle)
    loader.load_state_dict(loader.state_dict() | {"step": 3})
    become_worker(0, 1)
    with pytest.warns(DataWarning, match="set_epoch"):
        assert len(keys_of(loader)) == 35


def test_an_iterator_that_gave_no_batch_uses_nothing_up(dataset):
    whole = Loader(dataset, 5)
    first, second, third = keys_of(whole), keys_of(whole), keys_of(whole)
    loader = Loader(dataset, 5)
    iter(loader)
    batches = iter(loader)
    assert keys_of([next(batches)]) == first[:5]
    iter(loader)
    resumed = Loader(dataset, 5)
    resumed.load_state_dict(loader.state_dict())
    iter(resumed).close()
    assert keys_of(resumed) == first[5:]
    assert [keys_of(it) for it in [iter(resumed), iter(resumed)]] == [second, third]


def test_an_epoch_that_is_set_after_iter_is_for_the_next_loop(dataset):
    whole, loader = Loader(dataset, 5), Loader(dataset, 5)
    begun = iter(loader)
    loader.set_epoch(2)
    assert keys_of(begun) == keys_of(whole)
    whole.set_epoch(2)
    assert keys_of(loader) == keys_of(whole)


def test_a_loop_that_failed_at_once_can_be_tried_again(dataset):
    expected = keys_of(Loader(dataset, 50))
    loader, shard = Loader(dataset, 50), dataset / "train-000000.tar"
    moved = shard.rename(dataset / "moved")
    with pytest.raises(Exception, match="missing"):
        list(loader)
    moved.rename(shard)
    assert keys_of(loader) == expected


def test_a_loader_that_waits_for_a_framework_is_not_used_without_one(dataset, launch, monkeypatch):
    monkeypatch.setitem(sys.modules, "lightning", SimpleNamespace())
    assert len(keys_of(Loader(dataset, 5))) == 50
    launch(SLURM_PROCID=1, SLURM_STEP_NUM_TASKS=2)
    loader = Loader(dataset, 5)
    with pytest.warns(DataWarning, match="SLURM_STEP_NUM_TASKS is 2"):
        len(loader)
    launch(WORLD_SIZE=2)
    loader = Loader(dataset, 5)
    for use in (len, keys_of):
        with pytest.raises(UsageError, match="created before the process group"):
            use(loader)


@pytest.mark.parametrize(
    "duplicate", [copy.copy, copy.deepcopy, lambda it: pickle.loads(pickle.dumps(it))]
)
def test_a_copy_has_the_position_and_goes_its_own_way(dataset, duplicate):
    loader = Loader(dataset, 5, seed=3, rank=1, world_size=2)
    loader.sampler.set_epoch(4)
    batches = iter(loader)
    next(batches)
    state = loader.state_dict()
    assert duplicate(loader).state_dict() == state
    assert (state["epoch"], state["step"]) == (4, 1)
    during = duplicate(loader)
    rest = keys_of(batches)
    assert keys_of(during) == rest
    loader.load_state_dict(state)
    twin = duplicate(loader)
    assert keys_of(twin) == rest
    following = keys_of(twin)
    assert (loader.state_dict(), loader.stats().batches) == (state, 5)
    assert [keys_of(loader), keys_of(loader)] == [rest, following]
