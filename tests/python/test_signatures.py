"""The typed arguments of pack(), check() and Writer stay in step with the tools' flags."""

import inspect
import re
import typing

import pytest

import shardpack
from harness import run, samples

CALLS = {
    "pack": (shardpack.pack, ["shardpack", "pack"]),
    "check": (shardpack.check, ["shardcheck"]),
    "Writer": (shardpack.Writer.__init__, ["shardpack", "convert"]),
}
# A Writer has no folders, archives or tables to apply these to.
NOT_FOR_WRITER = {"labels", "splits", "class_order", "max_expansion"}
NOT_FOR_WRITER |= {"separator", "encoding", "quotes"}
NOT_FOR_WRITER |= {"where", "keys"}  # its caller selects the samples


def keywords_of(function):
    parameters = inspect.signature(function).parameters
    return {name: it for name, it in parameters.items() if it.kind is it.KEYWORD_ONLY}


def flags_of(name):
    """Each flag's kind and the name of its value, by the flag's Python name."""
    lines = run(*CALLS[name][1], "--list-options").stdout.decode().splitlines()
    rows = (line.split(" ", 2) for line in lines)
    flags = {flag.replace("-", "_").removeprefix("no_"): rest for flag, *rest in rows}
    absent = {"help", "version", "output", "json", *(NOT_FOR_WRITER if name == "Writer" else ())}
    return {flag: rest for flag, rest in flags.items() if flag not in absent}


def documented_in(thing):
    section = inspect.getdoc(thing).partition("\nArgs:\n")[2].partition("\n\n")[0]
    return set(re.findall(r"^    (\w+):", section, re.M))


@pytest.mark.parametrize("name", CALLS)
def test_every_flag_is_a_keyword_argument_and_the_reverse(name):
    assert set(keywords_of(CALLS[name][0])) == {*flags_of(name), "progress"}


@pytest.mark.parametrize("name", CALLS)
def test_each_type_fits_its_flag(name):
    hints = typing.get_type_hints(CALLS[name][0])
    for flag, (kind, value_name) in flags_of(name).items():
        types = typing.get_args(hints[flag]) or [hints[flag]]
        assert (bool in types) == (kind == "flag"), flag
        if (name, flag) != ("Writer", "classes"):
            assert ("Iterable" in str(hints[flag])) == (kind == "repeated"), flag
        literals = [it for it in types if typing.get_origin(it) is typing.Literal]
        choices = value_name.split("|") if re.fullmatch(r"[a-z|]+", value_name) else []
        assert {word for it in literals for word in typing.get_args(it)} == set(choices), flag


@pytest.mark.parametrize(
    "name", ["pack", "check", "Loader", "Dataset", "Resize", "CenterCrop", "RandomResizedCrop"]
)
def test_every_argument_is_documented(name):
    thing = getattr(shardpack, name)
    assert documented_in(thing) == set(inspect.signature(thing).parameters) - {"options"}


def test_a_writers_arguments_are_documented_there_or_for_pack():
    documented = documented_in(shardpack.Writer) | documented_in(shardpack.pack)
    assert set(keywords_of(shardpack.Writer.__init__)) <= documented


def test_flags_are_still_accepted_in_their_own_spelling(source, output):
    assert shardpack.pack(source, output, **{"dry-run": True})["dry_run"]
    shardpack.pack(source, output, **{"shard-size": "1G", "no_orient": False})
    assert len(samples(output)) == 50
