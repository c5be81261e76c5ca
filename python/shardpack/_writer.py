"""Writer: packs samples that are made in Python, by way of temporary tars."""

from __future__ import annotations

import json
import os
import shutil
import tempfile
import threading
from collections.abc import Iterable, Mapping
from pathlib import Path
from types import TracebackType
from typing import Any, BinaryIO, Literal, NoReturn, TypeVar

from . import _native
from ._arguments import AnyPath, choice, is_url, local_path, name_bytes, path_or_url
from ._errors import DataError, Error, UsageError, warn
from ._flags import Fraction, Names, Pairs, Size, flags_of, given_options
from ._jobs import run_job, warn_of_writing
from ._progress import shows_progress
from ._values import class_names, encode, is_json_text

TAR_BLOCK = 512
CONVERT = ("shardpack", "convert")
# These options depend on the samples, so the first dry run cannot test them.
ABOUT_SAMPLES = {
    *("drop", "even", "fields", "ranks", "rename", "require", "resume", "shards"),
    *("split_column", "strict", "val", "workers"),
}
AnyWriter = TypeVar("AnyWriter", bound="Writer")


class Writer:
    """Writes a dataset from samples that you create in Python.

    The samples wait in a temporary folder until close() packs them, so the disk needs room for them
    twice. Like pack(), a Writer shuffles the samples and validates images by default.

    Example:
        >>> with shardpack.Writer("ds", classes=["cat", "dog"]) as writer:
        ...     writer.write({"__key__": "a", "jpg": jpeg_bytes, "cls": 0})

    Args:
        output: The folder of the new dataset.
        classes: The class names in order, or a mapping between names and numbers.
        fields: Keep only these fields.
        drop: Leave out these fields.
        rename: Fields to rename, such as {"jpeg": "jpg"}.
        rekey: Make the keys unique, and safe for all readers.
        split: Put all samples in this split. Default: the split passed to write().
        split_column: The field that gives each sample's split.
        order: "shuffle" (the default), "name", or "keep" for the order of the write() calls.
        scratch: Where to put the temporary folder. Default: next to `output`.

    The other arguments are the same as for pack(): see `help(shardpack.pack)`.

    Attributes:
        report: The result of close(), or None until then.
    """

    def __init__(
        self,
        output: AnyPath,
        *,
        classes: Iterable[str] | Mapping[str, int] | Mapping[int, str] | None = None,
        fields: Names | None = None,
        drop: Names | None = None,
        rename: Pairs | None = None,
        rekey: bool = False,
        split: str | None = None,
        split_column: str | None = None,
        val: Fraction | None = None,
        require: Names | None = None,
        max_skipped: int | str | None = None,
        images: Literal["check", "trust", "fix", "encode"] | None = None,
        resize: int | None = None,
        max_side: int | None = None,
        quality: int | None = None,
        image_field: str | None = None,
        background: str | None = None,
        orient: bool | None = None,
        allow_misaligned: bool = False,
        min_side: int | None = None,
        max_aspect: float | None = None,
        max_pixels: int | None = None,
        media: Literal["check", "trust"] | None = None,
        min_duration: float | str | None = None,
        max_duration: float | str | None = None,
        shards: int | None = None,
        shard_size: Size | None = None,
        ranks: int | None = None,
        workers: int | None = None,
        even: bool = False,
        order: Literal["shuffle", "name", "keep"] | None = None,
        seed: int | None = None,
        to: Literal["webdataset", "tfrecord", "mds", "parquet"] | None = None,
        compress: Literal["none", "zstd", "gzip"] | None = None,
        level: int | None = None,
        raw: Names | None = None,
        overwrite: bool = False,
        resume: bool = False,
        dry_run: bool = False,
        strict: bool = False,
        scratch: AnyPath | None = None,
        threads: int | None = None,
        io: Literal["auto", "uring", "threads"] | None = None,
        memory: Size | None = None,
        progress: bool | None = None,
        quiet: bool = False,
        **options: NoReturn,
    ) -> None:
        given = given_options(Writer.__init__, locals()) | {"classes": None}
        self._shows_progress = shows_progress(progress, quiet)
        self._output = path_or_url("output", output)
        self._classes = None if classes is None else class_names(classes)
        self._flags = {"order": ["--order=shuffle"]} | flags_of("Writer", CONVERT, given)
        self._flags["output"] = [f"--output={self._output}"]
        if not self._flags.keys() & {"images", "resize", "max_side"}:
            self._flags["images"] = ["--images=check"]
        local = Path(self._output)
        parent = Path(tempfile.gettempdir()) if is_url("output", output) else local.parent
        if "scratch" in self._flags:
            parent = Path(local_path("scratch", scratch))
            self._flags["scratch"] = [f"--scratch={parent}"]
        parent.mkdir(parents=True, exist_ok=True)
        self._folder = Path(tempfile.mkdtemp(prefix=f"{local.name}.samples-", dir=parent))
        self._tars: dict[str, BinaryIO] = {}
        self._last_keys: dict[str, str] = {}
        self._written = 0
        self._is_open = True
        self._process = os.getpid()
        self._lock = threading.Lock()
        self._has_warned = False
        self.report: dict[str, Any] | None = None
        """The result of close(), or None until then."""
        try:
            self._prepare()
        except BaseException:
            self._discard()
            raise

    def write(
        self, sample: Mapping[str, Any], split: Literal["train", "val", "test"] = "train"
    ) -> None:
        """Adds one sample. Several threads may call this at the same time.

        Args:
            sample: A dict from field names to values, with an optional "__key__" (default: the
                sample's number). A value is bytes, a string or an integer. The field "npy" takes
                an array, and "json" any value that JSON can represent. An image must be the bytes
                of its file.
            split: The split to add the sample to.
        """
        with self._lock:
            self._write(sample, choice("split", split, ["train", "val", "test"]))

    def close(self) -> dict[str, Any]:
        """Writes the dataset, and returns a dict like the result of pack()."""
        with self._lock:
            return self._publish() if self.report is None else self.report

    def __enter__(self: AnyWriter) -> AnyWriter:
        return self

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        """Calls close(). After an exception, discards the samples instead."""
        if kind is None:
            self.close()
        elif self._is_open and self._process == os.getpid():
            self._discard()

    def _prepare(self) -> None:
        """Dry-runs close(), so that a wrong option or an occupied output fails at once."""
        if self._classes is not None:
            listed = self._folder / "classes.json"
            self._flags["classes"] = [f"--classes={listed}"]
            listed.write_text(json.dumps(self._classes))
        trial = self._folder / "trial.tar"
        trial.write_bytes(self._member("trial", "bin", b"") + bytes(2 * TAR_BLOCK))
        flags = {name: words for name, words in self._flags.items() if name not in ABOUT_SAMPLES}
        run_job(CONVERT, [str(trial)], flags | {"dry_run": ["--dry-run"]})
        trial.unlink()

    def _publish(self) -> dict[str, Any]:
        self._require_open()
        if not self._tars:
            self._discard()
            raise UsageError(
                f"{self._output}: no samples were written. Call write() before close()",
                str(self._output),
            )
        self._is_open = False
        for tar in self._tars.values():
            with tar:
                tar.write(bytes(2 * TAR_BLOCK))
        tars = sorted(tar.name for tar in self._tars.values())
        try:
            self.report = run_job(CONVERT, tars, self._flags, self._shows_progress)
        except Error as error:
            kept = (
                f"{error}. The samples are kept in {self._folder}. "
                "Use `shardpack convert` to pack them"
            )
            raise type(error)(kept, error.path, error.shard, error.key) from None
        self._discard()
        warn_of_writing(self.report, str(self._output))
        return self.report

    def _write(self, sample: Mapping[str, Any], split: str) -> None:
        self._require_open()
        for name in self._flags.keys() & {"split", "split_column"}:
            agrees = split == "train" or self._flags[name] == [f"--split={split}"]
            if not agrees or self._tars.keys() - {split}:
                raise UsageError(
                    f"the Writer's {name}= overrides the split of write(). Use only one"
                )
        if not isinstance(sample, Mapping):
            raise UsageError(f"a sample must be a dict of fields, not {type(sample).__name__}")
        key = sample.get("__key__", f"{self._written:09}")
        if not isinstance(key, str):
            raise UsageError(f"__key__ must be a string, not {key!r}")
        # In a tar, the two would merge into one sample. close() finds any other repeated key.
        if key == self._last_keys.get(split):
            raise UsageError(f"the key {key!r} was just written. Keys must be unique", key=key)
        members = [self._member(key, *item) for item in sample.items() if item[0] != "__key__"]
        if not members:
            raise UsageError(f"the sample {key!r} has no fields", key=key)
        try:
            if split not in self._tars:
                self._tars[split] = (self._folder / f"{split}.tar").open("wb")
            self._tars[split].writelines(members)
        except BaseException:
            self._discard()  # half a sample may have been written
            raise
        self._last_keys[split] = key
        self._written += 1

    def _member(self, key: str, field: object, value: Any) -> bytes:
        if not isinstance(field, str):
            raise UsageError(f"{key}: a field name must be a string, not {field!r}", key=key)
        content = encode(key, field, value)
        if not self._has_warned and is_json_text(field, value):
            message = (
                f"{key}: the string in {field!r} already contains JSON, and is stored as one JSON "
                "string. To store it unchanged, pass bytes: value.encode()"
            )
            if "strict" in self._flags:
                raise DataError(message, key=key)
            warn("json_text", message)
            self._has_warned = True
        if field == "cls" and self._classes is not None and not _is_label(content, self._classes):
            raise UsageError(f"{key}: cls must be an index into classes, not {value!r}", key=key)
        header = _native.member_header(name_bytes(key), name_bytes(field), len(content))
        if header is None:
            raise UsageError(
                f"readers would misread the key {key!r} with the field {field!r}. Use a key with "
                "no dot after its last slash, and a lower-case field name with no slash",
                key=key,
            )
        if _native.has_junk(name_bytes(f"{key}.{field}")):
            raise UsageError(
                f"{key}.{field} would be skipped as a junk file. Use another key", key=key
            )
        return header + content + bytes(-len(content) % TAR_BLOCK)

    def _require_open(self) -> None:
        if not self._is_open:
            raise UsageError(f"{self._output}: this Writer is closed", str(self._output))
        if self._process != os.getpid():
            raise UsageError(
                f"{self._output}: this Writer was created in another process. Send the samples to "
                "that process, and write them there",
                str(self._output),
            )

    def _discard(self) -> None:
        self._is_open = False
        shutil.rmtree(self._folder, ignore_errors=True)
        for tar in self._tars.values():
            tar.close()


def _is_label(content: bytes, classes: list[str]) -> bool:
    return content == b"-1" or (content.isdigit() and int(content) < len(classes))
