"""Runs the tools' commands as the manual shows them. test_recipes.py has that page's."""

import json
import os
import re
import shutil
import subprocess

import pytest

from harness import BUILD, ROOT, pack, write_tar, write_tree
from images import encoded, photograph

PAGES = [ROOT / "README.md", *sorted(set(ROOT.glob("docs/*.md")) - {ROOT / "docs/recipes.md"})]
BLOCKS = {
    f"{page.stem}-{number}": commands
    for page in PAGES
    for number, block in enumerate(re.findall(r"```sh\n(.*?)```", page.read_text(), re.S))
    if (commands := re.findall(r"^(?:shard|find ).*", block, re.M))
}
# These replace what needs a real machine's paths, a long wait or other nodes.
SUBSTITUTIONS = {
    " /data/": " ./",
    "/local/tmp": ".",
    "--part 3/8": "--part 0/1",
    "--duration 60s": "--duration 200ms",
    "--step-time 45ms": "--step-time 45ms --duration 200ms",
    "--need 2GB/s": "--need 2GB/s --duration 100ms",
    "shardpack run ./ds --part 17/64": "seq -f %g/64 0 63 | xargs -n1 shardpack run ds --part",
}


def image(seed):
    return encoded(photograph((48, 32), seed), "JPEG")


@pytest.fixture(scope="module")
def world(tmp_path_factory):
    """Every file that the commands name."""
    folder = tmp_path_factory.mktemp("manual")
    photos = {f"{['dog', 'cat'][n % 2]}/{n:04}.jpg": image(n) for n in range(64)}
    table = "path,caption,label\n" + "".join(f"{name},words,{name[:3]}\n" for name in photos)
    tasks = [
        {"data": {"image": name}, "annotations": [{"completed_by": 1, "lead_time": 2}]}
        for name in photos
    ]
    images = [{"id": name, "file_name": name} for name in photos]
    texts = {
        "captions.csv": table,
        "labels.csv": table,
        "label-studio-export.json": json.dumps(tasks),
        "instances_train2017.json": json.dumps({"images": images}),
        "withdrawn.txt": "cat/0001",
        "stamp": "",
    }
    write_tree(folder, {name: text.encode() for name, text in texts.items()})
    os.utime(folder / "stamp", (0, 0))
    for tree in ("photos", "imagenet/train", "imagenet/val"):
        write_tree(folder / tree, photos)
    write_tree(folder, {"more-photos/eel/a.jpg": image(99), "benchmark/a.jpg": image(3)})
    for archive in ("photos", "train2017", "downloads/a"):
        shutil.make_archive(folder / archive, "zip", folder, "photos")
    (folder / "laion").mkdir()
    for n in range(128):
        write_tar(folder / f"laion/{n:05}.tar", [(f"{n}.jpg", image(0)), (f"{n}.txt", b"x")])
    for source, name in {"photos": "ds", "imagenet/val": "ds1", "more-photos": "ds2"}.items():
        pack(folder / source, folder / name, "--labels", "dirs")
    return folder


@pytest.mark.parametrize("block", BLOCKS)
def test_the_commands_run(world, tmp_path, block):
    folder = shutil.copytree(world, tmp_path / "world")
    environment = os.environ | {"PATH": f"{BUILD}/bin:{os.environ['PATH']}"}
    for command in BLOCKS[block]:
        for shown, used in SUBSTITUTIONS.items():
            command = command.replace(shown, used)
        if output := re.search(r" -o (\S+)", command):
            shutil.rmtree(folder / output[1], ignore_errors=True)
        result = subprocess.run(
            ["bash", "-c", command], cwd=folder, env=environment, capture_output=True, check=False
        )
        # No demand can be certified here, and `benchmark` holds a leak.
        allowed = {0, 1, 3} if command.startswith("shardbench") else {int("--against" in command)}
        assert result.returncode in allowed, (command, result.stderr)
