"""The Python package under PyTorch, and its crops beside torchvision's."""

import io
import re
import subprocess

import numpy
import pytest
import torch
from launch import torchrun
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
    printed = torchrun(2, ROOT / "samples/train.py", tmp_path / "ds", "--epochs", "6")
    losses = [float(loss) for loss in re.findall(r"loss (\S+)", printed)]
    assert len(losses) == 6
    assert losses[-1] < losses[0] / 2


def test_the_imagenet_recipe_continues_on_another_number_of_ranks(packed, tmp_path):
    def run(ranks, *options):
        small = ["--size", "32", "--epochs", "2", *options]
        return torchrun(ranks, ROOT / "samples/imagenet.py", packed[0], *small, folder=tmp_path)

    assert "epoch" not in run(2, "--batch-size", "4", "--stop-after", "3", "--randaugment")
    # 24 of the 37 samples have been seen. One rank takes 12 more, and then 6 of the next epoch.
    second = run(1, "--batch-size", "6", "--stop-after", "3")
    assert "continuing in epoch 0 after 24 samples" in second
    assert re.search(r"epoch 0: 36 samples so far, .* on 6 samples", second)
    third = run(2, "--batch-size", "5")
    assert "continuing in epoch 1 after 42 samples" in third
    assert re.search(r"epoch 1: 72 samples so far, .* on 6 samples", third)
    # The 17 samples that are left cannot fill a batch, but the epoch must still be validated.
    assert "epoch 2:" not in run(1, "--epochs", "3", "--batch-size", "10", "--stop-after", "2")
    assert "epoch 2: 92 samples so far" in run(1, "--epochs", "3", "--batch-size", "20")
