"""Benchmarks of each hand-written part of a codec against the library call that it replaces."""

import collections
from dataclasses import replace

from bench.image_kinds import LARGE, PNG, PROGRESSIVE
from bench.measure import timed

# The kind of image that the program is told to expect, and how many files it gets.
CORPORA = {
    "photos": ("baseline", 1000),
    PROGRESSIVE.name: ("progressive", 400),
    LARGE.name: ("baseline", 16),
    PNG.name: ("png", 200),
}


def codec_parts(results, testbed):
    if testbed.cold or testbed.corpus.name not in CORPORA:
        return
    kind, count = CORPORA[testbed.corpus.name]
    runs = collections.defaultdict(lambda: ([], []))
    for _ in range(results.rounds):
        run = timed([testbed.build / "bench/codecs", kind, *testbed.corpus.paths()[:count]])
        for line in run.stdout.splitlines():
            part, library, *times = line.split("\t")
            for side, seconds in zip(runs[part, library], map(float, times), strict=True):
                side.append(replace(run, seconds=seconds, cpu_seconds=seconds))
    for (part, library), (ours, theirs) in runs.items():
        results.add(testbed.corpus.name, {part: ours, library: theirs}, {(part, library): 1})
