"""A dataset with something for every name of a query, and what each of its samples holds."""

import json
import random

from harness import pack, report, write_tree
from images import encoded, photograph

CLASSES = ["ant", "bee", "cow"]


def described(count=30, seed=0):
    """Returns the files, and for each key its values."""
    rng = random.Random(seed)
    files, values = {}, {}
    for number in range(count):
        split, label = "val" if number % 5 == 0 else "train", number % 3
        key = f"{split}/{CLASSES[label]}/p{number}"
        size = rng.randint(16, 64), rng.randint(16, 64)
        meta = {"similarity": round(rng.random(), 3), "tags": ["a"] * (number % 3)}
        own = {
            "jpg": encoded(photograph(size, number), "JPEG"),
            "txt": rng.choice(["a red hat", "Étoile", "it's 5"]).encode(),
            "json": json.dumps(meta).encode(),
        }
        files |= {f"{key}.{field}": content for field, content in own.items()}
        values[key] = meta | {
            "split": split,
            "cls": label,
            "width": size[0],
            "height": size[1],
            "txt": own["txt"].decode(),
            "bytes": sum(map(len, own.values())) + 1,
        }
    return files, values


def pack_described(folder, *options, count=30):
    """Returns the dataset, and for each key its values."""
    files, values = described(count)
    source = write_tree(folder / "described", files)
    pack(source, folder / "ds", "--splits", "dirs", "--labels", "dirs", "--shards", "3", *options)
    return folder / "ds", values


def listing(dataset, where, **options):
    return report("shardpack", "ls", dataset, "--where", where, **options)


def selected(dataset, where):
    return {sample["key"] for sample in listing(dataset, where)["sample_list"]}
