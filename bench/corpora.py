"""The sets of loose files that the benchmark packs."""

import itertools
import random
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Corpus:
    name: str
    folder: Path
    samples: int
    files: int
    labelled: bool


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


def make_photos(folder, samples, photographs):
    """The photographs over and over, 200 to a class folder."""
    for number, content in zip(range(samples), itertools.cycle(photographs)):
        label = f"n{number // 200:08}"
        (folder / label).mkdir(parents=True, exist_ok=True)
        (folder / label / f"{label}_{number}.JPEG").write_bytes(content)
    return Corpus("photos", folder, samples, files=samples, labelled=True)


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


def make_many(folder, files, shape):
    """Tiny files, each a sample: `flat` in one folder, or `deep` with ten entries in each."""
    digits = len(str(files - 1))
    for first in range(0, files, 10):
        parent = folder.joinpath(*(f"{first:0{digits}}"[:-1] if shape == "deep" else ""))
        parent.mkdir(parents=True, exist_ok=True)
        for number in range(first, min(first + 10, files)):
            (parent / f"sample_{number:09}.bin").write_bytes(b"%100d" % number)
    return Corpus(shape, folder, files, files, labelled=False)
