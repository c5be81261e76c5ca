"""Seeded sequences of commands and kills, against a plain model of what each dataset must hold.

SHARD_MODEL_SEEDS=500 runs more seeds. A failure prints the commands that led to it.
"""

import json
import os
import random
import shlex
import shutil
import signal
from dataclasses import replace

import pytest

from dataset_model import Model, Sample, read_dataset, shard_files
from harness import TARGETS, flip, read_tree, report, run, skipped, write_tar, write_tree

SEEDS = range(int(os.environ.get("SHARD_MODEL_SEEDS", "8")))
STEPS = 14
ALL_TARGETS = TARGETS | {"parquet": ["--to", "parquet"]}
CLASSES = ["ant", "bee", "cow", "dog", "eel"]
SPLITS = ["train", "val", "test"]
# A kill comes at the Nth such call of one thread, for an N up to this.
KILL_POINTS = {"/^rename": 12, "fsync": 16, "fdatasync": 10, "/^unlink": 6, "/^pwrite": 10}
MTIME = 1_600_000_000


class Source:
    """A folder of loose files, and the samples that it stands for."""

    def __init__(self, rng, folder, is_labelled):
        self.folder, self.is_labelled = folder, is_labelled
        self.split = rng.choice([*SPLITS, None])  # without one, its folders are the splits
        self.samples = {}
        for number in range(rng.randint(2, 14)):
            split = self.split or rng.choice(SPLITS)
            label = rng.choice(CLASSES) if is_labelled else None
            parts = [None if self.split else split, label, f"{folder.name}_{number}"]
            size = rng.choice([0, 1, 512, rng.randrange(3000)])
            members = {"bin": bytes(size), "txt": bytes(32)}
            self.samples["/".join(filter(None, parts))] = Sample(split, label, members)
        self.junk = [".DS_Store"] * rng.randint(0, 1)
        write_tree(folder, dict.fromkeys(self.junk, b"junk"))
        self.rewrite(rng)

    def rewrite(self, rng):
        """Gives every sample new content, but keeps the names, sizes and times."""
        for key, sample in self.samples.items():
            members = {
                "bin": rng.randbytes(len(sample.members["bin"])),
                "txt": rng.randbytes(16).hex().encode(),
            }
            self.samples[key] = replace(sample, members=members)
        for name in write_tree(self.folder, files_of(self.samples)).rglob("*"):
            os.utime(name, (MTIME, MTIME))

    def classes(self):
        return sorted({sample.label for sample in self.samples.values()} - {None})

    def options(self):
        return ["--split", self.split] if self.split else ["--splits", "dirs"]


def files_of(samples):
    return {
        f"{key}.{name}": content
        for key, sample in samples.items()
        for name, content in sample.members.items()
    }


def codes(result, severity):
    return {one["code"] for one in result.get("findings", []) if one["severity"] == severity}


class Sequence:
    """Each step runs one command to its end, and leaves the datasets as `models` has them."""

    def __init__(self, seed, folder, inject):
        self.rng, self.folder, self.inject = random.Random(seed), folder, inject
        self.is_labelled = self.rng.random() < 0.7
        self.models = {}
        self.adopted = set()
        self.names = 0

    def new_path(self, kind):
        self.names += 1
        return self.folder / f"{kind}{self.names}"

    def any_dataset(self):
        return self.rng.choice(list(self.models))

    def any_output(self, *inputs):
        """A new folder, or a dataset to be replaced, with the options that this takes."""
        known = [path for path in self.models if path not in (*inputs, *self.adopted)]
        if known and self.rng.random() < 0.5:
            return [self.rng.choice(known), "--overwrite"]
        return [self.new_path("ds")]

    def shape(self, samples):
        count = min(sum(one.split == s for one in samples.values()) or 9 for s in SPLITS)
        shards = str(self.rng.randint(1, min(count, 4)))
        return self.rng.choice([["--shards", shards], ["--shard-size", "8K"]])

    def shardpack(self, *arguments, may_kill=False, expect=0):
        """The JSON, or None if the command was killed."""
        # Drawn in any case, so that a seed's steps do not depend on where its kills fell.
        calls, most = self.rng.choice(list(KILL_POINTS.items()))
        effect = f"signal=KILL:when={self.rng.randint(1, most)}"
        under = self.inject(calls, effect) if may_kill and self.inject else []
        arguments = [*map(str, arguments), "--threads", "1", "--json"]
        done = run("shardpack", *arguments, under=under, expect=None)
        print(shlex.join([*under, "shardpack", *arguments]), "# exit", done.returncode)
        if under and done.returncode == -signal.SIGKILL:
            return None
        assert expect in (None, done.returncode), done.stdout + done.stderr
        return json.loads(done.stdout)

    def verify(self, path, model):
        assert read_dataset(path) == model
        found = report("shardcheck", path)
        assert (found["coverage"], found["samples"]) == ("full", len(model.samples))
        assert not codes(found, "warning")
        self.models[path] = model

    def state_after_kill(self, path, new):
        """A dataset that passes its check is the old one or the new one."""
        found = report("shardcheck", path, expect=None)
        if found.get("ok"):
            held = read_dataset(path)
            assert held in (self.models.get(path), new)
            if "pending_overwrite" in codes(found, "warning"):
                return "pending"
            return "new" if held == new else "old"
        if "error" in found:
            assert path not in self.models
            assert not shard_files(path)
        else:
            assert codes(found, "error") == {"unfinished"}
        return "unfinished"

    def change(self, path, new, arguments, resume=("--resume",)):
        """Runs a command that turns `path` into `new`, through up to two kills."""
        result = self.shardpack(*arguments, may_kill=True)
        for may_kill in (True, False):
            if result is not None:
                break
            state = self.state_after_kill(path, new)
            if state == "old" and self.rng.random() < 0.3:
                return  # later commands must cope with the work that is left
            if state == "pending" and self.rng.random() < 0.5 and self.interfere(path, new):
                return
            if state == "new" and not resume:
                break
            result = self.shardpack(*arguments, *resume, may_kill=may_kill)
        self.verify(path, new)

    def interfere(self, path, new):
        """Another command either refuses, or says that it completed the interrupted one."""
        result = self.shardpack("remove", path, "--rebalance", expect=None)
        if "error" in result:
            return False
        assert codes(result, "warning") - {"uneven_shards", "other_files"}
        self.verify(path, new)
        return True

    def refused(self, path, *arguments):
        assert "error" in self.shardpack(*arguments, expect=None)
        self.verify(path, self.models[path])

    def pack(self):
        source = Source(self.rng, self.new_path("in"), self.is_labelled)
        path, *overwrite = self.any_output()
        target = self.rng.choice(list(ALL_TARGETS))
        arguments = ["pack", source.folder, "-o", path, *ALL_TARGETS[target], *source.options()]
        arguments += self.shape(source.samples) + ["--labels", "dirs"] * self.is_labelled
        new = Model(dict(source.samples), source.classes(), target)
        self.change(path, new, arguments + overwrite)
        if self.models[path] != new:
            return
        assert [line["path"] for line in skipped(path)] == source.junk
        if self.rng.random() < 0.4:
            assert self.shardpack(*arguments, "--resume")["was_finished"]
            source.rewrite(self.rng)
            self.refused(path, *arguments, "--resume")
            new = replace(new, samples=source.samples)
            self.change(path, new, [*arguments, "--overwrite", "--resume"])

    def add(self):
        path = self.any_dataset()
        old = self.models[path]
        source = Source(self.rng, self.new_path("in"), bool(old.classes))
        arguments = ["add", path, source.folder, *source.options()]
        if old.classes and self.needs_labels_option(path):
            arguments += ["--labels", "dirs"]
        splits = {sample.split for sample in source.samples.values()}
        if old.target.startswith("mds") and (only := self.only_split(path)) and splits != {only}:
            self.refused(path, *arguments)  # one index.json cannot list two splits
            return
        new = old.with_samples(source.samples, source.classes())
        self.change(path, new, arguments)
        if self.models[path] != new or self.rng.random() < 0.5:
            return
        self.refused(path, *arguments)
        assert self.shardpack(*arguments, "--resume")["was_finished"]
        if source.split and self.rng.random() < 0.5:
            arguments[arguments.index("--split") + 1] = "extra"
        else:
            source.rewrite(self.rng)
        self.refused(path, *arguments, "--resume")

    @staticmethod
    def needs_labels_option(path):
        """Only pack records how labels were found."""
        return json.loads((path / "manifest.json").read_bytes())["options"]["labels"] != "dirs"

    @staticmethod
    def only_split(path):
        """The split of shards that lie at the top, and not in a folder for each split."""
        first = shard_files(path)[0]
        return first.name.partition("-")[0] if first.parent == path else None

    def remove(self):
        path = self.any_dataset()
        old = self.models[path]
        if len(old.samples) < 2:
            return
        keys = self.rng.sample(sorted(old.samples), self.rng.randrange(1, len(old.samples)))
        listed = self.new_path("keys")
        listed.write_text("".join(key + self.rng.choice(["\n", ".txt\n"]) for key in keys))
        where = f"key in ({', '.join(map(repr, keys))})"
        choice = self.rng.choice([["--keys", listed], ["--where", where]])
        arguments = ["remove", path, *choice, *self.rng.choice([[], ["--rebalance"]])]
        self.change(path, old.without(keys), arguments, resume=())

    def attach(self):
        """Replaces some `bin` members from files, and some `txt` members from a table."""
        path = self.any_dataset()
        old, changed = self.models[path], {}
        folder, table = self.new_path("attached"), self.new_path("table")
        lines = ["key,caption"]
        for key in self.rng.sample(sorted(old.samples), self.rng.randint(1, len(old.samples))):
            text = self.rng.randbytes(16).hex()
            members = {"bin": self.rng.randbytes(self.rng.randrange(2000)), "txt": text.encode()}
            write_tree(folder, {f"{key}.bin": members["bin"]})
            lines.append(f"{key},{text}")
            changed[key] = replace(old.samples[key], members=members)
        table.write_text("\n".join(lines))
        arguments = ["attach", path, folder, "--table", table, "--column", "caption=txt"]
        self.change(path, old.with_samples(changed), [*arguments, "--replace"])

    def convert(self):
        inputs = [self.any_dataset()]
        new, other = self.models[inputs[0]], self.any_dataset()
        more = self.models[other]
        if bool(new.classes) == bool(more.classes) and new.samples.keys().isdisjoint(more.samples):
            inputs.append(other)
            new = new.with_samples(more.samples, more.classes)
        new = replace(new, target=self.rng.choice(list(ALL_TARGETS)))
        output = self.any_output(*inputs)
        arguments = ["convert", *inputs, "-o", *output, *ALL_TARGETS[new.target]]
        arguments += ["--order", self.rng.choice(["keep", "shuffle", "name"])]
        self.change(output[0], new, arguments + self.shape(new.samples))

    def index(self):
        """Adopts new tars, in a new folder or beside adopted ones."""
        path = self.rng.choice([*sorted(self.adopted), self.new_path("tars")])
        if (path / ".shardpack/work").exists():
            return  # index refuses a folder with the unfinished work of an edit
        path.mkdir(exist_ok=True)
        new = self.models.get(path, Model({}))
        for _ in range(self.rng.randint(1, 3)):
            source = Source(self.rng, self.new_path("in"), False)
            split = self.rng.choice(SPLITS)
            samples = {key: replace(one, split=split) for key, one in source.samples.items()}
            write_tar(path / f"{split}-{self.names}.tar", files_of(samples).items())
            new = new.with_samples(samples)
        if self.shardpack("index", path, may_kill=True) is None:
            self.shardpack("index", path)
        self.adopted.add(path)
        self.verify(path, new)

    def repair(self):
        """Damages one sample in a copy of a dataset, if its format shows the bytes."""
        original = self.any_dataset()
        model = self.models[original]
        damaged = shutil.copytree(original, self.new_path("damaged"))
        if model.target in ("tar", "tfrecord", "mds") and len(model.samples) > 1:
            key = self.rng.choice(sorted(model.samples))
            text = model.samples[key].members["txt"]
            (shard,) = (path for path in shard_files(damaged) if text in path.read_bytes())
            flip(shard, shard.read_bytes().index(text))
            found = report("shardcheck", damaged, expect=1)["findings"]
            assert {one.get("key") for one in found if one["severity"] == "error"} == {key}
            model = model.without([key])
        path = self.new_path("ds")
        self.change(path, model, ["repair", damaged, "-o", path], resume=["--overwrite"])
        lost = {line["key"] for line in skipped(path) if line["reason"] == "damaged"}
        assert lost == self.models[original].samples.keys() - model.samples.keys()

    def unpack(self):
        path, folder = self.any_dataset(), self.new_path("out")
        model = self.models[path]
        wanted = files_of(model.samples)
        if self.shardpack("unpack", path, "-o", folder, may_kill=True) is None:
            self.shardpack("unpack", path, "-o", folder)
        found = read_tree(folder)
        assert {name: found.pop(name, None) for name in wanted} == wanted
        # Every label is a folder, so no .cls file is needed. The tables tell what folders cannot.
        assert found.keys() <= {"classes.json", "splits.csv"}
        used = sorted({sample.label for sample in model.samples.values()} - {None})
        assert json.loads(found.get("classes.json", json.dumps(used))) == model.classes
        splits = {key: sample.split for key, sample in model.samples.items()}
        if "splits.csv" in found:
            rows = (line.split(",") for line in found["splits.csv"].decode().splitlines()[1:])
            assert {name.strip('"').partition(".")[0]: split for name, split in rows} == splits
        elif len(set(splits.values())) > 1:
            assert all(key.startswith(split + "/") for key, split in splits.items())


@pytest.mark.parametrize("has_kills", [False, True])
@pytest.mark.parametrize("seed", SEEDS)
def test_datasets_hold_what_the_model_does(tmp_path, request, seed, has_kills):
    inject = request.getfixturevalue("inject") if has_kills else None
    sequence = Sequence(f"{seed} {has_kills}", tmp_path, inject)
    sequence.pack()
    steps = ["pack", "add", "add", "remove", "remove", "convert", "index", "repair", "unpack"]
    steps += ["attach", "attach"]
    for step in sequence.rng.choices(steps, k=STEPS):
        getattr(sequence, step)()
    for path, model in sequence.models.items():
        assert read_dataset(path) == model
