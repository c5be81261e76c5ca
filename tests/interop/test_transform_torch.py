"""A Loader's transform with the real PyTorch and torchvision."""

import os
import subprocess
import sys

import pytest
import torch
from PIL import Image
from torchvision import transforms, tv_tensors

import shardpack
from harness import BUILD

AUGMENT = transforms.Compose([transforms.RandAugment(), transforms.ToTensor()])


def augment(sample):
    return {"image": AUGMENT(Image.fromarray(sample["image"])), "noise": torch.rand(())}


def loader_of(packed, size=4, **options):
    crop = shardpack.RandomResizedCrop(48, flip=True)
    return shardpack.Loader(packed[0], size, split="train", decode=crop, **options)


def assert_same(batches, expected):
    assert len(expected) == 10
    for batch, other in zip(batches, expected, strict=True):
        assert list(batch["__key__"]) == other["__key__"]
        assert torch.equal(batch["image"], other["image"])
        assert torch.equal(batch["noise"], other["noise"])


def test_randaugment_is_repeatable_and_leaves_the_programs_generator_alone(packed):
    state = torch.get_rng_state()
    expected = list(loader_of(packed, transform=augment, threads=1))
    assert torch.equal(torch.get_rng_state(), state)
    assert (expected[0]["image"].shape, expected[0]["noise"].shape) == ((4, 3, 48, 48), (4,))
    assert len({float(it) for batch in expected for it in batch["noise"]}) == 37
    torch.manual_seed(5)
    assert_same(loader_of(packed, transform=augment, threads=3), expected)


@pytest.mark.parametrize(("workers", "context"), [(0, None), (3, "fork"), (1, "spawn")])
def test_a_dataloader_gets_the_same_batches(packed, workers, context):
    loader = loader_of(packed, transform=augment)
    loader.set_epoch(0)
    wrapped = torch.utils.data.DataLoader(
        loader, batch_size=None, num_workers=workers, multiprocessing_context=context
    )
    assert_same(wrapped, list(loader_of(packed, transform=augment)))


@pytest.mark.parametrize("size", [2, 20_000])
@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16, torch.bool, torch.complex64])
def test_tensors_stay_tensors(packed, size, dtype):
    def transform(sample):
        values = (torch.arange(2.0 * size, requires_grad=True) % 5 * sample["cls"]).to(dtype)
        ragged = values[: size + sample["cls"] % 2]
        return {"cls": sample["cls"], "even": values.view(size, 2).T, "ragged": ragged}

    batch = next(iter(loader_of(packed, 37, transform=transform)))
    pairs = zip(batch["__key__"], batch["cls"].tolist(), strict=True)
    expected = [transform({"__key__": key, "cls": label}) for key, label in pairs]
    torch.testing.assert_close(batch["even"], torch.stack([it["even"] for it in expected]))
    assert type(batch["ragged"]) is list
    torch.testing.assert_close(batch["ragged"], [it["ragged"] for it in expected])


def test_bounding_boxes_keep_their_type(packed):
    def transform(sample):
        corners = torch.ones(1 + sample["cls"], 4)
        return {"boxes": tv_tensors.BoundingBoxes(corners, format="XYWH", canvas_size=(48, 48))}

    for size in (1, 37):
        for boxes in next(iter(loader_of(packed, size, transform=transform)))["boxes"]:
            assert (boxes.format.name, boxes.canvas_size) == ("XYWH", (48, 48))


def test_a_worker_uses_one_thread_even_after_the_program_has_used_many(packed):
    def multiply(sample):
        ones = torch.ones(400, 400)
        return {"sum": (ones @ ones + ones).mean(), "threads": torch.get_num_threads()}

    threads = torch.get_num_threads()
    torch.set_num_threads(4)
    try:
        multiply({})
        batch = next(iter(loader_of(packed, transform=multiply, timeout=60)))
        assert torch.get_num_threads() == 4
    finally:
        torch.set_num_threads(threads)
    assert (batch["sum"].tolist(), batch["threads"].tolist()) == ([401] * 4, [1] * 4)


def test_a_transform_that_imports_torch_itself_is_seeded_too(packed):
    script = """if True:
        import sys, shardpack

        def draw(sample):
            import torch
            return {"x": torch.rand(())}

        for _ in range(2):
            [batch] = shardpack.Loader(sys.argv[1], 6, split="val", transform=draw)
            print(batch["x"].tolist())
    """
    environment = os.environ | {"PYTHONPATH": str(BUILD / "python")}
    command = [sys.executable, "-c", script, packed[0]]
    before_import, after_import = subprocess.check_output(command, env=environment).splitlines()
    assert before_import == after_import
