"""The Loader's floats, bicubic crops and masks beside torchvision's transforms of PIL images."""

import numpy
import pytest
import torch
from PIL import Image
from torchvision import transforms
from torchvision.transforms import InterpolationMode, functional

from harness import samples
from images import encoded, opened, photograph
from shardpack import CenterCrop, Loader, RandomResizedCrop, Writer

MEAN, STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
BICUBIC, BILINEAR, NEAREST = (
    InterpolationMode[name] for name in ("BICUBIC", "BILINEAR", "NEAREST")
)


@pytest.fixture(scope="module")
def segmented(tmp_path_factory):
    folder = tmp_path_factory.mktemp("segmented")
    with Writer(folder / "ds") as writer:
        for n, size in enumerate([(500, 375), (333, 500), (160, 120), (640, 427)] * 2):
            image = photograph(size, n)
            photo = encoded(image, "JPEG", quality=92, subsampling=2 * (n // 4))
            writer.write({"jpg": photo, "png": encoded(image.quantize(21), "PNG")})
    return folder / "ds"


def one_batch(dataset, framing, **options):
    (batch,) = Loader(dataset, 8, decode=framing, mask_field="png", **options)
    return batch


def by_torchvision(dataset, batch, framing, field, mode):
    stored, results = samples(dataset), []
    for key, crop, flipped in zip(
        *map(batch.get, ["__key__", "__crop__", "__flipped__"]), strict=True
    ):
        image = opened(stored[key][field])
        if isinstance(framing, CenterCrop):
            image = functional.center_crop(functional.resize(image, 256, mode), 224)
        else:
            left, top, width, height = map(int, crop)
            image = functional.resized_crop(image, top, left, height, width, [224, 224], mode)
        results.append(numpy.asarray(functional.hflip(image) if flipped else image, int))
    return numpy.stack(results)


@pytest.mark.parametrize("dtype", [torch.float32, torch.float16])
def test_floats_are_those_of_to_tensor_and_normalize(segmented, dtype):
    framing = RandomResizedCrop(224, flip=True)
    normalize = (torch.tensor(MEAN), torch.tensor(STD))
    batch = one_batch(segmented, framing, normalize=normalize, dtype=dtype, channels_first=True)
    transform = transforms.Compose([transforms.ToTensor(), transforms.Normalize(MEAN, STD)])
    images = map(Image.fromarray, one_batch(segmented, framing)["image"])
    expected = torch.stack([transform(image) for image in images]).to(dtype)
    ours = torch.from_dlpack(batch["image"])
    torch.testing.assert_close(ours, expected, rtol=0, atol=0, check_stride=True)


@pytest.mark.parametrize(
    "framing",
    [
        RandomResizedCrop(224, flip=True, interpolation=BICUBIC),
        CenterCrop(224, resize=256, interpolation="bicubic"),
    ],
    ids=["random", "centre"],
)
def test_bicubic_images_are_near_torchvisions_and_masks_are_equal(segmented, framing):
    batch = one_batch(segmented, framing)
    bicubic, bilinear = (
        abs(by_torchvision(segmented, batch, framing, "jpg", mode) - batch["image"]).mean()
        for mode in (BICUBIC, BILINEAR)
    )
    assert bicubic < min(bilinear, 1)
    masks = by_torchvision(segmented, batch, framing, "png", NEAREST)
    numpy.testing.assert_array_equal(batch["mask"], masks)
