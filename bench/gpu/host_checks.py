"""Checks of the bundled Python module that need no GPU."""

import re
from pathlib import Path

from step import need, need_shardpack, need_torch, run_one_of


def cpu_loader(data: Path) -> None:
    shardpack = need_shardpack()
    assert shardpack.check(data / "kinds")["ok"]
    shapes = [
        batch["image"].shape
        for batch in shardpack.Loader(data / "kinds", 1, decode=shardpack.Resize(32))
    ]
    assert shapes == [(1, 32, 32, 3)] * len(shardpack.Dataset(data / "kinds"))
    print(f"{len(shapes)} images were decoded by {shardpack.__file__}")
    shardpack._native.load_nvjpeg()
    print("nvJPEG is", *set(re.findall(r"/.*libnvjpeg.*", Path("/proc/self/maps").read_text())))


def beside_pytorch(data: Path) -> None:
    """Each brings a libjpeg of its own. This step also pays for PyTorch's slow first import."""
    torch, torchvision, shardpack = need_torch("cpu"), need("torchvision"), need_shardpack()
    print(f"PyTorch {torch.__version__} for CUDA {torch.version.cuda}")
    batch = next(
        iter(shardpack.Loader(data / "photos", 8, decode=shardpack.FullSize(), fields=["jpg"]))
    )
    for content, pixels in zip(batch["jpg"], batch["image"], strict=True):
        encoded = torch.frombuffer(bytearray(content), dtype=torch.uint8)
        theirs = torchvision.io.decode_image(encoded, torchvision.io.ImageReadMode.RGB)
        error = (theirs.permute(1, 2, 0).float() - torch.from_dlpack(pixels)).abs().mean()
        assert error < 3, f"a mean difference of {error} from torchvision"
    shardpack._native.load_nvjpeg()
    maps = Path("/proc/self/maps").read_text()
    print(*sorted(set(re.findall(r"/\S*lib(?:\w*jpeg|stdc|cuda|tbb)\S*", maps))), sep="\n")


def usage_error(data: Path) -> None:
    shardpack = need_shardpack()
    try:
        next(iter(shardpack.Loader(data / "kinds", 1, decode=shardpack.Resize(8), device="cuda")))
    except shardpack.UsageError as error:
        message = str(error)
    else:
        message = "a batch was made without a GPU"
    print(message)
    assert "driver" in message or "needs a GPU" in message


if __name__ == "__main__":
    run_one_of(cpu_loader, beside_pytorch, usage_error)
