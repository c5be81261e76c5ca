"""The GPU bundle's `run`, with scripts in place of the programs that it starts."""

import json
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from harness import BUILD, ROOT, wait_until

SCRIPTS = ROOT / "bench/gpu"
STACK_TRACES = BUILD / "bench/gpu/libstack_traces.so"
PROGRAMS = {
    "nvidia-smi": "echo a GPU",
    "make_demo_images": 'touch "$1/0.jpg"',
    "shardpack": 'mkdir "$4"',
    "shardcheck": "",
    "shardbench": "",
    "gpu_tests": "",
    "gpu_speed": 'name=$1; shift; exec "gpu_$name" "$@"',
    "gpu_link": "echo 'figure: bare copy GB/s = 50.00'; echo 'figure: replay GB/s = 44.99'",
    "gpu_loader": """case $1 in
        '') echo 'figure: nvJPEG back end = hardware, "7" cores' ;;
        prefetch=*) echo "figure: C++ loader images/s, $1 = 100" ;;
        /*) echo 'figure: C++ loader images/s = 99' ;;
        esac""",
    "python3": """case $1:$3 in
        -V:) echo Python 3.12.3 ;;
        *:loader) echo 'figure: Loader images/s = 30000' ;;
        *:torchvision) echo 'figure: torchvision images/s = 10000' ;;
        *:dali) echo 'SKIPPED: DALI is not installed'; exit 77 ;;
        esac""",
}


class Bundle:
    def __init__(self, folder):
        self.folder, self.results = folder / "the bundle", folder / "results"
        self.fakes, self.temporary = folder / "fakes", folder / "tmp"
        shutil.copytree(SCRIPTS, self.folder / "scripts")
        shutil.copy(SCRIPTS / "run.sh", self.folder / "run")
        self.fakes.mkdir()
        self.temporary.mkdir()
        self.replace(**PROGRAMS, df="")

    def replace(self, **programs):
        for name, script in programs.items():
            (self.fakes / name).write_text(f"#!/bin/sh\n{script}\n")
            (self.fakes / name).chmod(0o755)

    def start(self, *arguments):
        return subprocess.Popen(
            [self.folder / "run", *(arguments or [self.results])],
            env={"PATH": f"{self.fakes}:{os.environ['PATH']}", "TMPDIR": self.temporary},
            stdout=subprocess.PIPE,
            text=True,
        )

    def finish(self, process, expect):
        self.table = process.communicate(timeout=100)[0].partition("\n\n")[2]
        assert process.returncode == expect, self.table
        assert len(list(self.results.iterdir())) <= 8
        assert not list(self.temporary.iterdir())
        self.report = json.loads((self.results / "results.json").read_text())
        assert self.report["exit_code"] == expect
        self.steps = {step["name"]: step for step in self.report["steps"]}

    def run(self, expect):
        self.finish(self.start(), expect)

    def with_status(self, status):
        return {name: it["note"] for name, it in self.steps.items() if it["status"] == status}


@pytest.fixture
def bundle(tmp_path):
    return Bundle(tmp_path)


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().split()[2] != "Z"
    except (FileNotFoundError, ProcessLookupError):
        return False


def test_the_table_gives_each_target_and_the_back_end(bundle):
    bundle.run(expect=0)
    lines = [" ".join(line.split()) for line in bundle.table.splitlines()]
    assert len(lines) < 20
    assert {
        'nvJPEG back end hardware, "7" cores',
        "Fastest loader 100 C++ loader images/s, prefetch=6 (default: 99)",
        "verified replay / bare copy 0.9x missed 0.89x (44.99 against 50.00 GB/s)",
        "crops to 224 / torchvision 3x met 3.00x (30000 against 10000 images/s)",
        "crops to 224 / DALI 1x not measured DALI is not installed",
        "skipped speed of DALI: DALI is not installed",
    } < set(lines)
    assert [target["ratio"] for target in bundle.report["targets"]] == [0.8998, 3, None]
    assert bundle.report["figures"]["replay GB/s"] == 44.99
    assert next(iter(bundle.steps)) == "host"
    assert list(bundle.steps)[-2:] == ["shardbench --gds", "C++ tests of cuFile"]


@pytest.mark.parametrize(("shardcheck", "code"), [("", 77), ("exit 1", 1)])
def test_without_a_gpu_everything_else_runs(bundle, shardcheck, code):
    bundle.replace(gpu_loader="echo 'SKIPPED: no GPU'; exit 77", shardcheck=shardcheck)
    bundle.run(expect=code)
    ran = {"pack", "shardbench on the CPU", "Python: CPU Loader", "Python: beside PyTorch"}
    assert ran < bundle.with_status("passed").keys()
    assert set(bundle.with_status("skipped").values()) == {"no GPU"}
    assert bundle.table.count("not measured") == 3


def test_without_the_right_python_its_steps_say_why(bundle):
    bundle.replace(python3="echo Python 3.9.1", python="exit 127", **{"python3.12": "exit 127"})
    bundle.run(expect=0)
    assert "python3 is Python 3.9.1" in bundle.with_status("skipped")["Python: pixels"]


@pytest.mark.parametrize(
    ("error", "status"),
    [("--gds could not be measured: no udev", "skipped"), ("CUDA could not copy", "failed")],
)
def test_only_a_refusal_by_cufile_is_no_failure(bundle, error, status):
    bundle.replace(shardbench=f"case $* in *--gds*) echo 'shardbench: {error}' >&2; exit 2; esac")
    bundle.run(expect=int(status == "failed"))
    assert bundle.steps["shardbench --gds"]["status"] == status
    assert ("C++ tests of cuFile" in bundle.with_status("skipped")) == (status == "skipped")
    assert error in (bundle.results / "cufile.log").read_text()


def test_the_run_goes_on_after_failures_crashes_and_floods(bundle):
    bundle.replace(
        gpu_link="echo last words; kill -s SEGV $$",
        shardcheck="echo first; seq 1000000; echo last; exit 3",
    )
    bundle.run(expect=1)
    assert bundle.with_status("failed") == {
        "shardcheck": "exit code 3, see tests.log",
        "replay against a bare copy": "ended by signal 11, see speed.log",
        "replay by block size": "ended by signal 11, see speed.log",
    }
    assert bundle.steps["shardbench --gds"]["status"] == "passed"
    assert "last words" in (bundle.results / "speed.log").read_text()
    log = (bundle.results / "tests.log").read_text()
    assert len(log) < 300_000
    assert {"first", "last"} < set(log.splitlines())


def test_if_every_step_hangs_each_has_its_turn_within_eight_minutes(bundle, tmp_path):
    """The clock is a file, to which `timeout` adds its limit and its time to kill."""
    clock = tmp_path / "clock"
    clock.write_text("0")
    bundle.replace(
        date=f"cat {clock}",
        timeout=f"""[ "$1" = -s ] || exit
            echo $(($(cat {clock}) + $4 + $5)) >{clock}; exit 137""",
    )
    bundle.run(expect=1)
    assert int(clock.read_text()) <= 470
    assert all("at its limit" in step["note"] for step in bundle.steps.values())
    assert min(step["seconds"] for step in bundle.steps.values()) >= 4
    assert "shardbench --gds" in bundle.steps


def test_a_step_that_ignores_signals_is_killed_with_its_children(bundle, tmp_path):
    bundle.replace(
        shardcheck=f"trap '' ABRT TERM; sleep 600 & echo $! >{tmp_path}/pid; wait",
        timeout=f"""case $* in *shardcheck*) shift 5; set -- -s ABRT -k 0.1 1 "$@" ;; esac
            exec {shutil.which("timeout")} "$@" """,
    )
    bundle.run(expect=1)
    assert list(bundle.with_status("failed")) == ["shardcheck"]
    wait_until(lambda: not is_running(int((tmp_path / "pid").read_text())))


def test_a_run_that_is_stopped_still_reports(bundle, tmp_path):
    pid = tmp_path / "pid"
    bundle.replace(shardcheck=f"echo so far; echo $$ >{pid}; exec sleep 600")
    process = bundle.start()
    wait_until(lambda: pid.exists() and pid.read_text())
    process.terminate()
    bundle.finish(process, expect=1)
    assert bundle.with_status("failed") == {"shardcheck": "interrupted"}
    assert "so far" in (bundle.results / "tests.log").read_text()
    wait_until(lambda: not is_running(int(pid.read_text())))


@pytest.mark.parametrize("arguments", [["--help"], ["out", "/no/photos"], ["a", "b", "c"]])
def test_wrong_arguments_start_nothing(bundle, arguments):
    process = bundle.start(*arguments)
    assert process.communicate(timeout=100)[0] == ""
    assert process.returncode == 2


@pytest.mark.skipif(BUILD.name != "release" or not STACK_TRACES.exists(), reason="it is not built")
def test_an_aborted_process_prints_the_stack_of_each_thread(tmp_path):
    script = """import os, threading, time
for _ in range(2): threading.Thread(target=time.sleep, args=[600]).start()
os.abort()"""
    result = subprocess.run(
        [sys.executable, "-c", script],
        env={"LD_PRELOAD": STACK_TRACES},
        cwd=tmp_path,
        capture_output=True,
        text=True,
        check=False,
    )
    assert result.returncode == -signal.SIGABRT
    assert result.stderr.count("--- another thread") == 2
    assert "(abort+" in result.stderr
