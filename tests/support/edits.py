"""Runs shardpack add and remove, and checks the dataset that they leave."""

from harness import report


def add(dataset, source, *options, **more):
    return report("shardpack", "add", dataset, source, *options, **more)


def remove(dataset, lines, *options, **more):
    text = lines if isinstance(lines, bytes) else "\n".join(lines).encode()
    return report("shardpack", "remove", dataset, "--keys", "-", *options, input=text, **more)


def sound(dataset):
    """The number of samples, in a dataset with no finding at all."""
    result = report("shardcheck", dataset)
    assert (result["coverage"], result["findings"]) == ("full", [])
    return result["samples"]


def stamps(dataset):
    return {path.name: path.stat().st_ino for path in dataset.glob("train-*")}


def attach(dataset, *arguments, **more):
    return report("shardpack", "attach", dataset, *arguments, **more)
