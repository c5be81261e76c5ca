"""shardpack attach gives samples new members, and leaves all else as it is."""

import io
import zipfile
from dataclasses import replace

import pytest
import webdataset

from dataset_model import read_dataset
from edits import add, attach, sound, stamps
from foreign import codes
from harness import (
    TARGETS,
    keys,
    pack,
    read_tree,
    report,
    samples,
    shards,
    skipped,
    write_tar,
    write_tree,
)
from images import encoded, photograph, tiny
from queries import pack_described, selected


def table_of(folder, header, rows):
    (folder / "t.csv").write_text("\n".join([header, *(",".join(map(str, row)) for row in rows)]))
    return ["--table", folder / "t.csv"]


def unmatched(dataset):
    return sorted((it["reason"], it["path"]) for it in skipped(dataset) if "unm" in it["reason"])


@pytest.mark.parametrize("target", [*TARGETS.values(), ["--to", "parquet"]], ids=" ".join)
def test_files_and_rows_join_in_every_format_and_all_else_stays(tmp_path, target):
    dataset, values = pack_described(tmp_path, *target)
    before, order = read_dataset(dataset), keys(dataset)
    shard_list = [
        (it["name"], it["samples"]) for it in report("shardpack", "info", dataset)["shard_list"]
    ]
    latents = write_tree(tmp_path / "latents", {f"{key}.npy": key.encode() for key in values})
    rows = [(f"{key}.jpg", f"new {key}", "left out") for key in sorted(values)]
    table = table_of(tmp_path, "file,caption,other", rows)
    result = attach(dataset, latents, *table, "--column", "caption=long.txt")
    assert (result["attached_fields"], result["matched_samples"]) == (["long.txt", "npy"], 30)
    assert [(it["name"], it["samples"]) for it in result["shard_list"]] == shard_list
    assert (codes(result), keys(dataset), sound(dataset)) == (set(), order, 30)
    assert read_dataset(dataset) == before.with_samples(
        {
            key: replace(
                one, members=one.members | {"npy": key.encode(), "long.txt": b"new " + key.encode()}
            )
            for key, one in before.samples.items()
        }
    )
    assert selected(dataset, "width > 0 and field('long.txt') = 'new val/ant/p0'") == {"val/ant/p0"}


def test_webdataset_and_unpack_see_the_new_field(dataset, tmp_path):
    files = {f"{key}.npy": key.encode() for key in keys(dataset)}
    attach(dataset, write_tree(tmp_path / "new", files))
    read = webdataset.WebDataset(list(map(str, shards(dataset))), shardshuffle=False)
    assert {f"{one['__key__']}.npy": one["npy"] for one in read} == files
    report("shardpack", "unpack", dataset, "-o", tmp_path / "back")
    assert read_tree(tmp_path / "back") == read_tree(tmp_path / "source") | files


def test_what_has_no_match_is_listed_and_only_matched_shards_are_rewritten(dataset, tmp_path):
    before, (first, *others) = stamps(dataset), keys(dataset)
    new = write_tree(tmp_path / "new", {f"{first}.npy": b"1", "c0/nobody.npy": b"2"})
    table = [*table_of(tmp_path, "key,v", [(first, 1), ("ghost", 2)]), "--column", "v=v.txt"]
    dry = attach(dataset, new, *table, "--dry-run")
    assert stamps(dataset) == before
    attach(dataset, new, *table, "--strict", expect=1)
    assert stamps(dataset) == before
    result = attach(dataset, new, *table)
    for one in (dry, result):
        assert (one["unmatched_samples"], one["unmatched_inputs"], one["rewritten"]) == (23, 2, 1)
    assert sum(before[name] != inode for name, inode in stamps(dataset).items()) == 1
    assert unmatched(dataset) == sorted(
        [("unmatched_input", "c0/nobody"), ("unmatched_input", "ghost")]
        + [("unmatched_sample", key) for key in others]
    )
    assert result["skipped"] == 0
    everyone = [(key, "x") for key in keys(dataset)]
    attach(dataset, *table_of(tmp_path, "key,v", everyone), "--column", "v=v.txt", "--replace")
    assert unmatched(dataset) == []


def test_names_match_by_key_by_source_path_and_on_request_by_a_unique_ending(tmp_path, output):
    names = ["a/photo.v2", "a/Jane Roe", "a/é", "a/plain", "a/side", "a/twin", "b/twin", "b/only"]
    pack(write_tree(tmp_path / "in", {f"{name}.bin": name.encode() for name in names}), output)
    safe = next(key for key in keys(output) if "Jane" in key)
    new = {
        "a/photo.v2.npy": b"a/photo.v2",
        f"{safe}.npy": b"a/Jane Roe",
        "a/e\u0301.npy": "a/é".encode(),
        "a/PLAIN.NPY": b"a/plain",
        "a/side.bin.npy": b"a/side",
        "only.npy": b"b/only",
        "twin.npy": b"ambiguous",
        "c/twin.npy": b"another folder",
    }
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w", zipfile.ZIP_DEFLATED) as out:
        for name, content in new.items():
            out.writestr(name, content)
    zipped = write_tree(tmp_path, {"new.zip": archive.getvalue()}) / "new.zip"
    exact = attach(output, zipped, "--dry-run")
    assert (exact["matched_samples"], exact["unmatched_inputs"]) == (4, 4)
    assert any("--by-name" in it["message"] for it in exact["findings"])
    result = attach(output, zipped, "--by-name")
    assert (result["matched_samples"], result["unmatched_inputs"]) == (6, 2)
    for fields in samples(output).values():
        assert fields.get("npy") == (None if fields["bin"].endswith(b"twin") else fields["bin"])


def test_files_of_another_split_do_not_match_by_their_ending(tmp_path, output):
    pack(write_tree(tmp_path / "in", {"train/1.bin": b"t"}), output, "--splits", "dirs")
    new = write_tree(tmp_path / "val_latents", {"1.npy": b"v"})
    assert "nothing was attached" in attach(output, new, "--by-name", expect=1)["error"]


@pytest.mark.parametrize("name", ["1.npy", "DOG/1.npy", "cat/1.npy"])
def test_the_file_of_an_absent_sample_does_not_go_to_a_namesake(tmp_path, output, name):
    pack(write_tree(tmp_path / "in", {"dog/1.bin": b"dog"}), output)
    new = write_tree(tmp_path / "new", {name: b"a cat's"})
    assert "nothing was attached" in attach(output, new, expect=1)["error"]


def test_keys_that_two_splits_share_need_their_split(tmp_path, output):
    (tmp_path / "tars").mkdir()
    for split in ("train", "val"):
        write_tar(tmp_path / f"tars/{split}-0.tar", [("1.txt", split.encode())])
    tars = tmp_path / "tars"
    report("shardpack", "index", tars)
    plain = write_tree(tmp_path / "plain", {"1.npy": b"val"})
    assert "--split" in str(attach(tars, plain, expect=1))
    assert "no split 'test'" in attach(tars, plain, "--split", "test", expect=2)["error"]
    assert attach(tars, plain, "--split", "val")["unmatched_samples"] == 0
    attach(tars, write_tree(tmp_path / "nested", {"train/1.npy": b"train"}))
    read = webdataset.WebDataset(list(map(str, shards(tars))), shardshuffle=False)
    assert [(one["txt"], one["npy"]) for one in read] == [(b"train", b"train"), (b"val", b"val")]


def test_with_split_a_name_needs_no_split_folder(tmp_path):
    dataset, _ = pack_described(tmp_path)
    attach(dataset, write_tree(tmp_path / "new", {"ant/p0.npy": b"x"}), "--split", "val")
    assert selected(dataset, "field('npy') = 'x'") == {"val/ant/p0"}


def test_a_row_of_another_split_causes_a_warning(dataset, tmp_path):
    for split, is_warned in [("train", False), ("val", True)]:
        table = table_of(tmp_path, "key,split,v", [("c0/s0", split, "x")])
        result = attach(dataset, *table, "--column", "v=v.txt", "--dry-run")
        assert ("other_split" in codes(result)) == is_warned


def test_labels_that_are_read_as_class_names_cause_a_warning(tmp_path, output):
    files = {f"{name}/a.bin": b"x" for name in (0, 1, 10, 2)}
    pack(write_tree(tmp_path / "in", files), output, "--labels", "dirs")
    for label, is_warned in [(1, False), (2, True)]:
        table = table_of(tmp_path, "key,label", [("0/a", label)])
        result = attach(output, *table, "--column", "label=cls", "--replace")
        assert ("label_read_as_name" in codes(result)) == is_warned
        assert "0/a" in selected(output, f"class = '{label}'")


def test_row_numbers_are_not_taken_for_keys(tmp_path, output):
    source = write_tree(tmp_path / "in", {f"{number}.bin": b"x" for number in range(4)})
    pack(source, output)
    rows = [(number, f"{3 - number:03}", f"about {3 - number}") for number in range(4)]
    table = [*table_of(tmp_path, ",id,caption", rows), "--column", "caption=txt"]
    assert "--path-column 1" in attach(output, *table, expect=2)["error"]
    assert attach(output, *table, "--path-column", "1")["matched_samples"] == 4
    assert "guessed_path_column" in codes(pack(source, tmp_path / "again", *table))


def test_an_empty_cell_does_not_erase_a_value(tmp_path):
    dataset, _ = pack_described(tmp_path)
    old = samples(dataset)
    table = table_of(tmp_path, "key,caption", [("val/ant/p0", ""), ("train/bee/p1", "new")])
    assert "missing_value" in codes(attach(dataset, *table, "--column", "caption=txt", "--replace"))
    old["train/bee/p1"]["txt"] = b"new"
    assert samples(dataset) == old


@pytest.mark.parametrize("field", ["npy", "wav", "extra.json"])
def test_a_cell_is_refused_for_a_field_that_no_loader_could_decode(dataset, tmp_path, field):
    table = table_of(tmp_path, "key,v", [("c0/s0", "some/file.npy")])
    refused = attach(dataset, *table, "--column", f"v={field}", expect=2)
    assert f"cannot be the field {field}" in refused["error"]


def test_an_existing_field_needs_replace_and_other_columns_never_overwrite_json(tmp_path):
    dataset, _ = pack_described(tmp_path)
    before, old = read_tree(dataset), samples(dataset)
    table = table_of(tmp_path, "key,caption,x", [("val/ant/p0", "new", 1)])
    assert "need each other" in attach(dataset, *table, expect=2)["error"]
    table += ["--column", "caption=txt"]
    assert "--replace" in attach(dataset, *table, expect=1)["error"]
    assert read_tree(dataset) == before
    assert attach(dataset, *table, "--replace")["replaced_members"] == 1
    old["val/ant/p0"]["txt"] = b"new"
    assert samples(dataset) == old


def test_repeating_with_resume_does_nothing_unless_the_files_differ(dataset, tmp_path):
    new = write_tree(tmp_path / "new", {f"{key}.npy": b"old" for key in keys(dataset)})
    attach(dataset, new)
    assert attach(dataset, new, "--resume")["was_finished"]
    (new / "c0/s0.npy").write_bytes(b"new")
    assert "already" in attach(dataset, new, "--resume", expect=1)["error"]
    attach(dataset, new, "--resume", "--replace")
    assert samples(dataset)["c0/s0"]["npy"] == b"new"


def test_an_interrupted_attach_keeps_its_finished_shards(dataset, tmp_path, inject):
    new = write_tree(tmp_path / "new", {f"{key}.npy": b"x" for key in keys(dataset)})
    old = samples(dataset)
    attach(dataset, new, "--threads", "1", under=inject("/^rename", "error=EIO:when=3"), expect=2)
    assert samples(dataset) == old
    assert attach(dataset, new, "--resume")["kept_shards"] > 0
    assert samples(dataset) == {key: fields | {"npy": b"x"} for key, fields in old.items()}


def test_a_bad_new_image_stops_the_job_and_a_bad_old_one_stays(tmp_path, output):
    files = {"a.jpg": tiny("JPEG"), "b.jpg": b"broken, but trusted"}
    pack(write_tree(tmp_path / "in", files), output, "--images", "trust")
    before = read_tree(output)
    masks = write_tree(tmp_path / "masks", {"a.png": tiny("PNG")[:-30], "b.png": tiny("PNG")})
    refused = attach(output, masks, "--field", "masks=mask", expect=1)
    assert (refused["path"], "--exclude" in refused["error"]) == ("a.png", True)
    assert read_tree(output) == before
    attach(output, masks, "--field", "masks=mask", "--exclude", "a.png")
    assert samples(output)["b"] == {"jpg": files["b.jpg"], "mask.png": tiny("PNG")}
    assert report("shardpack", "get", output, "b", "mask.png")["members"][0]["width"] == 16
    assert "second_image" in codes(attach(output, masks, "--no-validate"))


def test_masks_for_resized_images_cause_a_warning(tmp_path, output):
    source = write_tree(tmp_path / "in", {"a.jpg": encoded(photograph((64, 64)), "JPEG")})
    pack(source, output, "--resize", "32")
    masks = write_tree(tmp_path / "m", {"a_seg.png": encoded(photograph((64, 64)), "PNG")})
    result = attach(output, masks, "--suffix", "_seg=mask")
    assert (result["attached_fields"], codes(result)) == (["mask.png"], {"resized_images"})


def test_labels_keep_the_numbers_of_known_classes(tmp_path):
    dataset, _ = pack_described(tmp_path)
    table = table_of(tmp_path, "key,label", [("val/ant/p0", "cow"), ("train/bee/p1", "ape")])
    result = attach(dataset, *table, "--column", "label=cls", "--replace")
    assert result["classes"] == ["ant", "bee", "cow", "ape"]
    assert selected(dataset, "class = 'ape'") == {"train/bee/p1"}
    assert "val/ant/p0" in selected(dataset, "cls = 2")


def test_mds_needs_a_value_for_every_sample_and_parquet_does_not(source, tmp_path):
    new = write_tree(tmp_path / "new", {"c0/s0.npy": b"x"})
    for target in ("mds", "parquet"):
        pack(source, tmp_path / target, "--to", target, "--shards", "3")
    assert "requires every column" in attach(tmp_path / "mds", new, expect=1)["error"]
    assert attach(tmp_path / "parquet", new)["rewritten"] == 3
    assert selected(tmp_path / "parquet", "field('npy') is not null") == {"c0/s0"}


@pytest.mark.parametrize("target", ["mds", "parquet"])
def test_a_second_image_does_not_displace_one_in_a_shared_column(tmp_path, output, target):
    files = {"a.jpg": tiny("JPEG"), "b.png": tiny("PNG")}
    pack(write_tree(tmp_path / "in", files), output, "--to", target)
    before = read_tree(output)
    new = write_tree(tmp_path / "new", {"a.webp": tiny("WEBP"), "b.webp": tiny("WEBP")})
    assert "--field" in attach(output, new, expect=1)["error"]
    assert read_tree(output) == before
    attach(output, new, "--field", "new=small")
    assert report("shardcheck", output)["samples"] == 2


def test_other_tools_tars_gain_a_field_and_add_still_works(tmp_path, dataset):
    (tmp_path / "tars").mkdir()
    write_tar(tmp_path / "tars/00000.tar", [("./x.txt", b"1"), ("./y.txt", b"2")])
    report("shardpack", "index", tmp_path / "tars")
    attach(tmp_path / "tars", write_tree(tmp_path / "new", {"x.npy": b"3", "y.npy": b"4"}))
    assert list(samples(tmp_path / "tars").values()) == [
        {"npy": b"3", "txt": b"1"},
        {"npy": b"4", "txt": b"2"},
    ]
    attach(dataset, write_tree(tmp_path / "one", {"c0/s0.npy": b"x"}))
    assert add(dataset, write_tree(tmp_path / "more", {"n.bin": b"", "n.txt": b""}))["added"] == 1
