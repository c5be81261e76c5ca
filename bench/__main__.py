"""The command line of `./dev bench`: runs the chosen benchmarks and prints their table."""

import argparse
import functools
import itertools
import os
import tempfile
from pathlib import Path

from bench.audit import auditing, searching
from bench.baseline import against_baseline
from bench.conversion import adopting, compressing, converting
from bench.corpora import load_photographs, make_photos, make_small
from bench.images import decoding, resizing, validating
from bench.inputs import annotating, joining, unarchiving
from bench.loading import cropping, loading
from bench.measure import Table, can_drop_caches
from bench.pack_and_read import packing, reading
from bench.scale import delaying, planning, scaling, serial_share
from bench.testbed import Testbed

ALL = [packing, joining, unarchiving, annotating, reading, decoding, validating, resizing]
ALL += [converting, adopting, compressing, loading, cropping, auditing, serial_share]
SHARED_CORPUS = {benchmark.__name__: benchmark for benchmark in ALL}
OWN_CORPUS = {
    benchmark.__name__: benchmark for benchmark in [scaling, planning, delaying, searching]
}


def parse_arguments():
    parser = argparse.ArgumentParser(prog="./dev bench")
    parser.add_argument("photographs", nargs="?", type=Path, help="a folder of JPEGs")
    parser.add_argument("--build", type=Path, required=True, help=argparse.SUPPRESS)
    parser.add_argument(
        "--disk", type=Path, help="a folder on the disk to measure, with 35 GB free"
    )
    parser.add_argument(
        "--tmpfs", type=Path, default=Path("/dev/shm"), help="one in memory, with 8"
    )
    parser.add_argument(
        "--only", choices=SHARED_CORPUS | OWN_CORPUS, action="append", help="run only these"
    )
    parser.add_argument(
        "--baseline", type=Path, help="another build folder, to time in place of the peers"
    )
    parser.add_argument("--corpus", choices=["photos", "small"], help="only this corpus")
    parser.add_argument("--storage", choices=["disk", "tmpfs"], help="only this storage")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--scale", type=float, default=1, help="of the corpora's sizes")
    return parser.parse_args()


def main():
    args = parse_arguments()
    photographs = load_photographs(args.photographs, args.build)
    table = Table(args.rounds)
    corpora = [args.corpus] if args.corpus else ["photos", "small"]
    storages = [args.storage] if args.storage else ["disk", "tmpfs"]
    chosen = args.only or [*SHARED_CORPUS, *OWN_CORPUS]
    benchmarks = [SHARED_CORPUS[name] for name in chosen if name in SHARED_CORPUS]
    if args.baseline:
        chosen, benchmarks = [], [functools.partial(against_baseline, args.baseline)]
    for name, storage in itertools.product(corpora, storages) if benchmarks else []:
        parent = args.tmpfs if storage == "tmpfs" else args.disk or args.build
        with tempfile.TemporaryDirectory(prefix="bench-", dir=parent) as scratch:
            folder = Path(scratch) / name
            if name == "photos":
                corpus = make_photos(folder, int(20_000 * args.scale), photographs)
            else:
                corpus = make_small(folder, int(200_000 * args.scale))
            for benchmark in benchmarks:
                benchmark(table, Testbed(args.build, corpus, cold=storage == "disk"))
    for name in filter(OWN_CORPUS.get, chosen):
        with tempfile.TemporaryDirectory(prefix="bench-", dir=args.disk or args.build) as scratch:
            OWN_CORPUS[name](table, args.build, Path(scratch), args.scale)

    kind = "real" if args.photographs else "made-up"
    print(f"\n{len(os.sched_getaffinity(0))} CPUs, {len(photographs)} {kind} photographs.")
    print(f"Medians of {args.rounds} rounds; a ratio is the peer's time over ours.")
    if not can_drop_caches():
        print("Without root only file contents could be made cold, not folders and inodes.")
    print()
    table.show()


main()
