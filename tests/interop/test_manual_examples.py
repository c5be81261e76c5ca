"""Runs the tutorial and the manual's Python examples as they stand, with the real libraries."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from harness import BUILD, ROOT

END_OF_BLOCK = "--- end of block ---"


def blocks_of(page):
    """Each code block's language and code, and the output that the page shows right below it."""
    text = (ROOT / "docs" / page).read_text()
    return re.findall(r"```(sh|python)\n(.*?)```\n(?:\n```text\n(.*?)```\n)?", text, re.S)


def script_name(code):
    """A block that starts with a comment such as `# train.py` is a file for the reader to save."""
    found = re.match(r"# (\w+\.py)\n", code)
    return found and found[1]


def shell(commands, folder, stderr=subprocess.STDOUT):
    environment = os.environ | {
        "PATH": f"{BUILD}/bin:{Path(sys.executable).parent}:{os.environ['PATH']}",
        "PYTHONPATH": str(BUILD / "python"),
        "HF_HOME": str(folder / ".huggingface"),
        "HF_HUB_OFFLINE": "1",
        "GLOO_SOCKET_IFNAME": "lo",
        "PET_LOCAL_ADDR": "127.0.0.1",  # torchrun's --local-addr
        "CUDA_VISIBLE_DEVICES": "",
    }
    done = subprocess.run(
        ["bash", "-ec", commands],
        cwd=folder,
        env=environment,
        stdout=subprocess.PIPE,
        stderr=stderr,
        text=True,
        timeout=900,
        check=False,
    )
    assert done.returncode == 0, (commands, done.stdout, done.stderr)
    return done.stdout


def assert_shows(shown, printed):
    """Every line on the page was printed. Numbers, units and the I/O method vary by machine."""

    def lines(text):
        masked = re.sub(r"\d[\d,.]*( (us|ms|s|min|[kMG]?B)\b)?", "N", text)
        masked = re.sub(r"(?m)^( +speed .*?) \(.*", r"\1", masked)
        return [line.split() for line in masked.splitlines() if line]

    assert [line for line in lines(shown) if line not in lines(printed)] == [], printed


@pytest.fixture(scope="module")
def tutorial(tmp_path_factory):
    """The reader's folder after the tutorial, and each step's shown and real output."""
    folder, steps = tmp_path_factory.mktemp("tutorial"), []
    for language, code, shown in blocks_of("tutorial.md"):
        if language == "python":
            (folder / script_name(code)).write_text(code)
        else:
            steps.append((shown, shell(code, folder)))
    return folder, steps


def test_the_tutorial_prints_what_it_shows_and_its_model_learns(tutorial):
    _, steps = tutorial
    assert len(steps) == 5
    for shown, printed in steps:
        assert shown
        assert_shows(shown, printed)
    assert int(re.findall(r"accuracy (\d+)%", steps[-1][1])[-1]) >= 90


@pytest.mark.parametrize(
    "page",
    [
        "guides/training.md",
        "guides/transforms.md",
        "guides/lightning.md",
        "guides/accelerate.md",
        "guides/other-loaders.md",
        "reference/python.md",
    ],
)
def test_a_pages_examples_run_in_order_and_print_what_it_shows(tutorial, tmp_path, page):
    folder = shutil.copytree(tutorial[0], tmp_path / "reader")
    session, commands = [], 0
    for language, code, shown in blocks_of(page):
        if code.startswith(("torchrun", "python train_")):
            assert_shows(shown, shell(code, folder))
            commands += 1
        elif language == "python" and script_name(code):
            (folder / script_name(code)).write_text(code)
        elif language == "python":
            session.append((code, shown))
    script = "".join(f"{code}\nprint({END_OF_BLOCK!r})\n" for code, _ in session)
    (folder / "session.py").write_text(script)
    *outputs, _ = shell("python session.py", folder, subprocess.PIPE).split(END_OF_BLOCK)
    assert session or commands
    for (_, shown), printed in zip(session, outputs, strict=True):
        assert_shows(shown, printed)
