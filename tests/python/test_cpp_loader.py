"""The C++ Loader, as samples/load_batches.cpp uses it, gives the batches that Python's does."""

import subprocess

import shardpack
from harness import BUILD


def test_both_loaders_give_the_same_batches(photos, tmp_path):
    loader = shardpack.Loader(
        photos,
        32,
        decode=shardpack.RandomResizedCrop(224, flip=True),
        normalize=((0.485, 0.456, 0.406), (0.229, 0.224, 0.225)),
        channels_first=True,
        rank=1,
        world_size=2,
    )
    for epoch in range(3):  # each run of the program resumes from the checkpoint
        command = [BUILD / "samples/load_batches", photos, tmp_path / "checkpoint", str(epoch + 1)]
        assert subprocess.check_output([*command, "1", "2"], text=True).splitlines() == [
            f"epoch {epoch}: {len(batch['image'])} images, first {batch['__key__'][0]} of class "
            f"{batch['cls'][0]}, value {batch['image'].flat[0]:.6g}"
            for batch in loader
        ]
