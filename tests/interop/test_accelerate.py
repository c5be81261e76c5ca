"""A bare Loader under accelerate. Run as a program, this file makes every check on each rank."""

import itertools
import pickle
import sys
import warnings

import pytest
import torch
from accelerate import Accelerator, DataLoaderConfiguration
from accelerate.utils import gather_object
from launch import run_python, torchrun
from torch.utils.data import DataLoader, IterableDataset

from shardpack import Buckets, Dataset, DataWarning, Loader, Resize, UsageError


def make_loader(folder, batch_size=4, **options):
    return Loader(
        folder, batch_size, **{"split": "train", "decode": Resize(4), "tensors": True} | options
    )


def keys_of(batches):
    return [batch["__key__"] for batch in batches]


def epochs_of(accelerator, folder, count):
    ranks = {"rank": accelerator.process_index, "world_size": accelerator.num_processes}
    loader = make_loader(folder, **ranks)
    return [keys_of(loader) for _ in range(count)]


def model_and_optimizer():
    model = torch.nn.Linear(48, 1)
    return model, torch.optim.SGD(model.parameters(), 0.01)


def check_training(folder, early):
    accelerator = Accelerator(cpu=True, gradient_accumulation_steps=3)
    model, optimizer, loader = accelerator.prepare(*model_and_optimizer(), early)
    for expected in epochs_of(accelerator, folder, 2):
        steps = []
        for batch in loader:
            with accelerator.accumulate(model):
                accelerator.backward(model(batch["image"].flatten(1) / 255).mean())
                optimizer.step()
                optimizer.zero_grad()
            steps.append((batch["__key__"], accelerator.sync_gradients))
        last = len(loader)
        assert steps == [(keys, n % 3 == 0 or n == last) for n, keys in enumerate(expected, 1)]
    next(iter(loader))
    assert not accelerator.gradient_state.in_dataloader
    for _ in pickle.loads(pickle.dumps(loader)):  # a copy is not prepared
        assert not accelerator.gradient_state.in_dataloader


def check_devices(folder):
    accelerator = Accelerator(cpu=True)
    loaders = make_loader(folder), make_loader(folder)
    accelerator.prepare(*loaders, device_placement=[True, False])
    accelerator.state.device, cpu = torch.device("meta"), accelerator.device
    assert [next(iter(loader))["cls"].device.type for loader in loaders] == ["meta", "cpu"]
    accelerator.state.device = cpu


def check_arrays_stay_numpy_by_default(folder):
    accelerator, count = Accelerator(cpu=True), 0
    for batch in accelerator.prepare(Loader(folder, 4, split="train", decode=Resize(4))):
        count += len(accelerator.gather_for_metrics(torch.from_numpy(batch["cls"])))
    assert count == len(Dataset(folder, split="train"))


def check_metrics(folder):
    accelerator = Accelerator(cpu=True)
    labels = {sample["__key__"]: int(sample["cls"]) for sample in Dataset(folder, split="train")}
    cases = [{"batch_size": size} for size in (2, 4, 6, 40)]
    cases += [{"batch_size": size, "remainder": "pad"} for size in (1, 4, 40)]
    cases += [{"decode": Buckets(64), "remainder": "pad"}]
    for options in cases:
        loader, found = accelerator.prepare(make_loader(folder, **options)), []
        for batch in loader:
            keys = accelerator.gather_for_metrics(batch["__key__"])
            cls, more = accelerator.gather_for_metrics((batch["cls"], {"crop": batch["__crop__"]}))
            assert more["crop"].shape == (len(keys), 4)
            found += zip(keys, cls.tolist(), strict=True)
            losses = accelerator.gather_for_metrics(torch.ones(options.get("batch_size", 4)))
            assert len(losses) == len(keys)
            for other in (torch.tensor(1), torch.ones(50)):
                total = accelerator.gather_for_metrics(other).sum()
                assert total == other.sum() * accelerator.num_processes
        assert sorted(found) == sorted(labels.items())
    plain = accelerator.prepare(DataLoader(range(7), 2))
    assert sum(len(accelerator.gather_for_metrics(batch)) for batch in plain) == 7


def check_checkpoints(folder, work):
    def start(**options):
        accelerator = Accelerator(cpu=True)
        loader = make_loader(folder, **options)
        return accelerator, accelerator.prepare(*model_and_optimizer(), loader)[2]

    accelerator, loader = start()
    expected = epochs_of(accelerator, folder, 3)
    list(loader)
    for step, _ in enumerate(loader, 1):
        accelerator.save_state(f"{work}/{step}")
    accelerator.wait_for_everyone()
    for step, skips in itertools.product([2, len(loader)], [False, True]):
        accelerator, loader = start()
        accelerator.load_state(f"{work}/{step}")
        if skips or step < len(loader):
            rest = accelerator.skip_first_batches(loader, step) if skips else loader
            assert keys_of(rest) == expected[1][step:]
        assert keys_of(loader) == expected[2]

    accelerator, loader = start()
    rest = accelerator.skip_first_batches(loader, 3)
    ends = [(batch["__key__"], accelerator.gradient_state.end_of_dataloader) for batch in rest]
    assert ends == [(keys, keys == expected[0][-1]) for keys in expected[0][3:]]
    assert len(rest) == len(ends) == loader.stats().batches

    accelerator, loader = start(batch_size=7)
    accelerator.load_state(f"{work}/2")
    own = expected[1][:2] + keys_of(accelerator.skip_first_batches(loader, 2))
    seen = [key for keys in gather_object(own) for key in keys]
    assert len(seen) == len(set(seen)) == 37


class Wrapper(IterableDataset):
    def __init__(self, loader):
        self.loader = loader

    def __iter__(self):
        return (batch["cls"] for batch in self.loader)


def check_refusals(folder):
    accelerator = Accelerator(cpu=True)
    with pytest.raises(UsageError, match="Loader itself"):
        accelerator.prepare(DataLoader(make_loader(folder), None))
    with pytest.raises(UsageError, match=r"to prepare\(\)"):
        accelerator.prepare_data_loader(make_loader(folder))
    if accelerator.num_processes == 1:
        return
    wrapped = DataLoader(Wrapper(make_loader(folder)), 1)
    config = DataLoaderConfiguration(dispatch_batches=False)
    with pytest.raises(UsageError, match="Loader itself"):
        list(Accelerator(cpu=True, dataloader_config=config).prepare(wrapped))
    dispatched = accelerator.prepare(wrapped)
    if accelerator.is_main_process:  # the only one that reads
        with pytest.raises(UsageError, match="Loader itself"):
            list(dispatched)

    loader, (model, optimizer) = make_loader(folder), model_and_optimizer()
    scheduler = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, len(loader))
    accelerator.prepare(model, optimizer, loader, scheduler)
    with pytest.raises(DataWarning, match="may end early"):
        next(iter(loader))


def test_one_process(packed, tmp_path):
    assert run_python(__file__, packed[0], tmp_path).split() == ["passed"]


def test_two_ranks(packed, tmp_path):
    assert torchrun(2, __file__, packed[0], tmp_path).count("passed") == 2


if __name__ == "__main__":
    warnings.simplefilter("error", DataWarning)
    dataset, work = sys.argv[1:]
    check_training(dataset, early=make_loader(dataset))
    check_devices(dataset)
    check_arrays_stay_numpy_by_default(dataset)
    check_metrics(dataset)
    check_checkpoints(dataset, work)
    check_refusals(dataset)
    Accelerator(cpu=True).end_training()
    print("passed")
