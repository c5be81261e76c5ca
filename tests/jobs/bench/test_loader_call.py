"""The call of shardpack.Loader in a certificate runs, and gives the samples that were measured."""

import html
import json
import re
import shutil

import pytest

import shardpack
from harness import keys, pack, report, run, shards, write_tar, write_tree
from images import encoded, photograph

HOST = ["--device", "host", "--threads", "2"]
CROP = ["--crop", "16", *HOST]


def job(gpus, batch):
    timing = ["--step-time", "20ms", "--duration", "500ms", "--warm-up", "0"]
    return ["--gpus", str(gpus), "--batch", str(batch), *timing]


def jpeg(seed):
    return encoded(photograph((48, 32), seed), "JPEG")


def packed(folder, files, *options):
    pack(write_tree(folder / "source", files), folder / "ds", *options)
    return folder / "ds"


@pytest.fixture
def photos(tmp_path):
    files = {f"c{n % 2}/{n}.jpg": jpeg(n) for n in range(30)}
    return packed(tmp_path, files, "--labels", "dirs", "--shards", "4")


@pytest.fixture
def splits(tmp_path):
    files = {f"{'train' if n < 14 else 'val'}/{n}.jpg": jpeg(n) for n in range(20)}
    return packed(tmp_path, files, "--splits", "dirs", "--shards", "2")


def evaluated(call, rank=0, ranks=1):
    """The ranks are added, since the call leaves them to torch.distributed."""
    return eval(f"{call[:-1]}, rank={rank}, world_size={ranks})", {"shardpack": shardpack})


def batches_of(result):
    """Rank 0's epoch by the call, after checking that it begins as the measured one did."""
    used = result["loader"]
    loader = evaluated(result["loader_call"], ranks=used["ranks"])
    assert len(loader) == used["steps"]
    assert loader.state_dict()["shuffle_buffer"] == used["shuffle_buffer"]
    loader.set_epoch(used["first_epoch"])
    batches = list(loader)
    assert batches[0]["__key__"][:16] == used["first_keys"]
    return batches


def keys_in(batches):
    return sorted(key for batch in batches for key in batch["__key__"])


def test_a_crop_is_the_random_resized_crop_of_python(photos):
    result = report("shardbench", photos, *CROP)
    assert result["loader_call"] == (
        f'shardpack.Loader("{photos}", 32, decode=shardpack.RandomResizedCrop(16, flip=True), '
        "threads=2, prefetch=2)"
    )
    assert (result["decode"], result["crop"], result["loader_notes"]) == ("cpu", 16, [])
    assert (result["samples"], result["bytes"]) == (30, result["dataset_bytes"])
    assert result["sample_bytes"] == 16 * 16 * 3 + 1
    assert keys_in(batches_of(result)) == sorted(keys(photos))


def test_without_a_crop_the_call_decodes_at_full_size(photos):
    result = report("shardbench", photos, "--decode", "cpu", "--max-pixels", "5000", *HOST)
    assert "decode=shardpack.FullSize(), max_pixels=5000" in result["loader_call"]
    assert batches_of(result)[0]["image"][0].nbytes + 1 == result["sample_bytes"]


@pytest.mark.parametrize(
    ("gpus", "batch", "options"),
    [(1, 4, CROP), (3, 2, CROP), (4, 1, CROP), (2, 5, ["--decode", "none", *HOST])],
)
def test_each_emulated_gpu_has_the_loader_of_one_rank(photos, gpus, batch, options):
    result = report("shardbench", photos, *job(gpus, batch), *options, expect=None)
    assert (result["loader"]["ranks"], result["loader"]["prefetch"]) == (gpus, 8)
    assert ('remainder="pad"' in result["loader_call"]) == (gpus == 4)
    first = batches_of(result)[0]
    assert (len(first["__key__"]), "image" in first) == (batch, options is CROP)


def test_a_plain_run_stands_for_no_loader(photos):
    result = report("shardbench", photos, *HOST)
    assert (result["loader"], result["loader_call"], result["loader_notes"]) == (None, None, [])
    assert b"Loader" not in run("shardbench", photos, *HOST).stdout


@pytest.mark.parametrize(
    "name",
    ['it\'s "a" \\n <b> &amp;  c', "tab\there\nline\x1b\x7f", "é 犬 🐕 \u202e", "raw\udcff\udc80"],
)
def test_the_call_is_the_same_everywhere_for_any_path(photos, tmp_path, name):
    folder = photos.rename(tmp_path / name)
    page = tmp_path / "node.html"
    result = report("shardbench", name, *CROP, cwd=tmp_path)
    shown = run("shardbench", folder, *CROP, "--report", page).stdout.decode()
    call = result["loader_call"]
    assert f"\n  {call}\n" in shown
    assert call in map(html.unescape, re.findall("<pre>(.*?)</pre>", page.read_text()))
    assert keys_in(batches_of(result)) == sorted(keys(folder))


def test_a_split_is_read_alone(splits):
    shards(splits, "train")[0].unlink()
    for options in (HOST, CROP):
        result = report("shardbench", splits, "--split", "val", *options)
        assert (result["samples"], result["splits"], result["findings"]) == (6, ["val"], [])
    assert len(keys_in(batches_of(result))) == 6
    assert "one of: train, val" in report("shardbench", splits, "--split", "x", expect=2)["error"]


def test_several_splits_are_read_as_one_and_the_certificate_says_so(splits):
    result = report("shardbench", splits, *CROP)
    assert (result["samples"], result["splits"]) == (20, ["train", "val"])
    assert len(set(keys_in(batches_of(result)))) == 20
    assert b"2 splits (train, val) were read as one" in run("shardbench", splits, *CROP).stdout


def test_several_datasets_are_concatenated(photos, tmp_path):
    other = packed(tmp_path / "other", {f"c0/x{n}.jpg": jpeg(n) for n in range(5)}, "--labels=dirs")
    result = report("shardbench", other, photos, *CROP)
    assert keys_in(batches_of(result)) == sorted(keys(other) + keys(photos))


def test_a_pattern_has_a_call_only_if_it_names_a_whole_split(splits):
    assert 'split="train"' in report("shardbench", splits / "train-*.tar", *CROP)["loader_call"]
    result = report("shardbench", shards(splits)[0], *CROP)
    assert (result["samples"], result["loader_call"]) == (7, None)
    assert "Pass the dataset's folder" in result["loader_notes"][0]


@pytest.mark.parametrize(("lost", "remedy"), [("index", "convert"), ("manifest", "index")])
def test_shards_without_an_index_have_no_call_but_a_remedy(photos, lost, remedy):
    shutil.rmtree(photos / ".shardpack")
    if lost == "manifest":
        (photos / "manifest.json").unlink()
    before = set(photos.iterdir())
    shown = run("shardbench", photos, *CROP).stdout.decode()
    for words in ("No call of shardpack.Loader", f"`shardpack {remedy}`", "4 shards in memory"):
        assert words in shown
    assert set(photos.iterdir()) == before


def test_the_call_names_what_python_must_be_told(tmp_path):
    files = {}
    for n in range(4):
        mask = encoded(photograph((48, 32), n).convert("L"), "PNG")
        files |= {f"{n}.jpg": jpeg(n), f"{n}.a.png": mask, f"{n}.cls": b"dog"}
    source = tmp_path / "tars"
    source.mkdir()
    write_tar(source / "a.tar", list(files.items()))
    run("shardpack", "index", source)
    result = report("shardbench", source, *CROP)
    assert 'fields=["a.png"]' in result["loader_call"]
    assert 'image_field="jpg"' in result["loader_call"]
    assert "leaves out cls" in result["loader_notes"][0]
    assert "every image of a sample" in result["loader_notes"][1]
    assert batches_of(result)[0]["image"].shape == (4, 16, 16, 3)


def test_there_is_no_call_if_a_dataset_lacks_the_image_field(photos, tmp_path):
    png = encoded(photograph((48, 32)), "PNG")
    with shardpack.Writer(tmp_path / "masked") as writer:
        writer.write({"__key__": "a", "png": png, "mask.png": png})
    result = report("shardbench", photos, tmp_path / "masked", *CROP)
    assert result["loader_call"] is None
    assert "Measure the datasets separately" in result["loader_notes"][0]


def test_batches_that_the_dataset_cannot_fill_are_noted(photos):
    result = report("shardbench", photos, *job(2, 16), *CROP, expect=None)
    assert "a rank has only 15 samples" in result["loader_notes"][0]


def test_settings_are_lowered_to_fit_the_memory_and_the_call_has_them(tmp_path):
    dataset = packed(tmp_path, {f"{n}.bin": bytes([n]) * (1 << 20) for n in range(64)})
    arguments = [dataset, *job(2, 8), *HOST]
    result = report("shardbench", *arguments, "--memory", "32M", expect=None)
    used = result["loader"]
    assert used["batch_size"] < 8
    assert f"shuffle_buffer={used['shuffle_buffer']}" in result["loader_call"]
    batches_of(result)
    enough = re.search(r"pass --memory (\d+M)", result["loader_notes"][0])[1]
    result = report("shardbench", *arguments, "--memory", enough, expect=None)
    assert (result["loader"]["batch_size"], result["loader_notes"]) == (8, [])


def test_merged_results_have_the_call_for_all_ranks(splits, tmp_path):
    files = [tmp_path / f"node{n}.json" for n in range(2)]
    for n, file in enumerate(files):
        part = ["--split", "train", "--part", f"{n}/2", "--json"]
        file.write_bytes(run("shardbench", splits, *job(2, 2), *CROP, *part, expect=None).stdout)
    call = report("shardbench", "--merge", *files, expect=None)["loader_call"]
    assert len(set(keys_in(b for rank in range(4) for b in evaluated(call, rank, 4)))) == 14
    page = tmp_path / "cluster.html"
    shown = run("shardbench", "--merge", *files, "--report", page, expect=None).stdout.decode()
    assert f"on each of 4 ranks:\n  {call}\n  - with --part" in shown
    assert call in html.unescape(page.read_text())

    files[1].write_text(json.dumps(json.loads(files[1].read_text()) | {"crop": 32}))
    assert "`crop`" in report("shardbench", "--merge", *files, expect=2)["error"]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("--crop 0", "at least 1"),
        ("--crop 16385", "from 1 to 16,384"),
        ("--crop 8 --decode none", "cannot be used with --decode none"),
        ("--crop 8 --decode gpu --device host", "needs a GPU"),
        ("--crop 8 --gds", "cannot be used with --gds"),
        ("--crop 8 --merge", "to the run on each node"),
    ],
)
def test_a_crop_that_cannot_be_measured_is_refused(dataset, arguments, words):
    assert words in report("shardbench", dataset, *arguments.split(), expect=2)["error"]
