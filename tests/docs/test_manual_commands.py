"""Runs the tools' commands as the manual shows them. Recipes and tutorial have their own tests."""

import json
import os
import re
import shutil
import subprocess

import pytest

from harness import BUILD, ROOT, pack, write_tar, write_tree
from images import encoded, photograph
from recordings import wav

TESTED_ELSEWHERE = {
    ROOT / "docs" / page
    for page in ("guides/object-storage.md", "guides/recipes.md", "tutorial.md")
}
PAGES = [ROOT / "README.md", *sorted(set(ROOT.glob("docs/**/*.md")) - TESTED_ELSEWHERE)]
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
PHOTO_COUNT = 64


def image(seed):
    return encoded(photograph((48, 32), seed), "JPEG")


@pytest.fixture(scope="module")
def world(tmp_path_factory):
    """Every file that the commands name."""
    folder = tmp_path_factory.mktemp("manual")
    photos = {f"{['dog', 'cat'][n % 2]}/{n:04}.jpg": image(n) for n in range(PHOTO_COUNT)}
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
        "wanted.txt": "cat/0001",
        "stamp": "",
    }
    write_tree(folder, {name: text.encode() for name, text in texts.items()})
    os.utime(folder / "stamp", (0, 0))
    for tree in ("photos", "imagenet/train", "imagenet/val"):
        write_tree(folder / tree, photos)
    write_tree(folder, {"more-photos/eel/a.jpg": image(99), "benchmark/a.jpg": image(3)})
    write_tree(folder / "latents", {f"{name[:-4]}.npy": b"0" for name in photos})
    pack(write_tree(folder / "clips", {"a.wav": wav(), "a.txt": b"words"}), folder / "speech")
    for n in (1, 2, 3):
        mask = encoded(photograph((48, 32), n).convert("L"), "PNG")
        write_tree(folder / "scenes", {f"images/{n}.jpg": image(n), f"masks/{n}.png": mask})
        write_tree(folder / "pairs", {f"{n}.jpg": image(n), f"{n}.txt": b"a caption"})
    for archive in ("photos", "train2017", "downloads/a"):
        shutil.make_archive(folder / archive, "zip", folder, "photos")
    (folder / "laion").mkdir()
    for n in range(128):
        write_tar(folder / f"laion/{n:05}.tar", [(f"{n}.jpg", image(0)), (f"{n}.txt", b"x")])
    for source, name in {"photos": "ds", "imagenet/val": "ds1", "more-photos": "ds2"}.items():
        pack(folder / source, folder / name, "--labels", "dirs")
    return folder


def shell(command, folder):
    environment = os.environ | {"PATH": f"{BUILD}/bin:{os.environ['PATH']}"}
    return subprocess.run(
        ["bash", "-c", command], cwd=folder, env=environment, capture_output=True, check=False
    )


def is_too_slow(result):
    starved = result.get("utilisation", 1) < result.get("min_utilisation", 0)
    return starved or any(stage.get("falls_short") for stage in result["stages"])


def check_shardbench(command, folder):
    """The data is sound, so only the machine's speed may fail a run, and only one with a demand."""
    # These runs are too short to prove a demand met.
    has_demand = re.search("--(gpus|need|merge) ", command)
    exit_codes = {"fail": 1, "inconclusive": 3} if has_demand else {"measured": 0}
    if "--json" not in command:
        shown = shell(command, folder)
        assert shown.returncode in exit_codes.values(), (command, shown.stderr)
        assert b"error [" not in shown.stderr, command
        command = command.partition("#")[0] + " --json"

    ran = shell(command, folder)
    saved = re.search(r"> (\S+)", command)
    result = json.loads((folder / saved[1]).read_bytes() if saved else ran.stdout)
    assert (result.get("verdict"), ran.returncode) in exit_codes.items(), (command, result)
    assert result["corrupt_samples"] == 0, command
    for node in result.get("nodes", [result]):
        assert node["verified"], command
        assert node["verdict"] == result["verdict"], command
        assert node["verdict"] != "fail" or is_too_slow(node), (command, node["reasons"])
    assert [it for it in result.get("findings", []) if it["severity"] == "error"] == [], command
    assert has_demand or result["samples"] == PHOTO_COUNT, command


@pytest.mark.parametrize("block", BLOCKS)
def test_the_commands_run(world, tmp_path, block):
    folder = shutil.copytree(world, tmp_path / "world")
    for command in BLOCKS[block]:
        for shown, used in SUBSTITUTIONS.items():
            command = command.replace(shown, used)
        if output := re.search(r" -o (\S+)", command):
            shutil.rmtree(folder / output[1], ignore_errors=True)
        if command.startswith("shardbench"):
            check_shardbench(command, folder)
        else:
            result = shell(command, folder)
            finds_a_leak = "--against" in command  # the folder `benchmark` holds one
            assert result.returncode == int(finds_a_leak), (command, result.stderr)


def test_the_readme_shows_what_its_commands_print(world, tmp_path):
    def shape(line):
        return re.sub(r"\d[\d.,]*( [kMG]?B)?", "#", line)

    folder = shutil.copytree(world, tmp_path / "world")
    shutil.rmtree(folder / "ds")
    [session] = re.findall(r"```console\n(.*?)```", (ROOT / "README.md").read_text(), re.S)
    steps = [step.splitlines() for step in session.split("$ ")[1:]]
    assert len(steps) == 3
    for command, *shown in steps:
        printed = shell(command, folder).stdout.decode().splitlines()
        assert set(map(shape, shown)) - {"..."} <= set(map(shape, printed)), command
