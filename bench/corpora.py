"""The sets of loose files that the benchmark packs."""

import itertools
import os
import random
import subprocess
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path


@dataclass(frozen=True)
class Corpus:
    name: str
    folder: Path
    samples: int
    files: int
    labelled: bool
    distinct: int = 0  # the number of images, after which they repeat

    def paths(self) -> list[Path]:
        """The files of a corpus of images, in the order in which they were made."""
        return sorted(self.folder.glob("*/*"), key=lambda path: int(path.stem.split("_")[1]))


def load_photographs(folder, build):
    """Up to 1,000 JPEGs from `folder`, or made-up ones if it is None."""
    if folder is None:
        with tempfile.TemporaryDirectory() as made:
            subprocess.run([build / "samples/make_demo_images", made, "200"], check=True)
            return load_photographs(Path(made), build)
    paths = sorted(path for path in folder.rglob("*") if path.suffix.lower() in (".jpg", ".jpeg"))
    if not paths:
        raise SystemExit(f"{folder}: it holds no JPEG files; name a folder of photographs")
    return [path.read_bytes() for path in paths[:1000]]


def make_photos(folder, samples, photographs, name="photos", suffix="JPEG"):
    """The photographs over and over, 200 to a class folder, and in two folders at least."""
    per_class = min(200, -(-samples // 2))
    for number, content in zip(range(samples), itertools.cycle(photographs)):
        label = f"n{number // per_class:08}"
        (folder / label).mkdir(parents=True, exist_ok=True)
        (folder / label / f"{label}_{number}.{suffix}").write_bytes(content)
    return Corpus(
        name, folder, samples, samples, labelled=True, distinct=min(samples, len(photographs))
    )


def make_small(folder, samples):
    """Pairs of 1 to 7 kB of noise and a one-line caption, 1,000 to a folder."""
    rng = random.Random(1)
    for first in range(0, samples, 1000):
        group = folder / f"d{first // 1000:05}"
        group.mkdir(parents=True)
        for number in range(first, min(first + 1000, samples)):
            (group / f"s{number}.bin").write_bytes(rng.randbytes(rng.randint(1000, 7000)))
            (group / f"s{number}.txt").write_text(f"a caption of sample {number}")
    return Corpus("small", folder, samples, files=2 * samples, labelled=False)


def make_deep(folder, files):
    """Tiny files, each a sample, in a tree with ten entries in each folder."""
    digits = len(str(files - 1))
    for first in range(0, files, 10):
        parent = folder.joinpath(*f"{first:0{digits}}"[:-1])
        parent.mkdir(parents=True, exist_ok=True)
        for number in range(first, min(first + 10, files)):
            (parent / f"sample_{number:09}.bin").write_bytes(b"%100d" % number)
    return Corpus("deep", folder, files, files, labelled=False)


def flatten(deep):
    """Moves the files into one folder, which is much faster than deleting and making them."""
    flat = deep.folder.with_name("flat")
    flat.mkdir()
    for parent, _, names in os.walk(deep.folder):
        for name in names:
            Path(parent, name).rename(flat / name)
    return replace(deep, name="flat", folder=flat)
