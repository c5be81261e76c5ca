"""The GPU bundle's comparison with torchvision and DALI, with all three on the CPU."""

import importlib
import re

import pytest

from harness import ROOT, pack, write_tree
from images import encoded, photograph


@pytest.fixture
def speed(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "bench/gpu")
    module = importlib.import_module("speed")
    monkeypatch.setattr(module, "BATCH", 4)
    monkeypatch.setattr(module, "SECONDS", 0.01)
    return module


@pytest.fixture
def data(tmp_path):
    write_tree(
        tmp_path / "files/0",
        {f"{seed}.jpg": encoded(photograph((96, 64), seed), "JPEG") for seed in range(8)},
    )
    (tmp_path / "copies").mkdir()
    pack(tmp_path / "files", tmp_path / "copies/1")
    return tmp_path


@pytest.mark.parametrize("name", ["Loader", "torchvision", "DALI"])
def test_each_makes_the_same_kind_of_batch_and_reports_its_rate(
    speed, data, name, monkeypatch, capsys
):
    kinds, rate_of = [], speed.rate_of

    def note(batch):
        first = batch.at(0) if name == "DALI" else batch[0]
        kinds.append((tuple(first.shape), str(first.dtype).removeprefix("torch.")))
        return batch

    monkeypatch.setattr(speed, "rate_of", lambda it, *rest: rate_of(map(note, it), *rest))
    getattr(speed, name.lower())(data, device="cpu")
    assert kinds[-1] == ((3, 224, 224), "float16")
    assert re.search(f"^figure: {name} images/s = [1-9]", capsys.readouterr().out, re.MULTILINE)
