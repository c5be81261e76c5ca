"""Each format's own Python writer, on the small corpus.

A resident peer. The time runs from the first sample until the output is durable. All samples are
in memory by then.
"""

import contextlib
import functools
import gc
import os
import tarfile
import time
from pathlib import Path

from bench.resident import serve


@contextlib.contextmanager
def tfrecord(output):
    import tensorflow as tf

    def write(sample):
        example = tf.train.Example()
        for name, value in sample.items():
            content = value.encode() if isinstance(value, str) else value
            example.features.feature[name].bytes_list.value.append(content)
        writer.write(example.SerializeToString())

    with tf.io.TFRecordWriter(f"{output}/train.tfrecord") as writer:
        yield write


@contextlib.contextmanager
def mds(output):
    import streaming

    columns = {"__key__": "str", "bin": "bytes", "txt": "str"}
    with streaming.MDSWriter(out=output, columns=columns) as writer:
        yield writer.write


@contextlib.contextmanager
def webdataset(output):
    from webdataset import ShardWriter

    with ShardWriter(f"{output}/train-%06d.tar", maxsize=256 << 20, verbose=0) as writer:
        yield writer.write


@functools.cache
def load(folder):
    samples = {}
    for shard in sorted(Path(folder).glob("*.tar")):
        with tarfile.open(shard) as tar:
            for member in tar:
                key, field = member.name.split(".")
                content = tar.extractfile(member).read()
                sample = samples.setdefault(key, {"__key__": key})
                sample[field] = content.decode() if field == "txt" else content
    return samples.values()


def write_all(target, tars, output):
    samples = load(tars)
    with {"tfrecord": tfrecord, "mds": mds, "webdataset": webdataset}[target](output) as write:
        gc.freeze()  # so that collections do not visit the samples or the library
        start = time.perf_counter()
        for sample in samples:
            write(sample)
    os.sync()
    return len(samples), time.perf_counter() - start


serve(write_all)
