"""The Python names and arguments of release 0.1.0. New ones may be added, if they have defaults."""

import inspect
import operator

import pytest

import shardpack
from release_inputs import FROZEN, frozen

API = frozen("python_api.json")
DATASET = FROZEN / "loader-dataset"


def find(name):
    return operator.attrgetter(name)(shardpack)


def parameters_of(function):
    """Those that can be passed by position, and the others, as in `seed=0` and `**options`."""
    by_position, others = [], []
    for parameter in inspect.signature(function).parameters.values():
        is_positional = parameter.kind <= parameter.POSITIONAL_OR_KEYWORD
        text = str(parameter.replace(annotation=parameter.empty))
        (by_position if is_positional else others).append(text)
    return {"by_position": by_position, "others": others}


def instances(folder):
    loader = shardpack.Loader(DATASET, 4, split="train")
    writer = shardpack.Writer(folder / "ds")
    writer.write({"txt": "x"})
    writer.close()
    sized = ("Framing", "Resize", "CenterCrop", "RandomResizedCrop")
    errors = ("Error", "DataError", "UsageError", "StallError")
    return [
        *(loader, loader.stats(), writer, shardpack.Dataset(DATASET, split="train")),
        *(find(name)(8) for name in sized),
        *(find(name)("message") for name in errors),
    ]


def test_every_name_is_still_exported():
    assert set(API["all"]) <= set(shardpack.__all__) <= set(dir(shardpack))
    assert isinstance(shardpack.__version__, str)


@pytest.mark.parametrize("name", API["signatures"])
def test_every_released_call_still_fits(name):
    released, now = API["signatures"][name], parameters_of(find(name))
    assert now["by_position"][: len(released["by_position"])] == released["by_position"]
    old, new = ({*it["by_position"], *it["others"]} for it in (released, now))
    assert old <= new
    assert [text for text in new - old if "=" not in text and "*" not in text] == []


def test_classes_keep_their_bases_and_attributes(tmp_path):
    examples = {type(example).__name__: example for example in instances(tmp_path)}
    for name, released in API["classes"].items():
        assert set(released["bases"]) <= {base.__name__ for base in find(name).__mro__}
        for attribute in released["values"]:
            assert not callable(getattr(examples[name], attribute)), (name, attribute)


def test_batches_samples_and_statistics_keep_their_keys():
    loader = shardpack.Loader(
        DATASET, 4, split="train", decode=shardpack.Resize(4), on_corrupt="replace"
    )
    assert {"__key__", "__repeat__", "__crop__", "__flipped__", "image"} <= set(next(iter(loader)))
    assert {"read", "decode", "gpu", "handover"} <= set(loader.stats().wait_seconds_by_stage)
    assert {"__key__", "png"} <= set(shardpack.Dataset(DATASET, split="val")[0])
