"""Dataset.image_sizes(), and batches of one aspect ratio with Buckets."""

import functools
import io
import math
import random

import numpy
import pytest
from PIL import Image

import shardpack
from harness import convert, keys, pack, write_tree
from images import encoded, photograph
from loading import bytes_read_by, firsts, marked, run_ranks
from shardpack import Buckets, Dataset, Loader, UsageError

BUCKETS = Buckets(32, step=8)


def shapes(count, seed=0):
    rng = random.Random(seed)
    return {
        f"p{n}.png": encoded(photograph((rng.randint(20, 90), rng.randint(20, 90)), n), "PNG")
        for n in range(count)
    }


@pytest.fixture(scope="module")
def varied(tmp_path_factory):
    folder = tmp_path_factory.mktemp("varied")
    pack(write_tree(folder / "source", shapes(120)), folder / "ds", "--shards", "4")
    return folder / "ds"


def test_image_sizes_are_those_of_the_stored_images(varied):
    dataset = Dataset(varied)
    sizes = dataset.image_sizes()
    assert sizes.dtype == numpy.int64
    assert sizes.tolist() == [list(Image.open(io.BytesIO(it["png"])).size[::-1]) for it in dataset]


def test_sizes_that_were_not_recorded_are_never_guessed(tmp_path):
    pack(write_tree(tmp_path / "source", shapes(4)), tmp_path / "ds", "--images", "trust")
    for use in [
        Dataset(tmp_path / "ds").image_sizes,
        lambda: Loader(tmp_path / "ds", 2, decode=BUCKETS),
    ]:
        with pytest.raises(UsageError, match=r"\(4 images in all\).*convert .* --images check"):
            use()
    convert(tmp_path / "ds", tmp_path / "new", "--images", "check")
    assert Dataset(tmp_path / "new").image_sizes().all()


def test_image_sizes_of_several_images_or_none(tmp_path, dataset):
    with shardpack.Writer(tmp_path / "both") as writer:
        jpeg = encoded(photograph((30, 20)), "JPEG")
        writer.write({"__key__": "a", "jpg": jpeg, "depth.png": shapes(1)["p0.png"]})
    with pytest.raises(UsageError, match="Choose one with image_field="):
        Dataset(tmp_path / "both").image_sizes()
    assert Dataset(tmp_path / "both").image_sizes("jpg").tolist() == [[20, 30]]
    with pytest.raises(UsageError, match="no sample has an image"):
        Dataset(dataset).image_sizes()


def test_the_sizes_of_the_usual_buckets():
    tall = [
        (1024, 256),
        (960, 256),
        (896, 256),
        (832, 256),
        (768, 320),
        (704, 320),
        (640, 384),
        (576, 448),
    ]
    assert Buckets(512).sizes == [*tall, (512, 512), *[size[::-1] for size in reversed(tall)]]
    assert Buckets(512, max_ratio=1).sizes == [(512, 512)]
    assert {side % 32 for size in Buckets(224).sizes for side in size} == {0}


def test_each_image_is_in_the_bucket_of_the_nearest_ratio(varied):
    dataset = Dataset(varied)
    for batch in Loader(varied, 4, decode=Buckets(32, step=8, crop="center")):
        height, width = batch["image"].shape[1:3]
        for i, key in enumerate(batch["__key__"]):
            source = Image.open(io.BytesIO(dataset[key]["png"]))
            assert batch["__original_size__"][i].tolist() == [source.height, source.width]
            distances = {
                size: abs(math.log(size[1] / size[0] * source.height / source.width))
                for size in BUCKETS.sizes
            }
            assert distances[height, width] == pytest.approx(min(distances.values()))
            left, top, box_width, box_height = batch["__crop__"][i]
            assert box_width / box_height == pytest.approx(width / height)
            assert box_width == source.width or box_height == source.height
            assert abs(2 * left + box_width - source.width) < 2
            box = (left, top, left + box_width, top + box_height)
            expected = numpy.asarray(source.resize((width, height), Image.BILINEAR, box), float)
            assert abs(batch["image"][i] - expected).mean() < 1.5


@pytest.mark.parametrize("remainder", ["keep", "pad", "drop"])
@pytest.mark.parametrize("ranks", [1, 3])
@pytest.mark.filterwarnings("ignore:.*too few images")
def test_ranks_take_equal_steps_and_nothing_is_lost_in_silence(varied, remainder, ranks):
    options = {"decode": BUCKETS, "remainder": remainder, "shuffle_buffer": 16}
    loaders = [Loader(varied, 5, rank=rank, world_size=ranks, **options) for rank in range(ranks)]
    shares = [list(loader) for loader in loaders]
    assert {len(share) for share in shares} == {len(loaders[0])}
    batches = [batch for share in shares for batch in share]
    seen = firsts(batches)
    assert len(set(seen)) == len(seen) == 120 - loaders[0].stats().dropped
    assert (len(seen) < 120) == (remainder == "drop")
    assert len(marked(batches)) == len(seen) + sum(it.stats().padded for it in loaders)
    assert ({len(batch["image"]) for batch in batches} == {5}) == (remainder != "keep")
    assert marked(loaders[0]) != marked(shares[0])


def test_a_bucket_that_is_always_dropped_is_warned_of(varied):
    with pytest.warns(shardpack.DataWarning, match=r"the same \d+ images in every epoch"):
        Loader(varied, 16, decode=BUCKETS, remainder="drop")


def test_buckets_resume_exactly_and_at_other_sizes(varied):
    make = functools.partial(Loader, varied, decode=BUCKETS, shuffle_buffer=16)
    begun, state = run_ranks(make, 1, 4, steps=9)
    resumed = begun + run_ranks(make, 1, 4, state)[0]
    for batch, expected in zip(resumed, make(4), strict=True):
        assert batch["__key__"] == expected["__key__"]
        assert numpy.array_equal(batch["image"], expected["image"])
    middle, state = run_ranks(make, 3, 5, state, steps=2)
    assert sorted(firsts(begun + middle + run_ranks(make, 2, 3, state)[0])) == sorted(keys(varied))
    with pytest.raises(UsageError, match="the state has buckets="):
        Loader(varied, 4, decode=Buckets(32, step=16), shuffle_buffer=16).load_state_dict(state)


def test_a_mix_in_buckets_has_the_same_length_in_every_epoch(varied, photos):
    loader = Loader({varied: 1, photos: 1}, 6, decode=BUCKETS, fields=[])
    for _ in range(4):
        batches = list(loader)
        assert len(batches) == len(loader)
        assert sum(int(batch["__dataset__"].sum()) for batch in batches) == 80
        assert len(marked(batches)) == 160


def test_a_compressed_shard_is_read_in_linear_time(tmp_path):
    files = shapes(300)
    pack(
        write_tree(tmp_path / "source", files),
        tmp_path / "ds",
        "--compress",
        "gzip",
        "--shards",
        "1",
    )
    stored = next((tmp_path / "ds").glob("*.tar.gz")).stat().st_size
    loader = Loader(tmp_path / "ds", 8, decode=BUCKETS, shuffle=False, shuffle_buffer=8)
    assert bytes_read_by(lambda: list(loader)) < 1.5 * stored


@pytest.mark.parametrize(
    ("options", "told"),
    [
        ({"size": (512, 768)}, "size must be an integer"),
        ({"size": 500, "step": 64}, "not a multiple of 64"),
        ({"size": 512, "max_ratio": 0.5}, "at least 1"),
        ({"size": 4096, "step": 1}, "at most 1024"),
        ({"size": 512, "crop": "top"}, "crop must be one of"),
    ],
)
def test_mistakes_are_refused(options, told):
    with pytest.raises(UsageError, match=told):
        Buckets(**options)
