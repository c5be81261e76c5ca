"""Trains a small classifier on a labelled dataset, in any number of processes.

To try it on the demo dataset:

    ./dev demo
    torchrun --standalone --nproc-per-node 2 samples/train.py build/demo/ds
"""

import argparse

import torch
import torch.distributed as distributed
from torch import nn

import shardpack


def make_model(classes: int) -> nn.Module:
    layers: list[nn.Module] = []
    for inputs, outputs in [(3, 16), (16, 32), (32, 64)]:
        layers += [nn.Conv2d(inputs, outputs, 3, 2, 1), nn.BatchNorm2d(outputs), nn.ReLU()]
    return nn.Sequential(*layers, nn.AdaptiveMaxPool2d(1), nn.Flatten(), nn.Linear(64, classes))


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("dataset", help="Folder of a dataset with class labels")
    parser.add_argument("--epochs", type=int, default=10, help="Number of epochs (default: 10)")
    args = parser.parse_args()

    distributed.init_process_group("gloo")
    torch.manual_seed(0)
    crop = shardpack.RandomResizedCrop(48, scale=(0.7, 1.0), flip=True)
    loader = shardpack.Loader(args.dataset, 16, split="train", decode=crop, remainder="pad")
    model = nn.parallel.DistributedDataParallel(make_model(len(loader.classes)))
    optimizer = torch.optim.Adam(model.parameters(), 3e-3)

    for epoch in range(args.epochs):
        total = torch.zeros(())
        for batch in loader:
            images = torch.from_dlpack(batch["image"]).permute(0, 3, 1, 2) / 255
            loss = nn.functional.cross_entropy(model(images), torch.from_dlpack(batch["cls"]))
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            total += loss.detach()
        distributed.all_reduce(total)
        if distributed.get_rank() == 0:
            print(f"epoch {epoch}: loss {total / len(loader) / distributed.get_world_size():.3f}")
    if distributed.get_rank() == 0:
        print(loader.stats())
    del model  # Gloo can deadlock at exit if DistributedDataParallel outlives the process group
    distributed.destroy_process_group()


if __name__ == "__main__":
    main()
