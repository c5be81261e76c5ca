"""NVIDIA DALI reads our shards through the indexes that we write for it."""

import tarfile

import pytest
from nvidia import dali
from nvidia.dali import tfrecord

from harness import convert, run, write_tar


@pytest.mark.parametrize("with_index", [False, True])
def test_dali_gets_every_byte(packed, with_index):
    folder, expected = packed
    shards = sorted(folder.glob("train-*.tar"))
    indexes = [str(folder / ".shardpack" / f"{shard.stem}.dali") for shard in shards]

    @dali.pipeline_def(batch_size=1, num_threads=1, device_id=None)
    def read():
        outputs = dali.fn.readers.webdataset(
            paths=list(map(str, shards)),
            index_paths=indexes if with_index else [],
            ext=["jpg", "txt", "cls"],
            missing_component_behavior="error",
            name="reader",
        )
        return tuple(outputs)

    pipeline = read()
    pipeline.build()
    found = []
    for _ in range(pipeline.epoch_size("reader")):
        image, caption, label = (batch.at(0).tobytes() for batch in pipeline.run())
        found.append((image, caption.decode(), int(label)))
    assert sorted(found) == expected["train"]


def test_dali_reads_our_tfrecord_by_our_index(packed, tmp_path):
    folder, expected = packed
    convert(folder, tmp_path / "ds", "--to", "tfrecord")
    shards = sorted((tmp_path / "ds").glob("train-*"))
    text = tfrecord.FixedLenFeature((), tfrecord.string, "")
    spec = {"jpg": text, "txt": text, "cls": tfrecord.FixedLenFeature([1], tfrecord.int64, -1)}

    @dali.pipeline_def(batch_size=37, num_threads=1, device_id=None)
    def read():
        indexes = [str(tmp_path / "ds/.shardpack" / f"{shard.stem}.dali") for shard in shards]
        row = dali.fn.readers.tfrecord(
            path=list(map(str, shards)), index_path=indexes, features=spec
        )
        return row["jpg"], row["txt"], row["cls"]

    images, captions, labels = read().run()
    found = [
        (images.at(n).tobytes(), captions.at(n).tobytes().decode(), labels.at(n)[0])
        for n in range(37)
    ]
    assert sorted(found) == expected["train"]


def test_dali_reads_adopted_tars_that_it_could_not_alone(tmp_path):
    files = {"long name " * 20 + f"{n}.bin": bytes([n]) * 700 for n in range(3)}
    tar = write_tar(tmp_path / "a.tar", files.items(), tarfile.PAX_FORMAT)
    run("shardpack", "index", tar)

    @dali.pipeline_def(batch_size=3, num_threads=1, device_id=None)
    def read():
        return dali.fn.readers.webdataset(
            paths=[str(tar)], index_paths=[str(tmp_path / ".shardpack/a.dali")], ext=["bin"]
        )

    (batch,) = read().run()
    assert [batch.at(n).tobytes() for n in range(3)] == list(files.values())
