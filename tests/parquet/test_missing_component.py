"""How the Arrow component is found, and what the tools say when it is missing or mismatched."""

import re
import shutil

from harness import BUILD, report, write_tree


def test_without_arrow_the_error_says_how_to_get_it(dataset, tmp_path):
    alone = shutil.copy(BUILD / "bin/shardpack", tmp_path)
    parquet = write_tree(tmp_path, {"a.parquet": b"PAR1 and PAR1"}) / "a.parquet"
    for arguments in (
        ["convert", dataset, "--to", "parquet"],
        ["convert", parquet],
        ["pack", dataset / ".shardpack", "--table", parquet],
    ):
        assert "./dev arrow" in report(alone, *arguments, "-o", tmp_path / "out", expect=2)["error"]


def test_a_component_of_another_build_is_refused(dataset, tmp_path):
    component = (BUILD / "lib/libshard_arrow.so").read_bytes()
    tool = (BUILD / "bin/shardpack").read_bytes()
    # The hashes that identify the tool's build and those of its components.
    other_tool = re.sub(rb"(?<![0-9a-f])[0-9a-f]{64}(?=\0)", lambda found: found[0][::-1], tool)
    write_tree(tmp_path, {"lib/libshard_arrow.so": component, "bin/shardpack": other_tool})
    moved = tmp_path / "bin/shardpack"
    moved.chmod(0o755)
    result = report(moved, "convert", dataset, "--to", "parquet", "-o", tmp_path / "out", expect=2)
    assert "from another build" in result["error"]
