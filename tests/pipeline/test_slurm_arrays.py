"""The Slurm sample splits its parts into arrays that a site accepts. sbatch is a fake here."""

import os
import subprocess

import pytest

from harness import BUILD, ROOT, pack, read_tree, write_tree

# Runs each job, or an array's first and last task, at once. Its line in the log is its number.
SBATCH = rb"""#!/usr/bin/env bash
last=0
while [[ $1 == --* ]]; do
  case $1 in
    --array=*) last=${1##*-} ;;
    --dependency=*) after=${1#*=} ;;
  esac
  shift
done
((last < LIMIT)) || { echo "sbatch: Invalid job array specification" >&2; exit 1; }
echo "$2 $((last + 1)) $after" >>jobs.log
for task in $(seq 0 "$((last + !last))" "$last"); do
  SLURM_ARRAY_TASK_ID=$task sh "$@" >>steps.log || exit
done
echo "$(wc -l <jobs.log);cluster"
"""


def submit(folder, limit, config, programs, *arguments):
    """Returns the jobs' numbers, and each job's step, number of tasks and dependencies."""
    scontrol = f"#!/bin/sh\necho '{config}'\n" if config else "#!/bin/sh\nexit 1\n"
    write_tree(folder / "bin", {"sbatch": SBATCH, "scontrol": scontrol.encode()} | programs)
    for path in (folder / "bin").iterdir():
        path.chmod(0o755)
    variables = {"PATH": f"{folder}/bin:{BUILD}/bin:{os.environ['PATH']}", "LIMIT": str(limit)}
    command = [ROOT / "samples/slurm/submit.sh", *arguments]
    printed = subprocess.check_output(command, cwd=folder, env=os.environ | variables, text=True)
    jobs = (folder / "jobs.log").read_text().splitlines()
    return printed.split(), [job.split() for job in jobs]


@pytest.mark.parametrize(
    "config",
    [
        "MaxArraySize            = 2",
        "MaxArraySize            = 1001\nSchedulerParameters     = defer,max_array_tasks=2",
    ],
)
def test_the_parts_are_shared_among_arrays_of_the_sites_size(source, tmp_path, config):
    numbers, jobs = submit(tmp_path, 2, config, {}, "5", "the ds", source, "--shards", "7")
    assert numbers == ["1", "2", "3", "4", "5"]
    assert jobs == [
        ["plan", "1"],
        *(["run", tasks, "afterok:1"] for tasks in "221"),
        ["finish", "1", "afterok:1,afterany:2:3:4"],
    ]
    pack(source, tmp_path / "alone", "--shards", "7")
    assert read_tree(tmp_path / "the ds") == read_tree(tmp_path / "alone")


def test_slurms_default_size_holds_if_scontrol_does_not_answer(tmp_path):
    echo = {"shardpack": b'#!/bin/sh\necho "$@"\n'}
    _, jobs = submit(tmp_path, 1001, "", echo, "1003", "ds", "source")
    assert [job[1] for job in jobs] == ["1", "1001", "2", "1"]
    steps = (tmp_path / "steps.log").read_text().splitlines()
    assert steps[1:-1] == [f"run ds --part {part}" for part in (0, 1000, 1001, 1002)]
