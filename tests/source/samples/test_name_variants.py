"""Files whose names are equal but for one part are not made separate samples in silence."""

import re

import pytest

from harness import samples
from layouts import pack_in, warnings_of, write_layout


@pytest.mark.parametrize(
    ("files", "named"),
    [
        ("img_{1..5}_SRF_2_{HR,LR}.png", "--compound hr.png,lr.png"),
        ("{baby,bird,head}-{left,right}.png", "baby-left.png"),
        ("a/{1..9}_{temp,test}.jpg a_not/{1..9}.txt", "a/1_temp.jpg"),
        ("{mixture,source1,source2}_{0..3}.wav", "source2_0.wav"),
        ("{noisy,clean}_{1..700}.wav", "--require wav"),
        ("{1..4}/{1..2}_{en,fr}.txt", "--compound en.txt,fr.txt"),
        ("{cat,dog}.{1..5}.jpg", "if that part is a class"),
    ],
)
def test_variants_give_a_warning(tmp_path, files, named):
    write_layout(tmp_path / "in", files)
    assert named in warnings_of(pack_in(tmp_path, "in --dry-run"))["unpaired_files"]


@pytest.mark.parametrize(
    ("files", "options"),
    [
        ("clip{1..4}_{1..3}.jpg", ""),
        ("{1..4}_take{1..3}.wav", ""),
        ("{0..3}_{ann,bob,cy,di,ed,flo}_{0..3}.wav", ""),
        ("{1..3}_{old,new}.jpg {10..30}.jpg", ""),
        ("{cat,dog}_{1..5}.{jpg,txt}", ""),
        ("{cat,dog}.{1..5}.jpg", "--require jpg"),
        ("{cat,dog}/{web,own}_{1..5}.jpg", "--labels dirs"),
    ],
)
def test_separate_samples_give_none(tmp_path, files, options):
    write_layout(tmp_path / "in", files)
    assert warnings_of(pack_in(tmp_path, f"in {options}")) == {}


@pytest.mark.parametrize(("parts", "field"), [("HR,LR", "png"), ("mix,voice", "wav")])
def test_the_advice_pairs_them(tmp_path, parts, field):
    source = write_layout(tmp_path / "in", f"{{1..3}}_{{{parts}}}.{field}")
    message = warnings_of(pack_in(tmp_path, "in --dry-run"))["unpaired_files"]
    for file in list(source.iterdir()):
        file.rename(source / file.name.replace("_", "."))
    assert warnings_of(pack_in(tmp_path, "in " + re.search(r"--compound [^;]+", message)[0])) == {}
    fields = [f"{part}.{field}" for part in parts.lower().split(",")]
    assert [sorted(sample) for sample in samples(tmp_path / "ds").values()] == [fields] * 3
