"""The Python package under PyTorch, and its crops beside torchvision's."""

import io
import os
import re
import socket
import subprocess
import sys

import numpy
import pytest
import torch
from torchvision.transforms.v2 import functional

import shardpack
from harness import BUILD, ROOT, pack, samples, write_tree
from images import encoded, opened, photograph


@pytest.mark.filterwarnings("ignore:.*pin_memory")
@pytest.mark.parametrize("start", ["fork", "spawn"])
def test_a_data_loader_gives_each_sample_once(packed, start):
    folder, expected = packed
    dataset = shardpack.Dataset(folder, split="train")
    assert dataset[0]["__key__"] in dataset
    loader = torch.utils.data.DataLoader(
        dataset,
        batch_size=5,
        shuffle=True,
        num_workers=2,
        pin_memory=True,
        persistent_workers=True,
        prefetch_factor=3,
        multiprocessing_context=start,
    )
    for _ in range(2):
        found = [
            (image, caption.decode(), int(label))
            for batch in loader
            for image, caption, label in zip(batch["jpg"], batch["txt"], batch["cls"], strict=True)
        ]
        assert sorted(found) == expected["train"]


class Batches(torch.utils.data.IterableDataset):
    def __init__(self, loader):
        self.loader = loader

    def __iter__(self):
        return (batch["__key__"] for batch in self.loader)


@pytest.mark.parametrize("persistent", [False, True])
@pytest.mark.parametrize("start", ["fork", "spawn"])
def test_a_loader_refuses_workers_that_would_repeat_it(dataset, start, persistent):
    batches = Batches(shardpack.Loader(dataset, 4))
    how = {"multiprocessing_context": start, "persistent_workers": persistent}
    with pytest.raises(shardpack.UsageError, match="num_workers=0"):
        list(torch.utils.data.DataLoader(batches, None, num_workers=2, **how))
    found = [key for keys in torch.utils.data.DataLoader(batches, None) for key in keys]
    assert sorted(found) == sorted(samples(dataset))


class WorkersBatches(torch.utils.data.IterableDataset):
    def __init__(self, folder):
        self.folder = folder

    def __iter__(self):
        worker = torch.utils.data.get_worker_info()
        loader = shardpack.Loader(self.folder, 4, rank=worker.id, world_size=worker.num_workers)
        loader.set_epoch(1)
        return (batch["__key__"] for batch in loader)


def test_workers_with_ranks_of_their_own_give_each_sample_once(dataset):
    batches = torch.utils.data.DataLoader(WorkersBatches(dataset), None, num_workers=2)
    assert sorted(key for keys in batches for key in keys) == sorted(samples(dataset))


def test_a_writer_takes_tensors(output):
    with shardpack.Writer(output) as writer:
        writer.write({"__key__": "a", "npy": torch.eye(2), "cls": torch.tensor(3)})
        with pytest.raises(shardpack.UsageError, match="detach"):
            writer.write({"npy": torch.ones(2, requires_grad=True)})
    stored = samples(output)["a"]
    assert numpy.load(io.BytesIO(stored["npy"])).tolist() == [[1, 0], [0, 1]]
    assert stored["cls"] == b"3"


def torchvisions(framing, image, crop, flipped):
    if isinstance(framing, shardpack.Resize):
        return functional.resize(image, [224, 224])
    if isinstance(framing, shardpack.CenterCrop):
        return functional.center_crop(functional.resize(image, [256]), [224])
    left, top, width, height = map(int, crop)
    part = functional.resized_crop(image, top, left, height, width, [224, 224])
    return functional.horizontal_flip(part) if flipped else part


@pytest.mark.parametrize(("kind", "most"), [("PNG", 0.5), ("JPEG", 4)])
@pytest.mark.parametrize(
    "framing",
    [
        shardpack.Resize(224),
        shardpack.CenterCrop(224, resize=256),
        shardpack.RandomResizedCrop(224, flip=True),
    ],
    ids=repr,
)
def test_pixels_agree_with_torchvision(tmp_path, framing, kind, most):
    sizes = [(500, 375), (333, 500), (100, 81), (640, 480), (1200, 901), (2001, 1900)]
    files = {f"{n}.img.png": encoded(photograph(size, n), kind) for n, size in enumerate(sizes)}
    pack(write_tree(tmp_path / "source", files), tmp_path / "ds")
    stored = samples(tmp_path / "ds")
    (batch,) = shardpack.Loader(tmp_path / "ds", len(sizes), decode=framing)
    tensor = torch.from_dlpack(batch["image"])
    assert tensor.data_ptr() == batch["image"].ctypes.data
    columns = (batch[name] for name in ("__key__", "image", "__crop__", "__flipped__"))
    for key, ours, crop, flipped in zip(*columns, strict=True):
        theirs = torchvisions(framing, opened(stored[key]["png"]), crop, flipped)
        assert numpy.abs(numpy.asarray(theirs, float) - ours).mean() < most


def test_the_sample_learns_under_torchrun(tmp_path):
    subprocess.run([BUILD / "samples/make_demo_images", tmp_path / "images"], check=True)
    pack(tmp_path / "images", tmp_path / "ds", "--labels", "dirs", "--shards", "3")
    with socket.create_server(("127.0.0.1", 0)) as free:
        place = ["--master-addr", "127.0.0.1", "--master-port", str(free.getsockname()[1])]
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node", "2", *place]
    printed = subprocess.run(
        [*torchrun, ROOT / "samples/train.py", tmp_path / "ds", "--epochs", "6"],
        env=os.environ | {"PYTHONPATH": str(BUILD / "python"), "GLOO_SOCKET_IFNAME": "lo"},
        stdout=subprocess.PIPE,
        text=True,
        timeout=300,
        check=True,
    ).stdout
    losses = [float(loss) for loss in re.findall(r"loss (\S+)", printed)]
    assert len(losses) == 6
    assert losses[-1] < losses[0] / 2
