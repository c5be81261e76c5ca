"""Testbed: a corpus on one kind of storage, and the tool runs that benchmarks share."""

import contextlib
import json
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

from bench.corpora import Corpus
from bench.measure import make_cold, timed

TOOLS = ("shardpack", "shardcheck", "shardbench")


@dataclass(frozen=True)
class Testbed:
    build: Path
    corpus: Corpus
    cold: bool

    @property
    def title(self):
        return f"{self.corpus.name}, {'cold disk' if self.cold else 'tmpfs'}"

    @property
    def output(self):
        return self.corpus.folder.with_name("output")

    def tool(self, name):
        return self.build / "bin" / name

    def prepare(self, data):
        if self.cold:
            make_cold(data, [*map(self.tool, TOOLS), "tar"])

    def prepare_to_write(self, source=None):
        shutil.rmtree(self.output, ignore_errors=True)
        self.output.mkdir()
        self.prepare(source or self.corpus.folder)

    def write(self, command, source=None):
        """Times a command that fills `output` from the corpus, until that is durable."""
        self.prepare_to_write(source)
        return timed(command, sync=self.output)

    def check(self, *arguments):
        command = [self.tool("shardcheck"), *arguments, "--json", "--quiet"]
        return json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)

    def pack(self, *options, source=None):
        labels = ["--labels", "dirs"] if self.corpus.labelled else []
        command = [
            self.tool("shardpack"),
            "pack",
            source or self.corpus.folder,
            "-o",
            self.output,
            "--quiet",
        ]
        run = self.write([*command, *labels, *options], source)
        report = self.check(self.output)
        assert (report["coverage"], report["samples"]) == ("full", self.corpus.samples)
        return run

    @contextlib.contextmanager
    def packed(self, *options, validating=False):
        """The corpus as a dataset, out of the way of `output`."""
        if not validating:
            options = ("--images", "trust", *options)
        self.pack(*options)
        folder = self.output.rename(self.output.with_name("-".join(["packed", *options])))
        yield folder
        shutil.rmtree(folder)

    def convert(self, source, *options):
        command = [self.tool("shardpack"), "convert", source, "-o", self.output, "--quiet"]
        run = self.write([*command, *options], source)
        report = self.check(self.output)
        assert (report["coverage"], report["samples"]) == ("full", self.corpus.samples)
        return run

    def tar(self):
        archive = self.output / "all.tar"
        run = self.write(["tar", "-cf", archive, "-C", self.corpus.folder, "."])
        names = subprocess.run(["tar", "-tf", archive], check=True, stdout=subprocess.PIPE).stdout
        assert sum(not name.endswith(b"/") for name in names.splitlines()) == self.corpus.files
        return run
