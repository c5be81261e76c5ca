"""Writer: packs samples that are made in Python, by way of temporary tars."""

import io
import json
import numbers
import shutil
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from types import TracebackType
from typing import Any, BinaryIO, Literal, Self

import numpy

from . import _native
from ._arguments import AnyPath, choice, name_bytes
from ._errors import Error, UsageError
from ._jobs import Option, write_with

TAR_BLOCK = 512


class Writer:
    """Packs samples that are made in Python. Nothing is published until close().

    Options are the flags of `shardpack convert`, as for pack(). As there, the default is to shuffle
    and to validate images. The samples wait in a folder beside the output, or in `scratch`.
    """

    def __init__(
        self, output: AnyPath, *, classes: Sequence[str] | None = None, **options: Option
    ) -> None:
        self._output = Path(output).absolute()
        self._options: dict[str, Option] = {"order": "shuffle", **options}
        if not options.keys() & {"images", "resize", "max_side"}:
            self._options["images"] = "check"
        parent = Path(str(options.get("scratch") or self._output.parent))
        parent.mkdir(parents=True, exist_ok=True)
        self._folder = Path(tempfile.mkdtemp(prefix=f"{self._output.name}.samples-", dir=parent))
        self._tars: dict[str, BinaryIO] = {}
        self._last_keys: dict[str, str] = {}
        self._written = 0
        self._is_open = True
        self._classes = None if classes is None else list(classes)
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
        """
        self._require_open()
        choice("split", split, ["train", "val", "test"])
        key = sample.get("__key__", f"{self._written:09}")
        if not isinstance(key, str):
            raise UsageError(f"__key__ must be text, not {key!r}")
        # In a tar, the two would merge into one sample. close() finds any other repeated key.
        if key == self._last_keys.get(split):
            raise UsageError(f"the key {key!r} was just written; give each sample its own", key=key)
        members = [self._member(key, *item) for item in sample.items() if item[0] != "__key__"]
        if not members:
            raise UsageError(f"the sample {key!r} has no field", key=key)
        if split not in self._tars:
            self._tars[split] = (self._folder / f"{split}.tar").open("wb")
        try:
            self._tars[split].writelines(members)
        except BaseException:
            self._discard()  # half a sample may have been written
            raise
        self._last_keys[split] = key
        self._written += 1

    def close(self) -> dict[str, Any]:
        """Publishes the dataset, and returns the JSON of `shardpack convert`."""
        if self.report is not None:
            return self.report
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
            self.report = write_with("convert", tars, self._output, self._options)
        except Error as error:
            kept = f"{error}. The samples are kept in {self._folder}, for `shardpack convert`"
            raise type(error)(kept, error.path, error.shard, error.key) from None
        self._discard()
        return self.report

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
        elif self._is_open:
            self._discard()

    def _prepare(self) -> None:
        """Dry-runs close(), so that a wrong option or an occupied output fails at once."""
        if self._classes is not None:
            self._options["classes"] = listed = self._folder / "classes.json"
            listed.write_text(json.dumps(self._classes))
        trial = self._folder / "trial.tar"
        trial.write_bytes(self._member("trial", "bin", b"") + bytes(2 * TAR_BLOCK))
        about_samples = {"fields", "drop", "rename", "require", "shards", "val", "resume"}
        options = {name: self._options[name] for name in self._options.keys() - about_samples}
        write_with("convert", trial, self._output, options | {"dry_run": True})
        trial.unlink()

    def _member(self, key: str, field: str, value: Any) -> bytes:
        content = _encode(key, field, value)
        names_class = content.isdigit() and int(content) < len(self._classes or [])
        if field == "cls" and self._classes is not None and not names_class and content != b"-1":
            raise UsageError(f"{key}: cls must be a position in classes, not {value!r}", key=key)
        header = _native.member_header(name_bytes(key), name_bytes(field), len(content))
        if header is None:
            raise UsageError(
                f"readers would misread the key {key!r} with the field {field!r}; a key may have "
                "no dot in its last part, and a field must be in lower case, with no slash",
                key=key,
            )
        return header + content + bytes(-len(content) % TAR_BLOCK)

    def _require_open(self) -> None:
        if not self._is_open:
            raise UsageError(f"{self._output}: its Writer is closed", str(self._output))

    def _discard(self) -> None:
        self._is_open = False
        shutil.rmtree(self._folder, ignore_errors=True)
        for tar in self._tars.values():
            tar.close()


def _encode(key: str, field: str, value: Any) -> bytes:
    ending = field.rpartition(".")[2]
    if isinstance(value, bytes | bytearray | memoryview):
        return bytes(value)
    try:
        if ending == "json":
            return json.dumps(value, ensure_ascii=False, allow_nan=False).encode()
        if ending == "npy" and isinstance(value, numpy.ndarray):
            numpy.save(file := io.BytesIO(), value, allow_pickle=False)
            return file.getvalue()
        if isinstance(value, str):
            return value.encode()
        if isinstance(value, numbers.Integral):
            return str(int(value)).encode()
        why = f"a {type(value).__name__} has no stored form"
    except (TypeError, ValueError) as error:
        why = str(error)
    raise UsageError(
        f"{key}: the field {field!r} cannot be stored, as {why}; pass bytes, or name the field "
        "npy for an array and json for other values",
        key=key,
    )
