"""shardbench's rate is that of a Python loop over the call that it prints. This test is timed."""

import os
import random
import statistics
import subprocess
import sys

import pytest

from harness import BUILD, pack, report, write_tree
from images import encoded, photograph

# Several epochs, since the first use of fresh memory takes from 0.1 to 0.6 s in a virtual machine.
SAMPLES, EPOCHS = 2000, 5
MIN_ROUNDS, MAX_ROUNDS = 5, 15
LOOP = """
import sys, time, numpy, shardpack
loader = eval(sys.argv[1])
start = time.perf_counter()
samples = sum(len(batch["image"]) for _ in range(int(sys.argv[2])) for batch in loader)
print(samples, time.perf_counter() - start)
"""


def python_rate(call):
    environment = os.environ | {"PYTHONPATH": str(BUILD / "python")}
    command = [sys.executable, "-c", LOOP, call, str(EPOCHS)]
    done = subprocess.run(command, env=environment, stdout=subprocess.PIPE, check=True)
    samples, seconds = done.stdout.split()
    assert int(samples) == EPOCHS * SAMPLES
    return int(samples) / float(seconds)


def test_shardbench_is_within_a_tenth_of_a_python_loop(tmp_path):
    rng = random.Random(0)
    files = [encoded(photograph((500, 375), seed), "JPEG", quality=92) for seed in range(16)]
    tree = {f"c{n % 4}/{n}.jpg": rng.choice(files) for n in range(SAMPLES)}
    dataset = tmp_path / "ds"
    pack(write_tree(tmp_path / "source", tree), dataset, "--labels", "dirs", "--shards", "8")
    # Python reads a dataset of this size from the page cache.
    arguments = [dataset, "--decode", "cpu", "--crop", "224", "--device", "host", "--cache", "warm"]
    call = report("shardbench", *arguments)["loader_call"]

    def shardbench_rate():
        result = report("shardbench", *arguments, "--repeats", str(EPOCHS))
        assert (result["samples"], result["loader_call"]) == (EPOCHS * SAMPLES, call)
        return result["samples_per_second"]

    # Each ratio is of two neighbouring runs, in alternating order. Noise adds rounds.
    ratios = []
    for number in range(MAX_ROUNDS):
        if number % 2:
            ours, python = shardbench_rate(), python_rate(call)
        else:
            python, ours = python_rate(call), shardbench_rate()
        ratios.append(ours / python)
        if len(ratios) >= MIN_ROUNDS and all(
            abs(it - 1) < 0.1 for it in statistics.quantiles(ratios)
        ):
            break
    print("shardbench over Python:", *(f"{ratio:.3f}" for ratio in ratios))
    assert statistics.median(ratios) == pytest.approx(1, abs=0.1), ratios
