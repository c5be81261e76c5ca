"""The scripts in samples/slurm pack a dataset on a real Slurm."""

import os
import shlex

import pytest

from harness import BUILD, ROOT, pack, pairs, read_tree, wait_until, write_tree

OPTIONS = ["--shards", "9", "--labels", "dirs"]


@pytest.fixture
def source(tmp_path):
    return write_tree(tmp_path / "it's $HOME; a source", pairs(60))


@pytest.fixture
def submit(slurm, source, tmp_path, monkeypatch):
    """Submits the sample. `meddling` is shell code that runs before each step's shardpack."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", f"{tmp_path}/bin:{os.environ['PATH']}")

    def submit(meddling=""):
        real = shlex.quote(str(BUILD / "bin/shardpack"))
        script = f'#!/bin/sh\nreal={real}\n{meddling}\nexec "$real" "$@"\n'
        write_tree(tmp_path, {"bin/shardpack": script.encode()})
        (tmp_path / "bin/shardpack").chmod(0o755)
        return slurm(ROOT / "samples/slurm/submit.sh", "3", "the ds", source, *OPTIONS).split()

    return submit


def wait_for_all(slurm):
    wait_until(lambda: not slurm("squeue", "--noheader"), seconds=180, pause=0.2)


def logs(folder, step):
    return "".join(path.read_text() for path in folder.glob(f"shardpack-{step}-*.log"))


def test_a_task_is_killed_and_requeued(slurm, submit, source, tmp_path):
    # On its first try, part 1 hangs as it is about to commit its second shard.
    hang = "strace -fo /dev/null --trace=/^rename --inject=/^rename:delay_enter=999s:when=2"
    _, array, _ = submit(
        f'[ "$SLURM_ARRAY_TASK_ID:$SLURM_RESTART_COUNT" = 1: ] && '
        f'exec {hang} "$real" "$@" --threads 1'
    )
    work = tmp_path / "the ds/.shardpack/work"
    wait_until(lambda: list(work.glob("drafts/train-000004.*/done")), pause=0.1)
    slurm("scontrol", "requeue", f"{array}_1")
    wait_for_all(slurm)

    assert "REQUEUE" in logs(tmp_path, "run")
    assert "resumed" in logs(tmp_path, "run")
    assert "Packed 60 samples" in logs(tmp_path, "finish")
    pack(source, tmp_path / "alone", *OPTIONS)
    assert read_tree(tmp_path / "the ds") == read_tree(tmp_path / "alone")


def test_a_failed_task_is_named_and_a_second_submission_ends_the_job(
    slurm, submit, source, tmp_path
):
    submit('[ "$SLURM_ARRAY_TASK_ID" = 2 ] && exit 1')
    wait_for_all(slurm)
    assert "--part 2/3" in logs(tmp_path, "finish")
    submit()
    wait_for_all(slurm)
    pack(source, tmp_path / "alone", *OPTIONS)
    assert read_tree(tmp_path / "the ds") == read_tree(tmp_path / "alone")
