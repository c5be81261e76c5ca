"""What the Loader refuses about device= and gpu_decode=, which needs no GPU."""

from pathlib import Path

import pytest

from shardpack import Loader, Resize, UsageError

CROP = {"decode": Resize(8)}


@pytest.mark.skipif(Path("/dev/nvidiactl").exists(), reason="this machine has an NVIDIA driver")
@pytest.mark.parametrize("device", ["cuda", "cuda:1", 0])
@pytest.mark.parametrize("share", ["auto", 0, 0.5])
def test_without_a_driver_the_loader_says_so_at_once(photos, device, share):
    with pytest.raises(UsageError, match=r"needs an NVIDIA GPU, but .*(driver|CUDA).* Omit device"):
        Loader(photos, 4, device=device, gpu_decode=share, **CROP)


def test_the_cpu_is_a_device_too(photos):
    plain, named = (next(iter(Loader(photos, 4, **CROP, **it))) for it in [{}, {"device": "cpu"}])
    assert (plain["image"] == named["image"]).all()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        *(
            ({"device": it, **CROP}, 'device must be "cuda"')
            for it in ["gpu", "cuda:", "cuda:-1", "cuda:0\n", "mps", -1, True, 1.0, b"cuda", ""]
        ),
        *(
            ({"device": "cuda", "gpu_decode": it, **CROP}, "gpu_decode must be")
            for it in [-0.1, 1.5, float("nan"), True, None, "50%"]
        ),
        ({"gpu_decode": 0.5, **CROP}, "gpu_decode requires device"),
        ({"device": "cuda"}, "device requires decode="),
        ({"device": "cuda:0", "transform": dict, **CROP}, "transform works on NumPy arrays"),
        ({"device": "cuda", "collate": dict, **CROP}, "collate works on NumPy arrays"),
        ({"dtype": "bfloat16", **CROP}, 'bfloat16, so it requires device="cuda"'),
    ],
)
def test_an_impossible_argument_is_refused(photos, arguments, message):
    with pytest.raises(UsageError, match=message):
        Loader(photos, 4, **arguments)
