"""The tar parser remembers recent fields, and still tells a repeated field from a recurring one."""

import pytest

from harness import convert, members, report, write_tar


def sample(key, fields):
    return [(f"{key}.f{field}", f"{key} {field}".encode()) for field in fields]


@pytest.mark.parametrize("count", [2, 100])
def test_a_field_may_recur_in_later_samples(tmp_path, output, count):
    entries = [entry for key in range(5) for entry in sample(key, range(key % 2, count + key % 2))]
    convert(write_tar(tmp_path / "a.tar", entries), output)
    assert members(output) == dict(entries)


@pytest.mark.parametrize("count", [2, 100])
def test_a_field_may_not_repeat_within_a_sample(tmp_path, count):
    fields = range(count)
    entries = [*sample("a", fields), *sample("b", [*fields, 0]), *sample("c", fields)]
    result = report("shardcheck", write_tar(tmp_path / "a.tar", entries), expect=1)
    found = [(f["code"], f["key"]) for f in result["findings"] if f["severity"] == "error"]
    assert found == [("duplicate_field", "b")]
