"""Listing a million objects stays within --memory. A real server would take too long to fill."""

import bisect

from harness import pack
from http_mock import Mock, Reply, etag_of, ranged
from peak_memory import writing_peak_to

OBJECTS, CONTENT = 1_000_000, b"x" * 100
ETAG = etag_of(CONTENT)


def key_of(number):
    return f"raw/class_{number // 1000:04}/a_sample_with_a_name_of_the_usual_length_{number:07}.bin"


class Lister(Mock):
    """A bucket that makes up each page of its listing."""

    def answer(self, request):
        if "list-type" in request.query:
            return Reply(body=self.page(request.query).encode())
        if request.path.endswith(".bin"):
            return ranged(request, CONTENT, {"etag": ETAG})
        return Reply(404)

    def page(self, query):
        def first_after(key):
            return bisect.bisect(range(OBJECTS), key, key=key_of)

        assert "delimiter" not in query
        prefix = query.get("prefix", "")
        after = max(prefix, query.get("continuation-token", query.get("start-after", "")))
        first, end = first_after(after), first_after(prefix + "\x7f")
        last = min(end, first + int(query.get("max-keys", 1000)))
        entries = "".join(
            f"<Contents><Key>{key_of(number)}</Key><Size>{len(CONTENT)}</Size><ETag>{ETAG}</ETag>"
            "<LastModified>2025-01-01T00:00:00.000Z</LastModified></Contents>"
            for number in range(first, last)
        )
        token = f"<NextContinuationToken>{key_of(last - 1)}</NextContinuationToken>"
        more = f"<IsTruncated>true</IsTruncated>{token}"
        ending = more if last < end else "<IsTruncated>false</IsTruncated>"
        return f"<ListBucketResult>{entries}{ending}</ListBucketResult>"


def test_a_million_objects_are_listed_within_the_memory_budget(use, tmp_path, output):
    # Their names and ETags alone have 100 MB.
    options = ["--dry-run", "--labels", "dirs", "--memory", "96M"]
    with Lister() as lister:
        use(lister)
        planned = pack(
            "s3://bucket/raw", output, *options, under=writing_peak_to(tmp_path / "peak")
        )
    assert planned["samples"] == OBJECTS
    assert int((tmp_path / "peak").read_text()) <= 96
