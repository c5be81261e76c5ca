"""A resize warns of columns that may hold coordinates, whatever their names."""

import pyarrow
import pytest
from pyarrow import parquet

from harness import convert
from images import encoded, photograph

IMAGE = encoded(photograph((400, 300)), "JPEG")


@pytest.mark.parametrize(
    "columns",
    [
        {"target": [10, 20, 30, 40]},
        {"target": [[10.5, 20.5], [30.5, 40.5]]},
        {"foreground": [[0, 1] * 200] * 300},
        {"0": 120, "1": 45},
        {"_c1": 120.5, "_c2": 45.5},
    ],
)
def test_numbers_in_parquet_columns_are_warned_of(tmp_path, output, columns):
    rows = pyarrow.Table.from_pylist([{"image": IMAGE} | columns])
    parquet.write_table(rows, tmp_path / "a.parquet")
    findings = convert(tmp_path / "a.parquet", output, "--resize", "100")["findings"]
    assert "maybe_misaligned" in {finding["code"] for finding in findings}
