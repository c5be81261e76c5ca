"""TensorFlow reads our TFRecord, and we read its."""

import pytest
import tensorflow as tf

from harness import convert, errors, flip, samples


@pytest.mark.parametrize("compression", ["none", "gzip"])
def test_tensorflow_reads_ours(packed, tmp_path, compression):
    folder, expected = packed
    convert(folder, tmp_path / "ds", "--to", "tfrecord", "--compress", compression)
    files = sorted(map(str, (tmp_path / "ds").glob("train-*")))
    text, number = tf.io.FixedLenFeature([], tf.string), tf.io.FixedLenFeature([], tf.int64)
    spec = {"__key__": text, "jpg": text, "txt": text, "cls": number}
    records = tf.data.TFRecordDataset(files, "GZIP" if compression == "gzip" else "")
    rows = list(
        records.map(lambda record: tf.io.parse_single_example(record, spec)).as_numpy_iterator()
    )
    assert (
        sorted((row["jpg"], row["txt"].decode(), row["cls"]) for row in rows) == expected["train"]
    )
    assert [row["__key__"].decode() for row in rows] == list(samples(folder, "train"))


@pytest.mark.parametrize("compression", ["", "GZIP", "ZLIB"])
def test_we_read_tensorflows(packed, tmp_path, compression):
    triples = packed[1]["train"]
    path = tmp_path / "train-00000-of-00001"
    with tf.io.TFRecordWriter(str(path), compression) as writer:
        for image, caption, label in triples:
            example = tf.train.Example()
            features = example.features.feature
            features["image/encoded"].bytes_list.value.append(image)
            features["caption"].bytes_list.value.append(caption.encode())
            features["image/class/label"].int64_list.value.append(label)
            features["scores"].float_list.value.extend([0.25, -1e20])
            writer.write(example.SerializeToString())
    convert(path, tmp_path / "ds")
    found = list(samples(tmp_path / "ds").values())
    assert [(s["jpg"], s["txt"].decode(), int(s["cls"])) for s in found] == triples
    assert found[0]["scores.json"] == b"[0.25,-1e+20]"
    flip(path, path.stat().st_size // 2)
    assert errors(path)
