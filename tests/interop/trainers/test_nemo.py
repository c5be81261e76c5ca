"""NeMo's Lhotse reader gets every recording of an export, with its transcript."""

import io

import pytest
import soundfile
from nemo.collections.common.data.lhotse.cutset import read_cutset_from_config
from omegaconf import OmegaConf

from edits import add
from harness import pack, report, samples, write_tree
from recordings import wav


def export(dataset):
    report("shardpack", "export", dataset, "--for", "nemo", "-o", dataset.with_name("export"))
    return dataset.with_name("export")


def cuts_of(folder, split):
    config = OmegaConf.create(
        {"input_cfg": str(folder / split / "input_cfg.yaml"), "force_finite": True}
    )
    cuts, is_tarred = read_cutset_from_config(config)
    assert is_tarred
    return list(cuts)


@pytest.fixture
def speech(tmp_path, output):
    files = {}
    for number in range(14):
        stem = f"{'val' if number < 3 else 'train'}/speaker {number % 2}/u{number // 2}"
        files[f"{stem}.wav"] = wav(4000 + 802 * number, seed=number)
        files[f"{stem}.txt"] = f'"é" {number}\n'.encode()
    pack(write_tree(tmp_path / "in", files), output, "--splits", "dirs", "--shards", "3")
    return output


@pytest.mark.parametrize("split", ["train", "val"])
def test_audio_and_text_arrive_whole(speech, split):
    found = {
        cut.supervisions[0].text: cut.load_audio()[0].tolist()
        for cut in cuts_of(export(speech), split)
    }
    assert found == {
        fields["txt"].decode().strip(): soundfile.read(io.BytesIO(fields["wav"]))[0].tolist()
        for fields in samples(speech, split).values()
    }


def test_a_stale_export_fails_and_a_new_one_has_all_samples(speech, tmp_path):
    folder = export(speech)
    add(
        speech, write_tree(tmp_path / "more", {"train/new.wav": wav(4000), "train/new.txt": b"new"})
    )
    with pytest.raises(FileNotFoundError):
        cuts_of(folder, "train")
    assert len(cuts_of(export(speech), "train")) == 12
