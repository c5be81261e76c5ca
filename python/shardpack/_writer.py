"""Writer: packs samples that are made in Python, by way of temporary tars."""

import json
import os
import shutil
import tempfile
import threading
from collections.abc import Iterable, Mapping
from pathlib import Path
from types import TracebackType
from typing import Any, BinaryIO, Literal, Self

from . import _native
from ._arguments import AnyPath, choice, local_path, name_bytes
from ._errors import DataError, Error, UsageError, warn
from ._flags import Option, flags_of
from ._jobs import run_job, warn_of_writing
from ._values import class_names, encode, is_json_text

TAR_BLOCK = 512
CONVERT = ("shardpack", "convert")
# These depend on the samples, and so cannot be tried before there are any.
ABOUT_SAMPLES = {
    *("drop", "even", "fields", "ranks", "rename", "require", "resume", "shards"),
    *("split_column", "strict", "val", "workers"),
}


class Writer:
    """Packs samples that are made in Python. Nothing is published until close().

    Options are the flags of `shardpack convert`, as for pack(). As there, the default is to shuffle
    and to validate images. The samples wait in a folder beside the output, or in `scratch`.
    """

    def __init__(
        self,
        output: AnyPath,
        *,
        classes: Iterable[str] | Mapping[str, int] | Mapping[int, str] | None = None,
        **options: Option,
    ) -> None:
        self._output = Path(local_path("output", output))
        self._classes = None if classes is None else class_names(classes)
        self._flags = {"order": ["--order=shuffle"]} | flags_of("Writer", CONVERT, options)
        self._flags["output"] = [f"--output={self._output}"]
        if not self._flags.keys() & {"images", "resize", "max_side"}:
            self._flags["images"] = ["--images=check"]
        parent = self._output.parent
        if "scratch" in self._flags:
            parent = Path(local_path("scratch", options["scratch"]))
            self._flags["scratch"] = [f"--scratch={parent}"]
        parent.mkdir(parents=True, exist_ok=True)
        self._folder = Path(tempfile.mkdtemp(prefix=f"{self._output.name}.samples-", dir=parent))
        self._tars: dict[str, BinaryIO] = {}
        self._last_keys: dict[str, str] = {}
        self._written = 0
        self._is_open = True
        self._process = os.getpid()
        self._lock = threading.Lock()
        self._has_warned = False
        self.report: dict[str, Any] | None = None
        """What close() returned."""
        try:
            self._prepare()
        except BaseException:
            self._discard()
            raise

    def write(
        self, sample: Mapping[str, Any], split: Literal["train", "val", "test"] = "train"
    ) -> None:
        """Takes a dict of fields and `__key__`, which by default is the sample's number.

        A value is bytes or text; a whole number; an array for `npy`; or anything for `json`.
        Several threads may call this.
        """
        with self._lock:
            self._write(sample, choice("split", split, ["train", "val", "test"]))

    def close(self) -> dict[str, Any]:
        """Publishes the dataset, and returns the JSON of `shardpack convert`."""
        with self._lock:
            return self._publish() if self.report is None else self.report

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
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
            raise UsageError(f"{self._output}: no sample was written", str(self._output))
        self._is_open = False
        for tar in self._tars.values():
            with tar:
                tar.write(bytes(2 * TAR_BLOCK))
        tars = sorted(tar.name for tar in self._tars.values())
        try:
            self.report = run_job(CONVERT, tars, self._flags)
        except Error as error:
            kept = f"{error}. The samples are kept in {self._folder}, for `shardpack convert`"
            raise type(error)(kept, error.path, error.shard, error.key) from None
        self._discard()
        warn_of_writing(self.report, str(self._output))
        return self.report

    def _write(self, sample: Mapping[str, Any], split: str) -> None:
        self._require_open()
        for name in self._flags.keys() & {"split", "split_column"}:
            agrees = split == "train" or self._flags[name] == [f"--split={split}"]
            if not agrees or self._tars.keys() - {split}:
                raise UsageError(f"the Writer's {name}= overrides write()'s split; pass only one")
        if not isinstance(sample, Mapping):
            raise UsageError(f"a sample must be a dict of fields, not a {type(sample).__name__}")
        key = sample.get("__key__", f"{self._written:09}")
        if not isinstance(key, str):
            raise UsageError(f"__key__ must be text, not {key!r}")
        # In a tar, the two would merge into one sample. close() finds any other repeated key.
        if key == self._last_keys.get(split):
            raise UsageError(f"the key {key!r} was just written; give each sample its own", key=key)
        members = [self._member(key, *item) for item in sample.items() if item[0] != "__key__"]
        if not members:
            raise UsageError(f"the sample {key!r} has no field", key=key)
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
            raise UsageError(f"{key}: a field's name must be text, not {field!r}", key=key)
        content = encode(key, field, value)
        if not self._has_warned and is_json_text(field, value):
            message = (
                f"{key}: the text in {field!r} is stored as one JSON string; to store it as it is, "
                "pass its bytes"
            )
            if "strict" in self._flags:
                raise DataError(message, key=key)
            warn("json_text", message)
            self._has_warned = True
        if field == "cls" and self._classes is not None and not _is_label(content, self._classes):
            raise UsageError(f"{key}: cls must be a position in classes, not {value!r}", key=key)
        header = _native.member_header(name_bytes(key), name_bytes(field), len(content))
        if header is None:
            raise UsageError(
                f"readers would misread the key {key!r} with the field {field!r}; a key may have "
                "no dot in its last part, and a field must be in lower case, with no slash",
                key=key,
            )
        if _native.has_junk(name_bytes(f"{key}.{field}")):
            raise UsageError(
                f"{key}.{field} would be left out as a junk file; give it another key", key=key
            )
        return header + content + bytes(-len(content) % TAR_BLOCK)

    def _require_open(self) -> None:
        if not self._is_open:
            raise UsageError(f"{self._output}: its Writer is closed", str(self._output))
        if self._process != os.getpid():
            raise UsageError(
                f"{self._output}: its Writer belongs to another process; send the samples there",
                str(self._output),
            )

    def _discard(self) -> None:
        self._is_open = False
        shutil.rmtree(self._folder, ignore_errors=True)
        for tar in self._tars.values():
            tar.close()


def _is_label(content: bytes, classes: list[str]) -> bool:
    return content == b"-1" or (content.isdigit() and int(content) < len(classes))
