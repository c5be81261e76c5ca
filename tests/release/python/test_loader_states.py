"""Checkpoints that release 0.1.0's Loader saved still resume at the very next sample."""

import pytest

import shardpack
from release_inputs import FROZEN, frozen

# Each has a Loader's arguments, a state_dict(), and the batches of the two loops that followed it.
CHECKPOINTS = frozen("loader_states.json")


def make_loader(arguments, **more):
    arguments = arguments | more
    if arguments.pop("random_crop", False):
        arguments["decode"] = shardpack.RandomResizedCrop(4, flip=True)
    return shardpack.Loader(FROZEN / "loader-dataset", **arguments)


def describe(batch):
    """The keys. One that pads the batch ends in `*`, and a decoded one is followed by its crop."""
    words = []
    for n, key in enumerate(batch["__key__"]):
        words.append(key + "*" * bool(batch["__repeat__"][n]))
        if "image" in batch:
            crop = ",".join(f"{float(number):g}" for number in batch["__crop__"][n])
            words.append(f"({crop}{',flipped' * bool(batch['__flipped__'][n])})")
    return " ".join(words)


def two_loops(loader):
    return [[describe(batch) for batch in loader] for _ in range(2)]


def state_after(loader, epoch, steps):
    loader.set_epoch(epoch)
    for _ in zip(range(steps), loader, strict=False):
        pass
    return loader.state_dict()


@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize("name", CHECKPOINTS)
def test_a_released_state_resumes_with_the_same_samples(name, threads):
    released = CHECKPOINTS[name]
    loader = make_loader(released["arguments"], threads=threads)
    loader.load_state_dict(released["state"])
    assert two_loops(loader) == released["batches"]


@pytest.mark.parametrize("name", CHECKPOINTS)
def test_the_same_place_gives_the_released_state(name):
    released = CHECKPOINTS[name]
    state = state_after(make_loader(released["arguments"]), *released["epoch_and_steps"])
    assert released["state"].items() <= state.items()
