"""What the tools say of Parquet when the Arrow component is not installed."""

import shutil

from harness import (
    BUILD,
    report,
    write_tree,
)


def test_without_arrow_the_error_says_how_to_get_it(dataset, tmp_path):
    alone = shutil.copy(BUILD / "bin/shardpack", tmp_path)
    parquet = write_tree(tmp_path, {"a.parquet": b"PAR1 and PAR1"}) / "a.parquet"
    for arguments in (
        ["convert", dataset, "--to", "parquet"],
        ["convert", parquet],
        ["pack", dataset / ".shardpack", "--table", parquet],
    ):
        assert "./dev arrow" in report(alone, *arguments, "-o", tmp_path / "out", expect=2)["error"]
