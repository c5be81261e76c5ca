"""The C++ programs in samples/ do what the manual says."""

import subprocess

from harness import BUILD, pairs


def test_the_samples_pack_check_and_read(source, output):
    def sample(name, *arguments):
        return subprocess.check_output([BUILD / "samples" / name, *arguments], text=True)

    assert sample("pack_folder", source, output) == "24 samples in 8 shards, 0 skipped\n"
    assert sample("check_dataset", output) == "24 samples, sound\n"
    total = sum(len(content) for name, content in pairs(24).items() if name.startswith("c1/"))
    assert f"c1 {total}\n" in sample("read_samples", output)
