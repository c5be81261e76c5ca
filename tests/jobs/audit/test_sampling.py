"""shardcheck --sample: estimating the fault rate from random samples."""

import shutil

import pytest

from harness import TARGETS, damage, pack, report, run, shards, write_tree


@pytest.fixture
def thousand(tmp_path):
    return write_tree(tmp_path / "in", {f"{n}.bin": b"<%04d>" % n * 300 for n in range(1000)})


@pytest.mark.parametrize("target", TARGETS)
def test_a_sample_never_calls_the_dataset_sound(thousand, tmp_path, target):
    pack(thousand, tmp_path / "ds", *TARGETS[target])
    found = report("shardcheck", tmp_path / "ds", "--sample", "100")
    assert (found["coverage"], found["samples"]) == ("sample", 100)
    assert found["sample"]["fault_interval"] == pytest.approx([0, 0.0362], abs=1e-4)
    assert found["bytes"] < 100 * 2400
    words = run("shardcheck", tmp_path / "ds", "--sample", "5000").stdout.decode()
    assert "cannot prove" in words
    assert "OK" not in words


def test_a_sample_counts_damage_loss_and_bad_labels(thousand, tmp_path):
    dataset = tmp_path / "ds"
    write_tree(thousand, {f"{n}.txt": b"x" * (n % 10) for n in range(1000)})
    pack(thousand, dataset, "--shards", "10")
    hit = damage(dataset, b"<0007>" * 300)
    next(shard for shard in shards(dataset) if shard != hit).unlink()

    def sample(*options):
        return report("shardcheck", dataset, "--sample", *options, expect=1)["sample"]

    assert sample("1000")["faulty"] == 101
    assert 180 < sample("1000", "--annotations")["faulty"] < 201
    low, high = sample("200")["fault_interval"]
    assert low < 0.101 < high
    assert sample("200") == sample("200")
    assert len({sample("200", "--seed", str(seed))["faulty"] for seed in range(4)}) > 1


def test_a_sample_needs_an_index_or_loose_files(thousand, tmp_path):
    assert report("shardcheck", thousand, "--sample", "10")["sample"]["population"] == 1000
    pack(thousand, tmp_path / "ds")
    shutil.rmtree(tmp_path / "ds/.shardpack")
    assert "index" in report("shardcheck", tmp_path / "ds", "--sample", "9", expect=2)["error"]
