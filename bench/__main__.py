"""The command line of `./dev bench`: runs the chosen benchmarks and reports their results."""

import argparse
import functools
import itertools
import os
import platform
import re
import subprocess
import tempfile
import time
from pathlib import Path

from bench.audio_and_video import audio_and_video
from bench.audit import auditing, searching
from bench.baseline import against_baseline
from bench.certifying import certifying
from bench.codec_parts import codec_parts
from bench.cold_loading import cold_loading
from bench.conversion import compressing, converting, indexing
from bench.corpora import load_photographs, make_photos, make_small
from bench.image_kinds import IMAGE_KINDS
from bench.images import decoding, resizing, resizing_annotated, validating
from bench.inputs import annotating, joining, unarchiving
from bench.loading import cropping, loading
from bench.measure import can_drop_caches
from bench.object_storage import object_storage
from bench.pack_and_read import packing, reading
from bench.pixel_formats import normalizing
from bench.reshaping import querying, reshaping
from bench.results import Results
from bench.scale import delaying, planning, scaling, serial_share
from bench.speed_page import SEPARATE_SECTIONS, write_page
from bench.testbed import Testbed
from bench.transforming import transforming

# The benchmarks, by the section of docs/speed.md that shows them.
SECTIONS = {
    "Packing": [packing],
    "Tables and archives": [joining, unarchiving, annotating],
    "Reading": [reading, decoding],
    "Images": [validating, resizing],
    "Annotated images": [resizing_annotated],
    "Audio and video": [audio_and_video],
    "Hand-written codec parts": [codec_parts],
    "Converting": [converting, indexing, compressing],
    "Selecting, attaching and exporting": [reshaping, querying],
    "Loading into Python": [loading, cropping],
    "Training": [cold_loading, certifying, transforming, normalizing],
    "Object storage": [object_storage],
    "Auditing": [auditing, searching],
    "Scale": [serial_share, scaling, planning, delaying],
}
SECTION_OF = {benchmark: title for title, group in SECTIONS.items() for benchmark in group}
MAKE_OWN_CORPUS = (scaling, planning, delaying, searching, audio_and_video, querying)
USE_IMAGE_KINDS = (validating, resizing, codec_parts, cropping)
PHOTO_SAMPLES, SMALL_SAMPLES = 20_000, 200_000


def parse_arguments():
    parser = argparse.ArgumentParser(prog="./dev bench")
    parser.add_argument("photographs", nargs="?", type=Path, help="a folder of JPEGs")
    parser.add_argument("--build", type=Path, required=True, help=argparse.SUPPRESS)
    parser.add_argument(
        "--disk", type=Path, help="a folder on the disk to measure, with 35 GB free"
    )
    parser.add_argument(
        "--tmpfs", type=Path, default=Path("/dev/shm"), help="a folder in memory, with 12 GB free"
    )
    names = list(dict.fromkeys([*(it.__name__ for it in SECTION_OF), *SEPARATE_SECTIONS]))
    parser.add_argument(
        "--only",
        choices=names,
        action="append",
        help="run only these benchmarks. `training` stands for all of that section",
    )
    parser.add_argument(
        "--baseline", type=Path, help="compare with another build folder instead of the peers"
    )
    corpora = ["photos", "small", *IMAGE_KINDS]
    parser.add_argument("--corpus", choices=corpora, help="use only this corpus")
    parser.add_argument("--storage", choices=["disk", "tmpfs"], help="use only this storage")
    parser.add_argument("--rounds", type=int, default=3, help="runs of each job (default: 3)")
    parser.add_argument("--scale", type=float, default=1, help="multiply the corpus sizes by this")
    parser.add_argument(
        "--write-docs", action="store_true", help="put the results in docs/speed.md and its chart"
    )
    args = parser.parse_args()
    whole = [None, *([name] for name in SEPARATE_SECTIONS)]
    is_partial = args.only not in whole or args.baseline or args.corpus or args.storage
    if args.write_docs and is_partial:
        alone = " or ".join(f"--only {name}" for name in SEPARATE_SECTIONS)
        parser.error(f"--write-docs needs all benchmarks, or {alone}: a table shows one run")
    if args.only in (["object_storage"], ["resizing_annotated"]):  # spares making unused corpora
        args.corpus, args.storage = args.corpus or "photos", args.storage or "tmpfs"
    return args


def describe_setup(args, photographs):
    cpu = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    find_type = ["findmnt", "--noheadings", "--output=FSTYPE", "--target", args.disk or args.build]
    disk = subprocess.check_output(find_type, text=True).split()[-1]
    cold = "page cache dropped" if can_drop_caches() else "file contents, but not inodes, evicted"
    photos, small = int(PHOTO_SAMPLES * args.scale), int(SMALL_SAMPLES * args.scale)
    photo_bytes = sum(map(len, itertools.islice(itertools.cycle(photographs), photos)))
    kind = "real" if args.photographs else "generated"
    return {
        "Machine": f"{len(os.sched_getaffinity(0))} cores, {cpu[1] if cpu else platform.machine()}",
        "Options": f"`--rounds {args.rounds} --scale {args.scale:g}`",
        "cold disk": f"{disk}, {cold} before each run",
        "tmpfs": "Files in memory",
        "photos": f"{photos:,} JPEGs ({photo_bytes / 1e6:,.0f} MB), made by repeating "
        f"{len(photographs)} {kind} photographs",
        "small": f"{small:,} samples, each a file of 1 to 7 kB and a caption",
    }


def run_on_shared_corpora(args, photographs, benchmarks, run):
    corpora = [name for name in ("photos", "small") if args.corpus in (None, name)]
    storages = [args.storage] if args.storage else ["disk", "tmpfs"]
    for name, storage in itertools.product(corpora, storages) if benchmarks else []:
        parent = args.tmpfs if storage == "tmpfs" else args.disk or args.build
        with tempfile.TemporaryDirectory(prefix="bench-", dir=parent) as scratch:
            folder = Path(scratch) / name
            if name == "photos":
                corpus = make_photos(folder, int(PHOTO_SAMPLES * args.scale), photographs)
            else:
                corpus = make_small(folder, int(SMALL_SAMPLES * args.scale))
            for benchmark in benchmarks:
                run(benchmark, Testbed(args.build, corpus, cold=storage == "disk"))


def run_on_image_kinds(args, photographs, benchmarks, run, setup):
    kinds = [kind for name, kind in IMAGE_KINDS.items() if args.corpus in (None, name)]
    for kind in kinds if benchmarks and args.storage != "disk" else []:
        with tempfile.TemporaryDirectory(prefix="bench-", dir=args.tmpfs) as scratch:
            corpus = kind.make(Path(scratch) / "images", photographs, args.scale)
            setup[kind.name] = kind.describe(corpus)
            for benchmark in benchmarks:
                run(benchmark, Testbed(args.build, corpus, cold=False))


def main():
    args = parse_arguments()
    photographs = load_photographs(args.photographs, args.build)
    results = Results(args.rounds, describe_setup(args, photographs))

    def run(benchmark, *arguments):
        results.section = SECTION_OF.get(benchmark, "")
        start = time.perf_counter()
        benchmark(results, *arguments)
        if (seconds := time.perf_counter() - start) >= 1:
            print(f"That took {seconds:.0f} s, with preparing and checking", flush=True)
        results.save(args.build / "bench.json")

    chosen = [
        benchmark
        for benchmark, section in SECTION_OF.items()
        if not args.only
        or benchmark.__name__ in args.only
        or section in map(SEPARATE_SECTIONS.get, args.only)
    ]
    if args.baseline:
        chosen = [functools.partial(against_baseline, args.baseline)]
    shared = [benchmark for benchmark in chosen if benchmark not in MAKE_OWN_CORPUS]
    run_on_shared_corpora(args, photographs, shared, run)
    on_kinds = [benchmark for benchmark in chosen if benchmark in USE_IMAGE_KINDS]
    run_on_image_kinds(args, photographs, on_kinds, run, results.setup)
    for benchmark in filter(MAKE_OWN_CORPUS.__contains__, chosen):
        parent = args.tmpfs if benchmark in (audio_and_video, querying) else args.disk or args.build
        with tempfile.TemporaryDirectory(prefix="bench-", dir=parent) as scratch:
            run(benchmark, args.build, Path(scratch), args.scale)
    print()
    results.show()
    if args.write_docs:
        only = SEPARATE_SECTIONS[args.only[0]] if args.only else None
        write_page(results, Path(__file__).parent.parent / "docs", only)


main()
