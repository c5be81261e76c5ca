"""What the batches of a Loader with device= contain."""

import copy
import os
import pickle
import warnings

import numpy
import pytest
from fake_gpu import DLPACK_BFLOAT, gpu, shared, tensor_in
from PIL import Image

from harness import damage, pack, write_tree
from images import encoded, photograph
from shardpack import (
    Buckets,
    CenterCrop,
    DataError,
    DataWarning,
    DeviceArray,
    Error,
    FullSize,
    Loader,
    RandomResizedCrop,
    Resize,
    UsageError,
    Writer,
)

pytestmark = pytest.mark.filterwarnings("error")

CROP = RandomResizedCrop(24, flip=True)
NORMALIZE = ((0.485, 0.456, 0.406), (0.229, 0.224, 0.225))


def on_gpu(path, batch_size=16, decode=CROP, **options):
    return Loader(path, batch_size, decode=decode, **{"device": "cuda", **options})


def arrays_of(value):
    return [shared(it) for it in value] if isinstance(value, list) else list(shared(value))


def write(output, count=6, **options):
    with Writer(output, classes=["a", "b"], **options) as writer:
        for n in range(count):
            size = (40 + 3 * n, 50 - n)
            mask = numpy.random.default_rng(n).integers(256, size=size[::-1], dtype="uint8")
            jpeg = encoded(photograph(size, n), "JPEG")
            fields = {"jpg": jpeg, "mask.png": encoded(Image.fromarray(mask), "PNG"), "txt": str(n)}
            writer.write({"__key__": f"k{n}", "cls": n % 2, **fields})
    return output


@pytest.mark.parametrize("dtype", ["uint8", "float16", "float32"])
@pytest.mark.parametrize("channels_first", [False, True])
def test_images_from_the_cpu_keep_their_bits(photos, dtype, channels_first):
    options = {"dtype": dtype, "channels_first": channels_first}
    options["normalize"] = None if dtype == "uint8" else NORMALIZE
    loaders = on_gpu(photos, gpu_decode=0, **options), Loader(photos, 16, decode=CROP, **options)
    for batch, expected in zip(*loaders, strict=True):
        assert list(batch) == list(expected)
        for name, value in batch.items():
            assert isinstance(value, DeviceArray) == (name in ("image", "cls"))
            if isinstance(value, DeviceArray):
                assert (value.shape, value.dtype) == (expected[name].shape, expected[name].dtype)
                assert len(value) == len(batch["__key__"])
            array = shared(value) if isinstance(value, DeviceArray) else value
            numpy.testing.assert_array_equal(array, expected[name], strict=True)
    assert (loaders[0].stats().gpu_decoded, loaders[0].stats().jpeg_decoder) == (0, "the CPU")


def test_bfloat16_is_float32_rounded_to_nearest_even(photos):
    batch = next(iter(on_gpu(photos, gpu_decode=0, dtype="bfloat16", normalize=NORMALIZE)))
    exact = next(iter(Loader(photos, 16, decode=CROP, normalize=NORMALIZE)))["image"].view("uint32")
    assert batch["image"].dtype == "bfloat16"
    assert tensor_in(batch["image"].__dlpack__(max_version=(1, 0))).type_code == DLPACK_BFLOAT
    assert (shared(batch["image"]) == (exact + 0x7FFF + (exact >> 16 & 1)) >> 16).all()


@pytest.mark.parametrize("share", ["auto", 0.5, 1])
@pytest.mark.parametrize(
    "decode", [CROP, Resize((20, 30)), CenterCrop(32), Buckets(32), FullSize(flip=True)], ids=repr
)
def test_nvjpeg_gives_the_same_samples_crops_and_masks(output, decode, share):
    options = {"decode": decode, "mask_field": "mask.png"}
    loader = on_gpu(write(output), 4, gpu_decode=share, **options)
    for batch, expected in zip(loader, Loader(output, 4, **options), strict=True):
        assert (batch["__key__"], batch["txt"]) == (expected["__key__"], expected["txt"])
        assert (batch["__crop__"] == expected["__crop__"]).all()
        assert (shared(batch["cls"]) == expected["cls"]).all()
        for mask, wanted in zip(arrays_of(batch["mask"]), expected["mask"], strict=True):
            numpy.testing.assert_array_equal(mask, wanted, strict=True)
        for image, wanted in zip(arrays_of(batch["image"]), expected["image"], strict=True):
            assert numpy.abs(image.astype(int) - wanted).mean() < 4
    assert "hardware decoder" in loader.stats().jpeg_decoder
    assert share != 1 or loader.stats().gpu_decoded == 6


def test_a_fixed_share_repeats_whatever_the_threads_and_the_batch_size(photos):
    def images(batch_size, **options):
        return {
            key: image.tobytes()
            for batch in on_gpu(photos, batch_size, **options)
            for key, image in zip(batch["__key__"], shared(batch["image"]), strict=True)
        }

    half, none = images(16, gpu_decode=0.5, threads=1), images(16, gpu_decode=0)
    assert half == images(7, gpu_decode=0.5, threads=5)
    assert 10 < sum(half[key] != none[key] for key in half) < 30


def test_a_state_moves_between_the_cpu_and_the_gpu(photos):
    host, device = Loader(photos, 16, decode=CROP), on_gpu(photos)
    batches = iter(host)
    next(batches)
    device.load_state_dict(host.state_dict())
    rest = [batch["__key__"] for batch in batches]
    for restored in [pickle.loads(pickle.dumps(device)), copy.copy(device), device]:
        assert [batch["__key__"] for batch in restored] == rest
    assert device.state_dict() == host.state_dict()


def test_a_corrupt_sample_is_named_or_replaced_with_its_label(output):
    damage(write(output, 12), encoded(photograph((40 + 9, 47), 3), "JPEG"))
    options = {"decode": Resize(8), "image_field": "jpg", "gpu_decode": 1}
    with pytest.raises(DataError, match="k3"):
        list(on_gpu(output, 12, **options))
    with pytest.warns(DataWarning, match="replaced"):
        batch = next(iter(on_gpu(output, 12, on_corrupt="replace", **options)))
    [repeat] = numpy.flatnonzero(batch["__repeat__"])
    rows = [row for row, key in enumerate(batch["__key__"]) if key == batch["__key__"][repeat]]
    assert (shared(batch["image"])[rows[0]] == shared(batch["image"])[rows[1]]).all()
    assert shared(batch["cls"]).tolist() == [int(key[1:]) % 2 for key in batch["__key__"]]


def test_nvjpeg_decodes_images_that_packing_did_not_validate(output):
    loader = on_gpu(write(output, 12, images="trust"), gpu_decode=1, image_field="jpg")
    assert sum(len(batch["image"]) for batch in loader) == loader.stats().gpu_decoded == 12


@pytest.mark.parametrize(("share", "on_gpu_count"), [("auto", 0), (1, 40)])
def test_without_jpeg_units_only_a_share_uses_nvjpeg(photos, share, on_gpu_count):
    gpu.set_up(has_units=False)
    loader = on_gpu(photos, gpu_decode=share)
    with warnings.catch_warnings():  # whether this machine has libnvcuvid decides about a warning
        warnings.filterwarnings("ignore", ".*NVIDIA_DRIVER_CAPABILITIES")
        assert sum(len(batch["image"]) for batch in loader) == 40
    assert loader.stats().gpu_decoded == on_gpu_count
    assert "the hardware decoder is not used" in loader.stats().jpeg_decoder


def test_without_nvjpeg_the_cpu_decodes_unless_a_share_is_asked_for(photos):
    gpu.set_up(failing="nvjpegCreateEx")
    with pytest.warns(DataWarning, match="nvJPEG is not used.*gpu_decode=0"):
        assert sum(len(batch["image"]) for batch in on_gpu(photos)) == 40
    with pytest.raises(Error, match="nvJPEG") as caught:
        list(on_gpu(photos, gpu_decode=0.5))
    assert "--decode" not in str(caught.value)
    del caught


def test_images_that_nvjpeg_cannot_take_are_warned_of(tmp_path, output):
    image = encoded(photograph((32, 24), 1), "JPEG", progressive=True)
    pack(write_tree(tmp_path / "raw", {f"{n}.jpg": image for n in range(80)}), output)
    loader = Loader(output, 16, decode=Resize(8), device="cuda", gpu_decode=1)
    with pytest.warns(DataWarning, match="progressive"):
        assert len(list(loader)) == 5
    assert "0 images decoded on the GPU (nvJPEG" in str(loader.stats())


def test_the_device_is_the_named_one_or_that_of_the_first_batch(photos):
    gpu.set_up(devices=3)
    loaders = [on_gpu(photos, device=device) for device in ["cuda", "cuda:0", numpy.int64(1)]]
    gpu.select_device(2)
    try:
        devices = [next(iter(loader))["cls"].__dlpack_device__() for loader in loaders]
    finally:
        gpu.select_device(0)
    assert devices == [(2, 2), (2, 0), (2, 1)]
    with pytest.raises(UsageError, match="no device cuda:3, since this process sees 3 GPUs"):
        list(on_gpu(photos, device=3))


def test_an_old_driver_is_named_when_the_loader_is_made(photos):
    gpu.set_up(driver=11080)
    with pytest.raises(UsageError, match=r"driver is for CUDA 11\.8"):
        on_gpu(photos)


def test_an_array_follows_the_dlpack_protocol(photos):
    image = next(iter(on_gpu(photos)))["image"]
    assert repr(image) == "DeviceArray(shape=(16, 24, 24, 3), dtype='uint8', device='cuda:0')"
    assert '"dltensor"' in repr(image.__dlpack__())
    for stream in [None, -1, 1, 2]:
        capsule = image.__dlpack__(stream=stream, max_version=(1, 0), dl_device=(2, 0), copy=False)
        tensor = tensor_in(capsule)
        assert (tensor.version[0], tensor.flags, tensor.data % 256, *tensor.device) == (
            1,
            0,
            0,
            2,
            0,
        )
    for request in [{"copy": True}, {"dl_device": (1, 0)}, {"dl_device": (2, 1)}]:
        with pytest.raises(BufferError, match="can be shared but not copied"):
            image.__dlpack__(**request)
    for misuse in [numpy.asarray, pickle.dumps, copy.deepcopy]:
        with pytest.raises(TypeError, match=r"torch\.from_dlpack"):
            misuse(image)
    for stream in ["default", -2, True, 1.0, 1 << 64]:
        with pytest.raises(UsageError, match="stream must be"):
            image.record_stream(stream)


def test_a_forked_child_is_refused_and_leaves_the_gpu_alone(photos):
    loader = on_gpu(photos, 4)
    batches = iter(loader)
    batch = next(batches)
    if (child := os.fork()) == 0:
        status = 1
        try:
            for use in [batch["image"].__dlpack__, lambda: list(loader), lambda: next(batches)]:
                with pytest.raises(UsageError, match="forked"):
                    use()
            del batch, batches, loader, use
            assert len(list(Loader(photos, 20, decode=CROP))) == 2
            status = len(gpu.complaints())
        finally:
            os._exit(min(status, 1))
    assert os.waitpid(child, 0)[1] == 0
    assert len(list(batches)) == 9
