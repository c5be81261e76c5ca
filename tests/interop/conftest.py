"""A packed dataset for the real readers, with what each must find in it."""

import subprocess

import pytest

from harness import BUILD, pack, read_tree


@pytest.fixture(scope="session")
def packed(tmp_path_factory):
    """A dataset of two splits, and for each split its sorted (image, caption, label) triples."""
    folder = tmp_path_factory.mktemp("interop")
    expected = {}
    for split, count in [("train", 37), ("val", 6)]:
        images = folder / "source" / split
        subprocess.run([BUILD / "samples/make_demo_images", images, str(count)], check=True)
        classes = sorted(path.name for path in images.iterdir())
        triples = []
        for number, (name, content) in enumerate(sorted(read_tree(images).items())):
            stem = [f"{number}", f"shot {number}.v2", f"é{'n' * 120}{number}"][number % 3]
            path = (images / name).rename((images / name).with_name(f"{stem}.JPEG"))
            path.with_suffix(".txt").write_text(name)
            triples.append((content, name, classes.index(path.parent.name)))
        expected[split] = sorted(triples)
    # A skipped sample, so that the readers also meet shards that were rebalanced.
    (folder / "source/train/disc/broken.jpg").symlink_to("/proc/self/status")
    (folder / "source/train/disc/broken.txt").write_text("")
    result = pack(folder / "source", folder / "ds", "--splits", "dirs", "--labels", "dirs")
    assert result["skipped"] == 1
    return folder / "ds", expected
