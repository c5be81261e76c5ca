"""The Loader crops progressive JPEGs as it does baseline ones, and still sees their damage."""

import pytest
from PIL import Image

import shardpack
from harness import pack, write_tree
from images import distance, encoded, opened, photograph


@pytest.mark.parametrize("side", [12, 32, 150])
def test_progressive_crops_agree_with_pillow(tmp_path, side):
    # Smooth, because DCT scaling and Pillow filter fine detail differently.
    image = photograph((42, 32)).resize((333, 250), Image.BICUBIC)
    files = {
        f"{sampling}.jpg": encoded(image, "JPEG", progressive=True, subsampling=sampling)
        for sampling in range(3)
    }
    files["gray.jpg"] = encoded(image.convert("L"), "JPEG", progressive=True)
    pack(write_tree(tmp_path / "source", files), tmp_path / "ds")
    loader = shardpack.Loader(tmp_path / "ds", 4, decode=shardpack.RandomResizedCrop(side))
    for _ in range(6):
        (batch,) = loader
        for key, pixels, crop in zip(
            batch["__key__"], batch["image"], batch["__crop__"], strict=True
        ):
            left, top, width, height = crop
            whole = opened(files[f"{key}.jpg"]).convert("RGB")
            expected = whole.resize(
                (side, side), Image.BILINEAR, (left, top, left + width, top + height)
            )
            assert distance(Image.fromarray(pixels), expected) < 4


def test_a_cut_in_the_last_scan_is_reported_whatever_the_crop(tmp_path):
    intact = encoded(photograph((333, 250)), "JPEG", progressive=True)
    files = {"intact.jpg": intact, "cut.jpg": intact[:-60] + intact[-2:]}
    pack(write_tree(tmp_path / "source", files), tmp_path / "ds", "--images", "trust")
    crop = shardpack.CenterCrop(16, resize=200)
    loader = shardpack.Loader(tmp_path / "ds", 1, decode=crop, on_corrupt="replace")
    with pytest.warns(UserWarning, match="cannot be decoded"):
        list(loader)
    assert {error.key for error in loader.stats().errors} == {"cut"}
