"""Megatron-Energon reads an export as it reads what its own `prepare` has written."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from megatron.energon import WorkerConfig, get_loader, get_train_dataset, get_val_dataset

from edits import add, remove
from harness import keys, pack, report, samples, shards, write_tree
from images import tiny
from queries import pack_described


def export(dataset):
    report("shardpack", "export", dataset, "--for", "energon", "-o", dataset.with_name("export"))
    return dataset.with_name("export")


def load(folder, split, workers=0, rank=0, world_size=1):
    config = WorkerConfig(rank=rank, world_size=world_size, num_workers=workers)
    return get_loader(
        get_val_dataset(folder, split_part=split, worker_config=config, batch_size=None)
    )


def key_of(sample):
    return sample.__key__.rpartition(".tar/")[2]


@pytest.mark.parametrize(("workers", "world_size"), [(0, 1), (2, 2)])
def test_every_sample_of_each_split_arrives_once(tmp_path, workers, world_size):
    dataset, values = pack_described(tmp_path)
    folder = export(dataset)
    for split in ("train", "val"):
        found = [
            (key_of(sample), sample.caption, tuple(sample.image.shape))
            for rank in range(world_size)
            for sample in load(folder, split, workers, rank, world_size)
        ]
        assert sorted(found) == sorted(
            (key, one["txt"], (3, one["height"], one["width"]))
            for key, one in values.items()
            if one["split"] == split
        )


def test_training_batches_have_the_labels(tmp_path, output):
    files = {
        f"c{n % 3}/{n}.{'png' if n % 2 else 'jpg'}": tiny("PNG" if n % 2 else "JPEG")
        for n in range(12)
    }
    pack(write_tree(tmp_path / "in", files), output, "--labels", "dirs", "--shards", "2")
    config = WorkerConfig(rank=0, world_size=1, num_workers=0)
    training = get_train_dataset(
        export(output),
        worker_config=config,
        batch_size=12,
        shuffle_buffer_size=None,
        max_samples_per_sequence=None,
    )
    batch = next(iter(get_loader(training)))
    labels = {
        key.rpartition(".tar/")[2]: int(label)
        for key, label in zip(batch.__key__, batch.label, strict=True)
    }
    assert labels == {key: int(fields["cls"]) for key, fields in samples(output).items()}


def test_the_offsets_and_counts_are_those_of_prepare(tmp_path):
    dataset, _ = pack_described(tmp_path)
    folder, own = export(dataset), tmp_path / "prepared"
    own.mkdir()
    for shard in shards(dataset):
        shutil.copy(shard, own)
    options = "--non-interactive --split-ratio 1,0,0 --skip-dataset-yaml --num-workers 1"
    subprocess.run(
        [Path(sys.executable).with_name("energon"), "prepare", own, *options.split()], check=True
    )
    ours, theirs = (
        (
            {path.name: path.read_bytes() for path in one.glob("*.tar.idx")},
            json.loads((one / ".nv-meta/.info.json").read_text())["shard_counts"],
        )
        for one in (folder, own)
    )
    assert ours == theirs
    assert len(ours[0]) == len(shards(dataset))


@pytest.mark.parametrize("edit", ["add", "remove"])
def test_a_stale_export_fails_and_a_new_one_has_all_samples(dataset, tmp_path, edit):
    folder = export(dataset)
    opened_before = load(folder, "train")
    if edit == "add":
        add(dataset, write_tree(tmp_path / "more", {"new.txt": b"new", "new.bin": b""}))
    else:
        remove(dataset, keys(dataset)[:1])
    with pytest.raises((ValueError, OSError)):
        load(folder, "train")
    with pytest.raises(Exception, match=r"No such file|not found|FileNotFound"):
        list(opened_before)
    assert sorted(map(key_of, load(export(dataset), "train"))) == sorted(keys(dataset))
