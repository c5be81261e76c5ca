"""The inputs from which release 0.1.0's results were recorded. Changing one changes the hashes."""

import gzip
import hashlib
import json
import os
import shutil
import subprocess
import zipfile

from harness import BUILD, ROOT, read_tree, write_tar, write_tree

FROZEN = ROOT / "tests/data/release-0.1.0"


def frozen(name):
    return json.loads((FROZEN / name).read_text())


def shell(script, folder):
    """Runs commands in `folder`, with the tools under test on the PATH."""
    return subprocess.run(
        ["bash", "-ec", script],
        cwd=folder,
        env=os.environ | {"PATH": f"{BUILD}/bin:{os.environ['PATH']}", "CUDA_VISIBLE_DEVICES": ""},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        timeout=120,
        check=False,
    )


def noise(seed, size):
    return hashlib.shake_128(str(seed).encode()).digest(size)


def mixed_samples(numbers):
    """Samples of `bin`, `txt` and `json` in three classes, some with names that need escaping."""
    files = {}
    for n in numbers:
        stem = f"c{n % 3}/" + [f"s{n}", f"s{n}", f"shot {n}.v2", f"é{'n' * 110}{n}"][n % 4]
        files[f"{stem}.bin"] = noise(n, [0, 1, 511, 512, 513, 97 * n, 7000][n % 7])
        files[f"{stem}.txt"] = b"caption %d " % n * (n % 9 + 1)
        files[f"{stem}.json"] = json.dumps({"who": f"w{n % 2}", "lead_time": n + 1}).encode()
    return files


def tables_for(names):
    rows = [(name, f"café {n}", name[:3], n / 4) for n, name in enumerate(names)]
    header = ("path", "caption", "label", "score")
    lines = [",".join(map(str, row)) for row in [header, *rows[1:], ("gone.jpg", "x", "cat", 0)]]
    coco = {
        "images": [{"id": n, "file_name": name} for n, name in enumerate(names)],
        "annotations": [
            {"id": n, "image_id": n // 2, "category_id": 1, "bbox": [1.5, 2, 3, n + 1]}
            for n in range(20)
        ],
        "categories": [{"id": 1, "name": "cat"}],
    }
    records = (json.dumps(dict(zip(header, row, strict=True))) for row in rows)
    return {
        "table.csv": "\n".join(lines).encode(),
        "table-1252.csv": "\r\n".join(lines).encode("cp1252"),
        "table-16.tsv": "\n".join(lines).replace(",", "\t").encode("utf-16"),
        "table.jsonl": "\n".join(records).encode(),
        "list.txt": "".join(f"{name} {n % 3}\n" for n, name in enumerate(names)).encode(),
        "coco.json": json.dumps(coco).encode(),
    }


def write_inputs(folder):
    mixed = mixed_samples(range(41))
    photos = read_tree(shutil.copytree(FROZEN / "photos", folder / "photos"))
    names = sorted(photos)
    shutil.copytree(FROZEN / "odd-images", folder / "odd-images")
    write_tree(folder / "mixed", mixed)
    write_tree(folder / "more", mixed_samples(range(41, 50)))
    write_tree(folder / "splits/train", mixed)
    write_tree(folder / "splits/val", mixed_samples(range(50, 57)))
    write_tree(folder / "large", {f"{n}.bin": noise(n, 1_500_000 * n) for n in (0, 1, 2, 7)})
    write_tree(folder / "masks", {name[:-3] + "bin": noise(name, 40) for name in names})
    faults = {
        "cat/cut.jpg": photos[names[0]][:-150],
        "cat/empty.jpg": b"",
        "dog/page.jpg": b"<!DOCTYPE html><html>Not found</html>",
        "dog/README.txt": b"no image",
        "dog/.DS_Store": b"junk",
        "dog/twin.jpg": photos[names[1]],
    }
    write_tree(folder / "faulty", photos | faults)
    write_tree(folder, tables_for(names))
    write_tree(folder, {"keys.txt": b"c1/s1\nc2/shot 2.v2.txt\nc0/s9\nno/such\n"})

    with zipfile.ZipFile(folder / "mixed.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in mixed.items():
            archive.writestr(name, content)
    tar = write_tar(folder / "photos.tar", sorted(photos.items()))
    (folder / "photos.tar.gz").write_bytes(gzip.compress(tar.read_bytes()))
    (folder / "foreign").mkdir()
    for shard in range(3):
        numbers = range(5 * shard, 5 * shard + 5)
        members = [(f"{n}.{end}", noise(n, 300).hex().encode()) for n in numbers for end in "ab"]
        write_tar(folder / f"foreign/{shard:03}.tar", members)
    return folder
