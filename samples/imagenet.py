"""Trains ResNet-50 on ImageNet with the standard recipe, on any number of GPUs or CPUs.

    shardpack pack imagenet -o ds --splits dirs --labels dirs
    torchrun --standalone --nproc-per-node 8 samples/imagenet.py ds

Run it again to continue from the checkpoint at the exact sample, even with another number of
processes or another batch size.
"""

import argparse
import math
import os
from pathlib import Path
from typing import Any

import torch
import torch.distributed as distributed
import torchvision
from torch import nn
from torchvision import transforms

import shardpack

MEAN, STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
RATE_PER_SAMPLE = 0.1 / 256  # the learning rate grows with the batch size of all ranks together
WARM_UP = 5 / 90  # of the run
AUGMENT = transforms.Compose(
    [
        transforms.ToPILImage(),
        transforms.RandAugment(),
        transforms.ToTensor(),
        transforms.Normalize(MEAN, STD),
    ]
)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("dataset", help="Folder of a dataset with class labels and the splits train and val")
    add("--model", default="resnet50", help="Model from torchvision (default: resnet50)")
    add("--size", type=int, default=224, help="Side of the crops in pixels (default: 224)")
    add("--epochs", type=int, default=90, help="Number of epochs (default: 90)")
    add("--batch-size", type=int, default=128, help="Samples per step and rank (default: 128)")
    add("--randaugment", action="store_true", help="Apply RandAugment to the training crops")
    add("--checkpoint", type=Path, default="imagenet.pt", help="File (default: imagenet.pt)")
    add("--save-every", type=int, default=1000, help="Steps between checkpoints (default: 1000)")
    add("--stop-after", type=int, help="Save and stop after this many steps, for a short job")
    return parser.parse_args()


def augment(sample: dict[str, Any]) -> dict[str, Any]:
    return sample | {"image": AUGMENT(sample["image"])}


def make_loaders(args: argparse.Namespace) -> tuple[shardpack.Loader, shardpack.Loader]:
    normalized: dict[str, Any] = {"normalize": (MEAN, STD), "channels_first": True}
    # RandAugment needs the pixels before they are normalised, so augment() does both.
    pixels = {"transform": augment} if args.randaugment else normalized
    crop = shardpack.RandomResizedCrop(args.size, flip=True)
    centre = shardpack.CenterCrop(args.size, resize=args.size * 256 // 224)
    source = args.dataset, args.batch_size
    return (
        shardpack.Loader(*source, split="train", decode=crop, remainder="drop", **pixels),
        shardpack.Loader(*source, split="val", decode=centre, shuffle=False, **normalized),
    )


class Run:
    """The model, the optimizer and the loaders of one rank."""

    def __init__(self, args: argparse.Namespace, device: torch.device) -> None:
        self.device, self.checkpoint = device, args.checkpoint
        self.loader, self.val_loader = make_loaders(args)
        network = torchvision.models.get_model(args.model, num_classes=len(self.loader.classes))
        self.model = nn.parallel.DistributedDataParallel(network.to(device))
        self.optimizer = torch.optim.SGD(network.parameters(), 0, momentum=0.9, weight_decay=1e-4)
        self.parts = {"model": network, "optimizer": self.optimizer, "loader": self.loader}
        # The schedule counts samples, so it does not depend on the number of ranks.
        self.seen = 0
        self.total = args.epochs * len(shardpack.Dataset(args.dataset, split="train"))

    def predict(self, batch: dict[str, Any]) -> tuple[torch.Tensor, torch.Tensor]:
        images = torch.as_tensor(batch["image"]).to(self.device, non_blocking=True)
        labels = torch.as_tensor(batch["cls"]).to(self.device, non_blocking=True)
        with torch.autocast(self.device.type, torch.bfloat16, enabled=self.device.type == "cuda"):
            return self.model(images).float(), labels

    def train_step(self, batch: dict[str, Any]) -> None:
        samples = len(batch["__key__"]) * distributed.get_world_size()
        self.seen += samples
        done = self.seen / self.total
        factor = min(done / WARM_UP, (1 + math.cos(math.pi * done)) / 2)
        self.optimizer.param_groups[0]["lr"] = RATE_PER_SAMPLE * samples * factor
        self.optimizer.zero_grad()
        nn.functional.cross_entropy(*self.predict(batch)).backward()
        self.optimizer.step()

    def validate(self) -> str:
        self.model.eval()
        counts = torch.zeros(2, dtype=torch.int64, device=self.device)  # correct, total
        with torch.no_grad():
            for batch in self.val_loader:
                scores, labels = self.predict(batch)
                counts[0] += (scores.argmax(1) == labels).sum()
                counts[1] += len(labels)
        distributed.all_reduce(counts)  # the ranks have seen each sample exactly once
        self.model.train()
        return f"top-1 accuracy {counts[0] / counts[1]:.2%} on {counts[1]} samples"

    def save(self) -> None:
        if distributed.get_rank() == 0:
            states = {name: part.state_dict() for name, part in self.parts.items()}
            unfinished = self.checkpoint.with_name(f"{self.checkpoint.name}.tmp")
            torch.save(states | {"seen": self.seen}, unfinished)
            unfinished.replace(self.checkpoint)

    def load(self) -> None:
        states = torch.load(self.checkpoint, map_location=self.device)
        for name, part in self.parts.items():
            part.load_state_dict(states[name])
        self.seen = states["seen"]


def report(text: str) -> None:
    if distributed.get_rank() == 0:
        print(text, flush=True)


def train(run: Run, args: argparse.Namespace) -> None:
    steps = 0
    for epoch in range(run.loader.epoch, args.epochs):
        for batch in run.loader:
            run.train_step(batch)
            steps += 1
            is_last = run.loader.epoch > epoch
            if not is_last and (steps % args.save_every == 0 or steps == args.stop_after):
                run.save()
                if steps == args.stop_after:
                    return
        report(f"epoch {epoch}: {run.seen} samples so far, {run.validate()}")
        run.save()
        if steps == args.stop_after:
            return


def main() -> None:
    args = parse_arguments()
    device = torch.device("cpu")
    if torch.cuda.is_available():
        device = torch.device("cuda", int(os.environ["LOCAL_RANK"]))
        torch.cuda.set_device(device)
    distributed.init_process_group("nccl" if device.type == "cuda" else "gloo")
    torch.manual_seed(0)
    run = Run(args, device)
    if args.checkpoint.exists():
        run.load()
        report(f"continuing in epoch {run.loader.epoch} after {run.seen} samples")
    train(run, args)
    report(str(run.loader.stats()))
    del run  # Gloo can deadlock at exit if DistributedDataParallel outlives the process group
    distributed.destroy_process_group()


if __name__ == "__main__":
    main()
