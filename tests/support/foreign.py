"""Lays shards out as other tools do, and picks findings out of results."""

import hashlib
import json

from harness import write_tar, write_tree
from records import mds, tfrecord


def codes(result):
    """Those of the warnings and errors, but for two kinds that say nothing about the layout."""
    found = {it["code"] for it in result.get("findings", []) if it["severity"] != "note"}
    return {code for code in found if code != "unproven" and not code.startswith("reader_")}


def messages(result, code):
    return "\n".join(it["message"] for it in result["findings"] if it["code"] == code)


def write_shards(folder, names):
    """Tars or else TFRecords, each of one sample whose text is the shard's path in `folder`."""
    for number, name in enumerate(names):
        write_tree(folder, {name: tfrecord([{"text": name.encode()}])})
        if name.endswith(".tar"):
            write_tar(folder / name, [(f"s{number}.txt", name.encode())])
    return folder


def write_tfds(folder, splits, labels=None):
    """`splits` gives the rows of each shard of each split, and `labels` the names by feature."""
    files = {f"{name}.labels.txt": "\n".join(it).encode() for name, it in (labels or {}).items()}
    info = {"name": "beans", "splits": []}
    for split, parts in splits.items():
        info["splits"].append({"name": split, "shardLengths": [str(len(rows)) for rows in parts]})
        for number, rows in enumerate(parts):
            files[f"beans-{split}.tfrecord-{number:05}-of-{len(parts):05}"] = tfrecord(rows)
    return write_tree(folder, files | {"dataset_info.json": json.dumps(info).encode()})


def write_mds(folder, parts, algorithm=None):
    """`parts` gives the texts of each shard. Returns the entries of the index."""
    entries = []
    for number, texts in enumerate(parts):
        name, shard = f"shard.{number:05}.mds", mds({"txt": "str"}, [{"txt": t} for t in texts])
        write_tree(folder, {name: shard})
        hashes = {algorithm: hashlib.new(algorithm, shard).hexdigest()} if algorithm else {}
        raw = {"basename": name, "bytes": len(shard), "hashes": hashes}
        entries.append(
            {"column_encodings": ["str"], "format": "mds", "raw_data": raw, "samples": len(texts)}
        )
    (folder / "index.json").write_text(json.dumps({"shards": entries, "version": 2}))
    return entries
